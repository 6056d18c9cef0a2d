"""Questions about the business, such as its returns, which a table must not take for a search."""

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.compose import phrase
from mossfw.dialog.policy import MISSES_BEFORE_HANDOFF
from mossfw.dialog.requests import requested_action
from mossfw.faq.rivalry import explained, share_of
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.schema.values import clauses

COURTESIES = frozenset(["greet", "thanks", "bye", "acknowledge", "affirm", "deny"])
_AIMLESS = frozenset(["find", "list", "back", "more", "count", "describe"])
_LONGEST_CUE = 3


def asks(frame: Frame) -> bool:
    """Whether the message has the form of a question."""
    return "?" in frame.words or opens_with("interrogative", frame.words, frame.knowledge)


def opens_with(cue: str, words: list[str], knowledge: Knowledge) -> bool:
    return any(knowledge.is_cue(cue, words[:length]) for length in (1, 2))


def has_bound(frame: Frame) -> bool:
    values = (item.get("value", "") for item in frame.values.get("user_act", ()))
    return any(clauses(value) & {"min", "max"} for value in values)


def is_misread(frame: Frame) -> bool:
    """Whether the message was read as a table's, and its other words are about the business."""
    knowledge, act = frame.knowledge, frame.values.get("user_act", ())
    has_slot = any("slot" in item for item in act)
    if not knowledge.tables or not (has_slot or frame.intents & _AIMLESS) or _is_taken(frame):
        return False
    credits = explained(frame)
    if not (loose := {word for word, credit in credits.items() if not credit}):
        return False
    if _says("after_sale", loose, frame):
        return True
    if share_of(credits) > 0.5 or has_bound(frame):
        return False
    # "Where are your products made?" names the table's noun, and nothing to search by.
    browses = knowledge.cues_in(("seeking", "stocking", "desire"), frame.words)
    of_the_owner = "your" in frame.words and not any("value" in item for item in act)
    is_aimless = not browses and (of_the_owner or not has_slot)
    is_aimless &= frame.intents.isdisjoint(("more", "describe"))
    return (asks(frame) and is_aimless) or _says("service", loose, frame)


def _is_taken(frame: Frame) -> bool:
    domain = frame.knowledge.domain
    own = {"human", *domain.phrasings, *(action.name for action in domain.actions)}
    return "task" in frame.memory or bool(frame.intents & own or requested_action(frame))


def _says(cue: str, loose: set[str], frame: Frame) -> bool:
    """Whether a phrase of the cue has a loose word, and is no wish as in "with a warranty"."""
    knowledge, words = frame.knowledge, frame.words
    return any(
        knowledge.is_cue(cue, said := words[start : start + length])
        and not loose.isdisjoint(said)
        and not knowledge.has_cue("including", words[max(start - 6, 0) : start])
        for start in range(len(words))
        for length in range(1, _LONGEST_CUE + 1)
    )


def refusal(frame: Frame) -> Proposal | None:
    """The reply to what neither a table nor the FAQ knows, which could have been for either."""
    knowledge, misses = frame.knowledge, frame.memory.get("misses", 0) + 1
    if not frame.is_unclear or "task" in frame.memory or misses >= MISSES_BEFORE_HANDOFF:
        return None
    is_personal = not {"i", "my", "you", "your"}.isdisjoint(frame.words)
    if frame.found and frame.found.told and not (frame.ignored or is_personal):
        return None  # It is about the row in view.
    intent = "clarify_words" if frame.ignored else "clarify"
    if intent in knowledge.domain.replies or not (template := phrase(knowledge, f"faq_{intent}")):
        return None
    return Proposal([{"intent": intent}], template=template, memory={"misses": misses})
