"""Walks the Plan. Chat, evaluation, labelling, self-play and the export check all use it."""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from time import perf_counter

import numpy as np

from mossfw.inference.backend import Backend, Request
from mossfw.inference.corrections import apply_corrections
from mossfw.inference.drafts import Drafts
from mossfw.inference.featurizer import Featurizer
from mossfw.inference.stages import NO_CONDITION, NO_DRAFT, Arrays, Joined, Wiring, stages
from mossfw.inference.vetoes import vetted
from mossfw.inference.vocabulary import PAD_ID, START_ID, TurnIds
from mossfw.pipeline.declarations import CLOSING, INPUTS
from mossfw.pipeline.frame import Frame
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.plan import Step

_OPTIONAL = {*INPUTS, "user_act", "aside"}
_ID = np.dtype(np.int64)


def _ids(ids: list[int]) -> np.ndarray:
    return np.array(ids, _ID)


_NO_CONDITION, _NO_DRAFT = _ids([PAD_ID]), _ids([START_ID])


class _Activations:
    """What the network has made of one turn so far."""

    __slots__ = ("arrays", "frame", "ids", "tensors")

    def __init__(self, frame: Frame, pipeline: Pipeline, featurizer: Featurizer) -> None:
        self.frame, self.ids = frame, TurnIds(featurizer.vocabulary)
        segments = pipeline.inputs(frame)
        tokens, self.tensors = featurizer(segments, self.ids)
        utterance = len(tokens) - len(segments[-1][1])
        bounds = [0, utterance - len(segments[-2][1]), utterance, len(tokens)]
        self.arrays: Arrays = {
            **self.tensors,
            "encoder/tokens": tokens,
            "bounds": _ids(bounds)[:, None],
            NO_CONDITION: _NO_CONDITION,
            NO_DRAFT: _NO_DRAFT,
        }


_Job = tuple[str, Callable[[list[_Activations]], None]]


class Executor:
    """Runs a plan's rules. That is all that a plan without decoders needs, or labelled turns."""

    def __init__(self, pipeline: Pipeline, skip: Collection[str] = ()) -> None:
        """`skip` names the fields whose rules are left out."""
        self.pipeline = pipeline
        self._rules = [
            (step, set() if step.writes in CLOSING else {*step.attends} - _OPTIONAL)
            for step in pipeline.plan.steps
            if step.is_rule and step.writes not in skip
        ]

    def walk(self, frames: Sequence[Frame], apart: bool = False) -> None:
        """Fill in each frame's fields. A rule that reads a missing label does not run."""
        for frame in frames:
            apply_corrections(frame)
            now = perf_counter()
            for step, needs in self._rules:
                if frame.values.keys() >= needs:
                    self.pipeline.run_rule(step.writes, frame)
                    began, now = now, perf_counter()
                    frame.seconds[step.name] = now - began


class NetworkExecutor(Executor):
    """Runs the decoders too, over either back end."""

    def __init__(
        self,
        pipeline: Pipeline,
        featurizer: Featurizer,
        backend: Backend,
        drafts: Drafts | None = None,
        joined: Sequence[Joined] = (),
    ) -> None:
        super().__init__(pipeline)
        self.featurizer, self.backend, self.drafts = featurizer, backend, drafts
        plan, runs = pipeline.plan, stages(pipeline.plan)
        self._encoded_rules = plan.encoded_rules
        rules: dict[str, _Job] = {
            s.name: (s.name, partial(self._run_rule, s)) for s in plan.steps if s.is_rule
        }
        apart, together = dict(rules), dict(rules)
        for index, stage in enumerate(runs):
            names = [wired.step.name for wired in stage]
            for name, wired in zip(names, stage, strict=True):
                apart[name] = (name, partial(self._run_decoder, wired))
            if joined:
                label = "+".join(names if index else ["encoder", *names])
                together[names[0]] = (label, partial(self._run_stage, stage, joined[index]))
        self._apart = [("encoder", self._encode), *(apart[step.name] for step in plan.steps)]
        in_order = [together[step.name] for step in plan.steps if step.name in together]
        self._together = in_order if joined else self._apart

    def walk(self, frames: Sequence[Frame], apart: bool = False) -> None:
        """Fill in every field of each frame. Times are noted on the first frame.

        A stage runs as one graph, unless its modules are wanted `apart` or a value is given.
        """
        seconds, now = frames[0].seconds, perf_counter()
        turns = []
        for frame in frames:
            apply_corrections(frame)
            turns.append(_Activations(frame, self.pipeline, self.featurizer))
            apart = apart or bool(frame.given)
        for name, run in self._apart if apart else self._together:
            run(turns)
            began, now = now, perf_counter()
            seconds[name] = now - began

    def _encode(self, turns: list[_Activations]) -> None:
        encoded = self.backend.encode([turn.tensors for turn in turns])
        for turn, hidden in zip(turns, encoded, strict=True):
            turn.arrays["encoder/hidden"] = hidden

    def _run_rule(self, step: Step, turns: list[_Activations]) -> None:
        name, features = step.writes, []
        for turn in turns:
            frame = turn.frame
            self.pipeline.run_rule(name, frame)
            if name in self._encoded_rules:
                inputs = self.pipeline.rule_input(self.pipeline.tokens(name, frame))
                turn.arrays[f"{name}/tokens"], tensors = self.featurizer([(name, inputs)], turn.ids)
                features.append(tensors)
        if features:
            for turn, hidden in zip(turns, self.backend.encode(features), strict=True):
                turn.arrays[f"{name}/hidden"] = hidden

    def _run_stage(self, stage: list[Wiring], run: Joined, turns: list[_Activations]) -> None:
        for turn in turns:
            for wired in stage:
                self._prepare(wired, turn)
            run(turn.arrays)
            for wired in stage:
                self._accept(wired, turn)

    def _run_decoder(self, wired: Wiring, turns: list[_Activations]) -> None:
        results = self.backend.decode(wired.step.name, [self._request(wired, t) for t in turns])
        for turn, decoded in zip(turns, results, strict=True):
            turn.arrays.update(zip(wired.outputs, decoded, strict=True))
            self._accept(wired, turn)

    def _prepare(self, wired: Wiring, turn: _Activations) -> None:
        """Add the inputs that are not another module's outputs."""
        arrays, step = turn.arrays, wired.step
        if wired.condition not in arrays:
            condition = turn.ids.known(self.pipeline.condition(step, turn.frame))
            arrays[wired.condition] = _ids(condition or [PAD_ID])
        if wired.drafted:
            draft = self.drafts.guess(step, turn.frame) if self.drafts else []
            arrays[wired.draft] = self._draft(step, draft, turn)

    def _draft(self, step: Step, tokens: list[str], turn: _Activations) -> np.ndarray:
        limit = self.featurizer.vocabulary.limits[step.name]
        return _ids([START_ID, *turn.ids.of(tokens[:limit])])

    def _request(self, wired: Wiring, turn: _Activations) -> Request:
        self._prepare(wired, turn)
        arrays, step, frame = turn.arrays, wired.step, turn.frame
        memory, source = [], []
        for first, last in wired.spans:
            span = slice(arrays["bounds"].item(first), arrays["bounds"].item(last))
            memory.append(arrays["encoder/hidden"][span])
            source.append(arrays["encoder/tokens"][span])
        for hidden, tokens in wired.fields:
            memory.append(arrays[hidden])
            source.append(arrays[tokens])
        draft = arrays[wired.draft]
        if forced := step.writes in frame.given:
            self.pipeline.take(step.writes, frame)
            draft = self._draft(step, self.pipeline.tokens(step.writes, frame), turn)
        start, condition = arrays[wired.start][-1], arrays[wired.condition]
        return Request(_end_to_end(memory), _end_to_end(source), start, condition, draft, forced)

    def _accept(self, wired: Wiring, turn: _Activations) -> None:
        frame, name, (tokens, _, probabilities) = turn.frame, wired.step.writes, wired.outputs
        if name in frame.given:
            frame.scores[name] = 1.0
            return
        frame.scores[name] = math.prod(turn.arrays[probabilities].tolist())
        frame.tokens[name] = written = turn.ids.tokens(turn.arrays[tokens].tolist()[1:])
        output = self.pipeline.codecs[name].decode_output(written, frame)
        frame.values.update({name: output.value, **output.companions})
        if name == "state" and wired.step.codec in ("state", "span"):
            frame.values |= vetted(frame, written)


def _end_to_end(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
