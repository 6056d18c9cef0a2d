from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

from mossfw.cli.terminal import printable, say
from mossfw.errors import PluginError

if TYPE_CHECKING:
    from mossfw.pipeline.plan import Plan, Step
    from mossfw.pipeline.registry import Registry

app = Typer(rich_markup_mode=None)


class Kind(StrEnum):
    domain = "domain"
    module = "module"
    answer = "answer"
    action = "action"
    database = "database"
    metric = "metric"
    reader = "reader"


@app.callback(invoke_without_command=True)
def show(
    context: Context,
    plugins: Annotated[
        str | None, Option(help="The modules to resolve, with commas. Default: those of train.")
    ] = None,
    domain: Annotated[
        str | None, Option(help="A domain's name or folder. Default: the demo.")
    ] = None,
    data: Annotated[Path | None, Option(help="The domain's corpus, if it needs one.")] = None,
) -> None:
    """List the installed plugins and the graph that modules form, or start a new plugin."""
    if context.invoked_subcommand:
        return
    from mossfw.authoring.sources import find_corpus
    from mossfw.pipeline.registry import installed
    from mossfw.pipeline.resolver import default_modules, resolve

    registry = installed()
    say("Installed")
    _print_table(("Kind", "Package", "Names"), _declared(registry))
    if problems := [*registry.failures, *_duplicates(registry)]:
        say("\n".join(["", "Problems", *problems]))
    corpus = find_corpus(domain, data)
    chosen = corpus.domain
    assert chosen is not None
    modules = (plugins or "").replace(",", " ").split() or default_modules(chosen, corpus.dialogs)
    plan = resolve(modules, chosen, registry, dialogs=corpus.dialogs)
    say(f"\nGraph of {','.join(modules)} on the domain {chosen.name}, in running order")
    _print_table(("Module", "Kind", "Needs", "Gives"), _graph(plan))
    if plan.answers:
        say(f"\nKinds of answer, in the order asked: {', '.join(name for _, name in plan.answers)}")
    if others := [package for package in plan.requires if package != "mossfw"]:
        say(f"\nIts bundle runs code from {', '.join(others)}, which must be installed to chat.")


@app.command()
def new(
    name: Annotated[str, Argument(help="The plugin's name, which is also its folder's.")],
    kind: Annotated[Kind, Option(help="What the plugin adds.")] = Kind.domain,
) -> None:
    """Write an installable package that holds a small working plugin and its tests."""
    from mossfw.scaffold import write_plugin

    folder = write_plugin(name, kind.value, Path())
    say(f"Wrote the {kind.value} {name} in {folder}/. Its README says what to change. To try it:")
    say(f'  pip install -e "./{folder}[test]"\n  pytest {folder}')


def _declared(registry: "Registry") -> list[tuple[str, ...]]:
    from mossfw.pipeline.registry import KINDS

    names: dict[tuple[str, str], list[str]] = {}
    order = list(KINDS)
    for entry in sorted(registry.entries, key=lambda e: (order.index(e.kind), e.package)):
        names.setdefault((entry.kind, entry.package), []).append(entry.name)
    return [(*head, ", ".join(group)) for head, group in names.items()]


def _duplicates(registry: "Registry") -> list[str]:
    messages = []
    for kind, name in dict.fromkeys((entry.kind, entry.name) for entry in registry.entries):
        try:
            registry.entry(kind, name)
        except PluginError as error:
            messages.append(str(error))
    return messages


def _graph(plan: "Plan") -> list[tuple[str, ...]]:
    from mossfw.pipeline.declarations import INPUTS

    encoder = plan.encoder[1] if plan.encoder else "encoder"
    rows: list[tuple[str, ...]] = [(encoder, "encoder", ", ".join(INPUTS), "hidden states")]
    rows *= bool(plan.decoders)
    for step in plan.steps:
        gives = f"{step.writes}, carried" if step.carried else step.writes
        rows.append((step.name, "rule" if step.is_rule else "decoder", _needs(step), gives))
    return rows


def _needs(step: "Step") -> str:
    lines = [", ".join(step.attends)]
    if step.starts_from not in ("", "encoder"):
        lines.append(f"starts from {step.starts_from}")
    if step.conditioned_on:
        lines.append(f"conditioned on {', '.join(step.conditioned_on)}")
    return "\n".join(lines)


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    # A name that is too long must be folded, not cut short: it has to be typed.
    columns = (Column(title, overflow="fold") for title in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False).print(table)
