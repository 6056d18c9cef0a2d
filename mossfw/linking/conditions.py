"""What an amount means for one column: its value in the column's unit, and the condition."""

import datetime
import math
from typing import Any

from mossfw.db.quantities import Range
from mossfw.linking.amounts import Amount
from mossfw.linking.message import Message
from mossfw.linking.profile import Column
from mossfw.linking.setting import Setting
from mossfw.schema.values import Value

_NEAR, _NEAR_YEARS = 0.15, 2
# A table may give prices in thousands, lakhs or millions, and not say so.
_UNSTATED_SCALES = (1e3, 1e5, 1e6)
_FLIPPED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def nearness(known: Range, number: float) -> float:
    """1 among a column's usual values, falling to -3 far from any."""
    odd = 0.5 * (known.whole and number % 1 != 0)
    if known.low <= number <= known.high:
        return 1 - odd
    inside = known.lowest <= number <= known.highest
    if known.lowest < 0 and number <= 0:  # Across zero, a ratio is no measure of distance.
        return 0.8 * inside - odd
    low, high = (known.low, known.high) if inside else (known.lowest, known.highest)
    distance = abs(math.log10((abs(number) + 1e-3) / (abs(high if number > high else low) + 1e-3)))
    return max(-3, 0.8 - 0.6 * distance if inside else 0.2 - 1.8 * distance) - odd


def tidy(number: float) -> float:
    number = round(number, 6) if number % 1 else number
    return int(number) if number % 1 == 0 else number


class Conditions:
    def __init__(self, message: Message, setting: Setting) -> None:
        self._message, self._profile = message, message.profile
        self._today, self._state = setting.today, setting.state

    def clock(self, amount: Amount) -> datetime.time | None:
        """The time of day that an amount names, or that a bare hour would."""
        if amount.kind == "date" or amount.units or amount.people or amount.number > 24:
            return None
        return self._message.reader.phrases.time(self._message.words[amount.start : amount.end])

    def day(self, known: Range, amount: Amount) -> datetime.date | None:
        """Without a year, a date is the next one; or the last, if the column is all past."""
        if amount.kind != "date":
            return None
        read, order = self._message.reader.phrases.date, self._profile.knowledge.domain.date_order
        words = self._message.words[amount.start : amount.end]
        day, latest = read(words, self._today, order), datetime.date.fromordinal(int(known.highest))
        if day and latest < self._today < day - datetime.timedelta(14):
            return read(words, latest - datetime.timedelta(364), order)
        return day

    def number(self, column: Column, known: Range, amount: Amount) -> float:
        """The amount in the column's unit or, where that is not stated, in the one that fits."""
        number, others = amount.number / column.scale, []
        fitting = [unit for unit in amount.units if unit.kind in column.measures]
        unit = fitting[0] if fitting else None
        if unit and (column.unit or unit.is_money):
            number *= unit.size / (column.unit.size if column.unit else 1)
        if amount.multiplier == 1 and self._is_in_thousands(column, number):
            return tidy(number * 1000)
        if known.highest <= 1 and "percent" in (column.measure, *(u.kind for u in amount.units)):
            others = [number / 100]
        elif column.measure == "money" and self._message.words[amount.end : amount.stop] == ["m"]:
            number *= self._profile.units.multiplier("mn") or 1
        elif column.measure == "money" and number > 30 * known.high:
            others = [amount.number / amount.multiplier] * (amount.multiplier > 1e3)
            others += [
                number / scale for scale in _UNSTATED_SCALES if known.high < 100 < 1e4 < number
            ]
        elif column.scale > 1 and amount.multiplier == 1:
            others = [amount.number]
        elif unit and not column.unit and not unit.is_money:
            usual = (
                u
                for a in (column.attribute, *column.others)
                for word in a.units
                for u in self._profile.units.named(word)
            )
            others = [number * unit.size / u.size for u in usual if u.measure == unit.measure]
            # A whole number of its usual unit that some row has, as 36 months for "3 years".
            if (
                others
                and others[0] > number
                and others[0] % 1 == 0
                and self.occurs(column, others[0])
            ):
                return tidy(others[0])
        if not others:
            return tidy(number)
        return tidy(max([number, *others], key=lambda n: nearness(known, n) + 0.45 * (n == number)))

    def _is_in_thousands(self, column: Column, number: float) -> bool:
        """Whether a number revises a bound of a thousand times its size: "300k", then "375"."""
        held = self._state.get(column.slot.name)
        edges = [held.get(edge) for edge in ("min", "max")] if isinstance(held, dict) else []
        return any(
            isinstance(edge, int) and edge % 1000 == 0 and edge / 3 < number * 1000 < edge * 3
            for edge in edges
        )

    def occurs(self, column: Column, number: float) -> bool:
        table = self._profile.knowledge.tables[column.slot.table or ""]
        return table.cells.has_quantity(column.slot.name, number)

    def edges(self, column: Column, amount: Amount) -> tuple[Any, Any]:
        """The least and the greatest value that the amount stands for: a decade has ten years."""
        assert column.range is not None
        one: Any
        if column.slot.kind == "time":
            one = f"{self.clock(amount):%H:%M}"
        elif amount.kind == "date":
            one = str(self.day(column.range, amount))
        elif amount.years and (column.slot.kind == "date" or column.holds_years):
            low, high = int(amount.number), int(amount.number) + amount.years - 1
            return (low, high) if column.holds_years else (f"{low}-01-01", f"{high}-12-31")
        elif column.holds_years:
            one = self._today.year - int(amount.number)
        else:
            one = self.number(column, column.range, amount)
        return one, one

    def condition(self, column: Column, operator: str, amount: Amount) -> Value:
        low, high = self.edges(column, amount)
        if column.holds_years and not amount.years:
            operator = _FLIPPED.get(operator, operator)  # It is an age, and younger is later.
        elif column.slot.kind == "time" and operator in ("eq", "near"):
            operator = "le" if column.attribute.name == "arrival" else "ge"
        elif column.attribute.name == "capacity" and amount.people and operator in ("eq", "near"):
            operator = "ge"  # A hall for 300 has room for 250.
        elif column.measure == "money" and operator == "eq":
            operator = "le"  # A bare price is a budget.
        elif operator == "eq" and column.measure == "score" and not self._message.says("exactly"):
            # "A 4 star kettle" may have 4.3, but hotels' stars are classes.
            operator = "eq" if column.range and column.range.whole else "ge"
        if operator in _FLIPPED:
            clause, edge = (
                "min" if operator[0] == "g" else "max",
                high if operator in ("gt", "le") else low,
            )
            if amount.kind == "date" and operator[1] == "t":
                step = datetime.timedelta(1 if operator == "gt" else -1)
                return {clause: str(datetime.date.fromisoformat(edge) + step)}
            # Bounds are inclusive, so "under" also rules out the rows that are just at it.
            strict = operator[1] == "t" and not isinstance(edge, str) and self.occurs(column, edge)
            return {clause: edge, "not": [str(edge)]} if strict else {clause: edge}
        if isinstance(low, str) or low != high:
            return {"min": low, "max": high}
        if operator == "near" and not (
            column.range and column.range.whole and abs(low) * _NEAR < 1
        ):
            margin = _NEAR_YEARS if column.holds_years else abs(low) * _NEAR
            return {"min": tidy(low - margin), "max": tidy(low + margin)}
        if column.range and not column.range.whole and not self.occurs(column, low):
            return {"min": low, "max": tidy(low + (0.09 if low % 1 else 0.99))}  # 15 for 15.6
        return str(low) if column.slot.kind == "number" else {"min": low, "max": low}
