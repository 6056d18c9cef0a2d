"""Match, Success F1 and BLEU as the evaluator released with TSCP (Lei et al. 2018) defines them.

The paper's Table 1 uses that evaluator, so a figure set beside it must share its quirks.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mossfw import Knowledge, Metric, Replay, State, bleu_counts, bleu_score, f1_counts, f1_score

_COLUMNS = ("name", "address", "phone", "postcode", "food", "area", "pricerange")
_ONTOLOGY_ORDER = ("area", "food", "pricerange")
_POSTCODE = re.compile(r"c\.?b[. ]?\d\d?[, ]*\d[. ]?[a-z]\.?[a-z]")
_PHONE = re.compile(r"\d{5} ?\d{6}")
# Treebank style: clitics are tokens, and a full stop inside a word stays there.
_TOKEN = re.compile(
    r"\w+(?=n't\b)|n't\b|'(?:s|m|d|re|ve|ll)\b|\w+(?:(?:[-./]|(?<=\d)[,:])\w+)*|\.{3}|\S"
)
_PLACEHOLDER = re.compile(r"(?<!\S)([^\s_]+)\S*SLOT(?!\S)")


class Scored(NamedTuple):
    """A turn as the evaluator sees it."""

    hypothesis: str
    reference: str
    predicted: frozenset[str]
    gold: frozenset[str]


class Protocol:
    def __init__(
        self, ontology: Mapping[str, Sequence[str]], rows: Iterable[Mapping[str, str]]
    ) -> None:
        self._values = {value for values in ontology.values() for value in values}
        self._cleaners = [
            (value, re.compile(rf"\b{re.escape(value)}[a-zA-Z0-9]*"), f"{slot}_SLOT")
            for slot in _ONTOLOGY_ORDER
            for value in ontology[slot]
        ]
        cells = {row[c].lower(): c for row in rows for c in _COLUMNS if row.get(c)}
        self._cells = sorted(cells.items(), key=lambda cell: -len(cell[0]))

    def reference(self, sentence: str, gold: State) -> str:
        text = _PHONE.sub("phone_SLOT", _POSTCODE.sub("postcode_SLOT", sentence.lower()))
        for value, column in self._cells:
            if value in text and value not in gold.values():
                text = re.sub(rf"\b{re.escape(value)}\b", f"{column}_SLOT", text)
        return " ".join(_TOKEN.findall(text))

    @staticmethod
    def hypothesis(template: str) -> str:
        return " ".join(_TOKEN.findall(re.sub(r"\[(\w+)\]", r"\1_SLOT", template.lower())))

    def clean(self, tokens: str) -> str:
        tokens = tokens.removeprefix("<go>").strip()
        for value, pattern, placeholder in self._cleaners:
            if value in tokens:
                tokens = pattern.sub(placeholder, tokens)
        return f"<s> {tokens} </s>"

    def constraints(self, words: Iterable[str]) -> frozenset[str]:
        return frozenset(self._values.intersection(words))

    def turn(self, hypothesis: str, reference: str, predicted: str, gold: str) -> Scored:
        sets = (self.constraints(span.split()) for span in (predicted, gold))
        return Scored(self.clean(hypothesis), self.clean(reference), *sets)


def match(turns: Sequence[Scored]) -> tuple[float, float] | None:
    nothing = frozenset[str]()
    gold = next((turn.gold for turn in reversed(turns) if "_SLOT" in turn.reference), nothing)
    offers = (turn.predicted for turn in reversed(turns) if "_SLOT" in turn.hypothesis)
    predicted = next(offers, nothing) or turns[-1].predicted
    return (gold == predicted, 1) if gold else None


def success(turns: Sequence[Scored]) -> Sequence[float]:
    def slots(texts: Iterable[str]) -> set[str]:
        return {slot for text in texts for slot in _PLACEHOLDER.findall(text)} - {"name"}

    return f1_counts(slots(t.hypothesis for t in turns), slots(t.reference for t in turns))


def bleu(turns: Sequence[Scored]) -> Sequence[float]:
    return bleu_counts([t.hypothesis for t in turns], [t.reference for t in turns])


@lru_cache(maxsize=1)
def _protocol(knowledge: Knowledge) -> Protocol:
    ontology = {slot: knowledge.domain.slot[slot].values for slot in _ONTOLOGY_ORDER}
    return Protocol(ontology, (row for table in knowledge.tables.values() for row in table.rows))


@lru_cache(maxsize=1024)
def _scored(replay: Replay) -> list[Scored]:
    protocol = _protocol(replay.knowledge)

    def span(state: State) -> str:
        return " ".join(value for value in state.values() if isinstance(value, str))

    return [
        protocol.turn(
            protocol.hypothesis(turn.predicted["template"]),
            protocol.reference(turn.response or "", turn.gold.get("state", {})),
            span(turn.predicted["state"]),
            span(turn.gold.get("state", {})),
        )
        for turn in replay.turns
    ]


METRICS = [
    Metric("match", lambda replay: match(_scored(replay)), domain="camrest"),
    Metric("success_f1", lambda replay: success(_scored(replay)), f1_score, "camrest"),
    Metric("bleu", lambda replay: bleu(_scored(replay)), bleu_score, "camrest"),
]
