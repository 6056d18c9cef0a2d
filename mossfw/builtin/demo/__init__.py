"""The demo domain: the restaurants of Mossbury, an invented town, and a pretend booking."""

import csv
import datetime
import zlib
from pathlib import Path

from mossfw import (
    Action,
    ActionSpec,
    Corpus,
    Domain,
    DomainSource,
    Row,
    Slot,
    TableSpec,
    hookimpl,
)

_TABLE = "restaurants"
_LARGEST_PARTY = 12

DOMAIN = Domain(
    "demo",
    slots=(
        Slot("name", "name", _TABLE),
        Slot(
            "food",
            "choice",
            _TABLE,
            synonyms={
                "Italian": ("pizza", "pasta"),
                "Japanese": ("sushi", "ramen"),
                "Indian": ("curry",),
                "Mexican": ("tacos", "burritos"),
                "Spanish": ("tapas", "paella"),
                "American": ("burgers", "burger"),
                "Chinese": ("dim sum",),
                "Turkish": ("kebab",),
                "Vietnamese": ("pho",),
            },
        ),
        Slot("area", "choice", _TABLE),
        Slot("pricerange", "choice", _TABLE),
        Slot("rating", "number", _TABLE),
        Slot("outdoor_seating", "flag", _TABLE),
        Slot("delivery", "flag", _TABLE),
        Slot("address", "text", _TABLE),
        Slot("phone", "text", _TABLE),
        Slot("postcode", "text", _TABLE),
        Slot("website", "text", _TABLE),
        Slot("people", "count"),
        Slot("date", "date"),
        Slot("time", "time"),
    ),
    tables=(TableSpec(_TABLE, "restaurant"),),
    actions=(
        ActionSpec(
            "book_table",
            ("name", "people", "date", "time"),
            label="book a table",
            phrasings=(
                "book",
                "book it",
                "book a table",
                "book a table there",
                "book that one",
                "book us in",
                "book me a table",
                "reserve",
                "reserve it",
                "reserve a table",
                "make a reservation",
                "make a booking",
                "get a table",
                "have a table",
                "have a reservation",
                "get a reservation",
            ),
        ),
    ),
)


def load(data: Path | None) -> Corpus:
    with (Path(__file__).parent / "restaurants.csv").open(encoding="utf-8", newline="") as file:
        rows: list[Row] = [
            {column: cell or None for column, cell in row.items()} for row in csv.DictReader(file)
        ]
    for row in rows:
        row["rating"] = row["rating"] and float(row["rating"])
    return Corpus(domain=DOMAIN, tables={_TABLE: rows})


def book_table(name: str, people: int, date: datetime.date, time: datetime.time) -> dict[str, str]:
    """Books nothing. The same request gets the same reference, so that transcripts repeat."""
    if not 1 <= people <= _LARGEST_PARTY:
        raise ValueError(f"tables are for 1 to {_LARGEST_PARTY} people")
    if date < datetime.date.today():
        raise ValueError("that date is in the past")
    digest = zlib.crc32(f"{name} {people} {date} {time}".encode())
    return {"reference": f"MB{digest % 100_000:05}"}


@hookimpl
def mossfw_domains() -> list[DomainSource]:
    return [DomainSource("demo", load)]


@hookimpl
def mossfw_actions() -> list[Action]:
    return [Action("book_table", book_table)]
