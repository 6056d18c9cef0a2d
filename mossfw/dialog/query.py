"""The database rule: counts the rows that fit the state and picks the one to speak of."""

from collections.abc import Mapping
from typing import Any

from mossfw.db.table import Selection, Table
from mossfw.pipeline.frame import Found, Frame, Output
from mossfw.schema.domain import ActionSpec, Slot
from mossfw.schema.values import DONTCARE, State, clauses

# How many offers "another one" remembers, which bounds a conversation's size.
_REMEMBERED = 200
_OF_THE_SEARCH = ("search", "count", "list", "more", "values", "back")
"""Intents that turn from a row that was asked about back to the search."""
_POINTING = ("back", "nth")

Focus = Mapping[str, dict[str, Any]]
"""`memory["focus"]`: by table, a bookmark of the row last spoken of, and the earlier offers."""


def look_up(frame: Frame) -> Output:
    """The number of matches, with the query result and the row in focus."""
    intents, table = frame.intents, _active_table(frame)
    focus: Focus = {} if "restart" in intents else frame.memory.get("focus", {})
    constraints = _constraints(table, frame.state, frame)
    edited = frame.state != frame.previous_state
    moved = edited and constraints != _constraints(table, frame.previous_state, frame)
    another = "alternative" in intents and not moved
    old = focus.get(table.name, {})
    held = table.follow(old) if old else None
    pointed = [key for key in pointed_at(frame, table)[:1] if table.get(key)]
    name = "" if pointed else _named(table, frame)
    if pointed:
        rows = table.filter().only(pointed)
        rows = _namesake(rows, constraints, frame) if moved else rows
    elif name is not None:
        slot_name = frame.knowledge.domain.name_slot[table.name].name
        rows = table.filter({slot_name: name})
        rows = rows.filter(constraints) or rows
    elif (
        held and old["pinned"] and not moved and not another and intents.isdisjoint(_OF_THE_SEARCH)
    ):
        rows = table.filter().only([held])
    else:
        rows = table.filter(constraints)
    found = Found(table, constraints, rows, rows.count())
    informed = edited or not intents.isdisjoint(("inform", "change", "find", "search"))
    best = (moved or "search" in intents) and any(
        isinstance(v, dict) and "pick" in v for v in constraints.values()
    )
    found.changed = informed or another or name is not None
    found.specific = another or name is not None or best
    found.named = name is not None
    if rows:
        fits = [held] if held and rows.only([held]) else []
        if another and fits:
            rows = rows.without([*old["offered"], *fits])
            found.exhausted = not rows
        retimed = moved and any(
            table.slots[slot].kind == "time" and value != frame.previous_state.get(slot)
            for slot, value in constraints.items()
        )
        stays = fits and (found.exhausted or not (another or best or retimed))
        (found.key,) = fits if stays else _nearest_first(rows, constraints).limit(1).keys()
        found.row = table.get(found.key)
        # An unknown word may name something that the table lacks, so "it" must be spelled out.
        found.told = found.key == held and not (frame.requests and frame.has_unknown_word)
        if name is not None:
            # The user has said the row's name, so an answer about it needs no offer.
            names = (
                1 if pointed else sum(m.slots[0] == slot_name for m in frame.mentions if m.value)
            )
            found.told, found.changed = names < 2, moved or not frame.requests
            focus = focused(focus, table, found.key, pinned=True)
        elif old and (moved or not intents.isdisjoint(_OF_THE_SEARCH)):
            kept = {table.name: old | {"pinned": False, "offered": []}} if stays else {}
            focus = {other: focus[other] for other in focus if other != table.name} | kept
    return Output(found.count, memory={"table": table.name, "focus": focus or None}, found=found)


def _namesake(row: Selection, constraints: State, frame: Frame) -> Selection:
    """The row or, where only another of its name fits the new search, that one."""
    slot = frame.knowledge.domain.name_slot.get(row.table.name)
    if slot is None or row.filter(constraints):
        return row
    names = [str(own.get(slot.column)) for own in row]
    return row.table.filter({slot.name: names}).filter(constraints).limit(1) or row


def pointed_at(frame: Frame, table: Table) -> list[str]:
    """The keys of the rows that the user's act gives by key, by place, or as the one before."""
    items = [i for i in frame.values.get("user_act", ()) if "row" in i or i["intent"] in _POINTING]
    if not items:
        return []
    old, listed = frame.memory.get("focus", {}).get(table.name, {}), frame.memory.get("listed")
    offered = [*old.get("offered", ()), *([old["key"]] if old else [])]
    shown, start = (listed["keys"], listed["start"]) if listed else (offered, 0)
    keys: list[str] = []
    for item in items:
        if item.get("slot") in table.slots and isinstance(item.get("row"), str):
            keys.append(item["row"])
        elif item["intent"] == "back":
            keys += offered[-2:-1]
        elif item["intent"] == "nth" and item.get("value") == "-1":
            keys += shown[-1:]
        elif item["intent"] == "nth" and str(item.get("value")).isdecimal():
            place = int(item["value"])
            keys += shown[place - 1 - (start if place > start else 0) :][: place > 0]
    # "Compare it with the other" gives one of its two rows.
    lone = old and len(keys) == 1 and old["key"] not in keys and "compare" in frame.intents
    return [old["key"], *keys] if lone else keys


def focused(focus: Focus, table: Table, key: str, pinned: bool = False) -> Focus:
    """The focus once the user has heard of a row. A pinned one stays whatever the state."""
    old = focus.get(table.name)
    if old and not pinned and table.follow(old) == key:
        pinned, offered = old["pinned"], old["offered"]
    else:
        offered = [*old["offered"], old["key"]][-_REMEMBERED:] if old else []
    others = {name: held for name, held in focus.items() if name != table.name}
    return others | {table.name: table.bookmark(key) | {"pinned": pinned, "offered": offered}}


def best_first(rows: Selection, constraints: State) -> Selection:
    """The rows in the order of the last superlative, if there is one."""
    for slot, value in reversed(constraints.items()):
        if isinstance(value, dict) and "pick" in value:
            return rows.order(slot, value["pick"] == "highest")
    return rows


def _nearest_first(rows: Selection, constraints: State) -> Selection:
    """As `best_first`, and else by nearness to a time: to arrive by 18:00 is not to at dawn."""
    for name, value in constraints.items():
        if rows.table.slots[name].kind == "time" and len(edges := clauses(value)) == 1:
            rows = rows.order(name, "max" in edges) if edges <= {"min", "max"} else rows
    return best_first(rows, constraints)


def _constraints(table: Table, state: State, frame: Frame) -> State:
    constraints = table.constraints(state)
    slot = frame.knowledge.domain.name_slot.get(table.name)
    if slot and isinstance(constraints.get(slot.name), str):
        del constraints[slot.name]  # One name asks for a row, and does not narrow the search.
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
        act = frame.values.get("user_act", ())
        sought = [item.get("slot") for item in act if item["intent"] == "find"]
        # To book a room, or to give its number of nights, is to speak of the hotels.
        searched = any(name in slots and _narrows(slots[name]) for name in touched)
        given = set() if searched else set(touched)
        acted_on = [
            name
            for action in frame.knowledge.domain.actions
            if action.name in frame.intents or not given.isdisjoint(_own(action, slots))
            for name in action.slots
        ]
        spoken = [item.get("slot") for item in act]
        for name in (*frame.requests, *sought, *acted_on, *touched, *spoken):
            if name in slots and (table := slots[name].table):
                return tables[table]
    return tables.get(frame.memory.get("table", "")) or next(iter(tables.values()))


def _narrows(slot: Slot) -> bool:
    return slot.table is not None and slot.kind != "name"


def _own(action: ActionSpec, slots: Mapping[str, Slot]) -> list[str]:
    return [name for name in action.slots if slots[name].table is None]


def relaxable(found: Found, frame: Frame) -> list[str]:
    """The constraints to suggest dropping, the most helpful first."""
    table, constraints = found.table, found.constraints
    impossible = [slot for slot, value in constraints.items() if not table.filter({slot: value})]
    helpful = [
        slot
        for slot in constraints
        if table.filter({other: value for other, value in constraints.items() if other != slot})
    ]
    helpful.sort(key=lambda slot: frame.previous_state.get(slot) == constraints[slot])
    return impossible or helpful or list(constraints)
