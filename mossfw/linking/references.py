"""What a message says of the rows that were shown, and of the order in which to show them."""

from mossfw.linking.message import Message
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import IS_VALUE
from mossfw.schema.dialog import Act

_ENDS = ("most", "least", "smallest")


def settle_order(message: Message) -> None:
    """Mark the word that orders "high to low" and "sorted by price", which ask for a list."""
    if not (message.says("range") or message.holds("sorting")):
        return
    marked = []

    def is_an_end(place: int) -> bool:
        graded = any(sense.direction for sense in message.senses[place].values())
        return graded or message.listed(place, *_ENDS)

    valued = any(is_an_end(place) for place in message.content if message.links[place] == IS_VALUE)
    for place in () if valued else message.content:
        spanned = place + 2 in message.content and message.listed(place + 1, "range")
        if (
            spanned
            and not message.listed(place + 1, "pairs")
            and is_an_end(place)
            and is_an_end(place + 2)
        ):
            message.recast([place, place + 2], "other")
            marked = [] if "best" in message.roles[:place] else [place]
    if not marked and "best" not in message.roles:
        marked = [p for p in message.content if message.follows("sorting", p) and message.senses[p]]
    if marked:
        message.recast(marked, "best")
        message.intent_odds.update(list=1, find=0, ask=0)


def places_in_list(message: Message, setting: Setting) -> Act:
    """References to what was shown, as in "the second one". The last is -1."""
    rest = [p for p in message.content if not message.listed(p, "numbering", "no", "closing")]
    bare = len(rest) == 1 and message.words[rest[0]].isdecimal() and not setting.acting
    if bare and message.amounts and message.amounts[0].number in setting.listed:
        message.recast(rest, "nth")
        message.intent_odds.update(dict.fromkeys(message.intent_odds, 0), pick=1)
    act: Act = []
    for amount in message.amounts:  # "The first two"
        if message.follows("the_first", amount.begin) and amount.number in range(2, 6):
            if not setting.listed:
                message.recast([amount.begin - 1], "other")
                message.recast([amount.start], "top")
                return []
            message.used.update([amount.begin - 1, amount.start])
            return [
                {"intent": "nth", "value": str(n)} for n in setting.listed[: int(amount.number)]
            ]
    if setting.other and message.holds("the_other"):
        act.append({"intent": "nth", "value": str(setting.other)})
    for place in (p for p in message.having("nth") if message.roles[p + 1 : p + 2] != ["best"]):
        word, ordinals = message.words[place], message.profile.ordinals
        number = next((amount.number for amount in message.amounts if amount.start == place), 0)
        number = ordinals.index(word) + 1 if word in ordinals else number
        if message.follows("not_the", place):  # A place cannot be ruled out.
            message.ignore([place - 2, place])
        elif number := -1 if message.listed(place, "last") else int(number):
            act.append({"intent": "nth", "value": str(number)})
        message.used.add(place)
    return act
