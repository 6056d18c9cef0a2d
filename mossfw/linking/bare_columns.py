"""Wishes that name a column and no value."""

from mossfw.linking.constraints import ANY_AMOUNT, Wish
from mossfw.linking.levels import level_meant
from mossfw.linking.message import NAMES_IT, Message
from mossfw.linking.polarity import flag_value, is_freed, presence
from mossfw.linking.profile import Column
from mossfw.linking.tagger import WISHES
from mossfw.schema.values import Value
from mossfw.sheets.headers import header_words


def about_columns(message: Message, places: list[int]) -> list[Wish]:
    """As in "with parking", "any colour" and "a light one"."""
    wishes = []
    for run in message.runs(filter(message.senses.__getitem__, places), across="-"):
        while run:
            # A column of yes and no answers "in stock" better than a count does.
            meant = message.meant(run)
            column = max(
                meant,
                key=lambda p: p[1] + 0.3 * (p[0].slot.kind == "flag") + _is_demand(message, p[0]),
            )[0]
            own = [place for place in run if column.slot.name in message.senses[place]]
            run = [place for place in run if place not in own]
            wished = any(message.roles[place] in WISHES for place in own)
            role = message.role_of(own, WISHES if wished else ("w", "not"))[0]
            if message.roles[own[0] - 1] in ("not", "drop") and message.is_padding(own[0] - 1):
                role = message.roles[own[0] - 1]  # It holds for all of "free parking".
            role = "not" if role == "drop" and _is_demand(message, column) else role
            value = "" if role == "drop" else _bare_value(message, column, own, role == "not")
            if _is_lacked_by_the_user(message, column, own[0]):
                message.used.update(own)
            elif value is not None:
                # "Without parking" is a value of its own, and no exclusion.
                wishes.append(Wish(column.slot, value, role if not value else "w", own[0], own[-1]))
                message.used.update(own)
    return wishes


def _is_lacked_by_the_user(message: Message, column: Column, place: int) -> bool:
    """Who has no children does not ask for what is unsuitable for them."""
    suits = not message.profile.lists["suiting"].isdisjoint(header_words(column.slot.column))
    return suits and message.follows("not_having", place) and message.says("we", place - 3, place)


def _is_demand(message: Message, column: Column) -> bool:
    """Whether "needs no permit" is said of the rows, since a column says what they require."""
    demands = message.profile.lists["demands"]
    return (
        column.slot.kind == "flag"
        and message.says("demands")
        and not demands.isdisjoint(header_words(column.slot.column))
    )


def _bare_value(message: Message, column: Column, places: list[int], negated: bool) -> Value | None:
    senses = [message.senses[place][column.slot.name] for place in places]
    direction = next((sense.direction for sense in senses if sense.direction), 0)
    if max(sense.weight for sense in senses) < NAMES_IT:
        return None
    if column.slot.kind == "flag":
        return flag_value(message, column, places, negated != (direction < 0))
    if level := level_meant(message, column, places[0]):
        return level
    if not direction and (present := presence(message, column, places, negated)):
        return present
    if column.measure == "score" and all(map(message.is_soft, places)):
        return None  # "A good one" is no request for the very best.
    if column.slot.kind == "number" and direction and is_freed(message, places):
        return {"max": 0}
    if column.range and direction:
        return {"pick": "highest" if negated != (direction > 0) else "lowest"}
    counted = any(
        0 <= places[0] - amount.stop < 2
        or (
            0 < amount.begin - places[-1] < 7
            and column.slot.name in message.senses[amount.stop - 1]
        )
        for amount in message.amounts
        # Neither number of "is the first one in stock?" says how many.
        if message.roles[amount.start] not in ("nth", "other")
    )
    may_lack = column.range and (column.range.lowest <= 0 or column.attribute.name == "stock")
    if column.slot.kind == "number" and may_lack and not counted and column.measure != "score":
        negated = negated or message.follows("no", places[0])
        lacks = message.says("lacking", places[0] - 2, places[-1] + 1)
        return {"max": 0} if negated ^ lacks ^ is_freed(message, places) else ANY_AMOUNT
    return None
