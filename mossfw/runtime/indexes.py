"""Builds a bot's knowledge, and keeps the indexes of large tables in its bundle."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import mossfw
from mossfw.db.knowledge import Knowledge, index_tables
from mossfw.db.packed import Indexes
from mossfw.linking.access import linker
from mossfw.pipeline.plan import Plan
from mossfw.runtime.stored import FORMAT, ROWS, Stored, read_manifest, read_verified, tables_file
from mossfw.schema.domain import Domain, Row

if TYPE_CHECKING:
    from mossfw.db.records import Records
    from mossfw.faq.live import LiveFaq

INDEXES = "indexes.bin"
_ORIGIN = "origin"
_FEWEST_ROWS = 300
"""Fewer rows are indexed about as soon as their indexes would be read."""
_BUILDERS = ("db/*.py", "text/*.py", "linking/*.py", "sheets/headers.py", "text/*/*/linking.toml")


def build_knowledge(
    stored: Stored,
    domain: Domain,
    rows: Mapping[str, Sequence[Row]],
    indexes: Indexes | None = None,
    records: Mapping[str, "Records"] = {},
    faq: "LiveFaq | None" = None,
) -> Knowledge:
    """What a model knows of these rows."""
    return Knowledge(
        domain,
        stored.language,
        index_tables(domain, rows, stored.language, indexes),
        stored.manifest.reading,
        dict.fromkeys(stored.vocabulary.words),
        stored.vocabulary.spelling,
        frozenset(stored.vocabulary.trigrams),
        records,
        faq,
        indexes,
    )


def prepare(knowledge: Knowledge, plan: Plan, fully: bool = False) -> None:
    """Build the indexes that the plan's first turn would wait for; `fully`, later turns' too."""
    _ = knowledge.lexicon, knowledge.spelling
    if any(step.name == "linker" for step in plan.steps):
        built = linker(knowledge)
        if fully:
            built.warm_up()
    elif fully:
        for table in knowledge.tables.values():
            table.warm_up()


def index_files(stored: Stored) -> dict[str, bytes]:
    """A bundle's file of indexes, if it holds all of its tables and they are worth indexing."""
    live = any(spec.url for spec in stored.domain.tables)
    if (
        live
        or stored.manifest.format < FORMAT
        or sum(map(len, stored.rows.values())) < _FEWEST_ROWS
    ):
        return {}
    indexes = Indexes()
    tables, marks = tables_file(stored)
    origin = {"code": _builders_digest(), "tables": hashlib.sha256(tables).hexdigest()}
    indexes.get(ROWS, lambda: marks)
    indexes.get(_ORIGIN, lambda: origin)
    knowledge = build_knowledge(stored, stored.domain, stored.rows, indexes)
    prepare(knowledge, stored.manifest.plan)
    for slot in stored.domain.slots:
        if slot.table and slot.kind not in ("name", "text"):
            knowledge.tables[slot.table].cells.coded(slot.name)
    return {INDEXES: indexes.pack()}


def read_indexes(path: Path) -> Indexes | None:
    """A bundle's indexes, if it has any and this mossfw would build the same."""
    manifest = read_manifest(path)
    if INDEXES not in manifest.files:
        return None
    indexes = Indexes(read_verified(path, manifest, INDEXES))
    origin = indexes.get(_ORIGIN, lambda: {"code": ""})
    if origin["code"] == _builders_digest() and origin["tables"] == manifest.files["tables.json"]:
        return indexes
    logging.getLogger("mossfw").info(
        "%s was indexed by another version of mossfw. Export it again to start sooner.", path
    )
    return None


@cache
def _builders_digest() -> str:
    """Of the code and word lists that indexes come from, which a version number may not follow."""
    import Stemmer

    digest = hashlib.sha256(f"{mossfw.__version__} {Stemmer.version()}".encode())
    for pattern in _BUILDERS:
        for file in sorted(Path(mossfw.__file__).parent.glob(pattern)):
            digest.update(file.read_bytes())
    return digest.hexdigest()
