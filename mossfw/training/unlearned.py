"""Finds what a patch was meant to teach and did not."""

from collections.abc import Sequence

from mossfw.data.targets import GUESSED, LabelledDialog
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay
from mossfw.schema.dialog import CORRECTED
from mossfw.schema.values import normal


def unlearned(bot: Bot, patch: Sequence[LabelledDialog]) -> list[str]:
    """The dialogs in which a corrected field, or else a labelled state, still comes out wrong."""
    replayed = replay(bot.executor, bot.knowledge.latest, [labelled.dialog for labelled in patch])
    missed = []
    for labelled, frames in zip(patch, replayed, strict=True):
        is_correction = labelled.is_correction
        for item, frame in zip(labelled.turns, frames, strict=True):
            labels, written = item.turn.labels, frame.values
            stated = ["state"] if "state" in labels and GUESSED not in labels else []
            fields = bot.reader.fields.intersection(
                labels.get(CORRECTED, ()) if is_correction else stated
            )
            if any(normal(written[name]) != normal(item.frame.values.get(name)) for name in fields):
                missed.append(labelled.dialog.id)
                break
    return missed
