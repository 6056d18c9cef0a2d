"""Whether a turn gives grounds for the `dontcare` that a decoder wrote."""

from mossfw.pipeline.frame import Frame, value_mark, word_mark
from mossfw.text.tokens import SENTENCE_ENDS


def is_shrug(slot: str, frame: Frame) -> bool:
    """Whether a turn gives no reason to drop a constraint.

    "In that area" and "which area?" keep it, and so does a bare "I don't care" unless the last
    reply asked about it.
    """
    knowledge = frame.knowledge
    if not knowledge.reading.constrain or "pointing" not in knowledge.language.get("cues", ()):
        return False
    named = [m for m in frame.mentions if slot in m.slots]
    kept = (knowledge.has_cue("same", frame.words[: m.start][-1:]) for m in named if not m.value)
    if slot in frame.requests or any(kept):
        return True
    # A flag is often meant in words of its own: "with or without tables outside".
    if knowledge.domain.slot[slot].kind == "flag":
        return False
    if named or knowledge.has_cue("pointing", frame.words):
        return False
    marks, asking = (word_mark(slot), value_mark(slot)), False
    for token, _, mark, _ in reversed(frame.previous.reply):
        asking = token == "?" or (asking and token not in SENTENCE_ENDS)
        if asking and mark in marks:
            return False
    return True
