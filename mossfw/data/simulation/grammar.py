"""The phrase bank's pattern language, which `docs/phrase-bank.md` describes."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any

from mossfw.errors import DataError

Pattern = tuple["str | _Hole | _Call | list[Pattern]", ...]
"""Parts in order. A list is a choice among patterns."""

_SYMBOL = re.compile(r"\{\w+\}|<\w+>|[(\[|\])]|[^(\[|\]){<]+|.")
_WEIGHT = re.compile(r"(\d+)\* ")
_CLOSER = {"(": ")", "[": "]"}
_INHERITED = "..."
_HELD_OUT_EVERY = 6


class _Hole(str):
    """`{name}`: text that the caller supplies."""


class _Call(str):
    """`<name>`: another rule."""


def lines(patterns: str | Sequence[str]) -> list[str]:
    """A rule is written as a list, or as one string with a pattern on each line."""
    found = patterns.splitlines() if isinstance(patterns, str) else patterns
    return [line.strip() for line in found if line.strip()]


def partition(patterns: str | Sequence[str], held_out: bool) -> list[str]:
    """The patterns kept for evaluation, or all the others. A short rule serves both whole.

    A weight marks a way of speaking too common to withhold from training.
    """
    everything = lines(patterns)
    unweighted = [line for line in everything if not _WEIGHT.match(line)]
    unweighted.sort(key=lambda line: zlib.crc32(line.encode()))
    reserved = unweighted[: len(everything) // _HELD_OUT_EVERY]
    if held_out and reserved:
        return reserved
    return [line for line in everything if line not in reserved]


@cache
def _parse(line: str) -> Pattern:
    return (_choice(iter(_SYMBOL.findall(line)), "", line),)


def _choice(symbols: Iterator[str], closer: str, line: str) -> list[Pattern]:
    options: list[list[Any]] = [[]]
    for symbol in symbols:
        if symbol == closer:
            break
        if symbol in _CLOSER:
            inner = _choice(symbols, _CLOSER[symbol], line)
            options[-1].append(inner + [()] * len(inner) if symbol == "[" else inner)
        elif symbol == "|":
            options.append([])
        elif symbol in (")", "]", "{", "<"):
            raise DataError(f"The phrase pattern {line!r} has a stray {symbol!r}.")
        elif symbol[0] in "{<":
            options[-1].append((_Hole if symbol[0] == "{" else _Call)(symbol[1:-1]))
        else:
            options[-1].append(symbol)
    else:
        if closer:
            raise DataError(f"The phrase pattern {line!r} lacks a closing {closer!r}.")
    return [tuple(option) for option in options]


def _literal(text: str) -> Pattern:
    return tuple(
        _Hole("value") if part == "{value}" else part for part in re.split(r"(\{value\})", text)
    )


class Grammar:
    """Named rules. Adding to a grammar makes a new one, so each column can have its own."""

    def __init__(self, rules: Mapping[str, list[Pattern]] | None = None) -> None:
        self._rules = dict(rules or {})

    def __contains__(self, rule: str) -> bool:
        return bool(self._rules.get(rule))

    def layer(self, rules: Mapping[str, str | Sequence[str]]) -> "Grammar":
        """Replace rules. The pattern `...` stands for the rule that was there before."""
        layered = Grammar(self._rules)
        for name, patterns in rules.items():
            options: list[Pattern] = []
            for line in lines(patterns):
                weight = _WEIGHT.match(line)
                text, copies = (line[weight.end() :], int(weight[1])) if weight else (line, 1)
                if text != _INHERITED:
                    options += [_parse(text)] * copies
                elif name in self:
                    options += [(self._rules[name],)] * copies
            layered._rules[name] = options
        return layered

    def including(self, rule: str, texts: Iterable[str]) -> "Grammar":
        """Give half of a rule to a domain's own texts, in which only `{value}` is special."""
        options = [_literal(text) for text in texts]
        if not options:
            return self
        if rule in self:
            options = [(options,), (self._rules[rule],)]
        return Grammar(self._rules | {rule: options})

    def say(self, rule: str, rng: Random, **holes: str) -> str:
        parts: list[str] = []
        try:
            self._expand(self._rules[rule], rng.random, holes, parts)
        except KeyError as error:
            raise DataError(
                f"The phrase bank cannot say {rule!r}: {error} is not defined there."
                " See docs/phrase-bank.md for the rules and the holes that each is given."
            ) from error
        return "".join(parts)

    def _expand(
        self,
        options: list[Pattern],
        draw: Callable[[], float],
        holes: Mapping[str, str],
        parts: list[str],
    ) -> None:
        for part in options[int(draw() * len(options))] if options else ():
            if type(part) is str:
                parts.append(part)
            elif isinstance(part, list):
                self._expand(part, draw, holes, parts)
            elif type(part) is _Call:
                self._expand(self._rules[part], draw, holes, parts)
            else:
                parts.append(holes[part])
