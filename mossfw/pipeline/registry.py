"""Finds installed plugins and holds what they declare."""

from collections.abc import Iterable
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import pluggy
from attrs import frozen

from mossfw.errors import DataError, PluginError, choices
from mossfw.pipeline import declarations as kinds
from mossfw.pipeline import hooks
from mossfw.schema.dialog import Corpus
from mossfw.sheets.sources import split_part

KINDS: dict[str, Any] = {
    "module": kinds.Module,
    "answer": kinds.Answer,
    "domain": kinds.DomainSource,
    "action": kinds.Action,
    "database": kinds.Database,
    "reader": kinds.Reader,
    "metric": kinds.Metric,
}


@frozen
class Declared:
    kind: str
    package: str
    declaration: Any

    @property
    def name(self) -> str:
        """The declared name. A metric for one domain is `domain:name`."""
        domain = getattr(self.declaration, "domain", None)
        return f"{domain}:{self.declaration.name}" if domain else self.declaration.name


class Registry:
    def __init__(self) -> None:
        self.entries: list[Declared] = []
        self.failures: list[str] = []
        """One message for each plugin that could not be loaded."""

    def add(self, plugin: object, package: str) -> None:
        """Call a plugin's hooks. If any fails, nothing of the plugin is kept."""
        # A manager for each plugin: pluggy would otherwise let one's fault stop the others.
        manager = pluggy.PluginManager("mossfw")
        manager.add_hookspecs(hooks)
        manager.register(plugin, package)
        manager.check_pending()
        found = []
        for kind, expected in KINDS.items():
            for declared in getattr(manager.hook, f"mossfw_{kind}s")():
                for declaration in declared:
                    if not isinstance(declaration, expected):
                        raise PluginError(f"mossfw_{kind}s returned {declaration!r}, not a {kind}")
                    found.append(Declared(kind, package, declaration))
        self.entries += found

    def load(self, points: Iterable[metadata.EntryPoint], package: str | None = None) -> None:
        for point in points:
            owner = package or (point.dist.name if point.dist else point.name)
            try:
                self.add(point.load(), owner)
            except (Exception, SystemExit) as error:  # A plugin can raise anything.
                self.failures.append(
                    f"Plugin {point.name!r} of package {owner} failed to load: "
                    f"{type(error).__name__}: {error}"
                )

    def entry(self, kind: str, name: str) -> Declared:
        found = [entry for entry in self.entries if entry.kind == kind and entry.name == name]
        if len(found) > 1:
            packages = " and ".join(entry.package for entry in found)
            raise PluginError(
                f"The {kind} {name!r} is declared twice, by {packages}. Uninstall or rename one."
            )
        if not found:
            unknown = f"Unknown {kind} {name!r}. Installed: {choices(self.names(kind))}."
            raise PluginError(" ".join([unknown, *self.failures]))
        return found[0]

    def get(self, kind: str, name: str) -> Any:
        return self.entry(kind, name).declaration

    def names(self, kind: str) -> list[str]:
        return list(dict.fromkeys(entry.name for entry in self.entries if entry.kind == kind))

    def _accepting(self, kind: str, subject: object) -> Any:
        """The declaration that accepts a subject. Other packages come before the built-ins."""
        entries = [entry for entry in self.entries if entry.kind == kind]
        for entry in sorted(entries, key=lambda entry: entry.package == "mossfw"):
            if entry.declaration.accepts(subject):
                return self.get(kind, entry.name)
        return None

    def open_table(self, source: str) -> kinds.TableSource:
        """Open a table's path or URL with the back end that accepts it."""
        if database := self._accepting("database", source):
            return database.open(source)
        # A URL may hold a password.
        shown = source.partition("://")[0] + "://..." if "://" in source else source
        raise DataError(
            f"No database back end opens {shown}. Installed: {choices(self.names('database'))}."
        )

    def reads(self, path: Path) -> bool:
        return path.exists() and self._accepting("reader", path) is not None

    def read_corpus(self, path: Path, format: str | None = None) -> Corpus:
        """Read dialogs with the named reader, or with the one that accepts the file.

        The path may end in `#part`, which the reader gets too: a sheet's or a service's name.
        """
        if not Path(split_part(path)[0]).exists():
            raise DataError(f"{path} does not exist.")
        if reader := self.get("reader", format) if format else self._accepting("reader", path):
            return reader.read(path)
        raise DataError(f"No reader knows {path}. Formats: {choices(self.names('reader'))}.")


@cache
def installed() -> Registry:
    """Every installed plugin, loaded once a process."""
    registry = Registry()
    registry.load(metadata.entry_points(group="mossfw"))
    return registry


@cache
def from_package(package: str) -> Registry:
    """One package's plugins."""
    registry = Registry()
    registry.load(_entry_points(package), package)
    return registry


@cache
def declared_by(package: str, kind: str, name: str) -> Any:
    """One declaration of a package. A stored model loads no more plugins than it needs."""
    registry = Registry()
    # An entry point that is called after the kind, as `modules` is, most likely has it.
    # One that is called after another kind least likely has.
    ranks = {f"{other}s": 1 if other != kind else -1 for other in KINDS}
    for point in sorted(_entry_points(package), key=lambda point: ranks.get(point.name, 0)):
        loaded = _from_entry_point(point, package)
        registry.entries += loaded.entries
        registry.failures += loaded.failures
        if name in registry.names(kind):
            break
    return registry.get(kind, name)


@cache
def _from_entry_point(point: metadata.EntryPoint, package: str) -> Registry:
    registry = Registry()
    registry.load([point], package)
    return registry


@cache
def _entry_points(package: str) -> metadata.EntryPoints:
    try:
        return metadata.distribution(package).entry_points.select(group="mossfw")
    except metadata.PackageNotFoundError:
        raise PluginError(f"The package {package} is not installed. Install it.") from None
