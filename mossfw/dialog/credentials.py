"""Reads a record's key and its second factor from a message.

Nothing here sees a record. So a message is one guess, however many values it holds.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from itertools import takewhile
from typing import Any, NamedTuple

from mossfw.db.key_shapes import squashed
from mossfw.db.knowledge import Knowledge
from mossfw.db.records import Records
from mossfw.sheets.headers import header_words
from mossfw.text.language import built_in_file
from mossfw.text.terms import unaccented
from mossfw.text.thesaurus import items
from mossfw.text.tokens import fold

# Left for `re` to compile on first use: most bots have no records.
_WORD = r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+|#?\w+(?:[-/.:'’]\w+|,\d{3}\b)*|[^\w\s]"
_GLUED = (
    r"(?i)\b(no|nr|order|ref|id|number|zip|postcode|email|phone)[.:](?=\w+\b(?![.@]))|(?<=\w)(?=#)"
    r"|(?<=[\u3040-\u9fff])(?=[!-~])|(?<=[!-~])(?=[\u3040-\u9fff])"
)
_QUANTITY = r"\d+[.:]\d\d?|\d\d?(?:st|nd|rd|th|am|pm)|\d{1,4}([-/.])\d\d?\1\d{1,4}|\d\d?/\d\d?"
# 1012 AB, 114 55, N1 9GU or K1A 0B1, and any that is one word.
_POSTCODE = (
    r"\d{4} (?!is|it|on|in|to|or|so|my|ok)[a-z]{2} |\d{3} \d\d "
    r"|[a-z]\w?\d\w? \w?\d\w{1,3} |(?=\S*\d)[\w-]{3,10} "
)
_PHONE_DIGITS = 8
"""A number's last digits, which are the same with and without its country's code."""
_LONGEST_KEY = 80
_FORMED = ("email", "phone", "postcode", "birth")
_NOWHERE = range(0)


def record_rules(knowledge: Knowledge) -> dict[str, Any]:
    """The language's `[records]`, or else English's."""
    return knowledge.language.get("records") or built_in_file("en", "records")["records"]


def codes_in(text: str) -> list[str]:
    """The words that may be a reference, as they were typed: those with a digit, but no sums."""
    words = (word.lstrip("#") for word in _typed_words(text) if "@" not in word)
    return [w for w in words if any(map(str.isdigit, w)) and not re.fullmatch(_QUANTITY, w.lower())]


def _typed_words(text: str) -> list[str]:
    return re.findall(_WORD, re.sub(_GLUED, lambda match: f"{match[1] or ''} ", text))


class Heard(NamedTuple):
    key: str = ""
    is_marked: bool = False
    """Whether the words say that it is a key, as in "order 10442" and "ORD-42"."""
    factor: str = ""
    """The digest of the second factor."""
    rest: list[str] = []  # noqa: RUF012
    """The other words, folded."""
    further: tuple[str, ...] = ()
    """Keys that were listed after it."""


class Credentials:
    def __init__(self, records: Records, knowledge: Knowledge) -> None:
        self.records, spec = records, records.spec
        self.rules = record_rules(knowledge)
        self.lists = {name: frozenset(items(words)) for name, words in self.rules["words"].items()}
        self.nouns = [spec.noun, *items(self.rules["kinds"].get(spec.noun, ""))]
        self._order = knowledge.domain.date_order
        key, factor = spec.column(spec.key), spec.column(spec.verify)
        self._key_names = {*self.nouns, *self.lists["numbered"], *key.label.lower().split()}
        said = " ".join(header_words(" ".join((factor.column, *factor.words))))
        factors = self.rules["factors"]
        kind = next(k for k, rule in factors.items() if re.search(rule["headers"], said))
        self._kind = (kind if kind in _FORMED else "words") if spec.verify else ""
        self._factor_names = {*said.split(), *items(factors[kind]["called"])} - self._key_names

    def digest(self, factor: str) -> str:
        """One digest for all the ways to write a value. Empty for no value."""
        text = unaccented(fold(factor.strip()))
        if self._kind == "phone":
            text = re.sub(r"\D", "", re.split(r"(?:ext|x)\W*\d{1,5}$", text)[0])[-_PHONE_DIGITS:]
        elif self._kind == "postcode":  # ZIP+4, and a ZIP code whose zero a spreadsheet dropped.
            text = re.sub(r"^(\d{5})\d{4}$", r"\1", squashed(text))
            text = str(int(text)) if text.isdecimal() else text
        elif self._kind == "birth":
            text = (_as_date(text, self._order) or squashed(text))[:10]
        elif self._kind != "email":
            words = [word for word in re.findall(_WORD, text) if word[-1].isalnum()]
            idle = self.lists["lead_in"] | self._factor_names
            text = squashed("".join([word for word in words if word not in idle] or words))
        return text and sha256(text.encode(errors="replace")).hexdigest()

    def read(self, text: str, awaited: str | None = None, held: str = "") -> Heard:
        """`awaited` is what the bot has asked for: the "key", the "factor" of the `held` key, or
        "either" after they did not match."""
        typed = _typed_words(text)
        words = [fold(word) for word in typed]
        factor = self._named_factor(words) if self._kind else _NOWHERE
        keys = list(self._keys(typed, words, factor, awaited))
        is_marked, span = max(keys, key=lambda found: found[0], default=(False, _NOWHERE))
        answers = awaited in ("factor", "either")
        if self._kind and not factor and (span or answers or self._kind == "email"):
            others = {  # Further keys, which would cost a try if they were taken for the factor.
                other.start
                for _, other in keys
                if self.records.shapes.fits(words[other.start])
                and self._length(words[other.start : other.start + 8]) < 2
                and not self.records.may_be_factor(words[other.start])
            }
            others = {place for place in others if span and place > span.stop}
            factor = self._beside(span, ["," if p in others else w for p, w in enumerate(words)])
        if answers and span and not is_marked and (alone := self._factor(words, 0)):
            # A phone number in groups is no key with a shorter number after it.
            is_whole = self._kind == "phone" and span.start in alone
            given = " ".join(words[alone.start : alone.stop])
            if is_whole or not (factor or self._corrects(given, held, awaited == "either")):
                span, factor = _NOWHERE, alone
        listed = [
            other
            for _, other in keys
            if span and other.start > span.stop and other.start not in factor
            if self._is_listed(words, other)
        ]
        taken = {place for part in (span, factor, *listed) for place in part}
        rest = [word for place, word in enumerate(words) if place not in taken]
        rest = [word for word in rest if not (factor and word in self._factor_names)]
        digest = self.digest(" ".join(words[factor.start : factor.stop]).replace(" ,", ","))
        key, *further = (" ".join(typed[s.start : s.stop]).lstrip("#") for s in (span, *listed))
        return Heard(key, is_marked, digest, rest, tuple(k for k in further if k != key))

    def _is_listed(self, words: list[str], span: range) -> bool:
        """Whether a key follows another, as in "10441 and order 10442"."""
        before = [word for word in words[: span.start] if word not in self._key_names]
        is_joined = not {"and", "or", "&", ",", "also", "plus"}.isdisjoint(before[-1:])
        return is_joined and self.records.shapes.fits("".join(words[span.start : span.stop]))

    def _corrects(self, given: str, held: str, has_failed: bool) -> bool:
        """Whether a lone value is another key, though the second factor was asked for."""
        from rapidfuzz.distance import OSA

        is_near = OSA.distance(squashed(given), squashed(held)) < 2
        is_unlike = not self.records.may_be_factor(given)
        if has_failed:
            return is_near or (is_unlike and self.records.shapes.fits(given))
        return is_near and is_unlike

    def _beside(self, key: range, words: list[str]) -> range:
        """The second factor in a message that does not name it."""
        factor = self._factor(["," if at in key else word for at, word in enumerate(words)], 0)
        if self._kind != "words" or self.records.has_numbers_for_factors or not factor:
            return factor
        # Any words could be a name, so these must be all that follows the key, and no question.
        between = words[key.stop : factor.start]
        follows = factor.start >= key.stop and set(between) <= self.lists["lead_in"] | {","}
        return factor if "?" not in words and (follows or not key) else _NOWHERE

    def _keys(
        self, typed: list[str], words: list[str], taken: range, awaited: str | None
    ) -> Iterator[tuple[bool, range]]:
        """Each place that may hold a key, with whether the words mark it as one."""
        shapes, lists, before = self.records.shapes, self.lists, ""
        telling = [word for word in words if word[-1].isalnum() and word not in lists["idle"]]
        for place, word in enumerate(words):
            if place and words[place - 1] not in lists["linking"]:
                before = words[place - 1]
            if place in taken or not word[-1].isalnum() or len(word) > _LONGEST_KEY:
                continue
            if ("@" in word) != shapes.are_addresses:
                continue
            here, is_alone = range(place, place + 1), telling == [word]
            numbered = before in lists["numbered"] or word[0] == "#"
            # "I want to order 200", "can I order 2 of them?"
            is_verb = place > 1 and words[place - 2] in lists["ordering"]
            is_verb |= word.isdigit() and words[place + 1 : place + 2] in (["of"], ["more"], ["x"])
            named = numbered or (before in self._key_names and not is_verb)
            if not (shapes.are_addresses or any(map(str.isdigit, word))):
                if shapes.may_be_words and shapes.fits(word) and word not in lists["idle"]:
                    yield from [(named, here)] * (named or is_alone or typed[place].isupper())
            elif spaced := self._spaced(words, place):
                yield named or not words[spaced.start].isdigit(), spaced
            elif numbered or shapes.has_prefix(word) or (named and shapes.fits(word)):
                yield True, here
            elif not self._is_quantity(words, place, before):
                offered = (is_alone or len(word) > 2) and awaited in (None, "key")
                if named or offered or shapes.fits(word):
                    yield named, here

    def _is_quantity(self, words: list[str], place: int, before: str) -> bool:
        beside = {*words[max(0, place - 1) : place], *words[place + 1 : place + 2]}
        measured = beside & self.lists["measures"] or before in self.lists["bounds"]
        is_keylike = self.records.shapes.has_mask(words[place])
        return bool(measured or (re.fullmatch(_QUANTITY, words[place]) and not is_keylike))

    def _spaced(self, words: list[str], place: int) -> range:
        """A key that was typed in parts, as in "ord 42" and "112 4471 0935"."""
        shapes = self.records.shapes
        if place and words[place - 1].isalpha() and words[place].isdigit():
            lead = words[place - 1]
            if shapes.has_prefix(lead + words[place]) and lead not in self.lists["idle"]:
                return range(place - 1, place + 1)
        for end in range(min(len(words), place + 4), place + 1, -1):
            if all(map(str.isdigit, words[place:end])) and shapes.is_grouped(words[place:end]):
                return range(place, end)
        return _NOWHERE

    def _named_factor(self, words: list[str]) -> range:
        """The value after the factor's name, as in "my postcode is N1 9GU"."""
        for place, word in enumerate(words):
            if word.removesuffix("'s") in self._factor_names:
                start, skipped = (
                    place + 1,
                    self.lists["linking"] | self._factor_names | {"code", "number"},
                )
                while start < len(words) and words[start] in skipped:
                    start += 1
                found = self._factor(words, start)
                asks = self._kind == "words" and not {
                    "what",
                    "what's",
                    "whose",
                    "which",
                }.isdisjoint(words[:place][-3:])
                if found and found.start <= start + 1 and not asks:
                    return found
        return _NOWHERE

    def _factor(self, words: list[str], start: int) -> range:
        """The first run of words from `start` on that has the form of a second factor."""
        for first in range(start, len(words)):
            if size := self._length(words[first : first + 8]):
                return range(first, first + size)
        return _NOWHERE

    def _length(self, words: list[str]) -> int:
        """How many of the words, from the first on, are a second factor."""
        if self._kind == "email":
            return int("@" in words[0][1:])
        if self._kind == "birth":
            sizes = range(min(5, len(words)), 0, -1)
            texts = ((n, " ".join(words[:n]).replace(" ,", ",")) for n in sizes)
            return next((size for size, text in texts if _as_date(text, self._order)), 0)
        shape = " ".join(words) + " "
        if self._kind == "phone":
            match = re.match(r"(?:[+()-] |\d[\d.-]* )*\d[\d.-]* ", shape)
            return match[0].count(" ") if match and len(re.findall(r"\d", match[0])) > 5 else 0
        if self._kind == "postcode":
            return match[0].count(" ") if (match := re.match(_POSTCODE, shape)) else 0
        if self.records.has_numbers_for_factors:  # Such as a card's last four digits.
            return len(list(takewhile(lambda word: word[0].isdigit(), words)))
        if words[0] in self.lists["lead_in"] | self.lists["idle"] or not words[0][-1].isalnum():
            return 0
        ends = (
            p
            for p, word in enumerate(words)
            if word in (",", "?", "!", ";", "and") or word in self._key_names
        )
        return next(ends, len(words))


def credentials(knowledge: Knowledge, table: str) -> Credentials:
    if (Credentials, table) not in knowledge.memo:
        knowledge.memo[Credentials, table] = Credentials(knowledge.records[table], knowledge)
    return knowledge.memo[Credentials, table]


def _as_date(text: str, order: str) -> str | None:
    from mossfw.sheets.moments import read_date  # A bot without records starts sooner.

    return read_date(text, order)
