"""The numbers, dates and times of a message, each with its multiplier and unit."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mossfw.linking.tagger import MOMENT, NUMBER
from mossfw.text.language import Language
from mossfw.text.numerals import numeral_at
from mossfw.text.phrases import Phrase, PhraseReader
from mossfw.text.thesaurus import items
from mossfw.text.units import Unit, Units

_YEARS = range(1450, 2100)
_CACHED = 20_000


class Amount(NamedTuple):
    begin: int
    start: int
    end: int
    stop: int
    """The number lies from `start` to `end`, and with its unit from `begin` to `stop`."""
    kind: str = "number"
    number: float = 0
    multiplier: float = 1
    units: Sequence[Unit] = ()
    """What its unit may be."""
    years: int = 0
    """How many years it names: one, ten for a decade, or none."""
    people: bool = False
    period: Mapping[str, str] | None = None
    """The `min` and `max` of the days or hours that it names. Empty if they cannot be read."""

    @property
    def is_money(self) -> bool:
        return bool(self.units) and all(unit.is_money for unit in self.units)


class AmountReader:
    def __init__(self, language: Language) -> None:
        self.phrases, self._units = PhraseReader(language), Units(language)
        self._code = language.get("calendar", {}).get("language", "en")
        self._listed = language.get("numbers", {})
        lists = language["linking"]["words"]
        self._decades, self._halves = (
            items(lists["decades"]),
            [*map(str.split, items(lists["half"]))],
        )
        self._out_of, self._articles = items(lists["out_of"]), items(lists["articles"])
        self.may_open = lru_cache(_CACHED)(self._may_open)

    def _may_open(self, word: str) -> bool:
        """Whether a number can start with a word."""
        listed = word in self._decades or word in self._articles or word == self._halves[0][-1]
        return listed or numeral_at([word], 0, self._code, self._listed) is not None

    def find(self, words: Sequence[str]) -> list[Amount]:
        phrases = self._phrases_by_start(words)
        amounts: list[Amount] = []
        free = 0
        for place, word in enumerate(words):
            if place < free or not (self.may_open(word) or place in phrases):
                continue
            last = amounts[-1] if amounts else None
            per = last and last.stop == place and word in self._articles  # "$90 a night"
            first = last.stop if last else 0
            amount = None if per else self._amount(words, place, phrases.get(place), place > first)
            if amount and last and _is_scale(last, amount, words, self._out_of):
                amounts[-1] = last._replace(stop=amount.stop)
            elif amount and last and (joined := _joined(last, amount, words[last.stop : place])):
                amounts[-1] = joined
            elif amount:
                amounts.append(amount)
            free = amount.stop if amount else free
        return amounts

    def _phrases_by_start(self, words: Sequence[str]) -> dict[int, Phrase]:
        """The dates, times and counts. "After 9:15" names no one time, but the bound in it does."""
        found: list[Phrase] = []
        for phrase in self.phrases.find(words):
            if phrase.certain or phrase.kind not in ("date", "time"):
                found.append(phrase)
                continue
            skip = phrase.start + 1
            inner = [p for p in self.phrases.find(words[skip : phrase.end]) if p.certain]
            found += [p._replace(start=skip + p.start, end=skip + p.end) for p in inner] or [phrase]
        return {phrase.start: phrase for phrase in found}

    def _amount(
        self, words: Sequence[str], start: int, phrase: Phrase | None, led: bool
    ) -> Amount | None:
        """`led` says that a word stands before it which belongs to no other amount."""
        number = self._number(words, start, led)
        if phrase is None:
            return number
        if phrase.certain or (phrase.kind == "date" and not number):
            return Amount(start, start, phrase.end, phrase.end, phrase.kind)
        longer = not number or (phrase.end > number.end and not number.units)
        count = self.phrases.count(words[start : phrase.end]) if phrase.kind == "count" else None
        if count is None or not longer:
            return number
        end = number.end if number and number.number == count else phrase.end
        return Amount(start, start, end, phrase.end, number=count, people=True)

    def _number(self, words: Sequence[str], start: int, led: bool) -> Amount | None:
        word, units = words[start], self._units
        if word in self._decades:
            first = 1920 + 10 * self._decades.index(word)
            return Amount(start, start, start + 1, start + 1, number=first, years=10)
        number: float
        if numeral := numeral_at(words, start, self._code, self._listed):
            end, number, ordinal = numeral
            if ordinal:
                return None
        elif size := self._article(words, start):
            end, number = start + size, 0.5 if size > 1 else 1
        else:
            return None
        for half in self._halves:
            if list(words[end : end + len(half)]) == half:
                end, number = end + len(half), number + 0.5
        following = words[end] if end < len(words) else ""
        decade = number % 10 == 0 and (len(word) == 2 or number in _YEARS)
        if following in ("s", "'s") and word.isdigit() and decade:
            number += 0 if number > 99 else 1900 if number > 20 else 2000
            return Amount(start, start, end + 1, end + 1, number=number, years=10)
        before = [unit for unit in units.named(words[start - 1]) if unit.is_money] if led else []
        multiplier = units.multiplier(following) or (1e6 if before and following == "m" else 1)
        end += multiplier > 1
        hyphen = list(words[end : end + 1]) == ["-"]
        after, size = ([], 0) if before else units.starting(words[end + hyphen : end + hyphen + 2])
        stop = end + hyphen + size if size else end
        year = word.isdigit() and number in _YEARS and not (before or after or multiplier > 1)
        return Amount(
            start - bool(before),
            start,
            end,
            stop,
            "number",
            number * multiplier,
            multiplier,
            before or after,
            int(year),
        )

    def _article(self, words: Sequence[str], start: int) -> int:
        """How many words stand for the number in "an hour" or "half a million", if any."""
        size = 1 + (words[start] == self._halves[0][-1])
        article, unit = [*words[start + size - 1 : start + size + 1], "", ""][:2]
        counted = len(unit) > 3 and (self._units.multiplier(unit) or self._units.named(unit))
        return size if article in self._articles and counted else 0


def _is_scale(score: Amount, top: Amount, words: Sequence[str], out_of: Sequence[str]) -> bool:
    """Whether the second number only says what the first is out of, as in "7/10"."""
    between = " ".join(words[score.stop : top.begin])
    return between in out_of and top.number in (5, 10, 100) and score.number <= top.number


def _joined(first: Amount, second: Amount, between: Sequence[str]) -> Amount | None:
    """One amount in two units: "19 dollars 50 cents", "35 pounds 50", "1 hour 30 minutes"."""
    pence = (
        second.kind == "number"
        and not (second.units or between)
        and second.number in range(10, 100)
    )
    if (
        pence
        and first.number % 1 == 0
        and first.end < first.stop
        and any(u.is_money and u.size == 1 for u in first.units)
    ):
        money = [unit for unit in first.units if unit.is_money]
        return first._replace(
            stop=second.stop, number=first.number + second.number / 100, units=money
        )
    for large in first.units if list(between) in ([], ["and"]) else ():
        for small in second.units:
            fraction = second.number * small.size < large.size
            if (
                small.measure == large.measure
                and small.size < large.size
                and (fraction or not between)
            ):
                number = first.number + second.number * small.size / large.size
                return first._replace(stop=second.stop, number=number, units=[large])
    return None


def mark_amounts(kinds: list[int], amounts: Iterable[Amount]) -> None:
    """Give the amounts' words their kind, for the tagger."""
    for _, start, end, _, kind, *_ in amounts:
        kinds[start:end] = [NUMBER if kind == "number" else MOMENT] * (end - start)
