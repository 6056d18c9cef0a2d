"""Reads a domain folder: `domain.toml`, and the tables and dialogs that it names."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from string import Formatter
from typing import Any

from attrs import evolve, fields

from mossfw.authoring.document import Document, Keys
from mossfw.db.records import Records, header_named
from mossfw.errors import DataError
from mossfw.faq.entries import Entry, read_entries
from mossfw.pipeline.registry import installed
from mossfw.schema.dialog import Corpus, Dialog
from mossfw.schema.domain import FAQ, ActionSpec, Domain, FaqSpec, RecordSpec, Row, Slot, TableSpec
from mossfw.sheets.columns import fitted
from mossfw.sheets.documents import AS_IN_FORMAT_1, decoding
from mossfw.sheets.sources import is_url, passwords
from mossfw.text.tokens import key

DOMAIN_FILE = "domain.toml"
FORMAT = 2


def _keys_of(model: type, *without: str) -> dict[str, Any]:
    """The file's keys are the model's attributes, so that the two cannot drift apart."""
    return {field.name: field.type for field in fields(model) if field.name not in without}


_SECTIONS = dict.fromkeys(("tables", "columns", "slots", "actions", "faq"), dict[str, Any])
_TOP = _keys_of(Domain, "records") | _SECTIONS
_TOP |= {"format": int, "dialogs": tuple[str, ...], "encoding": str}
_TABLE = _keys_of(RecordSpec, "name", "columns")
_COLUMN = _keys_of(Slot, "name") | {"table": str}
_SLOT = _keys_of(Slot, "name", "table")
_ACTION = _keys_of(ActionSpec, "name", "record", "record_columns")
_HEADER_NAME = re.compile(r"[\w-]+", re.ASCII)
_SECRET_HEADER = re.compile(r"auth|token|secret|password|cookie|key$", re.IGNORECASE)


def load_folder(path: Path, dialogs: bool = True) -> Corpus:
    """The domain in a folder, with its tables' rows and, unless told otherwise, its dialogs."""
    folder = Folder(path)
    corpus = folder.corpus()
    found = [dialog for _, own in folder.dialog_files() for dialog in own] if dialogs else []
    return evolve(corpus, dialogs=tuple(found))


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path.parent if path.name == DOMAIN_FILE else path
        if not (self.path / DOMAIN_FILE).is_file():
            raise DataError(f"{path} has no {DOMAIN_FILE}. Make one with: mossfw init {path}")
        self.document = document = Document(self.path / DOMAIN_FILE)
        if (version := document.data.get("format", FORMAT)) not in range(1, FORMAT + 1):
            raise document.error(
                ("format",),
                f"this mossfw reads up to format {FORMAT}, not {version!r}. Upgrade it.",
            )
        self._top = top = document.section((), _TOP)
        self.encoding = top.get("encoding", AS_IN_FORMAT_1 if version == 1 else "")
        """The code page of the dialogs, and of a table that names none."""
        self.sources: dict[str, str] = {}
        specs = [self._table(name) for name in top.get("tables", ())]
        tables = tuple(spec for spec in specs if isinstance(spec, TableSpec))
        self._searched = [spec.name for spec in tables]
        every = self._slots()
        records = tuple(self._records(s, every) for s in specs if isinstance(s, RecordSpec))
        slots = {name: s for name, s in every.items() if s.table in (None, *self._searched)}
        actions = tuple(self._action(name, slots, records) for name in top.get("actions", ()))
        plain = {name: top[name] for name in _keys_of(Domain, *_SECTIONS) if name in top}
        domain = Domain(plain.pop("name", self.path.resolve().name), records=records, **plain)
        language = domain.language
        if language.endswith(".toml") or (language and any((self.path / language).glob("*.toml"))):
            language = str((self.path / language).resolve())
        self.domain = evolve(
            domain, slots=tuple(slots.values()), tables=tables, actions=actions, language=language
        )
        if "faq" in top:
            self.domain = evolve(self.domain, faq=self._faq())

    def _faq(self) -> FaqSpec:
        keys = ("faq",)
        given = self.document.section(keys, _keys_of(FaqSpec))
        spec = FaqSpec(self._source(keys, "the FAQ", given.pop("source", "")), **given)
        if FAQ in self.sources:
            raise self.document.error(("tables", FAQ), "that is the FAQ's name. Rename the table.")
        if not 0 <= spec.threshold <= 1:
            raise self.document.error((*keys, "threshold"), "threshold must be from 0 to 1.")
        local = (self.path / Path(spec.encoder).expanduser()).resolve()
        on_hub = re.fullmatch(r"\w[\w.-]*/[\w.-]+", spec.encoder) and not local.exists()
        if not (on_hub or local.is_dir()):
            raise self.document.error((*keys, "encoder"), f"there is no folder {local}.")
        return spec if on_hub else evolve(spec, encoder=str(local))

    def _source(self, keys: Keys, what: str, source: str) -> str:
        """The URL, or the file's path."""
        if not source:
            raise self.document.error(keys, f'{what} needs source = "FILE_OR_URL".')
        if is_url(source) and passwords(source):
            raise self.document.error(
                (*keys, "source"),
                "the URL holds a password, which models would store. "
                "Write ${DB_PASSWORD} in its place, and set that environment variable.",
            )
        return source if is_url(source) else str(self.path / source)

    def _table(self, name: str) -> TableSpec | RecordSpec:
        keys = ("tables", name)
        given = self.document.section(keys, _TABLE)
        source = self.sources[name] = self._source(keys, f"table {name!r}", given.pop("source", ""))
        if "encoding" in self._top:
            given.setdefault("encoding", self.encoding)
        if given.get("key"):
            where = source if is_url(source) else str((self.path / source).absolute())
            return RecordSpec(name, source=where, **given)
        if stray := next((k for k in given if k not in _keys_of(TableSpec)), None):
            raise self.document.error((*keys, stray), f'{stray} needs key = "COLUMN".')
        return TableSpec(name, url=source if is_url(source) else "", **given)

    def _records(self, spec: RecordSpec, slots: dict[str, Slot]) -> RecordSpec:
        """The table with its columns. By default, all but the harmless ones are personal."""
        from mossfw.authoring.records import is_personal

        columns = tuple(slot for slot in slots.values() if slot.table == spec.name)
        headers, keys = [slot.column for slot in columns], ("tables", spec.name)

        def header(name: str) -> str:
            slot = slots.get(name)
            return slot.column if slot in columns and slot else header_named(name, headers) or name

        key, verify, owner = map(header, (spec.key, spec.verify, spec.owner))
        if key == verify:
            raise self.document.error((*keys, "verify"), "verify must not be the key.")
        personal = tuple(map(header, spec.personal))
        if "personal" not in self.document.section(keys, _TABLE):
            personal = tuple(
                s.column for s in columns if s.column != key and is_personal(s, spec.noun)
            )
        return evolve(spec, key=key, verify=verify, owner=owner, personal=personal, columns=columns)

    def _slots(self) -> dict[str, Slot]:
        slots: dict[str, Slot] = {}
        for section, types in (("columns", _COLUMN), ("slots", _SLOT)):
            for name in self._top.get(section, ()):
                keys = (section, name)
                given = self.document.section(keys, types)
                if section == "columns":
                    given["table"] = self._table_of(keys, given.get("table"))
                slot = Slot(name, **given)
                self._check_slot(keys, slot, slots)
                slots[name] = slot
        for table in self.sources:
            if not any(slot.table == table for slot in slots.values()):
                raise self.document.error(
                    ("tables", table), f"table {table!r} has no columns. Add [columns.NAME]."
                )
        return slots

    def _table_of(self, keys: Keys, stated: str | None) -> str:
        if not self.sources:
            raise self.document.error(keys, "there is no table. Add one, or use [slots.NAME].")
        lead, usual = keys[1].partition(".")[0], self._searched or list(self.sources)
        is_prefixed = "." in keys[1] and lead in self.sources
        table = stated or (usual[0] if len(usual) == 1 and not is_prefixed else lead)
        self.document.choose((*keys, "table"), "table", table, self.sources)
        return table

    def _check_slot(self, keys: Keys, slot: Slot, earlier: dict[str, Slot]) -> None:
        if slot.name in earlier:
            raise self.document.error(keys, f"{slot.name!r} is a column too. Rename one.")
        for other in earlier.values():
            if slot.table and other.table == slot.table and slot.kind == other.kind == "name":
                raise self.document.error(
                    (*keys, "kind"), f"{other.name!r} is already the name. A table has only one."
                )
        for attribute, texts in (("display", [slot.display]), ("phrasings", slot.phrasings)):
            for text in texts:
                if _placeholders(text) != {"value"}:
                    raise self.document.error(
                        (*keys, attribute), f"{text!r} must hold {{value}}, and no other braces."
                    )

    def _action(
        self, name: str, slots: dict[str, Slot], records: tuple[RecordSpec, ...]
    ) -> ActionSpec:
        keys = ("actions", name)
        given = self.document.section(keys, _ACTION)
        action = ActionSpec(name, given.pop("slots", ()), **given)
        action = self._on_record(action, slots, records)
        self._check_call(action)
        for slot in action.defaults:
            self.document.choose((*keys, "defaults", slot), "slot", slot, action.slots)
        if not action.timeout > 0:
            raise self.document.error((*keys, "timeout"), "timeout must be above 0 seconds.")
        return action

    def _on_record(
        self, action: ActionSpec, slots: dict[str, Slot], records: tuple[RecordSpec, ...]
    ) -> ActionSpec:
        """The action with those of its slots set apart that are a record's columns."""
        keys = ("actions", action.name, "slots")
        columns = {
            name: (spec, slot.column)
            for spec in reversed(records)
            for slot in (*spec.columns, spec.column(spec.key))
            for name in (slot.name, slot.column, f"{spec.name}.{slot.column}")
        }
        for name in action.slots:
            self.document.choose(keys, "slot", name, [*slots, *columns])
        held = [columns[name] for name in action.slots if name not in slots]
        if not held:
            return action
        spec = held[0][0]
        if any(other is not spec for other, _ in held):
            raise self.document.error(keys, "an action can take the columns of one record only.")
        if action.confirm and not spec.is_guarded:
            raise self.document.error(
                keys,
                f"anyone who guessed its {spec.key} could {action.label}. "
                f"Give [tables.{spec.name}] a verify or an owner.",
            )
        if withheld := next((header for _, header in held if header not in spec.headers), None):
            raise self.document.error(keys, f"{withheld} is personal, so it needs verify or owner.")
        own = tuple(name for name in action.slots if name in slots)
        return evolve(action, slots=own, record=spec.name, record_columns=tuple(h for _, h in held))

    def _check_call(self, action: ActionSpec) -> None:
        keys, error = ("actions", action.name), self.document.error
        if action.headers and not action.url:
            raise error((*keys, "headers"), 'headers need url = "https://...".')
        if action.url and not action.url.startswith(("https://", "http://", "${")):
            raise error((*keys, "url"), "url must start with https://, http:// or a ${VARIABLE}.")
        texts = {(*keys, "headers", name): text for name, text in action.headers.items()}
        for place, text in ({(*keys, "url"): action.url} | texts).items():
            if re.search(r"(?<!\$)\{", text):
                raise error(place, "a slot cannot stand here. The arguments go into the JSON body.")
            is_header = place in texts
            if is_header and not _HEADER_NAME.fullmatch(place[-1]):
                raise error(place, f"{place[-1]!r} cannot name a header.")
            if passwords(text) or (
                is_header and _SECRET_HEADER.search(place[-1]) and "${" not in text
            ):
                raise error(
                    place,
                    "this holds a secret, which models would store. "
                    "Write ${API_KEY} in its place, and set that environment variable.",
                )

    def corpus(self) -> Corpus:
        """The domain and its tables' rows, without the dialogs."""
        tables = {spec.name: self.rows(spec.name) for spec in self.domain.tables}
        for spec in self.domain.records:  # Opened only to see that they can be.
            try:
                source = installed().open_table(spec.source)
                Records(spec, source, partial(decoding, spec.encoding))
            except DataError as error:
                raise self.document.error(("tables", spec.name, "source"), str(error)) from None
        return Corpus((), fitted(self.domain, tables), tables)

    def rows(self, table: str) -> list[Row]:
        keys = ("tables", table, "source")
        spec = next(spec for spec in self.domain.tables if spec.name == table)
        try:
            with decoding(spec.encoding or self.encoding):
                rows = installed().open_table(self.sources[table]).read()
        except DataError as error:
            raise self.document.error(keys, str(error)) from None
        if not rows:
            raise self.document.error(keys, f"table {table!r} has no rows. Add some.")
        headers = set(getattr(rows, "hidden", ())).union(*rows)
        folded = set(map(key, headers))
        for slot in self.domain.columns(table):
            if key(slot.column) not in folded:
                where = ("columns", slot.name, "column")
                self.document.choose(where, f"column of {table!r},", slot.column, headers)
        fitted(self.domain, {table: rows})
        return rows

    def faq_entries(self) -> list[Entry]:
        if not (spec := self.domain.faq):
            return []
        try:
            return read_entries(installed().open_table(spec.source), spec)
        except DataError as error:
            raise self.document.error(("faq", "source"), str(error)) from None

    def dialog_files(self) -> Iterator[tuple[Path, tuple[Dialog, ...]]]:
        for name in self._top.get("dialogs", ()):
            try:
                with decoding(self.encoding):
                    dialogs = installed().read_corpus(self.path / name).dialogs
            except DataError as error:
                raise self.document.error(("dialogs",), str(error)) from None
            yield self.path / name, dialogs


def _placeholders(text: str) -> set[str]:
    try:
        return {name for _, name, _, _ in Formatter().parse(text) if name is not None}
    except ValueError:
        return set()
