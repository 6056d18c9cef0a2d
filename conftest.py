"""Fixtures shared by the core's tests and the plugins'."""

import gc
import os
import subprocess
import sys
from importlib import invalidate_caches
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from mossfw.pipeline.registry import declared_by, from_package, installed
from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.testing import train_briefly

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000)  # As the command does: with torch imported, collections are slow.

_SLOWEST = ("test_training.py", "test_bot.py", "test_bundles.py", "test_crosswoz.py")


def pytest_collection_modifyitems(items):
    """The files that train for minutes go first, so that no worker is left alone with one."""
    items.sort(key=lambda item: (*_SLOWEST, item.path.name).index(item.path.name))


@pytest.fixture(scope="session")
def require():
    """Skip for want of a corpus or a server on a user's machine; fail in CI."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def corpora(require):
    folder = os.environ.get("MOSSFW_DATA")
    require(folder and Path(folder).is_dir(), "set MOSSFW_DATA to the folder of public corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cli():
    """Run the command as a user would, and check whether it succeeded."""

    def run(*arguments, cwd=None, stdin="", ok=True, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "mossfw", *map(str, arguments)],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode == 0) == ok, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def neural(tmp_path_factory):
    """A bundle of the demo's domain with all four decoders. Its run lies beside it, as `run`."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "neural"
    with FileLock(folder.with_suffix(".lock")):  # The workers share one.
        if not (folder / "bundle").exists():
            train_briefly(folder, epochs=6, self_play_turns=3000)
    return folder / "bundle"


@pytest.fixture(scope="module", params=["linked", "neural"])
def either(request):
    """A bundle of each kind of bot, on the demo's domain."""
    return DEMO_BUNDLE if request.param == "linked" else request.getfixturevalue("neural")


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Make a package that this process and the commands that it starts can find."""
    yield from _installer(tmp_path / "site", monkeypatch)


@pytest.fixture(scope="module")
def install_for_module(tmp_path_factory):
    """The same, for all the tests of one file."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        yield from _installer(tmp_path_factory.mktemp("site"), monkeypatch)


def _installer(site, monkeypatch):
    def write(name, files):
        files = {f"{name}/{file}": text for file, text in files.items()} | {
            f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
            f"{name}-1.dist-info/entry_points.txt": f"[mossfw]\n{name} = {name}\n",
        }
        for file, text in files.items():
            (site / file).parent.mkdir(parents=True, exist_ok=True)
            (site / file).write_text(text)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        forget()
        return site

    def forget():
        invalidate_caches()
        installed.cache_clear()
        from_package.cache_clear()
        declared_by.cache_clear()

    yield write
    forget()


@pytest.fixture(scope="session")
def encoder(require):
    """The files of the FAQ's sentence encoder, which is downloaded once."""
    from mossfw.errors import DataError
    from mossfw.faq.encoder import encoder_files
    from mossfw.schema.domain import FaqSpec

    try:
        return encoder_files(FaqSpec().encoder)
    except DataError as error:
        require(False, str(error))
