"""A column as quantities: its numbers, the numbers inside its texts, or its dates and times."""

import datetime
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mossfw.text.tokens import parse_number, tokenize
from mossfw.text.units import Unit, Units

_CLOCK = re.compile(r"(\d{1,2}):(\d\d)(?::\d\d)? ?(?:([ap])\.?m\.?)?", re.IGNORECASE)
_FEWEST_SHARE = 0.5
_DASHES = frozenset("-–")


class Range(NamedTuple):
    lowest: float
    low: float
    high: float
    """Nine tenths of the values lie between `low` and `high`."""
    highest: float
    whole: bool
    unit: Unit | None
    opens: bool = True
    """Whether most cells start with their number, as "3 hours" does and "Type 2" does not."""


class Quantities(NamedTuple):
    """A row may have several numbers, or none."""

    positions: np.ndarray
    numbers: np.ndarray
    unit: Unit | None = None
    opens: bool = True

    def range(self, numbers: np.ndarray) -> Range | None:
        """`numbers` are its own, sorted."""
        if not len(numbers):
            return None
        edge = len(numbers) // 20
        lowest, low, high, highest = numbers[[0, edge, -1 - edge, -1]].tolist()
        whole = bool((numbers == np.floor(numbers)).all())
        return Range(lowest, low, high, highest, whole, self.unit, self.opens)


def moment_number(text: str) -> float | None:
    """A time of day in minutes, or the number of an ISO date's day."""
    if clock := _CLOCK.fullmatch(text):
        hour = int(clock[1]) % 12 + 12 * (clock[3] in "pP") if clock[3] else int(clock[1])
        return 60 * hour + int(clock[2])
    try:
        return datetime.date.fromisoformat(text[:10]).toordinal()
    except ValueError:
        return None


def as_quantity(bound: float | str) -> float:
    """A bound on the scale of its column. One that names no moment is met by nothing."""
    number = moment_number(bound) if isinstance(bound, str) else bound
    return np.nan if number is None else number


def of_moments(texts: Mapping[str, Sequence[int]]) -> Quantities:
    return _spread(texts, {text: [n] for text in texts if (n := moment_number(text)) is not None})


def of_texts(texts: Mapping[str, Sequence[int]], units: Units) -> Quantities:
    """The numbers in a column's commonest measure, such as 128 and 1000 in "128GB SSD + 1TB".

    With no unit, they are the numbers or spans that open the cells. Most cells must have one.
    """
    found = {text: _amounts(text, units) for text in texts if any(map(str.isdigit, text))}
    uses: Counter[Unit | None] = Counter()
    for text, amounts in found.items():
        uses.update(dict.fromkeys((unit for _, unit in amounts), len(texts[text])))
    own = max(uses, key=uses.__getitem__, default=None)
    numbers = {
        text: [
            number * unit.size / own.size if unit and own else number
            for number, unit in amounts
            if not unit or (own and unit.measure == own.measure) or len(amounts) == 1
        ]
        for text, amounts in found.items()
    }
    covered = sum(len(texts[text]) for text in numbers if numbers[text])
    enough = covered >= _FEWEST_SHARE * sum(map(len, texts.values()))
    opens = 2 * sum(len(texts[text]) for text in numbers if not text[0].isalpha()) > covered
    return _spread(texts, numbers if enough else {})._replace(unit=own, opens=opens)


def _amounts(text: str, units: Units) -> list[tuple[float, Unit | None]]:
    words = tokenize(text)
    amounts: list[tuple[float, Unit | None]] = []
    for at, word in enumerate(words):
        if (number := parse_number(word)) is None:
            continue
        number *= (words[at + 1 :] and units.multiplier(words[at + 1])) or 1
        before = [unit for unit in units.named(words[at - 1]) if unit.is_money] if at else []
        unit = next(iter(before or units.starting(words[at + 1 : at + 3])[0]), None)
        last, last_unit = amounts[-1] if amounts else (0, None)
        if unit and last_unit and unit.measure == last_unit.measure and unit.size < last_unit.size:
            amounts[-1] = (last + number * unit.size / last_unit.size, last_unit)  # 1 h 30 min
        elif unit or not at or (at < 3 and (units.leads_in(words[:at]) or _is_a_span(words))):
            amounts.append((number, unit))
    return amounts


def _is_a_span(words: list[str]) -> bool:
    """As "600-1200" is, and "205-55-16" is not."""
    if len(words) < 3 or words[1] not in _DASHES or not _DASHES.isdisjoint(words[3:4]):
        return False
    low, high = parse_number(words[0]), parse_number(words[2])
    return low is not None and high is not None and low < high


def _spread(texts: Mapping[str, Sequence[int]], numbers: Mapping[str, list[float]]) -> Quantities:
    pairs = [(p, n) for text, found in numbers.items() for n in found for p in texts[text]]
    table = np.array(pairs, dtype=float).reshape(-1, 2)
    return Quantities(table[:, 0].astype(int), table[:, 1])
