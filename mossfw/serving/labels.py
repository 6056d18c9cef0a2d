"""What a correction may hold: a bot's intents, labels and values, and errors that name them."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from mossfw.dialog.arguments import is_read, parse_argument
from mossfw.dialog.scoring import template_tokens
from mossfw.dialog.templates import FILLED
from mossfw.errors import InputError, choices
from mossfw.inference.vocabulary import SPECIAL
from mossfw.pipeline.codecs.values import VALUE_MARKERS
from mossfw.pipeline.plan import Step
from mossfw.runtime.bot import Bot
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Slot
from mossfw.schema.values import DONTCARE, State, Value, clauses, normal
from mossfw.text.tokens import key

# What users do that the rules answer, whichever module reads the message.
_INTENTS = {
    "inform": "gives a value",
    "request": "asks for a detail",
    "alternative": "wants another one",
    "affirm": "says yes",
    "deny": "says no",
    "greet": "says hello",
    "thanks": "says thanks",
    "bye": "says goodbye",
    "help": "asks what the bot can do",
    "human": "wants a person",
    "restart": "starts again",
    "unclear": "is off topic",
}
_LINKER_INTENTS = {
    "change": "changes a value",
    "drop": "takes a wish back",
    "verify": "asks whether it has a value",
    "describe": "asks for all details",
    "find": "wants a suggestion",
    "search": "searches again",
    "beyond": "wants a higher or lower value than the last one's",
    "list": "wants a list",
    "more": "wants more of the list",
    "nth": "picks from the list, by number",
    "back": "goes back to the last one",
    "count": "asks how many",
    "compare": "wants a comparison",
    "values": "asks what there is to choose",
    "acknowledge": "says okay",
    "ignore": "wants something that the table lacks",
}
_POLICY_INTENTS = {
    "offer": "suggests a row",
    "inform": "tells a detail",
    "request": "asks for a value",
    "count": "says how many match",
    "nooffer": "says that nothing matches",
    "relax": "asks to loosen a wish",
    "reqmore": "asks what else is needed",
    "welcome": "answers thanks",
    "bye": "says goodbye",
}
_NEEDS: dict[str, tuple[str, ...]] = dict.fromkeys(
    ("inform", "change", "verify"), ("slot", "value")
)
_NEEDS |= dict.fromkeys(("request", "drop", "values", "beyond"), ("slot",))
_NEEDS |= dict.fromkeys(("nth", "ignore"), ("value",))
# The policy is conditioned on the last three, which say how far a search has come.
_NO_INTENTS = {*SPECIAL, "<told>", "<changed>", "<specific>"}
_ORDERED = ("number", "count", "date", "time")
_MOST_NAMED = 30


def learns(step: Step) -> bool:
    """Whether a patch can change what a module writes."""
    return not step.is_rule or step.writes in ("user_act", "state", "system_act", "response")


def options(step: Step, bot: Bot) -> dict[str, str]:
    """The intents or labels that a module's field may hold, with their meanings where known."""
    vocabulary, domain = bot.stored.vocabulary, bot.domain
    written = {vocabulary.tokens[id] for id in vocabulary.outputs.get(step.name, ())}
    if step.codec == "label":
        return {token[2:-1]: "" for token in sorted(written) if token.startswith("<=")}
    if step.codec != "acts":
        return {}
    markers = sorted(written - VALUE_MARKERS - _NO_INTENTS)
    learned = {token[1:-1]: "" for token in markers if re.fullmatch(r"<[^\s<>:=#]+>", token)}
    if step.writes != "user_act":
        return _POLICY_INTENTS if step.is_rule else learned
    known = _INTENTS | {n: m for n, m in _LINKER_INTENTS.items() if step.is_rule or n in learned}
    known |= {action.name: f"wants to {action.label}" for action in domain.actions}
    return known | {name: "" for name in (*domain.phrasings, *learned) if name not in known}


def _not_among(text: str, what: str, names: Collection[str]) -> InputError:
    close = get_close_matches(text, names, 1)
    advice = f" Did you mean {close[0]!r}?" if close else ""
    listed = f" Choose: {choices(names)}." if len(names) <= _MOST_NAMED else ""
    return InputError(f"{text!r} is not {what}.{advice}{listed}")


class LabelChecker:
    """Checks what an operator changed in one turn. What the bot wrote itself passes as it is."""

    def __init__(self, bot: Bot, turn: dict[str, Any], said: str) -> None:
        """`said` is all that the user has written, up to and with this turn."""
        self._bot, self._knowledge = bot, bot.knowledge.latest
        self._turn, self._said = turn, f" {key(said)} "

    def checked(self, step: Step, value: Any) -> Any:
        """A well-shaped value with the table's spellings, or InputError."""
        if step.codec == "acts":
            return self._act(step, value)
        if step.writes == "state":
            return self._state(value)
        if step.codec == "label" and (labels := options(step, self._bot)) and value not in labels:
            raise _not_among(value, f"a label of {step.writes}", labels)
        return value

    def check_template(self, response: Any) -> None:
        tokens = template_tokens(response, self._knowledge) if isinstance(response, str) else None
        if tokens is None or "[" in tokens or re.search(r"\{\w+\}", response):
            raise InputError(
                "'response' must be a template, such as \"[name] is in the [area].\" Its "
                f"placeholders can be: {choices(self._bot.domain.slot_by_token)}."
            )
        if not any(map(str.isalnum, response)):
            raise InputError("The reply is empty. Write what the bot should have said.")
        for token in tokens:
            if re.fullmatch(r"<\w+>", token) and token not in FILLED:
                raise InputError(f"Leave out {token}: only a rule's own wording can fill it.")

    def _act(self, step: Step, act: Act) -> Act:
        if not act:
            raise InputError(f"The {step.writes} is empty. Give it at least one intent.")
        own = self._turn.get(step.writes) or []
        act = [item if item in own else self._item(step, item, own) for item in act]
        if step.writes == "user_act":
            given = [item for item in act if item["intent"] in ("inform", "change")]
            if any(item["intent"] == "unclear" for item in act) and given:
                raise InputError(
                    "A message that gives a value is not 'unclear'. Remove one of them."
                )
            slots = [item.get("slot") for item in given if not clauses(item.get("value", ""))]
            if twice := next((slot for slot in slots if slot and slots.count(slot) > 1), None):
                raise InputError(f'{twice} is given twice. For alternatives, write ["a", "b"].')
        return act

    def _item(self, step: Step, item: dict[str, Any], own: Act) -> dict[str, Any]:
        intent, slots = item["intent"], self._bot.domain.slot
        intents = {*options(step, self._bot), *(other["intent"] for other in own)}
        if intent not in intents:
            raise _not_among(intent, "an intent of this bot", intents)
        if "slot" in item and item["slot"] not in slots:
            raise _not_among(item["slot"], "a slot", slots)
        needs = _NEEDS.get(intent, ()) if step.writes == "user_act" and slots else ()
        if missing := [part for part in needs if not item.get(part)]:
            raise InputError(f"The intent {intent!r} needs a {' and a '.join(missing)}.")
        if intent == "nth" and not re.fullmatch(r"-1|[1-9]\d?", str(item["value"])):
            raise InputError(
                "The value of 'nth' is a place in the list, from 1, or -1 for the last."
            )
        if "slot" in item and "value" in item:
            return item | {"value": self._value(slots[item["slot"]], item["value"])}
        return item

    def _state(self, state: State) -> State:
        checked = dict(state)
        for name, value in state.items():
            if normal(value) != normal(self._turn["state"].get(name)):
                slot = self._bot.domain.slot[name]
                if not slot.searchable and not clauses(value):
                    raise InputError(f"{name} can be asked for, but the state cannot hold it.")
                checked[name] = self._value(slot, value)
        return checked

    def _value(self, slot: Slot, value: Value) -> Value:
        if isinstance(value, str):
            return self._text(slot, value)
        if isinstance(value, list):
            return [self._text(slot, text) for text in value]
        if value.keys() & {"min", "max", "pick"} and slot.kind not in _ORDERED:
            raise InputError(f"{slot.name} has no order, so it takes no min, max or pick.")
        bounds = [value[edge] for edge in ("min", "max") if edge in value]
        if any(isinstance(bound, str) != (slot.kind in ("date", "time")) for bound in bounds):
            raise InputError(f"The min and max of {slot.name} must each be a {slot.kind}.")
        if bounds != sorted(bounds):
            raise InputError(f"The min of {slot.name} is above its max.")
        return value | {c: self._value(slot, value[c]) for c in ("not", "all") if c in value}

    def _text(self, slot: Slot, text: str) -> str:
        knowledge, folded = self._knowledge, key(text)
        known = knowledge.values[slot.name]
        if folded in known or folded == DONTCARE:
            return known.get(folded, DONTCARE)
        if not folded:
            raise InputError(f"The value of {slot.name} is empty.")
        if is_read(slot) or slot.kind == "number":
            read = (
                parse_argument(text, slot, knowledge) if is_read(slot) else knowledge.number(folded)
            )
            if read is None:
                raise InputError(f"{text!r} cannot be read as a {slot.kind}, which {slot.name} is.")
            return text
        # A user may well ask for what the table lacks, but a slip of theirs is no new value.
        is_new = slot.open and slot.kind != "flag" and f" {folded} " in self._said
        if (is_new and not _is_slip(folded, known)) or (not known and slot.table is None):
            return text
        raise _not_among(text, f"a value of {slot.name}", list(known.values()))


def _is_slip(text: str, known: Collection[str]) -> bool:
    from rapidfuzz.distance import OSA

    return any(OSA.distance(text, other, score_cutoff=1) <= 1 for other in known)
