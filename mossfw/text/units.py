"""Units of measure and currencies, as they stand beside a number."""

from collections.abc import Sequence
from typing import NamedTuple

from mossfw.text.language import Language
from mossfw.text.thesaurus import items


class Unit(NamedTuple):
    measure: str
    """Such as "mass", or a currency's sign."""
    size: float

    @property
    def is_money(self) -> bool:
        return not self.measure.isalpha()

    @property
    def kind(self) -> str:
        """The measure, with every currency as "money"."""
        return self.measure if self.measure.isalpha() else "money"


class Units:
    def __init__(self, language: Language) -> None:
        rules = language.get("linking", {})
        self._units: dict[str, list[Unit]] = {}
        for measure, sizes in rules.get("units", {}).items():
            for size, words in sizes.items():
                for word in items(words):
                    self._units.setdefault(word, []).append(Unit(measure, float(size)))
        self._multipliers: dict[str, float] = rules.get("multipliers", {})
        self._leads = frozenset(items(rules.get("words", {}).get("before_a_quantity", "")))

    def named(self, word: str) -> list[Unit]:
        """What a word may be: "pounds" is a weight or a currency."""
        units = self._units.get
        return units(word) or units(word.removesuffix("s")) or units(word.removesuffix("es")) or []

    def starting(self, words: Sequence[str]) -> tuple[list[Unit], int]:
        """The unit that some words start with, and how many of them it takes."""
        for size in range(min(2, len(words)), 0, -1):
            if units := self.named(" ".join(words[:size])):
                return units, size
        return [], 0

    def leads_in(self, words: Sequence[str]) -> bool:
        """Whether words such as "up to" make the number after them a quantity."""
        return " ".join(words) in self._leads

    def multiplier(self, word: str) -> float | None:
        return self._multipliers.get(word) or self._multipliers.get(word.removesuffix("s"))
