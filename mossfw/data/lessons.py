"""From a corpus to what the network is taught: each step that makes labels or dialogs, in order."""

from collections.abc import Collection, Sequence

from attrs import frozen

from mossfw.data.consensus import Consensus
from mossfw.data.derive import CORRECTED, Derivers, Labelled, label_dialog, system_act
from mossfw.db.knowledge import Knowledge
from mossfw.dialog.compose import compose
from mossfw.dialog.grounding import objection
from mossfw.dialog.policy import decide, fixed_act
from mossfw.dialog.templates import templates
from mossfw.inference.reader import Reader
from mossfw.schema.dialog import Dialog

GUESSED = "guessed"
"""A label that marks a state as found by keywords."""


@frozen
class Lesson:
    dialog: Dialog
    turns: list[Labelled]


def label(
    dialogs: Sequence[Dialog],
    knowledge: Knowledge,
    reader: Reader,
    derivers: Derivers,
    underived: Collection[str],
) -> list[Lesson]:
    lessons = [Lesson(d, label_dialog(d, knowledge, reader, derivers, underived)) for d in dialogs]
    for item in (item for lesson in lessons for item in lesson.turns):
        if GUESSED in item.turn.labels and _contradicted(item):
            item.taught |= {"user_act": None, "state": None}
    for lesson in lessons:
        if any(CORRECTED in turn.labels for turn in lesson.dialog.turns):
            _teach_corrections_only(lesson, reader)
    return lessons


def _teach_corrections_only(lesson: Lesson, reader: Reader) -> None:
    """The other turns of a corrected dialog are the bot's own output, and only set the scene."""
    for item in lesson.turns:
        frame, corrected = item.frame, item.turn.labels.get(CORRECTED)
        if not corrected:
            item.taught = dict.fromkeys(reader.codecs)
        elif (
            "system_act" in corrected and "response" not in frame.values and "state" in frame.values
        ):
            # The generator must learn to word the new act, too.
            worded = compose(frame.values["system_act"], frame)
            tokens = list(templates(frame.knowledge).of_text(worded).tokens)
            frame.values["response"] = item.taught["response"] = tokens


def _contradicted(item: Labelled) -> bool:
    """The agent found nothing where the guessed state finds rows, so the guess missed something."""
    frame = item.frame
    if not (item.recorded and frame.found and frame.found.count):
        return False
    return "none" in templates(frame.knowledge).of_tokens(tuple(item.recorded.tokens)).cues


def teach_no_replies(lessons: Sequence[Lesson]) -> None:
    for lesson in lessons:
        for item in lesson.turns:
            item.taught = {"system_act": None, "response": None}


def teach_no_private_replies(lessons: Sequence[Lesson]) -> None:
    for item in (item for lesson in lessons for item in lesson.turns):
        if item.private:
            item.taught.setdefault("response", None)


def teach_replies(lessons: Sequence[Lesson], consensus: Consensus | None, simulated: bool) -> None:
    """Choose the policy's and the generator's targets.

    A turn gets the consensus reply, else the simple policy's. With `consensus` None, a real turn
    keeps its own.
    """
    for item in (item for lesson in lessons for item in lesson.turns):
        frame, labels = item.frame, item.turn.labels
        settled = CORRECTED in labels or "response" in item.taught
        if settled or (consensus is None and not simulated):
            continue
        if not {"state", "system_act"} <= frame.values.keys() or item.recorded is None:
            continue
        parser = templates(frame.knowledge)
        if simulated and fixed_act(frame) is not None:
            item.taught = {"system_act": None, "response": None}
        elif consensus and (template := consensus.reply(item)):
            item.taught["response"] = list(template.tokens)
            if "system_act" not in labels:
                item.taught["system_act"] = system_act(template, frame)
        elif "system_act" in labels and not (frame.found or frame.knowledge.domain.lacks_its_table):
            item.taught["response"] = None
        else:
            template = parser.of_text(compose(decide(frame), frame))
            # The network cannot see that a cell is empty or that no row is left.
            sayable = objection(template, frame) is None
            item.taught["response"] = list(template.tokens) if sayable else None
            if "system_act" not in labels:
                item.taught["system_act"] = system_act(template, frame) if sayable else None
