"""Compares a replayed turn with its labels, module by module, and finds the first one at fault."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from attrs import evolve, frozen

from mossfw.dialog.scoring import act_items, field_is_right, grounded, state_is_right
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
    gold: list[Item] | None
    """None where the turn has no such label."""
    binding: bool
    """Whether a difference fails the dialog. A derived act is only one of many right ones."""

    @property
    def confusions(self) -> list[tuple[str, str]]:
        """(gold, predicted) for each slot that differs. A policy's choice is one whole."""
        sides = [[i for i in side if i.differs] for side in (self.gold or [], self.predicted)]
        if self.field == "system_act":
            sides = [[Item(item.text) for item in side] for side in sides]
        pairs = []
        for slot in dict.fromkeys(item.slot for side in sides for item in side):
            gold, predicted = ("; ".join(i.text for i in side if i.slot == slot) for side in sides)
            pairs.append((gold, predicted))
        return pairs

    @property
    def wrong(self) -> bool:
        return self.binding and bool(self.confusions)


@frozen
class ComparedTurn:
    turn: ReplayedTurn
    comparisons: list[Comparison]
    culprit: Comparison | None
    """The first field that went wrong, in running order."""


@frozen
class ComparedDialog:
    id: str
    turns: list[ComparedTurn]

    @property
    def first_fault(self) -> tuple[int, Comparison] | None:
        return next(((n, t.culprit) for n, t in enumerate(self.turns) if t.culprit), None)


def compare_dialog(replay: Replay, plan: Plan) -> ComparedDialog:
    turns = []
    fields = [(step, name) for step in plan.scored for name in _written(step)]
    for turn in replay.turns:
        comparisons = [c for step, name in fields for c in _compare(step, name, turn, replay)]
        turns.append(ComparedTurn(turn, comparisons, _culprit(turn, comparisons)))
    return ComparedDialog(replay.id, turns)


def confusions(dialogs: Iterable[ComparedDialog], module: str) -> Counter[tuple[str, str]]:
    """A mistake that the state carries on counts once, on the turn that made it."""
    counts: Counter[tuple[str, str]] = Counter()
    for dialog in dialogs:
        carried: list[tuple[str, str]] = []
        for turn in dialog.turns:
            for own in (c for c in turn.comparisons if c.module == module):
                pairs = own.confusions
                if own.field == "state":
                    pairs, carried = [pair for pair in pairs if pair not in carried], pairs
                elif own.field == "response":
                    # No wording can mend a wrong search, so only its own faults count.
                    template = turn.turn.predicted["template"]
                    pairs = [(gold, template) for gold, _ in pairs if turn.culprit is own]
                counts.update(pairs)
    return counts


def _written(step: Step) -> list[str]:
    """A step's field, and any act that it writes in the same tokens."""
    companions = step.load_codec().companions if step.codec else ()
    return [step.writes, *(name for name in companions if name in _ACTS)]


def _compare(step: Step, name: str, turn: ReplayedTurn, replay: Replay) -> Iterator[Comparison]:
    if name == "response":
        yield _reply(step, turn, replay)
        return
    known = name in turn.gold
    predicted, gold = turn.predicted[name], turn.gold[name] if known else None
    if name == "state":
        mine, theirs = _state(predicted, turn, known), _state(gold or {}, turn, known)
        yield Comparison(step.name, name, mine, theirs if known else None, known)
        asked, wanted = turn.predicted["requests"], turn.gold.get("requests", [])
        mine, theirs = _requests(asked, wanted if known else asked), _requests(wanted, asked)
        yield Comparison(step.name, "requests", mine, theirs if known else None, known)
        return
    if step.codec == "acts" or name in _ACTS:
        if gold and name not in replay.fields:
            # Simulated users do not tell a change from any other wish.
            gold = [new if (new := i | {"intent": "change"}) in predicted else i for i in gold]
        wanted = gold or []
        mine, theirs = _act(predicted, wanted if known else predicted), _act(wanted, predicted)
    else:
        differs = known and not field_is_right(name, turn)
        mine, theirs = (
            [Item(_shown(value), differs)] if value is not None else []
            for value in (predicted, gold)
        )
    binding = known and name in turn.labelled
    yield Comparison(step.name, name, mine, theirs if known else None, binding)


def _reply(step: Step, turn: ReplayedTurn, replay: Replay) -> Comparison:
    """Wording is free. A reply is wrong only if it does not truly answer what was asked."""
    asked = turn.gold.get("requests", []) if "state" in turn.gold else []
    missed = [
        slot
        for slot in asked
        if not grounded(evolve(turn, gold=turn.gold | {"requests": [slot]}), replay.knowledge)
    ]
    gold = [Item(f"the {', '.join(missed)} of a row that fits", True)] if missed else None
    return Comparison(
        step.name, "response", [Item(turn.predicted["text"], bool(missed))], gold, True
    )


def _state(state: dict[str, Any], turn: ReplayedTurn, known: bool) -> list[Item]:
    def is_right(slot: str) -> bool:
        predicted, gold = (
            side | {"state": {name: v for name, v in side["state"].items() if name == slot}}
            for side in (turn.predicted, turn.gold)
        )
        return state_is_right(evolve(turn, predicted=predicted, gold=gold))

    suspect = known and turn.predicted["state"] != turn.gold["state"]
    return [
        Item(f"{slot} = {_shown(state[slot])}", suspect and not is_right(slot), slot)
        for slot in sorted(state)
    ]


def _requests(slots: Sequence[str], other: Sequence[str]) -> list[Item]:
    return [Item(f"{slot}?", slot not in other, slot) for slot in sorted(slots)]


def _act(act: Act, other: Act) -> list[Item]:
    shared, items = act_items(other), []
    for item in act:
        parts = [_shown(item[key]) for key in ("slot", "value") if item.get(key)]
        text = f"{item['intent']}({' = '.join(parts)})" if parts else item["intent"]
        items.append(Item(text, not act_items([item]) <= shared, item.get("slot") or None))
    return items


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _culprit(turn: ReplayedTurn, comparisons: list[Comparison]) -> Comparison | None:
    """A derived user act takes the blame only for a slot that the state then got wrong too."""
    first = next((comparison for comparison in comparisons if comparison.wrong), None)
    heard = next((c for c in comparisons if c.field == "user_act"), None)
    if first and heard and first.field in ("state", "requests") and "user_act" in turn.gold:
        slots = {item.slot for item in (*first.predicted, *(first.gold or ())) if item.differs}
        # Whether a value is new or a change is the state's business, so intents do not count.
        predicted, gold = (
            act_items([i | {"intent": ""} for i in side["user_act"] if i.get("slot") in slots])
            for side in (turn.predicted, turn.gold)
        )
        if predicted != gold:
            return heard
    return first
