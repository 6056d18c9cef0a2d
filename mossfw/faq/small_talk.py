"""What a bot that has only a FAQ understands besides its questions."""

from mossfw.linking import tagger
from mossfw.linking.modules import link
from mossfw.pipeline.frame import Frame, Output, Proposal
from mossfw.text.tokens import split

_SOCIAL = frozenset(["greet", "thanks", "bye", "help", "human", "restart"])
_ASSENT = frozenset(["acknowledge", "affirm", "deny"])
_SHORT, _WORTH_READING = 4, 0.1


def small_talk(frame: Frame) -> Output:
    """The linker's act if it is a courtesy or an intent of the owner's. All else is unclear."""
    own = frame.knowledge.domain.phrasings
    if not own and len(frame.words) > _SHORT and (odds := _courtesy_odds(frame)) < _WORTH_READING:
        return Output([{"intent": "unclear"}], 1 - odds)
    read = link(frame)
    intents = {item["intent"] for item in read.value}
    if not all(intent in _SOCIAL or intent in _ASSENT or intent in own for intent in intents):
        return Output([{"intent": "unclear"}], read.score)
    return read


def _courtesy_odds(frame: Frame) -> float:
    """By the tagger alone, which takes a third of the linker's time."""
    blank = [False] * len(frame.words)
    odds = tagger.tag(split(frame.text), frame.words, tagger.Clues(blank, blank, blank)).intents
    is_task = max(odds[intent] for intent in ("find", "ask", "yesno", "do", "out"))
    return max(odds[intent] for intent in _SOCIAL) * (1 - is_task)


def greeting(frame: Frame) -> Proposal | None:
    """The policy greets only where there is a search to open."""
    opens = frame.intents and frame.intents <= {"greet", "restart"}
    return Proposal([{"intent": "greet"}]) if opens else None
