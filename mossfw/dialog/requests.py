"""Whether a message asks for an action that undoes something, or that acts on a record.

Such an action's words are also those of questions ("was my order cancelled?") and of calling
something else off, so the words decide, whichever module has read the message.
"""

import re
from collections.abc import Iterator

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.credentials import record_rules
from mossfw.dialog.records import is_in_view
from mossfw.dialog.remarks import reads_clauses, speaks_of_table
from mossfw.pipeline.frame import Frame, Proposal
from mossfw.schema.domain import ActionSpec
from mossfw.text.thesaurus import items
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


def mentions_verb(spec: ActionSpec, frame: Frame) -> bool:
    """Whether the message has the verb of the action's name, in any form."""
    return any(word.startswith(_phrasings(spec, frame.knowledge)[0][0]) for word in frame.words)


def requested_action(frame: Frame) -> ActionSpec | None:
    """The delicate action that the message asks for: of several, the one that it names best.
    Or any action that it asks to have tried again."""
    knowledge = frame.knowledge
    if again := retried_action(frame):
        return again
    delicate = [spec for spec in knowledge.domain.actions if is_delicate(spec, knowledge)]
    heard = next((spec for spec in delicate if spec.name in frame.intents), None)
    if not delicate or not reads_clauses(frame):
        return heard
    fits = [(max(_fits(spec, frame), default=0), spec) for spec in delicate]
    fit, best = max(fits, key=lambda pair: pair[0])
    if fit:
        return None if _reservation(best, frame) else best
    # A network may have learned other words for it from real dialogs.
    doubtful = knowledge.cues_in(("wondering", "forbid", "inquiry"), frame.words)
    return heard if heard and not doubtful and not undoes(heard, knowledge) else None


def retried_action(frame: Frame) -> ActionSpec | None:
    """The action that has just ended in an error, if the message is only "try again"."""
    if not (name := frame.previous.memory.get("failed")) or not reads_clauses(frame):
        return None
    said = {item["intent"] for item in frame.previous.values.get("system_act") or ()}
    if said.isdisjoint(("failed", "uncertain", "unconfirmed")) or not _says("retry", frame):
        return None
    return next((spec for spec in frame.knowledge.domain.actions if spec.name == name), None)


def declined(frame: Frame) -> Proposal | None:
    """The reply to a message that has an action's words, but does not want just that done."""
    for spec in frame.knowledge.domain.actions if reads_clauses(frame) else ():
        if (intent := _reservation(spec, frame)) and any(_fits(spec, frame)):
            return Proposal([{"intent": intent}], {"task": spec.name}, used=frame.words)
    return None


def _reservation(spec: ActionSpec, frame: Frame) -> str | None:
    """The intent of the reply, if the rest of the message takes back or narrows a cancelling."""
    if not undoes(spec, frame.knowledge):
        return None
    ways = _phrasings(spec, frame.knowledge)
    nouns = {alike for way in ways for n in way[1:] for alike in (n, *_alike(n, frame.knowledge))}
    marks = {"verb": {way[0] for way in ways}, "noun": nouns - {"item"} or nouns or {"(?!)"}}
    intents = ("only_whole", "cancelled", "on_request")
    return next((intent for intent in intents if _says(intent, frame, **marks)), None)


def _says(name: str, frame: Frame, **marks: set[str]) -> bool:
    """Whether the message fits a pattern of the language's `[records.requests]`."""
    pattern = record_rules(frame.knowledge).get("requests", {}).get(name, "(?!)").replace("\n", "")
    for mark, words in marks.items():
        pattern = pattern.replace(f"{{{mark}}}", f"(?:{'|'.join(sorted(words))})")
    return re.search(pattern, " ".join(w for w in frame.words if w[0].isalnum())) is not None


def _fits(spec: ActionSpec, frame: Frame) -> Iterator[float]:
    """For each clause that asks for the action, by how many words it does."""
    knowledge, words = frame.knowledge, frame.words
    said = {word.removesuffix("s") for word in words}
    task = frame.previous.memory.get("task", {}).get("name")
    for verb, *objects in _phrasings(spec, knowledge):
        for place in (p for p, word in enumerate(words) if word[:3] == verb[:3]):
            start = max((p + 1 for p in range(place) if words[p] in _BREAKS), default=0)
            end = next((p for p in range(place, len(words)) if words[p] in _BREAKS), len(words))
            word, before, after = words[place], words[start:place], words[place + 1 : end]
            is_inflected = word != verb and len(verb) > 3 and word.startswith(verb.rstrip("e"))
            if not (word == verb or is_inflected or (objects and _is_slip(word, verb))):
                continue
            is_plain = not is_inflected or (word.endswith("tion") and len(words) < 5)
            if not _is_asked(is_plain, before, after, knowledge):
                continue
            lacking = [name for name in objects if name.removesuffix("s") not in said]
            if objects and not lacking:
                yield 1 + len(objects)
            elif lacking and all(said & _alike(name, knowledge) for name in lacking):
                yield 1.5
            elif word == verb and task in (None, spec.name) and not lacking[1:]:
                yield not objects or _goes_without_saying(spec, before, after, frame)


def _is_slip(word: str, verb: str) -> bool:
    from rapidfuzz.distance import OSA  # Imported at the first slip, to start sooner.

    return len(verb) > 5 and OSA.distance(word, verb) < 2


def _alike(noun: str, knowledge: Knowledge) -> set[str]:
    """What else the action's object is called, as an order is a purchase."""
    return set(items(record_rules(knowledge)["kinds"].get(noun, "")))


def _is_asked(is_plain: bool, before: list[str], after: list[str], knowledge: Knowledge) -> bool:
    """Whether a verb asks for its deed. If it is not in its plain form, a wish must govern it, as
    in "I want it cancelled"."""
    # "I don't want it so cancel it" refuses the order, and not the cancelling.
    near = re.split(r"\b(?:so|and|but|please|just|pls)\b", " ".join(before))[-1].split()
    if knowledge.cues_in(("forbid", "refused"), near) or knowledge.is_cue("about_it", after[:1]):
        return False
    if re.search(record_rules(knowledge)["polite"], " ".join(near)):
        return True
    if knowledge.has_cue("wondering", near) or knowledge.has_cue("some_day", after):
        return False
    return is_plain or (knowledge.has_cue("desire", before) and "know" not in near)


def _goes_without_saying(
    spec: ActionSpec, before: list[str], after: list[str], frame: Frame
) -> bool:
    """Whether "cancel it", "cancel 10442" or "I want to cancel" can mean nothing else."""
    knowledge, memory = frame.knowledge, frame.previous.memory
    slight = {*knowledge.language["cues"].get("slight", ())}
    telling = [word for word in after if word.isalpha() and word not in slight]
    if any(word[0].isdigit() for word in after[:3]):
        return not speaks_of_table(frame)
    if "task" in memory or (spec.record and is_in_view(frame)):
        return not telling or after[:1] == ["it"]
    if telling or "done" in memory or not undoes(spec, knowledge) or speaks_of_table(frame):
        return False
    return knowledge.has_cue("desire", before) or "i" in before
