"""Everything that format 1 stored opens whole. `tests/released/make.py` made it."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import mossfw

ARCHIVE = Path(__file__).parent.parent / "released" / "format1.zip"
HIRED = {"name": "Hardy Skua", "people": 3}
ACTIONS = {"hire_boat": lambda name, people: {"jetty": 7}}


@pytest.fixture
def old(tmp_path):
    with zipfile.ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path)
    return tmp_path


def recorded(folder, name):
    return json.loads((folder / "said.json").read_text())[name]


def assert_answers_as_it_did(folder, model):
    bot = mossfw.load(folder / model, actions=ACTIONS)
    for name in ("search", "read_back"):
        chat = bot.conversation()
        for then in recorded(folder, name):
            now = chat.say(then["user"])
            assert (now.state, now.entity) == (then["state"], then["entity"])
    assert now.action["arguments"] == HIRED


@pytest.mark.parametrize("model", ["bundle", "run"])
def test_a_model_answers_as_it_did(old, model):
    assert_answers_as_it_did(old, model)
    reply = mossfw.load(old / model).conversation().say("i want a red boat in the north")
    assert reply.text == "Amber Gull is a red boat in the north."


def test_the_domain_folder_is_valid_and_trains(old, cli):
    report = cli("check", "domain", cwd=old).stdout
    assert all(part in report for part in ("9 rows", "hire_boat: name, people", "36 turns"))
    brief = ("--set", "epochs=1", "--set", "self_play_turns=200")
    assert "12 real" in cli("train", "--domain", "domain", *brief, cwd=old).stderr


def test_the_run_exports_over_its_bundle_with_a_warning_about_its_words(old, cli):
    assert "Train it again" in cli("export", "onnx", "run", "--out", "bundle", cwd=old).stderr
    assert_answers_as_it_did(old, "bundle")


def test_saved_conversations_go_on(old):
    bot = mossfw.load(old / "bundle", actions=ACTIONS)
    searching = bot.conversation((old / "search.json").read_text())
    assert searching.say("another one").entity["name"] == "Calm Plover"
    action = bot.conversation((old / "read_back.json").read_text()).say("yes").action
    assert (action["arguments"], action["result"]) == (HIRED, {"jetty": 7})


def test_the_store_is_served(old, serve):
    server = serve(model=old / "bundle")
    first, second, _ = recorded(old, "search")
    assert server.said("search") == [first["user"], second["user"]]
    listed = server.listed("conversations", "conversations")
    assert {each["conversation"]: each["turns"] for each in listed}["search"] == 2
    assert server.say("search", second["user"], key="key1")["text"] == second["text"]
    assert server.say("search", "another one")["entity"]["name"] == "Calm Plover"
    assert server.say("read_back", "yes")["action"]["arguments"] == HIRED


def test_a_redis_store_is_listed(old, serve, redis_server):
    """Format 1 kept the same heads and records in Redis as in SQLite, in a hash for each id."""
    with closing(sqlite3.connect(old / "conversations.sqlite3")) as db:
        db.row_factory = sqlite3.Row
        heads = [dict(row) for row in db.execute("SELECT * FROM conversations")]
        for head in heads:
            fields = {
                name: head[name] for name in ("version", "turns", "context", "claim", "format")
            }
            for turn in db.execute("SELECT * FROM turns WHERE conversation = ?", (head["id"],)):
                fields[f"turn:{turn['number']}"] = turn["record"]
            redis_server.client.hset(f"mossfw:conversation:{head['id']}", mapping=fields)
    server = serve("--store", redis_server.url, model=old / "bundle")
    listed = server.listed("conversations", "conversations")
    assert {each["conversation"]: each["turns"] for each in listed} == {
        head["id"]: head["turns"] for head in heads
    }
    assert server.say("read_back", "yes")["action"]["arguments"] == HIRED


def test_the_corrections_patch_the_run(old, cli):
    def heard(model):
        return mossfw.load(old / model).conversation().say(turn["user"]).state

    (turn,) = json.loads((old / "corrections.jsonl").read_text())["turns"]
    cli("train", "--from", "run", "--data", "corrections.jsonl", "--set", "epochs=8", cwd=old)
    assert heard("run") != heard("run-patched") == turn["state"]
    assert_answers_as_it_did(old, "run-patched")


def test_a_server_lists_the_corrections_and_adds_to_them(old, serve):
    file, server = old / "corrections.jsonl", serve(model=old / "bundle")
    before = file.read_text().splitlines()
    (listed,) = server.listed("corrections", "corrections")
    assert listed["turn"] == json.loads(before[0])["turns"][-1]
    fix = {"conversation": "search", "turn": 0, "fields": {"state": {"colour": "red"}}}
    assert server.http.post("/inspector/corrections", json=fix).status_code == 201
    assert file.read_text().splitlines()[:-1] == before
