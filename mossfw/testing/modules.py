"""The check for modules: decoders, rules and encoders."""

import random
from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any

from mossfw.data.derive import Labelled
from mossfw.errors import MossError
from mossfw.pipeline.codecs import CODECS, Codec
from mossfw.pipeline.declarations import Decoder, Encoder, Field, Module, Rule
from mossfw.pipeline.frame import UNKNOWN, Frame, Output
from mossfw.pipeline.plan import Plan
from mossfw.pipeline.registry import Declared, Registry, installed
from mossfw.pipeline.resolver import PAPER_MODULES, resolve
from mossfw.schema.dialog import Corpus
from mossfw.testing.promises import ConformanceError, expect, expect_json, never_raises
from mossfw.testing.samples import demo_corpus, sample_dialogs

_STRAY_TOKENS = (UNKNOWN, "<stray>", "[stray]", "stray", "7")


def check_module(
    module: Module, beside: Sequence[str] = PAPER_MODULES, corpus: Corpus | None = None
) -> None:
    """A module forms a graph with the modules `beside` it, and handles a corpus's turns.

    It takes the place of any that writes the same field, and need not be installed. The default
    corpus is the demo's.
    """
    corpus = corpus or demo_corpus()
    plan, registry = _resolved(module, beside, corpus)
    if not isinstance(module, Rule) and module.network:
        from mossfw.testing.networks import check_decoder, check_encoder

        if isinstance(module, Encoder):
            assert corpus.domain is not None
            return check_encoder(module, corpus.domain)
        check_decoder(module.name, module.network)
    assert not isinstance(module, Encoder)
    field = module.writes
    codec = _codec(field)
    read = {n for s in plan.decoders for n in (*s.attends, s.starts_from, *s.conditioned_on)}
    needs_tokens = isinstance(module, Decoder) or field.carried or field.name in read
    values = 0
    for item in (item for dialog in sample_dialogs(corpus) for item in dialog):
        value = _written(module, item, plan, registry)
        expect_json(value, f"What {module.name!r} writes")
        if value is not None and needs_tokens:
            _check_codec(module, codec, value, item.frame)
        values += value is not None
    expect(
        values or isinstance(module, Rule),
        f"No turn has the label {field.name!r}, so {module.name!r} would learn nothing. "
        "Give it a derive function, or pass a corpus that has the label.",
    )


def _resolved(module: Module, beside: Sequence[str], corpus: Corpus) -> tuple[Plan, Registry]:
    assert corpus.domain is not None
    registry = Registry()
    others = [e for e in installed().entries if e.kind == "module" and e.name != module.name]
    registry.entries = [*others, Declared("module", "the package under test", module)]
    try:
        kept = [
            name for name in beside if not _roles(registry.get("module", name)) & _roles(module)
        ]
        return resolve([*kept, module.name], corpus.domain, registry), registry
    except MossError as error:
        raise ConformanceError(f"{module.name!r} does not fit into the graph. {error}") from None


def _codec(field: Field) -> Codec:
    return CODECS.get(field.codec, Codec()) if isinstance(field.codec, str) else field.codec


def _roles(module: Module) -> set[str]:
    """What only one module of a plan may write, or be."""
    if isinstance(module, Encoder):
        return {"encoder"}
    return {module.writes.name, *_codec(module.writes).companions}


def _written(module: Decoder | Rule, item: Labelled, plan: Plan, registry: Registry) -> Any:
    """The module's value for a turn, given what the plan's earlier modules would have written."""
    frame = _fork(item.frame)
    position = [step.name for step in plan.steps].index(module.name)
    for step in plan.steps[:position]:
        if step.writes not in frame.values:
            frame.write(step.writes, _value(registry.get("module", step.name), item, frame))
    if isinstance(module, Rule):
        for step in plan.steps[position:]:
            frame.values.pop(step.writes, None)
    before = deepcopy(frame.previous)
    outputs = (_value(module, item, _fork(frame)) for _ in range(2))
    value, again = (output.value if isinstance(output, Output) else output for output in outputs)
    expect(value == again, f"{module.name!r} must give the same value for the same turn.")
    expect(
        frame.previous == before,
        f"{module.name!r} changed the previous turn's context, which a failed turn must leave as "
        "it was. Replace entries of frame.memory; do not change them in place.",
    )
    return value


def _value(module: Decoder | Rule, item: Labelled, frame: Frame) -> Any:
    with never_raises(f"{module.name!r}, given {item.turn.user!r},"):
        if isinstance(module, Rule):
            return module.run(frame)
        if module.writes.name in frame.values or not module.derive:
            return frame.values.get(module.writes.name)
        return module.derive(item.turn)


def _check_codec(module: Decoder | Rule, codec: Codec, value: Any, frame: Frame) -> None:
    name = f"The codec of {module.writes.name!r}"
    with never_raises(f"{name}, given {value!r},"):
        expect(codec.accepts(value, frame), f"{name} does not accept the value {value!r}.")
        tokens = codec.encode(value, frame)
        expect(
            all(token and isinstance(token, str) for token in tokens),
            f"{name} must give a list of non-empty strings, not {tokens!r}.",
        )
        expect(
            all(isinstance(p, tuple) and len(p) == 4 for p in codec.summarize(value, frame)),
            f"{name} must summarize a value as `Codec.summarize` does: four tokens a position.",
        )
        if isinstance(module, Rule):
            return
        other = _fork(frame)
        decoded = codec.decode(list(tokens), other)
        expect(
            decoded is not None and codec.encode(decoded, other) == tokens,
            f"{name} turns {value!r} into {tokens!r}, and that into {decoded!r}.",
        )
    # An untrained decoder writes anything.
    jumble = [*tokens, *tokens, *_STRAY_TOKENS]
    random.Random(0).shuffle(jumble)
    for malformed in ([], tokens[1:], tokens[:-1], jumble):
        with never_raises(f"{name}, given the malformed tokens {malformed!r},"):
            expect_json(codec.decode(malformed, _fork(frame)), f"{name} gives a value that")


def _fork(frame: Frame) -> Frame:
    """A frame that can be written to without changing the original."""
    other = copy(frame)
    other.values, other.memory = dict(frame.values), dict(frame.memory)
    return other
