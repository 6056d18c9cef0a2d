"""Makes `confidence` a probability: Platt scaling of the network's own, fitted on dev."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mossfw.data.targets import LabelledDialog
from mossfw.evaluation.calibration import calibration_error, understood
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay

_FEWEST_TURNS, _MOST_DIALOGS = 50, 300


def calibrate(
    bot: Bot, dev: Sequence[LabelledDialog]
) -> tuple[tuple[float, float], dict[str, Any]]:
    """The slope and offset, and how well they fit."""
    dev = dev[:_MOST_DIALOGS]
    replayed = replay(bot.executor, bot.knowledge.latest, [labelled.dialog for labelled in dev])
    pairs = [
        (bot.reader.log_odds(frame), understood(frame, item.frame, bot.reader.understanding))
        for labelled, frames in zip(dev, replayed, strict=True)
        for item, frame in zip(labelled.turns, frames, strict=True)
        if all(name in item.frame.values for name in bot.reader.understanding)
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
