"""Fixed forms of words, such as "non-" and "as low as possible", that decide a word's role."""

from mossfw.linking.asking import names_a_detail
from mossfw.linking.levels import level_meant
from mossfw.linking.matcher import PROSE
from mossfw.linking.message import CLEAR, Message
from mossfw.linking.tagger import IN_NAME, IN_VALUE, IS_VALUE, WISHES, is_common, is_known

# Without a phrase of these lists, only a word that is tagged as unwanted changes its polarity.
_OF_POLARITY = frozenset(
    [
        *("negating", "not", "lacking_a", "excluding", "soured", "not_that", "but", "no_object"),
        *("is_not", "indifferent", "not_having", "unable", "disagrees", "ridding", "obliged"),
    ]
)


def role_by_form(message: Message, place: int) -> str | None:
    """The role that a fixed form of words gives, whatever the tagger thinks."""
    return _polarity(message, place) or _beside_a_column(message, place) or _in_name(message, place)


def _polarity(message: Message, place: int) -> str | None:
    """Whether a wish is for a value, against it, or taken back."""
    role, words = message.roles[place], message.words
    if role != "not" and message.held.isdisjoint(_OF_POLARITY):
        return None
    before = place - 1 - (words[place - 1 : place] == ["-"])
    if role in WISHES and message.says("negating", before, before + 1):
        # "Non-vegetarian" may be a value of its own.
        if any(match.kind > PROSE for match in message.matches([before, place])):
            message.give(before, "w")
            return "w"
        return "not"
    if (
        role in ("other", "col")
        and message.links[place] == IS_VALUE
        and message.follows("not", place)
    ):
        return "not"
    if role in WISHES and message.listed(place, "negating") and message.links[place] != IS_VALUE:
        return "other"
    if role in ("w", "ask") and message.is_flag(place) and _is_asked_to_lack(message, place):
        return "not"
    if role == "not" and message.follows("there_is_no", place) and "?" in words:
        return "w"
    if role == "not" and _heads_an_exclusion(message, place):
        return "w"
    if role == "not" and _is_past_the_negation(message, place):
        return "w"
    if role == "not" and message.precedes("needed", place):
        return "drop"
    if role in ("w", "drop", "ask") and _is_excluded(message, place):
        return "not"
    if role == "w" and message.holds("ridding") and _is_to_be_hidden(message, place):
        return "not"
    if role in ("w", "not", "drop") and _is_disowned(message, place):
        return "not"
    if role == "w" and message.follows("but", place) and message.says("any", place - 3, place):
        return "not"
    if message.senses[place] and message.precedes("no_object", place):
        return "drop"
    if role == "w" and message.follows("is_not", place) and message.intent_odds["yesno"] < 0.5:
        return "not"
    lead = place - message.listed(place - 1, "articles")
    if role in WISHES and (message.follows("indifferent", place) or is_optional(message, lead)):
        return "drop"
    if role == "drop" and message.follows("not_having", place):
        return "not"
    return None


def _beside_a_column(message: Message, place: int) -> str | None:
    """The role of a column's name, or of a word next to one."""
    role, link, senses = message.roles[place], message.links[place], message.senses[place]
    plain, held = role in ("other", "col"), message.held
    if plain and link == IS_VALUE and _is_labelled(message, place):
        return "w"
    if role in ("other", "it") and link == IS_VALUE and _is_plainly_a_value(message, place):
        return "w"
    graded = senses and not held.isdisjoint(("plenty", "scant"))
    if graded and any(level_meant(message, c, place) for c, _ in message.meant([place])[:1]):
        return "w"
    if role == "w" and senses and _is_counted(message, place):
        return "col"
    if plain and message.follows("how_to", place) and names_a_detail(message, place):
        return "ask"
    if role == "nth" and _is_an_ordinal_value(message, place):
        return "w"
    if role == "name" and link == IS_VALUE and _is_labelled(message, place, 1):
        return "w"
    if (
        senses
        and role in ("ask", "col", "w")
        and message.follows("with", place)
        and message.is_flag(place)
    ):
        return "w"
    if role in ("col", "ask") and message.follows("in", place) and _is_the_stock(message, place):
        return "w"
    if role == "other" and link and "with" in held and _is_a_feature(message, place):
        return "w"
    if role == "ask" and "best" in message.roles[:place] and _is_a_yardstick(message, place):
        return "col"
    if plain and "with_the" in held and _is_an_extreme(message, place):
        return "best"
    if role == "ask" and message.roles[place - 1] == "not" and place - 1 in message.spelled:
        return "not"  # The last word of "no cleaning fee"
    if senses and (plain or role == "ask") and _is_to_be_lacking(message, place):
        return "not" if message.follows("no", place) else "w"
    if role == "nth" or (role == "top" and message.roles[place - 1] != "best"):
        numbered = message.words[place].isdigit() and any(message.senses[max(0, place - 1) : place])
        if numbered and not message.listed(place - 1, "idle", "numbering"):
            return "eq"  # "Shelf 1" is no place in a list.
    if senses and role in ("other", "col") and _is_a_complaint(message, place):
        return "best"
    if role == "other" and senses and _asks_for_cheap(message, place):
        return "w"
    if "utmost" in held and message.follows("as", place) and message.precedes("utmost", place):
        return "best"
    if role == "col" and senses and "of_the" in held and _is_asked_of_something(message, place):
        return "ask"
    if plain and not link and _is_an_unknown_value(message, place):
        return "w"
    return None


def _in_name(message: Message, place: int) -> str | None:
    """Where the name of a row, or of an action, starts and ends."""
    role = message.roles[place]
    if role == "name" and message.listed(place, "counts_one") and message.precedes("of_the", place):
        return "other"
    if role == "name" and message.holds("narrated") and message.intent_odds["another"] > 0.5:
        return "not"  # "I had the lasagne, and want something else."
    if role == "name" and message.links[place] < IN_NAME and message.is_flag(place):
        return "w"
    if role == "name" and not message.links[place] and message.listed(place, "harms", "harmless"):
        return "other"
    after_a_verb = role == "other" and place > 1 and message.roles[place - 2] == "do"
    if after_a_verb and message.listed(place - 1, "articles"):
        return "do" if message.is_telling(place) and not message.links[place] else None
    valued = role == "ask" and message.links[place] in (IN_VALUE, IS_VALUE)
    valued = valued and not message.profile.is_header_word(message.words[place])
    if valued and message.roles[place - 1 : place] == ["name"] and message.roles.count("ask") > 1:
        return "w"  # "What do the Griffon bindings go for?"
    return None


def _is_plainly_a_value(message: Message, place: int) -> bool:
    """As in "my puppy", the "IT" of "IT jobs", and "trainers" in a table of shoes."""
    if message.listed(place, "dependants") and message.follows("my", place):
        return message.intent_odds["find"] > 0.5
    cells = message.matcher.whole((message.terms[place],))
    if place in message.nouns:
        own = (
            message.profile.phrase(spec.noun) for spec in message.profile.knowledge.domain.tables
        )
        return bool(cells) and all(message.terms[place] not in phrase for phrase in own)
    typed = message.typed(place, place)
    spelled = typed[1:].isupper() and any(cell.text == typed for cell in cells)
    shouts = message.text.isupper() and len(message.content) > 1
    return (spelled and not shouts) or _precedes_its_column(message, place)


def _precedes_its_column(message: Message, place: int) -> bool:
    """As "new" does in "in new condition"."""
    after = place + 1
    if after not in message.content or not message.profile.is_header_word(message.words[after]):
        return False
    cells = message.matcher.whole((message.terms[place],))
    return not message.listed(place, "grammar") and any(
        cell.slot in message.senses[after] for cell in cells
    )


def _is_counted(message: Message, place: int) -> bool:
    """As "cabins" is in "3 cabins", though some cell may have the word too."""
    return (
        any(amount.stop == place and not amount.units for amount in message.amounts)
        and message.profile.is_header_word(message.words[place])
        and any(c.slot.kind == "number" for c, _ in message.meant([place])[:1])
    )


def _is_asked_of_something(message: Message, place: int) -> bool:
    """Whether a column's name opens the message, as in "price and weight of the lightest"."""
    end = next((p for p in range(place, len(message.words)) if message.precedes("of_the", p)), None)
    return end is not None and all(
        message.roles[p] in ("col", "ask") or not message.terms[p] for p in range(end + 1)
    )


def _is_excluded(message: Message, place: int) -> bool:
    """As in "other than Thai" and "without parking", but not "I can't do without parking"."""
    lead = place - message.listed(place - 1, "articles", "determiners")
    odds = message.intent_odds
    if message.follows("indifferent", lead) or message.precedes("needed", place):
        return False
    if message.is_flag(place) and odds["find"] > 0.5 and message.follows("lacking_a", lead):
        return not message.says("reversing", lead - 4, lead - 2) and not message.follows(
            "there_is_no", lead
        )
    excluded = message.roles[place] == "w" and message.follows("excluding", lead)
    return excluded and odds["yesno"] < 0.5 and not message.says("reversing", lead - 6, lead - 2)


def is_optional(message: Message, lead: int) -> bool:
    """As in "it doesn't have to be red". `lead` is where the wish starts."""
    return message.follows("obliged", lead) and message.says("reversing", lead - 4, lead - 3)


def _is_to_be_hidden(message: Message, place: int) -> bool:
    """As in "leave out any with a warning", where only grammar stands between."""
    start = place
    while start and not message.follows("ridding", start):
        start -= 1
        if not (start in message.nouns or message.listed(start, "grammar", "articles", "with")):
            return False
    return start > 0 and not message.says("unable", start - 4, start)


def _is_asked_to_lack(message: Message, place: int) -> bool:
    """As in "what can't I get delivered?", where it is the first thing that is said of the rows."""
    opens = message.listed(0, "which") and message.says("unable", 1, min(place, 4))
    first = not any(role in WISHES for role in message.roles[:place]) and not message.says("single")
    return opens and first and not message.says("lacking_a", 4, place)


def _heads_an_exclusion(message: Message, place: int) -> bool:
    """In "no red kettles" it is red that is unwanted."""
    if not place or message.roles[place - 1] != "not" or message.words[place][-1] != "s":
        return False
    own, before = (
        {c.slot for c in message.matcher.whole((message.terms[p],))} for p in (place, place - 1)
    )
    return (
        bool(own and before) and own.isdisjoint(before) and not message.matches([place - 1, place])
    )


def _is_disowned(message: Message, place: int) -> bool:
    """As in "had trouble with Acme, so anything but that", or "wool makes me itch"."""
    after = place + 1
    joined = (
        after in message.content and message.senses[place].keys() & message.senses[after].keys()
    )
    last = place + bool(after in message.nouns or joined)
    if message.follows("soured", place) or message.precedes("disagrees", last):
        return True
    if not message.holds("not_that"):
        return False
    later = next((p for p in message.having("w") if p > place + 1), len(message.words))
    return any(message.precedes("not_that", p) for p in range(place, min(later, place + 5)))


def _is_past_the_negation(message: Message, place: int) -> bool:
    """In "without a touchscreen from Dell" the "without" is spent on the first wish."""
    earlier = [p for p in message.content if p < place and message.roles[p] == "not"]
    if not earlier or not message.is_flag(earlier[-1]):
        return False
    between = (earlier[-1] + 1, place)
    return message.says("prepositions", *between) and not (
        message.says("negations", *between) or message.says("pairs", *between)
    )


def _is_to_be_lacking(message: Message, place: int) -> bool:
    """Whether a header's word is wished away, as in "fat free" and "no sugar,"."""
    alone = message.follows("no", place) and place + 1 not in message.content
    if not (alone or message.precedes("free", place)):
        return False
    return message.profile.is_header_word(message.words[place]) and any(
        c.slot.kind == "number" and c.measure != "money" for c, _ in message.meant([place])[:1]
    )


def _is_a_feature(message: Message, place: int) -> bool:
    """Whether a rare word of the table follows "with a", as in "a hat with a bobble"."""
    rare = message.is_telling(place) and not is_known(message.words[place])
    led = message.listed(place - 1, "articles") and message.follows("with", place - 1)
    return rare and led and message.intent_odds["find"] > 0.5


def _is_a_yardstick(message: Message, place: int) -> bool:
    """As in "the best, judging by the reviews"."""
    start = place - (message.roles[place - 1] == "col")
    return message.follows("judging", start)


def _is_the_stock(message: Message, place: int) -> bool:
    """As in "what's in stock?", where no number says how many."""
    counted = any(place - amount.stop == 1 for amount in message.amounts)
    asks = message.says("how", 0, place) or message.having("best")
    return not (counted or asks) and any(
        c.attribute.name == "stock" for c, _ in message.meant([place])[:1]
    )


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


def _asks_for_cheap(message: Message, place: int) -> bool:
    """As in "cheap week in Crete", where no sum says how cheap."""
    if message.amounts or (place and not message.listed(place - 1, "articles")):
        return False
    senses, columns = message.senses[place].items(), message.profile.columns
    cheap = any(s.direction < 0 and columns[slot].attribute.name == "price" for slot, s in senses)
    return cheap and message.intent_odds["find"] > 0.5


def _is_a_complaint(message: Message, place: int) -> bool:
    """As in "that's too heavy", said of a row and not of a number."""
    if not message.follows("excess", place) or message.amounts or "best" in message.roles:
        return False
    graded = any(sense.direction for sense in message.senses[place].values())
    return graded and not message.says("reversing", place - 4, place - 1)


def _is_an_ordinal_value(message: Message, place: int) -> bool:
    """As in "second owner" and "first class"."""
    after = place + 1 in message.content and not message.is_padding(place + 1)
    found = message.matches([place, place + 1]) if after else []
    return any(m.kind > PROSE and not message.profile.is_name(m.slot) for m in found)


def _is_labelled(message: Message, place: int, reach: int = 4) -> bool:
    """Whether a value comes soon after its column's name, as in "the colour is lilac"."""
    if not message.is_telling(place):
        return False
    slots = {cell.slot for cell in message.matcher.whole((message.terms[place],))}
    before = (
        sense
        for senses in message.senses[max(0, place - reach) : place]
        for sense in senses.items()
    )
    return message.words[place].isalpha() and any(
        slot in slots and sense.weight > CLEAR for slot, sense in before
    )


def _is_an_unknown_value(message: Message, place: int) -> bool:
    """Whether a rare word stands by a column's name that has no value, as in "colour olive"."""
    word = message.words[place]
    if message.intent_odds["find"] < 0.5 or is_common(word):
        return False
    if not (word.isalpha() and message.is_telling(place) and any(message.senses)):
        return False
    columns, wishes = message.profile.columns, message.having(*WISHES)
    before = [
        p for p in message.content if place - 6 < p < place and not message.listed(p, "grammar")
    ][-1:]
    given = {match.slot for p in wishes for match in message.matches([p]) if match.kind > PROSE}
    return any(
        s.weight > CLEAR and columns[slot].slot.kind == "choice" and slot not in given
        for p in (*before, place + 1)
        if p in message.content and message.roles[p] != "ask" and not message.links[p]
        for slot, s in message.senses[p].items()
    )
