"""Runs recorded dialogs through a model, all first turns together, then all second turns."""

from collections.abc import Container, Mapping, Sequence
from datetime import date
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.calls import skip_action
from mossfw.dialog.delexicalize import Recorded, delexicalize
from mossfw.inference.executor import Executor
from mossfw.pipeline.frame import Context, Frame
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.runtime.payloads import payload_frame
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
    learned: Container[str] | None = None,
) -> list[list[Frame]]:
    """Each turn follows the recorded response or, if `live`, the bot's own. No action runs.

    Every field is the model's own, except what `given` holds for that dialog and turn. With
    `learned`, the model's tokens, turns are as in a chat: a button's payload is read as one, an
    action that is due is noted in its turn, and a reply that is the recorded one is remembered.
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
                frames[index].append(_begin(text, knowledge, context, labels, learned))
            executor.walk([frames[index][-1] for index in contexts])
            for index in contexts:
                frame, response = frames[index][-1], dialogs[index].turns[depth].response
                is_own = learned is not None and frame.reply and frame.reply.text == response
                if response is None or live or is_own:
                    contexts[index] = frame.outcome()
                else:
                    contexts[index] = after_recorded(frame, response)[0]
            depth += 1
    return frames


def _begin(
    text: str,
    knowledge: Knowledge,
    context: Context,
    labels: Mapping[str, Any],
    learned: Container[str] | None,
) -> Frame:
    if learned is None:
        return Frame(knowledge, text, context, labels)
    frame = payload_frame(text, knowledge, context, learned) or Frame(knowledge, text, context)
    frame.given = {**frame.given, **labels}
    # A turn that is told the day has no clock, so its result does not depend on the hour.
    frame.perform, frame.today = skip_action, date.today()
    return frame
