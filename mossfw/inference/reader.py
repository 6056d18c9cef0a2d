"""A turn as the network sees it."""

from mossfw.pipeline.frame import END, Frame, Piece, plain
from mossfw.pipeline.plan import Plan, Step

_END = plain([END])


class Reader:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.codecs = {step.writes: step.load_codec() for step in plan.steps}
        self.rules = {step.name: step.declaration().run for step in plan.steps if step.is_rule}
        self.carried = [step.writes for step in plan.steps if step.carried]

    def inputs(self, frame: Frame) -> list[tuple[str, list[Piece]]]:
        """[B(t-1); R(t-1); U(t)]: each carried field, the previous response and the utterance."""
        previous, segments = frame.previous, []
        for name in self.carried:
            if name in previous.values:
                segments.append((name, self.codecs[name].summarize(previous.values[name], frame)))
        segments.append(("previous_response", previous.reply + _END))
        segments.append(("utterance", frame.pieces + _END))
        return segments

    def rule_input(self, tokens: list[str]) -> list[Piece]:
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
