"""A conversation with a bot, and the turns that it returns."""

import json
import math
from collections.abc import Mapping
from datetime import date
from typing import Any

from mossfw.dialog.templates import templates
from mossfw.errors import InputError, choices
from mossfw.inference.executor import Executor, NetworkExecutor
from mossfw.pipeline.frame import Context, Frame, Perform
from mossfw.pipeline.loaded import Pipeline
from mossfw.runtime.live import LiveKnowledge
from mossfw.runtime.payloads import payload_frame
from mossfw.runtime.saved import restore_context, save_context
from mossfw.runtime.stored import Stored

MAX_CHARACTERS = 2000
BLANK_TURN: dict[str, Any] = {
    "text": "",
    "template": "",
    "user_act": [],
    "state": {},
    "requests": [],
    "matches": None,
    "entity": None,
    "entities": [],
    "ignored": [],
    "system_act": [],
    "confidence": 0.0,
    "handoff": False,
    "action": None,
}
_BUILT_IN = frozenset([*BLANK_TURN, "response"])


class Turn:
    """One reply. Each key of `to_dict()` is also an attribute."""

    def __init__(self, frame: Frame, pipeline: Pipeline, calibration: tuple[float, float]) -> None:
        assert frame.reply is not None
        self._frame, self._pipeline, self._calibration = frame, pipeline, calibration
        self._outcome = frame.outcome()
        self.text = frame.reply.text
        self.seconds = frame.seconds
        """The time of each stage and rule; if traced, of each module by itself."""
        self.probabilities = frame.scores
        """Each module's own probability of its output, by field."""
        self.refused = frame.reply.refused
        """Why the proposed wording was replaced, if it was."""

    def to_dict(self) -> dict[str, Any]:
        values, (slope, offset) = self._outcome.values, self._calibration
        own = {s.writes: None for s in self._pipeline.plan.scored if s.writes not in _BUILT_IN}
        record = {
            name: _copy(values.get(name, blank)) for name, blank in (BLANK_TURN | own).items()
        }
        odds = slope * self._pipeline.log_odds(self._frame) + offset
        record["confidence"] = round(1 / (1 + math.exp(-odds)), 4)
        return record

    @property
    def outputs(self) -> dict[str, Any]:
        """What each module wrote, by field, before grounding had its say."""
        return _copy(self.shared_outputs())

    def shared_outputs(self) -> dict[str, Any]:
        """`outputs` without the copy, for a caller that only serialises them."""
        written = self._frame.values
        outputs = {
            name: {key: written.get(key) for key in (name, *codec.companions)}
            if codec.companions
            else written.get(name)
            for name, codec in self._pipeline.codecs.items()
        }
        if isinstance(tokens := outputs["response"], list):
            outputs["response"] = templates(self._frame.knowledge).of_tokens(tuple(tokens)).text
        return outputs

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in (record := self.to_dict()):
            raise AttributeError(f"A turn has no {name!r}")
        return record[name]

    def __repr__(self) -> str:
        return f"Turn({self.text!r})"


def _copy(value: Any) -> Any:
    """The caller may change what it is given without changing the table or the conversation."""
    if isinstance(value, dict):
        return {k: v if isinstance(v, str) else _copy(v) for k, v in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


class Conversation:
    def __init__(
        self,
        stored: Stored,
        executor: Executor,
        knowledge: LiveKnowledge,
        perform: Perform,
        saved: str | Mapping[str, Any] | None,
        trace: bool,
        user: str | None,
        today: date | None,
    ) -> None:
        if user is not None and not (isinstance(user, str) and user.strip()):
            raise InputError(f"A user must be a string that is not empty, not {user!r:.200}.")
        self._user, self._today = user, today
        self._stored, self._executor, self._knowledge = stored, executor, knowledge
        self._pipeline, self._perform, self._trace = executor.pipeline, perform, trace
        self._is_encoded = isinstance(executor, NetworkExecutor)
        self._context = Context()
        if saved is not None:
            self._context = restore_context(saved, self._pipeline, knowledge.latest)

    def say(self, text: str) -> Turn:
        """Answer a message. If this raises, the conversation is as it was."""
        turn = self._turn(text, {}, self._perform)
        self._context = turn._outcome
        return turn

    def preview(self, text: str, corrections: Mapping[str, Any] | None = None) -> Turn:
        """What `say` would answer if some fields had the given values.

        Later modules run on the corrected fields. No action runs and nothing is remembered.
        """
        return self._turn(text, corrections or {}, None)

    def _turn(self, text: str, corrections: Mapping[str, Any], perform: Perform | None) -> Turn:
        if not isinstance(text, str):
            raise InputError(f"A message must be a string, not {type(text).__name__}.")
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"The message has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
            )
        context, learned = self._context, self._stored.vocabulary.tokens
        knowledge = self._knowledge.current()
        frame = payload_frame(text, knowledge, context, learned) or Frame(knowledge, text, context)
        frame.perform, frame.user, frame.today = perform, self._user, self._today
        frame.is_encoded = self._is_encoded
        if corrections:
            frame.given = {**frame.given, **self._checked(corrections, frame)}
        self._executor.walk([frame], self._trace)
        return Turn(frame, self._pipeline, self._stored.manifest.calibration)

    def _checked(self, corrections: Mapping[str, Any], frame: Frame) -> dict[str, Any]:
        codecs, slots = self._pipeline.codecs, self._stored.domain.slot
        given = dict(corrections)
        if isinstance(text := given.get("response"), str):
            given["response"] = list(templates(frame.knowledge).of_text(text).tokens)
        requests = given.get("requests", [])
        if not isinstance(requests, list) or not all(
            isinstance(s, str) and s in slots for s in requests
        ):
            raise InputError(f"'requests' must be a list of slots out of: {choices(slots)}.")
        if "requests" in given and "state" not in given:
            raise InputError("'requests' is half of the state: give 'state' with it.")
        for name, value in given.items():
            if name != "requests" and name not in codecs:
                raise InputError(
                    f"There is no field {name!r} to correct. Choose: {choices(codecs)}."
                )
            if name != "requests" and not codecs[name].accepts(value, frame):
                shape = codecs[name].shape.replace("{slots}", choices(slots))
                raise InputError(f"{value!r:.200} is not a valid {name!r}. It must be {shape}.")
        return given

    def reset(self) -> None:
        self._context = Context()

    def withdraw_read_back(self) -> None:
        """Have a pending action read back again before a yes counts, as when it was not seen."""
        memory = self._context.memory
        if task := memory.get("task"):
            unread = {name: part for name, part in task.items() if name != "read_back"}
            self._context = self._context._replace(memory={**memory, "task": unread})

    def to_dict(self) -> dict[str, Any]:
        """What the next turn needs, which does not grow with the conversation."""
        return _copy(self.shared_dict())

    def shared_dict(self) -> dict[str, Any]:
        """`to_dict` without the copy, for a caller that only serialises it."""
        return save_context(self._context, self._pipeline)

    def to_json(self) -> str:
        return json.dumps(self.shared_dict())
