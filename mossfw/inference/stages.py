"""How a Plan's decoders are wired, for the executor and for the graphs that join them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mossfw.inference.backend import Decoded
from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.plan import Plan, Step

Arrays = dict[str, np.ndarray]
"""One turn's values, under the names that the joined graphs use, such as `state/hidden`."""

Joined = Callable[[Arrays], None]
"""Runs a stage's joined graph, and adds its outputs to the arrays."""

NO_CONDITION, NO_DRAFT = "no_condition", "no_draft"


class Wiring(NamedTuple):
    """The names of one decoder's arrays."""

    step: Step
    spans: list[tuple[int, int]]
    """The runs of INPUTS that it attends to."""
    fields: list[tuple[str, str]]
    """The hidden states and the tokens of each field that it attends to."""
    start: str
    condition: str
    draft: str
    drafted: bool
    """Whether the executor makes the draft. Any other is a constant or a module's output."""
    outputs: tuple[str, ...]
    """In the order of `Decoded`."""


def echoes(step: Step) -> bool:
    """Changes to the state are the user's act in other words."""
    return step.codec == "state" and step.starts_from == "user_act"


def is_drafted(step: Step) -> bool:
    """Whether it writes down the user's values, so that their marks suggest its output."""
    return step.writes in ("user_act", "state") and not echoes(step)


def wiring(step: Step) -> Wiring:
    spans: list[tuple[int, int]] = []
    for index, name in enumerate(INPUTS):
        if name in step.attends:
            goes_on = spans and spans[-1][1] == index
            spans.append((spans.pop()[0] if goes_on else index, index + 1))
    draft = f"{step.starts_from}/tokens" if echoes(step) else NO_DRAFT
    return Wiring(
        step,
        spans,
        [(f"{name}/hidden", f"{name}/tokens") for name in step.attends if name not in INPUTS],
        f"{step.starts_from}/hidden",
        f"{'+'.join(step.conditioned_on)}/condition" if step.conditioned_on else NO_CONDITION,
        f"{step.writes}/draft" if is_drafted(step) else draft,
        is_drafted(step),
        tuple(f"{step.writes}/{part}" for part in Decoded._fields),
    )


def stages(plan: Plan) -> list[list[Wiring]]:
    """Runs of decoders that need no Python between them. The encoder goes with the first.

    A rule ends a stage. So does a condition on one of its own fields, which a codec must read.
    """
    runs: list[list[Wiring]] = [[]]
    for step in plan.steps:
        if step.is_rule or any(wired.step.writes in step.conditioned_on for wired in runs[-1]):
            runs.append([])
        if not step.is_rule:
            runs[-1].append(wiring(step))
    return [run for run in runs if run]


def stage_files(plan: Plan) -> list[str]:
    return [f"stage.{number}.onnx" for number, _ in enumerate(stages(plan), 1)]
