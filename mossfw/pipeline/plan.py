"""The resolved graph. Training, export and the runtime all follow it, and models store it."""

from typing import Any

from attrs import evolve, frozen

from mossfw.errors import PluginError
from mossfw.pipeline.codecs import CODECS, Codec
from mossfw.pipeline.declarations import CLOSING, Encoder
from mossfw.pipeline.registry import declared_by


@frozen
class Step:
    name: str
    package: str
    writes: str
    codec: str | None
    """A built-in codec's name, or None if the plugin has its own."""
    carried: bool = False
    is_rule: bool = False
    attends: tuple[str, ...] = ()
    """What a decoder attends to, or what a rule reads."""
    starts_from: str = ""
    conditioned_on: tuple[str, ...] = ()
    own_network: bool = False

    @property
    def runs_plugin_code(self) -> bool:
        return self.is_rule or self.codec is None

    def declaration(self) -> Any:
        return needed_by_model(self.package, "module", self.name)

    def load_codec(self) -> Codec:
        return CODECS[self.codec] if self.codec else self.declaration().writes.codec


@frozen
class Plan:
    steps: tuple[Step, ...]
    encoder: tuple[str, str] | None = None
    """The package and name of a replacement encoder."""
    featurized: bool = False
    """Whether that encoder has a featurizer, which runs in each turn."""
    answers: tuple[tuple[str, str], ...] = ()
    """The package and name of each kind of answer, in the order in which they are asked."""

    @property
    def decoders(self) -> list[Step]:
        return [step for step in self.steps if not step.is_rule]

    @property
    def scored(self) -> list[Step]:
        """The steps whose fields a dialog can label. A plugin's own `answer` is one."""
        return [
            step
            for step in self.steps
            if step.writes not in CLOSING
            and not (step.package == "mossfw" and step.writes in ("answer", "aside"))
        ]

    @property
    def encoded_rules(self) -> list[str]:
        """The fields of rules that a decoder reads through the shared encoder."""
        read = {name for step in self.decoders for name in (*step.attends, step.starts_from)}
        return [step.writes for step in self.steps if step.is_rule and step.writes in read]

    @property
    def requires(self) -> list[str]:
        """The packages whose code runs in a turn."""
        packages = {step.package for step in self.steps if step.runs_plugin_code}
        packages.update(package for package, _ in self.answers)
        return sorted(packages.union(self.encoder[:1] if self.encoder and self.featurized else ()))

    def closed(self) -> "Plan":
        """The plan with the two rules that every turn of format 1 ran without declaring them."""
        if any(step.writes == "text" for step in self.steps):
            return self
        fixed = Step("fixed-acts", "mossfw", "fixed_act", "acts", is_rule=True)
        ground = Step("grounding", "mossfw", "text", "label", is_rule=True, attends=("response",))
        return evolve(self, steps=(*self.steps, fixed, ground))

    def encoder_declaration(self) -> Encoder | None:
        return needed_by_model(self.encoder[0], "module", self.encoder[1]) if self.encoder else None


def needed_by_model(package: str, kind: str, name: str) -> Any:
    try:
        return declared_by(package, kind, name)
    except PluginError as error:
        raise PluginError(f"This model needs the {kind} {name!r} of {package}. {error}") from None
