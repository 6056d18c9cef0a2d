"""Finds the dates, times, counts and numbers in a message, and reads their values.

A phrase is found and read whole. One that names no single value, such as "next week" or
"7 or 8 pm", is found too and reads as None, so that no part of it is taken for the answer.
"""

import datetime
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple

from mossfw.text.english import counts, dates, periods, times
from mossfw.text.english.periods import Period
from mossfw.text.english.terms import terms_of
from mossfw.text.english.times import part_of_day
from mossfw.text.language import Language
from mossfw.text.numerals import numeral_at
from mossfw.text.other_languages import read_date, read_time
from mossfw.text.parser import BOUNDARY, Parser, Recognizer, Term

__all__ = ["Phrase", "PhraseReader", "part_of_day"]

Kind = Literal["date", "time", "count", "number"]

_KINDS: dict[str, Kind] = {
    "DATE": "date",
    "TIME": "time",
    "COUNT": "count",
    "FIGURES": "number",
    "LOOSE_DATE": "date",
    "LOOSE_TIME": "time",
}
# Where phrases overlap, those that cover most terms win: a term scores 100, and these are added.
_ANY_PHRASE, _VAGUE, _LONE_NUMBER, _INTRODUCED_NUMBER = -1, -60, -90, 50
_INTRODUCES: dict[str, Kind] = {"at": "time", "@": "time", "for": "count", "of": "count"}
_GROUPS = frozenset(["party", "group", "table", "family"])
# A message holds no phrase unless it has one of these tags.
_ANCHOR_TAGS = (
    "NUMBER NTH FRACTION CLOCK DOTTED_DATE WEEKDAY MONTH NOON PART WEEKS DAYS MINUTES PEOPLE "
    "PERSON PERSONS today tonight tomorrow yesterday weekend month year year's years christmas "
    "easter thanksgiving halloween valentine's valentines dozen couple pair parents myself own "
    "both just only twins"
)
_ANCHORS = frozenset(_ANCHOR_TAGS.split())
_ARTICLES = (("the",), ("a",), ("in", "the"))


class Phrase(NamedTuple):
    start: int
    end: int
    kind: Kind
    """A `count` is of people. A `number` is one that the words around it do not explain."""
    certain: bool = False
    """Whether it is a date or time wherever it stands, which "at 8" and "4/5" are not."""


@cache
def _parser() -> Parser:
    return Parser({**dates.RULES, **times.RULES, **counts.RULES})


@cache
def _recognizer() -> Recognizer:
    return Recognizer(_parser(), _KINDS)


@cache
def _period_parser() -> Parser:
    return Parser({**dates.RULES, **periods.RULES})


@cache
def _period_recognizer() -> Recognizer:
    return Recognizer(_period_parser(), ["PERIOD"])


class PhraseReader:
    """Reads English by its own grammar, and other languages by their patterns and dateparser."""

    def __init__(self, language: Language) -> None:
        self._calendar = language.get("calendar", {})
        self._code = self._calendar.get("language", "en")
        self._english = self._calendar.get("language") == "en"
        self._listed = language.get("numbers", {})
        self._patterns = {
            kind: re.compile(rf"(?<!\S)(?:{pattern})(?!\S)")
            for kind, pattern in language.get("patterns", {}).items()
        }
        self.kinds = {*self._patterns, *(("date", "time") if self._english else ())}
        """The kinds of `certain` phrase that can be found in this language."""
        self._find = lru_cache(maxsize=1024)(self._find_all)
        self._is_anchor = lru_cache(maxsize=10_000)(self._can_anchor)
        self._read = lru_cache(maxsize=4096)(self._read_whole)

    def find(self, words: Sequence[str]) -> tuple[Phrase, ...]:
        """The whole phrases among `tokenize`d words, from left to right. None overlap."""
        return self._find(tuple(words))

    def bare(self, words: Sequence[str], phrase: Phrase) -> Phrase:
        """A certain phrase without the article that it can do without, as corpora label it."""
        start, end, kind, _ = phrase
        for lead in _ARTICLES if self._english else ():
            if tuple(words[start : start + len(lead)]) == lead:
                rest = words[start + len(lead) : end]
                if self.find(rest) == (Phrase(0, len(rest), kind, True),):
                    return Phrase(start + len(lead), end, kind, True)
        return phrase

    def date(
        self,
        words: Sequence[str],
        today: datetime.date,
        order: str = "day-month",
        earlier: datetime.date | None = None,
    ) -> datetime.date | None:
        """The one day that all the words name, which may be past. Without a year it is the next.

        `order` is that of "3/2". `earlier` is the date that the phrase corrects.
        """
        return self._read("date", tuple(words), dates.Setting(today, order, earlier))

    def periods(self, words: Sequence[str]) -> list[range]:
        """The places of the longest phrases that name days, such as "before March"."""
        if not (self._english and any(map(self._is_anchor, words))):
            return []
        terms = self._terms(words)
        found: list[range] = []
        for start, matches in enumerate(_period_recognizer().matches(terms)):
            if matches and not (found and terms[start].start < found[-1].stop):
                length = max(match.length for match in matches)
                found.append(range(terms[start].start, terms[start + length - 1].end))
        return found

    def period(self, words: Sequence[str], today: datetime.date, order: str) -> Period | None:
        """The one period that all the words name. Without a year it is the next to end."""
        return self._read("period", tuple(words), dates.Setting(today, order, None))

    def time(
        self, words: Sequence[str], part: str | None = None, earlier: datetime.time | None = None
    ) -> datetime.time | None:
        """The one time that all the words name.

        An hour without a.m. or p.m. lies in `part`, which is what `part_of_day` gives for the
        words around it. Else it is the nearer to the `earlier` time that it corrects, and else
        from 9:00 to 20:59.
        """
        return self._read("time", tuple(words), times.Setting(part, earlier))

    def count(self, words: Sequence[str], earlier: int | None = None) -> int | None:
        """The whole number, from 0 up, that all the words name. "Two more" adds to `earlier`."""
        value = self._read("count", tuple(words), counts.Setting(earlier))
        return value if isinstance(value, int) and value >= 0 else None

    def number(self, words: Sequence[str]) -> int | float | None:
        """The number that all the words name."""
        return self._read("number", tuple(words), counts.Setting(None))

    def number_around(self, words: Sequence[str], place: int) -> tuple[range, float | None]:
        """The words of the number that one word is a part of, and its value."""
        term = next(term for term in self._terms(words) if place < term.end)
        return range(term.start, term.end), term.tags.get("NUMBER")

    def _terms(self, words: Sequence[str]) -> list[Term]:
        return terms_of(words, self._code, self._listed)

    def _can_anchor(self, word: str) -> bool:
        """Whether a word has an anchor's tag by itself. The words around it only take such away."""
        return not _ANCHORS.isdisjoint(self._terms([word])[0].tags)

    def _find_all(self, words: tuple[str, ...]) -> tuple[Phrase, ...]:
        found = self._by_grammar(words) if self._english else self._numbers(words)
        text = " ".join(words) if self._patterns else ""
        for kind, pattern in self._patterns.items():
            for match in pattern.finditer(text):
                start = text.count(" ", 0, match.start())
                end = start + match[0].count(" ") + 1
                crossed = [p for p in found if p.start < end and start < p.end]
                if all(start <= p.start and p.end <= end for p in crossed):
                    found = [p for p in found if p not in crossed]
                    found.append(Phrase(start, end, kind, True))
        return tuple(sorted(found))

    def _numbers(self, words: Sequence[str]) -> list[Phrase]:
        found, start = [], 0
        while start < len(words):
            numeral = numeral_at(words, start, self._code, self._listed)
            if numeral and not numeral.ordinal:
                found.append(Phrase(start, numeral.end, "number"))
            start = numeral.end if numeral else start + 1
        return found

    def _by_grammar(self, words: Sequence[str]) -> list[Phrase]:
        if not any(map(self._is_anchor, words)):
            return []
        terms = self._terms(words)
        if all(map(_ANCHORS.isdisjoint, [term.tags for term in terms])):
            return []
        matches = _recognizer().matches(terms)
        best: list[tuple[int, list[Phrase]]] = [(0, [])] * (len(terms) + 1)
        for start in reversed(range(len(terms))):
            best[start] = best[start + 1]
            for symbol, length, vague in matches[start]:
                end = start + length
                first, last, kind = terms[start].start, terms[end - 1].end, _KINDS[symbol]
                score, rest = best[end]
                score += 100 * length + _ANY_PHRASE + (_VAGUE if vague else 0)
                if kind == "number":
                    touching = rest[0].kind if rest and rest[0].start == last else None
                    meant = _introduced(words, first)
                    meant = None if meant == touching else meant  # "At seven ten pm".
                    if length == 1:
                        score += _INTRODUCED_NUMBER if meant else _LONE_NUMBER
                    # In "for 3 nights" the next word says what the number is.
                    ends = end == len(terms) or BOUNDARY in terms[end].tags
                    if meant and (ends or touching):
                        kind = meant
                if score > best[start][0]:
                    certain = symbol in ("DATE", "TIME") and not vague
                    best[start] = (score, [Phrase(first, last, kind, certain), *rest])
        return best[0][1]

    def _read_whole(self, kind: str, words: tuple[str, ...], setting: Any) -> Any:
        terms, memo = self._terms(words), dict[tuple[str, int], Any]()
        symbols = {
            "date": ("DATE", "BARE_DATE", "LOOSE_DATE"),
            "time": ("TIME", "BARE_TIME", "LOOSE_TIME"),
            "count": ("FIGURES", "COUNT", "BARE_COUNT"),
            "period": ("PERIOD",),
            "number": ("FIGURES",),
        }[kind]
        parser = _period_parser() if kind == "period" else _parser()
        # Digits are read alike in every language, but "at 7" is p.m. only in English.
        for symbol in symbols if terms and (self._english or kind != "time") else ():
            if node := parser.parse(symbol, terms, 0, memo).get(len(terms)):
                try:
                    return node.value(setting)
                except (ValueError, OverflowError):
                    return None
        if kind in ("count", "number"):
            # Another language's word for what is counted may stand beside the number.
            numbers = [] if self._english else self._numbers(words)
            if len(numbers) != 1 or len(terms) == 1:
                return None
            return self.number(words[numbers[0].start : numbers[0].end])
        if self._english and kind not in self._calendar:
            return None
        spelled = [str(self._listed.get(word, word)) for word in words]
        if kind == "date":
            return read_date(spelled, self._calendar, setting.today)
        return read_time(spelled, self._calendar)


def _introduced(words: Sequence[str], start: int) -> Kind | None:
    """What the words before a number make it: a time after "at", a count after "for"."""
    before = [word for word in words[max(0, start - 2) : start] if word not in ("about", "around")]
    if not before or (before[-1] == "of" and before[0] not in _GROUPS):
        return None
    return _INTRODUCES.get(before[-1])
