"""Reads a record's key and its second factor from a message.

Nothing here sees a record. So a message is one guess, however many values it holds.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from typing import NamedTuple

from mossfw.db.key_shapes import squashed
from mossfw.db.knowledge import Knowledge
from mossfw.db.records import Records
from mossfw.sheets.headers import header_words
from mossfw.sheets.moments import read_date
from mossfw.text.language import built_in_file
from mossfw.text.terms import unaccented
from mossfw.text.thesaurus import items
from mossfw.text.tokens import fold

_WORD = re.compile(r"[\w.+'-]+@[\w-]+(?:\.[\w-]+)+|#?\w+(?:[-/.:'’]\w+|,\d{3}\b)*|[^\w\s]")
_GLUED = re.compile(
    r"(?i)\b(no|nr|order|ref|id|number|zip|postcode|email|phone)[.:](?=\w+\b(?![.@]))|(?<=\w)(?=#)"
)
_QUANTITY = re.compile(
    r"\d+[.:]\d\d?|\d\d?(?:st|nd|rd|th|am|pm)|\d{1,4}([-/.])\d\d?\1\d{1,4}|\d\d?/\d\d?"
)
# 1012 AB, 114 55, N1 9GU or K1A 0B1, and any that is one word.
_POSTCODE = re.compile(
    r"\d{4} (?!is|it|on|in|to|or|so|my|ok)[a-z]{2} |\d{3} \d\d "
    r"|[a-z]\w?\d\w? \w?\d\w{1,3} |(?=\S*\d)[\w-]{3,10} "
)
_PHONE_DIGITS = 8
"""A number's last digits, which are the same with and without its country's code."""
_LONGEST_KEY = 80


class Heard(NamedTuple):
    key: str = ""
    is_marked: bool = False
    """Whether the words say that it is a key, as in "order 10442" and "ORD-42"."""
    factor: str = ""
    """The digest of the second factor."""
    rest: list[str] = []  # noqa: RUF012
    """The other words, folded."""


class Credentials:
    def __init__(self, records: Records, knowledge: Knowledge) -> None:
        self.records, spec = records, records.spec
        self.rules = knowledge.language.get("records") or built_in_file("en", "records")["records"]
        self.lists = {name: frozenset(items(words)) for name, words in self.rules["words"].items()}
        self.nouns = [spec.noun, *items(self.rules["kinds"].get(spec.noun, ""))]
        self._order = knowledge.domain.date_order
        key, factor = spec.column(spec.key), spec.column(spec.verify)
        self._key_names = {*self.nouns, *self.lists["numbered"], *key.label.lower().split()}
        said = " ".join(header_words(" ".join((factor.column, *factor.words))))
        kinds = (
            k
            for k in ("email", "phone", "postcode", "birth")
            if re.search(self.rules["factors"][k]["headers"], said)
        )
        self._kind = next(kinds, "words") if spec.verify else ""
        called = self.rules["factors"].get(self._kind, {}).get("called", "")
        self.factor_names = {*said.split(), *items(called)} - self._key_names

    def digest(self, factor: str) -> str:
        """One digest for all the ways to write a value. Empty for no value."""
        text = unaccented(fold(factor.strip()))
        if self._kind == "phone":
            text = re.sub(r"\D", "", re.split(r"(?:ext|x)\W*\d{1,5}$", text)[0])[-_PHONE_DIGITS:]
        elif self._kind == "postcode":  # ZIP+4, and a ZIP code whose zero a spreadsheet dropped.
            text = re.sub(r"^(\d{5})\d{4}$", r"\1", squashed(text))
            text = text.lstrip("0") if text.isdigit() else text
        elif self._kind == "birth":
            text = (read_date(text, self._order) or squashed(text))[:10]
        elif self._kind != "email":
            words = [word for word in _WORD.findall(text) if word[-1].isalnum()]
            idle = self.lists["lead_in"] | self.factor_names
            text = squashed("".join([word for word in words if word not in idle] or words))
        return text and sha256(text.encode(errors="replace")).hexdigest()

    def read(self, text: str, awaited: str | None) -> Heard:
        """`awaited` is "key" or "factor", if the bot has asked for one."""
        typed = _WORD.findall(_GLUED.sub(lambda m: f"{m[1] or ''} ", text))
        words = [fold(word) for word in typed]
        named = self._named_factor(words) if self._kind else range(0)
        keys = list(self._keys(typed, words, named, awaited))
        is_marked, span = max(keys, key=lambda found: found[0], default=(False, range(0)))
        free = ["," if place in span else word for place, word in enumerate(words)]
        unnamed = self._kind and (span or awaited == "factor" or self._kind == "email")
        factor = named or (self._factor(free, 0) if unnamed else range(0))
        if span and not is_marked and not factor and awaited == "factor":
            # A lone number answers the question, unless only a key looks like it.
            alone = self._factor(words, 0)
            if alone and self.records.may_be_factor(" ".join(words[alone.start : alone.stop])):
                span, factor = range(0), alone
        elif factor and not named and self._kind == "words":
            asks = "?" in words or (span and factor.start < span.start)
            factor = (
                range(0)
                if asks
                or (
                    span
                    and words[span.stop : factor.start] != [","]
                    and len(factor) + len(span) < len(words)
                )
                else factor
            )
        key = " ".join(typed[span.start : span.stop])
        rest = [word for place, word in enumerate(words) if not (place in span or place in factor)]
        if factor:
            rest = [word for word in rest if word not in self.factor_names]
        given = " ".join(words[factor.start : factor.stop]).replace(" ,", ",")
        return Heard(key.lstrip("#"), is_marked, self.digest(given), rest)

    def _keys(
        self, typed: list[str], words: list[str], taken: range, awaited: str | None
    ) -> Iterator[tuple[bool, range]]:
        """Each place that may hold a key, with whether it is marked as one."""
        shapes, lists = self.records.shapes, self.lists
        telling = [word for word in words if word[-1].isalnum() and word not in lists["idle"]]
        for place, word in enumerate(words):
            if place in taken or not word[-1].isalnum() or len(word) > _LONGEST_KEY:
                continue
            if ("@" in word) != shapes.are_addresses:
                continue
            before = next((w for w in words[:place][::-1] if w not in lists["linking"]), "")
            named = before in self._key_names or word[0] == "#"
            if words[max(0, place - 2) : place - 1] == ["to"] and before in self.nouns:
                named = False  # "I want to order 200."
            if not (shapes.are_addresses or any(map(str.isdigit, word))):
                odd = word not in lists["idle"] and word not in self._key_names
                alone = telling == [word] and awaited == "key"
                numbered = named and (before in lists["numbered"] or word[0] == "#")
                shouted = typed[place].isupper() and not "".join(typed).isupper()
                stands_out = alone or numbered or shouted or (named and place == len(words) - 1)
                if shapes.may_be_words and odd and stands_out and shapes.fits(word):
                    yield named or awaited == "key", range(place, place + 1)
                continue
            if spaced := self._spaced(words, place):
                yield named or not words[spaced.start].isdigit(), spaced
                continue
            beside = {*words[max(0, place - 1) : place], *words[place + 1 : place + 2]}
            measured = beside & lists["measures"] or before in lists["bounds"]
            fits, here = shapes.fits(word), range(place, place + 1)
            if (
                shapes.has_prefix(word)
                or (fits and not word.isdigit() and not _QUANTITY.fullmatch(word) and named)
                or (
                    named
                    and (before in lists["numbered"] or word[0] == "#" or fits or not measured)
                )
            ):
                yield True, here
            elif not measured and not _QUANTITY.fullmatch(word):
                short = awaited != "factor" and (len(word) > 2 or telling == [word])
                if fits or short or awaited == "key":
                    yield False, here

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
        return range(0)

    def _named_factor(self, words: list[str]) -> range:
        """The value after the factor's name, as in "my postcode is N1 9GU"."""
        for place, word in enumerate(words):
            if word.removesuffix("'s") in self.factor_names:
                start, skipped = (
                    place + 1,
                    self.lists["linking"] | self.factor_names | {"code", "number"},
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
        return range(0)

    def _factor(self, words: list[str], start: int) -> range:
        """The first run of words from `start` on that has the form of a second factor."""
        for first in range(start, len(words)):
            if size := self._length(words[first : first + 8]):
                return range(first, first + size)
        return range(0)

    def _length(self, words: list[str]) -> int:
        """How many of the words, from the first on, are a second factor."""
        if self._kind == "email":
            return int("@" in words[0][1:])
        if self._kind == "birth":
            sizes = range(min(5, len(words)), 0, -1)
            texts = ((n, " ".join(words[:n]).replace(" ,", ",")) for n in sizes)
            return next((size for size, text in texts if read_date(text, self._order)), 0)
        shape = " ".join(words) + " "
        if self._kind == "phone":
            match = re.match(r"(?:[+()-] |\d[\d.-]* )*\d[\d.-]* ", shape)
            return match[0].count(" ") if match and len(re.findall(r"\d", match[0])) > 5 else 0
        if self._kind == "postcode":
            return match[0].count(" ") if (match := _POSTCODE.match(shape)) else 0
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
