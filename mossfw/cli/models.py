"""Arguments and defaults that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mossfw.cli.terminal import note

Model = Annotated[
    Path | None,
    Argument(help="A run or a bundle. Default: the newest bundle in exports/, else the demo."),
]
Tables = Annotated[
    list[str] | None,
    Option("--table", help="A file or URL to read in place of the stored table, or NAME=SOURCE."),
]


def choose_model(model: Path | None) -> Path:
    """Says which model it chose, unless one was named."""
    from mossfw.runtime.bot import DEMO_BUNDLE
    from mossfw.runtime.stored import newest

    if model is not None:
        return model
    found = newest(Path("exports"))
    note(f"Using {found}, the newest bundle." if found else "Using the packaged demo.")
    return found or DEMO_BUNDLE


def table_sources(tables: list[str] | None) -> str | dict[str, str] | None:
    pairs = [table.partition("=") for table in tables or ()]
    if pairs and all(source and name.isidentifier() for name, _, source in pairs):
        return {name: source for name, _, source in pairs}
    return tables[-1] if tables else None
