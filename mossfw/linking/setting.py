"""What the linker is told beside a message."""

import datetime
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from mossfw.schema.values import State


class Setting(NamedTuple):
    """What the conversation adds to a message."""

    state: State
    asked: Collection[str]
    """The slots of the bot's last question."""
    table: str | None
    shown: Collection[str]
    """The keys of the rows that have been spoken of."""
    acting: bool
    """Whether an action is asked for or under way."""
    today: datetime.date
    compared: bool
    """Whether the rows in view were last set side by side, or picked out from the rest."""
    second: bool = False
    """Whether the row in view was offered in place of another."""
    listed: range = range(0)
    """The numbers of the rows, if the last reply was a list."""
    other: int = 0
    """Of two rows that were compared, the place of the one that is not in focus."""
    focus: str | None = None
    """The key of the row in view."""
    last: Sequence[dict[str, Any]] = ()
    """The user's last act."""
