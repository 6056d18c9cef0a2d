"""Walks the Plan. Chat, evaluation, training on missing labels and the export check all use it."""

from collections.abc import Sequence
from time import perf_counter

import numpy as np

from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.frame import END, Frame, Piece, plain
from mossfw.pipeline.plan import Plan, Step
from mossfw.runtime.backend import Backend, Request
from mossfw.runtime.drafts import Drafts
from mossfw.runtime.vocabulary import PAD_ID, START_ID, TurnIds, Vocabulary

_END = plain([END])


class Reader:
    """A turn as the network sees it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.codecs = {step.writes: step.load_codec() for step in plan.steps}
        self.rules = {step.name: step.declaration().run for step in plan.steps if step.is_rule}
        self.carried = [step.writes for step in plan.steps if step.carried]

    def inputs(self, frame: Frame) -> list[tuple[str, list[Piece]]]:
        """[B(t-1); R(t-1); U(t)]: each carried field, the previous response and the utterance."""
        previous = frame.previous.values
        summary = [
            (name, self.codecs[name].summarize(previous[name], frame))
            for name in self.carried
            if name in previous
        ]
        return [
            *summary,
            ("previous_response", frame.previous.reply + _END),
            ("utterance", frame.pieces + _END),
        ]

    def tokens(self, name: str, frame: Frame) -> list[str]:
        if name not in frame.tokens:
            frame.tokens[name] = self.codecs[name].encode(frame.values[name], frame)
        return frame.tokens[name]

    def condition(self, step: Step, frame: Frame) -> list[str]:
        return [token for name in step.conditioned_on for token in self.tokens(name, frame)]

    def take(self, name: str, frame: Frame) -> None:
        """Use the given value of a field, and of the keys that go with it."""
        for key in (name, *self.codecs[name].companions):
            if key in frame.given:
                frame.values[key] = frame.given[key]


class _Pass:
    """The hidden states of one turn, with the id behind each, by input or field."""

    __slots__ = ("bounds", "encoded", "hidden", "ids", "source", "sources")

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.ids = TurnIds(vocabulary)
        self.source: list[int] = []
        self.bounds: list[int] = []
        self.encoded: np.ndarray
        self.hidden: dict[str, np.ndarray] = {}
        self.sources: dict[str, list[int]] = {}


class Walker:
    def __init__(
        self, reader: Reader, vocabulary: Vocabulary, backend: Backend, drafts: Drafts | None = None
    ) -> None:
        self.reader, self.vocabulary = reader, vocabulary
        self.backend, self.drafts = backend, drafts
        self._encoded_rules = reader.plan.encoded_rules
        self._memories = {step.name: _memory_layout(step) for step in reader.plan.decoders}

    def walk(self, frames: Sequence[Frame]) -> None:
        """Fill in every field of each frame. Times are noted on the first frame."""
        seconds, began = frames[0].seconds, perf_counter()
        passes = [_Pass(self.vocabulary) for _ in frames]
        features = [self._read(frame, turn) for frame, turn in zip(frames, passes, strict=True)]
        for turn, encoded in zip(passes, self.backend.encode(features), strict=True):
            turn.encoded = turn.hidden["encoder"] = encoded
        now = perf_counter()
        seconds["encoder"] = now - began
        for step in self.reader.plan.steps:
            (self._run_rule if step.is_rule else self._run_decoder)(step, frames, passes)
            began, now = now, perf_counter()
            seconds[step.name] = now - began

    def _read(self, frame: Frame, turn: _Pass) -> np.ndarray:
        features: list[int] = []
        for name, pieces in self.reader.inputs(frame):
            if name in INPUTS:
                turn.bounds.append(len(turn.source))
            turn.ids.read(pieces, name, turn.source, features)
        turn.bounds = [0, *turn.bounds, len(turn.source)]
        return np.array(features, dtype=np.int64).reshape(-1, 4)

    def _run_rule(self, step: Step, frames: Sequence[Frame], passes: list[_Pass]) -> None:
        name, features = step.writes, []
        for frame, turn in zip(frames, passes, strict=True):
            frame.values[name] = self.reader.rules[step.name](frame)
            if frame.given:
                self.reader.take(name, frame)
            if name in self._encoded_rules:
                flat: list[int] = []
                pieces = plain(self.reader.tokens(name, frame)) + _END
                turn.ids.read(pieces, name, turn.sources.setdefault(name, []), flat)
                features.append(np.array(flat, dtype=np.int64).reshape(-1, 4))
        if features:
            for turn, encoded in zip(passes, self.backend.encode(features), strict=True):
                turn.hidden[name] = encoded

    def _run_decoder(self, step: Step, frames: Sequence[Frame], passes: list[_Pass]) -> None:
        name, codec = step.writes, self.reader.codecs[step.writes]
        requests = [self._request(step, f, turn) for f, turn in zip(frames, passes, strict=True)]
        results = self.backend.decode(step.name, requests)
        for frame, turn, decoded in zip(frames, passes, results, strict=True):
            turn.hidden[name], turn.sources[name] = decoded.hidden, [START_ID, *decoded.ids]
            frame.scores[name] = decoded.probability
            if name not in frame.given:
                frame.tokens[name] = tokens = turn.ids.tokens(decoded.ids)
                frame.values[name] = codec.decode(tokens, frame)

    def _request(self, step: Step, frame: Frame, turn: _Pass) -> Request:
        spans, fields = self._memories[step.name]
        memory, source = [], []
        for first, last in spans:
            start, end = turn.bounds[first], turn.bounds[last]
            memory.append(turn.encoded[start:end])
            source += turn.source[start:end]
        for name in fields:
            memory.append(turn.hidden[name])
            source += turn.sources[name]
        condition = self.reader.condition(step, frame)
        if forced := step.writes in frame.given:
            self.reader.take(step.writes, frame)
            draft = self.reader.tokens(step.writes, frame)[: self.vocabulary.limits[step.name]]
        else:
            draft = self.drafts.guess(step, frame, condition) if self.drafts else []
        return Request(
            memory[0] if len(memory) == 1 else np.concatenate(memory),
            source,
            turn.hidden[step.starts_from][-1],
            turn.ids.known(condition) or [PAD_ID],
            turn.ids.of(draft),
            forced,
        )


def _memory_layout(step: Step) -> tuple[list[tuple[int, int]], list[str]]:
    """The runs of encoder segments that a decoder attends to, and the other fields."""
    spans: list[tuple[int, int]] = []
    for index, name in enumerate(INPUTS):
        if name in step.attends:
            joined = spans and spans[-1][1] == index
            spans.append((spans.pop()[0] if joined else index, index + 1))
    return spans, [name for name in step.attends if name not in INPUTS]
