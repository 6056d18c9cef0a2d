"""How a column is spoken of, and whether a table is in English at all."""

import math
import re
from collections.abc import Sequence
from functools import cache

from attrs import evolve

from mossfw.authoring.compounds import taken_apart
from mossfw.authoring.kinds import Column
from mossfw.schema.domain import Domain, Row, Slot
from mossfw.sheets.headers import attribute_of, english, header_words, listed, pattern, squash
from mossfw.sheets.units import BARE, spelled_out, unit_in_header
from mossfw.text.language import guess_language
from mossfw.text.thesaurus import items

_LATIN_LANGUAGES = ("en", "fr", "de", "es", "it", "pt", "nl", "pl", "sv", "tr", "id")


def wording_of(column: Column, kind: str, noun: str, headers: Sequence[str]) -> tuple[str, str]:
    """The label that a shop assistant would use for a column, and the display of its values."""
    header, display = column.header, BARE
    if kind == "number":
        header, display = unit_in_header(header) or (header, BARE)
    if column.display not in (None, BARE):
        display = spelled_out(column.display)
    if column.label:
        return column.label, display
    if column.holds_zip_codes and not re.search("(?i)post|plz", header):
        return "ZIP code", display
    # The cells outrank the header: a `rate` out of 5 is no price.
    if re.search(pattern("scale"), display) and header_words(header) in (["rate"], ["value"]):
        return "rating", display
    signs = {"#": "number", "&": "and", "/": "per" if kind == "number" else "or"}
    words = header_words(re.sub("[#&/]", lambda sign: f" {signs[sign[0]]} ", header))
    words = [word for word in words if word not in listed("padding")] or words
    if words[:1] == noun.split()[-1:] and words[1:] and words[1] not in listed("references"):
        words = words[1:] if attribute_of(" ".join(words[1:]), kind == "number").name else words
    if kind != "name" and words[1:] and words[-1] == "name" and attribute_of(words[-2]).name:
        words = words[:-1]
    # With no "from" column beside it, "Hardy to" is no maximum.
    lone = words[1:] and words[-1] == "to" and not any("from" in header_words(h) for h in headers)
    words, tail = (words[:-1], " to") if lone else (words, "")
    label = " ".join(_spaced().get(word) or taken_apart(word) for word in words)
    for written, said in english()["tables"]["labels"].items():
        if not (kind == "flag" and said.startswith("number")):  # `No pets` counts nothing.
            label = re.sub(rf"\b(?:{written})\b", said, label)
    capitals = {acronym.lower(): acronym for acronym in listed("acronyms")}
    return " ".join(capitals.get(word, word) for word in label.split()) + tail, display


def with_labels_of(enriched: Domain, domain: Domain) -> Domain:
    """The domain with the simulator's labels that spell a header out, as "price range" does.

    The simulator's other words are loose, "city" for a country, and would mislead the linker.
    """
    slots = (
        evolve(slot, words=other.words[:1])
        if not slot.words and other.label != slot.label and _spells_out(other.label, slot)
        else slot
        for slot, other in zip(domain.slots, enriched.slots, strict=True)
    )
    return evolve(domain, slots=tuple(slots))


def _spells_out(label: str, slot: Slot) -> bool:
    """A `phone` is a phone number, but a `price` need be no price range."""
    header = squash(slot.column)
    return squash(label).endswith(header) or (slot.kind == "text" and header in squash(label))


@cache
def _spaced() -> dict[str, str]:
    """The thesaurus's headers of several words, by a run-together form such as `pricerange`."""
    attributes = english()["thesaurus"]["attributes"].values()
    lists = [items(attribute["headers"]) for attribute in attributes]
    # Where the run-together form comes first, it is the usual one: "postcode".
    usual = {h.replace(" ", ""): h for headers in lists for h in reversed(headers)}
    return {squashed: header for squashed, header in usual.items() if " " in header}


def is_english(headers: Sequence[str], rows: Sequence[Row]) -> bool:
    """Whether the headers and the cells' words are English. Capitalised words may be names."""
    sample = rows[:: 1 + len(rows) // 100]
    texts = [cell[:300] for row in sample for h in headers if isinstance(cell := row.get(h), str)]
    common = [w for text in texts for w in text.split() if w.isalpha() and not w[0].isupper()]
    recognised = 2 * sum(bool(attribute_of(header).name) for header in headers) >= len(headers)
    if recognised and guess_language(common) == "en":
        return True
    words = [word for header in headers for word in header_words(header)] + common[:2000]
    if 2 * sum(word[0] > "\u024f" for word in words) > len(words):
        return False
    from wordfreq import get_frequency_dict  # Slow, and most tables are plainly English.

    def likelihood(language: str) -> float:
        frequencies = get_frequency_dict(language, "small")
        return sum(math.log(frequencies.get(word, 1e-7)) for word in words)

    return max(_LATIN_LANGUAGES, key=likelihood) == "en"
