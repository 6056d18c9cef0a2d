from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from mossfw.cli.terminal import note, say


class Rest(StrEnum):
    drop = "drop"
    raw = "raw"
    acts = "acts"


def command(
    domain: Annotated[
        str | None, Option(help="A domain's name or folder. Default: the demo.")
    ] = None,
    data: Annotated[Path | None, Option(help="The dialogs to learn from.")] = None,
    plugins: Annotated[
        str | None,
        Option(
            help="Modules, with commas, such as nlu,dst,dpl,nlg. By default an English table with "
            "no labelled dialogs gets the linker, which needs no training."
        ),
    ] = None,
    out: Annotated[Path | None, Option(help="The run's folder. Default: runs/DOMAIN.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31)] = 0,
    preset: Annotated[
        str | None, Option(help="'default', 'large' or 'paper'. By default it follows the corpus.")
    ] = None,
    fraction: Annotated[
        float, Option(min=0.0, max=1.0, help="The share of training dialogs to use.")
    ] = 1.0,
    rest: Annotated[Rest, Option(help="Drop the others, or keep their text or acts.")] = Rest.drop,
    base: Annotated[
        Path | None, Option("--from", help="Patch this run or bundle, or 'demo', with --data.")
    ] = None,
    retrain: Annotated[
        bool, Option("--retrain", help="In a patch, train the decoders on corrections too.")
    ] = False,
    device: Annotated[str, Option(help="A PyTorch device, such as cuda.")] = "cpu",
    settings: Annotated[
        list[str] | None, Option("--set", help="One setting as NAME=VALUE. Repeatable.")
    ] = None,
) -> None:
    """Train a model and write it as a run."""
    from mossfw.authoring.sources import find_corpus, find_dialogs
    from mossfw.pipeline.registry import installed
    from mossfw.pipeline.resolver import PAPER_MODULES
    from mossfw.runtime.bot import is_packaged_demo
    from mossfw.runtime.stored import read_manifest, read_stored
    from mossfw.training import recipe
    from mossfw.training.dataset import take_fraction
    from mossfw.training.patch import patch
    from mossfw.training.train import train

    for failure in installed().failures:
        note(failure)
    if rest != Rest.drop and fraction == 1:
        raise BadParameter(f"--rest {rest} needs a --fraction below 1.")
    if base is not None:
        if data is None or plugins or preset or fraction != 1:
            raise BadParameter("--from needs --data, and keeps the run's modules and preset.")
        is_demo = is_packaged_demo(base)
        dialogs = find_dialogs(
            domain or ("demo" if is_demo else read_stored(base).domain.name), data
        )
        named = base if base.name not in ("", "..") else base.resolve()
        named = Path("runs", "demo") if is_demo else named
        target = out or named.with_name(f"{named.name}-patched")
        written = patch(base, dialogs, target, settings or (), seed, device, note, retrain)
    elif retrain:
        raise BadParameter("--retrain needs --from.")
    else:
        recipe.with_settings(recipe.preset(preset or "default"), settings or ())  # Refuse early.
        corpus = take_fraction(find_corpus(domain, data), fraction, rest, seed)
        start = recipe.preset(preset or recipe.usual_preset(corpus.dialogs))
        chosen = recipe.with_settings(start, settings or ())
        modules = [n.strip() for n in plugins.split(",") if n.strip()] if plugins else None
        if preset == "paper":
            modules = modules or list(PAPER_MODULES)
        target = out or Path("runs") / Path(corpus.name).name
        if (target / "manifest.json").exists():
            note(f"This will replace {target}. Use --out to keep it.")
        written = train(corpus, target, modules, chosen, seed, device, note)
    report = read_manifest(written).report
    stopped = "Stopped early. " if report.get("interrupted") else ""
    if stopped and base is None:
        note("The same command goes on from the last whole epoch.")
    kept = f"epoch {report['best_epoch']}" if "best_epoch" in report else "no network to train"
    kept = kept if report.get("retrained", True) else "no training needed"
    say(f"{stopped}Wrote {written}: {kept}, after {report['seconds']:.0f} s.")
