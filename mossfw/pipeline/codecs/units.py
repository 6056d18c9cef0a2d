"""A number that the user typed, in the unit of its column."""

from collections.abc import Sequence
from typing import NamedTuple

from mossfw.text.language import Language
from mossfw.text.tokens import join, tokenize

_TIMES = "times"


class Foreign(NamedTuple):
    """A number in a currency or measure that is not its column's."""

    said: str
    unit: str
    """The column's."""


def in_own_unit(
    number: float, words: Sequence[str], place: range, display: str, language: Language
) -> float | Foreign:
    """The number at some words, for a column's display: `2k` is 2000, and `900 g` is 0.9 kg."""
    start, end = place.start, place.stop
    if factor := unit_sizes(words[end : end + 1], language).get(_TIMES):
        number, end = number * factor, end + 1
    end += 2 * _opens_range(words, start, end, language)
    if said := unit_sizes(words[end : end + 1], language):
        end += 1
    elif start and (said := _currencies(words[start - 1 : start], language)):
        belongs_to_another = start > 1 and words[start - 2][0].isdigit()
        said, start = ({}, start) if belongs_to_another else (said, start - 1)
    elif (pair := words[end : end + 2])[1:] and pair[0].isalpha() and pair[1].isalpha():
        said, end = _currencies(pair[1:], language), end + 2  # "1400 Indian rupees".
    sign, _, suffix = display.partition("{value}")
    own = _currencies(tokenize(sign), language) or unit_sizes(tokenize(suffix)[:1], language)
    if said and own and _TIMES not in own and _TIMES not in said:
        shared = next((measure for measure in said if measure in own), None)
        if shared is None:
            return Foreign(join(words[start:end]), sign.strip() or suffix.strip())
        number = number * said[shared] / own[shared]
    number = round(number, 6)
    return int(number) if float(number).is_integer() else number


def _opens_range(words: Sequence[str], start: int, end: int, language: Language) -> bool:
    """Whether a second number follows whose unit is this one's too, as in "500 to 900 euros"."""
    if end + 1 >= len(words) or not words[end + 1][0].isdigit():
        return False
    cues = language.get("cues", {})
    between = start > 0 and words[start - 1] in cues.get("between", ())
    return words[end] in ("-", *cues.get("range", ())) or between


def _currencies(words: Sequence[str], language: Language) -> dict[str, float]:
    forms = {form for word in words for form in (word, word.removesuffix("s"))}
    known = language.get("currencies", {})
    return {name: 1 for name, signs in known.items() if not forms.isdisjoint(signs)}


def unit_sizes(words: Sequence[str], language: Language) -> dict[str, float]:
    """The size of a unit in each thing that it can measure: a pound is a mass and a currency."""
    units = language.get("units", {})
    found = (units.get(word) or units.get(word.removesuffix("s")) for word in words)
    return dict(filter(None, found)) | _currencies(words, language)
