"""Guesses what each column of a table is, and which to leave out, from headers and cells."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any

from mossfw.authoring.compounds import taken_apart
from mossfw.authoring.nouns import is_noun, noun_of, plural
from mossfw.schema.domain import Kind, Row
from mossfw.schema.values import cell_items
from mossfw.sheets.columns import are_zip_codes
from mossfw.sheets.derived import FULL_NAME
from mossfw.sheets.headers import attribute_of, header_words, is_verbatim, listed, squash
from mossfw.sheets.moments import is_date, is_time

_SAMPLE = 5000
_POSITION = re.compile(r"(POINT ?)?[(\[]?-?\d{1,3}\.\d{3,},? ?-?\d{1,3}\.\d{3,}[)\]]?")
_PICTURE = re.compile(r"(?i)\S+\.(jpe?g|png|gif|webp|svg|avif)(\?\S*)?(,.*)?")
_CONTACT = re.compile(r"https?://.*|www\..*|\S+@\S+|\+?[\d ().-]{7,}")
_OPAQUE = re.compile(r"(?i)[\da-f-]{24,}|\d\.\d+e\+\d+")
_REMARKED = re.compile(r"\d[^,]*, .+")  # "3.5 hours, guided"
_CONTACTS = ("phone", "email", "website", "address", "zip")
_TOLD = ("description", "notes", "instructions", "code", *_CONTACTS)


class Column:
    """A column, judged by rows from all over the table."""

    def __init__(self, header: str, rows: Sequence[Row]) -> None:
        self.header = header
        self.words = " ".join(map(taken_apart, header_words(header))).split()
        self.display: str | None = getattr(rows, "displays", {}).get(header)
        """How the source showed the column, if it holds numbers."""
        self.label: str = getattr(rows, "labels", {}).get(header, "")
        """What it is called, if it is one that a shop's customers see."""
        self._rows = rows
        self.cells = [row.get(header) for row in rows[:: 1 + len(rows) // _SAMPLE]]
        self.items = [item for cell in self.cells for item in cell_items(cell)]
        if len(rows) > len(self.cells) and len(set(self.items)) < 3:  # A rare value may be missed.
            self.items = self._every_item()
        self._counts = Counter(self.items)
        self.has_lists = list in set(map(type, self.cells))
        self.share = len(self._counts) / len(self.cells)
        """How well it tells rows apart, from 0 to 1."""
        self.filled = sum(bool(cell_items(cell)) for cell in self.cells) / len(self.cells)
        self.is_numeric = bool(self.display) or self.mostly(lambda item: not isinstance(item, str))
        spaced = header if attribute_of(header).name else " ".join(self.words)
        self.attribute = attribute_of(self.label or spaced, self.is_numeric)
        if not self.attribute.name and attribute_of(spaced).rank == 0:
            self.attribute = attribute_of(spaced)  # A latitude is no quantity, though a number.

    def _every_item(self) -> list[Any]:
        return [item for row in self._rows for item in cell_items(row.get(self.header))]

    @cached_property
    def distinct(self) -> set[Any]:
        return set(self._every_item())

    def mostly(self, test: Callable[[Any], object]) -> bool:
        """Whether four items in five pass."""
        spare = len(self.items) // 5
        for item, count in self._counts.items():
            if not test(item) and (spare := spare - count) < 0:
                return False
        return True

    def matches(self, form: str | re.Pattern[str]) -> bool:
        return self.mostly(lambda item: re.fullmatch(form, str(item)))

    @cached_property
    def holds_zip_codes(self) -> bool:
        return are_zip_codes(self.header, self._counts)

    @cached_property
    def kind(self) -> Kind:
        values, attribute = self._counts.keys(), self.attribute
        counted = attribute.measure and re.search(r"(?i)s$|num|count", self.header)
        if values <= {0, 1} and not counted and (len(values) == 2 or self.filled < 1):
            return "flag"
        said = {str(item).lower() for item in values} - listed("no_number")
        answers = {"yes", "no", "true", "false"}
        if (len(said) > 1 and said <= answers) or self.mostly(lambda i: str(i).lower() in answers):
            return "choice" if any(len(cell_items(cell)) > 1 for cell in self.cells) else "flag"
        if self.mostly(is_date):
            return "date"
        if self.mostly(is_time) and attribute.measure != "time":
            return "time"
        if self.holds_zip_codes:
            return "choice"
        if self.is_numeric and not is_verbatim(self.header):
            return "number"
        length = sum(str(item).count(" ") + 1 for item in self.items) / len(self.items)
        variety = len(values) / len(self.items)
        if self.matches(_REMARKED) and not self.has_lists:
            return "text"
        if self.matches(_CONTACT) or length > (14 if variety <= 0.5 else 7):
            return "text"
        if is_verbatim(self.header) or attribute.name in _TOLD:
            # A dress code, a language code or a work location is one of a few.
            prose = listed("prose").intersection(self.words) or attribute.name == "description"
            return "choice" if variety <= 0.4 and not prose else "text"
        known = attribute.name or self.has_lists or self.label
        return "choice" if known or variety <= 0.9 or len(self.cells) < 10 else "text"

    @property
    def is_constant(self) -> bool:
        """In a few rows, equal cells may be chance."""
        return len(self._counts) == 1 and self.filled == 1 and len(self.cells) > 4

    @cached_property
    def counts_rows(self) -> bool:
        first = [str(row.get(self.header)) for row in self._rows[:_SAMPLE]]
        runs = ([str(n) for n in range(start, start + len(first))] for start in (0, 1))
        return len(first) > 5 and first in runs

    def is_reference(self, noun: str) -> bool:
        """Whether it is a code that a customer would quote, such as an ISBN or a job's ID."""
        stem = "".join(self.words).rstrip("0123456789")
        called = attribute_of(self.label or re.sub(r"\d+$", "", self.header), False, 0.95)
        own = stem.removeprefix(noun.split()[-1]) in listed("references")
        # Any "MLS #" is the row's own. Another's ID, such as `host_id`, is all digits.
        numbered = self.header.endswith("#") or listed("references").intersection(self.words[-1:])
        foreign = self.words[-1:] == ["id"] and self.matches(r"\d+")
        own = own or bool(
            numbered and not foreign and self.share > 0.9 and self.attribute.name not in _CONTACTS
        )
        if not (called.name == "code" or own) or len(self._counts) < 0.5 * len(self.items):
            return False
        digits = [
            int(text) for text in map(str, self._counts) if text.isdecimal() and len(text) < 20
        ]
        is_serial = len(digits) == len(self._counts) and (min(digits) < 100 or stem == "id")
        is_short = self.mostly(lambda item: len(str(item)) <= 24) and not self.matches(_OPAQUE)
        return is_short and not is_serial and self.filled > 0.3

    def why_left_out(self, noun: str) -> str:
        attribute = self.attribute.name
        if not self.items:
            return "empty"
        if whole := getattr(self._rows, "joined", {}).get(self.header):
            return f"part of {whole}"
        if self.is_constant and not (self.label and self.is_numeric):
            return "the same in every row"
        if self.matches(_PICTURE) or (attribute == "image" and self.kind == "text"):
            return "pictures"
        if self.matches(_POSITION) or (attribute == "coordinates" and self.kind != "choice"):
            return "coordinates"
        if getattr(self._rows, "labels", None) and not self.label:
            return "back office"
        if self.is_reference(noun):
            return ""
        is_id = not self.words or bool(listed("ids") & {self.words[0], self.words[-1]})
        is_id = is_id or (self.words == ["index"] and self.share == 1)
        is_code = attribute == "code" and self.matches(r"\S*\d\S*")
        if (
            is_id
            or is_code
            or self.matches(_OPAQUE)
            or (self.counts_rows and not self.attribute.measure)
        ):
            return "an id"
        return "back office" * (self._is_back_office() and not self.label)

    def _is_back_office(self) -> bool:
        """A knife's handle, an event's timestamp and a show's "created by" only sound like it."""
        attribute = self.attribute
        if listed("internal").intersection(self.words):  # But an internal width is for customers.
            rest = " ".join(word for word in self.words if word not in listed("internal"))
            measure = attribute_of(rest, True).measure if self.is_numeric else ""
            return measure not in ("length", "area", "volume", "data")
        if listed("staff").intersection(self.words) and listed("remarks").intersection(self.words):
            return True
        if attribute.rank or attribute.name in ("image", "coordinates"):
            return False
        if attribute.name == "stamps":
            return self.kind in ("date", "number", "text") or self.matches(r"\S+")
        if attribute.name == "seo":
            return self.kind == "text" or self.matches(r"[a-z\d-]+")
        return (
            attribute.name == "margin" or attribute_of(self.header, self.is_numeric, 0.85).rank == 0
        )

    def _names_places(self) -> bool:
        """Whether a `location` holds what each place is called, and no street or "Reno, NV"."""
        is_place = self.attribute.name in listed("places") and self.share > 0.9
        return is_place and self.matches(r"[^\d,]+")

    def name_likeness(self, noun: str) -> tuple[float, ...]:
        """Higher for a better name column: one called so, else text that tells rows apart."""
        words = set(header_words(self.label or self.header.partition("(")[0])) or set(self.words)
        rest, titled = words - listed("names"), bool(words & listed("names"))
        single = len(self.items) < 1.4 * len(self.cells)
        textual = self.kind in ("choice", "text") and single and self.filled > 0.5
        short = textual and self.mostly(lambda item: len(str(item)) <= (200 if titled else 120))
        verbatim = is_verbatim(self.header) and not titled
        plain = short and not (verbatim or self.attribute.measure or self.matches(_CONTACT))
        plain = plain and (not self.has_lists or self.share > 0.8)
        of_another = self.attribute.name in listed("places", "owners")
        worded = sum(" " in str(item) for item in self._counts) > len(self._counts) / 2
        own = bool(rest) and rest <= set(noun.split())
        called = rest <= listed("things") | set(noun.split())
        other = attribute_of(" ".join(w for w in self.words if w in rest)).name
        unique = self.share > 0.5
        return (
            self.header == FULL_NAME,
            plain and called and titled and self.share > 0.02,
            plain and (own or (called and self.share > 0.1) or (titled and unique and not other)),
            plain
            and not of_another
            and (titled or any(is_noun(gap.join(self.words)) for gap in (" ", "")))
            and unique,
            plain and titled and not of_another and self.share > 0.2,
            plain and self.share > 0.8 and worded and not of_another,
            short and worded and self._names_places(),
            short and unique and self.attribute.name == "address",
            plain and unique and not self.attribute.name and not self.is_reference(noun),
            short and worded and self.share > 0.2 and self._is_a_till_description(),
            self.is_reference(noun),
            short and self.share > 0.8 and worded and not self.matches(_CONTACT) and not of_another,
            plain and unique and not of_another,
            plain and unique,
            short,
            called and not rest,
            round(min(self.share, 0.9), 1),
        )

    def _is_a_till_description(self) -> bool:
        """Stock systems call an item's name its description. Such cells are no sentences."""
        described = self.words[-1:] in (["description"], ["desc"], ["descr"])
        return described and self.matches(r"(\S+ ){0,8}\S*[^.!\s]")


class Columns:
    """A table's columns, with what only all of them together tell."""

    def __init__(self, table: str, rows: Sequence[Row]) -> None:
        self.all = [Column(header, rows) for header in dict.fromkeys(chain.from_iterable(rows))]
        self.noun = "product" if getattr(rows, "labels", None) else noun_of(table, self.all)
        self.noun += " item" * (self.noun in listed("uncounted"))
        self.plural = plural(self.noun)
        self.left_out = {c.header: why for c in self.all if (why := c.why_left_out(self.noun))}
        """The reason, by header."""
        kept = [column for column in self.all if column.header not in self.left_out]
        self.name = self._name(kept)
        earlier = []
        if self.name:
            self.left_out.pop(self.name.header, None)
            earlier.append(self.name)
        stems = Counter(map(_numbered_stem, kept))
        for column in sorted(kept, key=lambda column: len(column.words)):
            if column is self.name:
                continue
            if column.is_reference(self.noun):
                column.kind = "text"
            if _numbered_stem(column) and stems[_numbered_stem(column)] > 2:
                self.left_out[column.header] = "a breakdown"
            elif twin := next((other for other in earlier if _repeats(column, other)), None) or (
                next((other for other in kept if _restates(column, other)), None)
            ):
                self.left_out[column.header] = f"repeats {twin.header}"
            elif any(_is_cost(column, other) for other in kept):
                self.left_out[column.header] = "back office"
            else:
                earlier.append(column)
        self._keep_an_id()
        self._keep_a_picture()

    def _keep_a_picture(self) -> None:
        """The widget's cards show one picture, if it is on the web."""
        pictures = [c for c in self.all if self.left_out.get(c.header) == "pictures"]
        online = [column for column in pictures if column.matches(r"(?i)https?://.+")]
        if best := max(online, key=lambda c: (bool(c.label), round(c.filled, 1)), default=None):
            del self.left_out[best.header]
            best.kind, best.label = "text", "picture"

    def _keep_an_id(self) -> None:
        """Where some rows have no name, their id is all that a customer can quote."""
        ids = [c for c in self.all if self.left_out.get(c.header) == "an id" and c.share > 0.9]
        if ids and self.name and self.name.filled < 0.95 and not ids[0].matches(_OPAQUE):
            del self.left_out[ids[0].header]
            ids[0].kind = "text"

    def _name(self, kept: list[Column]) -> Column | None:
        """What identifies a row, if only its id. A date, a time or one of a few kinds does not."""
        texts = [c for c in kept if c.kind in ("choice", "text") or c.is_reference(self.noun)]
        texts = [c for c in texts if attribute_of(c.header, True).measure != "money"]
        best = max(texts, key=lambda column: column.name_likeness(self.noun), default=None)
        if best and (best.share > 0.2 or any(best.name_likeness(self.noun)[:3])):
            return best
        ids = [c for c in self.all if self.left_out.get(c.header) == "an id" and c.share > 0.9]
        return next(iter(ids), None)


def _numbered_stem(column: Column) -> str:
    """`ratings` for a column of numbers called `ratings_3`. A year is no such number."""
    found = re.fullmatch(r"(\D+)\d\d?", squash(column.header))
    return found[1] if found and column.kind == "number" else ""


def _repeats(column: Column, other: Column) -> bool:
    """Whether a column says little that the other does not."""
    if other.header == FULL_NAME and squash(column.header).endswith(
        (*listed("first_names", "last_names"),)
    ):
        return True
    if column.label and column.is_numeric:
        return False
    pairs = [(a, b) for a, b in zip(column.cells, other.cells, strict=True) if a is not None]
    if len(pairs) < 5 or column.kind == "flag":
        return False
    alike = column.attribute.name == other.attribute.name
    if alike and column.attribute.name == "name":  # An original title beside the title.
        return sum(str(a).lower() in str(b).lower() for a, b in pairs) > 0.7 * len(pairs)
    if alike and column.attribute.name == "reviews":  # One count of reviews is enough.
        return set(column.words) > set(other.words) or "per" in column.words
    varied = len(set(column.items)) > (4 if column.is_numeric else 2)
    return varied and all(cell_items(a) == cell_items(b) for a, b in pairs)


def _restates(column: Column, number: Column) -> bool:
    """Whether a column is another's sum in cents, or its number with some words around it."""
    if column is number or number.kind != "number" or column.words[:1] != number.words[:1]:
        return False
    cells = zip(column.cells, number.cells, strict=True)
    pairs = [(a, b) for a, b in cells if a is not None and isinstance(b, Real)]
    if len(pairs) < max(5, len(column.items) * 0.8):
        return False
    if column.kind == "number":
        return all(a == round(100 * float(b)) for a, b in pairs)
    return sum(f"{b:g}" in str(a).replace(",", "") for a, b in pairs) > 0.9 * len(pairs)


def _is_cost(column: Column, price: Column) -> bool:
    """Beside a higher price, a cost or a trade price is what the shop paid."""
    if not (_sounds_paid(column) and column.is_numeric) or _sounds_paid(price):
        return False
    if {"price", "retail"}.isdisjoint(price.words):
        return False
    pairs = zip(column.cells, price.cells, strict=True)
    below = [a <= b for a, b in pairs if isinstance(a, Real) and isinstance(b, Real)]
    return sum(below) > 0.8 * len(below)


def _sounds_paid(column: Column) -> bool:
    words = set(column.words)
    if words.isdisjoint(listed("paid")):
        return False
    is_a_sum = words & {"cost", "costs", "price"} or words <= listed("paid")
    is_extra = column.words[0] != "cost" and words & listed("extras")
    return bool(is_a_sum and not is_extra)
