"""The state after a turn: the last one, with the user's act applied."""

from typing import Any

from mossfw.db.table import Table
from mossfw.linking.constraints import both
from mossfw.linking.profile import Column, Profile
from mossfw.schema.dialog import Act
from mossfw.schema.values import DONTCARE, State, Value, clauses, normal, strings
from mossfw.sheets.headers import header_words

_SAMPLE = 500
_NESTED_PLACES = frozenset(["country", "region", "city", "neighbourhood"])


def apply_act(act: Act, old: State, words: list[str], profile: Profile) -> State:
    state = {} if "restart" in [item["intent"] for item in act] else dict(old)
    said: State = {}
    for item in act:
        column = profile.columns.get(item.get("slot", ""))
        if column and item["intent"] == "drop":
            for own in filter(None, (column, column.partner)):
                _drop(state, own.slot.name, item.get("value"))
                indifferent = "value" not in item and profile.lists["clears"].isdisjoint(words)
                if indifferent and own.slot.kind == "choice":
                    state[own.slot.name] = DONTCARE  # So that the bot does not ask for it.
        elif column and item["intent"] in ("inform", "change") and "value" in item:
            if "row" not in item and not (
                column.slot.kind == "name" and isinstance(item["value"], str)
            ):
                said[column.slot.name] = item["value"]
            elif column.slot.searchable:
                state[column.slot.name] = item["value"]
    if not (said and state):  # There is nothing to reconcile.
        return state | said
    if any("pick" in clauses(value) for value in said.values()):
        for name in [name for name, value in state.items() if "pick" in clauses(value)]:
            _without(state, name, "pick")
    for rows in profile.knowledge.tables.values():
        # "The cheapest, then" gives up a bound on the price that nothing met.
        for name in rows.constraints(said).keys() & state.keys():
            if clauses(said[name]) == {"pick"} and not rows.filter(rows.constraints(state)):
                del state[name]
        if _starts_anew(said, state, rows, profile) and _says("besides", words, profile):
            for name in rows.constraints(state):
                if _is_bound(state[name]) or "pick" in clauses(state[name]):
                    del state[name]
    before = dict(state)
    for name, value in said.items():
        table = profile.knowledge.tables.get(profile.columns[name].slot.table or "")
        held = state.get(name, DONTCARE)
        keeps = table and DONTCARE not in (held, value)
        state[name] = _added(name, held, value, table, words, profile) if table and keeps else value
    for table in profile.knowledge.tables.values():
        if not table.constraints(said) or table.filter(table.constraints(state)):
            continue
        unsaid = table.constraints(before).keys() - said.keys()
        for name in (n for n in unsaid if not _is_a_diet(profile.columns[n], state[n], profile)):
            newer = (profile.columns[other] for other in table.constraints(said))
            if any(_supersedes(new, profile.columns[name], state, table) for new in newer):
                del state[name], before[name]
        # Who repeats a part of a search that found nothing has given the whole new one.
        failed = not table.filter(table.constraints(before))
        repeats = failed and any(before.get(name) == value for name, value in said.items())
        if (
            repeats
            or _starts_anew(said, before, table, profile)
            or (not failed and _is_a_whole_search(said, words, profile))
        ):
            for name in table.constraints(before).keys() - said.keys():
                kept = _is_bound(state[name]) and not repeats
                kept = kept or _is_a_diet(profile.columns[name], state[name], profile)
                if not kept and not table.filter(said | {name: state[name]}):
                    del state[name]
    return state


def _supersedes(new: Column, old: Column, state: State, table: Table) -> bool:
    """Whether two clashing wishes are for one thing: a town and a country, a state and its code."""
    names = (new.slot.name, old.slot.name)
    if not {new.slot.kind, old.slot.kind} <= {"choice", "text"}:
        return False
    words = [set(header_words(column.slot.column)) for column in (new, old)]
    twins = words[0] < words[1] or words[1] < words[0]
    twins = twins and table.cells.variety(names[0]) == table.cells.variety(names[1]) > 2
    nested = {new.attribute.name, old.attribute.name} <= _NESTED_PLACES
    if table.filter({name: state[name] for name in names}):
        return False
    return twins or nested or (not clauses(state[names[1]]) and _lies_within(new, old, table))


def _lies_within(inner: Column, outer: Column, table: Table) -> bool:
    """Whether each value of one column has one of the other, as a model has its make."""
    rows = table.rows[:_SAMPLE]
    pairs = {(str(row.get(inner.slot.column)), str(row.get(outer.slot.column))) for row in rows}
    inners, outers = ({pair[at] for pair in pairs} for at in (0, 1))
    return len(outers) < len(pairs) == len(inners) <= len(rows) / 3


def _is_a_diet(column: Column, value: Value, profile: Profile) -> bool:
    """Whether a wish says what the user may eat, which holds whatever else they turn to."""
    if not clauses(value).isdisjoint(("lacks", "not_about")):
        return True
    said = profile.phrase(" ".join([column.slot.label, *strings(value)]))
    terms = {*said, *(t for way in profile.thesaurus.alike.get(said[:1], ()) for t in way)}
    diets = {*profile.thesaurus.kinds, *map(profile.terms.term, profile.lists["diets"])}
    avoids = column.slot.kind == "flag" or "not" in clauses(value) or profile.free[0] in terms
    return column.attribute.name == "diet" or (avoids and not terms.isdisjoint(diets))


def _is_bound(value: Value) -> bool:
    return not clauses(value).isdisjoint(("min", "max"))


def _without(state: State, name: str, clause: str) -> None:
    held: Any = state.pop(name)
    if rest := {other: part for other, part in held.items() if other != clause}:
        state[name] = rest


def _drop(state: State, name: str, value: Value | None) -> None:
    """Forget a slot, or the one value of it that is named."""
    held = state.pop(name, None)
    if value is not None and held is not None and not (_is_bound(held) or held in ("yes", "no")):
        gone = set(map(normal, strings(value)))
        parts = held if isinstance(held, dict) else {"": strings(held)}
        left = {
            clause: kept
            for clause, part in parts.items()
            if (kept := part if clause == "pick" else [t for t in part if normal(t) not in gone])
        }
        if left and left != parts:
            state[name] = left.get("") or left
        elif left and not isinstance(value, dict):
            state[name] = held


def _added(
    name: str, old: Value, new: Value, table: Table, words: list[str], profile: Profile
) -> Value:
    """A new value replaces the old one, unless it can only mean to narrow it."""
    if _is_bound(old) and isinstance(old, dict) and isinstance(new, dict):
        stale = [str(old[edge]) for edge in ("min", "max") if edge in old and edge in new]
        kept = [text for text in old.get("not", ()) if text not in stale]
        old = {clause: part for clause, part in (old | {"not": kept}).items() if part != []}
        # "Over 500" after "under 500" is a change of mind.
        crossed = old.get("max", object()) == new.get("min") or old.get("min", object()) == new.get(
            "max"
        )
        return new if crossed else both(old, new, False)
    if not (clauses(old) or clauses(new)) and _widens(words, profile):
        return both(old, new, False)
    narrowed = both(old, new, table.cells.has_lists(name))
    if isinstance(new, dict) and new.keys() <= {"not", "lacks", "not_about", "pick"}:
        # "Switch to anything but red" is no reason to stay with black.
        idle = narrowed == old and not profile.lists["replaces"].isdisjoint(words)
        return narrowed if table.filter({name: narrowed}) and not idle else new
    adds = (
        not profile.lists["adds"].isdisjoint(words)
        or "about" in clauses(new)
        or "has" in clauses(new)
        or "pick" in clauses(old)
    )
    if (
        not adds
        or not profile.lists["replaces"].isdisjoint(words)
        or not isinstance(narrowed, dict)
    ):
        return new
    return narrowed if table.filter({name: narrowed}) else new


def _says(name: str, words: list[str], profile: Profile) -> bool:
    text = f" {' '.join(words)} "
    return any(f" {phrase} " in text for phrase in profile.lists[name])


def _widens(words: list[str], profile: Profile) -> bool:
    """As in "or blue" and "blue is fine too"."""
    opens = words[0] in profile.lists["or"] and profile.lists["replaces"].isdisjoint(words)
    return opens or _says("also_fine", words, profile)


def _is_a_whole_search(said: State, words: list[str], profile: Profile) -> bool:
    """As "what about Italian cheeses?" and "what sides do you have?" are."""
    named = any((profile.terms.term(word),) in profile.nouns for word in words[-2:])
    named = named or (words[0] in profile.lists["which"] and _says("on_offer", words, profile))
    return (
        named and profile.lists["adds"].isdisjoint(words) and not any(map(_is_bound, said.values()))
    )


def _starts_anew(said: State, old: State, table: Table, profile: Profile) -> bool:
    """Whether the user turns to another kind of thing, which the old wishes were not about."""
    for name in table.constraints(said):
        column = profile.columns[name]
        names_rows = (
            column.slot.kind == "name"
            and "about" not in clauses(said[name])
            and "not_about" not in clauses(said[name])
        )
        if names_rows or (column.attribute.name == "category" and name in old):
            return True
    return False
