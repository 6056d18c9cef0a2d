"""The base codec, and those of fields that hold no slot values."""

from itertools import compress
from typing import Any

from mossfw.pipeline.frame import Frame, InputToken, Output, plain
from mossfw.text.tokens import tokenize

MATCH_DEGREES = 6
_PROGRESS = ("<told>", "<changed>", "<specific>")


class Codec:
    """A field whose value is one label out of a few. Subclass it for other shapes."""

    companions: tuple[str, ...] = ()
    """Further keys of `frame.values` that the tokens also stand for."""
    shape = "a string"
    """What `accepts` wants, for an error message."""

    def encode(self, value: Any, frame: Frame) -> list[str]:
        return [] if value is None else [f"<={value}>"]

    def decode(self, tokens: list[str], frame: Frame) -> Any:
        return next((token[2:-1] for token in tokens if token.startswith("<=")), None)

    def decode_output(self, tokens: list[str], frame: Frame) -> Output:
        """The decoded value, with the companions that the tokens also hold."""
        return Output(self.decode(tokens, frame))

    def summarize(self, value: Any, frame: Frame) -> list[InputToken]:
        """The last turn's value, as this turn's summary holds it."""
        return plain(self.encode(value, frame))

    def accepts(self, value: Any, frame: Frame) -> bool:
        """Whether a value from outside, such as a correction, has the right shape."""
        return isinstance(value, str)


class Compound(Codec):
    """A codec whose tokens may hold more than the field's value. It defines `decode_output`."""

    def decode(self, tokens: list[str], frame: Frame) -> Any:
        return self.decode_output(tokens, frame).value


class Words(Codec):
    """The response, with placeholders: a decoder's tokens, or a rule's finished wording."""

    shape = "a string or a list of strings"

    def encode(self, value: str | list[str], frame: Frame) -> list[str]:
        return tokenize(value) if isinstance(value, str) else list(value)

    def decode(self, tokens: list[str], frame: Frame) -> list[str]:
        return tokens

    def accepts(self, value: Any, frame: Frame) -> bool:
        return isinstance(value, str | list) and all(isinstance(token, str) for token in value)


class Count(Codec):
    """The paper's k_t: no match, one, two, three, four, or five and more."""

    shape = "a count"

    def encode(self, value: int, frame: Frame) -> list[str]:
        tokens, found = [f"<count:{min(value, MATCH_DEGREES - 1)}>"], frame.found
        if found and frame.knowledge.features.edits:
            # Changes alone do not show how far the search has come.
            tokens += compress(_PROGRESS, (found.told, found.changed, found.specific))
            tokens += [f"<has:{slot}>" for slot in found.constraints]
        return tokens

    def accepts(self, value: Any, frame: Frame) -> bool:
        return isinstance(value, int) and value >= 0
