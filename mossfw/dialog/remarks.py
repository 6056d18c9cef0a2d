"""Tells a value that is given to an action from a number that is only remarked on.

A network may copy any number into a slot, or search by it. So "my son is 5" and "one of us needs a
chair" are told from "make it 5" by their words: in a plain clause, every word is accounted for.
"""

from collections.abc import Sequence
from typing import Literal

from mossfw.pipeline.frame import Found, Frame
from mossfw.schema.domain import Slot
from mossfw.text.phrases import Phrase
from mossfw.text.tokens import tokenize

Verdict = Literal["meant", "doubtful", "remark"]
Stage = Literal["open", "asked", "settled"]
"""Whether a slot has no value yet, has just been asked for, or has a value to lose."""

_PLAIN_CUES = ("plain", "yes", "courtesy", "no", "wrong", "amend", "refused", "replaced", "party")


def reads_clauses(frame: Frame) -> bool:
    """Whether the language has the cues, and the turn the words, to overrule a network."""
    has_cues = "plain" in frame.knowledge.language.get("cues", {})
    return has_cues and not frame.payload and frame.given.keys().isdisjoint(("state", "user_act"))


def weigh(
    phrase: Phrase, slot: Slot, words: Sequence[str], frame: Frame, stage: Stage, party: bool
) -> Verdict:
    """Whether a phrase gives the slot its value, has it asked for again, or leaves it alone.

    A `party` slot counts people.
    """
    knowledge, clause = frame.knowledge, _clause(phrase, words, frame)
    around = [*words[clause.start : phrase.start], ",", *words[phrase.end : clause.stop]]
    if phrase.certain:
        return "meant"
    if knowledge.has_cue("wait", words[clause.start : clause.stop]):
        return "remark"
    if party and knowledge.has_cue("party_change", around):
        return "doubtful"
    measures = knowledge.is_cue("duration", words[phrase.end : phrase.end + 1])
    if party and (measures or _is_described(phrase, words, frame)):
        return "remark"
    if stage == "asked" or is_plain(clause, words, frame):
        return "meant"
    if stage == "settled":
        return "doubtful" if phrase.kind == slot.kind else "remark"
    introduced = knowledge.is_cue("counting", words[max(0, phrase.start - 1) : phrase.start])
    return "remark" if party and phrase.kind == "number" and not introduced else "meant"


def is_plain(places: range, words: Sequence[str], frame: Frame) -> bool:
    """Whether those words are nothing but values, the domain's words and those that link them."""
    knowledge = frame.knowledge
    if is_plain not in knowledge.memo:
        cues, domain = knowledge.language["cues"], knowledge.domain
        texts = [text for cue in _PLAIN_CUES for text in cues.get(cue, ())]
        texts += [text for action in domain.actions for text in (action.label, *action.phrasings)]
        texts += [text for slot in domain.slots for text in (slot.label, *slot.words)]
        texts += [text for table in domain.tables for text in (table.noun, table.plural)]
        knowledge.memo[is_plain] = set(tokenize(" ".join(texts)))
    spans = [(p.start, p.end) for p in knowledge.phrases.find(words)]
    spans += [(mention.start, mention.end) for mention in frame.mentions]
    known = knowledge.memo[is_plain]
    inside = (phrase for phrase in knowledge.phrases.find(words) if phrase.start in places)
    return not any(_is_label(phrase, words, frame) for phrase in inside) and all(
        words[i] in known or not words[i][0].isalnum() or any(a <= i < b for a, b in spans)
        for i in places
    )


def _is_label(phrase: Phrase, words: Sequence[str], frame: Frame) -> bool:
    """Whether a number names a thing, as in "table 12" and "my number is 0770"."""
    before = [word for word in words[max(0, phrase.start - 2) : phrase.start] if word != "is"]
    return phrase.kind == "number" and frame.knowledge.is_cue("numbered", before[-1:])


def _clause(phrase: Phrase, words: Sequence[str], frame: Frame) -> range:
    def goes_on(place: int) -> bool:
        return words[place][0].isalnum() and not frame.knowledge.is_cue(
            "conjunction", [words[place]]
        )

    start, end = phrase.start, phrase.end
    while start and goes_on(start - 1):
        start -= 1
    while end < len(words) and goes_on(end):
        end += 1
    return range(start, end)


def _is_described(phrase: Phrase, words: Sequence[str], frame: Frame) -> bool:
    """Whether it is the subject of a remark, as in "2 of them are vegetarian"."""
    knowledge, rest = frame.knowledge, words[phrase.end : _clause(phrase, words, frame).stop]
    verbs = (i for i in range(min(3, len(rest))) if knowledge.is_cue("describing", [rest[i]]))
    verb = next(verbs, None)
    if verb is None or phrase.kind not in ("count", "number") or (verb and rest[0] != "of"):
        return False
    if phrase.kind == "count" and "of" not in words[phrase.start : phrase.end]:
        return False  # "My brother and his wife are..." may be more people.
    said = rest[verb + 1 :]
    return bool(said) and not knowledge.cues_in(("attending", "yes", "wrong"), said)


def speaks_of_table(frame: Frame) -> bool:
    """Whether the words name a column or a value, or ask for another row, outside a remark."""
    knowledge, words = frame.knowledge, frame.words
    phrases = knowledge.phrases.find(words)
    remarks = [_clause(p, words, frame) for p in phrases if _is_described(p, words, frame)]
    for mention in frame.mentions:
        in_table = knowledge.domain.slot[mention.slots[0]].table
        if in_table and not any(mention.start in clause for clause in remarks):
            return True
    nouns = {word for table in knowledge.domain.tables for word in (table.noun, table.plural)}
    return bool(nouns.intersection(words) or knowledge.cues_in(("min", "max", "other_row"), words))


def is_aside(frame: Frame) -> bool:
    """Whether a number or a cue such as "one moment" explains a message during an action."""
    knowledge, words = frame.knowledge, frame.words
    # In "a cheaper one" the number is a pronoun.
    valued = any(
        words[p.start : p.end] != ["one"] or not p.start for p in knowledge.phrases.find(words)
    )
    return valued or bool(knowledge.cues_in(("wait", "party_change", "harmless"), words))


def row_kept(frame: Frame, agreed: bool) -> tuple[Found, dict[str, object]] | None:
    """The last turn's row and a focus pinned on it, if a search that no word asked for lost it."""
    found = frame.found
    focus = frame.previous.memory.get("focus", {})
    if not (found and found.table.name in focus and reads_clauses(frame)):
        return None
    table, old = found.table, focus[found.table.name]
    held = table.follow(old)
    if held is None or (found.key == held and found.told and not found.exhausted):
        return None
    if not agreed and (not is_aside(frame) or speaks_of_table(frame)):
        return None
    kept = Found(table, found.constraints, table.filter().only([held]), 1, held, table.get(held))
    kept.told = True
    return kept, focus | {table.name: old | {"pinned": True}}
