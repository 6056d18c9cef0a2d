"""Finds known values, and the words for slots, in what a user wrote."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from mossfw.text.phrases import PhraseReader


class Mention(NamedTuple):
    start: int
    end: int
    value: str
    """The value's key, or "" where the words name a slot."""
    slots: tuple[str, ...]
    exact: bool


def index_phrases(
    phrases: Mapping[str, tuple[str, tuple[str, ...]]], common: Collection[str]
) -> dict[str, Any]:
    """The index of a `Lexicon`. `phrases` maps a key to its value and slots."""
    lengths: dict[str, set[int]] = {}
    words: set[str] = set()
    for phrase in phrases:
        own = phrase.split(" ")
        lengths.setdefault(own[0], set()).add(len(own))
        words.update(own)
    known = sorted(words)
    by_shape: dict[str, list[str]] = {}
    for word in filter(str.isalpha, [*known, *common] if common else ()):
        by_shape.setdefault(f"{word[0]}{len(word)}", []).append(word)
    return {
        "phrases": phrases,
        "words": dict.fromkeys(known, 1),
        "lengths": {word: sorted(found, reverse=True) for word, found in lengths.items()},
        "by_shape": by_shape,
    }


class Lexicon:
    """Lookups take constant time in the number of values, except for a first-seen misspelling."""

    def __init__(
        self,
        index: Mapping[str, Any],
        common: Collection[str] = (),
        suffixes: Sequence[str] = (),
        reader: PhraseReader | None = None,
        kinds: Mapping[str, tuple[str, ...]] = {},
        everyday: Collection[str] = (),
    ) -> None:
        """`index` is that of `index_phrases`. `common` and `everyday` words are no misspellings.

        `kinds` has the slots for each kind of phrase that `reader` finds.
        """
        self.phrases: Mapping[str, tuple[str, tuple[str, ...]]] = index["phrases"]
        self._common, self._everyday = common, everyday
        self._suffixes = tuple(suffixes)
        self._reader, self._kinds = reader, kinds
        self._words: Collection[str] = index["words"]
        self._lengths: Mapping[str, Sequence[int]] = index["lengths"]
        self._by_shape: Mapping[str, Sequence[str]] = index["by_shape"]
        """Known words by first letter and length, the values' words first."""
        self.respell: Callable[[str], str] = lru_cache(maxsize=20_000)(self._respell)

    def _respell(self, token: str) -> str:
        """The known word that a token inflects or misspells, else the token."""
        if token in self._words:
            return token
        for suffix in self._suffixes:
            stem = token.removesuffix(suffix)
            if len(stem) > 3 and stem != token and stem in self._words:
                return stem
        if not self._common or token in self._common or len(token) < 4 or not token.isalpha():
            return token
        if token in self._everyday:
            return token
        # Imported at the first unknown word, since it is a fortieth of the start-up.
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        size = len(token)
        shapes = [self._by_shape.get(f"{token[0]}{n}", []) for n in (size + 1, size, size - 1)]
        if size == 4:
            # One changed letter turns a short word into another: "than" is not "thai".
            shapes = [shapes[0], [word for word in shapes[1] if sorted(word) == sorted(token)]]
        near = [
            found[0]
            for words in shapes
            if (found := process.extractOne(token, words, scorer=OSA.distance, score_cutoff=1))
        ]
        return max(near, key=self._words.__contains__, default=token)

    def find(self, tokens: Sequence[str], words: Sequence[str]) -> list[Mention]:
        """The longest mentions from left to right. `words` are the tokens respelled."""
        patterned = self.find_patterns(tokens)
        mentions, start, count = [], 0, len(words)
        while start < count:
            mention = patterned.get(start)
            for length in self._lengths.get(words[start], ()):
                end = start + length
                if end > count or (mention and mention.end >= end):
                    continue
                phrase = words[start] if length == 1 else " ".join(words[start:end])
                if entry := self.phrases.get(phrase):
                    exact = entry[0] in ("", phrase) and words[start:end] == tokens[start:end]
                    mention = Mention(start, end, entry[0], entry[1], exact)
                    break
            if mention:
                mentions.append(mention)
            start = mention.end if mention else start + 1
        return mentions

    def find_patterns(self, tokens: Sequence[str]) -> dict[int, Mention]:
        """Dates, times and the like, by where they start."""
        if not (self._reader and self._kinds):
            return {}
        found = (p for p in self._reader.find(tokens) if p.certain and p.kind in self._kinds)
        return {
            start: Mention(start, end, " ".join(tokens[start:end]), self._kinds[kind], True)
            for start, end, kind, _ in (self._reader.bare(tokens, phrase) for phrase in found)
        }
