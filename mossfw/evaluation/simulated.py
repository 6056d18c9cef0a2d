"""Task success with simulated users, who speak in phrasings that training never saw."""

import random

import numpy as np
from attrs import evolve

from mossfw.data.simulation.columns import has_phrases
from mossfw.data.simulation.user import Simulator
from mossfw.dialog.actions import skip_action
from mossfw.dialog.scoring import grounded, state_is_right
from mossfw.errors import DataError
from mossfw.evaluation.scores import Evaluation, Score, score
from mossfw.pipeline.declarations import Metric
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.runtime.bot import Bot
from mossfw.schema.values import Value
from mossfw.text.language import built_in_languages, load_language
from mossfw.text.tokens import key


def simulate_users(bot: Bot, count: int, seed: int = 0) -> Evaluation:
    """A dialog succeeds if every request is answered rightly and it ends on the user's search."""
    knowledge = bot.knowledge.current()
    language = knowledge.language
    if not has_phrases(language) and bot.domain.language in built_in_languages():
        language = load_language(bot.domain.language)  # A bundle leaves its phrase bank out.
    if not has_phrases(language) or not knowledge.tables:
        raise DataError("Simulated users need a table, and a language that has a phrase bank.")
    simulator = Simulator(bot.domain, knowledge.tables, language, held_out=True)
    rng = random.Random(seed)
    fields = bot.pipeline.fields - {"user_act"}
    replays = []
    for number in range(count):
        user, turns = simulator.user(rng), list[ReplayedTurn]()
        # Simulated users must not make real bookings.
        chat = bot.conversation(perform=skip_action)
        while said := user.say(turns[-1].predicted if turns else None):
            turns.append(ReplayedTurn(said.user, None, chat.say(said.user).to_dict(), said.labels))
        replays.append(Replay(f"simulated-{number}", turns, knowledge, fields))
    outcomes = [(_succeeded(replay), 1) for replay in replays]
    success = Score(Metric("task_success", lambda replay: None), np.array(outcomes, float))
    return Evaluation("simulated", replays, {"task_success": success} | score(replays, ""), {})


def _succeeded(replay: Replay) -> bool:
    answered = all(grounded(turn, replay.knowledge) for turn in replay.turns)
    return answered and state_is_right(_as_meant(replay), dontcare=False)


def _as_meant(replay: Replay) -> ReplayedTurn:
    """The last turn, less two differences from the user's goal that are no mistakes.

    A goal does not say whether "under 5" takes in 5. And a bot may say that it does not know a
    value, where another would search for it and find nothing.
    """
    last, values = replay.turns[-1], replay.knowledge.values
    ignored = " ".join(words for turn in replay.turns for words in turn.predicted["ignored"])

    def is_refused(slot: str, value: Value) -> bool:
        unknown = isinstance(value, str) and key(value) not in values.get(slot, [key(value)])
        return unknown and key(str(value)) in key(ignored)

    def inclusive(value: Value) -> Value:
        if isinstance(value, dict) and not value.keys().isdisjoint(("min", "max")):
            return {clause: part for clause, part in value.items() if clause != "not"}
        return value

    refused = {slot for slot, value in last.gold["state"].items() if is_refused(slot, value)}
    predicted, gold = (
        {**side, "state": {s: inclusive(v) for s, v in side["state"].items() if s not in refused}}
        for side in (last.predicted, last.gold)
    )
    return evolve(last, predicted=predicted, gold=gold)
