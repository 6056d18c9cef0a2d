"""Printing. Text from users and tables must not reach a terminal as control codes."""

import io
import sys

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"
}


def use_utf8() -> None:
    """Make pipes and files UTF-8, as piped input is. Windows gives them a code page without "Ł"."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def printable(text: str) -> str:
    return text.translate(_CONTROLS).encode(errors="replace").decode()


def say(text: str) -> None:
    """Print a result on standard output."""
    print(printable(text), flush=True)


def note(text: str) -> None:
    """Print a remark or an error on standard error."""
    print(printable(text), file=sys.stderr, flush=True)
