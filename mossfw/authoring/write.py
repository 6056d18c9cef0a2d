"""Writes a domain as a short `domain.toml`: only what differs from the defaults, with comments."""

from collections.abc import Mapping, Sequence
from typing import Any

import tomlkit
from attrs import evolve, fields
from tomlkit.items import Array

from mossfw.authoring.folder import FORMAT
from mossfw.schema.domain import ActionSpec, Domain, FaqSpec, RecordSpec, Slot, TableSpec

_COLUMNS = """\
# A column's kind is one of: name (identifies a row), choice (searched by value), number
# (searched by bounds), flag (yes or no), text (told when asked). The bot never sees a column
# that is not listed. Under any of them you can add:
#   words = ["maker", "brand"]                  # what people call it
#   synonyms = { cheap = ["budget"] }           # other ways to say a value
#   phrasings = ["made by {value}"]             # ways to wish for a value
#   questions = ["who makes it"]                # ways to ask for it"""
_RECORDS = """\
# A table with a key holds records: it is read live, and reached by that key only. Its personal
# columns are told only if it has one of these:
#   verify = "postcode"                         # a second column that the user must give
#   owner = "customer_id"                       # the column that holds the signed-in user"""
_FAQ = """\
# Questions and answers. Rows that share an answer are its examples. You can add:
#   threshold = 0.7                             # answer less often, and more surely (from 0.5)
#   encoder = "models/minilm"                   # a folder to use in place of a download
"""
_SLOTS = "# Values that the bot collects or is asked for, which no table holds."
_ACTIONS = "# Things the bot can do. Each needs a url, or a plugin's action of the same name."
_EXTRAS = """\
# More things that users say, and the fixed reply to each:
# [phrasings]
# opening_hours = ["when are you open", "what are your hours"]
# [replies]
# opening_hours = "We are open from 9 to 5.\""""


def domain_toml(
    domain: Domain, sources: Mapping[str, str], dialogs: Sequence[str] = (), encoding: str = ""
) -> str:
    """The file's text, given each table's path or URL, the files of dialogs and their code page."""
    top = {"format": FORMAT, "name": domain.name} | ({"dialogs": dialogs} if dialogs else {})
    top |= {"encoding": encoding} if encoding else {}
    bare = Domain(domain.name, domain.slots, domain.tables, domain.actions)
    top |= _changed(domain, evolve(bare, records=domain.records, faq=domain.faq))
    blocks = ["# Works as it is. After an edit, run: mossfw check FOLDER\n" + tomlkit.dumps(top)]
    for table in domain.tables:
        given = {"source": sources[table.name], "noun": table.noun}
        given |= _changed(table, TableSpec(table.name, table.noun, url=table.url))
        blocks.append(_section("tables", table.name, given))
    for spec in domain.records:
        given = {"source": sources[spec.name], "noun": spec.noun, "key": spec.key}
        given |= _changed(spec, RecordSpec(spec.name, spec.key, spec.noun, columns=spec.columns))
        blocks.append(f"{_RECORDS}\n" + _section("tables", spec.name, given))
    if domain.faq:
        blocks.append(_FAQ + tomlkit.dumps({"faq": _changed(domain.faq, FaqSpec())}))
    several = len(domain.tables) > 1
    columns = [_slot("columns", slot, several) for slot in domain.slots if slot.table]
    columns += [_slot("columns", slot, False) for spec in domain.records for slot in spec.columns]
    others = [_slot("slots", slot, several) for slot in domain.columns(None)]
    actions = [
        _section("actions", a.name, {"slots": a.slots} | _changed(a, ActionSpec(a.name, a.slots)))
        for a in domain.actions
    ]
    for comment, sections in ((_COLUMNS, columns), (_SLOTS, others), (_ACTIONS, actions)):
        blocks += [comment, *sections] if sections else []
    if not (domain.replies or domain.phrasings):
        blocks.append(_EXTRAS)
    return "\n\n".join(block.strip() for block in blocks) + "\n"


def _slot(section: str, slot: Slot, several: bool) -> str:
    given = {"kind": slot.kind} | _changed(slot, Slot(slot.name, slot.kind, slot.table))
    if slot.table and several and slot.name.partition(".")[0] != slot.table:
        given["table"] = slot.table
    return _section(section, slot.name, given)


def _changed(actual: Any, default: Any) -> dict[str, Any]:
    values = {field.name: getattr(actual, field.name) for field in fields(type(actual))}
    return {name: value for name, value in values.items() if value != getattr(default, name)}


def _section(group: str, name: str, values: Mapping[str, Any]) -> str:
    table = {key: tomlkit.item(value) for key, value in values.items()}
    for item in table.values():
        if isinstance(item, Array):
            item.multiline(len(item.as_string()) > 80)
    return tomlkit.dumps({group: {name: table}})
