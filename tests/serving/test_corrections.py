"""From a mistake to a patched model that goes on with the same conversations."""

import json
import shutil
from uuid import uuid4

import pytest

from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.runtime.stored import read_manifest

MISTAKE = "i fancy some nosh from the land of the rising sun"
CHEAP = {"state": {"pricerange": "cheap"}}


def correct(server, route, conversation, turn, fields, **more):
    body = {"conversation": conversation, "turn": turn, "fields": fields, **more}
    return server.http.post(f"/inspector/{route}", json=body)


def act(intent, slot=None, value=None):
    item = {"intent": intent, "slot": slot, "value": value}
    return {"user_act": [{name: part for name, part in item.items() if part}]}


@pytest.fixture(scope="module")
def each_kind(either, serve_for_module):
    return serve_for_module("--store", "memory", "--corrections", uuid4().hex, model=either)


def lines(server):
    return [each["turn"] for each in server.listed("corrections", "corrections", limit=2)]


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
        (0, {"response": " "}, "empty"),
        (0, {"response": "Howdy!"}, "[replies] in domain.toml (greet)"),
        (0, {"state": {}, "requests": []}, "already had"),
        (0, {"user_act": []}, "empty"),
        (0, act("infrom", "food", "Thai"), "Did you mean 'inform'"),
        (0, act("inform", "fod", "Thai"), "Did you mean 'food'"),
        (0, act("inform", "food"), "needs a value"),
        (0, act("request"), "needs a slot"),
        (0, act("inform", "pricerange", "cheep"), "Did you mean 'cheap'"),
        (0, act("inform", "name", "Jade Herring"), "Jade Heron"),
        (0, act("inform", "time", "soonish"), "read as a time"),
        (0, {"state": {"pricerange": "cheep"}}, "Did you mean 'cheap'"),
        (0, {"state": {"area": {"not": ["north", "suoth"]}}}, "Did you mean 'south'"),
        (0, {"state": {"food": "north"}}, "not a value of food"),
        (0, {"state": {"delivery": "maybe"}}, "no, yes"),
        (0, {"state": {"rating": "good"}}, "read as a number"),
        (0, {"state": {"rating": {"min": 5, "max": 3}}}, "above its max"),
        (0, {"state": {"food": {"max": 3}}}, "no order"),
        (0, {"state": {"phone": "1"}}, "cannot hold"),
        (0, {"matches": 3}, "does not learn"),
    ],
)
def test_a_bad_correction_is_not_saved(each_kind, name, turn, fields, culprit):
    each_kind.say(name, "hello")
    before, response = lines(each_kind), correct(each_kind, "corrections", name, turn, fields)
    assert response.status_code == 422 and culprit in response.json()["error"]["message"]
    assert lines(each_kind) == before


def test_a_value_that_the_table_lacks_must_be_the_users_own_and_no_slip(each_kind, name):
    each_kind.say(name, "hello", "is there anywhere cheep, I like it martian")

    def saves(**state):
        return correct(each_kind, "preview", name, 1, {"state": state}).json().get("saves")

    assert saves(food="Martian", area="NORTH")["state"] == {"food": "Martian", "area": "north"}
    assert saves(food="Venusian") is None
    assert correct(each_kind, "preview", name, 1, act("change", "pricerange", "cheep")).is_error


def test_a_preview_says_what_a_patch_will_learn_and_how_a_template_is_written(server, name):
    server.say(name, "somewhere thrifty")
    rerun = correct(server, "preview", name, 0, {"state": {"pricerange": "cheap"}}).json()
    assert rerun["learned"] == ['"thrifty" means "cheap"']
    assert "[name]" in correct(server, "preview", name, 0, {"response": "Try {name}."}).text


def test_a_reading_that_no_patch_learns_is_kept_for_a_decoder_only(each_kind, name):
    each_kind.say(name, "next time round")
    rerun = correct(each_kind, "preview", name, 0, {"state": {"date": "2031-05-03"}}).json()
    is_linked = each_kind.model == DEMO_BUNDLE
    assert "wrong on another day" in rerun["problem" if is_linked else "advice"]
    assert bool(rerun["problem"]) == is_linked


def test_a_buttons_payload_is_not_corrected(each_kind, name):
    each_kind.say(name, "/greet")
    assert "payload" in correct(each_kind, "corrections", name, 0, CHEAP).text


def test_the_state_that_is_saved_follows_from_the_corrected_act(each_kind, name):
    wishes = {"name": "Jade Heron", "people": 2, "date": "tomorrow"}
    before = each_kind.say(name, f"/book_table{json.dumps(wishes)}")["state"]
    each_kind.say(name, "when the clock strikes the half after seven, or 6")
    fields = act("inform", "time", "7:30 pm")
    rerun = correct(each_kind, "preview", name, 1, fields).json()
    assert rerun["turn"]["state"] == rerun["saves"]["state"] == before | {"time": "7:30 pm"}
    assert "19:30" in rerun["turn"]["text"]
    assert correct(each_kind, "corrections", name, 1, fields, seen={}).status_code == 409
    assert correct(each_kind, "corrections", name, 1, fields, seen=rerun["saves"]).is_success
    assert lines(each_kind)[0] == rerun["saves"]


def test_the_same_messages_have_one_correction_which_can_be_undone(serve, name):
    server = serve()
    file = server.folder / "corrections.jsonl"
    by_hand = b'\xef\xbb\xbf{"turns": [{"user": "posh", "state": {}, "corrected": ["state"]}]}\r\n{'
    file.write_bytes(by_hand)
    server.say(name, "somewhere thrifty", "somewhere thrifty")
    server.say(name * 2, "Somewhere thrifty!")
    correct(server, "corrections", name, 0, act("inform", "pricerange", "expensive"))
    correct(server, "corrections", name, 1, {"state": {"area": "east"}})
    correct(server, "corrections", name, 0, {"state": {"pricerange": "moderate"}})
    assert "expensive" not in file.read_text()
    correct(server, "corrections", name * 2, 0, CHEAP)
    assert [turn["state"] for turn in lines(server)] == [CHEAP["state"], {"area": "east"}, {}]
    for saved in server.listed("corrections", "corrections")[:2]:
        assert server.http.delete(f"/inspector/corrections/{saved['handle']}").status_code == 204
    assert file.read_bytes() == by_hand + b"\n"


def test_a_rewording_joins_the_turns_correction_unless_it_would_never_be_said(serve, either, name):
    server, state = serve(model=either), {"food": "Italian", "area": "north"}
    server.say(name, "italian food up top")
    assert correct(server, "corrections", name, 0, {"state": state}).is_success
    assert "is refused" in correct(server, "corrections", name, 0, {"response": "We have 7."}).text
    assert correct(server, "corrections", name, 0, {"response": "Try [name]."}).is_success
    (turn,) = lines(server)
    assert (turn["state"], turn["corrected"]) == (state, ["state", "response"])


def test_erasure_takes_corrections_from_every_server_and_expiry_takes_none(serve, until, name):
    older = b'{"id": "correction-0123456789ab", "turns": [{"user": "caf\xc3\xa9"}]}\r\nnot json'
    server = serve("--expire", "2")
    other, file = serve("--corrections", "other.jsonl"), server.folder / "corrections.jsonl"
    file.write_bytes(older)
    for text in ("first", "second", "third"):
        server.say(f"{text}-{name}", text)
        assert correct(server, "corrections", f"{text}-{name}", 0, CHEAP).is_success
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
