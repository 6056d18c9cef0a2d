"""English words as the terms that the rules for dates, times and counts match."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from mossfw.text.numerals import numeral_at
from mossfw.text.parser import BOUNDARY, Term


def _numbered(names: str, first: int = 0) -> dict[str, int]:
    return {word: n for n, group in enumerate(names.split(), first) for word in group.split("|")}


def _words(text: str) -> dict[str, bool]:
    return dict.fromkeys(text.split(), True)


_CLASSES: dict[str, Mapping[str, Any]] = {
    "WEEKDAY": _numbered(
        "monday|mon tuesday|tue|tues wednesday|wed|weds thursday|thu|thur|thurs friday|fri "
        "saturday|sat sunday|sun"
    ),
    "MONTH": _numbered(
        "january|jan february|feb march|mar april|apr may june|jun july|jul august|aug "
        "september|sep|sept october|oct november|nov december|dec",
        first=1,
    ),
    "THIS": {"last": -1, "this": 0, "next": 1},
    "DAYS": {"day": 1, "days": 1},
    "WEEKS": {"week": 7, "weeks": 7, "week's": 7, "fortnight": 14, "fortnight's": 14},
    "MINUTES": {"minute": 1, "minutes": 1, "min": 1, "mins": 1, "hour": 60, "hours": 60},
    "LATER": {"later": 1, "earlier": -1, "sooner": -1},
    "AFTER": {"after": 1, "before": -1},
    "PAST": {"past": 1, "after": 1, "to": -1, "till": -1, "til": -1, "before": -1},
    "MORE": {"more": 1, "extra": 1, "fewer": -1, "less": -1},
    "A": {"a": 1, "an": 1},
    "MERIDIEM": {"am": "am", "pm": "pm"},
    "PART": {word: word for word in ("morning", "afternoon", "evening", "night")},
    "NOON": {"noon": 12, "midday": 12, "midnight": 0},
    "PEOPLE": _words("people person persons guest guests diners pax ppl heads covers"),
    "PERSON": _words(
        "wife husband partner spouse friend boss mother father mum mom dad sister brother son "
        "daughter colleague girlfriend boyfriend fiance fiancee cousin neighbour neighbor aunt "
        "uncle grandmother grandfather grandma grandpa roommate client adult child kid baby "
        "toddler infant teenager teen senior student man woman boy girl mate niece nephew"
    ),
    "PERSONS": _words(
        "adults children kids babies toddlers infants teenagers teens seniors students men women "
        "boys girls friends colleagues sisters brothers sons daughters cousins clients mates "
        "ladies gentlemen others grandchildren family team"
    ),
    BOUNDARY: _words(
        "at on for in with and but or please pls thanks thank instead then if to under sharp "
        "actually not is would works too again today tonight tomorrow this next around about"
    ),
}
_SPELLINGS = {
    **dict.fromkeys(["tmrw", "tmr", "tomorow", "tommorow", "tommorrow", "tomoz"], "tomorrow"),
    "tonite": "tonight",
    "oclock": "o'clock",
    "xmas": "christmas",
}
_JOINED = {
    "a": {"a . m .": "am", "a . m": "am"},
    "p": {"p . m .": "pm", "p . m": "pm"},
    "o": dict.fromkeys(["o clock", 'o " clock', "o ' clock"], "o'clock"),
    "mid": {"mid - day": "midday", "mid day": "midday"},
}
_JOINTS = {spelling.split()[1] for spellings in _JOINED.values() for spelling in spellings}
_NOT_PEOPLE = frozenset(["nights", "room", "rooms", "bed", "beds", "month", "months", "stars"])
_OWNERS = frozenset(["my", "our", "your", "his", "her", "their"])
_CONTRACTIONS = frozenset(["it's", "that's", "how's", "what's", "there's"])
_NUMBERED = frozenset(["birthday", "anniversary", "wedding", "floor", "street", "avenue", "time"])
_ALSO_WORDS = frozenset(["sat", "sun", "wed", "mon"])
_DEPENDENT = frozenset(["may", *_JOINED, *_ALSO_WORDS, *_CLASSES["PART"]])
_CLASSED = frozenset().union(*_CLASSES.values(), _SPELLINGS, _NOT_PEOPLE)
_BEFORE_A_WEEKDAY = frozenset(["", "on", "for", "this", "next", "coming", ","])
_CLOCK = re.compile(r"(\d{1,2})([:.])(\d\d)(?::00)?")
_DOTTED_DATE = re.compile(r"(\d{1,4})\.(\d{1,2})(?:\.(\d{1,4}))?")


def terms_of(words: Sequence[str], code: str, listed: Mapping[str, int]) -> list[Term]:
    """`code` and `listed` say how numbers are spelled, as for `numeral_at`."""
    terms, start = [], 0
    while start < len(words):
        word, end = words[start], start + 1
        if word not in listed and (tags := _fixed_tags(word, code)):
            terms.append(Term(start, end, tags))
            start = end
            continue
        for spelling, joined in _JOINED.get(word, {}).items() if _at(words, end) in _JOINTS else ():
            if " ".join(words[start : (stop := start + spelling.count(" ") + 1)]) == spelling:
                word, end = joined, stop
                break
        tags = _tags(word)
        if numeral := numeral_at(words, start, code, listed):
            end = numeral.end
            suffixed = word.isdigit() and _at(words, end) in ("st", "nd", "rd", "th")
            end += suffixed
            tags = _numeral_tags(word, numeral.value, numeral.ordinal or suffixed)
            if "NTH" in tags and _numbers_a_thing(words, start, end):
                tags = {"WORD": word}
        elif _is_other_sense(words, start):
            tags = {"WORD": word}
        terms.append(Term(start, end, tags))
        start = end
    return terms


@lru_cache(maxsize=10_000)
def _fixed_tags(word: str, code: str) -> dict[str, Any] | None:
    """A word's tags, unless the words around it may change them."""
    return None if word in _DEPENDENT or numeral_at([word], 0, code, {}) else _tags(word)


def _at(words: Sequence[str], place: int) -> str:
    return words[place] if 0 <= place < len(words) else ""


def _numbers_a_thing(words: Sequence[str], start: int, end: int) -> bool:
    """Whether an ordinal is used as in "her 18th" or "the 3rd floor"."""
    before, after = _at(words, start - 1), _at(words, end)
    owned = before in _OWNERS or (before.endswith("'s") and before not in _CONTRACTIONS)
    return after in _NUMBERED or (owned and after != "of" and after not in _CLASSES["MONTH"])


def _is_other_sense(words: Sequence[str], place: int) -> bool:
    """Whether a word of the calendar is used as in "may I", "good morning" or "in the sun"."""
    word = words[place]
    if word == "may":
        return _at(words, place + 1) in ("i", "we", "be", "have", "not", "need", "come")
    if word in _ALSO_WORDS:
        before = _at(words, place - 1)
        return before not in _BEFORE_A_WEEKDAY and not before.isdigit()
    return word in _CLASSES["PART"] and _at(words, place - 1) == "good"


@lru_cache(maxsize=10_000)
def _tags(word: str) -> dict[str, Any]:
    if word not in _CLASSED and word[0].isalpha():
        return {word: word, "WORD": word, "NOUN": word}
    word = _SPELLINGS.get(word, word)
    tags = {name: members[word] for name, members in _CLASSES.items() if word in members}
    if not word[0].isalnum() or "WEEKDAY" in tags:
        tags[BOUNDARY] = True
    if clock := _CLOCK.fullmatch(word):
        hour, mark, minute = clock.groups()
        tags["CLOCK" if mark == ":" else "DOTTED_CLOCK"] = (int(hour), int(minute), hour[0] == "0")
    if dotted := _DOTTED_DATE.fullmatch(word):
        tags["DOTTED_DATE" if dotted[3] else "DOTTED_DAY"] = [int(n) for n in dotted.groups() if n]
    if word[0].isalpha() and BOUNDARY not in tags:
        # A noun here is a word of no class, which may name people: "2 vegans".
        tags |= {"WORD": word} | ({} if tags or word in _NOT_PEOPLE else {"NOUN": word})
    return {word: word} | tags


@lru_cache(maxsize=10_000, typed=True)
def _numeral_tags(word: str, value: float, ordinal: bool) -> dict[str, Any]:
    if ordinal:
        return {"NTH": value, **({"NTH_IN_DIGITS": value} if word.isdigit() else {})}
    if not isinstance(value, int) or "." in word:
        return _tags(word) | {"FRACTION": value}
    fitting = {
        "NUMBER": True,
        "DAY": value < 100,
        "HOUR": value <= 24,
        "HOUR_OF_12": 1 <= value <= 12,
        "MINUTE": value < 60 and (value >= 10 or word[0] == "0" or word == "zero"),
        "LATE_MINUTE": 15 <= value < 60 and word.isalpha(),
        "FIVES": value in (5, 10, 20, 25),
        "YEAR": 1900 <= value < 2200,
        "HUNDRED": word in ("hundred", "thousand"),
        "ONE": word == "one" and value == 1,
        "TWENTY": word == "twenty" and value == 20,
    }
    tags: dict[str, Any] = {name: value for name, fits in fitting.items() if fits}
    if 100 <= value < 2400 or (len(word) == 4 and word[0] == "0"):
        tags["COMPACT_CLOCK"] = (*divmod(value, 100), word[0] == "0")
    elif word[0] == "0" and len(word) == 2:
        tags["PADDED_HOUR"] = (value, 0, True)
    return tags
