"""Validates a domain folder beyond what loading it needs: its language, labels and synonyms."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from mossfw.authoring.folder import Folder
from mossfw.authoring.labels import named_slots, training_dialogs
from mossfw.authoring.wording import is_english
from mossfw.data.privacy import Privacy, is_personal, withheld_notice
from mossfw.data.simulation.columns import has_phrases
from mossfw.data.simulation.user import Simulator
from mossfw.db.knowledge import index_tables
from mossfw.dialog.compose import MARKS
from mossfw.dialog.templates import FILLED
from mossfw.errors import DataError, choices
from mossfw.faq.entries import contested
from mossfw.pipeline.binding import action_packages
from mossfw.schema.dialog import Corpus, Dialog, assign_splits
from mossfw.schema.domain import Domain, FaqSpec, Row, Slot
from mossfw.schema.values import cell_items
from mossfw.sheets.documents import JSON_SUFFIXES, read_records
from mossfw.sheets.sources import is_url
from mossfw.sheets.units import unit_of
from mossfw.text.language import Language, built_in_languages, load_language
from mossfw.text.tokens import key

_TRIAL_DIALOGS = 300
_LISTED_WORDS = 200
# A Markdown link's text is none.
_PLACEHOLDER = re.compile(r"\[[\w. ]+\](?!\()|\{\w+\}|<\w+>")


def check_folder(path: Path) -> tuple[Corpus, list[str]]:
    """The folder's contents and warnings. The first fault that would spoil training is raised."""
    folder = Folder(path)
    corpus = folder.corpus()
    domain, tables = corpus.domain, corpus.tables
    assert domain is not None
    try:
        language = load_language(domain.language)
        if has_phrases(language) and domain.language not in built_in_languages():
            _try_phrase_bank(domain, tables, language)
    except DataError as error:
        raise folder.document.error(("language",), str(error)) from None
    placed = [pair for file, own in folder.dialog_files() for pair in _placed(file, own)]
    dialogs = assign_splits([dialog for _, dialog in placed])
    if not (tables or domain.records or domain.faq) and not any(
        turn.labels for dialog in dialogs for turn in dialog.turns
    ):
        raise folder.document.error((), "a domain needs a table, a FAQ, or dialogs with labels.")
    if not (dialogs or has_phrases(language) or domain.is_only_a_faq):
        message = "there are no dialogs, and this language has no [phrasings] to generate any from."
        raise folder.document.error(("language",), message)
    warnings = [*domain_warnings(folder, tables), *_reply_warnings(folder, language, dialogs)]
    warnings += _placeholder_warnings(folder, language)
    warnings += _privacy_warnings(folder, tables, language, dialogs)
    reported = set()
    for (place, _), dialog in zip(placed, dialogs, strict=True):
        for number, fault in _label_faults(domain, dialog):
            if dialog.split == "train":
                raise DataError(f"{place}, turn {number}: {fault}")
            # A domain inferred from the training split may rightly lack a held-out slot.
            if fault not in reported:
                reported.add(fault)
                warnings.append(f"{place}, turn {number}: {fault}")
    return Corpus(dialogs, domain, tables), warnings


def _try_phrase_bank(domain: Domain, tables: dict[str, list[Row]], language: Language) -> None:
    """A missing rule shows only when it is drawn, so users answer each kind of act for a while."""
    simulator, rng = Simulator(domain, index_tables(domain, tables), language), Random(0)
    acts = [[{"intent": i, "slot": slot.name}] for i in simulator.odds for slot in domain.slots]
    for _ in range(_TRIAL_DIALOGS):
        user = simulator.user(rng)
        while user.say({"system_act": rng.choice(acts)}):
            pass


def _placed(file: Path, dialogs: tuple[Dialog, ...]) -> list[tuple[str, Dialog]]:
    """Each dialog with where to find it: its line, in a file that has one record for each."""
    is_json = file.suffix.lower() in JSON_SUFFIXES
    lines = [line for line, _ in read_records(file)] if is_json else []
    if len(lines) == len(dialogs):
        return [(f"{file}, line {n}", dialog) for n, dialog in zip(lines, dialogs, strict=True)]
    return [(f"{file}, dialog {dialog.id}", dialog) for dialog in dialogs]


def _label_faults(domain: Domain, dialog: Dialog) -> Iterator[tuple[int, str]]:
    for number, turn in enumerate(dialog.turns, 1):
        for name in named_slots(turn):
            if name not in domain.slot:
                known = choices(domain.slot)
                yield number, f"unknown slot {name!r}. Declare it, or use one of: {known}."
            elif name in turn.labels.get("state", ()) and not domain.slot[name].searchable:
                yield number, f"the state holds {name!r}. Give that slot searchable = true."


def _reply_warnings(
    folder: Folder, language: Language, dialogs: tuple[Dialog, ...]
) -> Iterator[str]:
    """A reply's key is an intent, perhaps followed by a dot and a slot."""
    acts = (turn.labels.get("system_act", ()) for dialog in dialogs for turn in dialog.turns)
    known = {name.partition(".")[0] for name in language.get("replies", ())}
    known |= {item["intent"] for act in acts for item in act} | set(folder.domain.phrasings)
    for name in folder.domain.replies:
        if name.partition(".")[0] not in known:
            message = (
                f"nothing leads to the reply {name!r}. Add [phrasings] for it, or use one of: "
            )
            yield str(folder.document.error(("replies", name), message + f"{choices(known)}."))


def _placeholder_warnings(folder: Folder, language: Language) -> Iterator[str]:
    """A reply may also hold whatever the built-in English one of its act does."""

    def holders(wordings: str | Sequence[str]) -> list[str]:
        return _PLACEHOLDER.findall(wordings if isinstance(wordings, str) else " ".join(wordings))

    english = load_language("en")["replies"]
    general = [*folder.domain.slot_by_token, *FILLED, *(f"{{{mark}}}" for mark in MARKS)]
    replies: list[tuple[tuple[str, ...], str, str | Sequence[str]]] = [
        (("language",), name, text) for name, text in language.get("replies", {}).items()
    ]
    replies += [(("replies", name), name, text) for name, text in folder.domain.replies.items()]
    for keys, name, wordings in replies:
        own = holders(english.get(name) or english.get(name.partition(".")[0], ""))
        valid = list(dict.fromkeys([*general, *own]))
        for holder in dict.fromkeys(holders(wordings)):
            if holder not in valid:
                message = f"{holder} is no placeholder, so the reply {name!r} would say it. Use: "
                yield str(folder.document.error(keys, message + f"{choices(valid)}."))


def _privacy_warnings(
    folder: Folder, tables: dict[str, list[Row]], language: Language, dialogs: tuple[Dialog, ...]
) -> Iterator[str]:
    domain, training = folder.domain, training_dialogs(dialogs)
    if domain.public or not training:
        return
    privacy = Privacy(training, domain, language, index_tables(domain, tables))
    if words := privacy.frequent_withheld():
        yield withheld_notice(words, _LISTED_WORDS)
    for slot in domain.columns(None):
        if slot.values and is_personal(slot.name):
            message = f"a bundle shows the values of {slot.name}. Remove any that are customers'."
            yield str(folder.document.error(("slots", slot.name, "values"), message))


def domain_warnings(folder: Folder, tables: dict[str, list[Row]]) -> Iterator[str]:
    """What does not stop training but is probably not meant."""
    domain = folder.domain

    def at(*keys: str, message: str) -> str:
        return str(folder.document.error(keys, message))

    for slot in domain.slots:
        if slot.kind != "number" and not slot.synonyms:
            continue
        section = "columns" if slot.table else "slots"
        rows = tables.get(slot.table or "", [])
        header = next((h for row in rows for h in row if key(h) == key(slot.column)), "")
        items = {item for row in rows for item in cell_items(row.get(header))}
        if slot.kind == "number" and (texts := sorted(i for i in items if isinstance(i, str))):
            yield _odd_cell_warning(folder, slot, rows, header, texts)
        known = {key(str(item)) for item in (*items, *slot.values)} if slot.synonyms else set()
        for value in slot.synonyms:
            if key(value) not in known and not any(f" {key(value)} " in f" {k} " for k in known):
                message = f"{slot.name} has synonyms for {value!r}, which is not one of its values."
                yield at(section, slot.name, "synonyms", value, message=message)
    packages = action_packages(domain, tables)
    for action in domain.actions:
        if action.name not in packages and not action.url:
            message = "no installed plugin has this action's code, and it has no url."
            yield at("actions", action.name, message=message)
    yield from (at("faq", "source", message=message) for message in _faq_warnings(folder))


def _faq_warnings(folder: Folder) -> Iterator[str]:
    entries, spec = folder.faq_entries(), folder.domain.faq
    if twice := contested(entries):
        more = f", as do {len(twice) - 1:,} more" * (len(twice) > 1)
        yield f"the question {twice[0]!r:.80} has several answers{more}. Keep one, or reword it."
    asked = [{"question": text.lower()} for entry in entries for text in entry.questions]
    if spec and spec.encoder == FaqSpec().encoder and not is_english(["question"], asked):
        yield (
            "the FAQ does not seem to be in English, the only language that its encoder knows. "
            "Set encoder under [faq] to a multilingual one."
        )


def _odd_cell_warning(
    folder: Folder, slot: Slot, rows: list[Row], header: str, texts: list[str]
) -> str:
    """Names the first row whose cell no search by a column of numbers can compare."""
    odd = set(texts)
    number, row = next(
        (n, row) for n, row in enumerate(rows, 1) if not odd.isdisjoint(cell_items(row.get(header)))
    )
    table = slot.table or ""
    name = folder.domain.name_slot.get(table)
    called = f" ({row[name.column]})" if name and row.get(name.column) else ""
    source = f"Table {table!r}" if is_url(folder.sources[table]) else folder.sources[table]
    unit = unit_of(getattr(rows, "displays", {}).get(header, slot.display))
    return (
        f"{source}, row {number} of the data{called}: {row[header]!r} is no number"
        f"{f' in {unit}' * bool(unit)}, so no search by {slot.name} finds this row."
    )
