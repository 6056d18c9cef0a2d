"""A table's cells indexed by their words, to find a value from any part of it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from mossfw.text.terms import Phrase, Terms, holds, kept
from mossfw.text.tokens import tokenize


class Cell(NamedTuple):
    """One distinct text of a column, or one item of its lists."""

    slot: str
    text: str
    phrase: Phrase
    rows: Sequence[int]
    """Numbers that hold for this index alone. `key_of` gives a row's lasting key."""


class WordIndex:
    def __init__(
        self,
        columns: Mapping[str, Mapping[str, Sequence[int]]],
        terms: Terms,
        key_of: Callable[[int], str],
    ) -> None:
        """`columns` gives, for each slot, the rows that hold each of its texts."""
        self.terms, self.key_of = terms, key_of
        self.cells: list[Cell] = []
        self.spelling: dict[str, str] = {}
        """A word of the table for each term."""
        self._postings: dict[str, list[int]] = {}
        for slot, texts in columns.items():
            for text, positions in texts.items():
                tokens = tokenize(text)
                each = terms.each(tokens, text)
                for term, token in dict(zip(each, tokens, strict=True)).items():
                    if term in self._postings:
                        self._postings[term].append(len(self.cells))
                    elif term:
                        self._postings[term], self.spelling[term] = [len(self.cells)], token
                self.cells.append(Cell(slot, text, kept(each, tokens), positions))

    def __contains__(self, term: str) -> bool:
        return term in self._postings

    def holding(self, terms: Iterable[str]) -> list[Cell]:
        """The cells that hold all of the terms, in any order."""
        postings = sorted((self._postings.get(term, []) for term in terms), key=len)
        if len(postings) < 2:
            return [self.cells[number] for numbers in postings for number in numbers]
        return [self.cells[n] for n in sorted(set(postings[0]).intersection(*postings[1:]))]

    def matching(self, text: str, slot: str | None = None, title: str = "") -> list[Cell]:
        """The cells with the text's words together or, if there is none, apart.

        In the slot `title`, words other than numbers may always stand apart.
        """
        phrase = self.terms.phrase(text)
        cells = [cell for cell in self.holding(phrase) if slot in (None, cell.slot)]
        free = title if all(len(term) > 2 and term.isalpha() for term in phrase) else ""
        return [cell for cell in cells if cell.slot == free or holds(cell.phrase, phrase)] or cells
