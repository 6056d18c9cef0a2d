"""Settles the words' roles, where the table or the language knows more than the tagger."""

from mossfw.linking.matcher import PROSE, WHOLE
from mossfw.linking.message import CLEAR, Message
from mossfw.linking.tagger import (
    BOUNDS,
    IN_NAME,
    IN_PROSE,
    IN_VALUE,
    IS_NAME,
    IS_VALUE,
    ROLES,
    WISHES,
    is_common,
)
from mossfw.text.tokens import SENTENCE_ENDS

# How likely a word must be to be a wish, by its link: the table's own words need less.
_ENOUGH = (0.5, 0.5, 0.45, 0.4, 0.35, 0.2)
_RARE = 0.15


def settle_roles(message: Message) -> None:
    odds = message.intent_odds
    if odds["out"] > 0.4 and any(_is_sought(message, place) for place in message.content):
        odds.update(out=0.3, find=0.7)
        for place in filter(message.is_telling, message.having("other", "it")):
            if message.links[place] == IS_VALUE:
                _give(message, place, "w")
    for run in message.runs(p for p in message.content if message.links[p] == IS_NAME):
        if _is_a_whole_name(message, run):
            for place in run:
                _give(message, place, "name")
    asks = max(odds["ask"], odds["compare"], odds["values"]) > 0.5
    counted = {place for amount in message.amounts for place in range(amount.start, amount.end)}
    for place in message.content:
        role = message.roles[place]
        idle = role in ("other", "it", "col") and place not in counted
        if idle and message.wished[place] > _enough(message, place):
            role = message.roles[place] = message.role_of([place], WISHES)[0]
        if wanted := _role_by_form(message, place):
            _give(message, place, wanted)
            message.wished[place] = max(message.wished[place], wanted in WISHES)
            continue
        if role == "not" and not _says_in_sentence(message, place, "negations"):
            _give(message, place, "w")
        if role == "drop" and not _says_in_sentence(
            message, place, "negations", "indifference", "replaces"
        ):
            _give(message, place, "w")
        if role in ("w", "not", "drop") and message.listed(place, "grammar"):
            message.roles[place] = role if message.links[place] == IS_VALUE else "other"
        elif asks and role in ("w", "name") and _names_a_column(message, place):
            message.roles[place] = "ask"
        elif role == "ask" and _is_only_a_value(message, place):
            message.roles[place] = "w"
        elif role in ("other", "col", "ask") and _is_any(message, place):
            _give(message, place, "drop")
        elif (
            role in BOUNDS
            and place not in counted
            and message.links[place] > IN_NAME
            and not message.listed(place, "articles")
            and not any(0 < place - p < 3 for p in counted)
        ):
            _give(message, place, "w")
        elif role == "w" and _qualifies_a_wish(message, place):
            message.roles[place] = "col"
        elif (
            role == "it"
            and message.links[place] in (IN_VALUE, IS_VALUE)
            and message.is_telling(place)
        ):
            _give(message, place, "w")  # In a shop of many things, "plants" are some of its rows.
        elif role == "best" and _is_only_a_column(message, place):
            _give(message, place, "col")
        elif role == "top" and _counts_a_column(message, place):
            _give(message, place, "eq")


def _is_a_whole_name(message: Message, run: list[int]) -> bool:
    """Whether some wished words are all of one row's long name, and so no keywords."""
    roles = {message.roles[place] for place in run}
    if (
        len(run) < 3 - ("name" in roles)
        or "w" not in roles
        or not roles.isdisjoint(("not", "drop"))
    ):
        return False
    cells = message.matcher.whole(tuple(message.terms[place] for place in run))
    return sum(len(cell.rows) for cell in cells) == 1


def _is_sought(message: Message, place: int) -> bool:
    """Whether a value is itself looked for, as in "find a museum" and not "I need French help"."""
    if message.links[place] != IS_VALUE or not message.is_telling(place):
        return False
    goes_on = place + 1 in message.content and not message.listed(place + 1, "grammar", "joints")
    return message.says("seeking", place - 4, place) and (not goes_on or place + 1 in message.nouns)


def _role_by_form(message: Message, place: int) -> str | None:
    """The role that a fixed form of words gives, whatever the tagger thinks."""
    role, words = message.roles[place], message.words
    before = place - 1 - (words[place - 1 : place] == ["-"])
    if role in WISHES and message.says("negating", before, before + 1):
        # "Non-vegetarian" may be a value of its own.
        if any(match.kind > PROSE for match in message.matches([before, place])):
            _give(message, before, "w")
            return "w"
        return "not"
    if role in WISHES and message.listed(place, "negating") and message.links[place] != IS_VALUE:
        return "other"
    if role == "not" and message.follows("there_is_no", place) and "?" in words:
        return "w"
    if role == "not" and message.precedes("needed", place):
        return "drop"
    if role == "w" and message.follows("but", place) and message.says("any", place - 3, place):
        return "not"
    if message.senses[place] and message.precedes("no_object", place):
        return "drop"
    if role == "w" and message.follows("is_not", place) and message.intent_odds["yesno"] < 0.5:
        return "not"
    if role in ("other", "col") and _is_a_labelled_value(message, place):
        return "w"
    if role in WISHES and message.follows("indifferent", place):
        return "drop"
    if role == "drop" and message.follows("not_having", place):
        return "not"
    if role in ("ask", "col") and message.is_flag(place) and message.follows("with", place):
        return "w"
    if role in ("other", "col") and _is_an_extreme(message, place):
        return "best"
    if role in ("ask", "col", "other") and _is_to_be_lacking(message, place):
        return "not" if message.follows("no", place) else "w"
    numbered = message.words[place].isdigit() and any(message.senses[max(0, place - 1) : place])
    if role == "nth" and numbered and not message.listed(place - 1, "idle", "numbering"):
        return "eq"  # "Shelf 1" is no place in a list.
    if message.follows("as", place) and message.precedes("utmost", place):
        return "best"
    if role == "col" and message.senses[place] and _is_asked_of_something(message, place):
        return "ask"
    if role == "name" and message.listed(place, "counts_one") and message.precedes("of_the", place):
        return "other"
    if role == "name" and message.links[place] < IN_NAME and message.is_flag(place):
        return "w"
    if role == "name" and not message.links[place] and message.listed(place, "harms", "harmless"):
        return "other"
    verb = place - 1 - message.listed(place - 1, "articles")
    if role == "other" and 0 <= verb == place - 2 and message.roles[verb] == "do":
        return "do" if message.is_telling(place) and not message.links[place] else None
    after_a_name = message.roles[place - 1 : place] == ["name"] and message.roles.count("ask") > 1
    if role == "ask" and after_a_name and message.links[place] == IS_VALUE:
        return "w"  # "What do the Griffon bindings go for?"
    if role in ("other", "col") and _is_an_unknown_value(message, place):
        return "w"
    return None


def _is_asked_of_something(message: Message, place: int) -> bool:
    """Whether a column's name opens the message, as in "price and weight of the lightest"."""
    end = next((p for p in range(place, len(message.words)) if message.precedes("of_the", p)), None)
    return end is not None and all(
        message.roles[p] in ("col", "ask") or not message.terms[p] for p in range(end + 1)
    )


def _is_to_be_lacking(message: Message, place: int) -> bool:
    """Whether a header's word is wished away, as in "fat free" and "no sugar,"."""
    if not (message.senses[place] and message.profile.is_header_word(message.words[place])):
        return False
    alone = message.follows("no", place) and place + 1 not in message.content
    counted = any(
        c.slot.kind == "number" and c.measure != "money" for c, _ in message.meant([place])[:1]
    )
    return counted and (alone or message.precedes("free", place))


def _is_an_extreme(message: Message, place: int) -> bool:
    """As in "with the minimum price", where no number follows and no column is called so."""
    named = any(message.senses[place + 1 : place + 2]) and not message.senses[place]
    bounded = any(0 < amount.begin - place < 5 for amount in message.amounts)
    return (
        message.follows("with_the", place)
        and message.listed(place, "least", "most")
        and named
        and not bounded
    )


def _is_a_labelled_value(message: Message, place: int) -> bool:
    """Whether a value comes soon after its column's name, as in "the colour is lilac"."""
    if message.links[place] != IS_VALUE or not message.is_telling(place):
        return False
    slots = {cell.slot for cell in message.matcher.whole((message.terms[place],))}
    before = (
        sense for senses in message.senses[max(0, place - 4) : place] for sense in senses.items()
    )
    return message.words[place].isalpha() and any(
        slot in slots and sense.weight > CLEAR for slot, sense in before
    )


def _is_an_unknown_value(message: Message, place: int) -> bool:
    """Whether a rare word stands by a column's name that has no value, as in "colour olive"."""
    word = message.words[place]
    if message.links[place] or message.intent_odds["find"] < 0.5 or is_common(word):
        return False
    columns, wishes = message.profile.columns, message.having(*WISHES)
    given = {match.slot for p in wishes for match in message.matches([p]) if match.kind > PROSE}
    return (
        word.isalpha()
        and message.is_telling(place)
        and any(
            s.weight > CLEAR and columns[slot].slot.kind == "choice" and slot not in given
            for p in (place - 1, place + 1)
            if p in message.content and message.roles[p] in ("col", "w") and not message.links[p]
            for slot, s in message.senses[p].items()
        )
    )


def _says_in_sentence(message: Message, place: int, *lists: str) -> bool:
    ends = [at for at, word in enumerate(message.words) if word in SENTENCE_ENDS]
    start = max((at for at in ends if at < place), default=0)
    # In "needs wifi but no parking" the "no" does not reach back.
    ends += [at for at in range(place, len(message.words)) if message.listed(at, "contrast")]
    end = min((at for at in ends if at > place), default=None)
    return any(message.says(name, start, end) for name in lists)


def _enough(message: Message, place: int) -> float:
    """The tagger has seen little of a rare word, so there the table counts for more."""
    rare = message.is_telling(place) and not is_common(message.words[place])
    return _ENOUGH[message.links[place]] * (
        _RARE if rare and message.links[place] > IN_PROSE else 1
    )


def _give(message: Message, place: int, role: str) -> None:
    """Move the probability of a word's role to another."""
    odds, old = message.odds[place], ROLES.index(message.roles[place])
    moved, odds[old] = odds[old], 0
    odds[ROLES.index(role)] += moved
    message.roles[place] = role


def _names_a_column(message: Message, place: int) -> bool:
    link, beside = message.links[place], message.roles[max(0, place - 1) : place + 2]
    in_a_name = message.roles[place] == "name" and (beside.count("name") > 1 or link == IN_NAME)
    clear = any(sense.weight > CLEAR for sense in message.senses[place].values())
    return clear and link < IS_NAME and not in_a_name


def _is_any(message: Message, place: int) -> bool:
    """Whether a column's name follows "any" or "don't care what", as in "from any year"."""
    senses = message.senses[place].items()
    named = {slot for slot, sense in senses if sense.weight > CLEAR and not sense.direction}
    if not named or place in message.nouns:
        return False
    lead = place - message.listed(place - 1, "determiners")
    if message.follows("careless", lead):
        return message.says("negations", lead - 4, lead)
    later = (message.senses[p] for p in message.content if p > place)
    odds = message.intent_odds
    return (
        (message.says("any", place - 1, place) or message.follows("any_other", place))
        and all(not named.isdisjoint(other) for other in later)
        and not message.is_flag(place)
        and (odds["yesno"] + odds["ask"] < 0.5 or bool(message.having("w")))
    )


def _qualifies_a_wish(message: Message, place: int) -> bool:
    """Whether a word names the column of the wish beside it, as in "blue eyes" or "size 9"."""
    senses, columns = message.senses[place].items(), message.profile.columns
    named = {
        slot
        for slot, s in senses
        if s.weight > CLEAR and not s.direction and columns[slot].slot.kind == "choice"
    }
    beside = [
        p
        for p in (place - 1, place + 1)
        if p in message.content and message.roles[p] in ("w", "not", "eq")
    ]
    if not named or message.links[place] == IS_VALUE:
        return False
    whole = any(m.kind == WHOLE for p in beside for m in message.matches(sorted((p, place))))
    unknown = place - 1 in beside and not message.links[place - 1] and message.is_telling(place - 1)
    valued = any(m.slot in named for p in beside for m in message.matches([p]))
    return not whole and (
        valued or (unknown and message.profile.is_header_word(message.words[place]))
    )


def _is_only_a_value(message: Message, place: int) -> bool:
    """Whether a word that seems asked for is a value, in a message that is about no one row."""
    odds, link = message.intent_odds, message.links[place]
    of_a_row = "name" in message.roles or message.says("pronouns")
    searches = not of_a_row or (max(odds["values"], odds["find"]) > 0.5 and link == IS_VALUE)
    return searches and link in (IN_VALUE, IS_VALUE) and message.is_telling(place)


def _is_only_a_column(message: Message, place: int) -> bool:
    senses = message.senses[place].values()
    graded = any(sense.direction for sense in senses) or message.listed(place, "most", "least")
    return (
        not graded
        and any(sense.weight > CLEAR for sense in senses)
        and not message.words[place].endswith("st")
    )


def _counts_a_column(message: Message, place: int) -> bool:
    """Whether a number is of a column, as in "3 baths", and not of rows."""
    after = message.roles[place + 1 : place + 2]
    return (
        after in (["col"], ["w"])
        and bool(message.senses[place + 1])
        and "best" not in message.roles
    )
