"""Reads a tagged message as the user's act."""

from mossfw.linking.account import ignore_leftovers
from mossfw.linking.follow_ups import next_in_time, same_question, tests_as_wishes
from mossfw.linking.intents import in_context
from mossfw.linking.message import Message
from mossfw.linking.names import QUESTIONS, named_rows
from mossfw.linking.references import places_in_list
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import is_common
from mossfw.linking.task import Task
from mossfw.schema.dialog import Act
from mossfw.schema.values import DONTCARE, clauses

# The act's intent for each of the tagger's that needs no more reading.
_MOVES = {"restart": "restart", "another": "alternative", "more": "more", "back": "back"}
_MOVES |= {"yes": "affirm", "no": "deny", "help": "help", "human": "human"}
_SOCIAL = {"ok": "acknowledge", "greet": "greet", "thanks": "thanks", "bye": "bye"}
_NEED_A_SUBJECT = frozenset(
    ["count", "list", "compare", "describe", "affirm", "deny", "alternative"]
)


def read_act(message: Message, intents: set[str], action: str | None, setting: Setting) -> Act:
    """`action` is the domain's action that the message asks for."""
    if not (action or setting.acting) and (again := same_question(message, setting)):
        return again
    carried = [*tests_as_wishes(message, setting), *next_in_time(message, setting)]
    if carried:
        intents = intents & {"count", "list"} or {"find"}
    if "out" in intents and not action:
        return [{"intent": "unclear"}]
    if "more" in intents and len(setting.shown) == 1 and message.says("telling"):
        intents = intents - {"more"} | {"ask"}
    rows = places_in_list(message, setting) if setting.shown else []
    if rows and ("nth" not in message.roles or message.intent_odds["pick"] == 1):
        intents = intents - {"another", "list", "no", "do"}  # "The other one", or a bare number
    act: Act = [{"intent": _MOVES[intent]} for intent in _MOVES if intent in intents]
    act += [{"intent": action}] if action else carried
    rows += [
        {"intent": "inform", "slot": row.slot.name, "value": row.name, "row": row.key}
        for row in named_rows(message, intents, setting)
    ]
    if named := [message.profile.columns[row["slot"]].slot for row in rows if "slot" in row]:
        setting = setting._replace(table=named[0].table)
    intents = in_context(message, intents, setting, bool(rows))
    # A question about an unknown row must not be answered for another.
    if rows or not (message.ignored and intents & QUESTIONS):
        act += rows + Task(message, intents, setting, len(rows)).read()
        ignore_leftovers(message, intents, act)
    if (
        message.intent_odds["out"] > 0.4
        and act
        and all(clauses(item.get("value", "")) == {"about"} for item in act)
    ):
        return [{"intent": "unclear"}]  # A word of some description does not make it on topic.
    if message.ignored and all(
        item["intent"] in _NEED_A_SUBJECT
        or ("best" not in message.roles and clauses(item.get("value", "")) == {"pick"})
        for item in act
    ):
        act = [{"intent": "unclear"}]
    if not act and "find" in intents and (unknown := _unknown_subject(message)):
        message.ignore(unknown)
        act = [{"intent": "unclear"}]
    act += [{"intent": "ignore", "value": words} for words in message.ignored]
    return act or _without_content(message, intents, setting)


def _unknown_subject(message: Message) -> list[int]:
    """What a search with no other wish is for: "do you sell watches?", "a car in Oslo"."""
    things = [] if message.nouns else message.having("it")
    places = [
        p
        for p in message.having("other")
        if message.follows("placing", p) and not is_common(message.words[p])
    ]
    return [place for place in (*things, *places) if message.is_telling(place)][:1]


def _without_content(message: Message, intents: set[str], setting: Setting) -> Act:
    if "any" in intents:
        act = [{"intent": "inform", "slot": slot, "value": DONTCARE} for slot in setting.asked]
        return act or [{"intent": "acknowledge"}]
    if social := [{"intent": _SOCIAL[intent]} for intent in _SOCIAL if intent in intents]:
        return social
    searches = (
        "find" in intents
        and (message.nouns or message.used or "it" in message.roles)
        and not any(message.senses[p] and not message.is_padding(p) for p in message.having("col"))
    )
    return [{"intent": "find" if searches else "unclear"}]
