"""Whether a replayed turn is right. Metrics and reports share these tests."""

from collections.abc import Hashable, Sequence

from mossfw.db.knowledge import Knowledge
from mossfw.db.table import Selection
from mossfw.dialog.filling import show
from mossfw.dialog.templates import templates
from mossfw.pipeline.replayed import ReplayedTurn
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Row
from mossfw.schema.values import DONTCARE, cell_items, normal


def template_tokens(template: str, knowledge: Knowledge) -> Sequence[str]:
    return templates(knowledge).of_text(template).tokens


def act_items(act: Act) -> set[Hashable]:
    return {(i["intent"], i.get("slot") or None, normal(i.get("value") or None)) for i in act}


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


def field_is_right(field: str, turn: ReplayedTurn) -> bool:
    predicted, gold = turn.predicted, turn.gold
    if field == "state":
        return state_is_right(turn) and set(predicted["requests"]) == set(gold.get("requests", ()))
    if field in ("user_act", "system_act"):
        return act_items(predicted[field]) == act_items(gold[field])
    return normal(predicted[field]) == normal(gold[field])


def _is_among(row: Row, rows: Selection, knowledge: Knowledge) -> bool:
    name = knowledge.domain.name_slot.get(rows.table.name)
    if name and isinstance(called := row.get(name.column), str):
        rows = rows.filter({name.name: [called]})
    return row in rows


def grounded(turn: ReplayedTurn, knowledge: Knowledge) -> bool:
    """Each attribute asked for is in the reply, with the value of a row that fits the gold state.

    Where no row fits, none may be offered. An empty cell cannot be told, and is not counted.
    """
    slots = [knowledge.domain.slot.get(name) for name in turn.gold.get("requests", ())]
    entity, text = turn.predicted["entity"], turn.predicted["text"].lower()
    for slot in slots:
        if slot is None or slot.table is None:
            continue
        table = knowledge.tables[slot.table]
        fitting = table.filter(table.constraints(turn.gold["state"]))
        if not fitting:
            if entity is not None:
                return False
        elif entity is None or not _is_among(entity, fitting, knowledge):
            return False
        else:
            cell = entity.get(slot.column)
            if cell_items(cell) and show(cell, slot, knowledge).lower() not in text:
                return False
    return True
