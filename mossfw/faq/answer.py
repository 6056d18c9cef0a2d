"""The FAQ as a kind of answer: an aside, which leaves a search or an action as it was."""

import math
from typing import TYPE_CHECKING

from mossfw.dialog.compose import compose
from mossfw.dialog.consent import gives_up, says_yes
from mossfw.dialog.filling import VERBATIM
from mossfw.faq.rivalry import READ, handicap, idle_words
from mossfw.faq.service import is_misread
from mossfw.pipeline.frame import Frame, Proposal, Reply
from mossfw.schema.dialog import Act
from mossfw.text.tokens import join

if TYPE_CHECKING:
    from mossfw.faq.entries import Entry


def answer_from_faq(frame: Frame) -> Proposal | None:
    faq, spec = frame.knowledge.faq, frame.knowledge.domain.faq
    if not (faq and spec and frame.words) or _settles_the_action(frame):
        return None
    matcher = faq.current()
    if own := matcher.phrased(frame.text):
        return None if own[1:] and spec.threshold else _proposal(own[0], 1 / len(own), frame)
    if (rival := READ if is_misread(frame) else handicap(frame, matcher.has_word)) is None:
        return None
    entry, log_odds = matcher.match(frame.text)
    probability = (1 + math.tanh((log_odds - rival) / 2)) / 2
    return _proposal(entry, probability, frame) if probability >= spec.threshold else None


def word_for_word(frame: Frame) -> Proposal | None:
    """The answer to a message that is one of the FAQ's questions. The encoder does not run."""
    faq = frame.knowledge.faq
    return answer_from_faq(frame) if faq and faq.current().phrased(frame.text) else None


def _proposal(entry: "Entry", probability: float, frame: Frame) -> Proposal:
    asked = _open_question(frame)
    act = [{"intent": "faq", "value": entry.questions[0]}, *asked]
    template = join([VERBATIM, compose(asked, frame)])
    return Proposal(act, {VERBATIM: entry.answer}, template=template, score=probability)


def together(entries: list[Proposal]) -> Reply:
    """The entries' answers, to be said before the reply to the rest of their message."""
    text = " ".join(entry.fillers[VERBATIM] for entry in entries)
    return Reply(text, text, [], [entry.act[0] for entry in entries if entry.act])


def _open_question(frame: Frame) -> Act:
    """The search's last question, which is repeated once. An action repeats its own."""
    last, slots = frame.previous.values.get("system_act") or (), frame.knowledge.domain.slot
    if "task" in frame.memory or any(item["intent"] == "faq" for item in last):
        return []
    return [i for i in last if i["intent"] in ("request", "relax") and i.get("slot") in slots]


def _settles_the_action(frame: Frame) -> bool:
    """Whether it is a bare yes or no to an action under way, which no FAQ may take from it."""
    if "task" not in frame.memory:
        return False
    knowledge, words = frame.knowledge, frame.words
    if says_yes(frame):
        return True
    asks = "?" in words or knowledge.has_cue("inquiry", words[:2]) or words[0] in ("how", "can")
    telling = [word for word in words if word.isalpha() and word not in idle_words(knowledge)]
    return gives_up(frame) and not asks and len(telling) <= 1
