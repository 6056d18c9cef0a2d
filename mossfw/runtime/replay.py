"""Runs recorded dialogs through a model, all first turns together, then all second turns."""

from collections.abc import Mapping, Sequence
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.delexicalize import Recorded, delexicalize
from mossfw.inference.executor import Executor
from mossfw.pipeline.frame import Context, Frame
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.schema.dialog import Dialog

_BATCH = 256


def opening_context(dialog: Dialog, knowledge: Knowledge) -> Context:
    if not dialog.opening:
        return Context()
    return after_recorded(Frame(knowledge, "", Context()), dialog.opening)[0]


def after_recorded(frame: Frame, response: str) -> tuple[Context, Recorded]:
    """The next turn's context, had the bot given the recorded response."""
    response = response[:MAX_CHARACTERS]
    recorded = delexicalize(response, frame)
    values = frame.outcome().values if frame.reply else frame.values
    return Context(
        values, recorded.input_tokens, response, frame.memory | recorded.memory
    ), recorded


def replay(
    executor: Executor,
    knowledge: Knowledge,
    dialogs: Sequence[Dialog],
    live: bool = False,
    given: Sequence[Sequence[Mapping[str, Any]]] | None = None,
) -> list[list[Frame]]:
    """Each turn follows the recorded response or, if `live`, the bot's own. No action runs.

    Every field is the model's own, except what `given` holds for that dialog and turn.
    """
    frames: list[list[Frame]] = [[] for _ in dialogs]
    for first in range(0, len(dialogs), _BATCH):
        contexts = {
            index: Context() if live else opening_context(dialogs[index], knowledge)
            for index in range(first, min(first + _BATCH, len(dialogs)))
        }
        depth = 0
        while contexts := {i: c for i, c in contexts.items() if depth < len(dialogs[i].turns)}:
            for index, context in contexts.items():
                text = dialogs[index].turns[depth].user[:MAX_CHARACTERS]
                labels = given[index][depth] if given else {}
                frames[index].append(Frame(knowledge, text, context, labels))
            executor.walk([frames[index][-1] for index in contexts])
            for index in contexts:
                frame, response = frames[index][-1], dialogs[index].turns[depth].response
                if response is None or live:
                    contexts[index] = frame.outcome()
                else:
                    contexts[index] = after_recorded(frame, response)[0]
            depth += 1
    return frames
