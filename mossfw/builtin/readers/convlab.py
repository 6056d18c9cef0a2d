"""ConvLab-3's unified format: a zip of dialogues, an ontology and perhaps databases."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import IO, Any

from attrs import evolve, frozen

from mossfw import (
    Act,
    Corpus,
    DataError,
    Dialog,
    DialogTurn,
    Domain,
    Slot,
    TableSpec,
    Value,
    check_size,
    key,
    stated_values,
)
from mossfw.builtin.readers.convlab_tables import Column, read_tables
from mossfw.builtin.readers.turns import expecting, user_intent

_SPLITS = {"train": "train", "val": "dev", "dev": "dev", "test": "test"}
"""By the start of a split's name, since some corpora have such splits as `test_unseen`."""
_DIALOGS, _ONTOLOGY = "dialogues.json", "ontology.json"
_MAX_DIALOG_BYTES = 4 * 2**30
_CHUNK = 2**20
_GAP = re.compile(r"[\s,]*")


def _is_unpacked(path: Path) -> bool:
    folder = path.parent if path.name == _DIALOGS else path
    return all((folder / name).is_file() for name in (_DIALOGS, _ONTOLOGY))


def accepts(path: Path) -> bool:
    if _is_unpacked(path):
        return True  # So that `read` can say what to do.
    try:
        with zipfile.ZipFile(path) as archive:
            return _members(archive).keys() >= {_DIALOGS, _ONTOLOGY}
    except (OSError, zipfile.BadZipFile):
        return False


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    named = {PurePosixPath(m.filename).name.lower(): m for m in archive.infolist()}
    return {name: member for name, member in named.items() if not name.startswith(".")}


def read(path: Path) -> Corpus:
    if _is_unpacked(path):
        raise DataError(f"{path} is an unpacked ConvLab corpus. Give its data.zip, or zip it.")
    with expecting(path, "ConvLab-3's unified format"):
        try:
            with zipfile.ZipFile(path) as archive:
                return _corpus(path, archive)
        except (EOFError, OSError, json.JSONDecodeError, zipfile.BadZipFile, zlib.error) as error:
            raise DataError(f"Cannot read {path}: {error}. Download it again.") from error


def _corpus(path: Path, archive: zipfile.ZipFile) -> Corpus:
    members = _members(archive)
    files = {}
    for name, member in members.items():
        if name == _ONTOLOGY or name.endswith("db.json"):
            check_size(f"{member.filename} in {path}", member.file_size)
            files[name] = archive.read(member)
    check_size(f"{_DIALOGS} in {path}", members[_DIALOGS].file_size, _MAX_DIALOG_BYTES)
    ontology = json.loads(files.pop(_ONTOLOGY))["domains"]
    tables, columns = read_tables(path, files, ontology)
    names = {
        (domain, slot): f"{domain}.{slot}" if len(ontology) > 1 else slot
        for domain, described in ontology.items()
        for slot in described["slots"]
    }
    with archive.open(members[_DIALOGS]) as stream:
        dialogs = _dialogs(_streamed(stream, path), _Labeller(names, columns))
    stated = stated_values(dialogs, fewest=2)
    slots = tuple(
        _placed(
            _slot(name, ontology[at[0]]["slots"][at[1]], stated.get(name)), *at, columns.get(at)
        )
        for at, name in names.items()
    )
    specs = tuple(TableSpec(table, table, table + "s" * table.isascii()) for table in tables)
    return Corpus(dialogs, Domain(path.stem, slots, specs, public=True), tables)


def _streamed(stream: IO[bytes], path: Path) -> Iterator[Any]:
    """The objects of a JSON array, one at a time: parsed whole, a large corpus takes gigabytes."""
    source, decoder = io.TextIOWrapper(stream, "utf-8-sig"), json.JSONDecoder()
    text, at, count = source.read(_CHUNK).lstrip(), 1, 0
    if not text.startswith("["):
        raise ValueError(f"{_DIALOGS} is no list")
    while not text.startswith("]", at := _GAP.match(text, at).end()):  # type: ignore[union-attr]
        try:
            record, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            where = f"{path}: dialogue {count + 1:,} of {_DIALOGS}"
            more = source.read(max(_CHUNK, len(text) - at))
            if not more or len(text) - at > 64 * _CHUNK:
                raise DataError(f"{where} is not valid JSON: {error.msg}.") from error
            text, at = text[at:] + more, 0
        else:
            count += 1
            yield record
    # Reading to the end has the zip's checksum verified.
    if (text[at + 1 :] + source.read(_CHUNK)).strip():
        raise ValueError(f"{_DIALOGS} goes on after its list")


def _slot(name: str, described: dict[str, Any], stated: tuple[str, ...] | None) -> Slot:
    if stated is None:
        return Slot(name, "text")
    if described["is_categorical"]:
        return Slot(name, open=False, values=tuple(described["possible_values"]))
    return Slot(name, values=stated)


def _placed(slot: Slot, domain: str, word: str, column: Column | None) -> Slot:
    """The slot as a table's column, if it is one, and called without its domain."""
    if column is None:
        return slot if slot.name == word else evolve(slot, words=(word.replace("_", " "),))
    words = (word,) * (word != column.header)
    slot = evolve(slot, table=domain, column=column.header, words=words)
    if column.kind == "name":
        return evolve(slot, kind="name")
    kind: Any = column.kind
    return evolve(slot, kind=kind, values=()) if kind and slot.searchable else slot


def _dialogs(records: Iterable[Any], labeller: "_Labeller") -> tuple[Dialog, ...]:
    dialogs = []
    for record in records:
        runs = [list(run) for _, run in groupby(record["turns"], lambda m: m["speaker"])]
        opening = _text(runs.pop(0)) if runs and runs[0][0]["speaker"] != "user" else ""
        turns = tuple(
            DialogTurn(
                _text(user), _text(system) if system else None, labeller.labels(user, system)
            )
            for user, system in zip(runs[::2], [*runs[1::2], []], strict=False)
        )
        if turns:
            named = str(record.get("data_split")).lower()
            split = next((ours for start, ours in _SPLITS.items() if named.startswith(start)), None)
            dialogs.append(Dialog(str(record["dialogue_id"]), turns, split, opening))
    # A label that is empty in the whole corpus was not annotated, which is not the same as "none".
    labels = [turn.labels for dialog in dialogs for turn in dialog.turns]
    for names in (["state"], ["user_act", "requests"], ["system_act"]):
        if not any(own.get(names[0]) for own in labels):
            for own, name in ((own, name) for own in labels for name in names):
                own.pop(name, None)
    return tuple(dialogs)


def _text(messages: list[Any]) -> str:
    return " ".join(message["utterance"].strip() for message in messages)


@frozen
class _Labeller:
    names: Mapping[tuple[str, str], str]
    columns: Mapping[tuple[str, str], Column]
    """Both by the corpus's domain and slot."""

    def labels(self, user: list[Any], system: list[Any]) -> dict[str, Any]:
        labels: dict[str, Any] = {}
        state = user[-1].get("state")
        accepted = {
            (domain, slot): value.split("|")
            for domain, slots in (state or {}).items()
            for slot, value in slots.items()
            if value
        }
        stated = {at: texts[0] for at, texts in accepted.items()}
        if state is not None:
            values = {at: self._value(at, text) for at, text in stated.items()}
            labels["state"] = {self.names[at]: value for at, value in values.items()}
            if spellings := {
                self.names[at]: texts
                for at, texts in accepted.items()
                if len(texts) > 1 and values[at] == texts[0]
            }:
                labels["spellings"] = spellings
        act = labels["user_act"] = self._act(user, stated)
        asked = (item["slot"] for item in act if item["intent"] == "request" and "slot" in item)
        labels["requests"] = list(dict.fromkeys(asked))
        if system:
            labels["system_act"] = self._act(system, None)
        return labels

    def _value(self, at: tuple[str, str], text: str) -> Value:
        return self.columns[at].value(text) if at in self.columns else text

    def _act(self, messages: list[Any], state: dict[tuple[str, str], str] | None) -> Act:
        """With a state, items keep their values, spelled as it does. The system's have none."""
        act: Act = []
        groups = (group for m in messages for group in (m.get("dialogue_acts") or {}).values())
        for raw in (raw for group in groups for raw in group):
            intent = raw["intent"]
            item: dict[str, Any] = {
                "intent": intent.lower() if state is None else user_intent(intent)
            }
            at, text = (raw["domain"], raw["slot"]), raw.get("value", "").partition("|")[0]
            if at not in self.names:
                # A binary act may name an item after its slot, as in `facility-gym-yes`.
                slot, _, rest = raw["slot"].partition("-")
                detail = rest.partition("-")[0]
                at = (raw["domain"], slot)
                is_wished = item["intent"] == "inform" and detail in (state or {}).get(at, "")
                text = detail if is_wished else ""
            if at in self.names:
                item["slot"] = self.names[at]
                if state is not None and text:
                    held = state.get(at, "")
                    is_held = held == text or key(held) == key(text)
                    item["value"] = self._value(at, held if is_held else text)
            if item not in act:
                act.append(item)
        return act
