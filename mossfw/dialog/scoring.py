"""Whether a replayed turn is right. Metrics, reports and `mossfw test` share these tests."""

import datetime
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.db.table import Selection, as_flag
from mossfw.dialog.filling import show
from mossfw.dialog.templates import templates
from mossfw.pipeline.replayed import ReplayedTurn
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import DONTCARE, cell_items, normal
from mossfw.text.tokens import key, tokenize

# Two dates are the same if they are so on both days. No score then depends on the day it is taken.
_ANY_DAYS = (datetime.date(2025, 3, 12), datetime.date(2026, 9, 5))
# A reply cuts a long cell short.
_TOLD_CHARACTERS = 200


def template_tokens(template: str, knowledge: Knowledge) -> Sequence[str]:
    return templates(knowledge).of_text(template).tokens


def act_items(act: Act) -> set[Hashable]:
    """`change` counts as `inform`: whether a value is new is the state's business."""
    return {
        (
            "inform" if item["intent"] == "change" else item["intent"],
            item.get("slot") or None,
            normal(item.get("value") or None),
        )
        for item in act
    }


def same_value(
    one: Any, other: Any, name: str, knowledge: Knowledge, today: datetime.date | None = None
) -> bool:
    """Whether two values of a slot mean the same, as "4" and "four" or "19:30" and "7:30 pm" do."""
    if normal(one) == normal(other):
        return True
    slot = knowledge.domain.slot.get(name)
    return slot is not None and all(
        _meaning(one, slot, knowledge, day) == _meaning(other, slot, knowledge, day)
        for day in ([today] if today else _ANY_DAYS)
    )


def _meaning(value: Any, slot: Slot, knowledge: Knowledge, today: datetime.date) -> Hashable:
    if isinstance(value, dict):
        if value.keys() == {"min", "max"} and value["min"] == value["max"]:
            return _meaning(value["min"], slot, knowledge, today)
        return frozenset((c, _meaning(part, slot, knowledge, today)) for c, part in value.items())
    if isinstance(value, list):
        parts = frozenset(_meaning(part, slot, knowledge, today) for part in value)
        return next(iter(parts)) if len(parts) == 1 else parts
    if not isinstance(value, str):
        return value
    parsed = _parsed(value, slot, knowledge, today)
    return key(value) if parsed is None else parsed


def _parsed(text: str, slot: Slot, knowledge: Knowledge, today: datetime.date) -> Hashable:
    words, reader = tokenize(text), knowledge.phrases
    match slot.kind:
        case "date":
            return reader.date(words, today, knowledge.domain.date_order)
        case "time":
            with suppress(ValueError):  # As an action gets it. To the grammar, 07:00:00 is no time.
                return datetime.datetime.strptime(text, "%H:%M:%S").time()
            return reader.time(words)
        case "count":
            return reader.count(words)
        case "number":
            return reader.number(words)
        case "flag":
            return as_flag(text) or None
        case "choice":
            number = knowledge.number_words.get(key(text))
            return None if number is None else str(number)
    return None


def state_is_right(turn: ReplayedTurn, dontcare: bool = True) -> bool:
    """Letter case does not count, and any listed spelling does."""
    predicted, gold = (
        {slot: value for slot, value in side["state"].items() if dontcare or value != DONTCARE}
        for side in (turn.predicted, turn.gold)
    )
    others = turn.gold.get("spellings", {})
    return predicted.keys() == gold.keys() and all(
        normal(predicted[slot]) in map(normal, [value, *others.get(slot, ())])
        for slot, value in gold.items()
    )


def requests_heard(turn: ReplayedTurn) -> set[str]:
    """The predicted requests, and the labelled ones that the bot took as another kind of question.

    The linker reads "does it deliver?" as a yes/no question, and "tell me more" and "which is
    better?" as leaving the columns to the answer.
    """
    act, wanted = turn.predicted.get("user_act", ()), set(turn.gold.get("requests", ()))
    if not any(item["intent"] in ("describe", "compare") for item in act):
        wanted &= {item.get("slot") for item in act if item["intent"] in ("verify", "values")}
    return wanted.union(turn.predicted["requests"])


def field_is_right(field: str, turn: ReplayedTurn) -> bool:
    """`state` covers the requests too. Of the two, one that has no label is not judged."""
    predicted, gold = turn.predicted, turn.gold
    if field == "state":
        return ("state" not in gold or state_is_right(turn)) and field_is_right("requests", turn)
    if field == "requests":
        return "requests" not in gold or requests_heard(turn) == set(gold["requests"])
    if field in ("user_act", "system_act"):
        return act_items(predicted[field]) == act_items(gold[field])
    return normal(predicted[field]) == normal(gold[field])


def grounded(turn: ReplayedTurn, knowledge: Knowledge) -> bool:
    """Each attribute asked for is in the reply, with the value of a row that the user means.

    That is a row that they named, or one that fits the gold state. Where no row fits, none may be
    offered, and where nothing says which is meant, the bot may ask. An empty cell cannot be told,
    and is not counted.
    """
    return not unanswered(turn, knowledge)


def unanswered(turn: ReplayedTurn, knowledge: Knowledge) -> list[str]:
    """The labelled requests for which a turn is not `grounded`."""
    slots = (knowledge.domain.slot.get(name) for name in turn.gold.get("requests", ()))
    return [s.name for s in slots if s and s.table and not _is_answered(s, turn, knowledge)]


def _is_answered(slot: Slot, turn: ReplayedTurn, knowledge: Knowledge) -> bool:
    meant, rows = rows_meant(slot, turn, knowledge), rows_spoken_of(turn.predicted)
    if {"intent": "values", "slot": slot.name} in turn.predicted["system_act"]:
        return True  # "Which areas are there?" is about no one row.
    if not rows:
        return not any(meant) or _rightly_asks_which(slot, turn, knowledge)
    text = " ".join(turn.predicted["text"].lower().split())
    cells = [cell for row in rows if cell_items(cell := row.get(slot.column))]
    shown = (" ".join(show(cell, slot, knowledge).lower().split()) for cell in cells)
    return are_among(rows, meant, knowledge) and all(
        said[:_TOLD_CHARACTERS].removesuffix(".") in text for said in shown
    )


def rows_spoken_of(predicted: dict[str, Any]) -> list[Row]:
    """The row in focus or, in a reply that has none, those that it lists."""
    return [predicted["entity"]] if predicted["entity"] else predicted.get("entities", [])


def rows_meant(slot: Slot, turn: ReplayedTurn, knowledge: Knowledge) -> list[Selection]:
    """The rows of a slot's table that a question may be about."""
    table = knowledge.tables[slot.table or ""]
    name = knowledge.domain.name_slot.get(table.name)
    if name and name.name in turn.subject.called:
        return [table.filter({name.name: turn.subject.called[name.name]})]
    meant = [table.filter(table.constraints(_search(turn)))]
    if name and name.name in turn.subject.named:
        meant.append(table.filter({name.name: turn.subject.named[name.name]}))
    return meant


def are_among(rows: Sequence[Row], meant: Sequence[Selection], knowledge: Knowledge) -> bool:
    return all(any(_is_among(row, some, knowledge) for some in meant) for row in rows)


def _is_among(row: Row, rows: Selection, knowledge: Knowledge) -> bool:
    name = knowledge.domain.name_slot.get(rows.table.name)
    if name and isinstance(called := row.get(name.column), str):
        rows = rows.filter({name.name: [called]})
    return row in rows


def _search(turn: ReplayedTurn) -> dict[str, Any]:
    return turn.gold.get("state", turn.predicted["state"])


def _rightly_asks_which(slot: Slot, turn: ReplayedTurn, knowledge: Knowledge) -> bool:
    table = knowledge.tables[slot.table or ""]
    name = knowledge.domain.name_slot.get(table.name)
    asked = {i.get("slot") for i in turn.predicted["system_act"] if i["intent"] == "request"}
    aimless = turn.subject.is_open and not table.constraints(_search(turn))
    return aimless and name is not None and name.name in asked
