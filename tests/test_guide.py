"""Runs the README's and the guide's commands as they stand, then talks to the guide's bot."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mossfw

DOCS = Path(__file__).parent.parent / "docs"


def follow(page, folder, typed=""):
    """What each of the page's blocks of code prints."""
    shutil.copytree(DOCS / "examples", folder / "docs" / "examples")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for kind, code in re.findall(r"```(sh|python)\n(.*?)```", page, re.S):
        command = ["bash", "-euc", code] if kind == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=folder, env=env, input=typed, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr
        printed.append(done.stdout)
    return printed


@pytest.fixture(scope="module")
def followed(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("guide")
    return folder, follow((DOCS / "guide.md").read_text(), folder)


@pytest.fixture
def chat(followed):
    return mossfw.load(followed[0] / "exports" / "shop").conversation()


def test_the_readmes_commands_give_its_conversation(tmp_path):
    page = re.sub(r"(?m)^pip install .*", "", (DOCS.parent / "README.md").read_text())
    messages, replies = (re.findall(rf"(?m)^{who}> (.+)", page) for who in ("you", "bot"))
    shell, python = follow(page, tmp_path, "\n".join(messages))
    assert len(replies) > 3
    assert shell.splitlines()[-len(replies) :] == replies
    assert "Daybreak 22" in python


def test_a_new_row_and_brand_are_understood_without_training(followed):
    assert "Fenwick Gale 14" in followed[1][5]


def test_each_transcript_is_what_the_commands_print(followed):
    replies = re.findall(r"(?m)^bot> (.+)", (DOCS / "guide.md").read_text())
    printed = "\n".join(followed[1])
    # Only the miss before the synonym is taught has no command.
    assert [reply for reply in replies if reply not in printed] == replies[3:4]


def test_a_synonym_of_ones_own_is_understood(followed):
    assert "category: gaming" in followed[1][3]


def test_simulated_users_mostly_succeed(followed):
    assert float(re.search(r"task_success +([\d.]+)", followed[1][3])[1]) > 0.6


def test_numbers_go_to_their_own_columns(chat):
    turn = chat.say("a business laptop under 1500 with at least 4 stars")
    assert turn.state == {"Category": "business", "Price": {"max": 1500}, "Rating": {"min": 4}}


def test_the_cheapest_is_the_cheapest(followed, chat):
    rows = mossfw.load(followed[0] / "exports" / "shop").stored.rows["laptops"]
    lowest = min(row["Price"] for row in rows if row["Category"] == "gaming")
    chat.say("I want a gaming laptop")
    turn = chat.say("which is the cheapest?")
    assert turn.entity["Price"] == lowest
    assert f"${lowest}" in turn.text


def test_a_colour_that_the_table_lacks_is_answered_as_such(chat):
    assert chat.say("a pink laptop").matches == 0


def test_thousands_may_be_shortened(chat):
    assert chat.say("a laptop under 1.2k").state == {"Price": {"max": 1200}}


def test_an_unknown_product_never_borrows_the_last_ones_answer(chat):
    name = chat.say("a silver gaming laptop").entity["Name"]
    turn = chat.say("how much is the Everest Summit?")
    assert "$" not in turn.text or name in turn.text


def test_a_live_table_may_change_its_currency(followed, tmp_path):
    table = tmp_path / "laptops.csv"
    table.write_text((DOCS / "examples" / "laptops.csv").read_text().replace("$", "€"))
    chat = mossfw.load(followed[0] / "exports" / "shop", table=table).conversation()
    assert "€" in chat.say("what does the cheapest gaming laptop cost?").text


def test_a_brand_that_the_table_lacks_is_named_as_left_out(chat):
    turn = chat.say("I am looking for a laptop made by Zorvix")
    assert (turn.state, turn.ignored) == ({}, ["Zorvix"])
    assert "Zorvix" in turn.text
