"""Gives each number, date and time to the column whose words, unit and range fit it."""

import math
from collections.abc import Iterator, Mapping

from mossfw.db.quantities import Range
from mossfw.linking.access import FOREIGN
from mossfw.linking.amounts import Amount
from mossfw.linking.conditions import Conditions, nearness, tidy
from mossfw.linking.constraints import ANY_AMOUNT, Wish
from mossfw.linking.forms import is_optional
from mossfw.linking.message import Message
from mossfw.linking.operators import Bound
from mossfw.linking.profile import Column
from mossfw.linking.setting import Setting
from mossfw.linking.strays import cannot_bound
from mossfw.linking.tagger import IN_PROSE
from mossfw.schema.values import Value, clauses
from mossfw.sheets.headers import header_words

_ENOUGH, _CLOSE = 0.9, 0.15
"""The score that a column needs, and how near another's must be for the bot to ask."""
_PERIOD_FIT = 3.5
_PAID = ("price", "admission")
_SIZES = ("length", "area", "volume", "mass")


class BoundReader:
    def __init__(self, message: Message, setting: Setting) -> None:
        self._message, self._setting, self._profile = message, setting, message.profile
        self._conditions = Conditions(message, setting)
        self._misfits: dict[int, tuple[bool, bool]] = {}
        self._taken: set[tuple[str, str]] = set()
        """The slots and directions that the message has bounded so far."""

    def read(self, group: list[Bound], stops: list[int], least: float) -> list[Wish]:
        """The group's constraints, or none if no column scores the `least` that it must.

        `stops` are the places of the message's amounts.
        """
        message, amount = self._message, group[0].amount
        if amount.period:  # The "pm" of "5pm on Friday" says nothing of the day's column.
            stops = [*stops, *(other.stop - 1 for other in message.amounts if other != amount)]
        hints = message.hints(amount.start, group[-1].amount.start, stops)
        for slot, sense in self._profile.people.items() if amount.people else ():
            hints[slot] = max(hints.get(slot, 0), sense.weight)
        # Both ends of a range of days or hours must be such.
        columns = (
            c
            for c in self._profile.quantities
            if not (group[1:] and c.range and c.slot.kind in ("date", "time"))
            or self._fit(c, c.range, group[0]) is not None
        )
        scores = ((self._score(c, group[-1], hints), c) for c in columns)
        scored = sorted(((s, c) for s, c in scores if s is not None), key=lambda pair: -pair[0])
        if not scored or scored[0][0] < max(least, _ENOUGH):
            return self._in_another_currency(group)
        score, column = scored[0]
        second, other = next((p for p in scored[1:] if p[1] is not column.partner), (0, column))
        message.doubts.append(1 / (1 + math.exp(1.5 * (max(second, 0) - score) - 0.5)))
        first, last = amount.begin, group[-1].amount.stop - 1
        self._use(column, first, last)
        self._taken |= {(column.slot.name, bound.operator[0]) for bound in group}
        blind = score - second < _CLOSE and hints.get(column.slot.name) == hints.get(
            other.slot.name
        )
        alike = other.rank >= column.rank and other.slot.kind == column.slot.kind
        rival = other.slot if blind and alike and other is not column else None
        cleared = amount.period and message.says("clears", first - 2, first)
        if cleared or is_optional(message, first):
            return [Wish(column.slot, "", "drop", first, last)]
        role = "not" if message.roles[amount.start] == "not" else "w"
        return [Wish(c.slot, v, role, first, last, rival) for c, v in self._values(column, group)]

    def free(self) -> list[Wish]:
        """The price in "is it free?", but not in "gluten free", "free parking" or "I'm free"."""
        message = self._message
        if not message.holds("gratis"):
            return []
        for place in (p for p in message.content if message.listed(p, "gratis")):
            before = [p for p in message.content if place - 3 < p < place][-1:]
            of_a_thing = any(
                message.roles[p] != "name" and (message.is_telling(p) or message.senses[p])
                for p in before
                if p not in message.nouns
            )
            after = [place + 1] if place + 1 in message.content else []
            of_a_thing |= not all(
                message.is_padding(p) or message.roles[p] in ("it", "eq") for p in after
            )
            own = message.links[place] > IN_PROSE or message.is_flag(place) or place in message.used
            if of_a_thing or own or message.says("unoccupied", place - 3, place):
                continue
            for column in self._profile.of_table(self._setting.table):
                if column.attribute.name in _PAID and column.range and not column.minor:
                    message.used.add(place)
                    negated = message.says("reversing", place - 2, place)
                    value = ANY_AMOUNT if negated else {"max": 0}
                    return [Wish(column.slot, value, "w", place, place)]
        return []

    def _in_another_currency(self, group: list[Bound]) -> list[Wish]:
        """A sum that the table's prices cannot be compared with. Its value is the currency."""
        amount = group[-1].amount
        said = amount.units[0].measure if amount.is_money else None
        prices = (c for c in self._profile.quantities if c.unit and c.unit.is_money)
        column = next((c for c in prices if c.slot.table == self._setting.table), None)
        if not (said and column and column.unit) or column.unit.measure == said:
            return []
        self._use(column, group[0].amount.begin, amount.stop - 1)
        return [Wish(column.slot, said, FOREIGN, amount.begin, amount.stop - 1)]

    def _use(self, column: Column, first: int, last: int) -> None:
        """Account for the amount, the period after it, and the words for its column."""
        message = self._message
        message.used.update(range(first, last + 1))
        for place in message.having("col", "w"):
            period = place == last + 2 and message.listed(last + 1, "per")
            period = period and (
                message.roles[place] == "col"
                or bool(self._profile.units.named(message.words[place]))
            )
            if period or (
                first - 3 <= place <= last + 3 and column.slot.name in message.senses[place]
            ):
                message.used.add(place)

    def _score(self, column: Column, bound: Bound, hints: Mapping[str, float]) -> float | None:
        """None if the amount cannot be the column's."""
        slot, setting, amount = column.slot, self._setting, bound.amount
        score = (
            self._fit(column, column.range, bound)
            if column.range
            else self._fit_of_argument(column, bound)
        )
        if score is None:
            return None
        hint = hints.get(slot.name, 0)
        pointed = hint >= 0.3 or slot.name in setting.state or slot.name in setting.asked
        if slot.table and cannot_bound(self._message, amount, column, pointed):
            return None
        if self._message.says("currencies", amount.begin - 1, amount.stop + 1):
            if column.measure != "money" or column.unit:
                return None
            hint = max(hint, 0.5)
        if hint < 0.3:
            score -= 0.7 * (column.measure == "score" and bound.operator == "eq")
            score -= slot.table is not None and max(hints.values(), default=0) > 0.75
            if amount.start not in self._misfits:
                both = self._counts_something_else(amount), self._is_of_another_column(amount)
                self._misfits[amount.start] = both
            counts, other = self._misfits[amount.start]
            score -= 2.5 * counts + 1.5 * (
                other and not (amount.is_money and column.measure == "money")
            )
        elif hint > 0.6 and amount.units and not column.measure:
            score += 2  # Its unit is not known, so the user's may well be it.
        taken = not self._taken.isdisjoint([(slot.name, bound.operator[0]), (slot.name, "e")])
        # While an action is under way, a bare number is more likely its own than the search's.
        revises = slot.name in setting.state and not (setting.acting and slot.table)
        score += -2 if taken else 0.8 * revises
        score += 4 * self._is_named_outright(column, amount)
        score += 2 * (revises and self._goes_on_with(column, bound))
        score -= 2 * (not revises and self._is_a_side_cost(column, hints))
        score += 2 * (slot.name in setting.asked) - 2 * (slot.table not in (None, setting.table))
        lead = self._message.words[amount.begin - 1] if amount.begin else ""
        return (
            score
            + 3 * hint
            + column.prior
            + 0.6 * (slot.name in self._profile.before.get(lead, ()))
        )

    def _is_named_outright(self, column: Column, amount: Amount) -> bool:
        """As in "512 GB of RAM" and "a porch bigger than 20", even if no row comes near."""
        message = self._message
        places = [amount.stop + 1] * message.says("partitive", amount.stop, amount.stop + 1)
        places += [amount.begin - 3] * message.follows("than", amount.begin)
        words = (message.words[place] for place in places if place in message.content)
        return any(
            [word] == header_words(column.slot.column)[:1] and not self._profile.units.named(word)
            for word in words
        )

    def _goes_on_with(self, column: Column, bound: Bound) -> bool:
        """Whether a bare number moves the column's bound, or closes it: "but no more than 8"."""
        amount, operator = bound
        if operator == "eq":
            return self._is_bare(amount)
        edges = clauses(self._setting.state[column.slot.name]) & {"min", "max"}
        closes = edges == {"min" if operator[0] == "l" else "max"}
        within = column.range is not None and amount.number <= column.range.highest
        return closes and within and self._message.says("contrast", 0, 1) and not amount.units

    def _is_a_side_cost(self, column: Column, hints: Mapping[str, float]) -> bool:
        """A budget is for the price, even if only a deposit is as low."""
        return (
            column.measure == "money"
            and column.attribute.name not in _PAID
            and any(
                hints.get(column.slot.name, 0) < hints.get(other.slot.name, 0) + _CLOSE
                for other in self._profile.of_table(column.slot.table)
                if other.attribute.name in _PAID and other.range
            )
        )

    def _counts_something_else(self, amount: Amount) -> bool:
        """Whether a word after a bare number says what it counts, as in "3 doors"."""
        message = self._message
        place = amount.stop + (message.words[amount.stop : amount.stop + 1] in (["-"], ["+"]))
        if amount.kind != "number" or amount.units or amount.years or place >= len(message.words):
            return False
        role = message.roles[place]
        counted = role in ("col", "it", "do") or (role == "w" and not message.links[place])
        return counted and message.words[place].isalpha() and not message.is_soft(place)

    def _is_of_another_column(self, amount: Amount) -> bool:
        """Whether a word that names no column stands where a column's name would."""
        message = self._message
        near = (p for p in message.having("col") if amount.begin - 4 <= p < amount.begin)
        return any(
            message.is_telling(p)
            and message.words[p].isalpha()
            and not message.listed(p, "min", "max", "most", "least")
            for p in near
        )

    def _fit_of_argument(self, column: Column, bound: Bound) -> float | None:
        """For a slot that an action collects."""
        kind, (amount, operator) = column.slot.kind, bound
        acting = 1.0 if self._setting.acting else 0.2
        if amount.period is not None:
            return None
        if kind in ("date", "time"):
            bare_hour = kind == "time" and self._conditions.clock(amount)
            return 1.5 + acting if amount.kind == kind else acting - 0.6 if bare_hour else None
        odd = kind == "count" and (amount.number % 1 or amount.number > 999)
        if amount.kind != "number" or odd or (amount.is_money and column.measure != "money"):
            return None
        if amount.units:
            return acting + (1 if column.measure in [unit.kind for unit in amount.units] else -2)
        return acting - 0.5 * (column.measure == "time") - (operator != "eq")

    def _fit(self, column: Column, known: Range, bound: Bound) -> float | None:
        kind, (amount, operator) = column.slot.kind, bound
        if amount.period is not None:
            fits = amount.period and amount.kind == kind
            return _PERIOD_FIT - 0.5 * (column.end == "max") if fits else None
        if kind == "time":
            usual = (column.attribute.name == "arrival") == (operator[0] == "l")
            return (
                0.3 * usual + 2 * (amount.kind == kind) if self._conditions.clock(amount) else None
            )
        if kind == "date":
            return 2 if self._conditions.day(known, amount) else 1.2 if amount.years else None
        if amount.kind != "number":
            return None
        if column.holds_years:
            if amount.years:  # A price is "under 2000", and a year "before" it.
                outside = not known.lowest - amount.years < amount.number <= known.highest + 1
                sized = self._message.follows("magnitudes", amount.begin)
                return 2.7 + (operator == "eq") - 1.3 * outside - 1.3 * sized
            aged = any(unit in amount.units for unit in self._profile.year)
            return 1.0 if aged and operator != "eq" else None
        currencies = [unit.measure for unit in amount.units] if amount.is_money else []
        if currencies and column.unit and column.unit.measure not in currencies:
            return None
        number = self._conditions.number(column, known, amount)
        if number < 0 <= known.lowest:
            return None
        score = nearness(known, number) - (0 if kind == "number" else 0.5 if column.unit else 1.2)
        if currencies and column.attribute.name in _PAID:
            score = max(score, -1)  # A budget may be far from every price.
        score += 2.5 * (known.lowest < 0 and number <= 0)  # Few columns go below zero.
        return score + self._fit_of_unit(column, bound, number)

    def _fit_of_unit(self, column: Column, bound: Bound, number: float) -> float:
        amount, operator = bound
        measures = {unit.kind for unit in amount.units}
        if not measures and self._message.says("sums", amount.start, amount.end):
            measures = {"money"}
        if "percent" in measures and column.range and column.range.highest <= 1:
            return 2
        # One letter may be anything, and a count may be "of nights".
        loose = len(self._message.words[amount.stop - 1]) == 1 and not amount.is_money
        if column.measures & measures:
            return 2 + 0.5 * (column.unit in amount.units) - 2 * (loose and not column.unit)
        words = column.attribute.units if measures and not column.measure else ()
        if any(unit in amount.units for word in words for unit in self._profile.units.named(word)):
            return 1
        if measures:
            return (
                -0.5 if loose else -1.5 - amount.is_money if column.measure in ("", "count") else -5
            )
        if column.measure == "money":
            return 0.8 * (operator != "eq")
        return 0 if operator != "eq" else 0.2 if self._conditions.occurs(column, number) else -0.8

    def _values(self, column: Column, group: list[Bound]) -> Iterator[tuple[Column, Value]]:
        message, conditions = self._message, self._conditions
        if column.slot.table is None:
            yield column, self._argument(column, group)
            return
        if period := group[0].amount.period:
            yield column, dict(period)
            return
        if group[1:] and group[0].operator == "eq":
            yield column, [str(conditions.edges(column, amount)[0]) for amount, _ in group]
            return
        named = message.ends_named()
        sized = column.partner is not None and column.measure in _SIZES
        for amount, operator in group:
            operator = self._as_before(column, amount) if operator == "eq" else operator
            if (
                (operator == "eq" or (operator == "near" and sized))
                and column.end
                and (column.partner or column.slot.kind != "time")
                and not message.says(column.end, amount.begin - 5, amount.stop + 2)
            ):
                # "For 4 players" is within a range, and "2 nights" is no less than the minimum.
                for end in filter(None, (column, column.partner)):
                    yield end, conditions.condition(end, "le" if end.end == "min" else "ge", amount)
                continue
            wanted = (
                named[0]
                if named
                else column.end
                if operator == "eq"
                else "max"
                # A price "from" 20 is under 25, but a plant that grows to 160 is not under 100.
                if operator[0] == "g" or sized
                else "min"
            )
            own = column.partner if column.partner and column.end != wanted else column
            yield own, conditions.condition(own, self._compared(own, amount) or operator, amount)

    def _as_before(self, column: Column, amount: Amount) -> str:
        """A bare "25 then" moves the column's one bound."""
        edges = clauses(self._setting.state.get(column.slot.name, "")) & {"min", "max"}
        moves = len(edges) == 1 and self._is_bare(amount)
        return "eq" if not moves else "ge" if "min" in edges else "le"

    def _is_bare(self, amount: Amount) -> bool:
        """Whether the message says no more than "make that 25"."""
        message = self._message
        rest = (p for p in message.content if not amount.begin <= p < amount.stop)
        return all(message.listed(p, "grammar", "replaces") for p in rest)

    def _compared(self, column: Column, amount: Amount) -> str | None:
        """The direction of "older than 2009" and "no heavier than 2 kg", by the column's words."""
        message = self._message
        than = amount.begin - 1
        if (
            than < 1
            or not message.listed(than, "than")
            or (column.holds_years and not amount.years)
        ):
            return None
        sense = message.senses[than - 1].get(column.slot.name)
        if not (sense and sense.direction) or message.says("most", than - 2, than - 1):
            return None
        if message.says("least", than - 2, than - 1):
            return None
        negated = message.says("reversing", than - 6, than)
        return ("g" if (sense.direction > 0) != negated else "l") + ("e" if negated else "t")

    def _argument(self, column: Column, group: list[Bound]) -> str:
        """The whole phrase, so that an action takes no part of "after 7" or "3 or 4" for it."""
        message, start, end = self._message, group[0].amount.start, group[-1].amount.end
        if column.slot.kind not in ("date", "time") and not group[1:]:
            return str(tidy(group[0].amount.number))
        for phrase in message.reader.phrases.find(message.words):
            if phrase.start < end and start < phrase.end:
                start, end = min(start, phrase.start), max(end, phrase.end)
        return message.typed(start, end - 1).lower()
