"""Printing. Text from users and tables must not reach a terminal as control codes."""

import sys

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"
}


def printable(text: str) -> str:
    return text.translate(_CONTROLS).encode(errors="replace").decode()


def say(text: str) -> None:
    """Print a result on standard output."""
    print(printable(text), flush=True)


def note(text: str) -> None:
    """Print a remark or an error on standard error."""
    print(printable(text), file=sys.stderr, flush=True)
