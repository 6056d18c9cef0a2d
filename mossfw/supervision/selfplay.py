"""Dialogs between the simulated user and the simple policy."""

import random

from attrs import evolve

from mossfw.corpus.dialog import Dialog
from mossfw.corpus.knowledge import Knowledge
from mossfw.pipeline.frame import Context, Frame
from mossfw.runtime.actions import advance_action
from mossfw.runtime.lookup import look_up
from mossfw.runtime.respond import respond
from mossfw.simulation.user import Simulator
from mossfw.supervision.derive import with_changes

_LONGEST_DIALOG = 20


def self_play(knowledge: Knowledge, turns: int, seed: int) -> list[Dialog]:
    """Model-free dialogs with about this many turns in all, labelled with user acts and states."""
    simulator = Simulator(knowledge.domain, knowledge.tables, knowledge.language)
    rng = random.Random(seed)
    dialogs: list[Dialog] = []
    while turns > 0:
        user, context, played = simulator.user(rng), Context(), []
        while len(played) < _LONGEST_DIALOG and (turn := user.say(context.values or None)):
            frame = Frame(knowledge, turn.user, context)
            labels = turn.labels | {"user_act": with_changes(turn.labels["user_act"], frame)}
            frame.values |= labels | {"matches": None, "action": None}
            if knowledge.tables:
                frame.values["matches"] = look_up(frame)
            if knowledge.domain.actions:
                advance_action(frame)
            context = respond(frame, rng)
            played.append(evolve(turn, response=context.text, labels=labels))
        dialogs.append(Dialog(f"self-play-{len(dialogs)}", tuple(played), "train"))
        turns -= max(1, len(played))
    return dialogs
