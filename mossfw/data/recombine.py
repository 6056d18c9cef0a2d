"""New dialogs made of recorded turns, so that a value counts wherever it is said."""

import random
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from mossfw.data.targets import LabelledDialog, turns_of
from mossfw.schema.dialog import Act, Dialog, DialogTurn
from mossfw.schema.values import DONTCARE, State
from mossfw.text.tokens import key

_TURNS_A_DIALOG, _JOINED_SHARE, _FEWEST_PARTS = 4, 0.35, 20


class _Part(NamedTuple):
    turn: DialogTurn
    stated: State
    requests: list[str]


def _parts(recorded: Sequence[LabelledDialog]) -> Iterator[_Part]:
    """The turns that mean the same in any context: they name each thing that they change."""
    for item in turns_of(recorded):
        frame = item.frame
        if "state" not in item.targets or item.turn.response is None:
            continue
        old, new, slots = frame.previous_state, frame.state, frame.knowledge.domain.slot
        values = [m for m in frame.mentions if m.value]
        worded = {slot for m in frame.mentions if not m.value for slot in m.slots}
        worded = worded if frame.knowledge.has_cue("dontcare", frame.words) else set()
        said = {m.value for m in values}
        stated: State = {
            slot: value
            for slot, value in new.items()
            if isinstance(value, str)
            and (key(value) in said or (value == DONTCARE != old.get(slot) and slot in worded))
        }
        complete = old | stated == new and said <= {key(str(value)) for value in stated.values()}
        if (
            complete
            and (stated or frame.requests)
            and all(slots[s].kind == "choice" for s in stated)
        ):
            yield _Part(item.turn, stated, frame.requests)


def recombine(recorded: Sequence[LabelledDialog], turns: int, seed: int) -> list[Dialog]:
    """New dialogs of turns from any others, some of them joined into one message."""
    parts, rng = list(_parts(recorded)), random.Random(seed)
    if len(parts) < _FEWEST_PARTS:
        return []
    dialogs = []
    for number in range(turns // _TURNS_A_DIALOG):
        state: State = {}
        made = []
        for _ in range(_TURNS_A_DIALOG):
            chosen = rng.sample(parts, 2 if rng.random() < _JOINED_SHARE else 1)
            labelled = all("user_act" in part.turn.labels for part in chosen)
            if labelled and len(chosen) > 1 and chosen[0].stated.keys() & chosen[1].stated.keys():
                del chosen[0]  # In a state the later value wins, but two acts would clash.
            state = state | {slot: value for part in chosen for slot, value in part.stated.items()}
            requests = list(dict.fromkeys(slot for part in chosen for slot in part.requests))
            labels: dict[str, Any] = {"state": state, "requests": requests}
            if labelled:
                act: Act = [item for part in chosen for item in part.turn.labels["user_act"]]
                labels["user_act"] = act
            text = " ".join(part.turn.user.strip() for part in chosen)
            made.append(DialogTurn(text, chosen[-1].turn.response, labels))
        dialogs.append(Dialog(f"recombined-{number}", tuple(made), "train"))
    return dialogs
