"""Columns that are added to a sheet, each made of several of its own."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from mossfw.schema.values import cell_items
from mossfw.sheets.headers import attribute_of, is_verbatim, listed, squash
from mossfw.text.tokens import key

FULL_NAME = "Full name"


def add_full_name(columns: dict[str, list[Any]]) -> None:
    """A person's first and last names together are what names the row."""
    first, last = (
        [name for name in columns if squash(name).endswith((*listed(part),))]
        for part in ("first_names", "last_names")
    )
    parts = first + last
    if len(first) != 1 or len(last) != 1:
        return
    # "Author first name" does not name a row that has a title.
    others = [squash(name) for name in columns if name not in parts]
    if squash(first[0]) in listed("first_names"):
        named = {"name", squash(FULL_NAME)}.intersection(others)
    else:
        named = {
            name for name in others if name.endswith((*listed("names"),)) and "middle" not in name
        }
    if not named:
        names = zip(*(columns[part] for part in parts), strict=True)
        columns[FULL_NAME] = [" ".join(map(str, filter(None, name))) or None for name in names]


def join_numbered(columns: dict[str, list[Any]], hidden: Collection[str]) -> dict[str, str]:
    """Add a column of lists for those that differ only in a number and share their values."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in columns:
        if (found := re.fullmatch(r"(\D+?)[ _.]*\d", name)) and name not in hidden:
            groups[found[1]].append(name)
    joined: dict[str, str] = {}
    for stem, names in groups.items():
        if len(names) < 2 or is_verbatim(stem) or key(stem) in map(key, columns):
            continue
        first, *rest = ({i for cell in columns[n] for i in cell_items(cell)} for n in names)
        later = set().union(*rest)
        worded = all(isinstance(item, str) for item in first | later) and len(first) > 2
        if worded and (
            attribute_of(stem).name in listed("people", "several")
            or 5 * len(first & later) > len(later)
        ):
            cells = zip(*(columns[name] for name in names), strict=True)
            columns[stem] = [
                [*dict.fromkeys(i for c in own for i in cell_items(c))] or None for own in cells
            ]
            joined |= dict.fromkeys(names, stem)
    return joined
