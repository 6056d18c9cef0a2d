"""The unit of a column of numbers. No cell is ever given another cell's unit by mistake."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from functools import cache

from mossfw.sheets.headers import english, header_words, listed

BARE = "{value}"
_SIGNS = {
    "$": ("usd", "us$", "dollar"),
    "£": ("gbp",),
    "€": ("eur", "euro"),
    "¥": ("jpy", "cny", "yen", "yuan", "rmb", "元", "円"),
    "₹": ("inr", "rs", "rupee"),
    "₩": ("krw",),
    "₽": ("rub",),
}
_CURRENCIES = {name: sign for sign, names in _SIGNS.items() for name in (sign, *names)}
_MORE_MEASURES = {
    "duration": {"sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3600, "hr": 3600}
    | {"hour": 3600, "day": 86400, "week": 604800},
    "term": {"month": 1, "year": 12, "yr": 12},
    "power": {"w": 1, "kw": 1000},
    "frequency": {"mhz": 1, "ghz": 1000},
}


@cache
def _measures() -> dict[str, tuple[str, float]]:
    """Each unit's measure and size: those that convert a user's "900 g", and a few more."""
    units = english()["units"]
    known = {name: (unit[0], unit[1]) for name, unit in units.items() if unit[0] != "times"}
    return known | {u: (m, size) for m, own in _MORE_MEASURES.items() for u, size in own.items()}


def unit_of(display: str) -> str:
    """One spelling of a display's unit: `$` for `USD {value}`, `lb` for `{value} lbs`."""
    unit = display.replace(BARE, "").replace(" ", "").lower().rstrip(".")
    if unit in _CURRENCIES:
        return _CURRENCIES[unit]
    unit = unit.removesuffix("s") if len(unit) > 2 else unit
    return _CURRENCIES.get(unit, unit)


def factor(unit: str, target: str) -> float | None:
    """What turns a number in one unit into the other, or None if they measure different things."""
    if unit == target:
        return 1
    if not unit or not target or unit in _SIGNS or target in _SIGNS:
        return None
    given, wanted = (
        _measures().get(name) or _measures().get(name + "s") for name in (unit, target)
    )
    return given[1] / wanted[1] if given and wanted and given[0] == wanted[0] else None


def unit_display(unit: str) -> str:
    """How to show a number in a unit that the sheet gives apart from it."""
    return unit + BARE if unit in _SIGNS else BARE + (unit if unit in ("", "%") else f" {unit}")


def is_money(display: str) -> bool:
    return any(sign in display for sign in _SIGNS)


def unit_in_header(header: str) -> tuple[str, str] | None:
    """The plain word and the display for a header like `Price ($)` or `weight_kg`."""
    header = unicodedata.normalize("NFKC", header)
    match = re.fullmatch(r"(.+?)[ _]*[ _(\[](?:in )?([^ _()\[\]]+)[)\]]?", header)
    if match is None:
        return None
    word, unit = " ".join(header_words(match[1])), match[2].lower()
    units = listed("units", *["bracketed_units"] * header.endswith((")", "]")))
    known = _CURRENCIES.get(unit) or next((u for u in units if u.lower() == unit), None)
    return (word, unit_display(known)) if known else None


def column_display(numbers: Mapping[str, list[float]], declared: str) -> str:
    """The display of a column's bare numbers, and of all that convert to its unit.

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
    if not bare:
        return best
    # Bare numbers have the others' unit only if it is the rule, and they are of a like size.
    sizes = [abs(number) for shown in counts for number in numbers[shown]]
    alike = min(sizes) / 10 <= min(bare) and max(bare) <= max(sizes) * 10
    one_unit = all(factor(unit, units[best]) == 1 for unit in units.values())
    return best if one_unit and alike and len(sizes) > len(bare) else BARE


def says_unit(display: str, unit: str) -> bool:
    """Whether a display that an owner may have reworded, such as `{value} kg each`, has a unit."""
    words = re.findall(r"[^\W\d]+|[^\w\s]", display.replace(BARE, " "))
    return any(factor(unit_of(part), unit) == 1 for part in (display, *words))
