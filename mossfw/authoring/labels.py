"""What dialogs' labels say about the slots."""

from collections import Counter
from collections.abc import Sequence

from mossfw.schema.dialog import DIALOGS_PER_WORD, Dialog, DialogTurn, assign_splits
from mossfw.schema.domain import Domain
from mossfw.schema.values import DONTCARE, strings
from mossfw.sheets.headers import is_verbatim
from mossfw.text.language import load_language
from mossfw.text.tokens import key


def training_dialogs(dialogs: Sequence[Dialog]) -> list[Dialog]:
    """A domain is inferred from these alone, or held-out scores would flatter it."""
    return [dialog for dialog in assign_splits(dialogs) if dialog.split == "train"]


def stated_values(
    dialogs: Sequence[Dialog], fewest: int = DIALOGS_PER_WORD
) -> dict[str, tuple[str, ...]]:
    """For each slot that a training state sets, the values that it takes there.

    Models store these, so contact details and values that fewer dialogs have are left out. So are
    people's names and other withheld words, unless a lower `fewest` marks the corpus as public.
    """
    training = training_dialogs(dialogs)
    uses: dict[str, Counter[str]] = {}
    spelling: dict[tuple[str, str], str] = {}
    for dialog in training:
        said = set()
        for turn in dialog.turns:
            for slot, value in turn.labels.get("state", {}).items():
                uses.setdefault(slot, Counter())
                for text in strings(value):
                    spelling.setdefault(pair := (slot, key(text)), text)
                    said.add(pair)
        for slot, folded in said:
            uses[slot][folded] += folded not in (DONTCARE, "") and not is_verbatim(slot)
    common = [(slot, f) for slot, counts in uses.items() for f, n in counts.items() if n >= fewest]
    if common and fewest >= DIALOGS_PER_WORD:
        common = _impersonal(common, training)
    return {
        slot: tuple(sorted(spelling[pair] for pair in common if pair[0] == slot)) for slot in uses
    }


def _impersonal(values: list[tuple[str, str]], dialogs: list[Dialog]) -> list[tuple[str, str]]:
    from mossfw.data.privacy import (  # Not for a chat's start-up.
        Privacy,
        dialogs_language,
        is_personal,
    )

    language = dialogs_language(dialogs)
    privacy = Privacy(dialogs, Domain("", language=language), load_language(language), {})
    return [
        (slot, folded)
        for slot, folded in values
        if not is_personal(slot) and privacy.may_store(folded)
    ]


def named_slots(turn: DialogTurn) -> list[str]:
    """The slots in a turn's state, requests and user act."""
    acted = [item["slot"] for item in turn.labels.get("user_act", ()) if item.get("slot")]
    return [*turn.labels.get("state", ()), *turn.labels.get("requests", ()), *acted]
