"""Infers a domain from tables, from dialogs' labels, or from both."""

from collections.abc import Mapping, Sequence

from attrs import evolve

from mossfw.authoring.kinds import Column, Columns
from mossfw.authoring.labels import named_slots, stated_values, training_dialogs
from mossfw.authoring.wording import wording_of
from mossfw.errors import DataError
from mossfw.schema.dialog import Corpus, Dialog
from mossfw.schema.domain import Domain, Row, Slot, TableSpec
from mossfw.sheets.headers import header_words, squash
from mossfw.text.tokens import key


def complete(corpus: Corpus, name: str) -> Corpus:
    """The corpus with the domain that its tables and training labels imply, if it has none.

    A format that names no language leaves the default, so that one is held against the dialogs.
    """
    domain = corpus.domain or infer_domain(name, corpus.tables, corpus.dialogs)
    if corpus.domain and domain.language == Domain(name).language:
        domain = _in_language_of(domain, training_dialogs(corpus.dialogs))
    return evolve(corpus, domain=domain)


def _in_language_of(domain: Domain, dialogs: Sequence[Dialog]) -> Domain:
    """The domain with the dialogs' language, and the order of dates that is customary in it."""
    from mossfw.data.privacy import dialogs_language  # Not for a chat's start-up.

    language = dialogs_language(dialogs)
    order = "month-day" if language == "zh" else domain.date_order
    return evolve(domain, language=language, date_order=order)


def infer_domain(
    name: str, tables: Mapping[str, Sequence[Row]], dialogs: Sequence[Dialog] = ()
) -> Domain:
    """Where labels and a table disagree on a slot's name or on searching by it, the labels win."""
    stated = stated_values(dialogs)
    turns = [turn for dialog in training_dialogs(dialogs) for turn in dialog.turns]
    labelled = dict.fromkeys(s for turn in turns for s in named_slots(turn))
    unplaced = {squash(slot): slot for slot in labelled}
    specs = []
    slots: list[Slot] = []
    for table, rows in tables.items():
        if not rows:
            raise DataError(f"Table {table!r} has no rows. Add some below its header.")
        prefix = f"{table}." if len(tables) > 1 else ""
        columns = Columns(table, rows)
        specs.append(TableSpec(table, columns.noun, columns.plural))
        for column in columns.all:
            if column.header in columns.left_out and squash(prefix + column.header) not in unplaced:
                continue
            slot = _slot(
                table, prefix, column, columns, {s.label for s in slots if s.table == table}
            )
            if label := unplaced.pop(squash(slot.name), None):
                slot = _as_labelled(slot, label, stated.get(label), column)
            slots.append(slot)
    slots += [_from_labels(slot, stated.get(slot)) for slot in unplaced.values()]
    if not slots and not any(turn.labels for turn in turns):
        raise DataError(
            "These dialogs have no labels, and there is no table to derive them from. "
            "Give one: mossfw init DIR --table FILE --dialogs FILE"
        )
    domain = _in_language_of(Domain(name, tuple(slots), tuple(specs)), training_dialogs(dialogs))
    orders = {o for rows in tables.values() for o in getattr(rows, "date_orders", {}).values() if o}
    return evolve(domain, date_order=orders.pop()) if len(orders) == 1 else domain


def left_out(domain: Domain, table: str, rows: Sequence[Row]) -> dict[str, str]:
    """The columns that the domain does not use, each with the likely reason."""
    used = {key(slot.column) for slot in domain.columns(table)}
    columns = Columns(table, rows)
    unused = [column.header for column in columns.all if key(column.header) not in used]
    reasons = {header: columns.left_out.get(header, "not in the labels") for header in unused}
    return reasons | dict.fromkeys(getattr(rows, "hidden", ()), "hidden")


def _slot(table: str, prefix: str, column: Column, columns: Columns, taken: set[str]) -> Slot:
    kind = "name" if column is columns.name else column.kind
    label, display = wording_of(column, kind, columns.noun, [c.header for c in columns.all])
    label = " ".join(column.words) if label in taken else label
    slot = Slot(prefix + column.header, kind, table, column.header, display=display)
    return evolve(slot, words=(label,)) if label and label != slot.label else slot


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
