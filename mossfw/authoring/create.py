"""Makes a domain folder from tables, a FAQ or dialogs."""

import json
import shutil
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from mossfw.authoring.folder import DOMAIN_FILE
from mossfw.authoring.infer import complete
from mossfw.authoring.records import Access, infer_records, record_tables
from mossfw.authoring.write import domain_toml
from mossfw.db.records import rows_as_written
from mossfw.errors import DataError
from mossfw.faq.entries import read_entries
from mossfw.files import staged_folder
from mossfw.pipeline.registry import installed
from mossfw.schema.dialog import Corpus
from mossfw.schema.domain import FAQ, Domain, FaqSpec, RecordSpec, Row
from mossfw.sheets.documents import JSON_SUFFIXES, Decoding, decoding
from mossfw.sheets.grid import SHEET_SUFFIXES
from mossfw.sheets.sources import is_url, passwords, replace_passwords, split_part

PASSWORD_VARIABLE = "MOSSFW_DB_PASSWORD"
_DIALOGS = "dialogs.jsonl"


@frozen
class Created:
    corpus: Corpus
    password_variables: dict[str, str]
    """By table, the environment variable that replaced its URL's password."""
    decoded: tuple[Decoding, ...]
    """How the inputs that are not Unicode were read."""


def create_folder(
    path: Path,
    table: str | Sequence[str] | None,
    dialogs: Path | None,
    format: str | None = None,
    encoding: str = "",
    access: Access = Access(),  # noqa: B008
    faq: str | None = None,
) -> Created:
    """Write the whole folder or nothing. It may exist already, if it has none of the files."""
    if not (table or dialogs or faq):
        raise DataError("Give --table FILE_OR_URL, --faq FILE or --dialogs FILE, or several.")
    if path.is_file():
        raise DataError(f"{path} is a file. Choose another name for the folder.")
    _refuse_existing(path / DOMAIN_FILE)
    with decoding(encoding) as of_dialogs:
        corpus = installed().read_corpus(dialogs, format) if dialogs else Corpus()
    if dialogs and not corpus.dialogs:
        raise DataError(f"{dialogs} holds no dialog in which a user speaks.")
    given = _named_tables([table] if isinstance(table, str) else table or [], [FAQ] * bool(faq))
    tables, read_as, records, date_order = _read_tables(given, encoding, access)
    corpus = Corpus(corpus.dialogs, None, tables) if given else corpus
    name = path.resolve().name
    is_labelled = any(turn.labels for dialog in corpus.dialogs for turn in dialog.turns)
    if (records or faq) and not (corpus.tables or corpus.domain or is_labelled):
        corpus = evolve(corpus, domain=Domain(name))
    corpus = complete(corpus, name)
    assert corpus.domain is not None
    specs = tuple(
        evolve(spec, encoding=read_as.get(spec.name, of_dialogs).encoding or of_dialogs.encoding)
        for spec in corpus.domain.tables
    )
    domain = evolve(corpus.domain, name=name, tables=specs, records=records)
    domain = evolve(domain, date_order=date_order or domain.date_order)

    files: dict[str, str | Path] = {}
    if corpus.dialogs:
        files[_DIALOGS] = _json_lines(dialog.to_dict() for dialog in corpus.dialogs)
    variables = _password_variables(given | ({FAQ: faq} if faq else {}))
    # A workbook is not copied for one sheet if another holds records.
    private = {Path(split_part(given[spec.name])[0]).resolve() for spec in records}
    if given:
        copied = {t for t, s in given.items() if Path(split_part(s)[0]).resolve() not in private}
        sources = {
            title: _keep_table(source, path, files, variables.get(title, ""), title in copied)
            for title, source in given.items()
        }
    else:
        sources = {title: f"{Path(title).name}.table.jsonl" for title in corpus.tables}
        files |= {sources[title]: _json_lines(rows) for title, rows in corpus.tables.items()}
    if faq:
        with decoding(encoding) as read_as[FAQ]:
            read_entries(installed().open_table(faq), FaqSpec())
        copies = Path(split_part(faq)[0]).resolve() not in private
        source = _keep_table(faq, path, files, variables.get(FAQ, ""), copies)
        domain = evolve(domain, faq=FaqSpec(source, encoding=read_as[FAQ].encoding))
    # Last, so that a folder with this file is complete.
    files[DOMAIN_FILE] = domain_toml(
        domain, sources, [_DIALOGS] * bool(corpus.dialogs), of_dialogs.encoding * bool(dialogs)
    )
    _publish(path, files)
    decoded = tuple(how for how in (*read_as.values(), of_dialogs) if how.samples)
    return Created(evolve(corpus, domain=domain), variables, decoded)


def _read_tables(
    sources: dict[str, str], encoding: str, access: Access
) -> tuple[dict[str, list[Row]], dict[str, Decoding], tuple[RecordSpec, ...], Any]:
    """The ordinary tables' rows and decodings, the tables of records, and the order of dates that
    those prove. Of records, only a sample is read from a database, and no cell is kept."""
    opened = {title: installed().open_table(source) for title, source in sources.items()}
    seen, read_as = {}, {}
    # Giving a file's cells their types is slow, and records need none.
    raw = {t for t, source in opened.items() if hasattr(source, "find") or access != Access()}
    for title, source in opened.items():
        with decoding(encoding) as read_as[title]:
            seen[title] = rows_as_written(source) if title in raw else source.read()
    called = {title: getattr(source, "table_name", "") for title, source in opened.items()}
    keyed = record_tables(seen, access, called)
    tables, records, orders = {}, [], set[str]()
    for title, source in opened.items():
        with decoding(encoding):
            if title not in keyed:
                tables[title] = source.read() if title in raw else seen[title]
                continue
            rows = seen[title] if title in raw else rows_as_written(source)
        prefix = f"{title}." * (len(sources) > 1)
        spec, typed = infer_records(title, rows, keyed[title], prefix, called)
        records.append(evolve(spec, encoding=read_as.pop(title).encoding))
        orders.update(filter(None, typed.date_orders.values()))
    return tables, read_as, tuple(records), orders.pop() if len(orders) == 1 else None


def _named_tables(sources: Sequence[str], taken: Sequence[str] = ()) -> dict[str, str]:
    """Each source by a name of its own."""
    named: dict[str, str] = {}
    for source in dict.fromkeys(sources):
        location, part = split_part(source)
        name = part.rpartition(".")[2] or ("table" if is_url(source) else Path(location).stem)
        named[_unused(name, [*named, *taken])] = source
    return named


def _unused(name: str, taken: Iterable[str]) -> str:
    """The name, after a number if it is taken, in any letter case."""
    names = (f"{number}-{name}" if number > 1 else name for number in count(1))
    return next(free for free in names if free.lower() not in map(str.lower, taken))


def _password_variables(sources: dict[str, str]) -> dict[str, str]:
    """Tables with the same password share a variable."""
    secrets = {name: passwords(source)[0] for name, source in sources.items() if passwords(source)}
    numbers = {secret: n for n, secret in enumerate(dict.fromkeys(secrets.values()), 1)}
    return {
        name: PASSWORD_VARIABLE + f"_{numbers[secret]}" * (numbers[secret] > 1)
        for name, secret in secrets.items()
    }


def _keep_table(
    source: str, folder: Path, files: dict[str, str | Path], variable: str, copies: bool
) -> str:
    """What `domain.toml` calls the table. Databases and records stay where they are live."""
    location, part = split_part(source)
    ending = f"#{part}" if part else ""
    scheme, _, database = location.partition(":///")
    if scheme == "sqlite" and not database.startswith("$"):
        return f"sqlite:///{Path(database).absolute()}{ending}"
    if is_url(source):
        return replace_passwords(location, f"${{{variable}}}") + ending
    file = Path(location).resolve()
    if file.is_relative_to(folder.resolve()):
        return file.relative_to(folder.resolve()).as_posix() + ending
    if not copies or file.suffix.lower() not in (*SHEET_SUFFIXES, *JSON_SUFFIXES):
        return f"{file}{ending}"
    # Two sheets of one workbook share its copy.
    name = next((n for n, copied in files.items() if copied == file), _unused(file.name, files))
    files[name] = file
    return name + ending


def _json_lines(records: Iterable[Any]) -> str:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _refuse_existing(file: Path) -> None:
    if file.exists():
        raise DataError(
            f"{file} exists, and init replaces nothing. Move it, or use another folder."
        )


def _publish(path: Path, files: dict[str, str | Path]) -> None:
    for name in files:
        _refuse_existing(path / name)
    # A folder that exists may be the shell's own, so it is filled rather than replaced.
    target = path / ".init" if path.exists() else path
    with staged_folder(target) as draft:
        for name, content in files.items():
            if isinstance(content, Path):
                shutil.copyfile(content, draft / name)
            else:
                (draft / name).write_text(content, encoding="utf-8", errors="replace")
    if target != path:
        for name in files:
            (target / name).rename(path / name)
        target.rmdir()
