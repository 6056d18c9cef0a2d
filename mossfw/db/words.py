"""A table's cells indexed by their words, to find a value from any part of it.

Cells are numbered column by column, and a search returns their numbers, sorted. So it need not
visit them: to count a column's matches, or to gather their rows, is an operation on arrays.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import accumulate, count, pairwise
from typing import Any, NamedTuple

import numpy as np

from mossfw.db.packed import Parts, narrowed
from mossfw.db.postings import (
    Groups,
    Numbers,
    between,
    common,
    distinct,
    firsts,
    grouped,
    in_groups,
)
from mossfw.text.terms import Phrase, Terms
from mossfw.text.tokens import tokenize

_CACHED = 20_000


class Cell(NamedTuple):
    """One distinct text of a column, or one item of its lists."""

    slot: str
    text: str
    phrase: Phrase
    rows: Numbers
    """Positions, which hold for this version of the table alone."""


def index_words(columns: Mapping[str, Mapping[str, Numbers]], terms: Terms) -> dict[str, Parts]:
    """The indexes of a `WordIndex`. `columns` gives, by slot, the rows that hold each text."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    texts = [text for column in columns.values() for text in column]
    spellings: list[str] = []
    said: list[int] = []
    ends = []
    for text in texts:
        each = terms.each(tokens := tokenize(text), text)
        said += map(numbers.__getitem__, filter(None, each))
        ends.append(len(said))
        if (known := len(spellings)) < len(numbers):
            own = dict(zip(each, tokens, strict=True)).items()
            spellings += [token for term, token in own if term and numbers[term] >= known]
    words = {"numbers": dict(numbers), "spellings": spellings, "terms": "\n".join([*numbers, ""])}
    cells = {"texts": texts, "columns": {slot: len(column) for slot, column in columns.items()}}
    rows = grouped([rows for column in columns.values() for rows in column.values()])
    return {"words": words, "cells": cells | rows} | _postings(said, ends, len(numbers))


def _postings(said: list[int], ends: list[int], terms: int) -> dict[str, Any]:
    """For each term, the cells that hold it; and, sorted by the term that follows, where it is."""
    own, sizes = np.array(said, np.intp), np.diff([0, *ends]).astype(np.intp)
    cells = np.arange(len(ends)).repeat(sizes)
    held = np.sort(own * len(ends) + cells)
    holders, held = np.divmod(held[firsts(held)], len(ends) or 1)
    at = (cells[1:] == cells[:-1]).nonzero()[0]
    at = at[(own[at] * terms + own[at + 1]).argsort(kind="stable")]
    places = at - (sizes.cumsum() - sizes)[cells[at]]
    return {
        "holders": in_groups(held, np.bincount(holders, minlength=terms)),
        "pairs": in_groups(cells[at], np.bincount(own[at], minlength=terms))
        | {"following": narrowed(own[at + 1]), "places": narrowed(places)},
    }


class WordIndex:
    def __init__(self, indexes: Mapping[str, Parts], terms: Terms, slots: Iterable[str]) -> None:
        """`indexes` are those of `index_words`."""
        self.terms, self._words, self._pairs = terms, indexes["words"], indexes["pairs"]
        self.numbers: Mapping[str, int] = self._words["numbers"]
        """The table's terms, numbered."""
        self._holders, pairs = Groups(indexes["holders"]), self._pairs
        self._starts, self._following = pairs["starts"].data, pairs["following"].data
        self._paired = pairs["items"].data
        self.texts: Sequence[str] = indexes["cells"]["texts"]
        self.rows = Groups(indexes["cells"])
        """The rows of each cell."""
        columns = indexes["cells"]["columns"]
        self._slots, self._ends = list(columns), list(accumulate(columns.values()))
        spans = map(range, [0, *self._ends], self._ends)
        self.columns = dict.fromkeys(slots, range(0)) | dict(zip(columns, spans, strict=False))
        """The numbers of each slot's cells."""
        self.cell = lru_cache(_CACHED)(self._cell)

    def _cell(self, number: int) -> Cell:
        slot, text = self._slots[bisect_right(self._ends, number)], self.texts[number]
        return Cell(slot, text, self.terms.phrase(text), self.rows[number])

    def spelling(self, term: str) -> str:
        """A word of the table that has the term."""
        return self._words["spellings"][self.numbers[term]]

    def ending_in(self, term: str) -> Iterator[str]:
        """The table's terms that end in one."""
        terms = self._words["terms"]
        for found in re.finditer(re.escape(term + "\n"), terms):
            yield terms[terms.rfind("\n", 0, found.start()) + 1 : found.end() - 1]

    def by_slot(self, cells: Numbers) -> list[tuple[str, Numbers]]:
        """Some cells, column by column."""
        found, start, size = [], 0, len(cells)
        while start < size:
            column = bisect_right(self._ends, cells[start])
            end = bisect_left(cells, self._ends[column], start)
            found.append((self._slots[column], cells[start:end]))
            start = end
        return found

    def holding(self, phrase: Phrase, among: range | None = None) -> Numbers:
        """The cells, of all or among some, that hold all of the terms, in any order."""
        postings = []
        for term in phrase:
            if (number := self.numbers.get(term)) is None:
                return ()
            cells = self._holders[number]
            if not (cells := cells if among is None else between(cells, among)):
                return ()
            postings.append(cells)
        if len(postings) == 1:
            return cells
        return reduce(common, sorted(postings, key=len)) if postings else ()

    def together(self, phrase: Phrase, among: range | None = None) -> Numbers:
        """The cells in which the terms stand side by side, in their order."""
        if len(phrase) < 2:
            return self.holding(phrase, among)
        spans = []
        for first, second in pairwise(phrase):
            if not (span := self._pair(first, second)):
                return ()
            spans.append(span)
        cells = self._in_a_row(spans) if spans[1:] else self._paired[spans[0]]
        return distinct(cells if among is None else between(cells, among))

    def _in_a_row(self, pairs: list[slice]) -> Numbers:
        """The cells in which some pairs agree on where their phrase would start."""
        cells, places = self._pairs["items"], self._pairs["places"]
        starts = [
            (cells[span].astype(np.int64) << 32) + places[span] - step
            for step, span in enumerate(pairs)
        ]
        agreed, *others = sorted(starts, key=len)
        for other in others:
            agreed = agreed[other.take(other.searchsorted(agreed), mode="clip") == agreed]
        return (agreed >> 32).data

    def side_by_side(self, first: str, second: str) -> Numbers:
        """The cells in which one term follows another, each as often as it does."""
        span = self._pair(first, second)
        return self._paired[span] if span else ()

    def _pair(self, first: str, second: str) -> slice | None:
        own, other = self.numbers.get(first), self.numbers.get(second)
        if own is None or other is None:
            return None
        end, following = self._starts[own + 1], self._following
        start = bisect_left(following, other, self._starts[own], end)
        if start == end or following[start] != other:
            return None
        return slice(start, bisect_right(following, other, start, end))

    def matching(self, text: str, slot: str | None = None, title: str = "") -> list[Numbers]:
        """The cells with the text's words together or, if there is none, apart, in some lists.

        In the slot `title`, words other than numbers may always stand apart. "No case included"
        does not count as having "case".
        """
        phrase = self.terms.phrase(text)
        among = None if slot is None else self.columns[slot]
        found = [self.together(phrase, among)]
        if phrase[1:] and title and all(len(term) > 2 and term.isalpha() for term in phrase):
            found.append(self.holding(phrase, self.columns[title]))
        if phrase[1:] and not any(found):
            found = [self.holding(phrase, among)]
        denied = {n for no in self.terms.denials for n in self.together((no, *phrase), among)}
        if denied and phrase and phrase[0].isalpha():
            found = [[cell for cell in cells if cell not in denied] for cells in found]
        return list(filter(None, found))
