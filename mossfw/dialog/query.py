"""The database rule: counts the rows that fit the state and picks the one to speak of."""

from typing import Any

from mossfw.db.table import Table
from mossfw.pipeline.frame import Found, Frame
from mossfw.schema.values import DONTCARE, State

# How many offers "another one" remembers, which bounds a conversation's size.
_REMEMBERED = 200


def look_up(frame: Frame) -> int:
    """Sets `frame.found`, and returns the number of matches."""
    intents = frame.intents
    if "restart" in intents:
        frame.memory.pop("focus", None)
    table = _active_table(frame)
    frame.memory["table"] = table.name
    constraints = _constraints(table, frame.state, frame)
    edited = frame.state != frame.previous_state
    moved = edited and constraints != _constraints(table, frame.previous_state, frame)
    another = "alternative" in intents and not moved
    focus = frame.memory.get("focus", {}).get(table.name)
    held = table.position_of(focus["key"], focus["margin"]) if focus else None
    rows = table.search(constraints)
    name = _named(table, frame)
    if name is not None:
        slot_name = frame.knowledge.domain.name_slot[table.name].name
        called = table.having(slot_name, [name])
        rows = called & rows or called
    elif held is not None and focus["pinned"] and not moved and not another:
        rows = 1 << held
    found = frame.found = Found(table, constraints, rows, rows.bit_count())
    informed = edited or not intents.isdisjoint(("inform", "change", "find"))
    best = moved and any(isinstance(v, dict) and "pick" in v for v in constraints.values())
    found.changed = informed or another or name is not None
    found.specific = another or name is not None or best
    found.named = name is not None
    if not rows:
        return 0
    fits = held is not None and bool(rows >> held & 1)
    fresh = rows
    if another and fits:
        offered = {*map(table.position_of, focus["offered"]), held}
        fresh &= ~sum(1 << position for position in offered if position is not None)
        found.exhausted = not fresh
    stays = fits and (found.exhausted or not (another or best))
    found.position = held if stays else table.first(fresh, constraints)
    # An unknown word may name something that the table lacks, so "it" must be spelled out.
    found.told = found.position == held and not (frame.requests and frame.has_unknown_word)
    if name is not None:
        # The user has said the row's name, so an answer about it needs no offer.
        names = sum(mention.slots[0] == slot_name for mention in frame.mentions if mention.value)
        found.told, found.changed = names < 2, moved or not frame.requests
        remember(frame, table, found.position, pinned=True)
    elif moved and focus:
        _set_focus(frame, table, focus | {"pinned": False, "offered": []} if stays else None)
    return found.count


def remember(frame: Frame, table: Table, position: int | None, pinned: bool = False) -> None:
    """Note that the user has heard of a row. One asked for by name stays whatever the state."""
    if position is None:
        return
    old = frame.memory.get("focus", {}).get(table.name)
    if old and not pinned and table.position_of(old["key"], old["margin"]) == position:
        pinned, offered = old["pinned"], old["offered"]
    else:
        offered = [*old["offered"], old["key"]][-_REMEMBERED:] if old else []
    _set_focus(frame, table, focus_on(table, position) | {"pinned": pinned, "offered": offered})


def focus_on(table: Table, position: int) -> dict[str, Any]:
    """What finds a row again. A position would not: a live table may move or drop it."""
    return {
        "key": table.key_of(position),
        "margin": table.margin_of(position),
        "name": table.name_of(position) or None,
    }


def _set_focus(frame: Frame, table: Table, focus: dict[str, Any] | None) -> None:
    others = {name: f for name, f in frame.memory.get("focus", {}).items() if name != table.name}
    frame.memory["focus"] = others | {table.name: focus} if focus else others


def _constraints(table: Table, state: State, frame: Frame) -> State:
    constraints = table.constraints(state)
    if slot := frame.knowledge.domain.name_slot.get(table.name):
        constraints.pop(slot.name, None)
    return constraints


def _named(table: Table, frame: Frame) -> str | None:
    """The row's name, if this turn gave one."""
    slot = frame.knowledge.domain.name_slot.get(table.name)
    if slot is None:
        return None
    name = frame.state.get(slot.name)
    if name is None or name == frame.previous_state.get(slot.name):
        items = frame.values.get("user_act", ())
        named = [item.get("value") for item in items if item.get("slot") == slot.name]
        name = named[0] if named else None
    return name if isinstance(name, str) and name != DONTCARE else None


def _active_table(frame: Frame) -> Table:
    """The table that this turn asked about or constrained, else the last turn's."""
    tables, slots = frame.knowledge.tables, frame.knowledge.domain.slot
    if len(tables) > 1:
        old = frame.previous_state
        touched = [slot for slot, value in frame.state.items() if old.get(slot) != value]
        touched.sort(key=lambda name: name in slots and slots[name].kind == "name")
        spoken = [item.get("slot") for item in frame.values.get("user_act", ())]
        for name in (*frame.requests, *touched, *spoken):
            if name in slots and (table := slots[name].table):
                return tables[table]
    return tables.get(frame.memory.get("table", "")) or next(iter(tables.values()))


def relaxable(found: Found, frame: Frame) -> list[str]:
    """The constraints to suggest dropping, the most helpful first."""
    table, constraints = found.table, found.constraints
    impossible = [slot for slot, value in constraints.items() if not table.search({slot: value})]
    helpful = [
        slot
        for slot in constraints
        if table.search({other: value for other, value in constraints.items() if other != slot})
    ]
    helpful.sort(key=lambda slot: frame.previous_state.get(slot) == constraints[slot])
    return impossible or helpful or list(constraints)
