"""Task success with simulated users, who speak in phrasings that training never saw."""

import random

import numpy as np

from mossfw.data.simulation.columns import has_phrases
from mossfw.data.simulation.user import Simulator
from mossfw.dialog.actions import skip_action
from mossfw.dialog.scoring import grounded, state_is_right
from mossfw.errors import DataError
from mossfw.evaluation.scores import Evaluation, Score, score
from mossfw.pipeline.declarations import Metric
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.runtime.bot import Bot
from mossfw.text.language import built_in_languages, load_language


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
    return answered and state_is_right(replay.turns[-1], dontcare=False)
