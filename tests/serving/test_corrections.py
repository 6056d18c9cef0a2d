"""From a mistake to a patched model that goes on with the same conversations."""

import shutil

import pytest

from mossfw.runtime.stored import read_manifest

MISTAKE = "i fancy some nosh from the land of the rising sun"


def correct(server, route, conversation, turn, fields):
    body = {"conversation": conversation, "turn": turn, "fields": fields}
    return server.http.post(f"/inspector/{route}", json=body)


def test_a_preview_runs_no_action_and_changes_nothing(server, booking, name):
    turn = server.say(name, *booking, "yes")
    before, fields = server.bookings, {"user_act": turn["user_act"]}
    rerun = correct(server, "preview", name, 2, fields).json()["turn"]
    assert (rerun["state"], rerun["action"], server.bookings) == (turn["state"], None, before)
    assert server.said(name) == [*booking, "yes"]


@pytest.mark.parametrize(
    ("turn", "fields", "culprit"),
    [
        (1, {"state": {}}, "turn 1"),
        (0, {}, "fields"),
        (0, {"mood": "sad"}, "mood"),
        (0, {"state": {"colour": "red"}}, "pricerange"),
        (0, {"user_act": "inform"}, "user_act"),
        (0, {"response": ["hi"]}, "template"),
        (0, {"response": "Try [nope]."}, "[address]"),
        (0, {"response": "I have these<search>."}, "Leave out <search>"),
    ],
)
def test_a_bad_correction_is_not_saved(server, name, turn, fields, culprit):
    server.say(name, "hello")
    response = correct(server, "corrections", name, turn, fields)
    assert response.status_code == 422 and culprit in response.json()["error"]["message"]
    assert not (server.folder / "corrections.jsonl").exists()


def test_erasure_takes_corrections_from_every_server_and_expiry_takes_none(serve, until, name):
    older = b'{"id": "correction-0123456789ab", "turns": [{"user": "caf\xc3\xa9"}]}\r\nnot json'
    server = serve("--expire", "2")
    other, file = serve("--corrections", "other.jsonl"), server.folder / "corrections.jsonl"
    file.write_bytes(older)
    for text in ("first", "second", "third"):
        server.say(f"{text}-{name}", text)
        assert correct(server, "corrections", f"{text}-{name}", 0, {"state": {}}).is_success
    until(lambda: server.http.get(f"/v1/conversations/third-{name}").status_code == 404)
    assert file.read_text().count("corrected") == 3 and name not in file.read_text()
    server.http.delete(f"/v1/conversations/first-{name}")
    assert "first" not in file.read_text()
    other.http.delete(f"/v1/conversations/second-{name}")
    until(lambda: "second" not in file.read_text())
    assert file.read_bytes().startswith(older) and "third" in file.read_text()


@pytest.mark.parametrize("kind", ["linked", "neural"])
def test_a_saved_correction_patches_the_model(request, cli, serve, tmp_path, name, kind):
    if kind == "linked":
        cli("train", "--out", "old", cwd=tmp_path)
    else:
        shutil.copytree(request.getfixturevalue("neural").with_name("run"), tmp_path / "old")
    server = serve(model=tmp_path / "old")
    context = server.say(name, "something cheap in the north")["state"]
    right = context | {"food": "Japanese"}
    assert context and server.say(name, MISTAKE)["state"] != right
    assert correct(server, "corrections", name, 1, {"state": right}).status_code == 201
    server.say(f"waiting-{name}", "something cheap in the north")
    server.kill()

    patch = ("--from", "old", "--data", "corrections.jsonl", "--set", "epochs=4")
    cli("train", *patch, "--out", "new", cwd=tmp_path)
    cli("export", "onnx", "new", "--out", "bundle", cwd=tmp_path)
    swapped = serve(model=tmp_path / "bundle")
    assert swapped.say(f"waiting-{name}", MISTAKE)["state"] == right
    assert swapped.say(name * 2, "something cheap in the north")["state"] == context
    if kind == "neural":
        old, new = (read_manifest(tmp_path / run).report["dev"] for run in ("old", "new"))
        assert old and all(new[module] > share - 0.05 for module, share in old.items()), (old, new)
