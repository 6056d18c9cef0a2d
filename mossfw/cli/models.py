"""Arguments and defaults that several commands share."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from mossfw.cli.terminal import note
from mossfw.errors import DataError

if TYPE_CHECKING:
    from mossfw.runtime.bot import Bot

MODEL_HELP = "A run or a bundle. Default: the newest bundle in exports/, else the demo."
Model = Annotated[Path | None, Argument(help=MODEL_HELP)]
Tables = Annotated[
    list[str] | None,
    Option("--table", help="A file or URL to read in place of the stored table, or NAME=SOURCE."),
]
# What the start of each option's file holds.
_SIGNATURES = {
    "--junit": rb'\A<\?xml.*\s*<testsuites name="mossfw"',
    "--predictions": rb'\A\{"dialog": ".*?", "turn": 0, ',
    "--report": rb"<title>.*: evaluation</title>",
}


def choose_model(model: Path | None) -> Path:
    """Says which model it chose, unless one was named."""
    from mossfw.runtime.bot import DEMO_BUNDLE, is_packaged_demo
    from mossfw.runtime.stored import newest

    if model is not None:
        return DEMO_BUNDLE if str(model) == "demo" and is_packaged_demo(model) else model
    found = newest(Path("exports"))
    note(f"Using {found}, the newest bundle." if found else "Using the packaged demo.")
    return found or DEMO_BUNDLE


def table_sources(tables: list[str] | None) -> str | dict[str, str] | None:
    pairs = [table.partition("=") for table in tables or ()]
    if pairs and all(source and name.isidentifier() for name, _, source in pairs):
        return {name: source for name, _, source in pairs}
    return tables[-1] if tables else None


def load_without_actions(model: Path, tables: list[str] | None) -> "Bot":
    """A bot whose actions do nothing, so that none needs its plugin or its credentials."""
    from mossfw.runtime.bot import load
    from mossfw.runtime.stored import read_manifest, read_verified

    domain = json.loads(read_verified(model, read_manifest(model), "domain.json"))
    stubs = {action["name"]: lambda **arguments: None for action in domain.get("actions", ())}
    return load(model, table_sources(tables), stubs)


def model_name(path: Path) -> str:
    from mossfw.runtime.bot import DEMO_BUNDLE

    return "the packaged demo" if path == DEMO_BUNDLE else str(path)


def check_outputs(
    outputs: dict[str, Path | None], inputs: list[Path], tables: list[str] | None
) -> None:
    """Refuse to write over anything but what the same option wrote. `outputs` is by option."""
    sources = table_sources(tables) or {}
    read = [*inputs, *map(Path, [sources] if isinstance(sources, str) else sources.values())]
    written: set[str] = set()
    for option, target in outputs.items():
        if target is None:
            continue
        if target.is_dir():
            raise DataError(f"{target} is a folder. Name a file to write.")
        if target.exists() and any(target.resolve().is_relative_to(p.resolve()) for p in read):
            raise DataError(
                f"{target} is one of this command's inputs. Name another file to write."
            )
        if target.is_file() and not _is_replaceable(target, option):
            raise DataError(
                f"{target} exists, and {option} did not write it. "
                f"Name another file after {option}, or delete that one."
            )
        # Some file systems ignore letter case.
        if (name := str(target.resolve()).casefold()) in written:
            raise DataError(f"{target} is named for two outputs. Give each a file of its own.")
        written.add(name)


def _is_replaceable(file: Path, option: str) -> bool:
    with file.open("rb") as stream:
        head = stream.read(4096)
    return not head or bool(re.search(_SIGNATURES[option], head))
