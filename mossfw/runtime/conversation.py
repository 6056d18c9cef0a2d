"""A conversation with a bot, and the turns that it returns."""

import json
from collections.abc import Mapping
from time import perf_counter
from typing import TYPE_CHECKING, Any

from mossfw.dialog.respond import respond
from mossfw.dialog.templates import templates
from mossfw.errors import InputError, choices
from mossfw.pipeline.frame import Context, Frame, Perform
from mossfw.runtime.payloads import payload_frame
from mossfw.runtime.saved import restore_context, save_context

if TYPE_CHECKING:
    from mossfw.runtime.bot import Bot

MAX_CHARACTERS = 2000
BLANK_TURN: dict[str, Any] = {
    "text": "",
    "template": "",
    "user_act": [],
    "state": {},
    "requests": [],
    "matches": None,
    "entity": None,
    "system_act": [],
    "confidence": 0.0,
    "handoff": False,
    "action": None,
}


class Turn:
    """One reply. Each key of `to_dict()` is also an attribute."""

    def __init__(self, frame: Frame, bot: "Bot") -> None:
        self._frame, self._bot = frame, bot
        self.text: str = frame.values["text"]
        self.seconds = frame.seconds
        """The time of each stage, rule and grounding; if traced, of each module by itself."""
        self.probabilities = frame.scores
        """Each decoder's own probability of its output, by field."""
        self.refused: str | None = frame.values["refused"]
        """Why the network's wording was replaced, if it was."""

    def to_dict(self) -> dict[str, Any]:
        values = self._frame.values
        fields = (step.writes for step in self._bot.plan.steps if step.writes != "response")
        shape = BLANK_TURN | dict.fromkeys(name for name in fields if name not in BLANK_TURN)
        record = {name: _copy(values.get(name, default)) for name, default in shape.items()}
        record["confidence"] = round(self._bot.confidence(self._frame), 4)
        return record

    @property
    def outputs(self) -> dict[str, Any]:
        """What each module wrote, by field, before grounding had its say."""
        frame, codecs = self._frame, self._bot.executor.reader.codecs
        written = frame.values | frame.values["written"]
        outputs = {
            name: {key: written.get(key) for key in (name, *codec.companions)}
            if codec.companions
            else written.get(name)
            for name, codec in codecs.items()
        }
        tokens = tuple(written.get("response", ()))
        outputs["response"] = templates(frame.knowledge).of_tokens(tokens).text
        return _copy(outputs)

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
        self, bot: "Bot", perform: Perform, saved: str | Mapping[str, Any] | None, trace: bool
    ) -> None:
        self._bot, self._perform, self._trace = bot, perform, trace
        self._context = Context() if saved is None else restore_context(saved, bot)

    def say(self, text: str) -> Turn:
        """Answer a message. If this raises, the conversation is as it was."""
        turn, self._context = self._turn(text, {}, self._perform)
        return turn

    def preview(self, text: str, corrections: Mapping[str, Any] | None = None) -> Turn:
        """What `say` would answer if some fields had the given values.

        Later modules run on the corrected fields. No action runs and nothing is remembered.
        """
        return self._turn(text, corrections or {}, None)[0]

    def _turn(
        self, text: str, corrections: Mapping[str, Any], perform: Perform | None
    ) -> tuple[Turn, Context]:
        if not isinstance(text, str):
            raise InputError(f"A message must be a string, not {type(text).__name__}.")
        if len(text) > MAX_CHARACTERS:
            raise InputError(
                f"The message has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}."
            )
        bot, context = self._bot, self._context
        knowledge, learned = bot.knowledge.current(), bot.stored.vocabulary.tokens
        frame = payload_frame(text, knowledge, context, learned) or Frame(knowledge, text, context)
        frame.perform = perform
        if corrections:
            frame.given = {**frame.given, **self._checked(corrections, frame)}
        bot.executor.walk([frame], self._trace)
        if frame.payload and frame.found and not corrections:
            del frame.values["response"]  # The network had no words to answer, so the policy does.
        began = perf_counter()
        context = respond(frame)
        frame.seconds["grounding"] = perf_counter() - began
        return Turn(frame, bot), context

    def _checked(self, corrections: Mapping[str, Any], frame: Frame) -> dict[str, Any]:
        codecs, slots = self._bot.executor.reader.codecs, self._bot.domain.slot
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
        fields = [step.writes for step in self._bot.plan.decoders]
        for name, value in given.items():
            if name != "requests" and name not in fields:
                raise InputError(
                    f"There is no field {name!r} to correct. Choose: {choices(fields)}."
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
        return _copy(save_context(self._context, self._bot))

    def to_json(self) -> str:
        return json.dumps(save_context(self._context, self._bot))
