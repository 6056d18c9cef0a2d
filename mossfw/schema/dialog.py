"""Recorded dialogs, with whatever labels they have."""

import random
from collections.abc import Sequence
from typing import Any

from attrs import evolve, field, frozen

from mossfw.schema.domain import Domain, Row

SPLITS = ("train", "dev", "test")
DIALOGS_PER_WORD = 3
"""In how many private dialogs a word must occur before a model may store it."""

CORRECTED = "corrected"
"""A label that lists the fields an operator corrected. They are taught as they stand."""

Act = list[dict[str, Any]]
"""Items with an `intent`, and perhaps a `slot` and a `value`."""


@frozen
class DialogTurn:
    user: str
    response: str | None = None
    labels: dict[str, Any] = field(factory=dict)
    """Values by field name. A missing key means unlabelled, which is not the same as empty.

    Besides fields, `spellings` may list other accepted spellings of the state's values, by slot.
    """


@frozen
class Dialog:
    id: str
    turns: tuple[DialogTurn, ...]
    split: str | None = None
    opening: str = ""
    """What the agent said before the user's first turn."""

    def to_dict(self) -> dict[str, Any]:
        """One line of the native JSON Lines format."""
        turns = [
            {"user": turn.user, **turn.labels}
            | ({} if turn.response is None else {"response": turn.response})
            for turn in self.turns
        ]
        head = {"id": self.id, "split": self.split, "opening": self.opening}
        return {name: value for name, value in head.items() if value} | {"turns": turns}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> "Dialog":
        """The reverse of `to_dict`, for a record that is known to be well formed."""
        turns = tuple(
            DialogTurn(
                turn["user"],
                turn.get("response"),
                {k: v for k, v in turn.items() if k not in ("user", "response") and v is not None},
            )
            for turn in record["turns"]
        )
        return cls(str(record["id"]), turns, record.get("split"), record.get("opening", ""))


@frozen
class Corpus:
    """What a reader or a domain plugin returns. A plain log has dialogs only."""

    dialogs: tuple[Dialog, ...] = ()
    domain: Domain | None = None
    tables: dict[str, list[Row]] = field(factory=dict)
    """Rows by table name."""

    @property
    def name(self) -> str:
        return self.domain.name if self.domain else "dialogs"


def assign_splits(dialogs: Sequence[Dialog]) -> tuple[Dialog, ...]:
    """Give dialogs without a split one: 80% train, 10% dev, 10% test, all train below twenty.

    The seed is fixed, so that training and evaluation agree whatever the training seed is.
    """
    unassigned = [index for index, dialog in enumerate(dialogs) if dialog.split is None]
    random.Random(0).shuffle(unassigned)
    tenth = len(unassigned) // 10 if len(unassigned) >= 20 else 0
    held_out = dict(zip(unassigned, ["dev"] * tenth + ["test"] * tenth, strict=False))
    return tuple(
        evolve(dialog, split=dialog.split or held_out.get(index, "train"))
        for index, dialog in enumerate(dialogs)
    )
