"""Settles the words' roles, where the table or the language knows more than the tagger."""

from mossfw.linking.forms import role_by_form
from mossfw.linking.matcher import WHOLE
from mossfw.linking.message import CLEAR, Message
from mossfw.linking.profile import Sense
from mossfw.linking.strays import is_a_quantity_to_buy
from mossfw.linking.tagger import (
    BOUNDS,
    IN_NAME,
    IN_VALUE,
    IS_NAME,
    IS_VALUE,
    WISHES,
    is_common,
    is_known,
)
from mossfw.text.tokens import SENTENCE_ENDS

# How likely a word must be to be a wish, by its link: the table's own words need less.
_ENOUGH = (0.5, 0.5, 0.45, 0.4, 0.35, 0.2)
_ENOUGH_IF_RARE = (0.5, 0.5, 0.015, 0.015, 0.015, 0.004)
_GRADERS = ("most", "least", "smallest", "largest", "praise")
_TERSE = 5
_LEAST = min(*_ENOUGH, *_ENOUGH_IF_RARE)


def settle_roles(message: Message) -> None:
    odds = message.intent_odds
    seeks = message.nouns and message.says("seeking")
    if seeks and all(  # "Find me a laptop"
        p in message.nouns or message.listed(p, "grammar", "seeking") for p in message.content
    ):
        odds.update(out=0, find=1)
    if odds["out"] > 0.4 and any(_is_sought(message, place) for place in message.content):
        odds.update(out=0.3, find=0.7)
        for place in filter(message.is_telling, message.having("other", "it")):
            if message.links[place] == IS_VALUE or len(message.content) == 1:
                message.give(place, "w")
    if not message.matcher.substances.isdisjoint(message.terms) and message.profile.is_of_food:
        _settle_food(message)
    if len(message.content) <= _TERSE:
        _settle_terse(message)
    _settle_numbered(message)
    _settle_headers(message)
    named = (
        [p for p in message.content if _is_in_a_name(message, p)]
        if IS_NAME in message.links
        else []
    )
    for run in message.runs(named):
        if _is_a_whole_name(message, run):
            for place in run:
                message.give(place, "name")
    if not message.profile.knowledge.domain.name_slot:  # Rows are then told by their cells.
        for place in message.having("name"):
            message.give(place, "eq" if message.words[place][0].isdigit() else "w")
    asks = max(odds["ask"], odds["compare"], odds["values"]) > 0.5
    counted = {place for amount in message.amounts for place in range(amount.start, amount.end)}
    for place in message.content:
        role = message.roles[place]
        if role == "other" and _is_idle(message, place):
            continue
        idle = role in ("other", "it", "col") and place not in counted
        if idle and (wished := message.wished[place]) > _LEAST and wished > _enough(message, place):
            role = message.roles[place] = message.role_of([place], WISHES)[0]
        if wanted := role_by_form(message, place):
            message.give(place, wanted)
            message.wished[place] = max(message.wished[place], wanted in WISHES)
            continue
        if role == "not" and not _says_in_sentence(message, place, "negations"):
            message.give(place, "w")
        if role == "drop" and not _says_in_sentence(
            message, place, "negations", "indifference", "replaces"
        ):
            message.give(place, "w")
        if role in ("w", "not", "drop") and message.listed(place, "grammar"):
            message.roles[place] = role if message.links[place] == IS_VALUE else "other"
        elif asks and role in ("w", "name") and _names_a_column(message, place):
            message.roles[place] = "ask"
        elif role == "ask" and _is_only_a_value(message, place):
            message.roles[place] = "w"
        elif role in ("ask", "best", "nth") and _is_only_in_cells(message, place):
            message.recast([place], "w")
        elif role in ("other", "col", "ask") and _is_any(message, place):
            message.give(place, "drop")
        elif (
            role in BOUNDS
            and place not in counted
            and message.links[place] > IN_NAME
            and not message.listed(place, "articles")
            and not any(0 < place - p < 3 for p in counted)
        ):
            message.give(place, "w")
        elif role == "w" and message.senses[place] and _qualifies_a_wish(message, place):
            message.roles[place] = "col"
        elif (
            role == "it"
            and message.links[place] in (IN_VALUE, IS_VALUE)
            and message.is_telling(place)
        ):
            message.give(place, "w")  # In a shop of many things, "plants" are some of its rows.
        elif role == "best" and _is_only_a_column(message, place):
            message.give(place, "col")
        elif role in ("eq", "w") and place in counted and _counts_rows(message, place):
            message.give(place, "top")
        elif role == "top" and _counts_a_column(message, place):
            message.give(place, "eq")
    if "not" in message.roles and message.holds("either"):
        _settle_refused_list(message)
    for amount in message.amounts:
        if message.roles[amount.start] in ("eq", "w") and is_a_quantity_to_buy(message, amount):
            message.used.update(range(amount.start, amount.end))
    if message.holds("in_stock") or message.holds("stocking"):
        _settle_stock(message)
    if message.holds("reduced"):
        _settle_sale(message)


def _settle_terse(message: Message) -> None:
    """ "That's too much" asks for a lower price, and "small engine" asks no question."""
    odds, columns = message.intent_odds, message.profile.columns
    rest = [place for place in message.content if not message.listed(place, "grammar")]
    if not rest or message.amounts or message.says("auxiliaries", 0, 1):
        return
    if message.follows("too_dear", rest[-1] + 1) and not any(
        message.links[p] > IN_NAME for p in rest
    ):
        for column in message.profile.by_interest[:1]:
            if column.measure == "money" and column.range:
                direction = 1 if message.follows("excess", rest[-1]) else -1  # "Too" reverses it.
                message.senses[rest[-1]] = {column.slot.name: Sense(1, direction)}
                message.recast(rest[-1:], "best")
                odds.update(dict.fromkeys(odds, 0), find=1)
    elif (
        message.content == [0, 1]
        and message.roles[:2] == ["ask", "ask"]
        and "?" not in message.words
    ):
        graded = (slot for slot, sense in message.senses[0].items() if sense.direction)
        if any(slot in message.senses[1] and columns[slot].range for slot in graded):
            message.recast([0, 1], "w")
            odds.update(ask=0, find=1)


def _settle_food(message: Message) -> None:
    """To a table that says what is in its food, "seafood" and "a milk allergy" are on topic."""
    if len(message.content) == 1:
        message.recast(message.content, "w")
        message.intent_odds.update(out=0, find=1)
    elif not message.held.isdisjoint(("allergy", "allergic_to", "allergic")):
        message.intent_odds.update(out=0)


def _settle_numbered(message: Message) -> None:
    """Names that end in a number: "Symphony no 5" excludes nothing, and "i20" has no pronoun."""
    for amount in (a for a in message.amounts if a.start and message.links[a.start] >= IS_NAME):
        pair = [amount.start - 1, amount.start]
        if all(message.roles[p] == "other" for p in pair) and message.touches_next(pair[0]):
            message.recast(pair if pair[0] in message.content else (), "w")
    for amount in message.amounts if message.holds("no") else ():
        sign = amount.start - 1 - (message.words[amount.start - 1] == ".")
        counts = amount.units or message.roles[amount.end : amount.end + 1] in (["col"], ["not"])
        led = sign - 1 in message.content and message.is_telling(sign - 1)
        if led and message.listed(sign, "no") and message.roles[amount.start] == "not":
            message.recast(() if counts else (sign - 1, sign, amount.start), "name")


def _settle_refused_list(message: Message) -> None:
    """The "no" of "no red, blue or green" holds to the end of the list."""
    for run in message.runs(message.having("not", "w"), (",", *message.profile.lists["either"])):
        refused = [place for place in run if message.roles[place] == "not"]
        last = max((place for place in run if message.follows("either", place)), default=0)
        # "Not red, blue or green" is as likely to ask for the last two.
        if refused and not message.follows("not", refused[0]):
            message.recast((place for place in run if refused[0] < place <= last), "not")


def _settle_headers(message: Message) -> None:
    """The "out" of a column called "out of state fee" takes nothing away."""
    for run in message.runs(sorted(message.spelled), message.profile.lists["partitive"]):
        denies = any(message.roles[p] in ("not", "drop") for p in run[1:])
        if denies and message.listed(run[0], "negations") and not message.is_flag(run[-1]):
            message.recast(run, "col")


def _is_idle(message: Message, place: int) -> bool:
    """Whether a word is plain grammar, which no rule gives a role."""
    unlinked = message.links[place] < IS_VALUE and not message.senses[place]
    return unlinked and message.wished[place] < 0.01 and message.listed(place, "grammar")


def _is_in_a_name(message: Message, place: int) -> bool:
    """A name's last word may be a value too, as in "Whistler Kettle"."""
    ends = message.links[place] == IS_VALUE and place > 0 and message.links[place - 1] == IS_NAME
    pair = ends and message.matcher.whole((message.terms[place - 1], message.terms[place]))
    return message.links[place] == IS_NAME or bool(pair)


def _is_a_whole_name(message: Message, run: list[int]) -> bool:
    """Whether some wished words are all of one row's long name, and so no keywords."""
    roles = {message.roles[place] for place in run}
    if "w" not in roles or not roles.isdisjoint(("not", "drop")):
        return False
    phrase = tuple(message.terms[place] for place in run)
    if sum(len(cell.rows) for cell in message.matcher.whole(phrase)) != 1:
        return False
    rest = (p for p in message.content if p not in run and not message.listed(p, "grammar"))
    return len(run) >= 3 - ("name" in roles) or (
        message.words[-1][-1] != "s"
        and not any(
            message.links[p] or message.senses[p] or message.roles[p] != "other" for p in rest
        )
        and message.matcher.rows_with(phrase) == 1
    )


def _is_sought(message: Message, place: int) -> bool:
    """Whether a value is itself looked for, as in "find a museum" and not "I need French help"."""
    link, alone = message.links[place], len(message.content) <= 2
    if link < (IN_NAME if alone or message.roles[place] == "w" else IS_VALUE):
        return False
    if alone or not message.is_telling(place):
        return message.is_telling(place) and not is_common(message.words[place])
    goes_on = place + 1 in message.content and not message.listed(place + 1, "grammar", "joints")
    return message.says("seeking", place - 4, place) and (not goes_on or place + 1 in message.nouns)


def _says_in_sentence(message: Message, place: int, *lists: str) -> bool:
    ends = [at for at, word in enumerate(message.words) if word in SENTENCE_ENDS]
    start = max((at for at in ends if at < place), default=0)
    # In "needs wifi but no parking" the "no" does not reach back.
    ends += [at for at in range(place, len(message.words)) if message.listed(at, "contrast")]
    end = min((at for at in ends if at > place), default=None)
    return any(message.says(name, start, end) for name in lists)


def _enough(message: Message, place: int) -> float:
    """The tagger has seen little of a rare word, so there the table counts for more."""
    rare = (
        message.is_telling(place)
        and not is_common(message.words[place])
        and len(message.words[place]) > 2
    )
    rare = (
        rare and not message.listed(place, "grammar") and not message.words[place].endswith("ing")
    )
    return (_ENOUGH_IF_RARE if rare else _ENOUGH)[message.links[place]]


def _names_a_column(message: Message, place: int) -> bool:
    link, beside = message.links[place], message.roles[max(0, place - 1) : place + 2]
    in_a_name = (
        message.roles[place] == "name" and link and (beside.count("name") > 1 or link == IN_NAME)
    )
    clear = any(sense.weight > CLEAR for sense in message.senses[place].values())
    return clear and link < IS_NAME and not in_a_name


def _is_any(message: Message, place: int) -> bool:
    """Whether a column's name follows "any" or "don't care what", as in "from any year"."""
    if message.held.isdisjoint(("careless", "any", "any_other")):
        return False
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
    # "Which Acme do you have?" asks for no column.
    named = link == IN_NAME and message.follows("which", place) and not of_a_row
    named = named and not is_known(message.words[place])
    return searches and (named or link in (IN_VALUE, IS_VALUE)) and message.is_telling(place)


def _is_only_in_cells(message: Message, place: int) -> bool:
    """Whether a word of the table's cells was taken for a question, an order or a position."""
    if message.links[place] < IN_NAME or message.senses[place] or not message.is_telling(place):
        return False
    if message.roles[place] == "nth":
        counts = any(amount.start <= place < amount.stop for amount in message.amounts)
        return not (counts or message.listed(place, "ordinals", "last", "positions"))
    return len(message.content) <= 2 and not (
        message.holds("asking") or message.says("auxiliaries") or message.listed(place, *_GRADERS)
    )


def _is_only_a_column(message: Message, place: int) -> bool:
    senses = message.senses[place].values()
    graded = any(sense.direction for sense in senses) or message.listed(place, "most", "least")
    return (
        not graded
        and any(sense.weight > CLEAR for sense in senses)
        and not message.words[place].endswith("st")
    )


def _counts_rows(message: Message, place: int) -> bool:
    """Whether a number says how many to list, as in "3 flavours with the least sugar"."""
    if "best" not in message.roles[place:] or place + 1 not in message.content:
        return False
    named = place + 1 in message.nouns or any(
        map(message.profile.is_name, message.senses[place + 1])
    )
    return named and message.words[place + 1][-1] == "s"


def _counts_a_column(message: Message, place: int) -> bool:
    """Whether a number is of a column, as in "3 baths", and not of rows."""
    after = message.roles[place + 1 : place + 2]
    return (
        after in (["col"], ["w"])
        and bool(message.senses[place + 1])
        and "best" not in message.roles
    )


def _settle_stock(message: Message) -> None:
    """Where rows can be sold out, "in stock" is a wish. In "do you stock?" it is only a verb."""
    for place in message.content:
        if message.follows("stocking", place + 1):
            message.senses[place] = {}
        elif message.follows("in_stock", place + 1) and message.roles[place] == "other":
            columns = (message.profile.columns[name] for name in message.senses[place])
            if all(column.attribute.name != "stock" for column in columns):
                continue
            named = [p for p in message.content if message.links[p] == IS_NAME]
            if named and message.intent_odds["count"] > 0.5:  # It is the row's units that count.
                message.intent_odds.update(count=0, find=0, ask=1)
                message.recast(named, "name")
                message.recast([place], "ask")
            else:
                message.recast([place], "w")


def _settle_sale(message: Message) -> None:
    """Where a column says which rows are reduced, "on sale" and "discounted" are wishes for it."""
    flags = (message.profile.columns[name] for name in message.profile.flags)
    sale = next((c.slot.name for c in flags if c.attribute.name == "discount"), None)
    for place in (p for p in message.content if sale and message.follows("reduced", p + 1)):
        message.senses[place] = {str(sale): Sense(1.0)}
        if message.roles[place] not in WISHES:
            message.recast([place], "w")
        odds = message.intent_odds
        if "name" not in message.roles and max(odds["yesno"], odds["count"]) < 0.5:
            odds.update(find=1, ask=0, values=0, out=0)
