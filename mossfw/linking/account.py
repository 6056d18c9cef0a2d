"""Notes the words that were not used, for the reply to name."""

from mossfw.linking.message import Message
from mossfw.linking.tagger import WISHES, is_common, is_known
from mossfw.linking.wishes import SURELY_WISHED
from mossfw.schema.dialog import Act
from mossfw.schema.values import clauses
from mossfw.sheets.headers import header_words, listed


def ignore_leftovers(message: Message, intents: set[str], act: Act) -> None:
    """Note the words that look like a wish, a question or a request, and were not used."""
    if message.holds("reduced") or message.holds("totals"):
        _ignore_calculations(message)
    if "find" in intents and message.holds("placing"):
        _ignore_unknown_places(message)
    if message.holds("charged") and not _is_a_charge(act):  # "Is it extra?" is no "is there any?"
        for place in (p for p in message.content if p not in message.used):
            if message.listed(place, "charged"):
                message.ignore([place])
    if "find" in intents and message.used:
        _ignore_unknown_qualifiers(message)
    if not (unused := message.having("w", "name", "not", "ask", "best", "do")):
        return
    answered = any(item["intent"] in ("request", "describe") for item in act)
    # With nothing else understood, a doubtful wish is the likeliest thing that was meant.
    least = SURELY_WISHED if any("slot" in item for item in act) else 0.4
    left = [
        place
        for place in unused
        if not message.listed(place, "grammar")
        and not (place in message.nouns and message.follows("which", place))
        and not (message.listed(place, "trailing") and _follows_a_wish(message, place))
        and (
            message.roles[place] not in WISHES
            or message.wished[place] > least
            or _is_new(message, place)
        )
    ]
    for run in message.runs(left, message.profile.lists["in_names"]):
        role = message.roles[run[0]]
        if role == "ask":
            unmet = "ask" in intents and not answered
            told = unmet or any(map(message.is_telling, run))
        elif role == "do":
            told = "find" not in intents or not message.used
            told = told and not all(message.listed(place, "clears") for place in run)
        elif role == "best":
            # "The best" asks for no more than an offer, but "the top scorers" does.
            after = [
                p
                for p in message.having("w", "col")
                if 0 < p - run[-1] < 3 and message.is_telling(p)
            ]
            told, run = (
                bool(after) or not message.says("praise", run[0], run[-1] + 1),
                run + after[:1],
            )
        elif message.listed(run[0], "statuses") and not run[1:]:
            told = False
        else:
            told = any(map(message.is_telling, run))
        if told:
            message.ignore([run[0] - 1, *run] if message.follows("how", run[0]) else run)


def _ignore_unknown_places(message: Message) -> None:
    """Note the town of "a room in Tulsa" in a table that lacks it, but not where the user lives."""
    for place in message.having("w", "other"):
        if not message.follows("placing", place) or message.says("residing", place - 4, place):
            continue
        word, columns = message.words[place], message.profile.columns.values()
        unknown = word.isalpha() and not (message.links[place] or is_common(word))
        if (
            unknown
            and message.is_telling(place)
            and any(column.attribute.name in listed("places") for column in columns)
        ):
            later = (p for p in message.having("w") if p > place)
            message.ignore(next(message.runs([place, *later])))


def _ignore_unknown_qualifiers(message: Message) -> None:
    """Note the "slimline" of "a slimline dishwasher": a rare word right before a wished value."""
    for place in message.having("other"):
        word, after = message.words[place], place + 1
        if after in message.used and message.roles[after] == "w" and not is_common(word):
            opens = not place or message.listed(place - 1, "articles")
            if opens and word.isalpha() and len(word) > 4 and message.is_telling(place):
                message.ignore([place])


def _is_a_charge(act: Act) -> bool:
    """Whether each thing whose mere presence an act tests is a fee or the like."""
    tests = (item for item in act if item["intent"] == "verify")
    bare = (
        i["slot"] for i in tests if i["value"] in ("yes", "no") or clauses(i["value"]) == {"not"}
    )
    return all(not listed("charges").isdisjoint(header_words(slot)) for slot in bare)


def _is_new(message: Message, place: int) -> bool:
    """Whether a likely wish is a word that neither the tagger nor the table has seen."""
    word = message.words[place]
    new = word.isalpha() and not (is_known(word) or message.links[place])
    return new and not _follows_a_wish(message, place)


def _follows_a_wish(message: Message, place: int) -> bool:
    before = place - 1 - (message.words[place - 1] == "-")
    return before in message.used and message.roles[before] in WISHES


def _ignore_calculations(message: Message) -> None:
    """Note "on sale" and the "total" of a column, unless the table has a column for them."""
    for place in message.content:
        if place in message.used or message.senses[place]:
            continue
        is_sum = message.listed(place, "totals") and any(message.senses[place + 1 : place + 3])
        if is_sum or message.follows("reduced", place + 1):
            message.ignore([place])
