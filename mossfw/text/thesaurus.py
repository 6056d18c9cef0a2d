"""What the language knows about kinds of column, and which words mean the same."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, combinations
from typing import Any

from attrs import frozen

from mossfw.text.language import Language
from mossfw.text.terms import Phrase, Terms

_LEAST_FIT = 0.5


@frozen
class Attribute:
    """A kind of column, such as a weight, as `thesaurus.toml` declares it."""

    name: str
    headers: tuple[str, ...]
    """The headers that it goes by, the most usual first."""
    words: tuple[str, ...] = ()
    """How people speak of it, such as "how much"."""
    high: tuple[str, ...] = ()
    """Adjectives for a high value, as `low` has for a low one. Their comparatives follow."""
    low: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    before: tuple[str, ...] = ()
    """Words that announce a value, as "from" does an origin."""
    values: tuple[str, ...] = ()
    """Usual values, which are understood though no row has them."""
    asks: tuple[str, ...] = ()
    """The question word that asks for it: who, when or where."""
    measure: str = ""
    """What its units measure, such as money or mass."""
    better: str = "high"
    rank: int = 1
    """How much customers care, from 0 to 3. It orders an offer, and `init` may leave out a 0."""


def items(text: str) -> tuple[str, ...]:
    """The parts of a list that a language file writes as one string with commas."""
    return tuple(filter(None, map(str.strip, " ".join(text.split()).split(","))))


def _singular(words: list[str]) -> Phrase:
    return tuple(word.removesuffix("s") if len(word) > 4 else word for word in words)


class Thesaurus:
    def __init__(self, language: Language, terms: Terms) -> None:
        self._data: dict[str, Any] = language.get("thesaurus", {})
        self._synonyms: list[list[str]] = language.get("synonyms", [])
        self._comparison = language.get("linking", {}).get("comparison", ())
        lists = language.get("linking", {}).get("words", {})
        self._idle, self._vague = items(lists.get("idle", "")), items(lists.get("vague", ""))
        self._grammar = {*items(lists.get("grammar", ""))} - {"us"}
        self._terms, self._listing_of = terms, lru_cache(4096)(self._listing)

    def attribute(self, name: str) -> Attribute:
        plain = ("measure", "better", "rank")
        entry = self._data["attributes"][name]
        parts: Any = {key: part if key in plain else items(part) for key, part in entry.items()}
        return Attribute(name, **parts)

    @cached_property
    def _listings(self) -> dict[str, str]:
        """Each attribute's headers as one text."""
        return {name: own["headers"] for name, own in self._data.get("attributes", {}).items()}

    def _listing(self, header: Phrase) -> list[tuple[int, str]]:
        """The attributes that list a header, with its place in their lists."""
        longest = max(header, key=len)
        return [
            (place, name)
            for name, listed in self._listings.items()
            if longest in listed
            for place, own in enumerate(items(listed))
            if longest in own and _singular(own.split()) == header
        ]

    def attributes_of(self, header: list[str], numeric: bool) -> list[tuple[Attribute, float]]:
        """What a column may be, the likeliest first, each with a fit from 0 to 1.

        `header` is in words, and `numeric` says whether the cells are quantities. Words are not
        stemmed here: "rate", "rating" and "designation" are not "rated" or "design".
        """
        idle = [word for word in header if word not in self._idle and not word.isdigit()]
        fits: dict[str, float] = {}
        for words in map(_singular, (header, idle)):
            head = words.index("of") if "of" in words[1:] else len(words)
            for start, end in combinations(range(len(words) + 1), 2):
                if words[1:] and end - start == 1 and words[start] in self._vague:
                    continue
                for place, name in self._listing_of(words[start:end]):
                    entry = self._data["attributes"][name]
                    fit = 0.5 + 0.4 * (end - start) / len(words) + 0.1 * (start < head <= end)
                    graded = "measure" in entry or "units" in entry or "high" in entry
                    fit -= 0.3 * (numeric and not graded) + 0.1 * (
                        not numeric and ("measure" in entry or "units" in entry)
                    )
                    fits[name] = max(fit - 0.002 * place, fits.get(name, 0))
        ranked = sorted(
            (n for n in fits if fits[n] > _LEAST_FIT), key=fits.__getitem__, reverse=True
        )
        return [(self.attribute(name), fits[name]) for name in ranked[:3]]

    @cached_property
    def alike(self) -> dict[Phrase, list[Phrase]]:
        """The other ways to say each phrase."""
        found: dict[Phrase, list[Phrase]] = {}
        groups = [*map(items, self._data.get("alike", ())), *self._synonyms]
        phrase_of = self._terms.phrases(chain.from_iterable(groups)).__getitem__
        for group in groups:
            phrases = list(dict.fromkeys(filter(None, map(phrase_of, group))))
            # Customers who write "be" or "me" seldom mean Belgium or Maine.
            for at, phrase in enumerate(phrases):
                if len(phrase) > 1 or phrase[0] not in self._grammar:
                    found.setdefault(phrase, []).extend(phrases[:at] + phrases[at + 1 :])
        return found

    @cached_property
    def kinds(self) -> dict[str, tuple[list[Phrase], list[Phrase]]]:
        """By the term of a substance such as dairy: all of its names, and its kinds."""
        groups = [(items(names), items(own)) for names, own in self._data.get("kinds", {}).items()]
        phrase_of = self._terms.phrases(chain.from_iterable(chain(*groups))).__getitem__
        return {
            phrase_of(name)[0]: ([*map(phrase_of, names)], [*map(phrase_of, own)])
            for names, own in groups
            for name in names
        }

    def nouns_like(self, noun: str) -> set[Phrase]:
        """What else a table's rows are called."""
        head = noun.rpartition(" ")[2]  # A used car is a car.
        own = {self._terms.phrase(noun), self._terms.phrase(head)}
        groups = (items(group) for group in self._data.get("nouns", ()) if head[:-1] in group)
        parsed = [set(map(self._terms.phrase, group)) for group in groups]
        own.update(other for phrase in list(own) for other in self.alike.get(phrase, ()))
        return own.union(*(group for group in parsed if own & group))

    def degrees(self, adjective: str) -> Iterator[str]:
        """An adjective with its comparative and superlative."""
        yield adjective
        for pattern, replacement in self._comparison:
            if re.search(pattern, adjective):
                yield re.sub(pattern, replacement, adjective)
