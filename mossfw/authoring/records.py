"""Recognises a table of people's records, its key, and the columns that are personal."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from attrs import evolve, frozen

from mossfw.authoring.kinds import Column
from mossfw.authoring.nouns import noun_of, plural
from mossfw.authoring.wording import wording_of
from mossfw.db.records import SAMPLE, as_text, header_named
from mossfw.errors import DataError, choices
from mossfw.schema.domain import RecordSpec, Row, Slot
from mossfw.sheets.columns import Rows, typed_rows
from mossfw.sheets.grid import Sheet
from mossfw.sheets.headers import header_words, squash
from mossfw.text.language import built_in_file
from mossfw.text.thesaurus import items

NO_KEY = "none"
_CODE = re.compile(r"[#\w][\w./-]{0,39}")
_CONTACT = re.compile(r"\S+@\S+\.\w+|\+\d[\d ().-]{7,}|\(?\d{3,5}\)?[ .-]\d{3,4}[ .-]?\d{3,4}")
_EMAIL = re.compile(r".*\S@\S+\.\w.*", re.DOTALL)
# A house number and a street, a British or Canadian postcode, or a state and its ZIP code.
_ADDRESS = re.compile(
    r".*(?:\b\d+\w?,? (?:[\w'.-]+ ){1,3}(?i:st|street|rd|road|lane|ln|ave|avenue|close|drive|way"
    r"|court|place|row|terrace|crescent|blvd|boulevard)\b|\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d]\b"
    r"|, [A-Z]{2} \d{5}\b).*",
    re.DOTALL,
)


@frozen
class Access:
    """What `init` was told of who may reach a record. Each is a column, perhaps after its table."""

    key: str = ""
    verify: str = ""
    owner: str = ""


@cache
def _pattern(name: str) -> re.Pattern[str]:
    patterns = built_in_file("en", "records")["records"]["headers"]

    def words(mark: re.Match[str]) -> str:
        return f"(?:{'|'.join(items(patterns['words'][mark[1]]))})"

    return re.compile(re.sub(r"\{([a-z]+)\}", words, patterns[name]).replace("\n", ""))


def _is(pattern: str, header: str) -> re.Match[str] | None:
    """Matches a header's words against a pattern of the language's `[records.headers]`."""
    return _pattern(pattern).search(" ".join(header_words(header.replace("#", " number "))))


def _headers(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(header for row in rows[:SAMPLE] for header in row))


def _cells(header: str, rows: Sequence[Row]) -> list[str]:
    return [text for row in rows[:SAMPLE] if (text := as_text(row.get(header)))]


def _mostly(form: re.Pattern[str], cells: Sequence[str]) -> bool:
    return 2 * sum(form.fullmatch(cell) is not None for cell in cells) > len(cells)


def _subject(name: str) -> str:
    """The kind of record that a table or a key is called after, such as "order"."""
    return match["subject"] if (match := _is("subject", name)) else ""


def likely_key(table: str, rows: Sequence[Row]) -> str | None:
    """The column by which a customer would ask for a record. An order may have several lines."""
    ranked = []
    for place, header in enumerate(_headers(rows)):
        cells, own = _cells(header, rows), _is("own_key", header)
        is_code = _mostly(_CODE, cells) and 2 * len(cells) > len(rows[:SAMPLE])
        hashed = _mostly(re.compile(r"#\w+"), cells)
        coded = _mostly(re.compile(r".*\d.*|[A-Z]{5,}"), cells)
        if not (is_code and coded and (own or hashed or _is("any_key", header))):
            continue
        subject, variety = _subject(header) if own else "", len(set(cells)) / len(cells)
        # In a table of orders, `customer_id` points elsewhere.
        foreign = bool(subject and _subject(table)) and subject != _subject(table)
        foreign |= bool(_is("party_key", header)) and not (variety == 1 or _is("people", table))
        rank = (not foreign, not _is("party_key", header), bool(own or hashed))
        quoted = header_words(header)[-1:] != ["id"]
        ranked += [(*rank, quoted and variety > 0.5, -place, header)] * (variety > 0.05)
    return max(ranked)[-1] if ranked else None


def holds_records(table: str, rows: Sequence[Row]) -> bool:
    """Whether rows are about private people. A directory has names and phone numbers too, so it
    also takes a sign of a deal, or a word such as "patient" in a header or in the table's name."""
    headers = _headers(rows)
    if getattr(rows, "labels", None):  # A shop's export of products.
        return False

    def has(*patterns: str) -> bool:
        return any(_is(pattern, header) for header in headers for pattern in patterns)

    def share(pattern: str) -> float:
        """Of the statuses, in the column of them that has most."""
        columns = (_cells(header, rows)[:100] for header in headers if _is("status", header))
        fits = ([bool(_is(pattern, cell)) for cell in cells] for cells in columns if cells)
        return max((sum(own) / len(own) for own in fits), default=0)

    key = likely_key(table, rows) or ""
    of_person = bool(_is("party_key", key))
    # A column that is only called "order" may be the order of the rows.
    is_position = squash(key) == "order" and not _subject(table)
    of_deal = bool(_is("own_key", key)) and not (of_person or is_position)
    is_called, is_shipped = bool(_subject(table)), share("shipping") > 0.2
    if has("private") or (has("party") and (is_called or of_deal or is_shipped)):
        return True
    if has("birth") and has("email") and has("person"):
        return True
    if is_shipped and key and (is_called or of_deal or has("contact")):
        return True
    if has("goods") and not (has("birth") or (of_deal and has("email") and has("dealt"))):
        return False
    if _is("people", table) or of_person:
        return has("contact", "birth") or (has("person") and of_person)
    # A catalogue has prices and may have a status, but says nothing of who or when.
    dealt = has("dealt") or has("email") or has("birth")
    if share("progress") > 0.5 and (is_called or of_deal) and (dealt or not has("priced")):
        return bool(key)
    if of_deal:
        return has("email", "birth") or (has("dealt") and (is_called or has("contact")))
    return is_called and has("person") and has("contact") and has("dealt") and not has("venue")


def is_personal(slot: Slot, noun: str) -> bool:
    """Whether a stranger may not hear the column: true unless it is known to be harmless."""
    header = slot.column
    if _is("impersonal", header) or (_is("status", slot.label) and _is("impersonal", slot.label)):
        return False
    if _is("personal", header) or (_is("intimate", noun) and not _is("routine", header)):
        return True
    return not (slot.kind == "date" or _is("harmless", header))


def is_secret(header: str) -> bool:
    return bool(_is("secret", header))


def given_column(given: str, table: str, rows: Sequence[Row]) -> str | None:
    """The header that an option names, as `COLUMN` or `TABLE.COLUMN`."""
    headers = _headers(rows)
    for name in (given, given.removeprefix(f"{table}.")) if given else ():
        alike = (header for header in headers if squash(header) == squash(name) != "")
        if header := header_named(name, headers) or next(alike, None):
            return header
    return None


def record_tables(
    samples: dict[str, list[Row]], access: Access, called: Mapping[str, str]
) -> dict[str, Access]:
    """The tables that hold records, each with its own headers for the options.

    `called` has the names by which their databases know them.
    """
    if access.key == NO_KEY and not any(given_column(NO_KEY, *s) for s in samples.items()):
        if access.verify or access.owner:
            raise DataError("--verify and --owner need a key, so they cannot go with --key none.")
        return {}
    chosen = [table for table, rows in samples.items() if holds_records(_name(table, called), rows)]
    options = {"key": access.key, "verify": access.verify, "owner": access.owner}
    for option, given in options.items():
        having = [table for table, rows in samples.items() if given_column(given, table, rows)]
        if given and not having:
            headers = choices(dict.fromkeys(h for rows in samples.values() for h in (*rows, {})[0]))
            raise DataError(f"--{option} {given!r} is no column. Use one of: {headers}.")
        if given and set(having).isdisjoint(chosen):
            if having[1:]:
                raise DataError(f"Several tables have {given!r}. Give --{option} TABLE.{given}.")
            chosen += having
    found = {}
    for table in chosen:
        key, verify, owner = (given_column(o, table, samples[table]) for o in options.values())
        if not (key := key or likely_key(_name(table, called), samples[table])):
            raise DataError(
                f"Table {table!r} seems to hold people's records, which a bot may only look up by "
                "key. Name that column with --key COLUMN or, if anyone may search it, --key none."
            )
        if key == verify:
            raise DataError("--verify must be another column than the key.")
        found[table] = Access(key, verify or "", owner or "")
    return found


def _name(table: str, called: Mapping[str, str]) -> str:
    """The name that says most about the rows: `shop.db` may hold `purchases`."""
    return table if _subject(table) else called.get(table) or table


def infer_records(
    table: str, rows: list[Row], access: Access, prefix: str, called: Mapping[str, str]
) -> tuple[RecordSpec, Rows]:
    """The table's description, and a sample of its rows with their types."""
    if not rows:
        raise DataError(f"Table {table!r} has no rows. Add some below its header.")
    sample = rows[:: 1 + len(rows) // SAMPLE]
    headers = _headers(sample)
    lines = [(n, [row.get(header) for header in headers]) for n, row in enumerate(sample, 2)]
    typed = typed_rows(Sheet(f"Table {table!r}", headers, lines))
    columns = [Column(header, typed) for header in headers]
    of_key = _subject(access.key) if not _is("party_key", access.key) else ""
    name = _name(table, called)
    noun = of_key or _subject(name) or _subject(access.key) or noun_of(name, columns)
    noun = "record" if noun == "option" else noun
    slots, personal = [], []
    for column in columns:
        header, cells = column.header, _cells(column.header, sample)
        unwanted = header == access.owner or _is_unwanted(column, cells, noun)
        if unwanted and header != access.key:
            continue
        kind = column.kind if column.items and column.kind in ("number", "date", "flag") else "text"
        if kind == "flag" and _is("money", header) and not any(map(str.isalpha, "".join(cells))):
            kind = "number"  # No refund so far is no "no".
        kind = "text" if header in (access.key, access.verify) else kind
        label, display = wording_of(column, kind, "", headers)
        label = _label(label, kind, cells) if header != access.key else label
        if header == access.key and not _is("spoken_key", label):
            label = f"{noun} number"
        slot = Slot(prefix + header, kind, table, header)
        slot = evolve(slot, words=(label,) * (label != slot.label))
        slots.append(evolve(slot, display=display) if kind == "number" else slot)
        guarded = is_personal(slot, noun) or header == access.verify
        if header != access.key and (guarded or (kind == "text" and _are_personal(header, cells))):
            personal.append(header)
    spec = RecordSpec(table, access.key, noun, plural(noun), columns=tuple(slots))
    return evolve(spec, verify=access.verify, owner=access.owner, personal=tuple(personal)), typed


def _label(label: str, kind: str, cells: Sequence[str]) -> str:
    """A column's label, by its cells where the header is vague: a `state` may be a status."""

    def mostly(pattern: str) -> bool:
        return 2 * sum(bool(_is(pattern, cell)) for cell in cells[:100]) > len(cells[:100])

    if kind == "date" and (event := re.fullmatch(r"(\w+ed|paid|sent) (?:at|on)", label)):
        return f"date {event[1]}"
    if label.endswith("state") and mostly("progress"):
        return label.removesuffix("state") + "status"
    if kind == "text" and not _is("status", label) and mostly("shipping"):
        return "status"
    if not (_is("place", label) or _is("harmless", label)) and _mostly(_ADDRESS, cells):
        return "address"
    return re.sub(r"(?<=[a-z]{3})(?=\d$)", " ", re.sub(r"\beta\b", "ETA", label))


def _are_personal(header: str, cells: Sequence[str]) -> bool:
    """Whether cells belie a harmless header. A tracking number may look like a phone's."""
    # One "2 TB Hard Drive" among the items is no street.
    addresses = sum(_ADDRESS.fullmatch(cell) is not None for cell in cells)
    if 5 * addresses > len(cells) or any(map(_EMAIL.fullmatch, cells)):
        return True
    prose = sum(cell.count(" ") for cell in cells) > 7 * len(cells)
    return (prose or _mostly(_CONTACT, cells)) and not _is("impersonal", header)


def _is_unwanted(column: Column, cells: Sequence[str], noun: str) -> bool:
    """A status that is the same in every row, or a date that is still empty, will change."""
    if is_secret(column.header) or _is("internal", column.header):
        return True
    if _is("impersonal", column.header) or _is("routine", column.header):
        return False
    is_known = any(_is(name, column.header) for name in ("harmless", "personal", "status"))
    if not is_known and any(_is("disparaging", cell) for cell in set(cells)):
        return True
    return column.why_left_out(noun) in ("an id", "back office", "pictures", "coordinates")
