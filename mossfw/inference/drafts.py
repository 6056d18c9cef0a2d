"""Guesses at what a user meant, for the decoder that first writes it down.

A draft is the commonest output for an utterance with the same marks and cues, with the values that
the user named put in. The graph checks it in one pass, so a wrong one costs time only.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import Any

from mossfw.inference.vocabulary import Vocabulary
from mossfw.pipeline.frame import PAD, Frame
from mossfw.pipeline.plan import Step
from mossfw.schema.values import normal

DRAFTS = "drafts.json"
_MOST_SITUATIONS, _MOST_REPLIES = 1500, 300
_REPLIES = "<replies>"
_CUES = ("dontcare", "alternative", "negation", "max", "min", "thanks", "bye")


class Drafts:
    def __init__(self, table: dict[str, Any], vocabulary: Vocabulary) -> None:
        self.table = table
        """Tokens by module and situation."""
        self.replies: list[list[str]] = table.get(_REPLIES, [])
        """The commonest responses, which a bot can analyse before its first turn."""
        self._vocabulary = vocabulary

    def guess(self, step: Step, frame: Frame) -> list[str]:
        known, named = self.table.get(step.name, {}), _named(frame)
        for situation in _situations(frame, named):
            if (tokens := known.get(situation)) is not None:
                if not named:
                    return tokens
                values = {mark: token for token, mark in named.items()}
                return [values.get(token, token) for token in tokens]
        return [t for t in _mentioned(frame) if self._vocabulary.can_write(step.name, t)]

    @classmethod
    def learn(
        cls, steps: Iterable[Step], frames: Sequence[Frame], vocabulary: Vocabulary
    ) -> "Drafts":
        """Only the vocabulary's tokens are kept, so nothing rare in the dialogs is stored."""
        seen: dict[str, dict[str, Counter[tuple[str, ...]]]] = {}
        for step, frame in product(steps, frames):
            named = _named(frame)
            output = tuple(named.get(token, token) for token in frame.tokens[step.writes])
            counts = seen.setdefault(step.name, {})
            for situation in _situations(frame, named):
                tokens = (*output, *filter(None, situation.rpartition("\n")[2].split("\t")))
                if all(token in vocabulary.index for token in tokens):
                    counts.setdefault(situation, Counter())[output] += 1
        written = Counter(tuple(frame.tokens.get("response", ())) for frame in frames)
        usual = (tokens for tokens, count in written.most_common(_MOST_REPLIES) if count > 1)
        table: dict[str, Any] = {_REPLIES: [r for r in usual if vocabulary.index.keys() >= {*r}]}
        for name, counts in seen.items():
            common = sorted(counts, key=lambda s: -counts[s].total())[:_MOST_SITUATIONS]
            table[name] = {s: list(counts[s].most_common(1)[0][0]) for s in common}
        return cls(table, vocabulary)


def _mentioned(frame: Frame) -> list[str]:
    """The act that the utterance's marks alone suggest."""
    valued = {m.slots[0]: m.value for m in frame.mentions if m.value}
    worded = {m.slots[0] for m in frame.mentions} - valued.keys()
    slots, old = frame.knowledge.domain.slots, frame.previous_state
    tokens: list[str] = []
    intent = None
    for slot in (slot for slot in slots if slot.name in valued):
        changes = slot.name in old and normal(old[slot.name]) != valued[slot.name]
        marker = "<change>" if changes else "<inform>"
        tokens += [marker] * (marker != intent) + [slot.token, valued[slot.name]]
        intent = marker
    # Beside a plain request, the word for a searchable slot is one too: "address and area".
    asked = [slot for slot in slots if slot.name in worded]
    if all(slot.searchable for slot in asked):
        return tokens
    return [*tokens, "<request>", *(slot.token for slot in asked)]


def _named(frame: Frame) -> dict[str, str]:
    """The mark of each value in the utterance."""
    return {p[0]: p[2] for p in frame.input_tokens if p[2] != PAD and not p[2].startswith("<word:")}


def _situations(frame: Frame, named: dict[str, str]) -> Iterator[str]:
    """From the most to the least specific. A first line names the cues, and the rest is tokens."""
    marked = list(_marked(frame, named))
    if cues := frame.knowledge.cues_in(_CUES, frame.words):
        yield from (f"{' '.join(cues)}\n{situation}" for situation in marked)
    yield from marked


def _marked(frame: Frame, named: dict[str, str]) -> Iterator[str]:
    marks = sorted({position[2] for position in frame.input_tokens})
    lead = "\t".join(marks)
    if named:
        old = frame.previous_state
        kept = [
            f"[{s}]"
            for s, value in old.items()
            if isinstance(value, str) and value.lower() in named
        ]
        held = [f"[{slot}]" for slot in old if f"<value:{slot}>" in marks]
        yield "\t".join([lead, "", *held, "", *kept])
        return
    asked = frame.previous.values.get("system_act", ())
    slots = [f"[{item.get('slot')}]" for item in asked if item["intent"] == "request"]
    if len(marks) < 2:  # Nothing is marked, so the first and last words are the best clue.
        words = [position[1] for position in frame.input_tokens if position[1].isalpha()]
        yield "\t".join([lead, "", *slots, "", *words[:1], *words[-1:]])
    yield "\t".join([lead, "", *slots])
    yield lead
