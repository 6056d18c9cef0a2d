"""What `confidence` promises, and how far it is from keeping the promise."""

from collections.abc import Sequence

import numpy as np

from mossfw.dialog.scoring import same_value
from mossfw.pipeline.frame import Frame
from mossfw.schema.values import normal

_BINS = 10


def understood(frame: Frame, gold: Frame, fields: Sequence[str]) -> bool:
    """Whether this turn made no new mistake. One that it inherited is not its own."""
    if "state" not in fields:
        return all(normal(frame.values.get(name)) == normal(gold.values[name]) for name in fields)
    touched = {
        slot
        for turn in (frame, gold)
        for slot in turn.state | turn.previous_state
        if turn.state.get(slot) != turn.previous_state.get(slot)
    }
    same = all(
        same_value(frame.state.get(slot), gold.state.get(slot), slot, frame.knowledge)
        for slot in touched
    )
    return same and ("requests" not in gold.values or set(frame.requests) == set(gold.requests))


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of equal width."""
    bins = np.minimum((confidences * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, confidences - right)).sum() / len(right))
