"""Which columns a message asks for, and by which one it wants the rows ordered."""

import re

from mossfw.linking.constraints import Wish
from mossfw.linking.matcher import PROSE
from mossfw.linking.message import CLEAR, Message
from mossfw.linking.profile import Column
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import BOUNDS, IN_NAME, IS_VALUE
from mossfw.sheets.headers import header_words

_TIED, _MOST_TIED = 0.1, 3
_RATE = re.compile(r"(?i)/|per|unit")
_STUFF = ("material", "ingredients")


def asked_columns(message: Message, places: list[int], table: str | None) -> list[Column]:
    """The columns that the words ask for. Where several fit as well, the answer tells each."""
    parts: list[list[int]] = []
    for place in places:
        if (
            not parts
            or message.says("parts", parts[-1][-1], place)
            or "," in message.words[parts[-1][-1] : place]
        ):
            parts.append([])
        parts[-1].append(place)
    columns = [column for part in parts for column in _asked(message, part, table)]
    return list(dict.fromkeys(c for column in columns for c in (column, column.partner) if c))


def kinds_of(message: Message) -> list[Column]:
    """The column of choices that "what kinds of milk" asks for, if there is one called so."""
    places = [p for p in message.content if message.follows("kinds_of", p)][:1]
    named = [p for p in places if message.profile.is_header_word(message.words[p])]
    meant = message.meant(p for p in named if p not in message.nouns)[:1]
    return [column for column, _ in meant if column.slot.kind == "choice"]


def _asked(message: Message, places: list[int], table: str | None) -> list[Column]:
    asking = (place for place in places if message.roles[place] == "ask")
    strange = [p for p in asking if message.is_telling(p) and message.links[p] != IS_VALUE]
    strange = [
        p
        for p in strange
        if not (message.listed(p, "portions", "per") or message.follows("per", p))
    ]
    if extras := _extras(message) or _unit_price(message) or _untold_material(message):
        message.ignore(extras)
        message.used.update(places)
        return []
    holders = {place: _holding(message, place) for place in strange}
    found = list(filter(None, holders.values()))
    known = [place for place in places if message.senses[place]]
    # No number answers "who runs it?", and no date "where is it held?".
    if message.listed(places[0], "who", "where"):
        columns = message.profile.columns
        numeric = [p for p in known if all(columns[slot].range for slot in message.senses[p])]
        if titles := [p for p in numeric if message.follows("is_the", p)]:  # "The publisher"
            message.ignore(titles)
            message.used.update(places)
            return []
        known = [place for place in known if place not in numeric]
    if strange and _is_misleading(message, known, strange):
        message.used.update(places if found else ())
        return found
    while meant := [
        (c, score - 0.5 * (c.slot.table != table)) for c, score in message.meant(known)
    ]:
        # "Who made it?" asks for a person, whatever "made" may mean.
        who = {message.words[place] for place in known if message.listed(place, "who", "when")}
        meant = [(c, score + 0.6 * bool(who.intersection(c.attribute.asks))) for c, score in meant]
        meant = [(c, score + 0.4 * _lists_several(message, c, known)) for c, score in meant]
        meant = [(c, score + 0.5 * _is_named_in_full(message, c)) for c, score in meant]
        if message.holds("made_of"):  # "Made by" has the same terms.
            meant = [(c, score + (c.attribute.name in _STUFF)) for c, score in meant]
        meant.sort(key=lambda pair: -pair[1])
        # "What kind of product is it?" does not ask for its name.
        if meant[1:] and meant[0][0].slot.kind == "name" and "name" in message.roles:
            del meant[0]
        if (best := meant[0][1]) < CLEAR and found:
            break
        rank = meant[0][0].rank
        tied = [c for c, score in meant[:_MOST_TIED] if score > best - _TIED and c.rank > rank - 2]
        # A product whose variants differ in price has a highest one too.
        tied += [
            c
            for c, _ in meant
            if c.end == "max"
            and c.attribute.name == "price" == tied[0].attribute.name
            and c not in tied
        ]
        # "Where is it?" is asked by someone who wants to go there.
        words = {message.words[place] for place in known}
        tied += [
            c
            for c, _ in meant
            if c.attribute.name == "address"
            and not words.isdisjoint(c.attribute.asks)
            and c not in tied
        ]
        found += tied
        message.doubts.append(min(1, 0.55 + 0.45 * best) * 0.95 ** (len(tied) - 1))
        known = [p for p in known if not any(c.slot.name in message.senses[p] for c in tied)]
        if all(message.listed(place, "asking") for place in known):
            break  # The "how much" of "how much storage" asks for no price.
    # "Who illustrated it?" may not ask for the author, so the reply names that word.
    guessed = all(_is_vague(message, place) for place in places if message.senses[place])
    message.used.update(p for p in places if found and (not guessed or holders.get(p, True)))
    return found


def _is_vague(message: Message, place: int) -> bool:
    """Whether a word, such as "who" or "big", points at a column without naming it."""
    graded = any(sense.direction for sense in message.senses[place].values())
    return graded or message.listed(place, "who", "when", "how")


def _extras(message: Message) -> list[int]:
    """The "shipping" of "how much is shipping?", or the "end" of "when does it end?", in a table
    that says nothing of it."""
    return [
        place
        for place in message.having("ask", "other", "it")
        if (
            message.listed(place, "finishing")
            or (message.listed(place, "extras") and message.follows("is_the", place))
        )
        and message.links[place] < IN_NAME
        and message.is_telling(place)
    ][:1]


def _unit_price(message: Message) -> list[int]:
    """The "per kg" of a question, in a table that has only the price of a whole pack."""
    columns = message.profile.columns.values()
    for place in (p for p in message.content if message.follows("rate", p)):
        sized = any(
            u.kind in ("mass", "volume") for u in message.profile.units.named(message.words[place])
        )
        rated = (
            c
            for c in columns
            if c.measure == "money" and _RATE.search(c.slot.column + c.slot.display)
        )
        if sized and any(c.measure == "money" for c, _ in message.meant(message.content)[:1]):
            return [] if any(rated) else [place - 1, place]
    return []


def _untold_material(message: Message) -> list[int]:
    """The "made of" of a question, in a table that says only who makes a thing."""
    columns = message.profile.columns.values()
    if not message.holds("made_of") or any(c.attribute.name in _STUFF for c in columns):
        return []
    start = next(p for p in message.content if message.precedes("made_of", p - 1))
    others = (p for p in message.having("ask") if p != start and not message.listed(p, "asking"))
    return [] if any(others) else [start, start + 1]  # "What grape is it made from?" names one.


def _is_named_in_full(message: Message, column: Column) -> bool:
    """As `Site fee` is in "the fee for a site"."""
    words = header_words(column.slot.column)
    return len(words) > 1 and all(word in message.words for word in words)


def _lists_several(message: Message, column: Column, places: list[int]) -> bool:
    """Whether a column holds lists and is asked for in the plural, as in "what weights?"."""
    slot, words = column.slot, (message.words[place] for place in places)
    table = message.profile.knowledge.tables.get(slot.table or "")
    named = (word[:-1] in header_words(slot.column) for word in words if word[-1] == "s")
    return table is not None and any(named) and table.cells.has_lists(slot.name)


def _holding(message: Message, place: int) -> Column | None:
    """The column that has a word in several values: "which SSD?" asks for the storage."""
    matches = (m for m in message.matches([place]) if m.kind > PROSE and len(m.cells) > 1)
    match = max(matches, key=lambda match: match.rows, default=None)
    if match is None or message.profile.is_name(match.slot):
        return None
    column = message.profile.columns[match.slot]
    # "How many Oscars" is answered by a number, and not by actors called Oscar.
    return column if column.range or not message.says("how", place - 2, place) else None


def _is_misleading(message: Message, known: list[int], strange: list[int]) -> bool:
    """Whether unknown words change the question: "how many doors", "the mortgage rate"."""
    if any(
        p - 1 in strange and not message.profile.is_header_word(message.words[p]) for p in known
    ):
        return True
    # "Who" says by itself what kind of column is meant, and "how" or "what" does not.
    columns = ((p, column) for p in known for column, _ in message.meant([p]))
    pointed = any(message.words[place] in column.attribute.asks for place, column in columns)
    return not pointed and all(message.listed(place, "asking") for place in known)


def superlative(message: Message, setting: Setting) -> Wish | None:
    """The order that "cheapest", "most reviews" or "weighs least" asks for."""
    marked = message.having("best")
    if not marked and "top" in message.roles:  # "The top three by rating"
        marked = [p for p in message.having("col", "ask") if message.senses[p]][:1]
    if not marked:
        return None
    # Of "the best rated with the lowest price" the rows can be ordered by only one.
    *earlier, marked = message.runs(marked, across="-")
    aside = {p + step for run in earlier for p in run for step in (0, 1, 2)} - {*marked}
    aside = {p for p in aside if p < marked[0] and message.roles[p] in ("best", "col")}
    column, places = _ordering(message, marked, setting, aside)
    if column is None:
        return None
    senses = {
        p: message.senses[p][column.slot.name]
        for p in places
        if column.slot.name in message.senses[p]
    }
    graded = {place: sense.direction for place, sense in senses.items() if sense.direction}
    if not graded and not any(
        p in senses or message.listed(p, "most", "least", "smallest", "largest", "praise")
        for p in marked
    ):
        return None  # In "the busiest on line 2" nothing says that "busiest" is of the line.
    direction = next(iter(graded.values()), 1)
    if any(message.listed(p, "least", "smallest") for p in marked if p not in graded):
        direction = -direction
    if message.follows("excess", marked[0]):
        direction = -direction
    if (
        not graded
        and column.attribute.better == "low"
        and any(message.listed(p, "praise") for p in marked)
        and not (column.measure == "money" and message.says("max", marked[0], marked[-1] + 1))
    ):
        direction = -direction
    if column.attribute.better == "low" and not graded and message.follows("sorting", marked[0]):
        direction = -1
    if column.partner and not message.ends_named() and (column.end == "max") != (direction > 0):
        column = column.partner
    message.used.update(marked, senses)
    pick = {"pick": "highest" if direction > 0 else "lowest"}
    meant = dict(message.meant(places))
    others = (s for c, s in meant.items() if c not in (column, column.partner) and c.range)
    message.doubts.append(1 - 0.4 * min(1, max(others, default=0) / meant.get(column, 1e-3)) ** 2)
    rivals = (
        other.slot
        for other, score in meant.items()
        if other not in (column, column.partner)
        and other.range
        and not other.attribute.name
        and (score, other.attribute) == (meant.get(column), column.attribute)
    )
    return Wish(column.slot, pick, "w", marked[0], marked[-1], next(rivals, None))


def _ordering(
    message: Message, marked: list[int], setting: Setting, aside: set[int]
) -> tuple[Column | None, list[int]]:
    """The column that a superlative is of, and the words that say so."""

    def names_a_quantity(place: int) -> bool:
        senses, columns = message.senses[place].items(), message.profile.columns
        named = any(
            columns[slot].range and s.weight > CLEAR and not s.direction for slot, s in senses
        )
        roles = ("w", "it", "other") if place + 1 in marked else ("w", "it")
        return named and message.roles[place] in roles and message.links[place] != IS_VALUE

    graded = any(sense.direction for p in marked for sense in message.senses[p].values())
    near = [
        place
        for place in message.having("best", "col", "ask", "w", "it", "other")
        if message.senses[place]
        and place not in aside
        and not (graded and message.follows("in_stock", place + 1))  # "The cheapest in stock"
        and not (place not in marked and _follows_a_bound(message, place))
        and (
            message.roles[place] in ("best", "col", "ask")
            or place - 1 in marked
            or names_a_quantity(place)
        )
    ]
    specific = [place for place in near if not message.listed(place, "most", "least", "asking")]
    if all(message.listed(place, "praise") for place in marked):
        # In "the best blue one, and its price" nothing says that it is best in price.
        specific = [
            p
            for p in specific
            if -2 < p - marked[0] < 3
            or message.says("prepositions", p - 2, p)
            or message.follows("as_to", p)
        ]
        near = [place for place in near if place in specific or place in marked]
    if any(place in marked for place in specific):
        # In "how much does the lightest cost", only "lightest" is about the order.
        specific = [place for place in specific if message.roles[place] != "ask"]
    # In "the most affordable, and its warranty", the word after "most" settles the order.
    graders = [p for p in marked if message.listed(p, "most", "least")]
    for run in message.runs(sorted({*graders, *specific}), across="-"):
        own = [place for place in run if place in specific]
        if run[0] in graders and any(column.range for column, _ in message.meant(own)[:1]):
            specific = own
            break
    if not specific and any(
        p - 1 in marked and not message.senses[p] for p in message.having("col")
    ):
        return None, []  # "Most comfortable" is of no column.
    judged = [p for p in specific if any(message.follows("judging", q) for q in (p - 1, p))]
    places = judged or specific or near
    # "The most ratings" is about how many there are, and "the most rated" may not be.
    counts = any(
        message.words[p][-1] == "s" and 0 < p - grader < 3 for p in places for grader in graders
    )
    # "The biggest" home has the most floor, and may not have the most beds.
    bonus = {"count": 0.4 * counts, "area": 0.2}
    ranked = sorted(message.meant(places), key=lambda p: -p[1] - bonus.get(p[0].measure, 0))
    columns = [column for column, _ in ranked]
    if (
        not places
        and all(message.listed(p, "most", "least") for p in marked)
        and not message.says("praise")
    ):
        columns = [
            c
            for c in message.profile.quantities
            if c.slot.name in setting.state or c.measure == "money"
        ]
    if not places and all(message.listed(p, "smallest", "largest") for p in marked):
        # "A bigger one?" is of the column that was just asked for.
        told = (item.get("slot") for item in setting.last if item["intent"] == "request")
        columns = [c for name in told for c in message.profile.quantities if c.slot.name == name]
    return next((c for c in columns if c.range and c.slot.table == setting.table), None), places


def _follows_a_bound(message: Message, place: int) -> bool:
    """In "the cheapest 4 star one" the stars belong to the number."""
    return (
        any(
            0 <= place - amount.end < 2 and message.roles[amount.start] in BOUNDS
            for amount in message.amounts
        )
        and message.roles[place - 1] != "best"
    )
