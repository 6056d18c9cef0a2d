"""The end of a turn: the network's reply if it is grounded, else one that is."""

import random

from mossfw.dialog.compose import compose
from mossfw.dialog.filling import fill
from mossfw.dialog.grounding import objection
from mossfw.dialog.policy import answers, decide, fixed_act
from mossfw.dialog.query import relaxable, remember
from mossfw.dialog.templates import Template, statements, templates
from mossfw.pipeline.frame import Context, Frame
from mossfw.schema.dialog import Act
from mossfw.text.tokens import join


def respond(frame: Frame, rng: random.Random | None = None) -> Context:
    """Adds the reply and what goes with it to `frame.values`. Returns the next turn's context."""
    values, parser = frame.values, templates(frame.knowledge)
    act = fixed_act(frame) or _owned_act(frame)
    values["refused"] = None
    if act is None and "response" in values:
        tokens = tuple(values["response"])
        template = parser.of_tokens(tokens)
        fluent = "response" in frame.given or parser.is_fluent(tokens)
        values["refused"] = objection(template, frame) if fluent else "it is garbled"
    if act is not None or values["refused"] or "response" not in values:
        act = act or decide(frame, rng)
        template = parser.of_text(compose(act, frame, rng))
    else:
        template, added = completed(template, frame)
        act = [*values.get("system_act", ()), *added]
    reply = fill(template, frame)
    found = frame.found
    spoken = found is not None and (found.told or _speaks_of_row(template, frame))
    if found and spoken:
        remember(frame, found.table, found.position)
    values |= {
        "written": {"system_act": values.get("system_act")},
        "text": reply.text,
        "template": reply.template,
        "system_act": act,
        "entity": found.row if found and spoken else None,
        "handoff": act == [{"intent": "handoff"}],
    }
    return Context(values, reply.pieces, reply.text, frame.memory)


def _owned_act(frame: Frame) -> Act | None:
    """The policy's act, if the domain fixes the wording of any of it."""
    replies = frame.knowledge.domain.replies
    act = frame.values.get("system_act", ()) if replies else ()
    for item in act:
        if item["intent"] in replies or f"{item['intent']}.{item.get('slot')}" in replies:
            return decide(frame) if frame.found else list(act)
    return None


def completed(template: Template, frame: Frame) -> tuple[Template, Act]:
    """Add the answers that a true reply left out, or the constraint to relax."""
    found, parser = frame.found, templates(frame.knowledge)
    added: Act = []
    if found and found.count and frame.requests:
        told = [slot.name for slot in template.told]
        added = [item for item in answers(frame) if item["slot"] not in told]
    elif (
        found
        and not found.count
        and found.constraints
        and not found.named
        and "none" in template.cues
    ):
        helpful = relaxable(found, frame)
        if not template.asked or any(slot.name not in helpful for slot in template.asked):
            added = [{"intent": "relax", "slot": helpful[0]}]
    if added:
        template = parser.of_text(
            join([parser.of_tokens(statements(template)).text, compose(added, frame)])
        )
    return template, added


def _speaks_of_row(template: Template, frame: Frame) -> bool:
    found = frame.found
    if found is None or found.row is None:
        return False
    if name := frame.knowledge.domain.name_slot.get(found.table.name):
        return name in template.told or found.named
    return any(slot.name not in found.constraints for slot in template.told) or found.count == 1
