"""Finds where a message spells out a column's whole header, in any order and with short forms."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from mossfw.linking.profile import Profile
from mossfw.sheets.headers import header_words
from mossfw.text.tokens import tokenize

_LONGEST, _START = 4, 3


class Headers:
    """ "5 year return" is `returns_5yr`, though each of its words suits another column."""

    def __init__(self, profile: Profile) -> None:
        self._profile, self._key = profile, lru_cache(20_000)(self._key_of)
        found: dict[frozenset[str], set[str]] = {}
        for name, column in profile.columns.items():
            for text in (" ".join(header_words(column.slot.column)), *column.slot.words):
                if not (words := tokenize(text)):
                    continue
                unitless = words[:-1] if column.unit in profile.units.named(words[-1]) else words
                for own in (words, unitless):
                    found.setdefault(frozenset(filter(None, map(self._key, own))), set()).add(name)
        self._slots = {
            keys: min(slots) for keys, slots in found.items() if keys and len(slots) == 1
        }
        self._known = frozenset().union(*self._slots)
        self._keys = tuple(self._known)
        self._starts = {key[:_START] for key in self._known}

    def _key_of(self, word: str) -> str:
        units = self._profile.units.named(word) if word[1:] else []
        return str(units[0]) if units else self._profile.terms.term(word)

    def spans(self, words: Sequence[str], content: list[int]) -> Iterator[tuple[list[int], str]]:
        """The places of each header of several words, with its slot."""
        said, free = [words[place] for place in content], 0
        for start, word in enumerate(said[:-1]):
            if start < free or not (
                self._key(word) in self._known or word[:_START] in self._starts
            ):
                continue
            for end in range(min(start + _LONGEST, len(said)), start + 1, -1):
                span = words[content[start] : content[end - 1] + 1]
                if len(span) <= end - start + 1 and (slot := self._slot(said[start:end], span)):
                    yield content[start:end], slot
                    free = end
                    break

    def _slot(self, words: list[str], span: Sequence[str]) -> str | None:
        """A header of one word counts if it is said in parts, or before a word such as "score"."""
        keys = frozenset(map(self._key, words))
        if len(keys) == len(words) and keys in self._slots:
            return self._slots[keys]
        if (
            len(words) == 2
            and span[1] not in (",", *self._profile.lists["pairs"])  # "The brand and rating"
            and self._is_a_gauge(words[1])
            and (slot := self._called(self._key(words[0])))
        ):
            return slot
        joined = "".join(words)
        plausible = (
            joined.startswith(self._keys)
            and joined.isalpha()
            and any(joined.startswith(key) for key in self._known if key[len(words[0]) :])
        )
        return self._slots.get(frozenset([self._key(joined)])) if plausible else None

    def _is_a_gauge(self, word: str) -> bool:
        return word.removesuffix("s") in self._profile.lists["gauges"]

    def _called(self, key: str) -> str | None:
        slot = self._slots.get(frozenset([key]))
        return slot if slot and not self._profile.is_name(slot) else None
