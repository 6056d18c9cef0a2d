"""Which amounts of a message constrain something, and in which direction."""

from collections.abc import Iterator
from typing import NamedTuple

from mossfw.linking.amounts import Amount
from mossfw.linking.message import Message
from mossfw.linking.tagger import BOUNDS, IS_VALUE, WISHES


class Bound(NamedTuple):
    amount: Amount
    operator: str


def bound_groups(message: Message) -> Iterator[list[Bound]]:
    """The amounts that constrain something. The two ends of a range come together."""
    group: list[Bound] = []
    for bound in filter(None, (_bound(message, amount) for amount in message.amounts)):
        if len(group) == 1 and (pair := _pair(message, group[0], bound)):
            group = pair
            continue
        yield from [group] if group else []
        group = [bound]
    yield from [group] if group else []


def _bound(message: Message, amount: Amount) -> Bound | None:
    places = range(amount.start, amount.end)
    if not message.used.isdisjoint(places):
        return None
    if message.says("ordinal_endings", amount.end, amount.end + 1) and amount.kind == "number":
        return None  # "For a 21st birthday"
    if message.precedes("of_them", amount.end - 1) and not amount.people:
        return None  # "Two of them" says how many, and of no column.
    if amount.period is not None:
        return Bound(amount, "eq")
    if amount.units and not amount.is_money and message.precedes("useless", amount.stop - 1):
        message.recast(places, "not")
        return Bound(amount, "eq")
    if amount.kind == "number" and not amount.units and message.follows("groups", amount.begin):
        amount = amount._replace(people=True)
    role = message.role_of(places, (*BOUNDS, *WISHES, "other", "top", "nth", "it"))[0]
    stated = message.role_odds(places, BOUNDS)
    # A number that is a whole cell, such as a ZIP code, is seldom idle, and nor is one with a unit.
    sure = message.links[amount.start] == IS_VALUE and len(message.words[amount.start]) > 4
    sure = sure or (message.links[amount.start] == IS_VALUE and is_a_size(message, amount))
    if message.follows("either", amount.begin) and message.links[amount.start] == IS_VALUE:
        sure = sure or message.roles[amount.begin - 2] == "eq"  # The 10 of "a 9 or 10"
    sure = sure or (message.holds("of_us") and amount.people and bool(message.profile.people))
    sure = sure or (amount.people and message.intent_odds["do"] > 0.5)
    rated = message.says("plus", amount.stop, amount.stop + 1) and any(
        message.senses[amount.stop + 1 : amount.stop + 2]
    )
    # In "a one night stay" the "one" is no pronoun.
    counted = amount.units and amount.begin and message.listed(amount.begin - 1, "articles")
    labelled = message.roles[amount.begin - 1 : amount.begin] == ["col"] and role == "other"
    labelled = labelled and not message.listed(amount.start, "grammar", "articles")
    sure = sure or (labelled and bool(message.senses[amount.begin - 1]))
    sure = sure or (
        bool(amount.units)
        and not amount.is_money
        and (message.roles[amount.stop - 1] == "col" or amount.stop in message.nouns)
    )
    sure = sure or rated or bool(counted and message.intent_odds["find"] > 0.5)
    marked = amount.units or amount.multiplier > 1 or amount.years
    if message.listed(amount.start, "grammar", "articles") and not sure:  # "One", "an hour"
        stated += message.says("either", amount.stop, amount.stop + 1)
        if stated < (0.3 if marked else 0.5) or message.says(
            "partitive", amount.end, amount.end + 1
        ):
            return None
    elif role not in (*BOUNDS, "w", "not") and not sure and stated < (0.15 if marked else 0.4):
        return None
    plain = stated < 0.3 and (sure or role in ("w", "not"))
    operator = "eq" if plain else message.role_of(places, BOUNDS)[0]
    roughly = message.says("roughly", amount.begin - 1, amount.stop + 3)
    if operator == "near" and (not roughly or message.follows("proposing", amount.begin)):
        operator = "eq"
    if amount.years and message.follows("in", amount.begin):
        operator = "eq"
    if amount.kind == "time" and message.follows("at", amount.begin) and operator[0] == "l":
        operator = "eq"
    operator = _after_a_columns_name(message, amount, operator) or operator
    stated_operator = _stated_operator(message, amount) or operator
    return Bound(amount, operator if stated_operator[0] == operator[0] else stated_operator)


def _after_a_columns_name(message: Message, amount: Amount, operator: str) -> str | None:
    """A "rating of 4" is not under 4, and a "price of 40" is a budget."""
    named = amount.begin - 2
    if named < 0 or not message.follows("partitive", amount.begin):
        return None
    if message.says("min", named - 1, named + 1) or message.says("max", named - 1, named + 1):
        return None
    for column, _ in message.meant([named])[:1]:
        if column.attribute.name == "price":
            return "le" if operator in ("ge", "gt") and not message.says("range") else None
        return "eq" if operator in ("lt", "gt") and column.measure != "money" else None
    return None


def is_a_size(message: Message, amount: Amount) -> bool:
    """As in "boots, I'm a 9"."""
    ends = amount.end not in message.content
    return ends and not amount.units and message.follows("sizing", amount.begin)


def _stated_operator(message: Message, amount: Amount) -> str | None:
    """The direction of "min 4", "4 plus", "21 or younger" and "4 stars and up"."""
    for operator in ("le", "ge"):
        # The "min" of "30 min 4 people" is a unit.
        unit = any(other.stop == amount.begin for other in message.amounts)
        if message.follows(f"at_{operator}", amount.begin) and not unit:
            return operator
        if message.precedes(f"too_{operator[0]}t", amount.stop - 1):
            return operator[0] + "t"
        if message.follows(f"past_{operator}", amount.begin) and not message.says("reversing"):
            return operator[0] + "t"
    after = amount.stop + (message.roles[amount.stop : amount.stop + 1] == ["col"])
    if any(0 < other.begin - amount.stop < 4 for other in message.amounts):
        return None
    if message.says("plus", amount.stop, amount.stop + 1) and not amount.units:
        return "ge"
    if not message.says("pairs", after, after + 1) or message.says("than", after + 2, after + 3):
        return None
    return next((o for o in ("le", "ge") if message.says(f"or_{o}", after + 1, after + 2)), None)


def _pair(message: Message, first: Bound, second: Bound) -> list[Bound] | None:
    """A range or two alternatives, which share a unit and a multiplier: "5 to 7 thousand"."""
    low, high, joint = first.amount, second.amount, first.amount.stop
    if (
        high.begin != joint + 1
        or low.kind != high.kind
        or message.follows("given_up", low.begin)
        or (low.period, high.period) != (None, None)
    ):
        return None
    # The tagger may take the 1 of "1 or 2" for the start of a range.
    exact = first.operator == "eq" or _stated_operator(message, low) is None
    either = message.listed(joint, "either") and exact and second.operator == "eq"
    opens = first.operator[0] == "g" or (
        (first.operator[0] != "l" or low.number < high.number)
        and not message.listed(joint, "pairs")
    )
    if not (either or (opens and message.listed(joint, "range"))):
        return None
    if low.multiplier == 1 and low.number * high.multiplier <= high.number:
        low = low._replace(number=low.number * high.multiplier, multiplier=high.multiplier)
    return [
        Bound(low._replace(units=low.units or high.units), "eq" if either else "ge"),
        Bound(high._replace(units=high.units or low.units), "eq" if either else "le"),
    ]
