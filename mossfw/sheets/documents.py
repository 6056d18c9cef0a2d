"""Text and JSON files, within a size limit, with errors that give the line."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import Any

from attrs import define, field

from mossfw.errors import DataError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MAX_BYTES = 256 * 2**20
MAX_JSON_LINES_BYTES = 2**30
"""`init` writes a corpus in this form, and the largest public ones come near `MAX_BYTES`."""
MAX_DEPTH = 100
AS_IN_FORMAT_1 = "format-1"
"""In place of an encoding: format 1 recorded none, and detected three besides the Western one."""

_WESTERN = "cp1252"
# Western text has no long run of varied non-ASCII bytes, and no UTF-8 sequences.
_NOT_WESTERN = re.compile(
    rb"([\x80-\xff])(?!\1)([\x80-\xff])(?!\1|\2)[\x80-\xff]{2}|\xc3[\xa0-\xbf]|\xe2\x80"
)
# Byte-order marks, padding, end-of-file marks and terminal colours.
_DEBRIS = re.compile(r"[\ufeff\0\x1a]|\x1b\[[\d;]*m")
_FENCE = re.compile(r"^```\w*(?=\r?$)", re.MULTILINE)
_GAP = re.compile(r"\s*")


@define
class Decoding:
    """The code page for text that is not Unicode, and what was read with it."""

    encoding: str = ""
    samples: list[str] = field(factory=list)
    """A few cells with accents, as they were read. Empty if every file was Unicode."""


_decoding: ContextVar[Decoding] = ContextVar("decoding")


@contextmanager
def decoding(encoding: str) -> Iterator[Decoding]:
    """Within the block, text files that are not Unicode are read in the given code page.

    It is no argument, because plugins' readers and back ends get only a path.
    """
    if encoding not in ("", AS_IN_FORMAT_1):
        try:
            "".encode(encoding)
        except (LookupError, ValueError):
            raise DataError(
                f"Unknown encoding {encoding!r}. Use a name such as cp1250, cp1251, cp1254, "
                "cp932, cp949, gb18030 or big5."
            ) from None
    token = _decoding.set(Decoding(encoding))
    try:
        yield _decoding.get()
    finally:
        _decoding.reset(token)


is_as_written: ContextVar[bool] = ContextVar("is_as_written", default=False)


@contextmanager
def as_written() -> Iterator[None]:
    """Within the block, a table is prose: its cells stay text, and no row is taken for a total."""
    token = is_as_written.set(True)
    try:
        yield
    finally:
        is_as_written.reset(token)


def check_size(name: object, size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise DataError(f"{name} is over the limit of {limit >> 20:,} MiB. Split it.")


def read_bytes(path: Path) -> bytes:
    limit = MAX_JSON_LINES_BYTES if path.suffix.lower() in (".jsonl", ".ndjson") else MAX_BYTES
    try:
        check_size(path, path.stat().st_size, limit)
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """A file's text, with plain line ends."""
    data = read_bytes(path)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = _in_code_page(path, data, _decoding.get(Decoding()))
    # To look for a character is many times as quick as for a pattern.
    if any(mark in text for mark in "\ufeff\0\x1a\x1b"):
        text = _DEBRIS.sub("", text)
    if "```" in text and not is_as_written.get():
        text = _FENCE.sub("", text)
    return re.sub(r"\r+\n?", "\n", text) if "\r" in text else text


def _in_code_page(path: Path, data: bytes, how: Decoding) -> str:
    encoding = "" if how.encoding == AS_IN_FORMAT_1 else how.encoding
    foreign = None if encoding else _NOT_WESTERN.search(data)
    if foreign and how.encoding:
        from charset_normalizer import from_bytes

        if guess := from_bytes(data, cp_isolation=["cp1251", "gb18030", "cp932"]).best():
            return str(guess)
    try:
        text = data.decode(encoding or _WESTERN)
        fault = foreign.start() if foreign else None
    except UnicodeDecodeError as error:
        fault = error.start
    if fault is not None:
        line = data.count(b"\n", 0, fault) + 1
        raise DataError(
            f"{path}, line {line}: the text is neither Unicode nor {encoding or 'Windows-1252'}. "
            "Save it as UTF-8, or name its code page with init --encoding NAME or as encoding in "
            "domain.toml: for example cp1251 for Cyrillic, cp1253 for Greek, cp932 for Japanese, "
            "cp949 for Korean or gb18030 for Chinese."
        )
    how.encoding = how.encoding or _WESTERN
    cells = (cell[0].strip() for cell in re.finditer(r'[^,;|\t\r\n"]{1,40}', text))
    accented = islice((cell for cell in cells if not cell.isascii()), 200)
    # Those with the most kinds of accent show a wrong code page best.
    varied = sorted(dict.fromkeys(accented), key=lambda c: -sum(x > "~" for x in set(c)))
    how.samples += varied[:4]
    return text


def _check_depth(record: Any) -> None:
    level = [record]
    for _ in range(MAX_DEPTH):
        inside = (part.values() if type(part) is dict else part for part in level)
        level = [item for items in inside for item in items if type(item) in (dict, list)]
        if not level:
            return
    raise ValueError(f"it is nested more than {MAX_DEPTH} deep")


def read_records(path: Path) -> Iterator[tuple[int, Any]]:
    """Each value of a JSON Lines file, or each item of a JSON array, with its first line."""
    text = read_text(path)
    decoder = json.JSONDecoder()

    def skip(position: int) -> int:
        return _GAP.match(text, position).end()  # type: ignore[union-attr]

    at = skip(0)
    # `json.loads` would not tell where each item starts, so an array is walked item by item.
    array = text.startswith("[", at) and not re.search(r"\]\s*\n\[", text)
    at = skip(at + array)
    line, counted = 1, 0
    try:
        while at < len(text) and not (array and text[at] == "]"):
            line, counted = line + text.count("\n", counted, at), at
            record, end = decoder.raw_decode(text, at)
            if text[at] in "[{" and text.count("[", at, end) + text.count("{", at, end) > MAX_DEPTH:
                _check_depth(record)
            yield line, record
            at = skip(end)
            if array and text.startswith(",", at):
                at = skip(at + 1)
        if array and text[at:].strip() != "]":
            raise json.JSONDecodeError("Expecting one closing ']'", text, at)
    except json.JSONDecodeError as error:
        # A line that is cut short is only noticed on the next one.
        where = error.lineno if array or path.suffix.lower() == ".json" else line
        raise DataError(f"{path}, line {where}: not valid JSON: {error.msg}.") from error
    except (RecursionError, ValueError) as error:
        raise DataError(f"{path}, line {line}: not usable JSON: {error}.") from error
