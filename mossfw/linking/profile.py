"""What each column is: its attribute, its unit and range, and the words by which people mean it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from attrs import define, field

from mossfw.db.knowledge import Knowledge
from mossfw.db.quantities import Range
from mossfw.db.table import as_flag
from mossfw.linking.attributes import NUMERIC, TIED, Attributes, Fits, initials
from mossfw.linking.tagger import is_common, is_known
from mossfw.schema.domain import Slot
from mossfw.sheets.headers import header_words, is_verbatim, listed
from mossfw.text.terms import Phrase, Terms
from mossfw.text.thesaurus import Attribute, Thesaurus, items
from mossfw.text.tokens import tokenize
from mossfw.text.units import Unit, Units

# A column whose cells have more words than this, on average, holds descriptions.
_PROSE_WORDS, _SAMPLE = 9, 200
_PLAIN_FIT, _FEW_VALUES = 0.65, 12
_UNKNOWN = Attribute("", ())


@define(eq=False)
class Column:
    slot: Slot
    attribute: Attribute
    rank: int
    """How much customers care about it, from 0 to 3."""
    prose: bool = False
    minor: bool = False
    """Whether another column is more plainly the same attribute."""
    range: Range | None = None
    """For a column of numbers, or of texts that hold them."""
    unit: Unit | None = None
    scale: float = 1
    """What a cell is multiplied by, for a header such as "Revenue (millions)"."""
    others: list[Attribute] = field(factory=list)
    """What else its header may as well mean."""
    end: str = ""
    """`min` or `max`, for a column that is one end of a range."""
    partner: "Column | None" = field(default=None, repr=False)
    """The column with the other end."""
    measure: str = ""
    measures: frozenset[str] = frozenset()
    """With those of the `others`."""
    holds_years: bool = False
    prior: float = 0
    """How likely it is to be meant, before any word says so."""

    def settle(self) -> None:
        """Work out the last four fields from the rest."""
        self.measure = self.unit.kind if self.unit else self.attribute.measure
        self.measures = frozenset([self.measure, *(other.measure for other in self.others)])
        dated = self.measure == "year" and bool(self.range and self.range.high > 1000)
        self.holds_years = dated and self.slot.kind != "date"
        self.prior = 0.15 * self.rank + 0.2 * bool(self.attribute.name) - 0.2 - 0.6 * self.minor


class Sense(NamedTuple):
    """What a phrase says about one column."""

    weight: float
    direction: int = 0
    """1 if it means a high value, as "heavy" does, and -1 if a low one."""


class Profile:
    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge, self.terms = knowledge, Terms(knowledge.language)
        self.thesaurus = Thesaurus(knowledge.language, self.terms)
        self.units = Units(knowledge.language)
        lists = knowledge.language["linking"]["words"]
        self.lists = {name: frozenset(items(words)) for name, words in lists.items()}
        """The language's word lists, by name."""
        self.listing: dict[str, set[str]] = {}
        """The names of the lists that hold each word or phrase."""
        for name, phrases in self.lists.items():
            for phrase in phrases:
                self.listing.setdefault(phrase, set()).add(name)
        self.openers = {tuple(phrase.split(" ")[:2]) for phrase in self.listing if " " in phrase}
        """The first two words of the lists' longer phrases."""
        self.ordinals = items(lists["ordinals"])
        self.soft = frozenset(map(self.terms.term, self.lists["soft"]))
        self.free = self.terms.phrase(lists["free"])
        self.senses: dict[Phrase, dict[str, Sense]] = {}
        """The columns that each phrase may mean."""
        self.forms: dict[str, dict[str, float]] = {}
        """What a word's very form adds: "rated", "rate" and "ratings" share a stem."""
        self.before: dict[str, set[str]] = {}
        """The columns whose values a word announces, as "from" does an origin."""
        self._headers: dict[str, set[str]] = {}
        self._attributes = Attributes(knowledge, self.thesaurus, self.units, self.lists)
        slots = knowledge.domain.slots
        ranges = {slot.name: self._range(slot) for slot in slots}
        fits = self._attributes.fits(ranges)
        self.columns = {s.name: self._column(s, fits[s.name], ranges[s.name]) for s in slots}
        self._pair_ends()
        self._demote(
            {name: own[0][1] - self._emptiness(name) / 2 for name, own in fits.items() if own}
        )
        self._tables: dict[str | None, list[Column]] = {}
        for column in self.columns.values():
            column.settle()
            self._tables.setdefault(column.slot.table, []).append(column)
        self.by_interest = sorted(
            self.columns.values(), key=lambda c: (c.measure != "money", c.rank < 3, c.rank < 2)
        )
        """The columns, with those that a customer cares most about first."""
        self.titles = {table: self._titles(own) for table, own in self._tables.items()}
        """By table, the make and the model, if its rows are named by a code."""
        self.flags = {slot.name for slot in slots if slot.kind == "flag"}
        self.lacking = {slot.name: texts for slot in slots if (texts := self._lacking(slot))}
        """The values by which a column of few says that a row lacks it, such as "Not allowed"."""
        self.names = {slot.name for slot in slots if slot.kind == "name"}
        attributes = {column.attribute.name for column in self.columns.values()}
        self.is_of_food = not attributes.isdisjoint(("allergens", "ingredients", "diet"))
        self.quantities = [
            column
            for column in self.columns.values()
            if column.range or (column.slot.table is None and column.slot.kind in NUMERIC)
        ]
        # In a table called `stock`, "in stock" is still about its quantities.
        stocked = [column for column in self.columns.values() if column.attribute.name == "stock"]
        taken = {self.terms.phrase("stock")} if stocked else set()
        self.nouns = {
            phrase: spec.name
            for spec in reversed(knowledge.domain.tables)
            for phrase in self.thesaurus.nouns_like(spec.noun)
            | {(t,) for t in self.terms.phrase(" ".join(header_words(spec.name)))} - taken
        }
        """The table whose rows each phrase names."""
        self.noun_terms = {term for phrase in self.nouns for term in phrase}
        people = self.senses.get(self.terms.phrase(lists["people"]), {}).items()
        self.people = {s: sense for s, sense in people if self.columns[s].measure != "score"}
        """The columns that count people."""
        self.year = self.units.named(lists["year"])
        self.moments = [c for c in self.quantities if c.slot.kind in ("date", "time")]
        self.pairs = {p[:2] for p in (*self.senses, *self.nouns, *self.thesaurus.alike) if p[1:]}
        """The first two terms of the longer phrases that have a sense, a table or a synonym."""
        self._shorts = {other: other.removesuffix("s") for other in self._headers}
        self._starts = {other[:3] for other in self._headers}
        self._all_headers = " ".join(self._headers)
        self._any_header = re.compile("|".join(map(re.escape, self._shorts.values())))
        self.phrase = lru_cache(20_000)(self.terms.phrase)
        self.senses_of = lru_cache(20_000)(self._senses_of)

    def of_table(self, table: str | None) -> list[Column]:
        return self._tables.get(table, [])

    def is_name(self, slot: str) -> bool:
        return slot in self.names

    def is_header_word(self, word: str) -> bool:
        return word in self._headers

    def keyword_slot(self, table: str | None) -> Slot:
        """The slot that holds a table's keywords: its name, or else its first column."""
        domain = self.knowledge.domain
        return domain.name_slot.get(table or "") or domain.columns(table)[0]

    def _senses_of(self, word: str, may_be_a_slip: bool) -> dict[str, Sense]:
        """The columns whose headers have the word cut short, in a longer one, or put right."""
        found: dict[str, Sense] = {}
        stem, term = word.removesuffix("s"), self.terms.term(word)
        start = word[:3]
        near = start in self._starts or stem in self._all_headers or self._any_header.search(stem)
        for other, short in self._shorts.items() if near else ():
            if stem not in other and short not in stem and not other.startswith(start):
                continue
            slots = self._headers[other] - (self.flags if word in self.lists["soft"] else set())
            root = self.terms.term(other).removesuffix("i")
            cut = len(short) > 2 and word.startswith(short)
            part = len(stem) > 4 and (
                short.startswith(stem) or (short.endswith(stem) and not is_known(other))
            )
            part = part or (len(short) > 4 and stem.endswith(short) and len(stem) > len(short) + 3)
            kin = len(min(term, root, key=len)) > 4 and (
                other.startswith(term) or term.startswith(root)
            )
            if (cut and not is_common(other)) or part or kin or stem == short:
                found |= dict.fromkeys(slots, Sense(0.65))
            elif cut:  # Of several kinds of fat, "saturated" picks `sat_fat`.
                found |= dict.fromkeys(slots & self.senses.get((term,), {}).keys(), Sense(1.2))
        if may_be_a_slip and not (found or len(word) < 6 or word in self.forms or is_known(word)):
            from rapidfuzz import process  # Imported at the first slip, to start sooner.
            from rapidfuzz.distance import OSA

            if slip := process.extractOne(
                word, self.forms.keys(), scorer=OSA.distance, score_cutoff=1 + (len(word) > 9)
            ):
                return self.senses.get(self.terms.phrase(slip[0]), {})
        return found

    def _lacking(self, slot: Slot) -> list[str]:
        table = self.knowledge.tables.get(slot.table or "")
        few = slot.kind == "choice" and len(self.knowledge.values.get(slot.name, ())) <= _FEW_VALUES
        if not (few and table):
            return []
        own = {*self.terms.phrase(slot.column), *map(self.terms.term, self.lists["statuses"])}

        def lacks(text: str) -> bool:
            first, *rest = header_words(text) or [""]
            is_bare = own.issuperset(map(self.terms.term, rest))
            return first in self.lists["lacks"] and (is_bare or as_flag(text) == "no")

        if not any(map(lacks, self.knowledge.values.get(slot.name, ()))):
            return []
        return [str(text) for text in table.filter().tally(slot.name) if lacks(str(text))]

    def _titles(self, columns: list[Column]) -> list[Column]:
        names = (header_words(c.slot.column) for c in columns if c.slot.kind == "name")
        coded = (words[-1] in listed("references", "codes") for words in names if words)
        titles = [c for c in columns if c.attribute.name in ("brand", "model") and not c.minor]
        return titles if len(titles) == 2 and any(coded) else []

    def _emptiness(self, name: str) -> float:
        slot = self.columns[name].slot
        rows = self.knowledge.tables[slot.table].rows[:_SAMPLE] if slot.table else []
        return sum(row.get(slot.column) is None for row in rows) / max(1, len(rows))

    def _demote(self, fits: dict[str, float]) -> None:
        """Of several ratings, say, customers mean the one that is most plainly called so."""
        best: dict[tuple[str | None, str], Column] = {}
        for name in sorted(fits, key=fits.__getitem__, reverse=True):
            column = self.columns[name]
            first = best.setdefault((column.slot.table, column.attribute.name), column)
            if column not in (first, first.partner) or fits[name] < _PLAIN_FIT:
                column.rank = min(column.rank, 1)
                column.minor = fits[name] < fits[first.slot.name] - TIED

    def _is_wordy(self, slot: Slot) -> bool:
        table = self.knowledge.tables.get(slot.table or "")
        return table is not None and table.cells.mean_words(slot.name) > _PROSE_WORDS

    def _range(self, slot: Slot) -> Range | None:
        """The number that opens an address or a code is no quantity."""
        table = self.knowledge.tables.get(slot.table or "")
        worded = slot.kind in ("text", "choice") and is_verbatim(slot.column)
        if table is None or worded or self._is_wordy(slot):
            return None
        found = table.cells.range(slot.name)
        return found if found and (found.unit or slot.kind != "text") else None

    def _column(self, slot: Slot, fits: Fits, known: Range | None) -> Column:
        header = header_words(slot.column)
        names = dict.fromkeys([" ".join(header), *slot.words])
        column = Column(slot, attribute := fits[0][0] if fits else _UNKNOWN, attribute.rank)
        column.prose = self._is_wordy(slot) and "name" not in (slot.kind, attribute.name)
        column.range = known
        if slot.kind in NUMERIC or column.range:
            self._measure(column, header)
        for name in names:
            self._add_header(slot, name.split())
        self._add(slot, [*slot.questions, *initials(header)], 1.0)
        for phrasing in slot.phrasings:
            lead, _, tail = (tokenize(part) for part in phrasing.partition("{value}"))
            self._add(slot, [word for word in (*lead[:-1], *tail) if len(word) > 3], 0.8)
            self._announce(slot, lead[-1:])
        if not column.unit:  # A length with no unit may be in minutes.
            column.others = [a for a, fit in fits[1:] if fit > fits[0][1] - TIED and a.measure]
        for attribute, fit in fits:
            self._add_attribute(column, attribute, fit if fit > fits[0][1] - TIED else 0.6 * fit)
        return column

    def _measure(self, column: Column, header: list[str]) -> None:
        shown = tokenize(column.slot.display.replace("{value}", " "))
        column.end = next(
            (end for end in ("min", "max") if self.lists[end].intersection(header)), ""
        )
        column.scale = next(filter(None, map(self.units.multiplier, [*shown, *header])), 1)
        in_cells = [column.range.unit] if column.range and column.range.unit else []
        # A unit follows what it measures: "min" in `min_age` is none, nor "month" in "per month".
        named = [word for at, word in enumerate(header) if header[at - 1] != "per"]
        named = named[1:] if column.end and len(named) > 1 else named
        stated = [*self._attributes.stated_units(column.slot), *in_cells]
        units = [*stated]
        units += [unit for word in reversed(named) for unit in self.units.named(word)]
        wanted = column.attribute.measure
        fitting = (u for u in units if wanted in ("", u.kind))
        column.unit = next(fitting, stated[0] if stated else None)

    def _add_header(self, slot: Slot, words: list[str]) -> None:
        if not words:  # Such as "%"
            return
        telling = [word for word in words if word not in self.lists["idle"]] or words
        self._add(slot, [" ".join(telling), "".join(words)], 1.0)
        # The "free" of `Gluten free` says nothing by itself.
        alone = [word for word in telling if word not in self.lists["free"]]
        if slot.kind == "flag" and telling[1:]:  # Nor does the "good" of `Good with cats`.
            alone = [word for word in alone if word not in self.lists["soft"]]
        self._add(slot, alone, 0.5 + 0.4 / len(telling))
        if not self.lists["harms"].isdisjoint(words):
            self._add(slot, self.lists["safe"], 0.8)
        if not self.lists["poisons"].isdisjoint(words):
            self._add(slot, self.lists["poisons"], 0.8)
        self._headers.setdefault("".join(words), set()).add(slot.name)
        for word in words:
            self._headers.setdefault(word, set()).add(slot.name)
            self.forms.setdefault(word, {})[slot.name] = 0.42 if word[-1] == "s" else 0.27
        for alike in self.thesaurus.alike.get(self.terms.phrase(" ".join(telling)), ()):
            self.senses.setdefault(alike, {}).setdefault(slot.name, Sense(0.8))

    def _add_attribute(self, column: Column, attribute: Attribute, fit: float) -> None:
        slot = column.slot
        if slot.kind == "flag" and attribute.name == "allergens":
            return  # `Contains nuts` is of no other allergy.
        self._add(slot, attribute.headers[:1], 0.95 * fit)
        self._add(slot, (*attribute.headers, *attribute.words), 0.8 * fit)
        self._add(slot, attribute.units, 0.75 * fit)
        self._add(slot, attribute.asks, 0.45 * fit)
        self._announce(slot, attribute.before)
        for direction, adjectives in ((1, attribute.high), (-1, attribute.low)):
            measured = slot.kind == "flag" and attribute.measure  # A yes is neither big nor small.
            for place, adjective in enumerate(() if measured else adjectives):
                weight = (0.78 - 0.01 * place) * fit
                self._add(slot, self.thesaurus.degrees(adjective), weight, direction)

    def _add(self, slot: Slot, texts: Iterable[str], weight: float, direction: int = 0) -> None:
        for text in texts:
            if not (phrase := self.terms.phrase(text)):
                continue
            self.forms.setdefault(text, {}).setdefault(slot.name, 0.12)
            senses = self.senses.setdefault(phrase, {})
            old = senses.get(slot.name, Sense(0))
            senses[slot.name] = Sense(max(weight, old.weight), old.direction or direction)

    def _announce(self, slot: Slot, words: Iterable[str]) -> None:
        for word in words:
            self.before.setdefault(word, set()).add(slot.name)

    def _pair_ends(self) -> None:
        """Columns such as `min_players` and `max_players` are the two ends of one range."""
        ends = self.lists["min"] | self.lists["max"]
        seen: dict[tuple[str | None, ...], Column] = {}
        for column in self.columns.values():
            if column.end and column.slot.kind == "number":
                rest = [word for word in header_words(column.slot.column) if word not in ends]
                other = seen.setdefault((column.slot.table, *rest), column)
                if other.end != column.end:
                    column.partner, other.partner = other, column
        for column in self.columns.values():  # With no "from" beside it, "Hardy to" is no maximum.
            words = header_words(column.slot.column)
            if not column.partner and words[-1:] == ["to"] and words[-2:-1] != ["up"]:
                column.end = ""
