"""Text and JSON files, within a size limit, with errors that give the line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mossfw.errors import DataError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
MAX_BYTES = 256 * 2**20

# Left to choose among all code pages, the detector takes short Western files for Baltic ones.
_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251", "gb18030", "cp932"]
# Byte-order marks, padding, end-of-file marks, terminal colours and Markdown fences.
_DEBRIS = re.compile(r"[\ufeff\0\x1a]|\x1b\[[\d;]*m|^```\w*(?=\r?$)", re.MULTILINE)
_GAP = re.compile(r"\s*")


def check_size(name: object, size: int) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB. Split it.")


def read_bytes(path: Path) -> bytes:
    try:
        check_size(path, path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    """A file's text in whatever encoding it has, with plain line ends."""
    data = read_bytes(path)
    try:
        # Not left to the detector, which takes some valid UTF-8 for Japanese.
        text = data.decode()
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        guess = from_bytes(data, cp_isolation=_ENCODINGS, preemptive_behaviour=False).best()
        if guess is None:
            raise DataError(f"{path} is not text in a known encoding. Save it as UTF-8.") from None
        text = str(guess)
    return re.sub(r"\r+\n?", "\n", _DEBRIS.sub("", text))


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
