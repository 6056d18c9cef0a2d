"""What a dialog's labels mean for each of its turns, so that only real mistakes differ."""

from collections.abc import Hashable, Iterator
from typing import Any

from attrs import evolve

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.scoring import rows_spoken_of, same_value
from mossfw.pipeline.replayed import ReplayedTurn, Subject
from mossfw.schema.dialog import Act
from mossfw.schema.values import DONTCARE, State, normal
from mossfw.text.tokens import tokenize

_NO_CONSENT = frozenset(
    ["alternative", "bye", "change", "greet", "help", "human", "inform", "request", "restart"]
)


def comparable(turns: list[ReplayedTurn], knowledge: Knowledge) -> list[ReplayedTurn]:
    """The turns with their subjects, and with labels in the bot's spelling of the same values."""
    return [
        evolve(turn, gold=_respelled(turn, knowledge), subject=subject)
        for turn, subject in zip(turns, _subjects(turns, knowledge), strict=True)
    ]


def labelled_act(turn: ReplayedTurn) -> Act:
    """The user's act if it was given. A derived one is a guess."""
    return turn.gold["user_act"] if "user_act" in turn.labelled else []


def acted_on_refusal(turn: ReplayedTurn, knowledge: Knowledge) -> bool:
    """Whether an action that needs a yes ran on a turn that is labelled as something else."""
    ran, intents = turn.predicted.get("action"), {item["intent"] for item in labelled_act(turn)}
    needs_yes = any(a.confirm and ran and a.name == ran["name"] for a in knowledge.domain.actions)
    return needs_yes and bool(intents) and ("deny" in intents or intents <= _NO_CONSENT)


def _respelled(turn: ReplayedTurn, knowledge: Knowledge) -> dict[str, Any]:
    def as_among(held: list[Any], value: Any, slot: str) -> Any:
        return next((own for own in held if same_value(own, value, slot, knowledge)), value)

    gold, state = dict(turn.gold), turn.predicted["state"]
    if "state" in gold:
        gold["state"] = {
            slot: as_among([state[slot]], value, slot) if slot in state else value
            for slot, value in gold["state"].items()
        }
    for name in {"user_act", "system_act"} & turn.labelled:
        gold[name] = [dict(item) for item in gold[name]]
        for item in gold[name]:
            if (slot := item.get("slot")) and item.get("value"):
                held = [i.get("value") for i in turn.predicted[name] if i.get("slot") == slot]
                item["value"] = as_among(held, item["value"], slot)
    return gold


def _subjects(turns: list[ReplayedTurn], knowledge: Knowledge) -> Iterator[Subject]:
    named: dict[str, list[str]] = {}
    searches: dict[str, Hashable] = {}
    is_open = True
    tokens = {slot.token for slot in knowledge.domain.name_slot.values()}
    for turn in turns:
        act = labelled_act(turn) or turn.predicted["user_act"]
        intents = {item["intent"] for item in act}
        # Only the labels of two turns in a row can say that the search has changed.
        sides = {"predicted": turn.predicted["state"], "gold": turn.gold.get("state")}
        now = {
            side: _search(state, knowledge) for side, state in sides.items() if state is not None
        }
        side = "gold" if "gold" in now and "gold" in searches else "predicted"
        earlier = named
        if now[side] != searches.get(side) or intents & {"alternative", "restart"}:
            named, is_open = {}, is_open or "restart" in intents or not now[side]
        searches = now
        said = _names(act, knowledge)
        called = said if labelled_act(turn) else {}
        # Where no label names the row, the bot's reading counts if the words bear it out.
        named = named | {
            slot: kept
            for slot, names in said.items()
            if (kept := [name for name in names if called or _is_said(name, turn.user)])
        }
        is_open = is_open and not named
        yield Subject(called, named, is_open)
        rows = rows_spoken_of(turn.predicted)
        is_open = is_open and not rows and tokens.isdisjoint(turn.gold.get("response", ()))
        # A named row that the reply stayed with, as during its booking, is still what "it" means.
        named = {
            slot: names
            for slot, names in earlier.items()
            for row in rows[:1]
            if normal(row.get(knowledge.domain.slot[slot].column)) in map(normal, names)
        } | named


def _search(state: State, knowledge: Knowledge) -> Hashable:
    tables = knowledge.tables.values()
    return normal({slot: v for table in tables for slot, v in table.constraints(state).items()})


def _names(act: Act, knowledge: Knowledge) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for item in act:
        slot, value = knowledge.domain.slot.get(item.get("slot") or ""), item.get("value")
        gives = item["intent"] in ("inform", "change") and isinstance(value, str)
        if gives and slot and slot.kind == "name" and value and value != DONTCARE:
            names.setdefault(slot.name, []).append(value)
    return names


def _is_said(name: str, text: str) -> bool:
    """Whether a text holds a name, or one of its longer words, whatever the punctuation."""
    letters = "".join(filter(str.isalnum, "".join(tokenize(text))))
    words = ["".join(filter(str.isalnum, word)) for word in tokenize(name)]
    return "".join(words) in letters or any(len(word) > 3 and word in letters for word in words)
