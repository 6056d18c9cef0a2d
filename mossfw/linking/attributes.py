"""Which of the thesaurus's attributes each column is, by its header and then by its cells."""

import re
from collections.abc import Mapping
from itertools import permutations
from numbers import Real

from mossfw.db.knowledge import Knowledge
from mossfw.db.quantities import Range
from mossfw.db.table import Table
from mossfw.schema.domain import Slot
from mossfw.sheets.headers import header_words
from mossfw.text.thesaurus import Attribute, Thesaurus
from mossfw.text.tokens import tokenize
from mossfw.text.units import Unit, Units

NUMERIC = ("number", "count", "date", "time")
TIED = 0.08
"""Fits this near are as good as each other."""
_WHOLE_FIT, _SAMPLE, _DEEPEST_DISCOUNT = 0.85, 500, 6
_QUALIFIER = re.compile(r"[(\[]|[ _]for[ _]")
# What a column is if its numbers are too high, or too low, for what its header says.
_IF_OVER = {"rating": (100, "reviews")}
_IF_UNDER = {"year": (150, "age")}

Fits = list[tuple[Attribute, float]]
"""What a column may be, the likeliest first, each with a fit from 0 to 1."""


def initials(header: list[str]) -> list[str]:
    """ "bpm" for "Beats per minute"."""
    return ["".join(word[0] for word in header)] if len(header) > 2 and "per" in header else []


class Attributes:
    def __init__(
        self,
        knowledge: Knowledge,
        thesaurus: Thesaurus,
        units: Units,
        lists: Mapping[str, frozenset[str]],
    ) -> None:
        self._knowledge, self._thesaurus, self._units = knowledge, thesaurus, units
        self._lists = lists

    def fits(self, ranges: Mapping[str, Range | None]) -> dict[str, Fits]:
        """By slot. Beside `ram`, a `memory` is the other thing that it may be."""
        fits = {s.name: self._of_slot(s, ranges.get(s.name)) for s in self._knowledge.domain.slots}
        tied = [name for name, own in fits.items() if own[1:] and own[1][1] > own[0][1] - TIED]
        sure = {own[0][0].name for name, own in fits.items() if own and name not in tied}
        for name in tied:
            if fits[name][0][0].name in sure:
                fits[name] = [*fits[name][1:], (fits[name][0][0], 0.7)]
        for table in self._knowledge.tables.values():
            fits |= self._prices(table, fits)
        return fits

    def stated_units(self, slot: Slot) -> list[Unit]:
        """The unit that a column is shown in, or that ends its header beyond doubt."""
        shown = self._units.starting(tokenize(slot.display.replace("{value}", " ")))[0]
        *rest, last = header_words(slot.column) or [""]
        ending = self._units.named(last) if rest and rest[-1] != "per" and last[1:] else []
        return shown or [unit for unit in ending if unit.kind != "time"]

    def _of_slot(self, slot: Slot, known: Range | None) -> Fits:
        numeric = slot.kind in NUMERIC or (slot.kind != "flag" and bool(known and known.opens))
        names, fits_of = self._names(slot, numeric), self._thesaurus.attributes_of
        found = [fit for name in names for fit in fits_of(name, numeric) if fit[1] > _WHOLE_FIT]
        # A unit says little by itself: `height_inches` is a height, and no screen.
        plain = ([word for word in name if not self._units.named(word)] or name for name in names)
        found += [fit for name in plain for fit in fits_of(name, numeric)]
        found = list({fit[0].name: fit for fit in sorted(found, key=lambda fit: fit[1])}.values())
        own = fits_of(header_words(slot.label), numeric) if slot.words else []
        if own and own[0][1] > _WHOLE_FIT:  # The domain's word for it outranks the header.
            found = [(a, fit if a.name == own[0][0].name else min(fit, 0.8)) for a, fit in found]
        found = [(self._by_range(a, known), fit) for a, fit in found if self._suits(slot, a, fit)]
        if slot.kind == "time":  # It is no duration, unless it can be nothing else.
            found = [fit for fit in found if not fit[0].measure] or found
        return sorted(found, key=lambda fit: -fit[1])

    def _names(self, slot: Slot, numeric: bool) -> list[list[str]]:
        """The ways in which a column is called, each in words."""
        names = [header_words(name) for name in (slot.column, *slot.words)]
        # In "cost (for two people)" what comes first says what the column is.
        head = header_words(_QUALIFIER.split(slot.column)[0])
        if head != names[0] and self._thesaurus.attributes_of(head, numeric):
            names[0] = head
        if slot.kind == "number" and any(
            n[1:] and n[-1] in self._lists["dated"] for n in names[:2]
        ):
            names.append(["year"])
        names += [[short] for short in initials(names[0])]
        # In a table of courses, `course_level` is a level.
        nouns = [spec.noun for spec in self._knowledge.domain.tables if spec.name == slot.table]
        return [name[1:] if name[1:] and name[0] in nouns else name for name in names] + self._way(
            slot
        )

    def _way(self, slot: Slot) -> list[list[str]]:
        """`start_city` beside `end_city` is an origin, and the other a destination."""
        first, *rest = header_words(slot.column) or [""]
        headers = (header_words(s.column) for s in self._knowledge.domain.columns(slot.table))
        twins = {header[0] for header in headers if rest and header[1:] == rest}
        for own, other in (("origin", "destination"), ("destination", "origin")):
            if slot.kind not in NUMERIC and first in self._lists[own]:
                return [[own]] * (not twins.isdisjoint(self._lists[other]))
        return []

    def _suits(self, slot: Slot, attribute: Attribute, fit: float) -> bool:
        """Whether the cells allow an attribute. `likes_children`, a yes or no, is no popularity."""
        if slot.kind == "flag":
            return fit > _WHOLE_FIT or not attribute.measure or attribute.name == "stock"
        if fit <= _WHOLE_FIT and not self._lists["derived"].isdisjoint(
            header_words(slot.column)[-1:]
        ):
            return False
        if slot.kind == "number" and not attribute.measure:
            return "when" not in attribute.asks  # A time of day is no plain number.
        stated = self.stated_units(slot)
        if not (stated and attribute.measure) or (fit > _WHOLE_FIT + 0.1 and slot.words):
            return True
        return any(unit.kind in (attribute.measure, "percent") for unit in stated)

    def _by_range(self, attribute: Attribute, known: Range | None) -> Attribute:
        if known and (over := _IF_OVER.get(attribute.name)) and known.high > over[0]:
            return self._thesaurus.attribute(over[1])
        if known and (under := _IF_UNDER.get(attribute.name)) and known.highest < under[0]:
            return self._thesaurus.attribute(under[1])
        if (
            known
            and attribute.name in ("ranking", "reviews")
            and not known.whole
            and known.highest <= 10
        ):
            return self._thesaurus.attribute("rating")
        return attribute

    def _prices(self, table: Table, fits: Mapping[str, Fits]) -> dict[str, Fits]:
        """The fits that change once it is settled which column a customer pays."""
        named = {name: fits[name][0][0].name if fits[name] else "" for name in table.slots}
        ends = self._lists["min"] | self._lists["max"]
        prices = [slot for name, slot in table.slots.items() if named[name] == "price"]
        money = [n for n in table.slots if fits[n] and fits[n][0][0].measure == "money"]
        if not prices:  # With no other, a list price is the price, and so is a bare sum of money.
            sums = [
                name
                for name, slot in table.slots.items()
                if named[name] == "old_price"
                or (header_words(slot.column) == ["budget"] and len(money) == 1)
                or (not named[name] and any(u.is_money for u in self.stated_units(slot)[:1]))
            ]
            priced = any(
                own[0][0].better == "low" and own[0][0].measure == "money"
                for own in (fits[name] for name in table.slots)
                if own
            )
            return {
                n: [(self._thesaurus.attribute("price"), 0.9), *fits[n]] for n in sums[: not priced]
            }
        plain = [
            s for s in prices if "price" in (w := header_words(s.column)) and ends.isdisjoint(w)
        ]
        for high, low in permutations(plain, 2) if len(plain) == 2 else ():
            pairs = ((row.get(high.column), row.get(low.column)) for row in table.rows[:_SAMPLE])
            known = [(a, b) for a, b in pairs if isinstance(a, Real) and isinstance(b, Real)]
            if sum(b <= a <= _DEEPEST_DISCOUNT * b for a, b in known) > 0.9 * len(known) > 0:
                return {high.name: [(self._thesaurus.attribute("old_price"), 0.9)]}
        return {}
