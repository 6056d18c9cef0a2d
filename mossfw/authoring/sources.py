"""Finds the corpus that `--domain` and `--data` name."""

from pathlib import Path

from attrs import evolve

from mossfw.authoring.folder import Folder, load_folder
from mossfw.authoring.infer import complete
from mossfw.errors import PluginError
from mossfw.pipeline.registry import installed
from mossfw.schema.dialog import Corpus, Dialog, assign_splits
from mossfw.sheets.documents import decoding


def find_corpus(domain: str | None, data: Path | None) -> Corpus:
    """A domain is a folder with a `domain.toml`, or a plugin's. With only data, it is inferred."""
    if domain is None and data is not None:
        corpus = complete(installed().read_corpus(data), data.stem)
    elif (folder := Path(domain or "demo")).joinpath("domain.toml").is_file() and domain:
        corpus = load_folder(folder, dialogs=data is None)
        if data is not None:
            with decoding(Folder(folder).encoding):
                corpus = evolve(corpus, dialogs=installed().read_corpus(data).dialogs)
    else:
        try:
            source = installed().get("domain", domain or "demo")
        except PluginError as error:
            hint = " Give a corpus as --data, not --domain." if folder.is_file() else ""
            raise PluginError(
                f"{error} A domain can also be a folder with a domain.toml.{hint}"
            ) from None
        corpus = source.load(data)
        if data is not None and not corpus.dialogs:
            corpus = evolve(corpus, dialogs=installed().read_corpus(data).dialogs)
    return evolve(corpus, dialogs=assign_splits(corpus.dialogs))


def find_dialogs(domain: str, data: Path | None) -> tuple[Dialog, ...]:
    """More dialogs for a model of the named domain: in any format, or the domain's own."""
    folder, registry = data or Path(domain), installed()
    if (folder / "domain.toml").is_file():
        return find_corpus(str(folder), None).dialogs
    if domain in registry.names("domain") and not (data and registry.reads(data)):
        return find_corpus(domain, data).dialogs
    return registry.read_corpus(data).dialogs if data else ()
