"""What a bot that has only a FAQ understands besides its questions."""

from mossfw.linking.modules import link
from mossfw.pipeline.frame import Frame, Output, Proposal

_SOCIAL = frozenset(["greet", "thanks", "bye", "help", "human", "restart"])
_ASSENT = frozenset(["acknowledge", "affirm", "deny"])


def small_talk(frame: Frame) -> Output:
    """The linker's act if it is a courtesy or an intent of the owner's. All else is unclear."""
    read, own = link(frame), frame.knowledge.domain.phrasings
    intents = {item["intent"] for item in read.value}
    if not all(intent in _SOCIAL or intent in _ASSENT or intent in own for intent in intents):
        return Output([{"intent": "unclear"}], read.score)
    return read


def greeting(frame: Frame) -> Proposal | None:
    """The policy greets only where there is a search to open."""
    opens = frame.intents and frame.intents <= {"greet", "restart"}
    return Proposal([{"intent": "greet"}]) if opens else None
