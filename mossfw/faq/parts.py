"""Divides a message that asks the FAQ one thing, and a table or a record another."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from mossfw.dialog.consent import says_yes
from mossfw.dialog.filling import VERBATIM
from mossfw.dialog.records import MOST_WRONG, claim_of
from mossfw.dialog.requests import requested_action
from mossfw.faq.answer import word_for_word
from mossfw.faq.rivalry import explained, handicap, share_of
from mossfw.faq.service import COURTESIES, asks, has_bound, is_misread, opens_with
from mossfw.linking.modules import link, track
from mossfw.pipeline.frame import Context, Frame, Proposal, updated
from mossfw.text.tokens import tokenize

_JOINT = r"(?:\b(?:and|also|plus|but|btw|oh)\b[,\s]+|&\s+)"
_BREAK = re.compile(
    rf"(?:(?<=[?!;.])\s+|,\s+|\s+-\s+){_JOINT}*|\s+{_JOINT}+"
    r"|\s+(?=(?:do you|can you|can i)\b)",
    re.IGNORECASE,
)
_MOST_PARTS, _SHORT_ANSWER = 6, 4
# "It's a gift" may be mere background, so a statement must be this close to an entry.
_SURE = 0.95

Ask = Callable[[Frame], Proposal | None]
Parts = list[tuple[str, str]]
"""Each part of a message, after the words or marks that join it to the last."""


class Division(NamedTuple):
    entries: list[Proposal]
    rest: Frame | None
    """What a table, a record or an action is to answer, read by itself."""
    left_out: list[str]


def divide(frame: Frame, faq: Ask, other: Ask) -> Division | None:
    """The message's parts, or None if it is one request. `other` gives a record's reply."""
    knowledge = frame.knowledge
    if not knowledge.faq or knowledge.domain.is_only_a_faq or "linking" not in knowledge.language:
        return None
    other = partial(_tried, other)
    plain, loose = _cut(frame, False), _cut(frame, True)
    if plain and (division := _division(frame, plain, faq, other, False)):
        return division
    if loose in ([], plain) or handicap(frame, knowledge.faq.current().has_word) is None:
        return None
    return _division(frame, loose, faq, other, True)


def is_linked(frame: Frame) -> bool:
    """Whether the plan reads as the linker and the tracker do, which can read a part anew."""
    again = _read(frame, frame.text, frame.previous).values
    return all(frame.values.get(name) == value for name, value in again.items())


def _cut(frame: Frame, loosely: bool) -> Parts:
    """Two or more sentences and clauses, or none. Loosely, any "and" or comma ends one."""
    text, parts, joint, start = " ".join(frame.text.replace("\n", " ; ").split()), [], "", 0
    for gap in _BREAK.finditer(text):
        first = tokenize(text[gap.end() : gap.end() + 20])
        cues = ("interrogative", "opening") if gap[0].strip() else ()
        opens = any(opens_with(cue, first, frame.knowledge) for cue in cues)
        if loosely or opens or text[gap.start() - 1] in "?!;.":
            parts.append((joint, text[start : gap.start()].rstrip(" ;")))
            joint, start = ("; " if text[gap.start() - 1] == ";" else "") + gap[0], gap.end()
    parts = [part for part in (*parts, (joint, text[start:])) if part[1].strip(";")]
    return parts if 1 < len(parts) <= _MOST_PARTS else []


def _tried(other: Ask, part: Frame) -> Proposal | None:
    """A record's reply to a user who has no tries left, so that no second factor is judged."""
    spent = {"record": claim_of(part) | {"wrong": MOST_WRONG}}
    return other(part.after(spent))


def _read(frame: Frame, text: str, previous: Context) -> Frame:
    part = Frame(frame.knowledge, text, previous, today=frame.today, user=frame.user)
    part.answers = frame.answers
    part.write("user_act", link(part))
    part.write("state", track(part))
    return part


def _in_context(frame: Frame, parts: Parts, other: Ask) -> Iterator[Frame]:
    """Each part, read with the record or the search of the others in view, for its "it"."""
    previous, state = frame.previous, frame.state
    alone = (other(_read(frame, text, previous)) for _, text in parts if frame.knowledge.records)
    if record := next(
        (r for r in alone if r and "record" in r.memory and not _is_keyless(r)), None
    ):
        values = {**previous.values, "system_act": record.act}
        claim = {"record": {"key": "?", **record.memory["record"]}}
        previous = previous._replace(values=values, memory=updated(previous.memory, claim))
        state = frame.previous_state
    for _, text in parts:
        part = _read(frame, text, previous._replace(values={**previous.values, "state": state}))
        state = state if record else part.state or state
        yield part


def _is_keyless(record: Proposal) -> bool:
    return record.act in ([{"intent": "record_key"}], [{"intent": "record_sign_in"}])


def _division(frame: Frame, parts: Parts, faq: Ask, other: Ask, loosely: bool) -> Division | None:
    entries: dict[str, Proposal] = {}
    kept: list[str] = []
    unknown, questions = [], 0
    for (joint, text), part in zip(parts, _in_context(frame, parts, other), strict=True):
        record = other(part)
        is_others = record and not (_is_keyless(record) and word_for_word(part))
        if entry := None if is_others else _entry(part, frame, faq, loosely):
            entries.setdefault(entry.fillers[VERBATIM], entry)
            questions += asks(part)
        elif not (is_others or loosely) and _is_unanswered(part):
            unknown.append(text)
        else:
            kept.append(joint + text if kept else text)
    if not (entries or unknown):
        return None
    rest = _read(frame, "".join(kept), frame.previous)
    answers, is_record = list(entries.values()), bool(kept and other(rest))
    if is_record or (kept and _is_request(rest) and (_names_values(rest) or not loosely)):
        # With nothing for the FAQ, the message stays whole if it was used or its gaps are named.
        is_whole = not is_record and not frame.is_unclear and _adds_to(frame, rest)
        return None if not answers and is_whole else Division(answers, rest, unknown)
    if loosely or not answers:
        return None
    if _gives_values(rest) and not _is_background(rest):
        unknown.append(rest.text)
    is_single = questions < len(answers) or not (unknown or answers[1:])
    if is_single and (frame.is_unclear or not questions or faq(frame)):
        return None  # The other parts are background, which the FAQ may need.
    return Division(answers, None, unknown)


def _entry(part: Frame, whole: Frame, faq: Ask, loosely: bool) -> Proposal | None:
    if part.intents <= COURTESIES and not asks(part):
        return None
    if loosely and _gives_values(part):  # As in "can I return a kettle and a toaster".
        return None
    entry = faq(part)
    if not entry or asks(part) or entry.score >= _SURE:
        return entry
    return entry if (own := faq(whole)) and own.fillers == entry.fillers else None


def _gives_values(part: Frame) -> bool:
    return any("slot" in item and "value" in item for item in part.values["user_act"])


def _names_values(part: Frame) -> bool:
    """Unlike "it's too small", which only implies one."""
    return _gives_values(part) and "too" not in part.words


def _is_unanswered(part: Frame) -> bool:
    """Whether it is a question on some subject, which no table accounts for."""
    return asks(part) and (part.is_unclear or is_misread(part)) and 0 in explained(part).values()


def _is_background(part: Frame) -> bool:
    """Whether it tells of what the user has already, as "I bought a kettle" does."""
    owns = part.knowledge.has_cue("owning", part.words[:3])
    return owns and not (has_bound(part) or _wants(part))


def _wants(part: Frame) -> bool:
    return asks(part) or bool(part.knowledge.cues_in(("desire", "seeking"), part.words))


def _is_request(rest: Frame) -> bool:
    """Whether a table or an action would act on it. A yes beside a question is not consent."""
    if task := rest.memory.get("task"):
        if says_yes(rest):
            return False
        has_number = any(word[0].isdigit() for word in rest.words)
        is_short = len(rest.words) <= _SHORT_ANSWER and not rest.intents <= COURTESIES
        if has_number or ("asked" in task and is_short):
            return True
    if requested_action(rest):
        return True
    if rest.is_unclear or rest.intents <= {*COURTESIES, "help", "ignore"}:
        return False
    has_rows = not rest.previous.memory.keys().isdisjoint(("focus", "listed"))
    follows_nothing = rest.intents <= {"more", "back"} and not has_rows
    if follows_nothing or is_misread(rest) or _is_background(rest):
        return False
    has_aim = "find" in rest.intents or any("slot" in item for item in rest.values["user_act"])
    return share_of(explained(rest)) > 0.5 or (has_aim and _wants(rest)) or "human" in rest.intents


def _adds_to(whole: Frame, rest: Frame) -> bool:
    act = rest.values["user_act"]
    return any(item not in act for item in whole.values.get("user_act", ()))
