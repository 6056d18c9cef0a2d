"""Writes a new plugin's package from `templates/`."""

import re
from importlib import metadata
from pathlib import Path
from string import Template

from mossfw.errors import PlanError, PluginError, choices
from mossfw.files import staged_folder
from mossfw.pipeline.declarations import Decoder, Field
from mossfw.pipeline.registry import Declared, Registry, installed
from mossfw.pipeline.resolver import PAPER_MODULES, resolve
from mossfw.schema.domain import Domain

# Templates end in .tmpl, so that no tool takes them for code or tests.
_TEMPLATES = Path(__file__).parent / "templates"
_SHARED = "common"
_LONGEST_NAME = 40


def write_plugin(name: str, kind: str, parent: Path) -> Path:
    """Write the package `mossfw-NAME` into the new folder `parent/NAME`, and return that."""
    kinds = [folder.name for folder in _TEMPLATES.iterdir() if folder.name != _SHARED]
    if kind not in kinds:
        raise PluginError(f"Unknown kind {kind!r}. Choose: {choices(kinds)}.")
    if len(name) > _LONGEST_NAME or not re.fullmatch(r"[A-Za-z]([-_]?[A-Za-z0-9])*", name):
        raise PluginError(
            f"{name!r} cannot name a plugin. Use up to {_LONGEST_NAME} letters and digits with "
            "single hyphens or underscores between them, starting with a letter, as in book-shop."
        )
    target = parent / name
    if target.exists() or target.is_symlink():
        raise PluginError(f"{target} exists already. Choose another name, or move it.")
    identifier = name.lower().replace("-", "_")
    parts = {
        "name": name,
        "kind": kind,
        "identifier": identifier,
        "module": f"mossfw_{identifier}",
        "package": f"mossfw-{identifier.replace('_', '-')}",
    }
    _check_free(name, kind, parts)
    # Named after the plugin, so that several plugins' tests can run together.
    renamed = {"package": parts["module"], "test_plugin.py": f"test_{identifier}.py"}
    with staged_folder(target) as folder:
        for source in (_TEMPLATES / _SHARED, _TEMPLATES / kind):
            for template in source.rglob("*.tmpl"):
                steps = template.relative_to(source).with_suffix("").parts
                file = folder.joinpath(*(renamed.get(step, step) for step in steps))
                file.parent.mkdir(exist_ok=True)
                text = Template(template.read_text(encoding="utf-8")).substitute(parts)
                file.write_text(text, encoding="utf-8")
    return target


def _check_free(name: str, kind: str, parts: dict[str, str]) -> None:
    """Refuse a name that would clash once the plugin is installed."""
    holders = [e.package for e in installed().entries if (e.kind, e.name) == (kind, name)]
    # The demo's action serves only the demo, so a plugin may take its name.
    if taken := [package for package in holders if (kind, package) != ("action", "mossfw")]:
        raise PluginError(f"{taken[0]} already has the {kind} {name!r}. Choose another name.")
    if any(metadata.distributions(name=parts["package"])):
        raise PluginError(f"The package {parts['package']} is installed. Choose another name.")
    if kind == "module":
        # The module's field takes its name, and some fields are reserved or written already.
        trial = Registry()
        module = Declared(kind, parts["package"], Decoder(name, Field(parts["identifier"])))
        trial.entries = [*(e for e in installed().entries if e.package == "mossfw"), module]
        written = {e.declaration.writes.name for e in trial.entries[:-1] if e.kind == kind}
        try:
            resolve([*PAPER_MODULES, name], Domain(name), trial)
            is_free = parts["identifier"] not in written
        except PlanError:
            is_free = False
        if not is_free:
            raise PluginError(f"mossfw uses the field {name!r} itself. Choose another name.")
