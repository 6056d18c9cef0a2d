"""Writing a model deletes nothing that mossfw did not write, even after a kill."""

import signal
import subprocess
import sys

import pytest

from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.runtime.stored import read_stored, writing

THEIRS = {".git/HEAD": "main", ".env": "KEY=1", "notes/plan.txt": "ship it"}
KILLED_AT_A_RENAME = """
import os, signal, sys
from pathlib import Path
from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.runtime.stored import read_stored, writing

left, rename = int(sys.argv[2]), Path.rename
def counted(*paths):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    return rename(*paths)
Path.rename = counted
with writing(Path(sys.argv[1]), read_stored(DEMO_BUNDLE)):
    pass
"""


def write(folder, graph):
    with writing(folder, read_stored(DEMO_BUNDLE)) as draft:
        (draft / graph).write_text("weights")


def add(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
def ship(tmp_path):
    write(tmp_path / "ship", "first.onnx")
    add(tmp_path / "ship", THEIRS)
    return tmp_path / "ship"


def assert_replaced_cleanly(ship):
    assert {name: (ship / name).read_text() for name in THEIRS} == THEIRS
    assert [file.name for file in ship.glob("*.onnx")] == ["second.onnx"]
    assert list(ship.parent.iterdir()) == [ship]


def test_other_files_are_kept(ship):
    write(ship, "second.onnx")
    assert_replaced_cleanly(ship)


def test_a_fresh_repository_takes_a_bundle(tmp_path):
    add(tmp_path / "ship", {".git/HEAD": "main"})
    write(tmp_path / "ship", "first.onnx")
    assert (tmp_path / "ship" / ".git" / "HEAD").exists()


def test_a_file_of_the_same_name_is_not_overwritten(ship):
    add(ship, {"second.onnx": "mine"})
    with pytest.raises(FileExistsError, match=r"second\.onnx"):
        write(ship, "second.onnx")
    assert (ship / "second.onnx").read_text() == "mine"


@pytest.mark.parametrize("renames", range(4))
def test_the_next_write_clears_up_after_a_kill(ship, renames):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_RENAME, ship, str(renames)])
    assert killed.returncode == -signal.SIGKILL
    assert list(ship.parent.glob(".ship.*"))
    write(ship, "second.onnx")
    assert_replaced_cleanly(ship)


def test_a_running_writers_draft_and_lookalikes_are_left(ship):
    add(ship.parent, {".ship.new-ideas/a": "", ".ship.new-0123abcd/a": ""})
    with writing(ship, read_stored(DEMO_BUNDLE)) as draft:
        write(ship, "second.onnx")
        assert draft.exists()
    assert [left.name for left in ship.parent.glob(".ship.*")] == [".ship.new-ideas"]
