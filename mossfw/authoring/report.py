"""Describes a domain and its dialogs, for `init` and `check`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mossfw.authoring.wording import is_english
from mossfw.faq.entries import Entry
from mossfw.pipeline.resolver import default_modules
from mossfw.schema.dialog import SPLITS, Corpus, Dialog, assign_splits
from mossfw.schema.domain import RecordSpec, Slot
from mossfw.sheets.headers import attribute_of

_LABELS = ("user_act", "state", "requests", "system_act", "response")


def describe(corpus: Corpus, faq: Sequence[Entry] = ()) -> Iterator[str]:
    domain = corpus.domain
    assert domain is not None
    for table in domain.tables:
        size = len(corpus.tables[table.name])
        yield f"Table {table.name}: {size:,} row{'s' * (size != 1)} ({table.plural})"
        yield from _roles(domain.columns(table.name))
    for spec in domain.records:
        yield from _records(spec)
    yield from _faq(faq)
    if others := domain.columns(None):
        yield "Slots without a table"
        yield from _roles(others)
    for action in domain.actions:
        yield f"Action {action.name}: {', '.join((*action.record_columns, *action.slots))}"
    if corpus.dialogs:
        yield from _labels(assign_splits(corpus.dialogs))
    elif not domain.is_only_a_faq:
        linked = "linker" in default_modules(domain, ())
        yield "Dialogs: none, " + (
            "and the table is enough" if linked else "so training will generate them from the table"
        )


def _records(spec: RecordSpec) -> Iterator[str]:
    yield f"Table {spec.name}: records ({spec.plural}), read live and reached by key only"
    told = [slot.column for slot in spec.told if slot.column != spec.key]
    withheld = [slot.column for slot in spec.columns if slot not in spec.told]
    roles = {"key": [spec.key], "verify": [spec.verify], "owner": [spec.owner], "told": told}
    for role, names in (roles | {"withheld": withheld}).items():
        yield from [f"  {role:<12}{', '.join(names)}"] * any(names)
    if not spec.is_guarded:
        yield "  Anyone with a key hears what is told. --verify COLUMN or --owner COLUMN guards it,"
        yield "  and frees what is withheld. If the table is a public list, use --key none."


def _faq(entries: Sequence[Entry]) -> Iterator[str]:
    if entries:
        asked = sum(len(entry.questions) for entry in entries)
        answers = f"{len(entries):,} answer{'s' * (len(entries) != 1)}"
        yield f"FAQ: {answers} to {asked:,} question{'s' * (asked != 1)}"


def doubts(corpus: Corpus) -> Iterator[str]:
    """What `init` could not settle from the tables."""
    domain = corpus.domain
    assert domain is not None
    for table, rows in corpus.tables.items():
        columns = domain.columns(table)
        for slot in columns:
            if getattr(rows, "date_orders", {}).get(slot.column) == "" and slot.kind == "date":
                yield (
                    f"no date in {slot.name} tells the day from the month, so they are read as "
                    f"{domain.date_order}. If that is wrong, set date_order in domain.toml."
                )
            if _lacks_a_currency(slot):
                yield (
                    f"{slot.name} has no currency, so replies give a bare number. To show one, "
                    'add a line such as display = "${value}" to that column in domain.toml.'
                )
        if not corpus.dialogs and not is_english([slot.column for slot in columns], rows):
            yield (
                f"table {table} does not seem to be in English, and dialogs can be generated only "
                "in English. Give --dialogs in its language, or set language in domain.toml to a "
                "file with [phrasings]."
            )


def _lacks_a_currency(slot: Slot) -> bool:
    bare = slot.kind == "number" and slot.display == "{value}"
    return bare and attribute_of(slot.column, numeric=True).name == "price"


def _role(slot: Slot) -> str:
    if slot.kind == "name":
        return "name"
    if not slot.searchable:
        return "ask-only"
    return {"choice": "searchable", "number": "numeric", "flag": "yes/no"}.get(slot.kind, slot.kind)


def _roles(slots: Sequence[Slot]) -> Iterator[str]:
    groups: dict[str, list[str]] = {"name": [], "searchable": [], "numeric": []}
    for slot in sorted(slots, key=lambda slot: not slot.searchable):
        unit = slot.display.format(value="").strip()
        told = f" ({unit})" if unit and f"({unit})" not in slot.name else ""
        groups.setdefault(_role(slot), []).append(slot.name + told)
    yield from (f"  {role:<12}{', '.join(names)}" for role, names in groups.items() if names)


def _labels(dialogs: Sequence[Dialog]) -> Iterator[str]:
    splits = Counter(dialog.split for dialog in dialogs)
    turns = [turn for dialog in dialogs for turn in dialog.turns]
    sizes = ", ".join(f"{splits[split]:,} {split}" for split in SPLITS)
    yield f"Dialogs: {len(dialogs):,} ({sizes}), {len(turns):,} turns"
    counts = Counter(name for turn in turns for name in turn.labels if name != "spellings")
    counts["response"] = sum(turn.response is not None for turn in turns)
    for name in dict.fromkeys([*_LABELS, *counts]):
        yield f"  {name:<11} {counts[name]:>7,} turns {counts[name] / len(turns):>5.0%}"
