"""A small parser for phrases that have a value, such as dates.

A rule is a pattern and a function. A pattern's items are separated by spaces: `a|b` is either,
`a?` is optional, and `$` matches where a phrase may end, without taking a word. An item in capitals
is another symbol or a class of words, and hands its value to the function.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

Rules = Mapping[str, Mapping[str, Callable[..., Any] | None]]
"""Each symbol's patterns. One without a function matches a phrase that has no single value."""

BOUNDARY = "$"
# No real phrase has more terms, and a longer one would nest too deeply to evaluate.
_LONGEST = 30
_MOST_REMEMBERED = 20_000
_END = frozenset([BOUNDARY])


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


class _Item:
    __slots__ = ("names", "optional", "starts", "valued")

    def __init__(self, text: str) -> None:
        self.names = text.removesuffix("?").split("|")
        self.optional, self.valued = text.endswith("?"), self.names[0].isupper()
        self.starts: set[str] = set()
        """The tags that it can start with."""


_Pattern = tuple[_Item, ...]
_Shape = frozenset[str]


class Parser:
    def __init__(self, rules: Rules) -> None:
        item = cache(_Item)
        self.rules = {
            symbol: [(tuple(map(item, text.split())), build) for text, build in patterns.items()]
            for symbol, patterns in rules.items()
        }
        self._indexes: dict[str, dict[str, list[int]]] = {}
        names: set[str] = set()
        for own in {i for items, _ in chain.from_iterable(self.rules.values()) for i in items}:
            own.starts.update(*map(self._first_tags, own.names))
            names.update(own.names)
        self.names = frozenset(names)
        """The tags and symbols that the rules name. No other tag bears on a match."""

    def _first_tags(self, name: str) -> Iterable[str]:
        return self.starters(name) if name in self.rules else (name,)

    def starters(self, symbol: str) -> dict[str, list[int]]:
        """The numbers of a symbol's rules, by each tag that they can start with."""
        if symbol not in self._indexes:
            index: dict[str, list[int]] = {}
            for number, (items, _) in enumerate(self.rules[symbol]):
                for item in items:
                    for name in item.names:
                        for tag in self._first_tags(name):
                            index.setdefault(tag, []).append(number)
                    if not item.optional:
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
        index, rules = self.starters(symbol), self.rules[symbol]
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
        names, optional, valued, starts = item.names, item.optional, item.valued, item.starts
        further = []
        for place, parts in paths:
            tags = terms[place].tags if place < len(terms) else {BOUNDARY: None}
            for name in () if starts.isdisjoint(tags) else names:
                if name in tags:
                    step = name != BOUNDARY
                    further.append((place + step, (*parts, tags[name]) if valued else parts))
                elif name in self.rules and not self.starters(name).keys().isdisjoint(tags):
                    for end, node in self.parse(name, terms, place, memo).items():
                        further.append((end, (*parts, node)))
            if optional:
                further.append((place, (*parts, None) if valued else parts))
        return further


class Match(NamedTuple):
    symbol: str
    length: int
    vague: bool


class _Prefix(dict[_Shape, Any]):
    """What is known after some terms, and by each next term's tags the longer prefixes."""

    __slots__ = ("matches", "open")

    def __init__(self, open: Iterable[tuple[int, _Pattern]], matches: dict[Match, int]) -> None:
        self.open = open
        """Each rule that may still match, by its number, with what is left of its pattern."""
        self.matches = matches
        """With the numbers of their rules."""


class Recognizer:
    """Finds where symbols match, without their values.

    That depends only on the terms' tags, which "at 7 pm" and "at 8 pm" share. So all rules are
    advanced together, a term at a time, and each step is remembered in a trie of tags.
    """

    def __init__(self, parser: Parser, symbols: Iterable[str]) -> None:
        self._parser = parser
        self._rules = [(symbol, *rule) for symbol in symbols for rule in parser.rules[symbol]]
        self._forget()

    def _forget(self) -> None:
        self._trie = _Prefix([(n, rule[1]) for n, rule in enumerate(self._rules)], {})
        self._begun: dict[tuple[str, _Shape], list[_Pattern]] = {}
        self._size = 0

    def matches(self, terms: Sequence[Term]) -> list[list[Match]]:
        """For each term, the matches that start at it, those of earlier rules first."""
        named = self._parser.names.intersection
        shapes = [*[named(term.tags) for term in terms], _END]
        if self._size > _MOST_REMEMBERED:
            self._forget()
        found, trie = [], self._trie
        for start in range(len(terms)):
            node: Any = trie
            place = start
            while type(node) is _Prefix:
                shape = shapes[place]
                if shape not in node:
                    node[shape] = self._step(node, shape, place - start)
                node, place = node[shape], place + 1
            found.append(node)
        return found

    def _step(self, prefix: _Prefix, shape: _Shape, length: int) -> _Prefix | list[Match]:
        """The prefix with one more term or, if no rule takes that, all of its matches."""
        ended: dict[str, int] = {}
        still: dict[tuple[int, _Pattern], None] = {}
        for number, pattern in prefix.open:
            if pattern and not pattern[0].optional and shape.isdisjoint(pattern[0].starts):
                continue
            if self._take(pattern, shape, left := list[_Pattern]()):
                ended.setdefault(self._rules[number][0], number)
            for rest in left if length < _LONGEST else ():
                still[number, rest] = None
        new = {Match(s, length, self._rules[n][2] is None): n for s, n in ended.items()}
        matches = new | prefix.matches
        self._size += 1 + len(still) // 20
        return _Prefix(still, matches) if still else sorted(matches, key=matches.__getitem__)

    def _take(self, pattern: _Pattern, shape: _Shape, left: list[_Pattern]) -> bool:
        """Adds what may be left of a pattern after a term. Returns whether it may end before it."""
        for after, item in enumerate(pattern, 1):
            skipped = item.optional
            for name in () if item.starts.isdisjoint(shape) else item.names:
                if name == BOUNDARY:
                    skipped = skipped or name in shape
                elif name in shape:
                    left.append(pattern[after:])
                elif name in self._parser.rules:
                    rest = pattern[after:]
                    left += [own + rest for own in self._begin(name, shape)]
            if not skipped:
                return False
        return True

    def _begin(self, symbol: str, shape: _Shape) -> list[_Pattern]:
        """What may be left of a symbol's patterns after their first term."""
        if (left := self._begun.get((symbol, shape))) is None:
            index, rules, left = self._parser.starters(symbol), self._parser.rules[symbol], []
            for number in sorted({n for tag in shape for n in index.get(tag, ())}):
                self._take(rules[number][0], shape, left)
            left = self._begun[symbol, shape] = list(dict.fromkeys(left))
        return left


def same(setting: Any, value: Any) -> Any:
    """The function of a rule whose value is that of its one part."""
    return value
