"""Finds where a message spells out a column's whole header, in any order and with short forms."""

from collections.abc import Iterator, Sequence

from mossfw.linking.profile import Profile
from mossfw.sheets.headers import header_words
from mossfw.text.tokens import tokenize

_LONGEST = 4


class Headers:
    """ "5 year return" is `returns_5yr`, though each of its words suits another column."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        found: dict[frozenset[str], set[str]] = {}
        for name, column in profile.columns.items():
            for text in (" ".join(header_words(column.slot.column)), *column.slot.words):
                words = tokenize(text)
                unitless = words[:-1] if column.unit in profile.units.named(words[-1]) else words
                for own in (words, unitless) if words else ():
                    found.setdefault(frozenset(filter(None, map(self._key, own))), set()).add(name)
        self._slots = {
            keys: min(slots) for keys, slots in found.items() if keys and len(slots) == 1
        }

    def _key(self, word: str) -> str:
        units = self._profile.units.named(word) if word[1:] else []
        return str(units[0]) if units else self._profile.terms.term(word)

    def spans(self, words: Sequence[str], content: list[int]) -> Iterator[tuple[list[int], str]]:
        """The places of each header of several words, with its slot.

        A header of one word counts if a word such as "score" follows, as in "staff score".
        """
        keys, start = [self._key(words[place]) for place in content], 0
        while start < len(keys) - 1:
            size = 1
            for end in range(min(start + _LONGEST, len(keys)), start + 1, -1):
                said = frozenset(keys[start:end])
                slot = self._slots.get(said) if len(said) == end - start else None
                slot = slot or self._slots.get(self._joined([words[p] for p in content[start:end]]))
                if not slot and end - start == 2 and self._is_a_gauge(words[content[end - 1]]):
                    slot = self._called(keys[start])
                if slot and content[end - 1] - content[start] <= end - start:
                    yield content[start:end], slot
                    size = end - start
                    break
            start += size

    def _joined(self, words: list[str]) -> frozenset[str]:
        return frozenset([self._key("".join(words))] if all(map(str.isalpha, words)) else ())

    def _is_a_gauge(self, word: str) -> bool:
        return word.removesuffix("s") in self._profile.lists["gauges"]

    def _called(self, key: str) -> str | None:
        slot = self._slots.get(frozenset([key]))
        return slot if slot and not self._profile.is_name(slot) else None
