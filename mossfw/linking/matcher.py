"""Finds the cells that some words may mean: whole values, parts of them, or descriptions."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from mossfw.db.words import Cell
from mossfw.linking import tagger
from mossfw.linking.headers import Headers
from mossfw.linking.profile import Profile
from mossfw.sheets.headers import header_words
from mossfw.text.terms import Phrase, holds, unaccented
from mossfw.text.tokens import tokenize

WHOLE, TOGETHER, APART, PROSE = 1.0, 0.8, 0.7, 0.5
"""How strongly words match a cell."""
_REPHRASED, _REPAIRED = 0.95, 0.9
_LONGEST_VALUE, _ROOT = 12, 6
_FEW_VALUES = 40
_CACHED = 20_000
_MOST_COMPOUNDS = 5


class Match(NamedTuple):
    """The cells of one column that match equally well."""

    slot: str
    kind: float
    cells: list[Cell]
    rows: int
    phrase: Phrase
    """The table's terms, which a synonym or a slip makes other than the user's."""
    trust: float


class Matcher:
    def __init__(self, profile: Profile) -> None:
        self._profile, self._terms = profile, profile.terms
        self._indexes = [table.cells.words for table in profile.knowledge.tables.values()]
        self._alike = profile.thesaurus.alike
        self._whole: dict[str, list[Cell]] = {}
        """Short cells by their words run together, so that "guest house" finds `guesthouse`."""
        self.pairs: set[tuple[str, str]] = set()
        """The terms that stand side by side in some short cell."""
        self._short: dict[str, int] = {}
        """The strongest link of each term that some cell other than a description has."""
        self._in_header = {
            name: set(self._terms.phrase(" ".join(header_words(column.slot.column))))
            for name, column in profile.columns.items()
        }
        for index in self._indexes:
            for cell in index.cells:
                if not profile.columns[cell.slot].prose:
                    self._add(cell)
        for column in profile.columns.values():
            self._add_declared(column.slot.name)
        self.headers = Headers(profile)
        self._kin: dict[str, list[str]] = {}
        for term in self._short:
            self._kin.setdefault(term[:_ROOT], []).append(term)
        self._kinds = {
            term
            for slot, values in profile.knowledge.values.items()
            if profile.columns[slot].slot.kind == "choice" and len(values) <= _FEW_VALUES
            for value in values
            for term in self._terms.phrase(value)[-1:]
        }
        """The last words of the values that sort the rows into a few kinds."""
        self.matches = lru_cache(_CACHED)(self._matches)
        self.link = lru_cache(_CACHED)(self._link)
        self.retyped = lru_cache(_CACHED)(self._retyped)
        self.repaired = lru_cache(_CACHED)(self._repaired)

    def _add(self, cell: Cell, said: str = "") -> None:
        is_name = self._profile.columns[cell.slot].slot.kind == "name"
        link = tagger.IN_NAME if is_name else tagger.IN_VALUE
        # The words of "Wet Grip C" under `wet_grip` name the column, and are no wish.
        for term in (t for t in cell.phrase if is_name or t not in self._in_header[cell.slot]):
            self._short[term] = max(link, self._short.get(term, 0))
        self.pairs.update(pairwise(cell.phrase))
        if 0 < len(cell.phrase) <= _LONGEST_VALUE:
            text = said or cell.text
            forms = {"".join(cell.phrase), re.sub(r"[^\w.]", "", unaccented(text.lower()))}
            if is_name and "(" in text:
                forms.add("".join(self._terms.phrase(text.partition("(")[0])))
            for form in forms:
                self._whole.setdefault(form, []).append(cell)

    def _add_declared(self, name: str) -> None:
        """Values that the domain or the language knows of, though no row may have them."""
        column = self._profile.columns[name]
        slot = column.slot
        if slot.kind not in ("choice", "name", "flag"):
            return
        # A header such as "Full-time/Part-time" spells out the cells F and P.
        for part in slot.column.split("/") if "/" in slot.column else ():
            for cell in self._whole.get(part[:1].lower(), []):
                words = [w for w in header_words(part) if w not in self._profile.lists["idle"]]
                if cell.slot == name:
                    self._add(
                        cell._replace(phrase=self._terms.phrase(said := " ".join(words))), said
                    )
        usual = column.attribute.values if slot.open and slot.kind == "choice" else ()
        for value in (*slot.values, *slot.synonyms, *usual):
            phrase = self._terms.phrase(value)
            held = [cell for cell in self._whole.get("".join(phrase), ()) if cell.slot == name]
            cell = held[0] if held else Cell(name, value, phrase, ())
            if (
                not held
                and slot.kind != "flag"
                and not (value in usual and self._has(name, phrase))
            ):
                self._whole.setdefault("".join(phrase), []).append(cell)
            for synonym in slot.synonyms.get(value, ()):
                self._add(cell._replace(phrase=self._terms.phrase(synonym)), synonym)

    def _has(self, slot: str, phrase: Phrase) -> bool:
        ways = (phrase, *self._alike.get(phrase, ()))
        return any(cell.slot == slot for w in ways for i in self._indexes for cell in i.holding(w))

    def is_indexed(self, term: str) -> bool:
        return any(term in index for index in self._indexes)

    def rows_with(self, phrase: Phrase) -> int:
        """How many rows have all the terms in one cell."""
        return sum(len({r for cell in i.holding(phrase) for r in cell.rows}) for i in self._indexes)

    def whole(self, phrase: Phrase) -> list[Cell]:
        return self._whole.get("".join(phrase), [])

    def _link(self, term: str) -> int:
        """Where one term occurs, in the tagger's words."""
        for way in ((term,), *self._alike.get((term,), ())):
            if cells := self.whole(way):
                return self.whole_link(cells)
            if len(way) == 1 and len(way[0]) > 2 * (way[0] != term) and way[0] in self._short:
                return self._short[way[0]]
        return tagger.IN_PROSE if self.is_indexed(term) else tagger.UNLINKED

    def whole_link(self, cells: list[Cell]) -> int:
        named = all(self._profile.columns[cell.slot].slot.kind == "name" for cell in cells)
        return tagger.IS_NAME if named else tagger.IS_VALUE

    def _matches(self, words: Phrase, phrase: Phrase) -> list[Match]:
        """Each column's best match for some words, given with their terms and without fillers."""
        best: dict[str, Match] = {}

        def offer(kind: float, cells: list[Cell], way: Phrase, trust: float) -> None:
            by_slot: dict[str, list[Cell]] = {}
            for cell in cells:
                by_slot.setdefault(cell.slot, []).append(cell)
            for slot, own in by_slot.items():
                prose = self._profile.columns[slot].prose
                strength = kind if not prose else PROSE if kind == TOGETHER else 0
                held = best.get(slot)
                if strength * trust > (held.kind * held.trust if held else 0):
                    rows = sum(len(cell.rows) for cell in own)
                    best[slot] = Match(slot, strength, own, rows, way, trust)

        offer(WHOLE, self._whole.get(unaccented("".join(words)), []), phrase, 1.0)
        for way, trust in self._ways(words, phrase):
            if trust == _REPAIRED and best:
                break
            # The "s" that stands for "south" is not the ending of the word before it.
            apart = way != phrase and any(len(term) == 1 for term in way)
            offer(WHOLE, [c for c in self.whole(way) if not apart or c.phrase == way], way, trust)
            # A code such as "or" for Oregon stands for it only as a whole cell.
            if way == phrase or (len("".join(way)) > 2 and len("".join(phrase)) > 1):
                cells = [cell for index in self._indexes for cell in index.holding(way)]
                together = [c for c in cells if holds(c.phrase, way)] if way[1:] else cells
                offer(TOGETHER, together, way, trust)
                offer(APART, cells if way[1:] else [], way, trust)
        return list(best.values())

    def _ways(self, words: Phrase, phrase: Phrase) -> Iterator[tuple[Phrase, float]]:
        yield phrase, 1.0
        for size in dict.fromkeys((len(phrase), 2, 1)):
            for start in range(len(phrase) - size + 1):
                for other in self._alike.get(phrase[start : start + size], ()):
                    yield (*phrase[:start], *other, *phrase[start + size :]), _REPHRASED
        for place, term in enumerate(phrase) if phrase[1:] else ():
            for kin in self._kin.get(term[:_ROOT], ()):  # "environmental", "environment"
                if kin != term and (kin.startswith(term) or term.startswith(kin)):
                    yield (*phrase[:place], kin, *phrase[place + 1 :]), _REPHRASED
        unknown = phrase[0] not in self._short and phrase not in self._profile.senses
        if len(phrase) == 1 and len(phrase[0]) > 3 and unknown:
            # People say "boards" for snowboards.
            yield from (((t,), _REPHRASED) for t in sorted(self._kinds) if t.endswith(phrase[0]))
        if len(words) == 2 and len(joined := self._terms.term("".join(words))) > len(words[0]) + 1:
            yield (joined,), _REPHRASED
        repaired = tuple(
            t for word, term in zip(words, phrase, strict=True) for t in self.repaired(word, term)
        )
        if repaired != phrase:
            yield repaired, _REPAIRED

    def _repaired(self, word: str, term: str) -> Phrase:
        """The table's terms for a word that it lacks: a synonym, a root, a slip or a short form."""
        if self.is_indexed(term) or not word.isalpha():
            return (term,)
        rules = self._profile.knowledge.language["linking"]
        roots = (word.removesuffix(end) for end in rules["endings"] if len(word) > len(end) + 3)
        ways = [
            *(way for way in self._alike.get((term,), ()) if len("".join(way)) > 2),
            *([(word[:-1],)] if len(word) > 3 and word[-1] == "s" else []),  # "BMWs"
            *(self._terms.phrase(root + tail) for root in roots for tail in ("", "e")),
        ]
        if found := next((way for way in ways if way and all(map(self.is_indexed, way))), None):
            return found
        for cut in range(3, len(word) - 2):  # "touchscreen" for "touch screen"
            halves = (self._terms.term(word[:cut]), self._terms.term(word[cut:]))
            cells = (cell for index in self._indexes for cell in index.holding(halves))
            if any(holds(cell.phrase, halves) for cell in cells):
                return halves
        if tagger.is_common(word) or (term,) in self._profile.senses:
            return (term,)
        return (self._respelled(word) or term,)

    def _retyped(self, word: str) -> str:
        """The common word that a word is with two keys swapped or one struck twice, else itself."""
        if len(word) < 3 or not word.isalpha() or tagger.is_known(word):
            return word
        term = self._terms.term(word)
        if self.is_indexed(term) or (term,) in self._profile.senses or (term,) in self._alike:
            return word
        slips = (
            word[:at] + word[at + 1 :] if a == b else word[:at] + b + a + word[at + 2 :]
            for at, (a, b) in enumerate(pairwise(word))
        )
        return next(filter(tagger.is_common, slips), word)

    def _respelled(self, word: str) -> str | None:
        from rapidfuzz import process  # Imported at the first slip, to start sooner.
        from rapidfuzz.distance import OSA

        known = self._by_initial.get(word[0], {})
        slips = 0 if len(word) < 5 else 1 if len(word) < 9 else 2
        for form in (word, word.removesuffix("s")) if slips else ():
            if near := process.extractOne(
                form, known.keys(), scorer=OSA.distance, score_cutoff=slips
            ):
                return known[near[0]]
        longer = [other for other in known if other.startswith(word)] if len(word) > 2 else []
        return known[min(longer, key=len)] if longer else None

    @cached_property
    def _by_initial(self) -> dict[str, dict[str, str]]:
        """The term of each word that a slip may be of, by its first letter."""
        found: dict[str, dict[str, str]] = {}
        cells = (cell for index in self._indexes for cell in index.cells)
        texts = (cell.text for cell in cells if not self._profile.columns[cell.slot].prose)
        for word in dict.fromkeys(tokenize(" ".join(texts))):
            if word.isalpha() and (term := self._terms.term(word)):
                found.setdefault(term[0], {})[unaccented(word)] = term
        return found

    def compounds(self, term: str) -> list[str]:
        """Some of the table's words that are made of a term and another word of four letters."""
        spellings = (pair for index in self._indexes for pair in index.spelling.items())
        found = (w for t, w in spellings if t.endswith(term) and len(t) > len(term) + 3 > 6)
        return list(islice(found, _MOST_COMPOUNDS))

    def spelled(self, phrase: Phrase) -> str:
        """Some terms in the table's own words."""
        spellings = [index.spelling for index in self._indexes]
        return " ".join(next((s[term] for s in spellings if term in s), term) for term in phrase)
