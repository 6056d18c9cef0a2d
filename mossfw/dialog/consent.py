"""What a message says to a read-back, by its plain words: a wrong yes cannot be undone."""

from collections.abc import Iterable, Sequence

from mossfw.dialog.remarks import reads_clauses
from mossfw.dialog.requests import undoes
from mossfw.pipeline.frame import Frame
from mossfw.schema.domain import ActionSpec, Slot
from mossfw.text.tokens import tokenize

_YES_SIGNS = ("👍", "👌", "✅", "✔", "🆗")
# Punctuation that does not make a question, and what sets an emoji's style or skin tone.
_SILENT = frozenset(".,!;:-–—。、~\ufe0f🏻🏼🏽🏾🏿")


def says_yes(frame: Frame) -> bool:
    """Whether the message is wholly a yes: nothing but words of assent and of courtesy."""
    if frame.payload:
        return frame.values["user_act"] == [{"intent": "affirm"}]
    knowledge = frame.knowledge
    cues = knowledge.language.get("cues", {})
    if _Assent not in knowledge.memo:
        own = knowledge.domain.phrasings.get("affirm", ())
        courtesy = [*cues.get("courtesy", ()), *cues.get("farewell", ())]
        knowledge.memo[_Assent] = _Assent([*cues.get("yes", ()), *own], courtesy)
    words = [word for word in frame.words if word not in _SILENT]
    if knowledge.has_cue("firm_yes", words[:2]) or knowledge.has_cue("yes", words[:1]):
        words = _without_own_verb(words, frame)
    if knowledge.cues_in(("farewell", "firm_yes"), words) == ["farewell"]:
        return False  # "OK, bye" only takes leave.
    return knowledge.memo[_Assent].covers(words) and not knowledge.has_cue("irony", frame.words)


def _undoing(frame: Frame) -> ActionSpec | None:
    """The action under way, if it cancels something: then "cancel" does not call it off."""
    name, knowledge = frame.previous.memory.get("task", {}).get("name"), frame.knowledge
    return next(
        (a for a in knowledge.domain.actions if a.name == name and undoes(a, knowledge)), None
    )


def _without_own_verb(words: list[str], frame: Frame) -> list[str]:
    """ "Yes it" for "yes, cancel my order", where that is what was read back."""
    spec = _undoing(frame)
    own = {*tokenize(f"{spec.name} {spec.label}"), "my", "the"} if spec else set()
    return [word for word in words if word not in own]


class _Assent:
    def __init__(self, yes: Iterable[str], courtesy: Iterable[str]) -> None:
        self._phrases = {
            tuple(word for word in tokenize(text) if word not in _SILENT): is_yes
            for texts, is_yes in ((courtesy, False), ((*yes, *_YES_SIGNS), True))
            for text in texts
        }
        self._longest = max(map(len, self._phrases))

    def covers(self, words: Sequence[str]) -> bool:
        """Whether the words can be cut into known phrases, of which one is a yes."""
        reached = {0: False}
        for start in range(len(words)):
            for end in range(start + 1, start + self._longest + 1) if start in reached else ():
                is_yes = self._phrases.get(tuple(words[start:end]))
                if is_yes is not None and end <= len(words):
                    reached[end] = reached.get(end) or reached[start] or is_yes
        return reached.get(len(words), False)


def gives_up(frame: Frame) -> bool:
    """Whether the words call the action off, whatever the network heard."""
    knowledge = frame.knowledge
    words = [word for word in frame.words if word not in _SILENT]
    if _undoing(frame):
        cues = knowledge.cues_in(("cancel", "keep"), words)
        # "No, cancel it" may mean either, and only a new read-back can do no harm.
        return "keep" in cues or ("cancel" not in cues and _calls_off(words, frame, False))
    return _calls_off(words, frame, True)


def _calls_off(words: list[str], frame: Frame, withdrawing: bool) -> bool:
    knowledge = frame.knowledge
    withdraws = withdrawing and knowledge.has_cue("withdraw", words)
    return (
        knowledge.is_cue("plain_no", words)
        or (knowledge.has_cue("give_up", words[:4]) and not knowledge.has_cue("refused", words[:2]))
        or (withdraws and not knowledge.phrases.find(frame.words))
    )


def denies(frame: Frame) -> bool:
    """Whether the network heard a no that the words bear out, as "no problem" does not."""
    cues = frame.knowledge.cues_in(("no", "harmless", "yes", "forbid"), frame.words)
    refuses = cues == ["no"] or ("forbid" in cues and "harmless" not in cues)
    return "deny" in frame.intents and (refuses or not reads_clauses(frame))


def forbids(frame: Frame, spec: ActionSpec) -> bool:
    """Whether the action's verb is said only as in "don't book", and with no correction."""
    knowledge, words = frame.knowledge, frame.words
    if not knowledge.has_cue("forbid", words) or knowledge.has_cue("amend", words):
        return False
    verbs = {*tokenize(spec.label)[:1], *(text for text in spec.phrasings if " " not in text)}
    leads = [words[:place] for place, word in enumerate(words) if word in verbs]
    return bool(leads) and all(
        any(knowledge.is_cue("forbid", lead[-size:]) for size in range(1, 5)) for lead in leads
    )


def objects(frame: Frame) -> bool:
    """Whether the user says that something is wrong, rather than that they want nothing done."""
    return frame.knowledge.cues_in(("wrong", "give_up"), frame.words) == ["wrong"]


def slots_named(frame: Frame, slots: Sequence[Slot]) -> list[Slot]:
    """The slots that the message names, as in "the date is wrong" or "wrong restaurant"."""
    domain, named = frame.knowledge.domain, set[str]()
    for _, end, value, names, _ in frame.mentions:
        # "The day is fine, but the time is wrong" names one.
        following = frame.words[end : end + 2]
        approved = frame.knowledge.cues_in(("yes", "wrong", "no"), following) == ["yes"]
        named.update(() if value or approved else names)
    for table in domain.tables:
        if table.noun in frame.words and table.name in domain.name_slot:
            named.add(domain.name_slot[table.name].name)
    return [slot for slot in slots if slot.name in named]
