"""Numbers in digits or in words, such as "1,500", "twenty five" and "twenty fourth"."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from mossfw.text.tokens import parse_number

_LONGEST = 12
_WRITTEN = re.compile(r"(\d+)(\D*)")


class Numeral(NamedTuple):
    end: int
    value: int | float
    ordinal: bool = False


def numeral_at(
    words: Sequence[str], start: int, code: str, listed: Mapping[str, int]
) -> Numeral | None:
    """The longest number that starts at a word.

    `code` names the language to text2num. `listed` are the number words of the language's file.
    """
    first = words[start]
    if first[0].isdigit():
        number = parse_number(first)
        return None if number is None else Numeral(start + 1, number)
    if (read := _spelled(first, code)) is None:
        return Numeral(start + 1, listed[first]) if first in listed else None
    longest = Numeral(start + 1, *read)
    for end in range(start + 2, min(start + _LONGEST, len(words)) + 1):
        if longest.ordinal or end - longest.end > 2:  # One "and" or hyphen may lie between.
            break
        text = " ".join(words[start:end]).replace(" - ", "-")
        if words[end - 1].isalpha() and (read := _spelled(text, code)):
            longest = Numeral(end, *read)
    return longest


@lru_cache(maxsize=10_000)
def _spelled(text: str, code: str) -> tuple[int, bool] | None:
    """The value of number words, and whether they are an ordinal."""
    # In English text2num also takes the letter "o", and plurals such as "ones" and "seconds".
    if not text[0].isalpha() or (code == "en" and (text == "o" or text.endswith("s"))):
        return None
    from text_to_num import alpha2digit

    try:
        written = _WRITTEN.fullmatch(alpha2digit(text, code, 0))
    except ValueError:  # It does not know the language.
        return None
    if written is None or " " in written[2] or "-" in written[2]:
        return None
    return int(written[1]), bool(written[2])
