"""The cells other than descriptions, and the domain's own values, by the words that name them."""

import re
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from mossfw.db.packed import Parts
from mossfw.db.words import Cell, WordIndex
from mossfw.linking import tagger
from mossfw.linking.profile import Profile
from mossfw.sheets.headers import header_words
from mossfw.text.terms import Phrase, unaccented
from mossfw.text.tokens import tokenize

ROOT = 6
"""Terms that share this many first letters may be forms of one word."""
_LONGEST_VALUE, _FEW_VALUES, _CACHED = 12, 40, 20_000
_NO_PART_OF_A_WORD = re.compile(r"[^\w.]")


class ShortCells:
    """Cells are numbered table after table, and then come those that only the domain has."""

    def __init__(self, profile: Profile, indexes: Sequence[WordIndex]) -> None:
        self._profile, self._terms, self._indexes = profile, profile.terms, indexes
        self._starts = [0, *accumulate(len(index.texts) for index in indexes)]
        self._in_header = {
            name: set(self._terms.phrase(" ".join(header_words(column.slot.column))))
            for name, column in profile.columns.items()
        }
        self._in_headers = set[str]().union(*self._in_header.values())
        self._parts = parts = profile.knowledge.indexes.get("short_cells", self._build)
        self._whole = parts["whole"]
        self.forms: Container[str] = self._whole
        """The words of each of them, run together."""
        self._declared = parts["declared"]
        self.links: Mapping[str, int] = parts["links"]
        """The strongest link of each of their terms."""
        self.kin: Mapping[str, Sequence[str]] = parts["kin"]
        """Those terms by their first letters."""
        self.kinds: Sequence[str] = parts["kinds"]
        """The last words of the values that sort the rows into a few kinds."""
        self.declared_pairs = {pair for cell in self._declared for pair in pairwise(cell[4])}
        """The terms that stand side by side in a synonym."""
        self._cells = lru_cache(_CACHED)(lambda form: [*map(self._cell, self._whole[form])])

    def called(self, form: str) -> Sequence[Cell]:
        """The cells whose words run together are these, so "guest house" finds `guesthouse`."""
        return self._cells(form) if form in self._whole else ()

    def may_hold(self, term: str) -> bool:
        return term in self.links or term in self._in_headers

    def starting_with(self, letter: str) -> Mapping[str, str]:
        """The term of each word that a slip may be of, if it has that first letter."""
        return self._parts[f"initial {letter}"] if letter in self._parts["initials"] else {}

    def _cell(self, number: int) -> Cell:
        for index, start, end in zip(self._indexes, self._starts, self._starts[1:], strict=False):
            if number < end:
                return index.cell(number - start)
        slot, text, phrase, source, _ = self._declared[number - self._starts[-1]]
        return Cell(slot, text, tuple(phrase), () if source is None else self._cell(source).rows)

    def _build(self) -> Parts:
        profile, terms = self._profile, self._terms
        self._whole, self._declared = {}, []
        self._links: dict[str, int] = {}
        short = [
            (start + number, slot, index.texts[number])
            for index, start in zip(self._indexes, self._starts, strict=False)
            for slot, numbers in index.columns.items()
            if not profile.columns[slot].prose
            for number in numbers
        ]
        for number, slot, text in short:
            self._add(number, slot, text, terms.phrase(text))
        for name in profile.columns:
            self._add_declared(name)
        kin: dict[str, list[str]] = {}
        for term in self._links:
            kin.setdefault(term[:ROOT], []).append(term)
        kinds = {
            term
            for slot, values in profile.knowledge.values.items()
            if profile.columns[slot].slot.kind == "choice" and len(values) <= _FEW_VALUES
            for value in values
            for term in terms.phrase(value)[-1:]
        }
        by_initial: dict[str, dict[str, str]] = {}
        for word in dict.fromkeys(tokenize(" ".join([text for _, _, text in short]))):
            if word.isalpha() and (term := terms.term(word)):
                by_initial.setdefault(term[0], {})[unaccented(word)] = term
        return {
            "whole": self._whole,
            "declared": self._declared,
            "links": self._links,
            "kin": kin,
            "kinds": sorted(kinds),
            "initials": "".join(by_initial),
        } | {f"initial {letter}": words for letter, words in by_initial.items()}

    def _add(self, number: int, slot: str, text: str, phrase: Phrase) -> None:
        links, is_name = self._links, self._profile.is_name(slot)
        for term in phrase:
            if is_name:
                links.setdefault(term, tagger.IN_NAME)
            # The words of "Wet Grip C" under `wet_grip` name the column, and are no wish.
            elif term not in self._in_header[slot]:
                links[term] = tagger.IN_VALUE
        if 0 < len(phrase) <= _LONGEST_VALUE:
            forms = ["".join(phrase), _NO_PART_OF_A_WORD.sub("", unaccented(text.lower()))]
            if is_name and "(" in text:
                forms.append("".join(self._terms.phrase(text.partition("(")[0])))
            for form in dict.fromkeys(forms):
                self._whole.setdefault(form, []).append(number)

    def _add_synonym(self, slot: str, text: str, source: int | None, said: str) -> None:
        """Another way to say a text, which the rows of the cell `source` have."""
        phrase = self._terms.phrase(said)
        self._declared.append((slot, text, phrase, source, phrase))
        self._add(self._starts[-1] + len(self._declared) - 1, slot, said, phrase)

    def _add_declared(self, name: str) -> None:
        """Values that the domain or the language knows of, though no row may have them."""
        column = self._profile.columns[name]
        slot = column.slot
        if slot.kind not in ("choice", "name", "flag"):
            return
        # A header such as "Full-time/Part-time" spells out the cells F and P.
        for part in slot.column.split("/") if "/" in slot.column else ():
            words = [w for w in header_words(part) if w not in self._profile.lists["idle"]]
            for number in self._held(name, part[:1].lower()):
                self._add_synonym(name, self._cell(number).text, number, " ".join(words))
        usual = column.attribute.values if slot.open and slot.kind == "choice" else ()
        for value in (*slot.values, *slot.synonyms, *usual):
            phrase = self._terms.phrase(value)
            held = next(iter(self._held(name, "".join(phrase))), None)
            if held is None and value in slot.synonyms and self._is_a_part(name, value):
                continue
            new = held is None and slot.kind != "flag"
            if new and not (value in usual and self._has(name, phrase)):
                number = self._starts[-1] + len(self._declared)
                self._whole.setdefault("".join(phrase), []).append(number)
                self._declared.append((name, value, phrase, None, ()))
            text = value if held is None else self._cell(held).text
            for synonym in slot.synonyms.get(value, ()):
                self._add_synonym(name, text, held, synonym)

    def nicknames(self) -> dict[Phrase, list[Phrase]]:
        """What each synonym for a part of a value stands for: "strat" for "Stratocaster"."""
        phrase = self._terms.phrase
        return {
            phrase(synonym): [phrase(value)]
            for name, column in self._profile.columns.items()
            for value, synonyms in column.slot.synonyms.items()
            if not self._held(name, "".join(phrase(value))) and self._is_a_part(name, value)
            for synonym in synonyms
        }

    def _is_a_part(self, slot: str, value: str) -> bool:
        column = self._profile.columns[slot].slot
        is_declared = column.kind == "flag" or value in column.values
        return not is_declared and self._has(slot, self._terms.phrase(value))

    def _held(self, slot: str, form: str) -> list[int]:
        return [number for number in self._whole.get(form, ()) if self._cell(number).slot == slot]

    def _has(self, slot: str, phrase: Phrase) -> bool:
        ways = (phrase, *self._profile.thesaurus.alike.get(phrase, ()))
        indexes = [index for index in self._indexes if slot in index.columns]
        return any(index.holding(way, index.columns[slot]) for way in ways for index in indexes)
