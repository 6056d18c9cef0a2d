"""What a metric is given, and the counts that several metrics share."""

from collections.abc import Sequence, Set
from typing import Any

from attrs import frozen

from mossfw.db.knowledge import Knowledge


@frozen
class ReplayedTurn:
    user: str
    response: str | None
    """As recorded."""
    predicted: dict[str, Any]
    """The turn in the shared shape."""
    gold: dict[str, Any]
    """The labels, given or derived. `response` is the recorded response's template, as tokens."""
    labelled: frozenset[str] = frozenset()
    """The keys of `gold` that the corpus itself gives."""


@frozen(eq=False)
class Replay:
    """One dialog, replayed."""

    id: str
    turns: list[ReplayedTurn]
    knowledge: Knowledge
    fields: frozenset[str]
    """The fields that the model's modules write."""


def f1_counts(predicted: Set[Any], gold: Set[Any]) -> list[float]:
    return [len(predicted & gold), len(predicted), len(gold)]


def f1_score(total: Sequence[float]) -> float:
    return 2 * total[0] / (total[1] + total[2])


def bleu_counts(hypotheses: Sequence[str], references: Sequence[str]) -> list[float]:
    """For texts whose tokens are already separated by spaces."""
    from sacrebleu.metrics import BLEU

    result = BLEU(tokenize="none", force=True).corpus_score(hypotheses, [references])
    return [*result.counts, *result.totals, result.sys_len, result.ref_len]


def bleu_score(total: Sequence[float]) -> float:
    from sacrebleu.metrics import BLEU

    counts = [int(count) for count in total]
    return BLEU.compute_bleu(counts[:4], counts[4:8], counts[8], counts[9]).score / 100
