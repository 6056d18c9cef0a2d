"""From a corpus to what the network is taught: each step that makes labels or dialogs, in order."""

from collections.abc import Sequence

from attrs import frozen

from mossfw.corpus.dialog import Dialog
from mossfw.corpus.knowledge import Knowledge
from mossfw.runtime.compose import compose
from mossfw.runtime.grounding import objection
from mossfw.runtime.policy import decide, fixed_act
from mossfw.runtime.templates import templates
from mossfw.runtime.walker import Reader
from mossfw.supervision.consensus import Consensus
from mossfw.supervision.derive import Derivers, Labelled, label_dialog, system_act

CORRECTED = "corrected"
"""A label that lists the fields an operator corrected. They are taught as they stand."""


@frozen
class Lesson:
    dialog: Dialog
    turns: list[Labelled]


def label(
    dialogs: Sequence[Dialog], knowledge: Knowledge, reader: Reader, derivers: Derivers
) -> list[Lesson]:
    return [Lesson(dialog, label_dialog(dialog, knowledge, reader, derivers)) for dialog in dialogs]


def teach_no_replies(lessons: Sequence[Lesson]) -> None:
    for lesson in lessons:
        for item in lesson.turns:
            item.taught = {"system_act": None, "response": None}


def teach_replies(lessons: Sequence[Lesson], consensus: Consensus | None, simulated: bool) -> None:
    """Choose the policy's and the generator's targets.

    A turn gets the consensus reply, else the simple policy's. With `consensus` None, a real turn
    keeps its own.
    """
    for item in (item for lesson in lessons for item in lesson.turns):
        frame, labels = item.frame, item.turn.labels
        if "response" in labels.get(CORRECTED, ()) or (consensus is None and not simulated):
            continue
        if "state" not in frame.values or item.recorded is None:
            continue
        parser = templates(frame.knowledge)
        if simulated and fixed_act(frame) is not None:
            item.taught = {"system_act": None, "response": None}
        elif consensus and (template := consensus.reply(item)):
            item.taught["response"] = list(template.tokens)
            if "system_act" not in labels:
                item.taught["system_act"] = system_act(template, frame)
        elif "system_act" in labels:
            item.taught["response"] = None
        else:
            template = parser.of_text(compose(decide(frame), frame))
            # The network cannot see that a cell is empty or that no row is left.
            sayable = objection(template, frame) is None
            item.taught["response"] = list(template.tokens) if sayable else None
            item.taught["system_act"] = system_act(template, frame) if sayable else None
