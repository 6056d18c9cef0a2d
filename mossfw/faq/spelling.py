"""A FAQ's words by their letters, for the names, codes and slips that an encoder does not know."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from mossfw.faq.entries import wording

_WIDTH, _GRAMS = 1024, (2, 3, 4)
_RARE, _LONG_WORD = 12, 9
_RUN = re.compile(r"[a-z\d]+")
_REPAIRABLE = re.compile(r"\b[^\W\d_]{4,30}\b")


def words_of(text: str) -> list[str]:
    """A text's words, and whole too any code, such as "K340", that tokens cut in two."""
    codes = [word for word in _RUN.findall(text.lower()) if not (word.isalpha() or word.isdigit())]
    return [*wording(text).split(), *codes]


def _grams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[at : at + n] for n in _GRAMS for at in range(len(padded) - n + 1)]


class Spellings:
    """Each text is a list of words."""

    def __init__(self, texts: Sequence[Sequence[str]]) -> None:
        self.places: dict[str, list[int]] = {}
        """The texts that have each word."""
        for place, words in enumerate(texts):
            for word in set(words):
                self.places.setdefault(word, []).append(place)
        self._words, self._size = sorted(self.places), len(texts)
        self._counts: Counter[str] = Counter()
        for word, places in self.places.items():
            self._counts.update(dict.fromkeys(_grams(word), len(places)))
        self._hashed = {word: self._hash(word) for word in self.places}

    def _hash(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        """Each n-gram's column, and its inverse document frequency under a hashed sign."""
        grams, size = _grams(word), self._size
        codes = np.array([zlib.crc32(gram.encode(errors="replace")) for gram in grams])
        weights = [1 + math.log((1 + size) / (1 + min(self._counts[g], size))) for g in grams]
        return codes % _WIDTH, np.where(codes & _WIDTH, -1, 1) * weights

    def vectors(self, texts: Sequence[Sequence[str]]) -> np.ndarray:
        """[len(texts), _WIDTH]: TF-IDF of character n-grams, each row at unit length."""
        rows = np.zeros((len(texts), _WIDTH), np.float32)
        for row, words in zip(rows, texts, strict=True):
            if hashed := [self._hashed.get(word) or self._hash(word) for word in set(words)]:
                columns, weights = map(np.concatenate, zip(*hashed, strict=True))
                row[:] = np.bincount(columns, weights, _WIDTH)
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)

    def sharing_a_rare_word(self, words: Sequence[str]) -> list[int]:
        """The texts that do, those of the rarest word first."""
        found = sorted((self.places.get(word, []) for word in dict.fromkeys(words)), key=len)
        return [place for places in found if len(places) <= _RARE for place in places]

    def repaired(self, text: str, is_a_word: Callable[[str], bool]) -> str:
        """The text with the FAQ's own word in place of each slip of the hand."""

        def repair(match: re.Match[str]) -> str:
            word = match[0].lower()
            if word in self.places or is_a_word(word):
                return match[0]
            edits = 1 + (len(word) >= _LONG_WORD)
            near = process.extractOne(word, self._words, scorer=OSA.distance, score_cutoff=edits)
            return near[0] if near and near[0][0] == word[0] else match[0]

        return _REPAIRABLE.sub(repair, text)
