"""What replaying labelled dialogs shows of a trained model: its calibration, and its misses."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mossfw.data.derive import Labelled
from mossfw.data.targets import GUESSED, LabelledDialog
from mossfw.dialog.scoring import same_value
from mossfw.evaluation.calibration import calibration_error, understood
from mossfw.pipeline.frame import Frame
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay
from mossfw.schema.values import normal

_FEWEST_TURNS, _MOST_DIALOGS = 50, 300
_Dialogs = Sequence[LabelledDialog]


def _replayed(bot: Bot, dialogs: _Dialogs) -> Iterator[tuple[LabelledDialog, Labelled, Frame]]:
    replayed = replay(bot.executor, bot.knowledge.latest, [held.dialog for held in dialogs])
    for dialog, frames in zip(dialogs, replayed, strict=True):
        yield from ((dialog, *pair) for pair in zip(dialog.turns, frames, strict=True))


def warn_of_unlearned(bot: Bot, patch: _Dialogs, progress: Callable[[str], None]) -> None:
    if ids := _unlearned(bot, patch):
        progress(
            f"Warning: the model still gets {len(ids):,} of the new dialogs wrong, such as "
            f"{', '.join(ids[:5])}. Add like examples, or look for ones that contradict them."
        )


def _unlearned(bot: Bot, patch: _Dialogs) -> list[str]:
    """The dialogs in which a labelled state still comes out wrong. Corrections are left out."""
    missed = {}
    for held, item, frame in _replayed(bot, [held for held in patch if not held.is_correction]):
        labels = item.turn.labels
        is_stated = "state" in labels and GUESSED not in labels and "state" in bot.pipeline.fields
        if is_stated and normal(frame.state) != normal(item.frame.state):
            missed[id(held)] = held.dialog.id
    return list(missed.values())


def joint_goal(bot: Bot, dev: _Dialogs) -> float | None:
    """The share of labelled turns after which the bot's own state is right, if there are any."""
    marks = [
        frame.state.keys() == (gold := item.frame.state).keys()
        and all(same_value(frame.state[name], gold[name], name, frame.knowledge) for name in gold)
        for _, item, frame in _replayed(bot, dev)
        if "state" in item.targets
    ]
    return sum(marks) / len(marks) if marks else None


def calibrate(bot: Bot, dev: _Dialogs) -> tuple[tuple[float, float], dict[str, Any]]:
    """The slope and offset that make `confidence` a probability (Platt scaling), and their fit."""
    pairs = [
        (bot.pipeline.log_odds(frame), understood(frame, item.frame, bot.pipeline.understanding))
        for _, item, frame in _replayed(bot, dev[:_MOST_DIALOGS])
        if all(name in item.frame.values for name in bot.pipeline.understanding)
    ]
    if len(pairs) < _FEWEST_TURNS:
        return (1.0, 0.0), {}
    odds, right = np.array(pairs, dtype=float).T
    inputs = np.stack([odds, np.ones_like(odds)], 1)
    prior, weights = np.array([1.0, 0.0]), np.zeros(2)
    for _ in range(50):  # Newton's method, pulled gently towards changing nothing.
        p = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * p * (1 - p)) @ inputs + np.eye(2)
        weights -= 0.5 * np.linalg.solve(curvature, inputs.T @ (p - right) + weights - prior)
    before, after = (1 / (1 + np.exp(-inputs @ w)) for w in (prior, weights))
    errors = {"before": calibration_error(before, right), "after": calibration_error(after, right)}
    return (float(weights[0]), float(weights[1])), {"calibration_error": errors}
