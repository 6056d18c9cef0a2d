"""Tries a plugin's package as users meet it: installed, trained, exported, and absent."""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from mossfw.errors import PluginError
from mossfw.pipeline.registry import from_package, installed
from mossfw.pipeline.resolver import PAPER_MODULES
from mossfw.testing.promises import ConformanceError, expect

_BRIEF = {"epochs": 3, "self_play_turns": 1500}

# Both scripts run in a new process, since this one may have imported anything.
_LOAD = """
import sys
from mossfw.pipeline.registry import from_package
from_package(sys.argv[1])
print("torch" in sys.modules)
"""
_WITHOUT = """
import sys
from importlib import metadata
hidden = metadata.distribution(sys.argv.pop(1))
for point in hidden.entry_points.select(group="mossfw"):
    sys.modules[point.module.partition(".")[0]] = None
sys.modules["torch"] = None
discover = metadata.Distribution.discover
metadata.Distribution.discover = staticmethod(
    lambda **query: (found for found in discover(**query) if found.name != hidden.name)
)
from mossfw.cli import main
main()
"""


def check_package(package: str) -> None:
    """A package is installed, loads without torch, and declares names that no other does."""
    expect(
        any(metadata.distributions(name=package)),
        f"The package {package} is not installed. In its folder, run: pip install -e .",
    )
    own = from_package(package)
    expect(not own.failures, " ".join(own.failures))
    expect(
        own.entries,
        f"{package} declares nothing. It needs an entry point in the group 'mossfw', and there a "
        "hook marked with @hookimpl.",
    )
    try:
        for entry in own.entries:
            installed().entry(entry.kind, entry.name)
    except PluginError as error:
        raise ConformanceError(str(error)) from None
    expect(
        _python(_LOAD, package).stdout.split()[-1:] == ["False"],
        f"Loading {package} imports torch, which a base install lacks. Import it in the factory.",
    )


def train_briefly(
    folder: Path,
    modules: Sequence[str] = PAPER_MODULES,
    domain: str | None = None,
    data: Path | None = None,
    **settings: float,
) -> Path:
    """Train a small model into `folder/run`, export it, and return the bundle's path.

    The keywords are those of `mossfw train --set`. Export fails unless both back ends agree.
    """
    from mossfw.authoring.sources import find_corpus
    from mossfw.export.bundle import export_bundle
    from mossfw.training.recipe import Recipe, with_settings
    from mossfw.training.train import train

    recipe = with_settings(Recipe(), (f"{n}={v}" for n, v in (_BRIEF | settings).items()))
    run = train(find_corpus(domain, data), folder / "run", modules, recipe)
    export_bundle(run, folder / "bundle")
    return folder / "bundle"


def chat_without(package: str, bundle: Path, messages: Sequence[str]) -> list[dict[str, Any]]:
    """The turns of `mossfw chat --json` where neither the package nor torch is installed.

    If the command fails, raises `PluginError` with what it printed.
    """
    done = _python(_WITHOUT, package, "chat", str(bundle), "--json", stdin="\n".join(messages))
    if done.returncode:
        raise PluginError(done.stderr.strip())
    return [json.loads(line) for line in done.stdout.splitlines()]


def _python(script: str, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
