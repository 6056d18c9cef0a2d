"""Derived labels: user acts from the change in state, system acts from the response."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from attrs import define, field

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.delexicalize import Recorded
from mossfw.dialog.templates import COUNT, Template, templates
from mossfw.inference.executor import Executor
from mossfw.pipeline.declarations import CLOSING, LABELS
from mossfw.pipeline.frame import Context, Frame
from mossfw.pipeline.loaded import Pipeline
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.runtime.replay import after_recorded, opening_context
from mossfw.schema.dialog import CORRECTED, Act, Dialog, DialogTurn
from mossfw.schema.values import normal
from mossfw.text.tokens import key

RAW = "raw"
"""A label that marks a turn from which nothing is to be derived."""

_OWN_SHARE = 0.1

Derivers = Mapping[str, Callable[[DialogTurn], Any]]


@define
class Labelled:
    """A turn with every label that it has or that can be derived, in `frame.values`."""

    turn: DialogTurn
    frame: Frame
    recorded: Recorded | None = None
    targets: dict[str, Any] = field(factory=dict)
    """What each field's decoder is taught. A field that is not here adds no loss."""
    vetted: bool = False
    """Whether the response target was chosen or corrected, so that its words may be stored."""


def own_labels(dialogs: Iterable[Dialog]) -> frozenset[str]:
    """The fields that a corpus labels itself. Their gaps stay gaps: derived labels would clash."""
    turns = [turn for dialog in dialogs for turn in dialog.turns]
    counts = Counter(name for turn in turns if CORRECTED not in turn.labels for name in turn.labels)
    return frozenset(name for name, count in counts.items() if count >= _OWN_SHARE * len(turns))


def label_dialog(
    dialog: Dialog,
    knowledge: Knowledge,
    pipeline: Pipeline,
    derivers: Derivers | None = None,
    underived: Collection[str] = (),
) -> list[Labelled]:
    context = opening_context(dialog, knowledge)
    # A rule's own output is no label: it would be scored against itself.
    rules = Executor(pipeline, skip=(*LABELS, *CLOSING, "aside"))
    labelled: list[Labelled] = []
    for turn in dialog.turns:
        frame = _begin(turn, context, knowledge, rules, derivers, is_first=not labelled)
        values, recorded = frame.values, None
        if "user_act" in underived and "user_act" not in turn.labels:
            values.pop("user_act", None)
        context = Context(values, [], "", frame.memory)
        if turn.response is not None:
            context, recorded = after_recorded(frame, turn.response)
            values["response"] = recorded.tokens
            if "response" in turn.labels.get(CORRECTED, ()):  # It is a template already.
                values["response"] = list(templates(knowledge).of_text(turn.response).tokens)
            if "system_act" not in (*turn.labels, *underived) and "state" in values:
                template = templates(knowledge).of_tokens(tuple(values["response"]))
                values["system_act"] = system_act(template, frame)
        labelled.append(Labelled(turn, frame, recorded))
    return labelled


def _begin(
    turn: DialogTurn,
    context: Context,
    knowledge: Knowledge,
    rules: Executor,
    derivers: Derivers | None = None,
    is_first: bool = False,
) -> Frame:
    """The user's half of a turn: its labels, those derived from them, and the rules' results."""
    frame = Frame(knowledge, turn.user[:MAX_CHARACTERS], context)
    values = frame.values
    values |= turn.labels
    if RAW in values:
        return frame
    if "state" in values:
        if "requests" not in values:
            values["requests"] = _requests(turn, frame)
        if "user_act" not in values and (is_first or "state" in context.values):
            values["user_act"] = user_act(frame)
    for name, derive in (derivers or {}).items():
        if name not in values and (label := derive(turn)) is not None:
            values[name] = label
    rules.walk([frame])
    return frame


def _requests(turn: DialogTurn, frame: Frame) -> list[str]:
    if "user_act" in turn.labels:
        return [
            i["slot"] for i in turn.labels["user_act"] if i["intent"] == "request" and i.get("slot")
        ]
    return asked_for(frame)


def asked_for(frame: Frame) -> list[str]:
    """The slots that an utterance names without giving them a value."""
    slots = frame.knowledge.domain.slot
    informs = frame.state != frame.previous_state
    valued = {name for mention in frame.mentions if mention.value for name in mention.slots}
    asks = "?" in frame.words or frame.knowledge.has_cue("question", frame.words)
    named = (slots[mention.slots[0]] for mention in frame.mentions if not mention.value)
    wanted = {
        slot.name
        for slot in named
        if slot.kind == "text" or (slot.table and slot.searchable and asks and not informs)
    }
    return [name for name in slots if name in wanted - valued]


def user_act(frame: Frame) -> Act:
    knowledge, old, new = frame.knowledge, frame.previous_state, frame.state
    said = {mention.value for mention in frame.mentions}
    act: Act = []
    for slot in knowledge.domain.slots:
        value = new.get(slot.name)
        if value is None:
            named = (m.value for m in frame.mentions if m.slots[0] == slot.name and " " in m.value)
            if slot.kind == "name" and (name := next(named, None)):
                act.append(
                    {"intent": "inform", "slot": slot.name, "value": knowledge.spelling[name]}
                )
        elif normal(value) != normal(old.get(slot.name)) or (
            isinstance(value, str) and key(value) in said
        ):
            act.append({"intent": "inform", "slot": slot.name, "value": value})
    act = with_changes(act, frame)
    if not act and old and not new:
        act.append({"intent": "restart"})
    if not act and knowledge.tables and knowledge.has_cue("alternative", frame.words):
        act.append({"intent": "alternative"})
    act += [{"intent": "request", "slot": slot} for slot in frame.requests]
    social = knowledge.cues_in(("bye", "thanks", "greet"), frame.words)
    return act or [{"intent": next(iter(social), "acknowledge" if old else "find")}]


def with_changes(act: Act, frame: Frame) -> Act:
    """Giving a slot another value than it had is the paper's `inform_type_change`."""
    old = {} if any(item["intent"] == "restart" for item in act) else frame.previous_state
    return [
        item | {"intent": "change"}
        if item["intent"] == "inform"
        and item["slot"] in old
        and normal(old[item["slot"]]) != normal(item["value"])
        else item
        for item in act
    ]


def system_act(template: Template, frame: Frame) -> Act:
    found = frame.found
    order = list(frame.knowledge.domain.slot)
    told = sorted(template.told, key=lambda slot: (slot.kind != "name", order.index(slot.name)))
    act: Act = []
    denies = "none" in template.cues and not any(slot.kind == "name" for slot in told)
    if denies and (not found or not found.count):
        act += [{"intent": "nooffer", "slot": slot.name} for slot in told]
        act = act or [{"intent": "nooffer"}]
    else:
        if COUNT in template.tokens or template.cues & {"several", "only"}:
            act.append({"intent": "count"})
        act += [{"intent": "offer" if s.kind == "name" else "inform", "slot": s.name} for s in told]
    asking = "relax" if act[:1] and act[0]["intent"] == "nooffer" else "request"
    # "Which area?" names a slot of every table that has one.
    own = [slot for slot in template.asked if found and slot.table == found.table.name]
    asked = own if own and len(frame.knowledge.tables) > 1 else template.asked
    act += [{"intent": asking, "slot": slot.name} for slot in asked if slot.searchable]
    if template.has_question and not (act and act[-1]["intent"] == asking):
        act.append({"intent": "reqmore"})
    if "bye" in template.cues:
        act.append({"intent": "bye"})
    return act or [{"intent": "welcome" if frame.intents & {"thanks", "bye"} else "acknowledge"}]
