"""The checks for what brings data in: domains, readers, database back ends and actions."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from mossfw.errors import DataError, choices
from mossfw.pipeline.declarations import Action, Database, DomainSource, Reader
from mossfw.schema.dialog import SPLITS, Corpus
from mossfw.schema.domain import Domain, Row
from mossfw.schema.values import cell_items, is_value
from mossfw.testing.promises import expect, expect_json, never_raises, refuses
from mossfw.testing.samples import sample_dialogs

_NOISE = bytes(range(255, -1, -1))


def check_domain(source: DomainSource, data: Path | None = None) -> None:
    """A domain agrees with its tables and dialogs, and has something to learn from."""
    name = f"The domain {source.name!r}"
    with never_raises(f"Loading the domain {source.name!r}"):
        corpus, again = source.load(data), source.load(data)
    expect(
        isinstance(corpus, Corpus) and corpus.domain and corpus.domain.name == source.name,
        f"{name} must load a Corpus whose Domain has that name: models find their plugin by it.",
    )
    expect(corpus == again, f"{name} must load the same each time, or seeds would not repeat.")
    _check_corpus(corpus, name)
    with never_raises(f"Labelling dialogs of the domain {source.name!r}"):
        dialogs = sample_dialogs(corpus)
    expect(dialogs, f"{name} has nothing to learn from. Give it dialogs, a table or an action.")


def check_reader(reader: Reader, sample: Path) -> None:
    """A reader accepts and reads `sample`, leaves other files alone, and refuses a damaged one."""
    name = f"The reader {reader.name!r}"
    with never_raises(f"{name}, given {sample.name},"):
        expect(reader.accepts(sample), f"{name} must accept {sample.name}.")
        corpus, again = reader.read(sample), reader.read(sample)
    expect(
        isinstance(corpus, Corpus) and corpus.dialogs, f"{name} must return a Corpus of dialogs."
    )
    expect(corpus == again, f"{name} must read the same each time, or seeds would not repeat.")
    _check_corpus(corpus, name)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        damaged, empty, foreign = (
            folder / file for file in (f"noise{sample.suffix}", f"empty{sample.suffix}", "a.other")
        )
        for file, content in ((damaged, _NOISE), (empty, b""), (foreign, _NOISE)):
            file.write_bytes(content)
        with never_raises(f"{name}, asked whether it accepts a stray file or folder,"):
            accepted = [path for path in (damaged, empty, foreign, folder) if reader.accepts(path)]
        expect(foreign not in accepted, f"{name} must not accept files of other formats.")
        with refuses(f"{name}, given a damaged file,"):
            reader.read(damaged)
        with never_raises(f"{name}, given an empty file,", DataError):
            reader.read(empty)


def check_database(
    database: Database,
    source: str,
    change: Callable[[], object] | None = None,
    broken: str | None = None,
) -> None:
    """A back end reads the table at `source` and leaves other sources alone.

    `change` alters that table, which an open back end must notice. `broken` is a source of the
    same kind that cannot be read.
    """
    name = f"The back end {database.name!r}"
    with never_raises(name):
        expect(database.accepts(source), f"{name} must accept the sample source.")
        expect(
            not any(map(database.accepts, ("", "table.other"))),
            f"{name} must not accept sources of other kinds.",
        )
        table = database.open(source)
        rows, stamp = table.read(), table.stamp()
        expect(isinstance(rows, list) and rows, f"{name} must read a list of the sample's rows.")
        _check_rows(rows, name)
        expect(table.read() == rows, f"{name} must read the same rows in the same order each time.")
        expect(
            isinstance(stamp, Hashable) and table.stamp() == stamp,
            f"{name} must keep one hashable stamp while the rows stay, or each turn reads them.",
        )
        if change:
            change()
            expect(
                stamp is None or table.stamp() != stamp,
                f"{name} must change its stamp when the rows change, or have None for a stamp.",
            )
            expect(table.read() != rows, f"{name} must read the new rows after a change.")
    if broken:
        with refuses(f"{name}, given a broken source,"):
            database.open(broken).read()


def check_action(action: Action, arguments: Mapping[str, Any]) -> None:
    """An action takes its slots as keywords and returns JSON. This really runs it, once."""
    with never_raises(f"The action {action.name!r}"):
        result = action.run(**arguments)
    expect_json(result, f"The result of the action {action.name!r}")


def _check_corpus(corpus: Corpus, name: str) -> None:
    domain = corpus.domain
    if domain:
        _check_declared(domain, corpus.tables, name)
    _expect_unique((dialog.id for dialog in corpus.dialogs), f"{name} repeats the dialog id")
    for dialog in corpus.dialogs:
        place = f"{name}, in dialog {dialog.id!r},"
        expect(dialog.split in (None, *SPLITS), f"{place} must use a split of {choices(SPLITS)}.")
        expect_json(dialog.to_dict(), f"{place} gives labels that")
        for turn in dialog.turns:
            expect(
                isinstance(turn.user, str) and isinstance(turn.response, str | None),
                f"{place} must give each turn's text as a string.",
            )
            for slot, value in turn.labels.get("state", {}).items():
                expect(is_value(value), f"{place} gives {slot!r} the malformed value {value!r}.")
                expect(
                    not domain or slot in domain.slot,
                    f"{place} sets the slot {slot!r}, which the domain does not declare.",
                )


def _check_declared(domain: Domain, tables: Mapping[str, list[Row]], name: str) -> None:
    _expect_unique((slot.name for slot in domain.slots), f"{name} repeats the slot")
    declared = [spec.name for spec in domain.tables]
    for slot in domain.slots:
        expect(
            slot.table in (None, *declared),
            f"{name} puts {slot.name!r} in the table {slot.table!r}. It has: {choices(declared)}.",
        )
    for spec in domain.tables:
        expect(spec.url or tables.get(spec.name), f"{name} has no rows for {spec.name!r}.")
        _check_rows(tables.get(spec.name, []), name)
    for action in domain.actions:
        unknown = set(action.slots) - domain.slot.keys()
        expect(not unknown, f"{name} lacks slots that {action.name!r} needs: {choices(unknown)}.")


def _check_rows(rows: Sequence[Row], name: str) -> None:
    for row in rows:
        expect(
            isinstance(row, dict) and all(isinstance(column, str) for column in row),
            f"{name} must give each row as a dict by column name, not {row!r}.",
        )
        expect_json(row, f"{name} gives a row that")
        for column, cell in row.items():
            expect(
                all(isinstance(item, str | int | float) for item in cell_items(cell)),
                f"{name} has {cell!r} in {column!r}. A cell is a string, number, list or None.",
            )


def _expect_unique(names: Iterable[str], complaint: str) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    expect(not repeated, f"{complaint} {choices(map(repr, repeated[:5]))}.")
