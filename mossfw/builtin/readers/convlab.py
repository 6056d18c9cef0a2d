"""ConvLab-3's unified format: a zip of dialogues, an ontology and perhaps databases."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import Any

from attrs import evolve

from mossfw import (
    Act,
    Corpus,
    DataError,
    Dialog,
    DialogTurn,
    Domain,
    Row,
    Slot,
    TableSpec,
    check_size,
    key,
    squash,
    stated_values,
)
from mossfw.builtin.databases.files import object_rows
from mossfw.builtin.readers.turns import expecting

_SPLITS = {"train": "train", "validation": "dev", "test": "test"}
_NEEDED = {"dialogues.json", "ontology.json"}


def accepts(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return {PurePosixPath(name).name for name in archive.namelist()} >= _NEEDED
    except (OSError, zipfile.BadZipFile):
        return False


def read(path: Path) -> Corpus:
    files = _unzipped(path)
    with expecting(path, "ConvLab-3's unified format"):
        ontology = files["ontology.json"]["domains"]
        several = len(ontology) > 1
        names = {
            (domain, slot): f"{domain}.{slot}" if several else slot
            for domain, described in ontology.items()
            for slot in described["slots"]
        }
        dialogs = _dialogs(files["dialogues.json"], names)
        tables = {
            domain: object_rows(f"{path}: {file}", list(enumerate(rows, 1)))
            for domain in ontology
            for file, rows in files.items()
            if file.endswith("db.json") and (not several or file == f"{domain}_db.json")
        }
        stated = stated_values(dialogs, fewest=2)
        slots = [
            _slot(name, ontology[domain]["slots"][slot], stated.get(name))
            for (domain, slot), name in names.items()
        ]
    headers = {domain: _headers(rows) for domain, rows in tables.items()}
    for position, (domain, slot) in enumerate(names):
        if column := headers.get(domain, {}).get(squash(slot)):
            slots[position] = _as_column(slots[position], slot, domain, column)
    specs = tuple(TableSpec(t, noun=t) for t in tables if any(s.table == t for s in slots))
    tables = {spec.name: tables[spec.name] for spec in specs}
    return Corpus(dialogs, Domain(path.stem, tuple(slots), specs, public=True), tables)


def _unzipped(path: Path) -> dict[str, Any]:
    files = {}
    try:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                name = PurePosixPath(member.filename).name.lower()
                if not name.startswith(".") and (name in _NEEDED or name.endswith("db.json")):
                    check_size(f"{member.filename} in {path}", member.file_size)
                    files[name] = json.loads(archive.read(member))
    except (OSError, RecursionError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"Cannot read {path}: {error}. Download it again.") from error
    return files


def _headers(rows: list[Row]) -> dict[str, str]:
    return {squash(header): header for header in rows[0]} if rows else {}


def _slot(name: str, described: dict[str, Any], stated: tuple[str, ...] | None) -> Slot:
    if stated is None:
        return Slot(name, "text")
    if described["is_categorical"]:
        return Slot(name, open=False, values=tuple(described["possible_values"]))
    return Slot(name, values=stated)


def _as_column(slot: Slot, word: str, table: str, column: str) -> Slot:
    kind = "name" if word == "name" else slot.kind
    return evolve(slot, kind=kind, table=table, column=column, words=(word,) * (word != column))


def _items(message: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for group in (message.get("dialogue_acts") or {}).values():
        yield from group


def _dialogs(records: list[Any], names: dict[tuple[str, str], str]) -> tuple[Dialog, ...]:
    # A side with no act in the whole corpus is unlabelled, which is not the same as "no act".
    labelled = {m["speaker"] for record in records for m in record["turns"] if any(_items(m))}
    dialogs = []
    for record in records:
        runs = [list(run) for _, run in groupby(record["turns"], lambda m: m["speaker"])]
        opening = _text(runs.pop(0)) if runs and runs[0][0]["speaker"] != "user" else ""
        turns = tuple(
            _turn(runs[at], runs[at + 1] if at + 1 < len(runs) else [], names, labelled)
            for at in range(0, len(runs), 2)
        )
        if turns:
            split = _SPLITS.get(record.get("data_split"))
            dialogs.append(Dialog(str(record["dialogue_id"]), turns, split, opening))
    return tuple(dialogs)


def _text(messages: list[Any]) -> str:
    return " ".join(message["utterance"].strip() for message in messages)


def _turn(
    user: list[Any], system: list[Any], names: dict[tuple[str, str], str], labelled: set[str]
) -> DialogTurn:
    labels: dict[str, Any] = {}
    if (state := user[-1].get("state")) is not None:
        accepted = {
            names[domain, slot]: value.split("|")
            for domain, slots in state.items()
            for slot, value in slots.items()
            if value
        }
        labels["state"] = {name: values[0] for name, values in accepted.items()}
        if spellings := {name: values for name, values in accepted.items() if len(values) > 1}:
            labels["spellings"] = spellings
    if "user" in labelled:
        act = labels["user_act"] = _act(user, names, labels.get("state", {}))
        labels["requests"] = [i["slot"] for i in act if i["intent"] == "request" and "slot" in i]
    if system and "system" in labelled:
        labels["system_act"] = _act(system, names, None)
    return DialogTurn(_text(user), _text(system) if system else None, labels)


def _act(
    messages: list[Any], names: dict[tuple[str, str], str], state: dict[str, str] | None
) -> Act:
    """With a state, items keep their values, spelled as it does. The system's have none."""
    act: Act = []
    for raw in (raw for message in messages for raw in _items(message)):
        item = {"intent": raw["intent"]}
        if slot := names.get((raw["domain"], raw["slot"])):
            item["slot"] = slot
            if state is not None and (value := raw.get("value", "").partition("|")[0]):
                item["value"] = state[slot] if key(state.get(slot, "")) == key(value) else value
        if item not in act:
            act.append(item)
    return act
