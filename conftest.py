"""Fixtures shared by the core's tests and the plugins'."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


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
