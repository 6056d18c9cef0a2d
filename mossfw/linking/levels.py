"""Reads "not much water" and "lots of sun" as values of a column of Low, Medium and High."""

from mossfw.linking.message import Message
from mossfw.linking.profile import Column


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
