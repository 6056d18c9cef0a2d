"""Infers a domain from tables, from dialogs' labels, or from both."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any
from unittest.mock import patch

from attrs import evolve

from mossfw.authoring.kinds import Column
from mossfw.authoring.labels import named_slots, stated_values, training_dialogs
from mossfw.errors import DataError
from mossfw.schema.dialog import Corpus, Dialog
from mossfw.schema.domain import Domain, Row, Slot, TableSpec
from mossfw.sheets.headers import header_words, listed, squash
from mossfw.sheets.units import BARE, unit_in_header
from mossfw.text.language import guess_language
from mossfw.text.tokens import key


def complete(corpus: Corpus, name: str) -> Corpus:
    """Give a corpus that has no domain the one that its tables and training labels imply."""
    if corpus.domain is not None:
        return corpus
    return evolve(corpus, domain=infer_domain(name, corpus.tables, corpus.dialogs))


def infer_domain(
    name: str, tables: Mapping[str, Sequence[Row]], dialogs: Sequence[Dialog] = ()
) -> Domain:
    """Where labels and a table disagree on a slot's name or on searching by it, the labels win."""
    stated = stated_values(dialogs)
    turns = [turn for dialog in training_dialogs(dialogs) for turn in dialog.turns]
    labelled = dict.fromkeys(s for turn in turns for s in named_slots(turn))
    unplaced = {squash(slot): slot for slot in labelled}
    specs, slots = [], []
    for table, rows in tables.items():
        if not rows:
            raise DataError(f"Table {table!r} has no rows. Add some below its header.")
        prefix = f"{table}." if len(tables) > 1 else ""
        columns = [Column(header, rows) for header in _headers(rows)]
        specs.append(_spec(table, columns))
        kept = [c for c in columns if not c.why_left_out() or squash(prefix + c.header) in unplaced]
        # Something must identify a row, if only its id.
        title = max(kept or columns, key=lambda column: column.name_likeness(specs[-1].noun))
        for column in kept or [title]:
            slot = _slot(table, prefix, column, column is title)
            if label := unplaced.pop(squash(slot.name), None):
                slot = _as_labelled(slot, label, stated.get(label), column)
            slots.append(slot)
    slots += [_from_labels(slot, stated.get(slot)) for slot in unplaced.values()]
    if not slots and not any(turn.labels for turn in turns):
        raise DataError(
            "These dialogs have no labels, and there is no table to derive them from. "
            "Give one: mossfw init DIR --table FILE --dialogs FILE"
        )
    said = (text for turn in turns for text in (turn.user, turn.response or ""))
    return Domain(name, tuple(slots), tuple(specs), language=guess_language(said))


def left_out(domain: Domain, table: str, rows: Sequence[Row]) -> dict[str, str]:
    """The columns that the domain does not use, each with the likely reason."""
    used = {key(slot.column) for slot in domain.columns(table)}
    unused = [Column(header, rows) for header in _headers(rows) if key(header) not in used]
    reasons = {column.header: column.why_left_out() or "not in the labels" for column in unused}
    return reasons | dict.fromkeys(getattr(rows, "hidden", ()), "hidden")


def _headers(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def _slot(table: str, prefix: str, column: Column, is_name: bool) -> Slot:
    header = column.header
    slot = Slot(prefix + header, "name" if is_name else column.kind(), table, header)
    word = " ".join(column.words)
    if slot.kind == "number":
        word, display = unit_in_header(header) or (word, BARE)
        slot = evolve(slot, display=display)
    if column.display not in (None, BARE):
        slot = evolve(slot, display=column.display)
    return evolve(slot, words=(word,)) if word and word != slot.label else slot


def _as_labelled(slot: Slot, label: str, values: tuple[str, ...] | None, column: Column) -> Slot:
    word = " ".join(header_words(label.removeprefix(f"{slot.table}.")))
    slot = evolve(slot, name=label, words=slot.words or (word,) * (word != slot.label))
    if values is None:
        return slot
    if slot.kind not in ("choice", "text"):
        return evolve(slot, searchable=True)
    in_table = {key(str(item)) for item in column.distinct}
    others = tuple(value for value in values if key(value) not in in_table)
    return evolve(slot, kind="choice", searchable=True, values=others)


def _from_labels(name: str, values: tuple[str, ...] | None) -> Slot:
    if values is None:
        return Slot(name, "text")
    if values and set(values) <= {"yes", "no"}:
        return Slot(name, "flag", open=False, values=("yes", "no"))
    return Slot(name, values=values)


def _spec(table: str, columns: list[Column]) -> TableSpec:
    """The noun is a constant `type` column's value, a `hotel_name` column's, or the table's."""
    for column in columns:
        constant = len(column.distinct) == 1 and column.height > 4
        if column.words in (["type"], ["kind"]) and constant and isinstance(column.items[0], str):
            return _named(table, column.items[0].lower())
    words = [
        w
        for w in header_words(table)
        if w.isalpha() and len(w) > 2 and w not in listed("not_nouns")
    ]
    if words and _singular(words[-1]) != words[-1]:
        return TableSpec(table, _singular(words[-1]), words[-1])
    for column in columns:
        if column.words[1:] == ["name"] and len(column.distinct) > 0.8 * column.height:
            return _named(table, column.words[0])
    return _named(table, words[0]) if len(words) == 1 else TableSpec(table)


def _named(table: str, noun: str) -> TableSpec:
    return TableSpec(table, _singular(noun), _inflect().plural_noun(_singular(noun)))


def _singular(word: str) -> str:
    # inflect takes any word for a plural, and would make "clas" of "class".
    return word if word.endswith(("ss", "us", "is")) else _inflect().singular_noun(word) or word


@cache
def _inflect() -> Any:
    """inflect's engine. Its run-time type checks are left off: compiling them takes a second."""
    with patch("typeguard.typechecked", lambda function: function):
        import inflect
    return inflect.engine()
