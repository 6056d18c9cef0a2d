"""Times whole turns, text in to text out, each seen once."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from mossfw.authoring.sources import find_dialogs
from mossfw.dialog.calls import skip_action
from mossfw.errors import DataError
from mossfw.evaluation.simulated import simulate_users
from mossfw.runtime.bot import Bot
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.schema.dialog import SPLITS, assign_splits

Script = Sequence[str]

_WARM_UP_SHARE = 20
_TURNS_A_USER = 6


def made_up_scripts(bot: Bot, turns: int) -> list[Script]:
    """What simulated users say to the bot or, where there can be none, its own words at random."""
    try:
        replays = simulate_users(bot, turns // _TURNS_A_USER + 1).replays
    except DataError:
        rng, words = random.Random(0), bot.stored.vocabulary.words[:300] or ["?"]
        lines = [" ".join(rng.choices(words, k=rng.randint(4, 20))) for _ in range(turns)]
        return [lines[start : start + _TURNS_A_USER] for start in range(0, turns, _TURNS_A_USER)]
    return _up_to(turns, ([turn.user for turn in replay.turns] for replay in replays))


def recorded_scripts(bot: Bot, data: Path, turns: int) -> list[Script]:
    """Users' messages, from the test split first, less those that a chat would refuse."""
    dialogs = assign_splits(find_dialogs(bot.domain.name, data))
    held_out_first = sorted(dialogs, key=lambda dialog: -SPLITS.index(dialog.split))
    said = ([t.user for t in d.turns if len(t.user) <= MAX_CHARACTERS] for d in held_out_first)
    if not (scripts := _up_to(turns, said)):
        raise DataError(f"{data} has no message from a user to time. Leave out --data to simulate.")
    return scripts


def _up_to(turns: int, scripts: Iterable[Script]) -> list[Script]:
    kept = []
    for script in scripts:
        if part := script[:turns]:
            kept.append(part)
            turns -= len(part)
    return kept


def time_turns(bot: Bot, scripts: Sequence[Script], trace: bool = False) -> dict[str, Any]:
    """In milliseconds. The first twentieth of the conversations warms up and does not count."""
    bot.warm_up(trace)
    totals: list[float] = []
    parts: dict[str, list[float]] = {}
    for index, script in enumerate(scripts):
        chat = bot.conversation(perform=skip_action, trace=trace)
        for text in script:
            began = perf_counter()
            turn = chat.say(text)
            took = perf_counter() - began
            if index >= len(scripts) // _WARM_UP_SHARE:
                totals.append(took)
                for name, seconds in turn.seconds.items():
                    parts.setdefault(name, []).append(seconds)
    p50, p90, p99 = (1e3 * np.percentile(totals, [50, 90, 99])).round(4).tolist()
    return {
        "turns": len(totals),
        "p50_ms": p50,
        "p90_ms": p90,
        "p99_ms": p99,
        "turns_per_second": round(len(totals) / sum(totals)),
        "modules_p50_ms": {name: round(1e3 * float(np.median(s)), 4) for name, s in parts.items()},
    }
