"""Finds the rows that a message names, though it gives only a part of each name."""

from itertools import combinations
from typing import NamedTuple

from mossfw.linking.matcher import PROSE, TOGETHER, WHOLE
from mossfw.linking.message import Message
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import IN_NAME, IN_PROSE, IS_NAME, IS_VALUE
from mossfw.schema.domain import Slot
from mossfw.schema.values import cell_items
from mossfw.text.terms import Phrase, holds
from mossfw.text.tokens import tokenize

QUESTIONS = frozenset(["ask", "yesno", "compare"])
"""The intents of a message that is about rows, and is no search."""
_CLOSE = 0.25
_MOST_SCORED, _LONGEST = 200, 16
# A column names rows if it has this many values for each row, and so few rows share one.
_VARIED, _FEW_ROWS = 0.4, 3


class Named(NamedTuple):
    slot: Slot
    name: str
    key: str
    rivals: int
    """How many other rows fit the words about as well."""
    exact: bool
    """Whether the words hold the whole name."""
    score: float
    missing: set[str]
    """The terms of the words that the row does not have."""


def named_rows(message: Message, intents: set[str], setting: Setting) -> list[Named]:
    """In a search, a name that several rows share is left to be read as a constraint."""
    about_rows, rows = not intents.isdisjoint((*QUESTIONS, "do")), []
    for run in _runs(message, intents, setting) if about_rows or "name" in message.roles else ():
        named = best_row(message, run, setting)
        if (
            named is None
            and (parts := list(message.runs(run, message.profile.lists["in_names"])))[1:]
        ):
            named = best_row(message, run := parts[0], setting)
        stated = any(message.roles[place] == "name" for place in run)
        if named is None and about_rows and (stated or "compare" in intents):
            named = _by_another_column(message, run, setting)
        valued = all(message.links[p] == IS_VALUE or message.is_padding(p) for p in run)
        if named is None:
            unknown = stated and about_rows and not valued
            # "What does Priya teach?" names a part of a value.
            columns = message.profile.columns
            if unknown and not any(
                m.kind == WHOLE or (m.kind > PROSE and "who" in columns[m.slot].attribute.asks)
                for m in message.matches(run)
            ):
                message.ignore(run)
            continue
        # A brand's name may be in a product's, and still means all of the brand.
        choices = (m for m in message.matches(run) if m.kind >= TOGETHER and m.rows > 1)
        valued |= not named.exact and any(
            message.profile.columns[m.slot].slot.kind == "choice" for m in choices
        )
        # A bare "Honda or Toyota" is a search, and no comparison.
        compares = "compare" in intents and (message.says("comparers") or "best" in message.roles)
        asks = compares or intents & {"do", "yesno"} or message.having("ask", "col")
        one = not named.rivals or (about_rows and (asks or (named.exact and "find" not in intents)))
        if one and (not valued or (about_rows and asks and (stated or named.exact))):
            rows.append(named)
            message.used.update(
                p
                for p in run
                if message.terms[p] not in named.missing or message.roles[p] == "name"
            )
            message.doubts.append((0.95 if named.exact else 0.85) * (0.7 if named.rivals else 1))
    return rows


def _runs(message: Message, intents: set[str], setting: Setting) -> list[list[int]]:
    """The words of each name."""
    places = message.having("name")
    for amount in (a for a in message.amounts if a.units and a.start in places):
        own = [place for place in message.content if amount.start <= place < amount.stop]
        if not message.matches(own) and not any(message.matches([p]) for p in own):
            # The "55 inch" of "the 55 inch Sony" is in a column of numbers.
            message.recast(own, "col")
            message.recast(range(amount.start, amount.end), "eq")
            places = message.having("name")
    if intents & QUESTIONS:
        places = sorted({*places, *_describing(message, places, intents, setting)})
    runs = list(message.runs(places, message.profile.lists["in_names"]))
    runs = [
        run for run in runs if not runs[1:] or not all(message.listed(p, "grammar") for p in run)
    ]
    runs = [_widened(message, run, places) for run in runs]
    for index in range(len(runs) - 1, 0, -1):  # "Pride and Prejudice" is not two names.
        left, right = runs[index - 1], runs[index]
        span = [place for place in message.content if left[0] <= place <= right[-1]]
        names = (m for m in message.matches(span) if message.profile.is_name(m.slot))
        if len(span) - len(left) - len(right) < 2 and any(m.kind >= TOGETHER for m in names):
            runs[index - 1 : index + 1] = [span]
    if intents & QUESTIONS and "compare" not in intents and not message.says("pairs"):
        return [[place for run in runs for place in run]] if runs else []
    return runs


def _widened(message: Message, run: list[int], taken: list[int]) -> list[int]:
    """The run with the words after it, for as long as some name goes on with them."""
    while (place := run[-1] + 1) in message.having("w", "other", "eq") and place not in taken:
        longer = message.matches([*run, place])
        least = TOGETHER if message.links[place] == IN_NAME else WHOLE
        if not any(message.profile.is_name(m.slot) and m.kind >= least for m in longer):
            break
        run = [*run, place]
    return run


def _describing(
    message: Message, named: list[int], intents: set[str], setting: Setting
) -> list[int]:
    """The other words of a question that help to say which row it is about."""
    wished = message.having("w") if "compare" in intents or "best" not in message.roles else []
    if "yesno" in intents and (named or setting.shown):
        # The test comes last, and what stands before it or against the name describes the row.
        wished = [
            p
            for p in wished[:-1]
            if named and (p < named[-1] or p - 1 in named) and not message.senses[p]
            if not message.says("free", p + 1, p + 3)
        ]
    places = [*named, *wished]
    others = [p for p in message.having("ask", "other", "col", "it") if message.is_telling(p)]
    if not places and not setting.shown and "find" not in intents:
        return [place for place in others if message.links[place] in (IN_NAME, IS_NAME)]
    beside = (p for p in others if p - 1 in places or p + 1 in places)
    return wished + [p for p in beside if message.links[p] > IN_PROSE and message.wished[p] > 0.1]


def best_row(message: Message, places: list[int], setting: Setting) -> Named | None:
    slots = message.profile.knowledge.domain.name_slot.values()
    found = (_in_table(message, places, slot, setting) for slot in slots)
    return max(filter(None, found), key=lambda named: named.score, default=None)


def _by_another_column(message: Message, places: list[int], setting: Setting) -> Named | None:
    """The one row that has the words in a column other than its name, such as a title or a code."""
    profile = message.profile
    slot = profile.knowledge.domain.name_slot.get(setting.table or "")
    found = [
        match
        for match in message.matches(places)
        if match.kind > PROSE
        and match.rows
        and profile.columns[match.slot].slot.table == setting.table
    ]
    best = max(found, key=lambda match: match.kind, default=None)
    if slot is None or best is None or best.rows > _FEW_ROWS:
        return None
    if best.rows > 1 and "who" in profile.columns[best.slot].attribute.asks:
        return None  # A teacher's name is a search for all of her classes.
    table, row = (
        profile.knowledge.tables[slot.table or ""],
        min(row for cell in best.cells for row in cell.rows),
    )
    if table.cells.variety(best.slot) < _VARIED * len(table.rows):
        return None
    key = table.key_of(row)
    return Named(slot, table.name_of(row), key, best.rows - 1, best.kind == WHOLE, 0, set())


def _said(message: Message, places: list[int], slot: Slot) -> tuple[Phrase, set[str]]:
    """The words as the table's terms, and those of them that a row need not have."""
    terms = tuple(message.terms[place] for place in places)
    for match in message.matches(places):
        whole = match.slot == slot.name and match.kind == WHOLE
        if whole and not holds(own := match.cells[0].phrase, terms):
            return own, set()  # The words are run together, or apart, or a synonym.
    said: list[str] = []
    optional: set[str] = set()
    for place, term in zip(places, terms, strict=True):
        said += (repaired := message.matcher.repaired(message.words[place], term))
        if (
            message.roles[place] != "name"
            or place in message.nouns
            or message.listed(place, "titles")
        ):
            optional.update(repaired)
    return tuple(said), optional


def _in_table(message: Message, places: list[int], slot: Slot, setting: Setting) -> Named | None:
    """The row with most of the words in its name, and the rest in its other short cells."""
    profile = message.profile
    table = profile.knowledge.tables[slot.table or ""]
    said, optional = _said(message, places, slot)
    wanted = set(said)
    needed = wanted - optional
    rows_with, rows = _candidates(message, slot, wanted, needed)
    shown = {table.position_of(key, margin=0) for key in setting.shown} if len(rows) > 1 else set()
    if len(rows) > _MOST_SCORED:
        rows = _likeliest(message, said, slot, rows, rows_with) | (rows & shown)
    scored, typed = [], _plain_words(message.words)
    for row in rows:
        missing = {term for term in wanted if row not in rows_with[term]}
        lacking = missing & needed if needed else missing - profile.soft - profile.noun_terms
        # One word of a long name may be wrong, but no number may.
        if lacking and min(lacking)[0].isdigit():
            continue
        names = [*map(str, cell_items(table.rows[row].get(slot.column)))]
        name = (
            max(names, key=lambda n: len(wanted & {*profile.phrase(n)})) if names[1:] else names[0]
        )
        phrase = profile.phrase(name)
        short = profile.phrase(name.partition("(")[0]) or phrase
        exact = holds(said, short)
        if lacking and len(wanted) < (3 if exact else 4):
            continue
        own = wanted.intersection(phrase)
        score = len(own) + 0.9 * len(wanted - own - missing) - len(missing) + 0.8 * exact
        if exact and holds(typed, spelled := _plain_words(tokenize(name))):
            score += 0.3 + 0.3 * (len(spelled) > len(phrase))  # An "i5-3330" is no "i5-3330S".
        scored.append((score + 0.4 * holds(phrase, said) - 0.02 * len(short), -row, exact, name))
    if not scored:
        return None
    top = max(scored)[0]
    near = [entry for entry in scored if entry[0] > top - 0.5]
    rivals = sum(entry[0] > top - _CLOSE for entry in near) - 1
    if near[1:] and (searched := table.constraints(setting.state)):  # "The red one"
        found = table.filter(searched)
        near = [entry for entry in near if found.only(table.key_of(-entry[1]))] or near
    score, row, exact, name = max([entry for entry in near if -entry[1] in shown] or near)
    missing = {term for term in wanted if -row not in rows_with[term]}
    return Named(slot, name, table.key_of(-row), max(0, rivals), exact, score, missing)


def _candidates(
    message: Message, slot: Slot, wanted: set[str], needed: set[str]
) -> tuple[dict[str, set[int]], set[int]]:
    """The rows with each term in a short cell, and those that the terms may name.

    Those have a needed term in their names, and lack at most one of a long name's terms.
    """
    profile = message.profile
    index = profile.knowledge.tables[slot.table or ""].cells.words
    rows_with, lack_none, lack_one = {term: set[int]() for term in wanted}, set[int](), set[int]()
    for term in wanted:
        for column, cells in index.by_slot(index.holding((term,))):
            if not profile.columns[column].prose:
                rows_with[term].update(rows := index.rows.joined(cells))
                if column == slot.name and (term in needed or not needed):
                    lack_none.update(rows)
    for term in needed or wanted - profile.soft - profile.noun_terms:
        if len(wanted) > 2:
            lack_one = (lack_one & rows_with[term]) | (lack_none - rows_with[term])
        lack_none &= rows_with[term]
    return rows_with, lack_none | lack_one


def _likeliest(
    message: Message, said: Phrase, slot: Slot, rows: set[int], rows_with: dict[str, set[int]]
) -> set[int]:
    """Of very many rows, those named whole, and the first of those with most of the rarer terms."""
    parts = (said[start:end] for start, end in combinations(range(min(len(said), _LONGEST) + 1), 2))
    cells = (cell for part in parts for cell in message.matcher.whole(part))
    whole = rows.intersection(
        r for c in cells if c.slot == slot.name for r in c.rows[:_MOST_SCORED]
    )
    for holders in sorted(rows_with.values(), key=lambda own: (len(own), min(own, default=0))):
        rows = (rows & holders) or rows
    return whole.union(sorted(rows)[:_MOST_SCORED])


def _plain_words(words: list[str]) -> Phrase:
    return tuple(word for word in words if word[0].isalnum())
