"""Chooses what each decoder is taught. A field that is not in a turn's `targets` adds no loss."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mossfw.data.consensus import Consensus, is_action_turn
from mossfw.data.derive import Labelled, system_act
from mossfw.dialog.compose import compose
from mossfw.dialog.grounding import violation
from mossfw.dialog.policy import decide, fix_act
from mossfw.dialog.templates import templates
from mossfw.pipeline.loaded import Pipeline
from mossfw.schema.dialog import CORRECTED, Dialog

GUESSED = "guessed"
"""A label that marks a state as found by keywords."""

REPLY_FIELDS = ("system_act", "response")


class LabelledDialog(NamedTuple):
    dialog: Dialog
    turns: list[Labelled]

    @property
    def is_correction(self) -> bool:
        return any(CORRECTED in turn.labels for turn in self.dialog.turns)


def turns_of(dialogs: Iterable[LabelledDialog]) -> Iterator[Labelled]:
    return (item for dialog in dialogs for item in dialog.turns)


def field_tokens(item: Labelled, name: str, pipeline: Pipeline) -> list[str]:
    """A field's tokens in training: its target's, else its label's, else none."""
    if name in item.targets:
        return pipeline.codecs[name].encode(item.targets[name], item.frame)
    return pipeline.tokens(name, item.frame) if name in item.frame.values else []


def untarget(item: Labelled, fields: Iterable[str] = REPLY_FIELDS) -> None:
    for name in fields:
        item.targets.pop(name, None)


def is_contradicted(item: Labelled) -> bool:
    """Whether the agent found nothing where the state that keywords gave finds rows."""
    frame = item.frame
    if not (GUESSED in item.turn.labels and item.recorded and frame.found and frame.found.count):
        return False
    return "none" in templates(frame.knowledge).of_tokens(tuple(item.recorded.tokens)).cues


def target_correction(item: Labelled) -> None:
    """A corrected dialog's other turns are the bot's own output, so they are context only."""
    frame, corrected = item.frame, item.turn.labels.get(CORRECTED, ())
    item.vetted = "response" in corrected
    if not corrected:
        item.targets.clear()
    elif "system_act" in corrected and "response" not in frame.values and "state" in frame.values:
        # The generator must learn to word the new act, too.
        worded = templates(frame.knowledge).of_text(compose(frame.values["system_act"], frame))
        frame.values["response"] = item.targets["response"] = list(worded.tokens)
        item.vetted = True


def target_reply(item: Labelled, consensus: Consensus | None, simulated: bool) -> None:
    """Teach the consensus reply, else the rule policy's. A labelled act stays the target."""
    frame, has_act = item.frame, "system_act" in item.turn.labels
    if not {"state", "system_act"} <= frame.values.keys() or item.recorded is None:
        return
    if is_action_turn(item) or (simulated and fix_act(frame).value is not None):
        untarget(item)
        return
    template = consensus.reply(item) if consensus else None
    if not template and frame.found and frame.knowledge.domain.language == "other":
        # The fixed replies are English, so the agent's own is the better one, if it is true.
        own = templates(frame.knowledge).of_tokens(tuple(item.recorded.tokens))
        if "response" in item.targets and not violation(own, frame):
            return
    if not template and (not has_act or frame.found or frame.knowledge.domain.lacks_its_table):
        template = templates(frame.knowledge).of_text(compose(decide(frame), frame))
        # The network cannot see that a cell is empty or that no row is left.
        template = None if violation(template, frame) else template
    untarget(item, ["response"] if has_act else REPLY_FIELDS)
    if template:
        item.targets["response"], item.vetted = list(template.tokens), True
        if not has_act:
            item.targets["system_act"] = system_act(template, frame)
