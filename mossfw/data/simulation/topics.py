"""Fits the phrase bank to a domain: a grammar for each table, and a voice for each slot."""

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from mossfw.data.simulation.columns import recognise
from mossfw.data.simulation.constraints import ChoiceVoice, FlagVoice, NumberVoice, Voice
from mossfw.data.simulation.grammar import Grammar, lines, partition
from mossfw.data.simulation.typist import Typist
from mossfw.db.table import Table
from mossfw.schema.domain import Domain, Row, Slot, TableSpec
from mossfw.text.language import Language
from mossfw.text.tokens import key

_FACTS_IN_A_DESCRIPTION = 3


@frozen
class Topic:
    """A table, or the slots that belong to none."""

    table: str | None
    grammar: Grammar
    rows: Sequence[Row]
    voices: tuple[Voice, ...]
    wanted: tuple[Voice, ...]
    """The slots that searches are made of."""
    asked: tuple[Voice, ...]
    """The slots to ask about, each as many times as it is likely."""
    name: ChoiceVoice | None
    described: tuple[Voice, ...]
    """The slots that answer "tell me more"."""


def base_grammar(domain: Domain, language: Language, held_out: bool) -> Grammar:
    """What can be said whatever the table."""
    phrasings = {name: partition(rule, held_out) for name, rule in language["phrasings"].items()}
    phrasings["off_topic"] = partition(language.get("off_topic", ()), held_out)
    phrasings["unanswerable"] = [*phrasings.get("unanswerable", ()), *_missing(domain, language)]
    grammar = Grammar().layer(language.get("rules", {}) | phrasings)
    grammar = grammar.including("everyday", language.get("everyday", "").split())
    for intent, texts in domain.phrasings.items():
        grammar = grammar.including(intent, texts)
    return grammar


def _missing(domain: Domain, language: Language) -> list[str]:
    """Questions on the common kinds of column that nothing in the domain speaks of."""
    texts = [text for slot in domain.slots for text in (slot.name, *slot.words, *slot.questions)]
    texts += [text for intent, ways in domain.phrasings.items() for text in (intent, *ways)]
    spoken = " ".join(texts).lower()
    return [
        pattern
        for column in language.get("columns", {}).values()
        if not any(word in spoken for word in (*column["headers"], *column["words"]))
        for pattern in lines(column.get("missing", ()))
    ]


def build_topic(
    domain: Domain, spec: TableSpec | None, table: Table | None, base: Grammar, language: Language
) -> Topic:
    slots = domain.columns(spec.name if spec else None)
    rows = table.rows if table else []
    known = {
        slot.name: {key(value): value for value in slot.values}
        | dict(table.values.get(slot.name, {}) if table else {})
        for slot in slots
        if slot.kind in ("choice", "name")
    }
    recognised = recognise(slots, language)
    columns = {slot: language["columns"][name] for slot, name in recognised.items()}
    grammar = _with_nouns(base, domain, spec, columns, known, language)
    voices = []
    for slot in slots:
        column = columns.get(slot.name, {})
        rivalled = any(name in column.get("rivals", ()) for name in recognised.values())
        wording = _slot_grammar(grammar, slot, column, rivalled, known, language)
        voices.append(_voice(slot, wording, rows, known, language))

    for_actions = {name for action in domain.actions for name in action.slots}
    wanted = [
        voice
        for voice in voices
        if voice.slot.searchable
        and voice.slot.kind != "name"
        # A column's times are searched by bounds, for which only the domain has words.
        and not (spec and voice.slot.kind == "time" and not voice.slot.phrasings)
        and (spec or voice.slot.name not in for_actions)
    ]
    # What cannot be searched for is what people most often have to ask.
    asked = [
        voice
        for voice in voices
        for _ in range(1 if voice.slot.searchable or voice.slot.kind == "name" else 3)
        if spec or not (voice.slot.searchable or voice.slot.name in for_actions)
    ]
    names = [v for v in voices if v.slot.kind == "name" and isinstance(v, ChoiceVoice)]
    return Topic(
        spec.name if spec else None,
        grammar,
        rows,
        tuple(voices),
        tuple(wanted),
        tuple(asked),
        names[0] if names else None,
        tuple(_described(voices, recognised)) if spec else (),
    )


def _described(voices: Sequence[Voice], recognised: Mapping[str, str]) -> list[Voice]:
    """The description, else columns that an offer leaves out, else those that it gives."""
    description = [v for v in voices if recognised.get(v.slot.name) == "description"]
    facts = [voice for voice in voices if voice.slot.kind != "name"]
    unsaid = [v for v in facts if not (v.slot.searchable and v.slot.kind in ("choice", "number"))]
    return description or (unsaid or facts)[:_FACTS_IN_A_DESCRIPTION]


def _with_nouns(
    base: Grammar,
    domain: Domain,
    spec: TableSpec | None,
    columns: Mapping[str, Mapping[str, Any]],
    known: Mapping[str, Mapping[str, str]],
    language: Language,
) -> Grammar:
    if spec is None:
        return base.layer(language.get("wording", {}).get("no_table", {}))
    grammar = base.including("noun", [spec.noun]).including("plural", [spec.plural])
    if len(domain.tables) > 1:
        grammar = grammar.layer(language.get("wording", {}).get("several_tables", {}))
    # A table's noun often comes from a file's name, so its columns may know better.
    hints = [column["noun"] for column in columns.values() if "noun" in column]
    nouns = language.get("nouns", {})
    others = {table.noun for table in domain.tables if table is not spec}
    for noun in (spec.noun.lower(), *hints):
        if noun in nouns and noun not in others:
            for rule, ways in nouns[noun].items():
                free = [way for way in ways if not any(way in values for values in known.values())]
                grammar = grammar.including(rule, [way for way in free if way not in others])
            break
    return grammar


def _slot_grammar(
    grammar: Grammar,
    slot: Slot,
    column: Mapping[str, Any],
    rivalled: bool,
    known: Mapping[str, Mapping[str, str]],
    language: Language,
) -> Grammar:
    wording = language.get("wording", {})
    unlisted_choice = slot.name in known and not known[slot.name]
    grammar = grammar.including("label", [slot.label])
    grammar = grammar.including("word", [slot.label] * (len(slot.words) // 2 + 1) + [*slot.words])
    grammar = grammar.layer(wording.get("slot", {}))
    grammar = grammar.layer(wording.get("text" if unlisted_choice else slot.kind, {}))
    grammar = grammar.layer(column.get("say", {}))
    if not rivalled:
        grammar = grammar.layer(column.get("unrivalled", {}))
    if slot.display != "{value}":
        grammar = grammar.including("amount", [slot.display])
    grammar = grammar.including("question", slot.questions)
    for rule in ("yes_after",) if slot.kind == "flag" else ("is_after", "named_after"):
        fitting = [text for text in slot.phrasings if ("{value}" in text) != (slot.kind == "flag")]
        grammar = grammar.including(rule, fitting)
    return grammar


def _voice(
    slot: Slot,
    grammar: Grammar,
    rows: Sequence[Row],
    known: Mapping[str, Mapping[str, str]],
    language: Language,
) -> Voice:
    if slot.kind == "flag":
        return FlagVoice(slot, grammar)
    if slot.kind == "number":
        return NumberVoice(slot, grammar, rows, language.get("spelled_numbers", ()))
    if known.get(slot.name):
        return ChoiceVoice(slot, grammar, known, language.get("synonyms", ()), Typist(language))
    return Voice(slot, grammar)
