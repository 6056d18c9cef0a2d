"""What a metric is given, and the counts that several metrics share."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple

from attrs import field, frozen

from mossfw.db.knowledge import Knowledge


class Subject(NamedTuple):
    """Which rows a turn's questions are about, beyond what its state says. Names are by slot."""

    called: dict[str, list[str]] = {}  # noqa: RUF012
    """The names that the turn's labelled act gives. Only those rows will do."""
    named: dict[str, list[str]] = {}  # noqa: RUF012
    """The names that the user has said since the search last changed. Those rows do too."""
    is_open: bool = False
    """Whether no row has been spoken of yet, so that the bot may ask which is meant."""


@frozen
class ReplayedTurn:
    user: str
    response: str | None
    """As recorded."""
    predicted: dict[str, Any]
    """The turn in the shared shape."""
    gold: dict[str, Any]
    """The labels, given or derived. `response` is the recorded response's template, as tokens.

    A value that means the same as the predicted one, as "4" does "four", is spelled as that is.
    """
    labelled: frozenset[str] = frozenset()
    """The keys of `gold` that the corpus itself gives."""
    subject: Subject = field(factory=Subject)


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
