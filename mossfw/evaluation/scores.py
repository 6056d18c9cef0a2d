"""Replays dialogs through a bot and scores them with the installed metrics."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from mossfw.data.derive import label_dialog, own_labels
from mossfw.errors import DataError, choices
from mossfw.evaluation.calibration import calibration_error, understood
from mossfw.pipeline.declarations import Metric
from mossfw.pipeline.registry import installed
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.runtime.bot import Bot
from mossfw.runtime.conversation import Turn
from mossfw.runtime.replay import replay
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

    def to_dict(self) -> dict[str, float | str]:
        values = {name: score.value for name, score in self.scores.items()}
        return {"protocol": self.protocol, **values, **self.diagnostics}


def evaluate(bot: Bot, dialogs: Sequence[Dialog], protocol: str = "published") -> Evaluation:
    if protocol not in PROTOCOLS:
        raise DataError(f"Unknown protocol {protocol!r}. Choose: {choices(PROTOCOLS)}.")
    dialogs = [dialog for dialog in dialogs if dialog.turns]
    knowledge = bot.knowledge.current()
    own = own_labels(dialogs)
    stated = {slot for d in dialogs for turn in d.turns for slot in turn.labels.get("state", ())}
    if stated and stated.isdisjoint(bot.domain.slot):
        raise DataError(
            f"These dialogs are of another domain. Their slots are {choices(stated)}, and the "
            f"model's are {choices(bot.domain.slot)}."
        )
    replays, refused, confidences = [], [], []
    for dialog, frames in zip(
        dialogs, replay(bot.executor, knowledge, dialogs, protocol == "live"), strict=True
    ):
        turns = []
        for frame, gold in zip(
            frames, label_dialog(dialog, knowledge, bot.pipeline, underived=own), strict=True
        ):
            turn = Turn(frame, bot.pipeline, bot.stored.manifest.calibration)
            predicted = turn.to_dict()
            said, labelled = gold.turn, frozenset(gold.turn.labels)
            turns.append(
                ReplayedTurn(said.user, said.response, predicted, gold.frame.values, labelled)
            )
            refused.append(turn.refused is not None)
            if all(name in gold.frame.values for name in bot.pipeline.understanding):
                confidences.append(
                    (
                        predicted["confidence"],
                        understood(frame, gold.frame, bot.pipeline.understanding),
                    )
                )
        replays.append(Replay(dialog.id, turns, knowledge, bot.pipeline.fields))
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
