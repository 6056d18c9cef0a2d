"""Finds what a patch was meant to teach and did not."""

from collections.abc import Sequence

from mossfw.data.derive import CORRECTED
from mossfw.data.lessons import GUESSED, Lesson
from mossfw.runtime.bot import Bot
from mossfw.runtime.replay import replay
from mossfw.schema.values import normal


def unlearned(bot: Bot, patch: Sequence[Lesson]) -> list[str]:
    """The dialogs in which a corrected field, or else a labelled state, still comes out wrong."""
    replayed = replay(bot.executor, bot.knowledge.latest, [lesson.dialog for lesson in patch])
    missed = []
    for lesson, frames in zip(patch, replayed, strict=True):
        is_correction = any(CORRECTED in turn.labels for turn in lesson.dialog.turns)
        for item, frame in zip(lesson.turns, frames, strict=True):
            labels, written = item.turn.labels, frame.values | frame.values["written"]
            stated = ["state"] if "state" in labels and GUESSED not in labels else []
            fields = bot.fields.intersection(labels.get(CORRECTED, ()) if is_correction else stated)
            if any(normal(written[name]) != normal(item.frame.values.get(name)) for name in fields):
                missed.append(lesson.dialog.id)
                break
    return missed
