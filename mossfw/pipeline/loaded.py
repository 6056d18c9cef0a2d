"""A Plan with its code loaded: its codecs and rules, and a turn as the network sees it."""

import math

from mossfw.errors import PluginError
from mossfw.pipeline.declarations import LABELS
from mossfw.pipeline.frame import END, Frame, InputToken, Output, plain
from mossfw.pipeline.guards import guarded, guarded_answer
from mossfw.pipeline.plan import Plan, Step

_END = plain([END])


class Pipeline:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.codecs = {step.writes: step.load_codec() for step in plan.steps}
        self.rules = {step.writes: guarded(step) for step in plan.steps if step.is_rule}
        self.answers = [guarded_answer(package, name) for package, name in plan.answers]
        self.carried = [step.writes for step in plan.steps if step.carried]
        self.fields = frozenset(self.codecs).union(*(c.companions for c in self.codecs.values()))
        """Everything that the modules write."""
        learned = [step.writes for step in plan.decoders]
        self.understanding = ["state"] if "state" in self.codecs else learned[:1] or ["user_act"]
        """The fields whose rightness `confidence` estimates."""
        self._evidence = list(dict.fromkeys(["user_act", *self.understanding]))

    def run_rule(self, name: str, frame: Frame) -> None:
        """Write a rule's field. If that is given, the rule runs only for what else it returns."""
        if name not in LABELS or not (name in frame.given or name in frame.values):
            frame.answers = self.answers
            output = self.rules[name](frame)
            companions = output.companions if isinstance(output, Output) else {}
            if companions and (stray := companions.keys() - self.codecs[name].companions):
                raise PluginError(f"The rule for {name!r} may not write {min(stray)!r} too.")
            frame.write(name, output)
        if frame.given:
            self.take(name, frame)
        if name == "text" and frame.reply and frame.reply.text != frame.values[name]:
            frame.reply = frame.reply._replace(text=frame.values[name])

    def log_odds(self, frame: Frame) -> float:
        """Of the turn being understood, before calibration. A field with no score is certain."""
        p = math.prod([frame.scores.get(name, 1.0) for name in self._evidence])
        p = min(max(p, 1e-6), 1 - 1e-6)
        return math.log(p / (1 - p))

    def inputs(self, frame: Frame) -> list[tuple[str, list[InputToken]]]:
        """[B(t-1); R(t-1); U(t)]: each carried field, the previous response and the utterance."""
        previous, segments = frame.previous, []
        for name in self.carried:
            if name in previous.values:
                segments.append((name, self.codecs[name].summarize(previous.values[name], frame)))
        segments.append(("previous_response", previous.reply + _END))
        segments.append(("utterance", frame.input_tokens + _END))
        return segments

    def rule_input(self, tokens: list[str]) -> list[InputToken]:
        """A rule's field, for the encoder."""
        return plain(tokens) + _END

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
