"""Tells when a number is of something that the table lacks, such as an age or a count of ports."""

from mossfw.linking.amounts import Amount
from mossfw.linking.matcher import WHOLE, Match
from mossfw.linking.message import Message
from mossfw.linking.profile import Column

_SIZES = frozenset(["length", "data", "volume", "mass"])
_RECENT_YEARS = range(1990, 2040)


def is_a_quantity_to_buy(message: Message, amount: Amount) -> bool:
    """As in "2 kettles under 50" and "3 pairs of socks"."""
    if amount.units or amount.years or not 1 < amount.number < 13:
        return False
    before = message.senses[amount.begin - 1] if amount.begin else {}
    led = before or (amount.begin and message.roles[amount.begin - 1] in ("w", "name"))
    plural = amount.stop in message.nouns and message.words[amount.stop][-1] == "s"
    counts = plural and not any(c.range for c, _ in message.meant([amount.stop]))
    return not led and (counts or message.precedes("packs", amount.stop - 1))


def cannot_bound(message: Message, amount: Amount, column: Column, pointed: bool) -> bool:
    """Whether the words around an amount rule out a column.

    `pointed` says that a word or the conversation points at the column.
    """
    attribute, kinds = column.attribute.name, {unit.kind for unit in amount.units}
    if "length" in kinds and message.precedes("away", amount.stop - 1):
        return attribute != "distance" and not (pointed and not attribute)
    if attribute == "price" and _is_an_instalment(message, amount, column):
        return True
    counted = "".join(message.words[amount.stop : amount.stop + 1])
    several = counted[-1:] == "s" and counted[:-1] in message.profile.lists["portions"]
    if several and column.measure == "money" and not amount.units:
        return True  # "2 tickets" is no ticket price.
    if pointed:
        return False
    if attribute == "stock" or (
        column.scale > 1 and amount.multiplier == 1 and amount.number < 100
    ):
        return not amount.units
    if message.follows("aged", amount.stop + 1):
        return not (attribute == "age" or column.holds_years)
    if kinds == {"percent"}:
        return column.measure not in ("", "percent", "score")
    is_a_year = amount.number in _RECENT_YEARS and amount.number % 50 and not amount.units
    if is_a_year and message.follows("dated_by", amount.begin):
        return column.measure == "money"
    return amount.people or message.words[amount.begin - 1 : amount.begin] == ["/"]  # "205/55"


def _is_an_instalment(message: Message, amount: Amount, column: Column) -> bool:
    """As "250 a month" is, where the cheapest row costs thousands."""
    per = message.says("per", amount.stop, amount.stop + 1)
    units = message.profile.units.starting(message.words[amount.stop + 1 : amount.stop + 2])[0]
    below = column.range is not None and 2 * amount.number < column.range.lowest * column.scale
    return per and below and any(unit.kind == "time" for unit in units)


def stray_amount(message: Message, places: list[int], match: Match) -> Amount | None:
    """The amount whose bare number met a cell by chance, as "2 ports" meets "2 in 1"."""
    amount = next((a for a in message.amounts if a.start <= places[0] < a.end), None)
    if amount is None or places[1:] or len(message.words[places[0]]) > 2:
        return None
    if message.hints(amount.start, amount.start).get(match.slot, 0) > 0.3:
        return None
    sized = any(unit.kind in _SIZES for unit in amount.units)
    if places[0] > amount.start:  # The "k" of "10k"
        return amount
    if amount.people or amount.kind != "number" or (amount.units and not sized):
        return amount
    after = amount.stop
    counts = after in message.content and message.is_telling(after) and not amount.units
    named = amount.begin > 0 and message.roles[amount.begin - 1] == "name"
    return amount if counts and match.kind < WHOLE and not named else None
