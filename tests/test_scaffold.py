"""`mossfw plugins new`: what it writes installs, passes its own tests, and works."""

import json
import os
import re
import subprocess
import sys

import pytest

from mossfw import PluginError
from mossfw.cli.plugins import Kind
from mossfw.scaffold import write_plugin

NAMES = {
    "domain": "book-shop",
    "module": "is-Question",
    "answer": "averages",
    "action": "hold-item",
    "database": "ini",
    "metric": "short_replies",
    "reader": "transcript2",
}


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory, cli):
    """Every kind, written and installed apart from the environment that runs the tests."""
    folder = tmp_path_factory.mktemp("scaffold")
    for kind in Kind:
        options = () if kind == "domain" else ("--kind", kind.value)
        cli("plugins", "new", NAMES[kind], *options, cwd=folder)
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--disable-pip-version-check")
    packages = (f"./{name}" for name in NAMES.values())
    python("-m", "pip", "install", *offline, "--target", "site", *packages, cwd=folder)
    return folder


@pytest.fixture
def env(folder):
    paths = (str(folder / "site"), os.environ.get("PYTHONPATH"))
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def test_the_generated_tests_pass(folder, env):
    printed = python("-m", "pytest", "-q", *NAMES.values(), cwd=folder, env=os.environ | env)
    assert f"{3 * len(NAMES)} passed" in printed


def test_the_readers_readme_command_works(folder, env, cli):
    readme = (folder / NAMES["reader"] / "README.md").read_text()
    (command,) = (line.split()[1:] for line in readme.splitlines() if line.startswith("mossfw "))
    command[1] = folder / "made"
    assert "Dialogs: 2" in cli(*command, cwd=folder / NAMES["reader"], env=env).stdout


def test_the_generated_code_is_tidy(folder):
    python("-m", "ruff", "check", "--no-cache", "--select=E,F,W,B", *NAMES.values(), cwd=folder)
    formatted = python("-m", "ruff", "format", "--no-cache", "--check", *NAMES.values(), cwd=folder)
    assert "already formatted" in formatted


def test_the_domain_trains_exports_and_chats_with_the_module_and_metric(folder, env, cli):
    modules = ("--plugins", "nlu,dst,dpl,nlg,is-Question")
    settings = ("--set", "epochs=3", "--set", "self_play_turns=1500")
    cli("train", "--domain", "book-shop", *modules, *settings, cwd=folder, env=env)
    cli("export", "onnx", cwd=folder, env=env)
    # The packages are out of sight here: the bundle needs neither.
    turn = json.loads(cli("chat", "--json", stdin="I want a poetry book", cwd=folder).stdout)
    assert turn["state"] == {"genre": "poetry"}
    assert "Small Hours" in turn["text"]
    assert turn["is_question"] in ("question", "statement")
    scores = cli("evaluate", "--simulate", "3", "--json", cwd=folder, env=env).stdout
    assert 0 < json.loads(scores)["short_replies"] <= 1


@pytest.mark.parametrize(
    ("kind", "told"), [("answer", "Their average rating is 4."), ("action", "Reference: ")]
)
def test_the_readmes_commands_and_messages_work(folder, env, cli, kind, told):
    home = folder / NAMES[kind]
    readme = (home / "README.md").read_text()
    (line,) = (line for line in readme.splitlines() if line.startswith("mossfw "))
    said = "\n".join(re.findall('"(.+?)"', readme.partition("Then try")[2].splitlines()[0]))
    for command in line.split(" && "):
        done = cli(*command.split()[1:], cwd=home, env=env, stdin=said)
    assert told in done.stdout.splitlines()[-1]
    assert f"mossfw-{NAMES[kind]}" in cli("chat", cwd=home, stdin=said, ok=False).stderr


def test_init_uses_the_back_end_and_the_reader(folder, env, cli):
    table, dialogs = "ini/tests/sample.ini", "transcript2/tests/sample.chat"
    cli("init", "shoes", "--table", table, "--dialogs", dialogs, cwd=folder, env=env)
    assert "colour" in (folder / "shoes/domain.toml").read_text()
    assert "Dialogs: 2 " in cli("check", "shoes", cwd=folder, env=env).stdout


@pytest.mark.parametrize(
    ("name", "kind", "message"),
    [
        *(
            (name, "domain", "cannot name a plugin")
            for name in ("", "../up", "a/b", "2go", "a b", "a-", "a--b", "a.b", "书店", "a" * 41)
        ),
        ("demo", "domain", "mossfw already has the domain 'demo'"),
        ("list", "answer", "mossfw already has the answer 'list'"),
        ("state", "module", "uses the field 'state'"),
        ("matches", "module", "uses the field 'matches'"),
        ("encoder", "module", "uses the field 'encoder'"),
        ("shop", "widget", "Unknown kind 'widget'. Choose: action, answer, database, domain"),
    ],
)
def test_bad_names_write_nothing(tmp_path, name, kind, message):
    with pytest.raises(PluginError, match=message):
        write_plugin(name, kind, tmp_path)
    assert not any(tmp_path.iterdir())


def test_an_existing_folder_is_left_alone(tmp_path, cli):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/notes.txt").write_text("mine")
    assert "shop exists already" in cli("plugins", "new", "shop", cwd=tmp_path, ok=False).stderr
    assert [file.name for file in (tmp_path / "shop").iterdir()] == ["notes.txt"]
