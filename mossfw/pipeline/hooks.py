"""The hooks of the entry-point group `mossfw`. Each returns a list of declarations."""

import pluggy

from mossfw.pipeline.declarations import (
    Action,
    Answer,
    Database,
    DomainSource,
    Metric,
    Module,
    Reader,
)

hookimpl = pluggy.HookimplMarker("mossfw")
_hookspec = pluggy.HookspecMarker("mossfw")


@_hookspec
def mossfw_modules() -> list[Module]:
    """Decoders, rules and encoders."""
    raise NotImplementedError


@_hookspec
def mossfw_answers() -> list[Answer]:
    """Kinds of answer, in the order in which they are asked."""
    raise NotImplementedError


@_hookspec
def mossfw_domains() -> list[DomainSource]:
    """Domains, for `--domain NAME`."""
    raise NotImplementedError


@_hookspec
def mossfw_actions() -> list[Action]:
    """The code of the actions that domains declare."""
    raise NotImplementedError


@_hookspec
def mossfw_databases() -> list[Database]:
    """Back ends that open a table's path or URL."""
    raise NotImplementedError


@_hookspec
def mossfw_readers() -> list[Reader]:
    """Corpus formats."""
    raise NotImplementedError


@_hookspec
def mossfw_metrics() -> list[Metric]:
    """Scores for `mossfw evaluate`."""
    raise NotImplementedError
