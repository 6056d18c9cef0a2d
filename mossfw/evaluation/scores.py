"""Replays dialogs through a bot and scores them with the installed metrics."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from mossfw.errors import DataError, choices
from mossfw.evaluation.calibration import calibration_error, understood
from mossfw.evaluation.recorded import check_slots, replay_recorded
from mossfw.pipeline.declarations import Metric
from mossfw.pipeline.registry import installed
from mossfw.pipeline.replayed import Replay
from mossfw.runtime.bot import Bot
from mossfw.schema.dialog import Dialog

PROTOCOLS = ("published", "live")
_RESAMPLES = 1000


@frozen
class Score:
    metric: Metric
    counts: np.ndarray
    """[dialogs, counts]"""

    @property
    def value(self) -> float:
        return self._of(self.counts.sum(0).tolist())

    def _of(self, total: list[float]) -> float:
        try:
            return float(self.metric.score(total))
        except ZeroDivisionError:
            return np.nan

    def interval(self) -> tuple[float, float]:
        """The central 95% of the score over resampled dialogs, among draws that have a score."""
        size = len(self.counts)
        draws = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), _RESAMPLES)
        scores = [self._of(total) for total in (draws @ self.counts).tolist()]
        low, high = np.percentile([s for s in scores if np.isfinite(s)] or self.value, [2.5, 97.5])
        return float(low), float(high)


@frozen
class Evaluation:
    protocol: str
    replays: list[Replay]
    scores: dict[str, Score]
    diagnostics: dict[str, float]
    failed_at: dict[str, int] | None = None
    """With simulated users, the turn at which each dialog without `task_success` lost it."""

    def to_dict(self) -> dict[str, float | str]:
        values = {name: score.value for name, score in self.scores.items()}
        return {"protocol": self.protocol, **values, **self.diagnostics}


def evaluate(bot: Bot, dialogs: Sequence[Dialog], protocol: str = "published") -> Evaluation:
    if protocol not in PROTOCOLS:
        raise DataError(f"Unknown protocol {protocol!r}. Choose: {choices(PROTOCOLS)}.")
    dialogs = [dialog for dialog in dialogs if dialog.turns]
    stated = {slot for d in dialogs for turn in d.turns for slot in turn.labels.get("state", ())}
    is_foreign = bool(stated) and stated.isdisjoint(bot.domain.slot)
    if is_foreign and len(stated) > 1:
        raise DataError(
            f"These dialogs are of another domain. Their slots are {choices(stated)}, and the "
            f"model's are {choices(bot.domain.slot)}."
        )
    # A published corpus may hold out slots that training lacks, and its scores count them.
    for dialog in () if bot.domain.public and not is_foreign else dialogs:
        check_slots(dialog, bot.domain, f"Dialog {dialog.id}")
    replays, refused, confidences, fields = [], [], [], bot.pipeline.understanding
    for replay, frames in replay_recorded(bot, dialogs, protocol == "live"):
        replays.append(replay)
        for turn, (frame, gold) in zip(replay.turns, frames, strict=True):
            refused.append(frame.reply is not None and frame.reply.refused is not None)
            if all(name in gold.values for name in fields):
                confidences.append((turn.predicted["confidence"], understood(frame, gold, fields)))
    diagnostics = {"replies_replaced": float(np.mean(refused))}
    if confidences:
        diagnostics["calibration_error"] = calibration_error(*np.array(confidences, dtype=float).T)
    return Evaluation(protocol, replays, score(replays, bot.domain.name), diagnostics)


def score(replays: Sequence[Replay], domain: str) -> dict[str, Score]:
    registry = installed()
    declared = [registry.get("metric", name) for name in registry.names("metric")]
    metrics = {metric.name: metric for metric in declared if metric.domain is None}
    metrics |= {metric.name: metric for metric in declared if metric.domain == domain}
    scores = {}
    for name, metric in metrics.items():
        counts = np.array(
            [c for replay in replays if (c := metric.count(replay)) is not None], float
        )
        if counts.any() and np.isfinite((found := Score(metric, counts)).value):
            scores[name] = found
    return scores
