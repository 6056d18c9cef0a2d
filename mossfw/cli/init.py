"""`mossfw init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from mossfw.cli.terminal import note, say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The domain folder to write.")],
    table: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE_OR_URL",
            help="A CSV, TSV, xlsx, JSON or SQLite file, or a database URL that ends in #table. "
            "Repeat it for several tables.",
        ),
    ] = None,
    faq: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A table with a question and an answer column."),
    ] = None,
    dialogs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Chat logs or a labelled corpus.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The dialogs' reader, if the file does not tell."),
    ] = None,
    encoding: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="The code page of text that is neither Unicode nor Windows-1252, such as cp1251.",
        ),
    ] = "",
    key: Annotated[
        str,
        typer.Option(
            metavar="COLUMN",
            help="Makes a table one of records, such as orders, that are reached by this column "
            "only. 'none' has a table searched though it looks like one.",
        ),
    ] = "",
    verify: Annotated[
        str, typer.Option(metavar="COLUMN", help="A second column that the user must give.")
    ] = "",
    owner: Annotated[
        str, typer.Option(metavar="COLUMN", help="The column that holds a record's signed-in user.")
    ] = "",
) -> None:
    """Make a domain folder from tables, a FAQ or dialogs."""
    from mossfw.authoring.check import domain_warnings
    from mossfw.authoring.create import create_folder
    from mossfw.authoring.folder import Folder
    from mossfw.authoring.infer import left_out
    from mossfw.authoring.records import Access
    from mossfw.authoring.report import describe, doubts

    created = create_folder(
        folder, table, dialogs, format, encoding, Access(key, verify, owner), faq
    )
    corpus = created.corpus
    assert corpus.domain is not None
    say("\n".join(describe(corpus, Folder(folder).faq_entries())))
    for name, rows in corpus.tables.items():
        if unused := left_out(corpus.domain, name, rows):
            say(f"Left out of {name}: " + ", ".join(f"{c} ({why})" for c, why in unused.items()))
        for skipped in getattr(rows, "notes", ()):
            say(skipped)
    for how in created.decoded:
        say(f"Read as {how.encoding}: {' | '.join(how.samples)}")
    if created.decoded:
        say("If those letters are wrong, remove the folder and run init again with --encoding.")
    for warning in domain_warnings(Folder(folder), corpus.tables):
        note(f"Warning: {warning}")
    for doubt in doubts(corpus):
        note(f"Warning: {doubt}")
    for name, variable in created.password_variables.items():
        say(
            f"The password for {name} was not saved. Set the environment variable {variable} to it."
        )
    say(f"Wrote {folder / 'domain.toml'}. Next: mossfw train --domain {shlex.quote(str(folder))}")
