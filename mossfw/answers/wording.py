"""Words searches, rows and cells, for the answers to put in their placeholders."""

from collections.abc import Iterable, Sequence
from textwrap import shorten
from typing import Any

from mossfw.dialog.compose import phrase, put
from mossfw.dialog.filling import show
from mossfw.linking.access import linker
from mossfw.pipeline.frame import Found, Frame
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import cell_items, clauses

MOST_COMPARED = 5
_LONGEST_CELL, _LONGEST_DETAIL, _MOST_ITEMS, _MOST_WORDS = 280, 60, 4, 2
_LONGEST_SHORT_FORM = 5


def cell_text(row: Row, slot: Slot, frame: Frame) -> str:
    """A row's cell as a reply words it. A long text is cut at a word."""
    cell = row.get(slot.column)
    text = show(cell, slot, frame.knowledge, True, type(cell) is not str and _is_money(slot, frame))
    words = text.split() if slot.kind == "text" else []
    # The reply ends its own sentences, but the stop of "Acme Inc." stays.
    if words and (len(words) > _MOST_WORDS or len(words[-1]) > _LONGEST_SHORT_FORM):
        text = text.removesuffix(".")
    return shorten(text, _LONGEST_CELL, placeholder="…") if len(text) > _LONGEST_CELL else text


def _is_money(slot: Slot, frame: Frame) -> bool:
    if slot.kind != "number":
        return False
    return linker(frame.knowledge).profile.columns[slot.name].measure == "money"


def search_text(found: Found, frame: Frame) -> str:
    """The search as it was understood, in brackets after a space, or nothing if there is none."""
    knowledge, parts = frame.knowledge, []
    for name, value in found.constraints.items():
        slot = found.table.slots[name]
        said = show(value, slot, knowledge, of_row=False, money=_is_money(slot, frame))
        bare = slot.kind == "name" or clauses(value) & {"about", "not_about"}
        parts.append(said if bare else put(phrase(knowledge, "pair"), label=slot.label, value=said))
    return put(phrase(knowledge, "search"), value="; ".join(parts)) if parts else ""


def row_text(row: Row, slots: Iterable[Slot], found: Found, frame: Frame) -> str:
    """A row's name, with some of its cells in brackets."""
    knowledge = frame.knowledge
    name = knowledge.domain.name_slot.get(found.table.name)
    pair = phrase(knowledge, "pair")
    cells = [put(pair, label=s.label, value=cell_text(row, s, frame)) for s in slots if s != name]
    details = put(phrase(knowledge, "search"), value="; ".join(cells)) if cells else ""
    named = name and cell_items(row.get(name.column))
    return (cell_text(row, name, frame) + details).strip() if name and named else "; ".join(cells)


def side_by_side(rows: Iterable[Row], slots: Sequence[Slot], found: Found, frame: Frame) -> str:
    return ", ".join(row_text(row, slots, found, frame) for row in rows)


def main_slots(row: Row, found: Found, frame: Frame, most: int, fully: bool = False) -> list[Slot]:
    """The short cells that a customer cares about: what orders or bounds the search comes first.

    With `fully`, also those that are not searched by, such as an address.
    """
    constraints, table = found.constraints, found.table.name
    columns = (profile := linker(frame.knowledge).profile).by_interest
    if bounded := {name: held for name, held in constraints.items() if isinstance(held, dict)}:
        first = [column for column in columns if column.slot.name in bounded]
        first.sort(key=lambda column: "pick" not in bounded[column.slot.name])
        columns = first + [column for column in columns if column not in first]
    if titles := most and profile.titles.get(table):
        columns, most = titles + [c for c in columns if c not in titles], most + 1
    slots: list[Slot] = []
    for column in columns:
        if len(slots) == most:
            break
        slot = column.slot
        held = constraints.get(slot.name)
        general = column.rank > 0 and slot.searchable and slot.kind != "flag" and not column.minor
        if not (
            general or held is not None or (fully and (column.rank > 0 or slot.kind == "flag"))
        ):
            continue
        known = slot.kind == "name" or (isinstance(held, str) and not found.named)
        if slot.table == table and not (known or column.prose) and _is_short(row.get(slot.column)):
            slots.append(slot)
    return slots


def _is_short(cell: Any) -> bool:
    if not isinstance(cell, list):
        return cell is not None and (type(cell) is float or 0 < len(str(cell)) <= _LONGEST_DETAIL)
    return 0 < len(cell) <= _MOST_ITEMS and sum(map(len, map(str, cell))) <= _LONGEST_DETAIL


def telling_apart(rows: Sequence[Row], found: Found, frame: Frame) -> list[Slot]:
    """The one slot in which rows that share a name differ most plainly, if they do."""
    name = frame.knowledge.domain.name_slot.get(found.table.name)
    names = [str(row.get(name.column)) if name else "" for row in rows]
    if len(set(names)) == len(rows):
        return []

    def variety(slot: Slot) -> tuple[int, bool]:
        pairs = set(zip(names, (str(row.get(slot.column)) for row in rows), strict=True))
        return len(pairs) if slot.kind == "choice" or len(pairs) == 1 else 1, len(pairs) > 1

    slots = main_slots(rows[0], found, frame, len(found.table.slots))
    best = max(slots, key=variety, default=None)
    return [best] if best and variety(best)[1] else []
