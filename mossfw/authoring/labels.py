"""What dialogs' labels say about the slots."""

from collections import Counter
from collections.abc import Sequence

from mossfw.schema.dialog import DIALOGS_PER_WORD, Dialog, DialogTurn, assign_splits
from mossfw.schema.values import DONTCARE, strings
from mossfw.sheets.headers import is_verbatim
from mossfw.text.tokens import key


def training_dialogs(dialogs: Sequence[Dialog]) -> list[Dialog]:
    """A domain is inferred from these alone, or held-out scores would flatter it."""
    return [dialog for dialog in assign_splits(dialogs) if dialog.split == "train"]


def stated_values(
    dialogs: Sequence[Dialog], fewest: int = DIALOGS_PER_WORD
) -> dict[str, tuple[str, ...]]:
    """For each slot that a training state sets, the values that it takes there.

    Models store these, so a value that fewer dialogs have, or a contact detail, is left out.
    """
    uses: dict[str, Counter[str]] = {}
    spelling: dict[tuple[str, str], str] = {}
    for dialog in training_dialogs(dialogs):
        said = set()
        for turn in dialog.turns:
            for slot, value in turn.labels.get("state", {}).items():
                uses.setdefault(slot, Counter())
                for text in strings(value):
                    spelling.setdefault(pair := (slot, key(text)), text)
                    said.add(pair)
        for slot, folded in said:
            uses[slot][folded] += folded not in (DONTCARE, "") and not is_verbatim(slot)
    return {
        slot: tuple(sorted(spelling[slot, folded] for folded, n in counts.items() if n >= fewest))
        for slot, counts in uses.items()
    }


def named_slots(turn: DialogTurn) -> list[str]:
    """The slots in a turn's state, requests and user act."""
    acted = [item["slot"] for item in turn.labels.get("user_act", ()) if item.get("slot")]
    return [*turn.labels.get("state", ()), *turn.labels.get("requests", ()), *acted]
