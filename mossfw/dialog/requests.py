"""Whether a message asks for an action that undoes something, or that acts on a record.

Such an action's words are also those of questions ("was my order cancelled?") and of calling
something else off, so the words decide, whichever module has read the message.
"""

import re
from collections.abc import Iterator

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.credentials import credentials
from mossfw.dialog.records import is_in_view
from mossfw.dialog.remarks import reads_clauses
from mossfw.pipeline.frame import Frame
from mossfw.schema.domain import ActionSpec
from mossfw.text.tokens import tokenize

_BREAKS = frozenset(".,;!?")


def undoes(spec: ActionSpec, knowledge: Knowledge) -> bool:
    return any(knowledge.has_cue("cancel", words) for words in _phrasings(spec, knowledge))


def is_delicate(spec: ActionSpec, knowledge: Knowledge) -> bool:
    """Whether it starts only when it is asked for in so many words."""
    return bool(spec.record) or undoes(spec, knowledge)


def _phrasings(spec: ActionSpec, knowledge: Knowledge) -> list[list[str]]:
    """Each way to ask for it: its verb, and the words that say what of."""
    if (_phrasings, spec.name) not in knowledge.memo:
        texts = map(tokenize, (spec.name.replace("_", " "), spec.label, *spec.phrasings))
        slight = {*knowledge.language.get("cues", {}).get("slight", ())}
        ways = ([word for word in text if word.isalnum() and word not in slight] for text in texts)
        knowledge.memo[_phrasings, spec.name] = list(filter(None, ways))
    return knowledge.memo[_phrasings, spec.name]


def requested_action(frame: Frame) -> ActionSpec | None:
    """The delicate action that the message asks for: of several, the one that it names best."""
    knowledge = frame.knowledge
    delicate = [spec for spec in knowledge.domain.actions if is_delicate(spec, knowledge)]
    heard = next((spec for spec in delicate if spec.name in frame.intents), None)
    if not delicate or not reads_clauses(frame):
        return heard
    fits = [(max(_fits(spec, frame), default=0), spec) for spec in delicate]
    fit, best = max(fits, key=lambda pair: pair[0])
    if fit:
        return best
    # A network may have learned other words for it from real dialogs.
    doubtful = knowledge.cues_in(("wondering", "forbid", "inquiry"), frame.words)
    return heard if heard and not doubtful and not undoes(heard, knowledge) else None


def _fits(spec: ActionSpec, frame: Frame) -> Iterator[float]:
    """For each clause that asks for the action, by how many words it does."""
    knowledge, words = frame.knowledge, frame.words
    nouns = credentials(knowledge, spec.record).nouns if spec.record in knowledge.records else []
    for verb, *objects in _phrasings(spec, knowledge):
        for place, word in enumerate(words):
            if not (word == verb or (len(verb) > 3 and word.startswith(verb.rstrip("e")))):
                continue
            start = max((p + 1 for p in range(place) if words[p] in _BREAKS), default=0)
            end = next((p for p in range(place, len(words)) if words[p] in _BREAKS), len(words))
            before, after = words[start:place], words[place + 1 : end]
            if not _is_asked(word == verb, before, after, knowledge):
                continue
            said = {word.removesuffix("s") for word in words}
            lacking = [o for o in objects if o.removesuffix("s") not in said]
            if not lacking and objects:
                yield 1 + len(objects)
            elif set(lacking) <= set(nouns) and not said.isdisjoint(nouns):
                yield 1.5
            elif not objects or (len(lacking) == 1 and _goes_without_saying(spec, after, frame)):
                yield 1 if "task" not in frame.memory or _is_pending(spec, frame) else 0


def _is_asked(is_plain: bool, before: list[str], after: list[str], knowledge: Knowledge) -> bool:
    """Whether a verb asks for its deed. If it is not in its plain form, a wish must govern it, as
    in "I want it cancelled"."""
    text = " ".join(before)
    # "I don't want it so cancel it" refuses the order, and not the cancelling.
    near = re.split(r"\b(?:so|and|but|please|just|pls)\b", text)[-1].split()
    if knowledge.cues_in(("wondering", "forbid", "refused"), near):
        return False
    if knowledge.is_cue("about_it", after[:1]) or knowledge.has_cue("some_day", after):
        return False
    return is_plain or knowledge.has_cue("desire", before)


def _is_pending(spec: ActionSpec, frame: Frame) -> bool:
    return frame.memory.get("task", {}).get("name") == spec.name


def _goes_without_saying(spec: ActionSpec, after: list[str], frame: Frame) -> bool:
    """Whether "cancel it", "cancel 10442" or a bare "I want to cancel" can mean nothing else."""
    knowledge = frame.knowledge
    slight = {*knowledge.language["cues"].get("slight", ())}
    telling = [word for word in after if word.isalpha() and word not in slight]
    if any(word[0].isdigit() for word in after[:4]):
        return len(telling) < 2
    booked = frame.memory.get("done", {}).get("name") not in (None, spec.name)
    meant = is_in_view(frame) or not booked
    points = after[:1] == ["it"] and is_in_view(frame)
    return meant and (points or not telling) and (undoes(spec, knowledge) or is_in_view(frame))
