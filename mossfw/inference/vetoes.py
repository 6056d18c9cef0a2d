"""The changes to the state that a decoder may not make, since the message gives no grounds."""

from mossfw.pipeline.codecs.state import CLEAR
from mossfw.pipeline.frame import Frame, value_mark, word_mark
from mossfw.schema.values import DONTCARE, State
from mossfw.text.tokens import SENTENCE_ENDS, key


def vetted(frame: Frame, tokens: list[str]) -> dict[str, State | list[str]]:
    """The decoded state and requests, less what gibberish or a mere shrug would change."""
    old, state = frame.previous_state, frame.state
    if frame.is_unclear:
        return {"state": old, "requests": []}
    if frame.knowledge.features.edits and CLEAR not in tokens:
        dropped = (slot for slot in old if state.get(slot) == DONTCARE != old[slot])
        state = state | {slot: old[slot] for slot in dropped if _is_shrug(slot, frame)}
        state |= {slot: old[slot] for slot in _defaulted(frame) if slot in old}
    if frame.requests and len(frame.knowledge.tables) > 1 and frame.knowledge.features.constrain:
        return {"state": state, "requests": _of_the_table_meant(frame)}
    return {"state": state}


def _defaulted(frame: Frame) -> list[str]:
    """The slots that hold an action's default which neither the message nor the last reply has."""
    defaults = (pair for a in frame.knowledge.domain.actions for pair in a.defaults.items())
    taken = [(slot, key(value)) for slot, value in defaults if frame.state.get(slot) == value]
    heard = [token for token, *_ in (*frame.input_tokens, *frame.previous.reply)] if taken else []
    heard += [str(number) for word in heard if (number := frame.knowledge.number(word))]
    return [slot for slot, value in taken if value not in heard]


def _of_the_table_meant(frame: Frame) -> list[str]:
    """The requests, moved to the one table that the message points to: "the hotel's phone".

    A decoder leans to the table in hand, and another row's answer would look just as right.
    """
    knowledge, old = frame.knowledge, frame.previous_state
    pointed = [table for table in knowledge.tables if _points_to(table, frame)]
    slots = knowledge.domain.slot
    changed = (slots[name] for name, value in frame.state.items() if old.get(name) != value)
    searched = {slot.table for slot in changed if slot.kind != "name"}
    named = {slots[m.slots[0]].table for m in frame.mentions if slots[m.slots[0]].kind == "name"}
    if len(pointed) != 1 or (searched | named) - {pointed[0], None}:
        return frame.requests
    own = {slot.column: slot.name for slot in knowledge.domain.columns(pointed[0])}
    return list(dict.fromkeys(own.get(slots[name].column, name) for name in frame.requests))


def _points_to(name: str, frame: Frame) -> bool:
    """Whether "the" stands before a table's noun, or before a value of its row that no other
    table has: "the college"."""
    knowledge, words = frame.knowledge, frame.words
    articles = knowledge.language.get("spelling", {}).get("articles", ())
    table, focus = knowledge.tables[name], frame.memory.get("focus", {}).get(name)
    row = (focus and table.get(focus["key"])) or {}
    noun = next(spec.noun for spec in knowledge.domain.tables if spec.name == name)
    for place in (place for place, word in enumerate(words) if word in articles):
        for size in (1, 2):
            said = " ".join(words[place + 1 : place + 1 + size]).removesuffix("'s")
            value, owners = knowledge.lexicon.phrases.get(said, ("", ()))
            cells = (row.get(table.slots[o].column) for o in owners if o in table.slots)
            is_own = all(o in table.slots for o in owners) and value in map(key, map(str, cells))
            if said == noun or (value and is_own):
                return True
    return False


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
