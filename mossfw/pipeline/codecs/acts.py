"""Dialog acts as tokens and back."""

from functools import lru_cache
from typing import Any

from mossfw.pipeline.codecs.simple import Compound
from mossfw.pipeline.codecs.values import VALUE_MARKERS, read_value, write_value
from mossfw.pipeline.frame import PAD, START, Frame, InputToken, Output
from mossfw.schema.dialog import Act
from mossfw.schema.values import is_value


class Acts(Compound):
    """`<inform> [food] thai [area] north <request> [phone]`"""

    shape = "a list of items, each with an intent and perhaps a slot and a value"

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

    def decode_output(self, tokens: list[str], frame: Frame) -> Output:
        act: Act = []
        companions: dict[str, Any] = {}
        slots = frame.knowledge.domain.slot
        for named, words in _items(tuple(tokens)):
            item = named.copy()
            if words:
                slot = slots.get(item.get("slot", ""))
                item["value"] = read_value(words, slot, frame, companions)
            if item.get("value", "") is not None and item not in act:
                act.append(item)
        return Output(act, companions=companions)

    def summarize(self, value: Act, frame: Frame) -> list[InputToken]:
        if not frame.knowledge.features.marks:
            return super().summarize(value, frame)
        # One position an item. What was told is in the previous response already.
        return [
            (START, f"<{item['intent']}>", f"[{item.get('slot')}]", PAD)
            for item in value
            if item["intent"] != "inform"
        ]

    def accepts(self, value: Any, frame: Frame) -> bool:
        return isinstance(value, list) and all(
            isinstance(item, dict)
            and isinstance(item.get("intent"), str)
            and isinstance(item.get("slot", ""), str)
            and is_value(item.get("value", ""))
            for item in value
        )


@lru_cache(maxsize=1024)
def _items(tokens: tuple[str, ...]) -> list[tuple[dict[str, Any], list[str]]]:
    """Each item's intent and slot, with the tokens of its value. Callers must change neither."""
    groups: list[tuple[dict[str, Any], list[str]]] = []
    for token in tokens:
        # A value's key has spaces around any bracket, as in "< 5 >".
        brackets = token[0] + token[-1] if len(token) > 2 and token[1] != " " else ""
        if brackets == "<>" and token not in VALUE_MARKERS:
            groups.append(({"intent": token[1:-1]}, []))
        elif groups and brackets == "[]":
            item, words = groups[-1]
            if "slot" in item or words:
                groups.append(({"intent": item["intent"]}, []))
            groups[-1][0]["slot"] = token[1:-1]
        elif groups:
            groups[-1][1].append(token)
    return groups
