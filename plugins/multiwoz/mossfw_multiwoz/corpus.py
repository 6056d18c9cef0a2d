"""Reads MultiWOZ 2.1's states from the TSV files, its goals from the JSON ones, and its tables."""

import json
import zipfile
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from mossfw import Corpus, DataError, Dialog, DialogTurn, Row
from mossfw_multiwoz.acts import Labeller
from mossfw_multiwoz.domain import TABLES, domain
from mossfw_multiwoz.spelling import as_typed, contracted, from_label

_STATES = "mwz2.1.zip"
_GOALS = {"dev": "val.json", "test": "test.json"}
_FIRST_SLOT = 5
_CONTRACTED_EVERY = 3
_MENDED = {
    "concerthall": "concert hall",
    "guesthouse": "guest house",
    "mutliple sports": "multiple sports",
    "swimmingpool": "swimming pool",
    "?": None,
}


def load(data: Path | None, most: int | None = None) -> Corpus:
    """The corpus, with at most `most` dialogs of each split."""
    if data is None or not (data / _STATES).is_file():
        raise DataError(
            f"MultiWOZ needs --data: a folder with {_STATES}, val.json.zip, test.json.zip and db/."
        )
    try:
        tables = {name: _rows(data / "db" / f"{name}_db.json") for name in TABLES}
        dialogs = tuple(
            dialog for split in ("train", *_GOALS) for dialog in islice(_dialogs(data, split), most)
        )
    except (OSError, zipfile.BadZipFile, ValueError, LookupError) as error:
        raise DataError(f"Cannot read MultiWOZ from {data}: {error!r}") from None
    last = (dialog.turns[-1].labels["state"] for dialog in dialogs if dialog.split == "train")
    wanted = Counter(state.get("restaurant.food") for state in last)
    cuisines = [food for food, n in wanted.items() if n > 1 and food not in (None, "dontcare")]
    return Corpus(dialogs, domain(tables, tuple(sorted(cuisines))), tables)


def _rows(file: Path) -> list[Row]:
    return [
        {
            column.lower(): _MENDED.get(cell, cell.lower() if column == "name" else cell)
            for column, cell in row.items()
            if isinstance(cell, str)
        }
        for row in json.loads(file.read_bytes())
    ]


def _dialogs(data: Path, split: str) -> Iterator[Dialog]:
    with zipfile.ZipFile(data / _STATES) as archive:
        header, *lines = archive.read(f"mwz2.1/{split}.tsv").decode().rstrip("\n").split("\n")
    slots = [name.replace("-", ".") for name in header.strip().split("\t")[_FIRST_SLOT:]]
    goals = _goals(data, split)
    rows = (line.split("\t") for line in lines)
    for number, (id, own) in enumerate(groupby(rows, lambda row: row[0])):
        contract = split == "train" and number % _CONTRACTED_EVERY == 0
        turns = list(_turns(list(own), slots, contract))
        if id.removesuffix(".json") in goals:
            turns[-1].labels["goal"] = goals[id.removesuffix(".json")]
        yield Dialog(id, tuple(turns), split)


def _turns(rows: list[list[str]], slots: list[str], contract: bool) -> Iterator[DialogTurn]:
    """A row holds the reply before its message, so the last message has none."""
    labeller, replies = Labeller(), [as_typed(row[3]) for row in rows[1:]]
    for row, reply in zip(rows, [*replies, None], strict=True):
        cells = zip(slots, row[_FIRST_SLOT:], strict=True)
        labelled = {slot: cell for slot, cell in cells if cell != "none"}
        state = {slot: from_label(slot, cell) for slot, cell in labelled.items()}
        text = as_typed(row[4])
        act = labeller.act(text, state)
        requests = [item["slot"] for item in act if item["intent"] == "request"]
        labels = {"user_act": act, "state": state, "requests": requests, "tsv": labelled}
        yield DialogTurn(contracted(text) if contract else text, reply or None, labels)


def _goals(data: Path, split: str) -> dict[str, dict[str, Any]]:
    """Each dialog's goal for each service: its constraints, and what the user must be told."""
    if split not in _GOALS:
        return {}
    with zipfile.ZipFile(data / f"{_GOALS[split]}.zip") as archive:
        records = json.loads(archive.read(_GOALS[split]))
    return {
        id: {
            service: {
                "info": {column.lower(): value for column, value in goal.get("info", {}).items()},
                "requests": [column.lower() for column in goal.get("reqt", ())],
                "books": bool(goal.get("book")),
            }
            for service in (*TABLES, "taxi")
            if (goal := record["goal"].get(service))
        }
        for id, record in records.items()
    }
