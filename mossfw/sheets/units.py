"""The unit of a column of numbers. No cell is ever given another cell's unit by mistake."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cache
from itertools import product

import numpy as np

from mossfw.sheets.headers import attribute_of, english, header_words, listed, pattern
from mossfw.text.units import Unit, Units

BARE = "{value}"
_SPELLED = {"in": "inches", "kms": "km", "pct": "%"}
# After an amount of money only: elsewhere "m" is a metre.
_SHORT_MULTIPLIERS = {"m": "million", "b": "billion", "l": "lakh", "cr": "crore"}


@cache
def _units() -> Units:
    return Units(english())


def _is_sign(text: str) -> bool:
    return len(text) == 1 and unicodedata.category(text) == "Sc"


def _sign(word: str) -> str:
    """The sign of a word that can only be a currency, else the word."""
    units = _units().named(word)
    return (
        units[0].measure
        if len(units) == 1 and units[0] == (units[0].measure, 1) and units[0].is_money
        else word
    )


def unit_of(display: str) -> str:
    """One spelling of a display's unit: `$` for `USD {value}`, `lb` for `{value} lbs`."""
    before, _, after = (
        part.replace(" ", "").rstrip(".") for part in display.lower().partition(BARE)
    )
    before, after = _sign(before.replace("us$", "$")), _sign(_SPELLED.get(after, after))
    if _is_sign(before):
        after = _SHORT_MULTIPLIERS.get(after, after)
    return before + (after.removesuffix("s") if len(after) > 2 else after)


def _meanings(unit: str) -> list[Unit]:
    """What a unit may be. `$million` is a million dollars, and `lakh` 100,000 of anything."""
    sign = unit[:1] * _is_sign(unit[:1])
    if times := _units().multiplier(unit.removeprefix(sign)):
        return [Unit(sign, times)]
    return _units().named(unit) or _units().named(unit + "s")


def factor(unit: str, target: str) -> float | None:
    """What turns a number in one unit into the other, or None if they measure different things."""
    if unit == target:
        return 1
    if unit == "m" and factor(target, "minute") in (1, 60):  # "45m" beside "1h 30m" or "2h"
        unit = "minute"
    pairs = product(_meanings(unit), _meanings(target)) if unit and target else ()
    return next((a.size / b.size for a, b in pairs if a.measure == b.measure), None)


def unit_display(unit: str) -> str:
    """How to show a number in a unit that the sheet gives apart from it."""
    return unit + BARE if _is_sign(unit) else BARE + (unit if unit in ("", "%") else f" {unit}")


def is_money(display: str) -> bool:
    return any(map(_is_sign, display))


def spelled_out(display: str) -> str:
    """`${value} million` for `${value}M`."""
    before, _, after = display.partition(BARE)
    word = _SHORT_MULTIPLIERS.get(after.strip().lower()) if is_money(before) else None
    return f"{before}{BARE} {word}" if word else display


def unit_in_header(header: str) -> tuple[str, str] | None:
    """A header like `Price ($)` or `weight_kg` without its unit, and the display."""
    header = unicodedata.normalize("NFKC", header)
    if match := re.fullmatch(r"(.+?)[ _]*[(\[](?:in (?=.))?([^()\[\]]+)[)\]]", header):
        display = _display(match[2].strip(), attribute_of(match[1], True).measure)
        return (match[1], display) if display else None
    if match := re.fullmatch(r"([$£€¥₹]) ?(/.+)", header):
        return f"price{match[2]}", unit_display(match[1])
    words = header_words(header) + re.findall(r"[$£€¥₹%]", header)[:1]
    for size in (2, 1):
        rest, unit = words[:-size], " ".join(words[-size:])
        announced = rest[-1:] == ["in"]
        name = " ".join(rest[: -1 if announced else None])
        attribute = attribute_of(name or unit, True)
        display = _display(unit, attribute.measure)
        if not display or rest[-1:] == ["per"] or unit == "in":
            continue
        measures = {"money" if u.is_money else u.measure for u in _meanings(unit)}
        if not name:  # The header is a unit, such as "Inches".
            told = attribute.measure in measures - {"time", "energy"}
            return (attribute.headers[0], display) if told else None
        # "Age min" and "minimum nights" end in no unit, but "duration min" does.
        fits = attribute.measure in measures and (unit != "min" or "minute" in attribute.units)
        plain = "time" not in measures and len(unit) > 1 and not attribute.measure
        if announced or fits or plain or not unit.isalpha() or _units().multiplier(unit):
            return name, display
    first = _units().named(words[0]) if len(words) > 1 else []
    if len(first) == 1 and first[0].measure == attribute_of(header, True).measure != "time":
        return header, _display(words[0], "")  # "kms_driven"
    return None


def _display(unit: str, measure: str) -> str:
    """How to show a header's unit, such as `kg`, `USD` or `$ millions`. Empty if it is none."""
    lower = _SPELLED.get(unit.lower(), unit.lower())
    if spelled := next((u for u in listed("units", "spellings") if u.lower() == lower), None):
        return unit_display(spelled)
    if units := _units().named(lower):
        money = [u.measure for u in units if u.is_money and u.size == 1]
        priced = money and (len(units) == 1 or measure == "money")
        return unit_display(money[0] if priced else lower)
    words = list(map(_sign, re.findall(r"\w+|\S", lower)))
    sign = next(filter(_is_sign, words), "")
    rest = " ".join(word for word in words if word != sign)
    rest = _SHORT_MULTIPLIERS.get(rest, rest) if sign else rest
    if _units().multiplier(rest):
        return f"{sign}{BARE} {rest.removesuffix('s')}"
    if re.fullmatch(r"\w* ?/ ?[a-z]\w*", rest) and (sign or _units().named(words[0])):
        return sign + BARE + " " * (not sign) + rest.replace(" ", "")
    return ""


def rated_alike(numbers: Mapping[str, list[float]]) -> dict[str, str]:
    """The display of sums whose period only other cells spell out: "£900" beside "£950 pcm".

    There must be one such period, and sums of a like size with and without it.
    """
    sums = {shown: shown.partition(BARE) for shown in numbers}
    sums = {shown: parts for shown, parts in sums.items() if is_money(parts[0])}
    plain = [shown for shown, (_, _, after) in sums.items() if not after]
    periods = {
        shown: found.lastgroup
        for shown, (_, _, after) in sums.items()
        if (found := re.fullmatch(pattern("period"), after.lower()))
    }
    if len({*periods.values()}) != 1 or len(plain) > 1:
        return {}
    usual = next(iter(plain or periods))
    size = np.median(numbers[usual])
    alike = (shown for shown in periods if sums[shown][0] == sums[usual][0])
    return {shown: usual for shown in alike if size / 2 <= np.median(numbers[shown]) <= 2 * size}


def column_display(numbers: Mapping[str, list[float]], declared: str) -> str:
    """The display of a column: of all its cells that convert to one unit.

    `numbers` has the column's cells by their own display, and `declared` is the header's.
    """
    bare = [abs(number) for number in numbers.get(BARE, ()) if number]
    counts = Counter({shown: len(own) for shown, own in numbers.items() if shown != BARE})
    if not counts:
        return BARE
    units = {shown: unit_of(shown) for shown in counts}

    def reach(display: str) -> int:
        target = unit_of(display)
        return sum(count for shown, count in counts.items() if factor(units[shown], target))

    if declared and (bare or reach(declared)):
        return declared
    best = max((shown for shown, _ in counts.most_common(20)), key=reach)
    # Of "1 year" and "2 years", the plural.
    best = best + "s" if best + "s" in counts else best
    return best if reach(best) > len(bare) else BARE


def unit_unknown(numbers: Mapping[str, list[float]], display: str) -> set[float]:
    """The bare numbers that cannot be given the unit which a column has from its other cells.

    One can if it is of a like size to the cells in that unit, and to none in another.
    """
    sizes: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    for shown, own in numbers.items():
        if shown != BARE:
            same = factor(unit_of(shown), unit_of(display)) == 1
            sizes[same].append((min(map(abs, own)) / 10, max(map(abs, own)) * 10))

    def is_like(number: float, same: bool) -> bool:
        return any(low <= abs(number) <= high for low, high in sizes[same])

    return {
        n for n in set(numbers.get(BARE, ())) if n and (is_like(n, False) or not is_like(n, True))
    }


def says_unit(display: str, unit: str) -> bool:
    """Whether a display that an owner may have reworded, such as `{value} kg each`, has a unit."""
    words = re.findall(r"[^\W\d]+|[^\w\s]", display.replace(BARE, " "))
    return any(factor(unit_of(shown), unit) == 1 for shown in (display, *(BARE + w for w in words)))
