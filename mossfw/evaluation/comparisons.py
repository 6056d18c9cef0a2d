"""Sets each field of a replayed turn beside its label."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from attrs import evolve, frozen

from mossfw.dialog.scoring import (
    act_items,
    field_is_right,
    requests_heard,
    state_is_right,
    template_tokens,
    unanswered,
)
from mossfw.evaluation.labels import acted_on_refusal
from mossfw.pipeline.plan import Plan, Step
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.schema.dialog import Act

_ACTS = ("user_act", "system_act")


class Item(NamedTuple):
    """One part of a field's value, such as a slot."""

    text: str
    differs: bool = False
    slot: str | None = None


@frozen
class Comparison:
    module: str
    field: str
    predicted: list[Item]
    gold: list[Item] | None = None
    """None where the turn has no such label. A derived one is only one of many that are right."""

    @property
    def slots(self) -> list[str | None]:
        """The slots that differ, with None for a part that has no slot."""
        items = (*(self.gold or ()), *self.predicted)
        return list(dict.fromkeys(item.slot for item in items if item.differs))

    @property
    def wrong(self) -> bool:
        return bool(self.slots)

    def sides(self, slots: Collection[str | None]) -> tuple[str, str]:
        """What was predicted for some of the slots that differ, and what is right."""
        predicted, gold = (
            "; ".join(item.text for item in side if item.differs and item.slot in slots)
            for side in (self.predicted, self.gold or ())
        )
        return predicted, gold


def compare_turn(turn: ReplayedTurn, replay: Replay, plan: Plan) -> list[Comparison]:
    """In the order in which the modules run."""
    comparisons = [
        comparison
        for step in plan.scored
        for name in _written(step)
        for comparison in _compare(step, name, turn, replay)
    ]
    return [_without_unknown_slots(comparison, replay) for comparison in comparisons]


def shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _written(step: Step) -> list[str]:
    """A step's field, and any act that it writes in the same tokens."""
    companions = step.load_codec().companions if step.codec else ()
    return [step.writes, *(name for name in companions if name in _ACTS)]


def _compare(step: Step, name: str, turn: ReplayedTurn, replay: Replay) -> Iterator[Comparison]:
    known = name in turn.labelled and name in replay.fields
    if name == "response":
        yield Comparison(step.name, name, *_reply(turn, replay))
        return
    predicted, gold = turn.predicted[name], turn.gold[name] if known else None
    if name == "state":
        theirs = _state(turn.gold["state"], turn) if "state" in turn.gold else None
        yield Comparison(step.name, name, _state(predicted, turn), theirs)
        heard, wanted = requests_heard(turn), turn.gold.get("requests")
        theirs = None if wanted is None else _requests(wanted, heard)
        mine = _requests(heard, heard if wanted is None else wanted)
        yield Comparison(step.name, "requests", mine, theirs)
    elif name == "action" and acted_on_refusal(turn, replay.knowledge):
        yield Comparison(step.name, name, [Item(call_text(predicted), True)], [])
    elif step.codec == "acts" or name in _ACTS:
        mine = _act(predicted or [], predicted or [] if gold is None else gold)
        yield Comparison(
            step.name, name, mine, None if gold is None else _act(gold, predicted or [])
        )
    else:
        differs = known and not _is_right(name, turn)
        mine, theirs = ([Item(shown(v), differs)] * (v is not None) for v in (predicted, gold))
        yield Comparison(step.name, name, mine, theirs if known else None)


def _is_right(name: str, turn: ReplayedTurn) -> bool:
    """No action runs in a replay, so its recorded result is not compared."""
    if name == "action" and all(isinstance(s[name], dict) for s in (turn.predicted, turn.gold)):
        ran, wanted = turn.predicted[name], turn.gold[name]
        return all(ran[part] == wanted.get(part, ran[part]) for part in ("name", "arguments"))
    return field_is_right(name, turn)


def call_text(action: dict[str, Any]) -> str:
    arguments = ", ".join(f"{name} = {shown(v)}" for name, v in action["arguments"].items())
    return f"{action['name']}({arguments})"


def _reply(turn: ReplayedTurn, replay: Replay) -> tuple[list[Item], list[Item] | None]:
    """Wording is free, unless it was corrected. A reply must truly answer what was asked."""
    if "response" in turn.labelled:
        said = turn.predicted["template"]
        # A turn's template has the text of each placeholder that is no slot, such as <count>.
        parts = (
            ".*?" if re.fullmatch(r"<\w+>", t) else re.escape(t) for t in turn.gold["response"]
        )
        tokens = " ".join(template_tokens(said, replay.knowledge))
        differs = not re.fullmatch(" ?".join(parts), tokens)
        return [Item(said, differs)], [Item(turn.response or "", differs)]
    missed = unanswered(turn, replay.knowledge)
    gold = [Item(f"the {' and '.join(missed)} of the row meant", True)] if missed else None
    return [Item(turn.predicted["text"], bool(missed))], gold


def _state(state: dict[str, Any], turn: ReplayedTurn) -> list[Item]:
    def is_right(slot: str) -> bool:
        predicted, gold = (
            side | {"state": {name: v for name, v in side["state"].items() if name == slot}}
            for side in (turn.predicted, turn.gold)
        )
        return state_is_right(evolve(turn, predicted=predicted, gold=gold))

    suspect = "state" in turn.gold and turn.predicted["state"] != turn.gold["state"]
    return [
        Item(f"{slot} = {shown(state[slot])}", suspect and not is_right(slot), slot)
        for slot in sorted(state)
    ]


def _requests(slots: Collection[str], other: Collection[str]) -> list[Item]:
    return [Item(f"{slot}?", slot not in other, slot) for slot in sorted(slots)]


def _act(act: Act, other: Act) -> list[Item]:
    shared, items = act_items(other), []
    for item in act:
        parts = [shown(item[key]) for key in ("slot", "value") if item.get(key)]
        text = f"{item['intent']}({' = '.join(parts)})" if parts else item["intent"]
        items.append(Item(text, not act_items([item]) <= shared, item.get("slot") or None))
    return items


def _without_unknown_slots(comparison: Comparison, replay: Replay) -> Comparison:
    """No module is at fault for missing a slot that the model does not have."""
    if comparison.field not in ("user_act", "state", "requests") or not comparison.gold:
        return comparison
    slots = replay.knowledge.domain.slot
    gold = [i if i.slot in (None, *slots) else i._replace(differs=False) for i in comparison.gold]
    return evolve(comparison, gold=gold)
