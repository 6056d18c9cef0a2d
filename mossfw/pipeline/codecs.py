"""How fields become tokens and back. Decoding never fails: it drops what is malformed."""

from typing import Any

from mossfw.corpus.dialog import Act
from mossfw.corpus.values import DONTCARE, State, Value, is_value, merge, normal, strings
from mossfw.pipeline.frame import PAD, START, Frame, Piece, plain, value_mark, word_mark
from mossfw.pipeline.value_tokens import VALUE_MARKERS, read_value, write_value
from mossfw.text.tokens import SENTENCE_ENDS, key

REQUEST, UNSET, CLEAR, NEXT = "<request>", "<unset>", "<clear>", "<next>"
MATCH_DEGREES = 6


class Codec:
    """A field whose value is one label out of a few. Subclass it for other shapes."""

    companions: tuple[str, ...] = ()
    """Further keys of `frame.values` that the tokens also stand for."""

    def encode(self, value: Any, frame: Frame) -> list[str]:
        return [] if value is None else [f"<={value}>"]

    def decode(self, tokens: list[str], frame: Frame) -> Any:
        return next((token[2:-1] for token in tokens if token.startswith("<=")), None)

    def summarize(self, value: Any, frame: Frame) -> list[Piece]:
        """The last turn's value, as this turn's summary holds it."""
        return plain(self.encode(value, frame))

    def accepts(self, value: Any, frame: Frame) -> bool:
        """Whether a value from outside, such as a correction, has the right shape."""
        return isinstance(value, str)


class Words(Codec):
    """A list of tokens: the response, with placeholders."""

    def encode(self, value: list[str], frame: Frame) -> list[str]:
        return list(value)

    def decode(self, tokens: list[str], frame: Frame) -> list[str]:
        return tokens

    def accepts(self, value: Any, frame: Frame) -> bool:
        return isinstance(value, list) and all(isinstance(token, str) for token in value)


class Count(Codec):
    """The paper's k_t: no match, one, two, three, four, or five and more."""

    def encode(self, value: int, frame: Frame) -> list[str]:
        degree = [f"<count:{min(value, MATCH_DEGREES - 1)}>"]
        found = frame.found
        if not found or not frame.knowledge.reading.edits:
            return degree
        # Changes alone do not show how far the search has come.
        flags = ("told", "changed", "specific")
        held = [f"<{flag}>" for flag in flags if getattr(found, flag)]
        return degree + held + [f"<has:{slot}>" for slot in found.constraints]

    def accepts(self, value: Any, frame: Frame) -> bool:
        return isinstance(value, int) and value >= 0


class Acts(Codec):
    """`<inform> [food] thai [area] north <request> [phone]`"""

    def encode(self, value: Act, frame: Frame) -> list[str]:
        tokens, intent = [], None
        for item in value:
            if item["intent"] != intent or not item.get("slot"):
                intent = item["intent"]
                tokens.append(f"<{intent}>")
            if item.get("slot"):
                tokens.append(f"[{item['slot']}]")
            if item.get("value") not in (None, ""):
                tokens += write_value(item["value"], frame)
        return tokens

    def decode(self, tokens: list[str], frame: Frame) -> Act:
        groups: list[tuple[dict[str, Any], list[str]]] = []
        for token in tokens:
            if _is_marker(token) and token not in VALUE_MARKERS:
                groups.append(({"intent": token[1:-1]}, []))
            elif groups and _is_slot(token):
                item, words = groups[-1]
                if "slot" in item or words:
                    groups.append(({"intent": item["intent"]}, []))
                groups[-1][0]["slot"] = token[1:-1]
            elif groups:
                groups[-1][1].append(token)
        act: Act = []
        slots = frame.knowledge.domain.slot
        for item, words in groups:
            if words:
                item["value"] = read_value(words, slots.get(item.get("slot", "")), frame)
            if item.get("value", "") is not None and item not in act:
                act.append(item)
        return act

    def summarize(self, value: Act, frame: Frame) -> list[Piece]:
        if not frame.knowledge.reading.marks:
            return super().summarize(value, frame)
        # One position an item. What was told is in the previous response already.
        items = (item for item in value if item["intent"] != "inform")
        return [(START, f"<{i['intent']}>", f"[{i.get('slot')}]", PAD) for i in items]

    def accepts(self, value: Any, frame: Frame) -> bool:
        return isinstance(value, list) and all(
            isinstance(item, dict)
            and isinstance(item.get("intent"), str)
            and isinstance(item.get("slot", ""), str)
            and is_value(item.get("value", ""))
            for item in value
        )


class Belief(Codec):
    """Both halves of the paper's state: `[food] thai [area] <dontcare> <request> [phone]`.

    With `Reading.edits` only the slots that the turn touches are written, so that a turn's cost
    does not grow with the number of slots. Without, the whole state is written as in the paper's
    Table 3, where a known value stands with no slot: `thai [area] <dontcare> <request> [phone]`.
    """

    companions: tuple[str, ...] = ("requests",)

    def encode(self, value: State, frame: Frame) -> list[str]:
        old = frame.previous_state if frame.knowledge.reading.edits else {}
        tokens = []
        if (old and "restart" in frame.intents) or (len(old) > 1 and not value):
            tokens, old = [CLEAR], {}
        if not frame.knowledge.reading.edits:
            bare = _self_evident(value, frame)
            tokens = [token for slot in bare for token in write_value(value[slot], frame)]
            value = {slot: held for slot, held in value.items() if slot not in bare}
        said = {mention.value for mention in frame.mentions}
        informed = {i.get("slot") for i in frame.values.get("user_act", ()) if "value" in i}
        agreed = "affirm" in frame.intents
        read_back = {piece[0] for piece in frame.previous.reply} if agreed else set()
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
        if frame.requests:
            tokens += [REQUEST, *(f"[{slot}]" for slot in frame.requests)]
        return tokens

    def decode(self, tokens: list[str], frame: Frame) -> State:
        requests: list[str] = []
        frame.values["requests"] = requests
        if frame.is_unclear:
            return frame.previous_state
        by_token = frame.knowledge.domain.slot_by_token
        keeps = frame.knowledge.reading.edits and CLEAR not in tokens
        state = dict(frame.previous_state) if keeps else {}
        cut = tokens.index(REQUEST) if REQUEST in tokens else len(tokens)
        requests += dict.fromkeys(by_token[t].name for t in tokens[cut:] if t in by_token)
        starts = [index for index in range(cut) if tokens[index] in by_token]
        for start, end in zip(starts, [*starts[1:], cut], strict=False):
            slot, words = by_token[tokens[start]], tokens[start + 1 : end]
            if UNSET in words:
                state.pop(slot.name, None)
                words = [word for word in words if word != UNSET]
            value = read_value(words, slot, frame) if slot.searchable else None
            drops = value == DONTCARE and state.get(slot.name, DONTCARE) != DONTCARE
            if value is not None and not (drops and _is_shrug(slot.name, frame)):
                merged = merge(state.get(slot.name), value)
                if isinstance(value, dict) and "pick" in value:
                    state.pop(slot.name, None)  # The last superlative in the state counts.
                state[slot.name] = merged
        if not frame.knowledge.reading.edits:
            words = tokens[: starts[0] if starts else cut]
            for _, _, held, slots, _ in frame.knowledge.lexicon.find(words, words):
                if (
                    held in frame.knowledge.values[slots[0]]
                    and by_token[f"[{slots[0]}]"].searchable
                ):
                    state[slots[0]] = frame.knowledge.values[slots[0]][held]
        return state

    def summarize(self, value: State, frame: Frame) -> list[Piece]:
        held = [(f"[{name}]", write_value(part, frame)) for name, part in value.items()]
        if not frame.knowledge.reading.marks:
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

    def decode(self, tokens: list[str], frame: Frame) -> State:
        ends = [index for index, token in enumerate(tokens) if token == NEXT]
        first, second = [*ends, len(tokens), len(tokens)][:2]
        frame.values["user_act"] = self._acts.decode(tokens[:first], frame)
        frame.values["system_act"] = self._acts.decode(tokens[second + 1 :], frame)
        return super().decode(tokens[first + 1 : second], frame)

    def summarize(self, value: State, frame: Frame) -> list[Piece]:
        act = frame.previous.values.get("system_act", [])
        return super().summarize(value, frame) + self._acts.summarize(act, frame)


def _is_shrug(slot: str, frame: Frame) -> bool:
    """Whether a turn gives no reason to drop a constraint.

    "In that area" and "which area?" keep it, and so does a bare "I don't care" unless the last
    reply asked about it.
    """
    knowledge = frame.knowledge
    if not knowledge.reading.constrain or "pointing" not in knowledge.language.get("cues", ()):
        return False
    named = [m for m in frame.mentions if slot in m.slots]
    kept = (knowledge.has_cue("same", frame.words[: m.start][-1:]) for m in named if not m.value)
    if slot in frame.requests or any(kept):
        return True
    # A flag is often meant in words of its own: "with or without tables outside".
    if knowledge.domain.slot[slot].kind == "flag":
        return False
    if named or knowledge.has_cue("pointing", frame.words):
        return False
    marks, asking = (word_mark(slot), value_mark(slot)), False
    for token, _, mark, _ in reversed(frame.previous.reply):
        asking = token == "?" or (asking and token not in SENTENCE_ENDS)
        if asking and mark in marks:
            return False
    return True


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


def _is_marker(token: str) -> bool:
    return len(token) > 2 and token[0] == "<" and token[-1] == ">" and token[1] != " "


def _is_slot(token: str) -> bool:
    return len(token) > 2 and token[0] == "[" and token[-1] == "]" and token[1] != " "


CODECS: dict[str, Codec] = {
    "label": Codec(),
    "words": Words(),
    "count": Count(),
    "acts": Acts(),
    "state": Belief(),
    "span": Span(),
}
