"""Whom a thing is for, as in "my son is 7" or "for my wife", and the rows that suit them."""

import math
import re

from mossfw.db.words import Cell
from mossfw.linking.amounts import Amount
from mossfw.linking.constraints import Wish
from mossfw.linking.message import Message
from mossfw.linking.profile import Column
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import BOUNDS
from mossfw.schema.values import Value
from mossfw.sheets.headers import header_words
from mossfw.text.tokens import tokenize

_OLDEST, _MOST_GROUPS = 110, 40


def ages(message: Message, setting: Setting) -> list[Wish]:
    if not message.amounts or message.held.isdisjoint(("aged", "is_aged")):
        return []
    wishes = []
    for amount in (amount for amount in message.amounts if _is_an_age(message, amount)):
        last = amount.stop - 1 + message.follows("aged", amount.stop + 1)
        columns = message.profile.of_table(setting.table)
        found = [(c, v) for c in columns if (v := _suited(message, c, amount.number)) is not None]
        if found and all(value for _, value in found):
            message.used.update(range(amount.begin, last + 1))
            wishes += [Wish(column.slot, value, "w", amount.begin, last) for column, value in found]
        elif found or (not amount.units and message.roles[amount.start] in BOUNDS):
            message.ignore_amount(amount)
    return wishes


def recipients(message: Message, setting: Setting, wishes: list[Wish]) -> list[Wish]:
    """The department of "for my husband", in a table that has both men's and women's."""
    if message.held.isdisjoint(("for_my", "for_me")):
        return []
    men, women, both = (_department(message, name) for name in ("mens", "womens", "unisex"))
    if not (men and women) or any(wish.slot.name == men.slot for wish in wishes):
        return []
    slot = message.profile.columns[men.slot].slot
    for place in (p for p in message.content if message.follows("for_my", p)):
        if message.listed(place, "mens", "womens") and place not in message.used:
            own = men if message.listed(place, "mens") else women
            texts = [cell.text for cell in (own, both) if cell and cell.slot == slot.name]
            message.used.add(place)
            return [Wish(slot, texts if texts[1:] else texts[0], "w", place, place)]
    # "And some sandals for me" turns from whoever the last ones were for.
    turns = message.holds("for_me") and message.listed(0, "pairs") and slot.name in setting.state
    return [Wish(slot, "", "drop", 0, 0)] if turns else []


def _department(message: Message, name: str) -> Cell | None:
    phrases = map(message.profile.phrase, sorted(message.profile.lists[f"{name}_department"]))
    cells = (cell for phrase in phrases for cell in message.matcher.whole(phrase))
    return next((cell for cell in cells if not message.profile.is_name(cell.slot)), None)


def _is_an_age(message: Message, amount: Amount) -> bool:
    """A "12 year old whisky" and "I'm 6 foot" are not."""
    if amount.kind != "number" or amount.number % 1 or amount.number > _OLDEST or amount.people:
        return False
    stated = message.follows("is_aged", amount.begin)
    if not amount.units:
        ends = amount.stop not in message.content or message.listed(amount.stop, "grammar")
        return (
            stated and ends and message.words[amount.stop : amount.stop + 1] not in (["'"], ["-"])
        )
    if not (message.follows("aged", amount.stop + 1) and message.profile.year[0] in amount.units):
        return False
    after = amount.stop + 1
    if message.says("persons", after, after + 1):
        return True
    bare = after not in message.content or message.listed(after, "grammar", "which", "who")
    return stated or (bare and message.follows("has_one_aged", amount.begin))


def _suited(message: Message, column: Column, age: float) -> Value | None:
    """What the column must hold, which may be nothing. None if it does not say whom rows suit."""
    slot, lists = column.slot, message.profile.lists
    named = not lists["ages"].isdisjoint(header_words(slot.column))
    if slot.kind == "number" and named and (column.end or column.attribute.name == "minimum_age"):
        return {"min" if column.end == "max" else "max": int(age)}
    values = message.profile.knowledge.values.get(slot.name, {})
    if slot.kind != "choice" or len(values) > _MOST_GROUPS:
        return None
    table = message.profile.knowledge.tables[slot.table or ""]
    spans = {
        str(text): _span(message, str(text), named) for text in table.filter().tally(slot.name)
    }
    known = {text: span for text, span in spans.items() if span}
    # Young and Adult animals are the rows' own ages.
    if len(known) < 2 or 4 * len(known) < 3 * len(spans) or _is_the_rows_own(column, known):
        return None
    return [text for text, (low, high) in known.items() if low <= age <= high]


def _is_the_rows_own(column: Column, spans: dict[str, tuple[float, float]]) -> bool:
    return column.attribute.name == "age" and not any(re.search(r"\d", text) for text in spans)


def _span(message: Message, text: str, named: bool) -> tuple[float, float] | None:
    """The years of "5-12", "16+", "Under 5s" or "Teens". Numbers need a header that says so."""
    words = tokenize(text)
    numbers = [int(word) for word in words if word.isdecimal()]
    lists = message.profile.lists
    if not numbers:
        stages = message.profile.knowledge.language["linking"].get("life_stages", {})
        spans = [stages[stem] for word in words if (stem := word.removesuffix("s")) in stages]
        return (min(s[0] for s in spans), max(s[1] for s in spans)) if spans else None
    units = (unit for word in words for unit in message.profile.units.named(word))
    if not named or any(unit not in message.profile.year for unit in units):
        return None
    if len(numbers) == 2:
        return numbers[0], numbers[1]
    if not lists["or_le"].isdisjoint(words):
        return 0, numbers[0] - (words[0] in lists["or_le"])
    open_ended = not (lists["plus"] | lists["or_ge"]).isdisjoint(words)
    return (numbers[0], math.inf) if open_ended else None
