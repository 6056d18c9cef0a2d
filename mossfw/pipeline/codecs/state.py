"""The dialog state as tokens and back."""

from typing import Any

from mossfw.pipeline.codecs.acts import Acts
from mossfw.pipeline.codecs.simple import Compound
from mossfw.pipeline.codecs.values import is_same_time, read_value, write_value
from mossfw.pipeline.frame import PAD, Frame, InputToken, Output, plain, value_mark
from mossfw.schema.domain import Domain, Slot
from mossfw.schema.values import State, Value, is_value, merge, normal, strings
from mossfw.text.lexicon import Mention
from mossfw.text.tokens import key

REQUEST, UNSET, CLEAR, NEXT = "<request>", "<unset>", "<clear>", "<next>"


class Belief(Compound):
    """Both halves of the paper's state: `[food] thai [area] <dontcare> <request> [phone]`.

    With the setting `edits` only the slots that the turn touches are written, so that a turn's cost
    does not grow with the number of slots. Without, the whole state is written as in the paper's
    Table 3, where a known value stands with no slot: `thai [area] <dontcare> <request> [phone]`.
    """

    companions: tuple[str, ...] = ("requests",)
    shape = (
        "a mapping from slots ({slots}) to a string, a list of strings, or a condition with "
        "not or all (lists), min or max (numbers), or pick (lowest or highest)"
    )

    def encode(self, value: State, frame: Frame) -> list[str]:
        old = frame.previous_state if frame.knowledge.features.edits else {}
        tokens = []
        if (old and "restart" in frame.intents) or (len(old) > 1 and not value):
            tokens, old = [CLEAR], {}
        if not frame.knowledge.features.edits:
            bare = _self_evident(value, frame)
            tokens = [token for slot in bare for token in write_value(value[slot], frame)]
            value = {slot: held for slot, held in value.items() if slot not in bare}
        informed = {i.get("slot") for i in frame.values.get("user_act", ()) if "value" in i}
        # "For 2 people" does not say again that the hotel has 2 stars.
        said = {m.value for m in frame.mentions if not _is_shared(m, frame)}
        agreed = "affirm" in frame.intents
        read_back = {position[0] for position in frame.previous.reply} if agreed else set()
        for slot in frame.knowledge.domain.slots:
            before, after = old.get(slot.name), value.get(slot.name)
            if after is None:
                tokens += [] if before is None else [slot.token, UNSET]
            elif before != after and normal(before) != normal(after):
                tokens += [slot.token, *_write_change(before, after, frame)]
            elif slot.kind == "flag" and slot.name in informed:
                tokens += [slot.token, *write_value(after, frame)]
            elif (heard := said if slot.table else said | read_back) and any(
                key(text) in heard for text in strings(after)
            ):
                # A value said again is written again, so the target depends on the words alone.
                tokens += [slot.token, *write_value(after, frame)]
            elif agreed and (respelled := _read_back_time(after, slot, frame)):
                # So a yes always takes the time that was read back, which may be a new one.
                tokens += [slot.token, respelled]
        if frame.requests:
            tokens += [REQUEST, *(f"[{slot}]" for slot in frame.requests)]
        return tokens

    def decode_output(self, tokens: list[str], frame: Frame) -> Output:
        knowledge = frame.knowledge
        keeps = knowledge.features.edits and CLEAR not in tokens
        state = dict(frame.previous_state) if keeps else {}
        bare, edits, requests = _parts(tokens, knowledge.domain)
        # Only a bound for the state counts as unapplied, not an act's.
        companions = {"requests": requests, "unapplied": None}
        for slot, words in edits:
            _edit(state, slot, words, frame, companions)
        if not knowledge.features.edits:
            for _, _, held, (name, *_), _ in knowledge.lexicon.find(bare, bare):
                if held in knowledge.values[name] and knowledge.domain.slot[name].searchable:
                    state[name] = knowledge.values[name][held]
        return Output(state, companions=companions)

    def summarize(self, value: State, frame: Frame) -> list[InputToken]:
        held = [(f"[{name}]", write_value(part, frame)) for name, part in value.items()]
        if not frame.knowledge.features.marks:
            return plain([token for slot, tokens in held for token in (slot, *tokens)])
        # A state that holds names takes them from offers, which may lie some turns back.
        for table, focus in frame.previous.memory.get("focus", {}).items():
            slot = frame.knowledge.domain.name_slot.get(table)
            if slot and slot.searchable and focus["name"]:
                held.append((f"<offered:{table}>", write_value(focus["name"], frame)))
        return [(token, token, mark, PAD) for mark, tokens in held for token in tokens]

    def accepts(self, value: Any, frame: Frame) -> bool:
        slots = frame.knowledge.domain.slot
        return isinstance(value, dict) and all(s in slots and is_value(v) for s, v in value.items())


class Span(Belief):
    """TSCP as the paper runs it on LaptopNetwork: one span with both acts and the state."""

    companions = ("requests", "user_act", "system_act")
    _acts = Acts()

    def encode(self, value: State, frame: Frame) -> list[str]:
        user, system = (
            self._acts.encode(frame.values.get(n, []), frame) for n in self.companions[1:]
        )
        return [*user, NEXT, *super().encode(value, frame), NEXT, *system]

    def decode_output(self, tokens: list[str], frame: Frame) -> Output:
        ends = [index for index, token in enumerate(tokens) if token == NEXT]
        first, second = [*ends, len(tokens), len(tokens)][:2]
        state = super().decode_output(tokens[first + 1 : second], frame)
        acts = {
            "user_act": self._acts.decode(tokens[:first], frame),
            "system_act": self._acts.decode(tokens[second + 1 :], frame),
        }
        return state._replace(companions={**state.companions, **acts})

    def summarize(self, value: State, frame: Frame) -> list[InputToken]:
        act = frame.previous.values.get("system_act", [])
        return super().summarize(value, frame) + self._acts.summarize(act, frame)


def _parts(
    tokens: list[str], domain: Domain
) -> tuple[list[str], list[tuple[Slot, list[str]]], list[str]]:
    """The tokens before any slot, each slot with those after it, and the requested slots."""
    requests: list[str] = []
    bare: list[str] = []
    edits: list[tuple[Slot, list[str]]] = []
    asking = False
    for token in tokens:
        slot = domain.slot_by_token.get(token)
        asking = asking or token == REQUEST
        if asking:
            if slot and slot.name not in requests:
                requests.append(slot.name)
        elif slot:
            edits.append((slot, []))
        else:
            (edits[-1][1] if edits else bare).append(token)
    return bare, edits, requests


def _edit(
    state: State, slot: Slot, words: list[str], frame: Frame, companions: dict[str, Any]
) -> None:
    if UNSET in words:
        state.pop(slot.name, None)
        words = [word for word in words if word != UNSET]
    value = read_value(words, slot, frame, companions) if slot.searchable else None
    if value is not None and not is_same_time(state.get(slot.name), value, slot, frame):
        merged = merge(state.get(slot.name), value)
        if isinstance(value, dict) and "pick" in value:
            state.pop(slot.name, None)  # The last superlative in the state counts.
        state[slot.name] = merged


def _read_back_time(held: Value, slot: Slot, frame: Frame) -> str | None:
    """The last reply's token for a held time."""
    times = (token for token, _, mark, _ in frame.previous.reply if mark == value_mark(slot.name))
    return next((token for token in times if is_same_time(token, held, slot, frame)), None)


def _is_shared(mention: Mention, frame: Frame) -> bool:
    """Whether, among several tables, a value may be of several slots and is no name."""
    slots = frame.knowledge.domain.slot
    several = len(mention.slots) > 1 and len(frame.knowledge.tables) > 1
    return several and all(slots[name].kind != "name" for name in mention.slots)


def _self_evident(state: State, frame: Frame) -> list[str]:
    """The slots whose value belongs to no other slot, so that it needs no name before it."""
    knowledge = frame.knowledge
    return [
        slot.name
        for slot in knowledge.domain.slots
        if isinstance(held := state.get(slot.name), str)
        and knowledge.lexicon.phrases.get(key(held)) == (key(held), (slot.name,))
    ]


def _write_change(before: Value | None, after: Value, frame: Frame) -> list[str]:
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return write_value(after, frame)
    added = {
        name: [item for item in part if item not in before.get(name, ())]
        if isinstance(part, list)
        else part
        for name, part in after.items()
        if part != before.get(name)
    }
    if normal(merge(before, added)) == normal(after):
        return write_value(added, frame)
    return [UNSET, *write_value(after, frame)]
