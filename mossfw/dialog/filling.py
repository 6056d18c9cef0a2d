"""Placeholders out: fills a template from the row, the state and the count."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from itertools import repeat
from typing import Any

from mossfw.db.knowledge import Knowledge
from mossfw.db.table import as_flag
from mossfw.dialog.compose import listing, phrase, put
from mossfw.dialog.templates import COUNT, FILLED, Outline, Template, templates
from mossfw.pipeline.frame import PAD, Found, Frame, InputToken, plain, value_mark
from mossfw.schema.domain import Slot
from mossfw.schema.values import EITHER
from mossfw.sheets.units import is_money
from mossfw.text.tokens import key, parse_number

VERBATIM = "<verbatim>"
"""The placeholder for a text that is said as it stands, even at the start of a sentence."""

_LISTED_ITEMS = 8
# Options are drawn from this many matching rows, so that a turn's cost does not follow the table's.
_ROWS_FOR_OPTIONS = 30
_NEXT_WORD = re.compile(r" ([a-z]{4,})\b")
_LONG_NUMBER = re.compile(r"[1-9]\d{4,11}(?!\d)")
_ZERO = re.compile(r"\D{0,4}0(?:\.0+)?\D{0,4}")
_WORD_START = re.compile(r"(?<![\w'’])\w")


def options(found: Found, slot: str, count: int) -> list[str]:
    """Up to `count` different values that the matching rows have: none, of another table's slot."""
    own = found.rows.limit(_ROWS_FOR_OPTIONS).distinct(slot) if slot in found.table.slots else []
    return list(map(str, own[:count]))


def fill(
    template: Outline, frame: Frame, own: Mapping[str, str]
) -> tuple[str, str, list[InputToken]]:
    """The text, the template as a turn shows it, and the input tokens for the next turn."""
    knowledge, found, fillers = frame.knowledge, frame.found, {**frame.proposal.fillers, **own}
    slots, state = knowledge.domain.slot_by_token, frame.state
    row = found.row if found else None
    queues = {name: options(found, name, count) for name, count in template.listed.items() if found}
    text, shown = list(template.parts), list(template.parts)
    values: dict[str, Any] = {}
    rule = knowledge.language.get("spelling", {}).get("before_vowel")
    for index in range(1, len(text), 2):
        holder = text[index]
        slot = slots.get(holder)
        if holder in fillers:
            filler = fillers[holder]
            values[holder] = state.get(holder[1:-1], filler)
        elif slot is None and holder not in FILLED:
            filler = holder  # Markup in a fixed reply.
        elif slot is None:
            filler = _count(knowledge, found.count) if found and holder == COUNT else ""
        else:
            value: Any
            if queues.get(slot.name):
                value = queues[slot.name].pop(0)
            elif row is not None and slot.table == (found and found.table.name):
                value = row.get(slot.column)
            else:
                value = state.get(slot.name)
            filler, values[holder] = show(value, slot, knowledge, of_row=row is not None), value
        if slot and "0" in filler and _ZERO.fullmatch(filler):
            text[index - 1], filler = _as_free(text[index - 1], filler, knowledge)
        before = text[index - 1].rstrip()
        follows = index > 1 and not before and text[index - 2][-1:].isalnum()  # "Two cheap".
        opens = before[-1:] in ("", ".", "!", "?") and not follows and holder != VERBATIM
        if opens and (slot is None or slot.kind == "choice"):
            filler = filler[:1].upper() + filler[1:]
        if rule and before.rpartition(" ")[2].lower() in rule["forms"]:
            text[index - 1] = _agree(text[index - 1], filler, rule)
        text[index] = filler
        if slot is None:
            shown[index] = filler
        word = _NEXT_WORD.match(text[index + 1]) if slot and slot.kind == "choice" else None
        if word and filler.lower().endswith(word[1]):
            text[index + 1] = text[index + 1][word.end() :]  # Not "seafood food".
        if filler.endswith(".") and text[index + 1].startswith("."):
            text[index + 1] = text[index + 1][1:]
    inputs = []
    if frame.is_encoded:
        if not isinstance(template, Template):
            template = templates(knowledge).of_text(template.text)
        inputs = reply_inputs(template, [*map(values.get, template.tokens)], knowledge)
    return "".join(text), "".join(shown), inputs


def reply_inputs(template: Template, values: list[Any], knowledge: Knowledge) -> list[InputToken]:
    """A placeholder embeds as itself, and copying it gives the value that filled it."""
    if not knowledge.features.marks:
        return plain(list(template.tokens))
    tokens = template.tokens
    inputs = list(zip(tokens, tokens, template.marks, repeat(PAD)))
    for place in [place for place, value in enumerate(values) if isinstance(value, str)]:
        token, value = tokens[place], values[place]
        slot = knowledge.domain.slot_by_token.get(token)
        if slot and slot.kind == "flag":  # As a recorded reply has it.
            (inputs[place],) = plain([as_flag(value) or token])
        elif slot and (slot.searchable or slot.kind == "name"):
            folded = value if value in knowledge.spelling else key(value)
            inputs[place] = (folded or token, token, value_mark(slot.name), PAD)
    return inputs


def show(
    value: Any, slot: Slot, knowledge: Knowledge, of_row: bool = True, money: bool = False
) -> str:
    """A cell, or a state's value, as a reply words it. `money` is for sums with no currency."""
    if isinstance(value, dict):
        if value.keys() == {"min", "max"} and value["min"] == value["max"]:
            return show(value["min"], slot, knowledge, money=money)
        parts = []
        for name, part in _with_strict_bounds(value).items():
            if name in ("has", "lacks", "about", "not_about"):
                texts = [text.replace(EITHER, phrase(knowledge, "or")) for text in part]
                quoted = [put(phrase(knowledge, "quoted"), value=text) for text in texts]
                words = listing(knowledge, quoted, "and" if name in ("has", "about") else "or")
                parts.append(put(phrase(knowledge, f"value.{name}"), value=words))
                continue
            said = part if name == "pick" else show(part, slot, knowledge, name == "all", money)
            names: tuple[str, ...] = (f"value.{name}.{slot.kind}", f"value.{name}")
            names += (f"value.{part}.{slot.kind}", f"value.{part}")
            parts.append(put(phrase(knowledge, *names), value=said))
        return listing(knowledge, parts)
    if isinstance(value, list):
        items = [show(item, slot, knowledge) for item in value[:_LISTED_ITEMS]]
        if len(value) > _LISTED_ITEMS:
            items.append(put(phrase(knowledge, "value.more"), value=len(value) - _LISTED_ITEMS))
        return listing(knowledge, items, "and" if of_row else "or")
    if value is None or value == "":
        return phrase(knowledge, "value.unknown")
    if slot.kind == "flag":
        flag, cell = as_flag(value), str(value).strip()
        if not flag or (len(cell) > 3 and not cell.isalpha()):
            return cell  # "free" and "Yes (local only)" say more than a yes or a no.
        return phrase(knowledge, f"value.{flag}") or flag
    # Rounding drops the noise of a binary fraction.
    text = str(value)
    if isinstance(value, float):
        text = (text if len(text) < 12 and "e" not in text else str(round(value, 12))).removesuffix(
            ".0"
        )
    if (
        (slot.title_case or slot.kind == "name")
        and text[:1].islower()
        and text.split()[0].islower()
    ):
        text = _WORD_START.sub(lambda letter: letter[0].upper(), text)
    if isinstance(value, float) and text[-2:-1] == "." and (money or is_money(slot.display)):
        text += "0"
    plain_number = type(value) in (int, float) and -1e15 < value < 1e15 and len(text) < 20
    if slot.kind == "number" and not plain_number and parse_number(text) is None:
        return text  # Such as "on request", which takes no unit.
    if slot.kind in ("number", "date") and len(text) > 4:
        text = _readable(text, slot, knowledge)
    return slot.display.replace("{value}", text)


def _with_strict_bounds(condition: dict[str, Any]) -> dict[str, Any]:
    """ "At most 5 and not 5" as "under 5"."""
    if "not" not in condition and [] not in condition.values():
        return condition
    edges: list[str] = [edge for edge in ("min", "max") if edge in condition]
    strict = [edge for edge in edges if str(condition[edge]) in condition.get("not", ())]
    left = [
        text for text in condition.get("not", ()) if all(str(condition[e]) != text for e in strict)
    ]
    names = {edge: "above" if edge == "min" else "below" for edge in strict}
    return {
        names.get(name, name): part
        for name, part in (condition | {"not": left}).items()
        if part != []
    }


def _readable(text: str, slot: Slot, knowledge: Knowledge) -> str:
    """A long number in groups and an ISO date in words, where the language says how."""
    rules = knowledge.language.get("spelling", {})
    if slot.kind == "number" and (digits := _LONG_NUMBER.match(text)) and "thousands" in rules:
        return f"{int(digits[0]):,}".replace(",", rules["thousands"]) + text[digits.end() :]
    if slot.kind == "date" and slot.table and "table_date" in rules:
        with suppress(ValueError):
            return (
                date.fromisoformat(text[:10]).strftime(rules["table_date"]).lstrip("0") + text[10:]
            )
    return text


def _count(knowledge: Knowledge, count: int) -> str:
    words = knowledge.number_words.items() if count < 10 else ()
    return next((word for word, number in words if number == count), str(count))


def _as_free(before: str, filler: str, knowledge: Knowledge) -> tuple[str, str]:
    """ "It is free" for "it costs £0"."""
    rule = knowledge.language.get("spelling", {}).get("free")
    if not rule or not before.endswith(rule["after"]):
        return before, filler
    return before.removesuffix(rule["after"]) + rule["verb"], rule["word"]


def _agree(before: str, filler: str, rule: Mapping[str, Any]) -> str:
    """Fit an article to the value that follows it: "a" or "an"."""
    head, space, word = before[:-1].rpartition(" ")
    if not before.endswith(" ") or word.lower() not in rule["forms"]:
        return before
    form = rule["forms"][bool(re.match(rule["pattern"], filler.lower()))]
    return f"{head}{space}{form.capitalize() if word[0].isupper() else form} "
