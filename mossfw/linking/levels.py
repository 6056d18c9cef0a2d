"""Values of a column that is a scale: "lots of sun" in Low to High, "B or better" in A to G."""

import re

from mossfw.linking.matcher import Match
from mossfw.linking.message import Message
from mossfw.linking.profile import Column

_GRADE = re.compile(r"[A-Ga-g][+-]*")


def level_meant(message: Message, column: Column, place: int) -> str | None:
    """The column's value for the amount that stands before its name."""
    if column.slot.kind != "choice" or message.says("how", place - 3, place):
        return None
    much = message.follows("plenty", place)
    if not (much or message.follows("scant", place)):
        return None
    high = much and not message.says("reversing", place - 6, place)
    words = message.profile.lists["high_level" if high else "low_level"]
    cells = (cell for word in sorted(words) for cell in message.matcher.whole((word,)))
    return next((cell.text for cell in cells if cell.slot == column.slot.name), None)


def grades_from(message: Message, match: Match) -> list[str]:
    """In a column of grades from A to G, the one that matches and those above it."""
    table = message.profile.knowledge.tables.get(
        message.profile.columns[match.slot].slot.table or ""
    )
    texts = list(map(str, table.filter().tally(match.slot))) if table else []
    if not all(_GRADE.fullmatch(text) for text in texts):
        return []

    def rank(grade: str) -> tuple[str, int]:
        return grade[0].upper(), grade.count("-") - grade.count("+")

    return sorted((t for t in texts if rank(t) <= rank(match.cells[0].text)), key=rank)
