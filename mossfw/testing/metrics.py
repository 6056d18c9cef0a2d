"""The check for metrics."""

import math
from collections.abc import Sequence
from copy import deepcopy
from numbers import Real

from attrs import evolve

from mossfw.pipeline.declarations import Metric
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.runtime.conversation import BLANK_TURN
from mossfw.testing.promises import expect, never_raises
from mossfw.testing.samples import sample_replays


def check_metric(metric: Metric, replays: Sequence[Replay] | None = None) -> None:
    """A metric counts each dialog alone, copes with missing labels, and scores from 0 to 1.

    `replays` must hold a dialog that the metric applies to. The default is `sample_replays()`.
    """
    replays = sample_replays() if replays is None else replays
    counts = _counts(metric, replays, "a faultless dialog")
    expect(
        any(map(any, counts)),
        f"{metric.name} counts nothing in the sample dialogs. Pass replays that it applies to.",
    )
    again = _counts(metric, replays[::-1], "a faultless dialog")[::-1]
    expect(counts == again, f"{metric.name} must count a dialog the same whatever came before it.")
    silent = [evolve(r, turns=[_silenced(turn) for turn in r.turns]) for r in replays]
    raw = [
        evolve(r, turns=[evolve(t, response=None, gold={}, labelled=frozenset()) for t in r.turns])
        for r in replays
    ]
    rows = [
        *counts,
        *_counts(metric, silent, "a dialog in which the bot predicted nothing"),
        *_counts(metric, raw, "a dialog without labels"),
    ]
    expect(len(set(map(len, rows))) == 1, f"{metric.name} must give every dialog as many counts.")
    for group in (counts, rows):
        with never_raises(f"The score of {metric.name}"):
            score = metric.score([sum(column) for column in zip(*group, strict=True)])
        expect(0 <= round(score, 9) <= 1, f"{metric.name} must score from 0 to 1, not {score}.")


def _silenced(turn: ReplayedTurn) -> ReplayedTurn:
    return evolve(turn, predicted=dict.fromkeys(turn.predicted) | deepcopy(BLANK_TURN))


def _counts(metric: Metric, replays: Sequence[Replay], case: str) -> list[list[float]]:
    rows = []
    for replay in replays:
        before = deepcopy(replay.turns)
        with never_raises(f"{metric.name}, given {case},"):
            counts = metric.count(replay)
        expect(
            replay.turns == before, f"{metric.name} must not change the turns: others read them."
        )
        if counts is not None:
            expect(
                hasattr(counts, "__len__")
                and all(isinstance(n, Real) and math.isfinite(n) for n in counts),
                f"{metric.name} must count a sequence of finite numbers, or None, not {counts!r}.",
            )
            rows.append(list(counts))
    return rows
