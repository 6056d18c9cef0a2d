"""A small parser for phrases that have a value, such as dates.

A rule is a pattern and a function. A pattern's items are separated by spaces: `a|b` is either,
`a?` is optional, and `$` matches where a phrase may end, without taking a word. An item in capitals
is another symbol or a class of words, and hands its value to the function.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

Rules = Mapping[str, Mapping[str, Callable[..., Any] | None]]
"""Each symbol's patterns. One without a function matches a phrase that has no single value."""

BOUNDARY = "$"
# No real phrase has more terms, and a longer one would nest too deeply to evaluate.
_LONGEST = 30
_MOST_REMEMBERED = 20_000


class Term(NamedTuple):
    """A word, or several that make one number."""

    start: int
    end: int
    tags: Mapping[str, Any]
    """The word itself and its classes, each with its value."""


class Node(NamedTuple):
    build: Callable[..., Any] | None
    parts: tuple[Any, ...]

    def value(self, setting: Any) -> Any:
        """Raises ValueError if the phrase, or a part of it, has no single value."""
        if self.build is None:
            raise ValueError("The phrase is vague.")
        parts = (part.value(setting) if isinstance(part, Node) else part for part in self.parts)
        return self.build(setting, *parts)


class _Item(NamedTuple):
    names: list[str]
    optional: bool
    valued: bool
    starts: set[str]
    """The tags that it can start with."""


class Parser:
    def __init__(self, rules: Rules) -> None:
        self._rules = {
            symbol: [(list(map(_item, text.split())), build) for text, build in patterns.items()]
            for symbol, patterns in rules.items()
        }
        self._indexes: dict[str, dict[str, list[int]]] = {}
        names: set[str] = set()
        for items, _ in chain.from_iterable(self._rules.values()):
            for item in items:
                item.starts.update(*map(self._first_tags, item.names))
                names.update(item.names)
        self.names = frozenset(names)
        """The tags and symbols that the rules name. No other tag bears on a match."""

    def _first_tags(self, name: str) -> Iterable[str]:
        return self.starters(name) if name in self._rules else (name,)

    def starters(self, symbol: str) -> dict[str, list[int]]:
        """The numbers of a symbol's rules, by each tag that they can start with."""
        if symbol not in self._indexes:
            index: dict[str, list[int]] = {}
            for number, (items, _) in enumerate(self._rules[symbol]):
                for names, optional, _, _ in items:
                    for name in names:
                        for tag in self._first_tags(name):
                            index.setdefault(tag, []).append(number)
                    if not optional:
                        break
            self._indexes[symbol] = index
        return self._indexes[symbol]

    def parse(
        self, symbol: str, terms: Sequence[Term], start: int, memo: dict[tuple[str, int], Any]
    ) -> dict[int, Node]:
        """The symbol's matches from a term on, by where they end. The earlier rule wins a tie."""
        if (found := memo.get((symbol, start))) is not None:
            return found
        found = memo[symbol, start] = {}
        index, rules = self.starters(symbol), self._rules[symbol]
        for number in sorted({n for tag in terms[start].tags for n in index.get(tag, ())}):
            items, build = rules[number]
            paths: list[tuple[int, tuple[Any, ...]]] = [(start, ())]
            for item in items:
                if not (paths := self._advance(paths, item, terms, memo)):
                    break
            for end, parts in paths:
                if end - start <= _LONGEST:
                    found.setdefault(end, Node(build, parts))
        return found

    def _advance(
        self,
        paths: list[tuple[int, tuple[Any, ...]]],
        item: _Item,
        terms: Sequence[Term],
        memo: dict[tuple[str, int], Any],
    ) -> list[tuple[int, tuple[Any, ...]]]:
        """Each path's continuations over one item. A path is a position and the values so far."""
        names, optional, valued, starts = item
        further = []
        for place, parts in paths:
            tags = terms[place].tags if place < len(terms) else {BOUNDARY: None}
            for name in () if starts.isdisjoint(tags) else names:
                if name in tags:
                    step = name != BOUNDARY
                    further.append((place + step, (*parts, tags[name]) if valued else parts))
                elif name in self._rules and not self.starters(name).keys().isdisjoint(tags):
                    for end, node in self.parse(name, terms, place, memo).items():
                        further.append((end, (*parts, node)))
            if optional:
                further.append((place, (*parts, None) if valued else parts))
        return further


class Match(NamedTuple):
    symbol: str
    length: int
    vague: bool


class _Watched(list[Term]):
    """Terms that note how many of them the parser has looked at."""

    seen = 1

    def __getitem__(self, place: Any) -> Any:
        if place >= self.seen:
            self.seen = place + 1
        return list.__getitem__(self, place)


class Recognizer:
    """Finds where symbols match, without their values.

    That depends only on the tags of the terms that the parser looks at, which "at 7 pm" and
    "at 8 pm" share, so the matches are remembered in a trie of those tags.
    """

    def __init__(self, parser: Parser, symbols: Iterable[str]) -> None:
        self._parser, self._symbols = parser, list(symbols)
        self._trie: dict[frozenset[str], Any] = {}
        self._size = 0

    def matches(self, terms: Sequence[Term]) -> list[list[Match]]:
        """For each term, the matches that start at it."""
        terms = [*terms, Term(0, 0, {BOUNDARY: None})]
        shapes = [self._parser.names.intersection(term.tags) for term in terms]
        found = []
        for start in range(len(terms) - 1):
            node: Any = self._trie
            place = start
            while isinstance(node, dict):
                node, place = node.get(shapes[place]), place + 1
            found.append(self._learn(terms[start:], shapes[start:]) if node is None else node)
        return found

    def _learn(self, terms: list[Term], shapes: list[frozenset[str]]) -> list[Match]:
        watched, memo = _Watched(terms), dict[tuple[str, int], Any]()
        matches = [
            Match(symbol, end, node.build is None)
            for symbol in self._symbols
            for end, node in self._parser.parse(symbol, watched, 0, memo).items()
        ]
        self._size += watched.seen
        if self._size > _MOST_REMEMBERED:
            self._trie, self._size = {}, 0
        *path, last = shapes[: watched.seen]
        reduce(lambda node, shape: node.setdefault(shape, {}), path, self._trie)[last] = matches
        return matches


def _item(text: str) -> _Item:
    names = text.removesuffix("?").split("|")
    return _Item(names, text.endswith("?"), names[0].isupper(), set())


def same(setting: Any, value: Any) -> Any:
    """The function of a rule whose value is that of its one part."""
    return value
