"""What runs and bundles share on disk: a manifest, and the JSON files that it vouches for."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import cattrs
from attrs import evolve, field, frozen

from mossfw.db.knowledge import FeatureSettings
from mossfw.db.packed import Indexes, PackedList, Parts, lay_out
from mossfw.errors import ModelError
from mossfw.files import sha256, staged_folder
from mossfw.inference.vocabulary import Vocabulary
from mossfw.pipeline.plan import Plan
from mossfw.schema.domain import Domain, Row
from mossfw.sheets.sources import is_url
from mossfw.text.language import Language, built_in_digest, built_in_file, built_in_languages

FORMAT = 2
MANIFEST = "manifest.json"
ROWS = "rows"
"""The index of where the rows lie in `tables.json`."""
_DECODED_AT_ONCE = 3000
_FEATURIZER, _FAQ = "featurizer.", "faq."
# A built-in phrase bank is left out of a bundle: a turn does not need it, and mossfw has it.
_PHRASE_BANK = (
    *("phrasings", "rules", "wording", "typing", "spelled_numbers"),
    *("off_topic", "everyday", "columns", "nouns", "header_prefixes", "tables"),
)
# Rules ask for these word lists by name, so they must be this release's. A model notes the files
# that its own are copies of, which then need not be read.
_OF_THIS_RELEASE, _UNCHANGED = ("linking", "records"), "copied_from"
_FOR_THE_LINKER = ("linking", "thesaurus")

# The base converter compiles no code, which for one manifest takes longer than reading it.
converter = cattrs.BaseConverter(detailed_validation=False)


@frozen
class Manifest:
    kind: Literal["run", "bundle"]
    plan: Plan
    reading: FeatureSettings
    """Under the name that format 1 stores them by."""
    settings: dict[str, Any]
    seed: int
    data: dict[str, Any]
    """What the model learned from: hashes, sizes, and the steps that made labels and dialogs."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """The slope and offset that turn the network's log-odds into `confidence`."""
    report: dict[str, Any] = field(factory=dict)
    requires: list[str] = field(factory=list)
    """The packages whose code runs in a turn."""
    action_packages: dict[str, str] = field(factory=dict)
    files: dict[str, str] = field(factory=dict)
    format: int = FORMAT


@frozen
class Stored:
    """A model, but for its weights."""

    manifest: Manifest
    domain: Domain
    language: Language
    vocabulary: Vocabulary
    rows: dict[str, Sequence[Row]]
    """A snapshot of each table that has no URL."""
    featurizer_files: dict[str, bytes] = field(factory=dict)
    faq_files: dict[str, bytes] = field(factory=dict)


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    text = json.dumps(converter.unstructure(value), ensure_ascii=False, indent=indent)
    path.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def tables_file(stored: Stored) -> tuple[bytes, Parts]:
    """The content of `tables.json`, and where in it each table's rows lie."""
    content, marks = b"{", dict[str, Any]()
    for name, rows in stored.rows.items():
        content += b"," * bool(marks) + json.dumps(name).encode() + b":"
        listed, own = lay_out(rows)
        content, marks[name] = content + listed, own + len(content)
    return content + b"}", marks


def _own_files(path: Path, kind: str) -> list[str]:
    """The files of the model of that kind that a folder holds, if any. The manifest is last."""
    try:
        held = json.loads((path / MANIFEST).read_bytes())
        listed = [f.name for f in path.iterdir() if f.name in held["files"] and f.is_file()]
        return [*listed, MANIFEST] if held["kind"] == kind else []
    except (OSError, ValueError, LookupError, TypeError):
        return []


def check_target(path: Path, kind: str) -> None:
    """A model is only written over one of the same kind, or where there are only hidden files."""
    is_free = not path.exists() or (path.is_dir() and all(f.name[0] == "." for f in path.iterdir()))
    if not is_free and not _own_files(path, kind):
        raise ModelError(f"{path} exists and is not a {kind}. Choose another --out.")


@contextmanager
def writing(path: Path, stored: Stored) -> Iterator[Path]:
    """Yield the folder for the weights. It replaces `path` only if the block succeeds."""
    kind = stored.manifest.kind
    check_target(path, kind)
    with staged_folder(path, lambda held: _own_files(held, kind)) as folder:
        domain, language = stored.domain, stored.language
        if domain.language not in built_in_languages():
            domain = evolve(domain, language="own")  # Its path says nothing on another machine.
        elif kind == "bundle":
            links = domain.faq or any(step.name == "linker" for step in stored.manifest.plan.steps)
            unused = _PHRASE_BANK if links else _PHRASE_BANK + _FOR_THE_LINKER
            language = {name: table for name, table in language.items() if name not in unused}
        if not domain.records:
            language = {name: table for name, table in language.items() if name != "records"}
        if faq := domain.faq:  # Nor do its paths.
            encoder = "own" if Path(faq.encoder).is_absolute() else faq.encoder
            faq = evolve(faq, source=faq.source * is_url(faq.source), encoder=encoder)
            domain = evolve(domain, faq=faq)
        write_json(folder / "domain.json", domain, indent=1)
        write_json(folder / "language.json", language | _copied_from(language, domain.language))
        write_json(folder / "vocabulary.json", stored.vocabulary)
        (folder / "tables.json").write_bytes(tables_file(stored)[0])
        for prefix, own in ((_FEATURIZER, stored.featurizer_files), (_FAQ, stored.faq_files)):
            for name, content in own.items():
                (folder / f"{prefix}{name}").write_bytes(content)
        yield folder
        files = {file.name: sha256(file) for file in sorted(folder.iterdir())}
        write_json(folder / MANIFEST, evolve(stored.manifest, files=files), indent=1)


def _copied_from(language: Language, code: str) -> Language:
    names = [name for name in _OF_THIS_RELEASE if name in language and code in built_in_languages()]
    same = [name for name in names if built_in_file(code, name).items() <= language.items()]
    return {_UNCHANGED: {name: built_in_digest(code, name) for name in same}} if same else {}


def read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).is_file():
        is_domain = (path / "domain.toml").is_file()
        hint = f" It is a domain: run mossfw train --domain {path} first." if is_domain else ""
        raise ModelError(f"{path} is not a run or a bundle: it has no {MANIFEST}.{hint}")
    try:
        record = json.loads((path / MANIFEST).read_bytes())
        if record["format"] > FORMAT:
            raise ModelError(
                f"{path} has format {record['format']}, and this mossfw reads up to {FORMAT}. "
                "Upgrade mossfw."
            )
        manifest = converter.structure(record, Manifest)
        return evolve(manifest, plan=manifest.plan.closed())
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(
            f"{path / MANIFEST} is damaged: {error!r}. Copy or make it again."
        ) from None


def read_verified(path: Path, manifest: Manifest, name: str) -> bytes:
    """A file of the model, if it is the one that the manifest lists."""
    file = path / name
    content = file.read_bytes() if Path(name).name == name and file.is_file() else b""
    wanted = manifest.files.get(name)
    # A git clone with core.autocrlf changes the line endings of JSON, which mean nothing.
    if hashlib.sha256(content).hexdigest() != wanted and (
        ".json" not in name or hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest() != wanted
    ):
        raise ModelError(
            f"{file} is missing, truncated or changed: it does not match the manifest. "
            f"Copy the {manifest.kind} again, or make it anew."
        )
    return content


def read_stored(path: Path, indexes: Indexes | None = None) -> Stored:
    """With the bundle's `indexes`, a row of a large table is decoded only when it is needed."""
    manifest = read_manifest(path)
    domain, language, vocabulary = (
        json.loads(read_verified(path, manifest, f"{name}.json"))
        for name in ("domain", "language", "vocabulary")
    )
    tables = read_verified(path, manifest, "tables.json")
    marks = indexes.get(ROWS, dict) if indexes else {}
    names = [spec["name"] for spec in domain["tables"]] if indexes else []
    rows: dict[str, Sequence[Row]]
    if sum(len(marks[name]) for name in names) > _DECODED_AT_ONCE:
        rows = {name: PackedList(memoryview(tables), marks[name]) for name in names}
    else:
        rows = json.loads(tables)
    files = (
        {
            name.removeprefix(prefix): read_verified(path, manifest, name)
            for name in manifest.files
            if name.startswith(prefix)
        }
        for prefix in (_FEATURIZER, _FAQ)
    )
    domain = converter.structure(domain, Domain)
    same = language.pop(_UNCHANGED, {})
    for name in _OF_THIS_RELEASE if domain.language in built_in_languages() else ():
        if name in language and same.get(name) != built_in_digest(domain.language, name):
            language |= built_in_file(domain.language, name)
    return Stored(manifest, domain, language, Vocabulary(**vocabulary), rows, *files)


def newest(folder: Path) -> Path | None:
    """The model in a folder that was written last."""
    found = [file for file in folder.glob(f"*/{MANIFEST}") if file.parent.name[0] != "."]
    return max(found, key=lambda file: file.stat().st_mtime_ns).parent if found else None
