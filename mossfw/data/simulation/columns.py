"""Recognises common kinds of column by their headers, to know what people call them."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from attrs import evolve

from mossfw.schema.domain import Domain, Slot
from mossfw.text.language import Language


def has_phrases(language: Language) -> bool:
    """Whether users can be simulated in a language."""
    return "phrasings" in language


def recognise(slots: Sequence[Slot], language: Language) -> dict[str, str]:
    """The names of the `[columns]` entries that fit one table's slots, by slot.

    An entry goes to one slot only, exact headers first: two columns that were spoken of in the
    same words could not be told apart.
    """
    found: dict[str, str] = {}
    tests: tuple[Callable[[str, str], bool], ...] = (str.__eq__, fnmatchcase)
    for fits in tests:
        for slot in slots:
            header = _header(slot, language).replace(" ", "")
            for name, column in language.get("columns", {}).items():
                if (
                    slot.name not in found
                    and name not in found.values()
                    and slot.kind in column.get("kinds", [slot.kind])
                    and any(fits(header, pattern) for pattern in column["headers"])
                ):
                    found[slot.name] = name
    return found


def enrich(domain: Domain, language: Language) -> Domain:
    """Add what people call each column to its slot's words, after the domain's own.

    A kind of column whose values everyone knows, such as colours, gains those too.
    """
    words = {slot.name: slot.words for slot in domain.slots}
    values = {slot.name: slot.values for slot in domain.slots}
    for table in dict.fromkeys(slot.table for slot in domain.slots):
        slots = domain.columns(table)
        recognised = recognise(slots, language)
        for slot in slots:
            taken = {
                word
                for other in slots
                if other is not slot
                for word in (_header(other, language), *words[other.name])
            }
            header = _header(slot, language)
            if slot.name in recognised:
                usual = _usual_words(header, column := language["columns"][recognised[slot.name]])
                if slot.kind == "choice" and slot.open:
                    values[slot.name] = tuple(
                        dict.fromkeys([*slot.values, *column.get("values", ())])
                    )
            else:
                usual = [] if slot.words or header == slot.label else [header]
            free = [word for word in usual if word not in taken]
            words[slot.name] = tuple(dict.fromkeys([*slot.words, *free]))
    enriched = (evolve(s, words=words[s.name], values=values[s.name]) for s in domain.slots)
    return evolve(domain, slots=tuple(enriched))


def _header(slot: Slot, language: Language) -> str:
    """A column's header as words: "hasFreeWifi" is "free wifi"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", slot.column)
    words = re.findall(r"[^\W_]+", spaced.lower())
    if len(words) > 1 and words[0] in language.get("header_prefixes", ()):
        del words[0]
    return " ".join(words) or slot.column


def _usual_words(header: str, column: dict[str, Any]) -> list[str]:
    words = column["words"]
    # The owner's choice of term leads, unless it only shortens the usual one, as "phone" does.
    if header in words and header not in words[0]:
        return [header, *words]
    # A header such as "weight kg" is found by its usual word, and nobody says it whole.
    return words if set(header.split()) & set(words) else [*words, header]
