"""Finds the entry that a message asks for, and the odds that it does.

Kernel ridge regression onto one-hot entries is solved for each message, over its nearest examples
alone. So there is nothing to train, and a turn costs much the same in a FAQ of any size.
The constants were chosen on the sets of `benchmarks/faq.py dev`, which hold no test messages.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mossfw.faq.encoder import SentenceEncoder
from mossfw.faq.entries import Entry, wording
from mossfw.faq.spelling import Spellings, words_of

_NEIGHBOURS, _BY_SPELLING, _STEM = 40, 16, 5
_SHORTLIST, _AXES = 300, 96
_SPELLING, _SPELLING_PER_QUESTIONS, _MOST_SPELLING = 0.15, 0.05, 0.35
"""The share of the kernel that compares letters, and not meanings. It grows with the logarithm of
the questions an entry, since more questions hold more of the words that customers use."""
# An answer's text is one more example of its entry, but a looser one than a question.
_QUESTION_NOISE, _ANSWER_NOISE = 0.3, 0.8
# The log-odds of being right. Entries with more questions score higher on any message.
_BEST, _RIVAL, _PER_QUESTIONS, _PER_WORDS, _BIAS = 13, -9, -0.65, 0.4, -1.9
# To share half of an entry's only question is often an accident, as with "pay" in "can I pay
# monthly?" and "do I pay for returns?". To share nearly all of it is not.
_PER_OVERLAP, _USUAL_OVERLAP, _HALF_OVERLAP = -3, 0.12, 0.4


class Match(NamedTuple):
    entry: Entry
    log_odds: float


def texts_of(entries: Sequence[Entry]) -> list[str]:
    """What is embedded: every question, and then every answer."""
    return [q for entry in entries for q in entry.questions] + [e.answer for e in entries]


class _Neighbours:
    """Among many vectors, their main axes make a shortlist, so that few are read in full."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors, self._axes = vectors, None
        if len(vectors) > 4 * _SHORTLIST:
            self._axes = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_AXES:].copy()
            self._coarse = vectors @ self._axes

    def of(self, vector: np.ndarray) -> np.ndarray:
        if self._axes is None:
            return _highest(self._vectors @ vector, _NEIGHBOURS)
        shortlist = _highest(self._coarse @ (vector @ self._axes), _SHORTLIST)
        return shortlist[_highest(self._vectors[shortlist] @ vector, _NEIGHBOURS)]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(-values, min(count, len(values) - 1))[:count]


class Matcher:
    def __init__(
        self, entries: Sequence[Entry], encoder: SentenceEncoder, known: Mapping[str, np.ndarray]
    ) -> None:
        """`known` holds the vectors of texts that have been embedded before."""
        self.entries, self._encoder, texts = entries, encoder, texts_of(entries)
        self.meanings = np.array([known[t] if t in known else encoder(t) for t in texts])
        self._neighbours = _Neighbours(self.meanings)
        asked = [place for place, entry in enumerate(entries) for _ in entry.questions]
        self._owners = np.array([*asked, *range(len(entries))])
        self._noise = np.repeat([_QUESTION_NOISE, _ANSWER_NOISE], [len(asked), len(entries)])
        gained = _SPELLING_PER_QUESTIONS * math.log(len(asked) / len(entries))
        self._share = min(_SPELLING + gained, _MOST_SPELLING)
        self._exact: dict[str, list[int]] = {}
        for text, owner in zip(texts, asked, strict=False):
            self._exact.setdefault(wording(text), []).append(owner)
        questions = [words_of(text) for text in texts[: len(asked)]]
        self._spellings = Spellings(questions)
        self._stems = {word[:_STEM] for word in self._spellings.places}
        # An answer is compared by its meaning only.
        self._letters = self._spellings.vectors([*questions, *[[]] * len(entries)])

    def _kernel(self, meanings: np.ndarray, spellings: np.ndarray) -> np.ndarray:
        return (1 - self._share) * meanings**2 + self._share * spellings

    def phrased(self, text: str) -> list[Entry]:
        """The entries that have the text as a question."""
        return [self.entries[owner] for owner in self._exact.get(wording(text), ())]

    def has_word(self, word: str) -> bool:
        """Whether some question has a word that starts alike."""
        return word[:_STEM] in self._stems

    def match(self, text: str) -> Match:
        text = self._spellings.repaired(text, self._encoder.knows)
        words = words_of(text)
        vector = self._encoder(text)
        spelled = self._spellings.sharing_a_rare_word(words)[:_BY_SPELLING]
        near = np.union1d(self._neighbours.of(vector), np.array(spelled, int))
        vectors, letters = self.meanings[near], self._letters[near]
        among = self._kernel(vectors @ vectors.T, letters @ letters.T) + np.diag(self._noise[near])
        overlaps, owners = letters @ self._spellings.vectors([words])[0], self._owners[near]
        towards = self._kernel(vectors @ vector, overlaps)
        scores = np.bincount(owners, np.linalg.solve(among, towards))
        best = int(scores.argmax())
        rival, entry = np.delete(scores, best).max(initial=0), self.entries[best]
        overlap = overlaps[owners == best].max(initial=0)
        halfway = max(0, _HALF_OVERLAP - abs(overlap - _HALF_OVERLAP))
        log_odds = (
            _BEST * scores[best]
            + _RIVAL * rival
            + _PER_QUESTIONS * math.log(len(entry.questions))
            + _PER_WORDS * math.log(len(words) + 2)
            + _PER_OVERLAP * (halfway - _USUAL_OVERLAP) / len(entry.questions) ** 2
            + _BIAS
        )
        return Match(entry, float(log_odds))
