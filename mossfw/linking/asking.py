"""Which words of a message ask for a column."""

from mossfw.linking.constraints import Wish
from mossfw.linking.message import CLEAR, Message
from mossfw.schema.values import clauses

_ASKING = frozenset(["ask", "compare", "values"])
_SOCIAL = frozenset(["ok", "greet", "thanks", "bye"])


def asking_words(
    message: Message, intents: set[str], wishes: list[Wish], of_a_row: bool
) -> list[int]:
    """`of_a_row` says that there is a row to ask about, and that nothing else was said of it."""
    if intents & _ASKING or message.having("ask") or of_a_row:
        places = _in_a_question(message, intents)
    elif message.words[-1] == "?" and "find" in intents:
        # "The Kodiaq, engine size?" asks for a column that no wish is about.
        slots = {wish.slot.name for wish in wishes}
        named = (place for place in message.having("col") if message.senses[place])
        places = [place for place in named if slots.isdisjoint(message.senses[place])]
    elif wishes and intents.isdisjoint(_SOCIAL):
        places = [place for place in message.having("col", "other") if _is_owned(message, place)]
    else:
        places = []
    labels = [] if "values" in intents else [p for p in places if _labels(message, p, wishes)]
    message.used.update(labels)
    return [place for place in places if place not in labels]


def _in_a_question(message: Message, intents: set[str]) -> list[int]:
    others = message.having("other", "w", "it") if intents & {"ask", "compare"} else []
    others = [place for place in others if message.senses[place]]
    places = set(message.having("ask", "col") if intents.isdisjoint(_SOCIAL) else ())
    places.update(
        p
        for p in others
        if message.profile.is_header_word(message.words[p])
        and not (message.is_padding(p) or message.listed(p, "grammar"))
    )
    # In "its rating and kind" a word as slight as "kind" is asked for too.
    leads = {p + 1 for p in message.content if message.listed(p, "possessives")}
    leads |= {
        p + 2
        for p in places
        if message.says("parts", p + 1, p + 2) or message.words[p + 1 : p + 2] == [","]
    }
    leads |= {  # And in "its kind and rating".
        p
        for p in others
        if p + 2 in places
        and message.roles[p] == "other"
        and (message.says("pairs", p + 1, p + 2) or message.words[p + 1] == ",")
    }
    places.update(p for p in others if p in leads and not message.says("partitive", p, p + 2))
    found = [p for p in sorted(places) if message.senses[p] or p not in message.nouns]
    if not found and intents & _ASKING and "best" not in message.roles:
        # "Compare them" does not ask for a column called "Compare At Price".
        rest = (p for p in message.having("other", "w", "it") if message.senses[p])
        return [p for p in rest if not ("compare" in intents and message.listed(p, "comparers"))]
    return found


def names_a_detail(message: Message, place: int) -> bool:
    """Whether a word names a column, such as an address, that is asked for and not searched."""
    return any(
        score > CLEAR
        and column.slot.kind == "text"
        and not (column.slot.searchable or column.prose)
        for column, score in message.meant([place])[:1]
    )


def _is_owned(message: Message, place: int) -> bool:
    """As "address" is in "the address of a cheap one"."""
    led = message.says("determiners", place - 3, place) or message.listed(place - 1, "articles")
    owned = led and message.says("owners", place + 1, place + 5)
    return (
        owned
        and message.profile.is_header_word(message.words[place])
        and names_a_detail(message, place)
    )


def _labels(message: Message, place: int, wishes: list[Wish]) -> bool:
    """Whether a column's name belongs to a value, as in "in a white colour"."""
    return not message.listed(place, "asking") and any(
        wish.slot.name in message.senses[place]
        and "pick" not in clauses(wish.value)
        and (0 < wish.first - place < 5 or place == wish.last + 1)
        for wish in wishes
    )
