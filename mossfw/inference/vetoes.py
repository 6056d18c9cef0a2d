"""The changes to the state that a decoder may not make, since the message gives no grounds."""

from mossfw.pipeline.codecs.state import CLEAR
from mossfw.pipeline.frame import Frame, value_mark, word_mark
from mossfw.schema.values import DONTCARE, State
from mossfw.text.tokens import SENTENCE_ENDS


def vetted(frame: Frame, tokens: list[str]) -> dict[str, State | list[str]]:
    """The decoded state and requests, less what gibberish or a mere shrug would change."""
    old, state = frame.previous_state, frame.state
    if frame.is_unclear:
        return {"state": old, "requests": []}
    if frame.knowledge.features.edits and CLEAR not in tokens:
        dropped = (slot for slot in old if state.get(slot) == DONTCARE != old[slot])
        state = state | {slot: old[slot] for slot in dropped if _is_shrug(slot, frame)}
    return {"state": state}


def _is_shrug(slot: str, frame: Frame) -> bool:
    """Whether a turn gives no reason to drop a constraint.

    "In that area" and "which area?" keep it, and so does a bare "I don't care" unless the last
    reply asked about it.
    """
    knowledge = frame.knowledge
    if not knowledge.features.constrain or "pointing" not in knowledge.language.get("cues", ()):
        return False
    named = [m for m in frame.mentions if slot in m.slots]
    kept = (knowledge.has_cue("same", frame.words[: m.start][-1:]) for m in named if not m.value)
    if slot in frame.requests or any(kept):
        return True
    # Users drop a yes/no constraint without naming its slot: "with or without tables outside".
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
