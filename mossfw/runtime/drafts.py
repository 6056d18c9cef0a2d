"""Guesses at a decoder's output. The graph checks a guess in one pass and keeps what is right.

A guess is the commonest output in a like situation, with the values that the user named put in.
A wrong guess costs time only.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from mossfw.pipeline.frame import PAD, Frame
from mossfw.pipeline.plan import Step
from mossfw.runtime.vocabulary import Vocabulary

_MOST_SITUATIONS = 1500


class Drafts:
    def __init__(self, table: dict[str, dict[str, list[str]]]) -> None:
        self.table = table
        """Tokens by module and situation."""

    def guess(self, step: Step, frame: Frame, condition: list[str]) -> list[str]:
        known = self.table[step.name]
        named = _named(frame)
        for situation in _situations(step, frame, condition, named):
            if (tokens := known.get(situation)) is not None:
                if not named:
                    return tokens
                values = {mark: token for token, mark in named.items()}
                return [values.get(token, token) for token in tokens]
        return []

    @classmethod
    def learn(
        cls, turns: Iterable[tuple[Step, Frame, list[str]]], vocabulary: Vocabulary
    ) -> "Drafts":
        """Only the vocabulary's tokens are kept, so nothing rare in the dialogs is stored."""
        seen: dict[str, dict[str, Counter[tuple[str, ...]]]] = {}
        for step, frame, condition in turns:
            named = _named(frame)
            output = tuple(named.get(token, token) for token in frame.tokens[step.writes])
            counts = seen.setdefault(step.name, {})
            for situation in _situations(step, frame, condition, named):
                if all(
                    t in vocabulary.index for t in (*output, *filter(None, situation.split("\t")))
                ):
                    counts.setdefault(situation, Counter())[output] += 1
        table = {}
        for name, counts in seen.items():
            common = sorted(counts, key=lambda s: -counts[s].total())[:_MOST_SITUATIONS]
            table[name] = {s: list(counts[s].most_common(1)[0][0]) for s in common}
        return cls(table)


def _named(frame: Frame) -> dict[str, str]:
    """The mark of each value in the utterance."""
    return {p[0]: p[2] for p in frame.pieces if p[2] != PAD and not p[2].startswith("<word:")}


def _situations(
    step: Step, frame: Frame, condition: list[str], named: dict[str, str]
) -> Iterator[str]:
    """From the most to the least specific."""
    if step.starts_from in frame.tokens:
        lead = "\t".join([named.get(token, token) for token in frame.tokens[step.starts_from]])
        if condition:
            first = next(iter(frame.tokens.values()))
            heard = "\t".join([token for token in first if token[0] == "<"])
            given = "\t".join(condition)
            yield f"{lead}\t\t{given}\t\t{heard}"
            yield f"{lead}\t\t{given}"
        yield lead
        return
    marks = sorted({piece[2] for piece in frame.pieces})
    lead = "\t".join(marks)
    if named:
        held = [f"[{slot}]" for slot in frame.previous_state if f"<value:{slot}>" in marks]
        yield "\t".join([lead, "", *held])
    else:
        asked = frame.previous.values.get("system_act", ())
        yield "\t".join(
            [lead, "", *[f"[{i.get('slot')}]" for i in asked if i["intent"] == "request"]]
        )
    yield lead
