"""Cells that hold several things: `wifi; pool`, `Home > Lamps`, `['a', 'b']`."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from mossfw.sheets.headers import attribute_of, header_words, is_verbatim, listed

_PATH = " > "
# None splits inside brackets. A comma does not split 1,000, nor a slash 1/2 or "w/ lid".
_SEPARATORS = {
    mark: re.compile(rf"(?:{form})(?![^(]{{0,80}}\))")
    for mark, form in {
        ";": ";",
        "|": r"\|",
        _PATH: " > |, (?=[^,]* > )",
        ",": r",(?!\d{3}\b)|(?<!\d),",
        "、": "、",
        "/": r"(?<!\bw)(?<!\b\d)/",
    }.items()
}
_JOINED = re.compile(r"^(?:and|&) ")


def bracketed(text: str) -> Any:
    """The list in a cell as JSON, Python or PostgreSQL writes one, else the text."""
    if re.fullmatch(r"\{[^{}:]*\}", text):
        return [item.strip(' "') for item in re.findall(r' *"[^"]*"|[^,]+', text[1:-1])]
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # Python warns of a stray backslash.
                items = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(items, list):
            return [item.get("name", item) if isinstance(item, dict) else item for item in items]
    return text


def _split(text: str, mark: str) -> list[str]:
    items: list[str] = []
    endings = listed("name_endings")
    for part in filter(None, map(str.strip, _SEPARATORS[mark].split(text))):
        if items and len(part) < 6 and part.lower().rstrip(".") in endings:
            items[-1] += f", {part}"
        else:
            items.append(part)
    return items


def _items(text: str, mark: str) -> list[str]:
    return list(dict.fromkeys(_JOINED.sub("", item) for item in _split(text, mark)))


def splitter(header: str, sample: list[str]) -> Callable[[str], list[str]] | None:
    """What splits a column's cells, if they are lists. `sample` has distinct cells."""
    attribute = attribute_of(header).name
    if is_verbatim(header) or listed("names").intersection(header_words(header)):
        return None
    if joins_its_own_cells(sample):
        return partial(_items, mark=",")
    for mark in _SEPARATORS:
        if mark == "/" and any("://" in text or "www." in text for text in sample):
            continue
        if attribute in listed("places") and mark in ",/" and not header.lower().endswith("s"):
            continue
        if any(mark in text for text in sample) and _are_lists(header, sample, mark):
            return partial(_items, mark=mark)
    return None


def joins_its_own_cells(sample: list[str]) -> bool:
    """Whether some cells list what others hold alone, as "1, 5, 8" does beside "5"."""
    several = [text.split(", ") for text in sample if ", " in text]
    alone = set(sample)
    known = sum(all(part in alone for part in parts) for parts in several)
    return known >= max(3, 0.6 * len(several))


def _are_lists(header: str, sample: list[str], mark: str) -> bool:
    """Whether the header says so, or the parts recur in different places.

    The parts of "Portland, OR" and of "Austen, Jane" have fixed places.
    """
    lists = [_split(text, mark) for text in sample]
    several = [items for items in lists if len(items) > 1]
    parts = [item for items in several for item in items]
    if not parts or 10 * sum(len(part.split()) > 6 for part in parts) > len(parts):
        return False
    if mark == _PATH:
        return True
    attribute = attribute_of(header).name
    if attribute in listed("people") and 5 * sum(" " in part for part in parts) >= 4 * len(parts):
        return True
    plural = re.search(r"[^sui]s(?:[ _]\w+ed)?$", header.lower()) and attribute not in listed(
        "people"
    )
    numbered = 2 * sum(any(map(str.isdigit, part)) for part in parts) >= len(parts)
    announced = attribute in listed("several") or (plural and not numbered)
    if announced and (mark != "/" or any(len(items) > 2 for items in several)):
        return True
    sizes = all(re.fullmatch(r"\d+(\.5)?", part) for part in parts) and ", " in "".join(sample)
    if mark == "," and sizes and len(parts) >= 3 * len(several):
        return True
    # An address may have as many parts, but it has numbers, and prose has full stops.
    odd = sum(any(map(str.isdigit, items[0])) or items[-1].endswith(".") for items in several)
    if mark != "/" and len(parts) >= 4 * len(lists) and 5 * odd < len(several):
        return True
    if any(part.isdigit() for part in parts) or 10 * sum(p[0] == "&" for p in parts) > len(several):
        return False
    places = defaultdict(set)
    for items in lists:
        for position, item in enumerate(items):
            places[item.lower()].add(position if len(items) > 1 else -1)
    listed_parts = {part.lower() for part in parts}
    moving = sum(len(places[part]) > 1 for part in listed_parts)
    common = mark in ";|" or 10 * len(several) >= len(lists)
    return common and (2 if mark == "/" else 3) * moving >= len(listed_parts)
