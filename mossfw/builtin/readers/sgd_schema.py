"""A Schema-Guided Dialogue service as a domain: its slots, its table and its actions."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from attrs import evolve

from mossfw import DONTCARE, ActionSpec, Domain, Row, Slot, TableSpec, header_words, key

_TODAY = "2019-03-01"
"""The day on which the corpus's dialogs take place."""


def plain(value: str) -> str:
    return {"True": "yes", "False": "no"}.get(value, value)


def intent_name(intent: dict[str, Any]) -> str:
    return "_".join(header_words(intent["name"])) if intent["is_transactional"] else "find"


def service_domain(
    service: dict[str, Any], records: list[Any], train: list[Any]
) -> tuple[Domain, dict[str, list[Row]]]:
    """The table comes from all dialogs, as a database would. What users say comes from `train`."""
    title = "_".join(header_words(service["service_name"]))
    table = title.rstrip("0123456789_")
    searches = {i["name"] for i in service["intents"] if not i["is_transactional"]}
    results = {
        tuple(sorted(result.items())): None
        for frame in _frames(records, "SYSTEM")
        if frame.get("service_call", {}).get("method") in searches
        for result in frame["service_results"]
    }
    rows: list[Row] = [{column: plain(cell) for column, cell in result} for result in results]
    columns = {column for row in rows for column in row}
    stated = {s for i in service["intents"] for s in (*i["required_slots"], *i["optional_slots"])}
    name = _name_column(service, rows, train)
    slots = []
    for described in service["slots"]:
        slot = _slot(described, table if described["name"] in columns else None, stated)
        if slot.name == name:
            slot = evolve(slot, kind="name")
        elif slot.kind == "choice":
            # States hold the user's own word for an open slot, so each is a value in its own right.
            synonyms = _synonyms(slot.name, rows, train)
            said = tuple(word for words in synonyms.values() for word in words)
            # What a word means may be in no recorded result, or the slot in no table.
            known = {key(v) for v in (*slot.values, *(row.get(slot.name, "") for row in rows))}
            meant = tuple(value for value in synonyms if key(value) not in known)
            values = (*(said if slot.open else slot.values), *meant)
            slot = evolve(slot, synonyms=synonyms, values=values)
        slots.append(slot)
    slots.sort(key=lambda slot: slot.table is None)
    noun = name.removesuffix("_name") if name.endswith("_name") else "option"
    specs = (TableSpec(table, noun.replace("_", " ")),) if rows else ()
    actions = tuple(_action(i) for i in service["intents"] if i["is_transactional"])
    return Domain(title, tuple(slots), specs, actions, public=True), {
        spec.name: rows for spec in specs
    }


def _frames(records: list[Any], speaker: str) -> Iterator[dict[str, Any]]:
    for record in records:
        yield from (m["frames"][0] for m in record["turns"] if m["speaker"] == speaker)


def _name_column(service: dict[str, Any], rows: list[Row], train: list[Any]) -> str:
    """The column of words that the system offers most, preferring one that is called a name.

    It is empty where the system offers only times and amounts, as for buses.
    """
    offers = Counter(
        action["slot"]
        for frame in _frames(train, "SYSTEM")
        for action in frame["actions"]
        if action["act"] == "OFFER"
    )
    worded = {column for row in rows for column, cell in row.items() if any(map(str.isalpha, cell))}
    free = [s["name"] for s in service["slots"] if s["name"] in worded and not s["is_categorical"]]
    free = [column for column in free if offers[column] or not offers]
    return max(free, key=lambda c: (c.endswith(("name", "title")), offers[c]), default="")


def _slot(described: dict[str, Any], table: str | None, stated: set[str]) -> Slot:
    name, words = described["name"], header_words(described["name"])
    values = tuple(map(plain, described["possible_values"])) if described["is_categorical"] else ()
    if set(values) == {"yes", "no"}:
        return Slot(name, "flag", table, searchable=name in stated, open=False, values=values)
    if name not in stated:
        return Slot(name, "text", table)
    if table is None:
        if words[-1] in ("date", "time"):
            return Slot(name, "date" if words[-1] == "date" else "time")
        if (values and all(map(str.isdigit, values))) or words[:2] == ["number", "of"]:
            return Slot(name, "count", values=values)
    return Slot(name, "choice", table, open=not values, values=values)


def _synonyms(slot: str, rows: list[Row], train: list[Any]) -> dict[str, tuple[str, ...]]:
    """Users' words for a value, where the corpus gives another as the canonical one."""
    known = {key(row[slot]) for row in rows if slot in row} | {DONTCARE}
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    for frame in _frames(train, "USER"):
        for action in frame["actions"]:
            if action["slot"] == slot:
                for said, meant in zip(action["values"], action["canonical_values"], strict=True):
                    if key(said) not in known and key(said) != key(meant):
                        meanings[said.lower()][meant] += 1
    synonyms = defaultdict(list)
    for said, counts in meanings.items():
        synonyms[counts.most_common(1)[0][0]].append(said)
    return {value: tuple(words) for value, words in synonyms.items()}


def _action(intent: dict[str, Any]) -> ActionSpec:
    description, optional = intent["description"], intent["optional_slots"]
    return ActionSpec(
        intent_name(intent),
        (*intent["required_slots"], *optional),
        label=description[:1].lower() + description[1:].rstrip("."),
        defaults={s: "today" if v == _TODAY else plain(v) for s, v in optional.items()},
    )
