"""States for unlabelled logs, found by matching the table."""

from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from mossfw.data.targets import GUESSED
from mossfw.db.knowledge import Knowledge
from mossfw.dialog.delexicalize import delexicalize
from mossfw.dialog.templates import templates
from mossfw.pipeline.frame import Context, Frame
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.schema.dialog import Dialog, DialogTurn
from mossfw.schema.domain import Slot
from mossfw.schema.values import DONTCARE, State, Value, merge
from mossfw.text.tokens import join

# A pair of neighbouring words announces a slot's value if it holds a known one this often.
_CONTEXT_USES, _CONTEXT_SHARE = 3, 0.25
_EDGE = ""


def is_unlabelled(dialog: Dialog) -> bool:
    return not any(turn.labels for turn in dialog.turns)


def with_states(dialogs: Sequence[Dialog], knowledge: Knowledge) -> list[Dialog]:
    """Label the dialogs that have no labels. Common words are never taken for new values."""
    logs = [dialog for dialog in dialogs if is_unlabelled(dialog)]
    if not logs or not knowledge.tables:
        return list(dialogs)
    wider = _with_new_values(logs, knowledge)
    return [_tracked(dialog, wider) if is_unlabelled(dialog) else dialog for dialog in dialogs]


def _alone(turn: DialogTurn, knowledge: Knowledge) -> Frame:
    return Frame(knowledge, turn.user[:MAX_CHARACTERS], Context())


def _with_new_values(dialogs: Sequence[Dialog], knowledge: Knowledge) -> Knowledge:
    """Users ask for values that the table lacks, in the same words as for those it has."""
    known: Counter[tuple[str, str, str]] = Counter()
    others: dict[tuple[str, str], list[str]] = {}
    for frame in (_alone(turn, knowledge) for dialog in dialogs for turn in dialog.turns):
        words = [_EDGE, *frame.words, _EDGE]
        for start, end, value, slots, _ in frame.mentions:
            if value:
                known[slots[0], words[start], words[end + 1]] += 1
        valued = {i + 1 for m in frame.mentions if m.value for i in range(m.start, m.end)}
        new = [
            w.isalpha() and i not in valued and w not in knowledge.common
            for i, w in enumerate(words)
        ]
        for start in range(1, len(words) - 1):
            for end in range(start + 1, min(start + 3, len(words))):
                span = range(start, end)
                if any(new[i] for i in span) and all(new[i] or i in valued for i in span):
                    others.setdefault((words[start - 1], words[end]), []).append(
                        " ".join(words[start:end])
                    )
    found: dict[str, set[str]] = {}
    for (name, before, after), uses in known.items():
        slot, candidates = knowledge.domain.slot[name], others.get((before, after), [])
        telling = uses >= _CONTEXT_USES and uses >= _CONTEXT_SHARE * len(candidates)
        if telling and slot.open and slot.kind == "choice" and len(knowledge.values[name]) > 8:
            found.setdefault(name, set()).update(join(c.split()) for c in candidates)
    wider = tuple(
        evolve(slot, values=(*slot.values, *sorted(found.get(slot.name, ()))))
        for slot in knowledge.domain.slots
    )
    domain = evolve(knowledge.domain, slots=wider)
    return Knowledge(
        domain, knowledge.language, knowledge.tables, knowledge.features, knowledge.common
    )


def _tracked(dialog: Dialog, knowledge: Knowledge) -> Dialog:
    state: State = {}
    asked: Sequence[Slot] = ()
    turns = []
    for turn in dialog.turns:
        frame = _alone(turn, knowledge)
        state = keyword_state(frame, state, asked)
        turns.append(evolve(turn, labels={"state": state, GUESSED: True}))
        asked = asked_by(turn.response or "", frame)
    return evolve(dialog, turns=tuple(turns))


def asked_by(response: str, frame: Frame) -> Sequence[Slot]:
    tokens = delexicalize(response[:MAX_CHARACTERS], frame).tokens
    return templates(frame.knowledge).of_tokens(tuple(tokens)).asked


def keyword_state(frame: Frame, old: State, asked: Sequence[Slot]) -> State:
    """The state after a turn, by keywords alone. `asked` are the slots of the last question."""
    knowledge, words = frame.knowledge, frame.words
    said: dict[str, Value] = {}
    named = []
    for start, _, value, names, _ in frame.mentions:
        slot = knowledge.domain.slot[names[0]]
        before = words[max(0, start - 2) : start]
        negated = knowledge.has_cue("negation", before) and all(map(str.isalpha, before[-1:]))
        if not slot.searchable or not slot.table:
            continue
        if value:
            spelling = knowledge.values[slot.name].get(value, value)
            if negated:
                said.setdefault(slot.name, {"not": [spelling]})
            else:
                said[slot.name] = spelling
        elif slot.kind == "flag" and "?" not in words:
            said[slot.name] = "no" if negated else "yes"
        else:
            named.append((start, slot))
    for index, word in enumerate(words):
        if (number := knowledge.number(word)) is None:
            continue
        bounds = knowledge.cues_in(("max", "min"), words[max(0, index - 4) : index])
        if bounds and (name := _numeric_slot(number, index, named, knowledge)):
            said[name] = merge(said.get(name), {bounds[0]: number})
    if knowledge.has_cue("dontcare", words) and not knowledge.has_cue("alternative", words):
        near = [s for i, s in named if knowledge.has_cue("dontcare", words[max(0, i - 4) : i + 5])]
        for slot in near or ([] if said else asked):
            if (
                slot.searchable
                and (slot.name not in old or slot in asked)
                and (asked or "?" not in words)
            ):
                said.setdefault(slot.name, DONTCARE)
    return old | {name: merge(old.get(name), value) for name, value in said.items()}


def _numeric_slot(
    number: float, index: int, named: list[tuple[int, Slot]], knowledge: Knowledge
) -> str | None:
    """The numeric column named nearest to the number, else the only one whose range holds it."""
    near = [(abs(i - index), s.name) for i, s in named if s.kind == "number" and abs(i - index) < 5]
    if near:
        return min(near)[1]
    fitting = [
        slot.name
        for table in knowledge.tables.values()
        for slot in table.slots.values()
        if slot.kind == "number"
        and table.filter({slot.name: {"max": number}})
        and table.filter({slot.name: {"min": number}})
    ]
    return fitting[0] if len(fitting) == 1 else None
