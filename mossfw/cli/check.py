"""`mossfw check`."""

from pathlib import Path
from typing import Annotated

import typer

from mossfw.cli.terminal import note, say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The domain folder.")],
) -> None:
    """Validate a domain folder, and report how much of each label it has."""
    from mossfw.authoring.check import check_folder
    from mossfw.authoring.folder import Folder
    from mossfw.authoring.report import describe

    corpus, warnings = check_folder(folder)
    say("\n".join(describe(corpus, Folder(folder).faq_entries())))
    for warning in warnings:
        note(f"Warning: {warning}")
    say(f"{folder} is valid.")
