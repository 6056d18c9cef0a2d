"""Task success with simulated users, who speak in phrasings that training never saw."""

import random
from datetime import date
from itertools import chain

import numpy as np
from attrs import evolve

from mossfw.data.simulation.columns import has_phrases
from mossfw.data.simulation.user import Simulator
from mossfw.db.knowledge import Knowledge
from mossfw.dialog.calls import skip_action
from mossfw.dialog.scoring import grounded, state_is_right
from mossfw.errors import DataError
from mossfw.evaluation.labels import acted_on_refusal, comparable
from mossfw.evaluation.scores import Evaluation, Score, score
from mossfw.pipeline.declarations import Metric
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.runtime.bot import Bot
from mossfw.schema.values import DONTCARE, Value
from mossfw.text.language import built_in_languages, load_language
from mossfw.text.tokens import key

# With the real day and hour, "today at five" would get other replies in the evening.
_TODAY = date(2025, 3, 12)


def simulate_users(bot: Bot, count: int, seed: int = 0) -> Evaluation:
    """The scores of dialogs with simulated users.

    One succeeds if every request is answered rightly, no action runs against the user's word, and
    it ends on the user's search.
    """
    knowledge = bot.knowledge.current()
    language = knowledge.language
    if not has_phrases(language) and bot.domain.language in built_in_languages():
        language = load_language(bot.domain.language)  # A bundle leaves its phrase bank out.
    if not has_phrases(language) or not knowledge.tables:
        raise DataError("Simulated users need a table, and a language that has a phrase bank.")
    simulator = Simulator(bot.domain, knowledge.tables, language, held_out=True)
    # Their acts follow self-play's conventions, which a bot need not share.
    fields = bot.pipeline.fields - {"user_act"}
    replays = []
    for number in range(count):
        # With a seed each, a change in one dialog leaves the other users as they were.
        user, turns = simulator.user(random.Random(f"{seed} {number}")), list[ReplayedTurn]()
        # Simulated users must not make real bookings.
        chat = bot.conversation(perform=skip_action, today=_TODAY)
        while said := user.say(turns[-1].predicted if turns else None):
            predicted, labelled = chat.say(said.user).to_dict(), frozenset(said.labels)
            turns.append(ReplayedTurn(said.user, None, predicted, said.labels, labelled))
        turns = comparable(_as_meant(turns, knowledge), knowledge)
        replays.append(Replay(f"simulated-{number}", turns, knowledge, fields))
    failed = {r.id: place for r in replays if (place := _failing_turn(r)) is not None}
    outcomes = [(replay.id not in failed, 1) for replay in replays]
    success = Score(Metric("task_success", lambda replay: None), np.array(outcomes, float))
    scores = {"task_success": success} | score(replays, "")
    return Evaluation("simulated", replays, scores, {}, failed)


def _failing_turn(replay: Replay) -> int | None:
    knowledge, turns = replay.knowledge, replay.turns
    unwanted = (n for n, turn in enumerate(turns) if acted_on_refusal(turn, knowledge))
    ungrounded = (n for n, turn in enumerate(turns) if not grounded(turn, knowledge))
    astray = [] if state_is_right(turns[-1], dontcare=False) else [len(turns) - 1]
    return next(chain(unwanted, ungrounded, astray), None)


def _as_meant(turns: list[ReplayedTurn], knowledge: Knowledge) -> list[ReplayedTurn]:
    """The turns with the bot's value in the goal, wherever the two differ by no mistake."""
    meant, ignored = [], ""
    for turn in turns:
        ignored = " ".join([ignored, *map(key, turn.predicted["ignored"])])
        state, held = dict(turn.gold["state"]), turn.predicted["state"]
        for name, value in turn.gold["state"].items():
            if _is_as_good(held.get(name), value, name, ignored, knowledge):
                del state[name]
                state |= {name: held[name]} if name in held else {}
        requests = turn.gold["requests"]
        if any(item["intent"] == "describe" for item in turn.predicted["user_act"]):
            # "Tell me more" does not say which columns.
            told = {item.get("slot") for item in turn.predicted["system_act"]}
            requests = [slot for slot in requests if slot in told] or requests
        meant.append(evolve(turn, gold=turn.gold | {"state": state, "requests": requests}))
    return meant


def _is_as_good(
    held: Value | None, wanted: Value, name: str, ignored: str, knowledge: Knowledge
) -> bool:
    """Whether the bot's value, or its lack of one, serves the user as well as their own.

    A goal does not say whether "under 5" takes in 5. Indifference matters only for a choice, which
    the bot might ask for. And a bot may say that it does not know a value, where another would
    search for it and find nothing.
    """
    if wanted == DONTCARE:
        return held is None and knowledge.domain.slot[name].kind != "choice"
    if isinstance(wanted, str):
        return key(wanted) not in knowledge.values[name] and f" {key(wanted)} " in f"{ignored} "
    return _inclusive(held) == _inclusive(wanted)


def _inclusive(value: Value | None) -> Value | None:
    if isinstance(value, dict) and not value.keys().isdisjoint(("min", "max")):
        return {clause: part for clause, part in value.items() if clause != "not"}
    return value
