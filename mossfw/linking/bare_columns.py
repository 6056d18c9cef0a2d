"""Wishes that name a column and no value."""

from mossfw.linking.constraints import ANY_AMOUNT, Wish
from mossfw.linking.levels import level_meant
from mossfw.linking.message import NAMES_IT, Message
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
            if value is not None:
                # "Without parking" is a value of its own, and no exclusion.
                wishes.append(Wish(column.slot, value, role if not value else "w", own[0], own[-1]))
                message.used.update(own)
    return wishes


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
    lacking = message.says("lacking", places[0] - 2, places[-1] + 1)
    lacking = lacking and not (negated and message.says("negating", places[0] - 2, places[0]))
    header = header_words(column.slot.column)
    after = places[-1] + 1 + (message.words[places[-1] + 1 : places[-1] + 2] == ["-"])
    freed = message.says("free", after, after + 1) and "free" not in header
    message.used.update([after] if freed else ())
    if column.slot.kind == "flag":
        # "In stock" is a no to a column called "out of stock".
        named = message.profile.lists["lacking"].intersection(header)
        # So is "pet friendly" to "toxic to pets", and "nut free" to "nuts".
        harms = not message.profile.lists["harms"].isdisjoint(header)
        if opposed := (harms and not message.says("harms")) or freed:
            message.used.update([after] if message.says("harmless", after, after + 1) else ())
        flipped = negated ^ (lacking != bool(named)) ^ (direction < 0) ^ opposed
        return "no" if flipped else "yes"
    if level := level_meant(message, column, places[0]):
        return level
    if column.measure == "score" and all(map(message.is_soft, places)):
        return None  # "A good one" is no request for the very best.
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
        return {"max": 0} if negated ^ lacking ^ freed else ANY_AMOUNT
    return None
