"""Dialogs between the simulated user and a plan's rules. The rule policy stands in for decoders."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from attrs import evolve

from mossfw.data.derive import own_labels, with_changes
from mossfw.data.simulation.user import Simulator
from mossfw.db.knowledge import Knowledge
from mossfw.inference.executor import Executor
from mossfw.pipeline.frame import Context, Frame
from mossfw.pipeline.loaded import Pipeline
from mossfw.schema.dialog import Dialog, DialogTurn
from mossfw.schema.domain import Slot
from mossfw.schema.values import DONTCARE, State, Value, clauses
from mossfw.text.tokens import tokenize

_TELLING_STATES = 1000
# Read-backs spell dates out. With the real day, a seed would give other dialogs tomorrow.
_TODAY = date(2025, 3, 12)


class Conventions(NamedTuple):
    """What a labelled corpus's own labels express. Self-play must not contradict them."""

    changes: bool = True
    """Whether acts tell a changed value from a new one, as derived acts do."""
    alternatives: bool = True
    """Whether "Thai or Greek" is a list. A corpus that never has one labels one of the two."""
    edges: Mapping[str, str] = {}
    """For a slot that is mostly given one bound, which: a time to arrive by is a `max`."""

    @classmethod
    def of(cls, dialogs: Sequence[Dialog]) -> "Conventions":
        states = [t.labels["state"] for d in dialogs for t in d.turns if "state" in t.labels]
        lists = any(isinstance(value, list) for state in states for value in state.values())
        bounds = Counter((s, e) for state in states for s, v in state.items() for e in clauses(v))
        edges = {s: edge for (s, edge), _ in bounds.most_common()[::-1] if edge in ("min", "max")}
        changes = "user_act" not in own_labels(dialogs)
        return cls(changes, lists or len(states) < _TELLING_STATES, edges)


def self_play(
    knowledge: Knowledge, pipeline: Pipeline, turns: int, seed: int, conventions: Conventions
) -> list[Dialog]:
    """Dialogs with about this many turns in all, labelled with user acts and states."""
    simulator = Simulator(knowledge.domain, knowledge.tables, knowledge.language)
    rng, rules = random.Random(seed), Executor(pipeline, skip=("aside",))
    names = {s.name: list(knowledge.values[s.name].values()) for s in _tracked_names(knowledge)}
    dialogs: list[Dialog] = []
    while turns > 0:
        user, context, played = simulator.user(rng), Context(), list[DialogTurn]()
        adopted: State = {}
        while turn := user.say(context.values or None):
            listed = any(isinstance(i.get("value"), list) for i in turn.labels["user_act"])
            if listed and not conventions.alternatives:
                break
            if not (turn := _with_times_as_bounds(turn, knowledge, conventions.edges)):
                break
            turn = _adopting(turn, adopted, context, knowledge, names, rng)
            frame = Frame(knowledge, turn.user, context, today=_TODAY, rng=rng)
            act = turn.labels["user_act"]
            labels = turn.labels | {
                "user_act": with_changes(act, frame) if conventions.changes else act
            }
            frame.values |= labels
            rules.walk([frame])
            context = frame.outcome()
            played.append(evolve(turn, response=context.text, labels=labels))
        if played:
            dialogs.append(Dialog(f"self-play-{len(dialogs)}", tuple(played), "train"))
        turns -= max(1, len(played))
    return dialogs


def _with_times_as_bounds(
    turn: DialogTurn, knowledge: Knowledge, edges: Mapping[str, str]
) -> DialogTurn | None:
    """The turn with each time that searches a table as a bound, or None if one cannot be read."""

    def bound(name: str, value: Value) -> Value | None:
        slot = knowledge.domain.slot[name]
        if not (slot.table and slot.kind == "time" and isinstance(value, str)) or value == DONTCARE:
            return value
        time = knowledge.phrases.time(tokenize(value))
        return {edges.get(name, "min"): f"{time:%H:%M}"} if time else None

    state = {name: bound(name, value) for name, value in turn.labels["state"].items()}
    act = [
        item | {"value": bound(item["slot"], item["value"])} if "value" in item else item
        for item in turn.labels["user_act"]
    ]
    labels = turn.labels | {"state": state, "user_act": act}
    return None if None in state.values() else evolve(turn, labels=labels)


def _tracked_names(knowledge: Knowledge) -> list[Slot]:
    return [slot for slot in knowledge.domain.name_slot.values() if slot.searchable]


def _adopting(
    turn: DialogTurn,
    adopted: State,
    context: Context,
    knowledge: Knowledge,
    names: dict[str, list[str]],
    rng: random.Random,
) -> DialogTurn:
    """Add to the state what the user takes over from the bot. `adopted` collects it.

    Accepting an offer sets the row's name, where the state holds names. Accepting a read-back
    sets the defaults that it showed.
    """
    act, text, last = list(turn.labels["user_act"]), turn.user, context.values
    intents = {item["intent"] for item in act}
    heard = {item["intent"] for item in last.get("system_act", ())}
    actions = {action.name: action for action in knowledge.domain.actions}
    if "restart" in intents:
        adopted.clear()
    approves = heard & {"offer", "inform"} and intents & {"acknowledge", "affirm"}
    accepts = approves or intents & actions.keys()
    for slot in _tracked_names(knowledge):
        if accepts and (name := (last.get("entity") or {}).get(slot.column)):
            adopted[slot.name] = str(name)
    if "confirm" in heard and "affirm" in intents:
        defaults = actions[context.memory["task"]["name"]].defaults
        adopted |= {
            name: value for name, value in defaults.items() if name not in turn.labels["state"]
        }
    for place, item in enumerate(act):
        if item["intent"] != "inform":
            continue
        adopted.pop(item["slot"], None)
        if (
            item["slot"] in names
            and knowledge.domain.slot[item["slot"]].open
            and rng.random() < 0.5
        ):
            # People also name rows that the table lacks.
            words = [rng.choice(rng.choice(names[item["slot"]]).split()) for _ in range(3)]
            unlisted = " ".join(words[: rng.choice((1, 1, 2, 2, 3))])
            text, found = re.subn(
                re.escape(item["value"]), unlisted.replace("\\", ""), text, flags=re.I
            )
            if found:
                act[place], adopted[item["slot"]] = item | {"value": unlisted}, unlisted
    state = turn.labels["state"] | adopted
    return DialogTurn(text, None, turn.labels | {"user_act": act, "state": state})
