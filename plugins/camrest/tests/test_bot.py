"""The default recipe on the real corpus, by the commands that a user types."""

import json

import pytest

import mossfw


@pytest.fixture(scope="module")
def folder(tmp_path_factory, corpora, cli):
    folder, data = tmp_path_factory.mktemp("camrest"), corpora / "camrest" / "CamRest676.zip"
    options = ("--plugins", "nlu,dst,dpl,nlg", "--set", "epochs=14")  # Under half of the default.
    cli("train", "--domain", "camrest", "--data", data, *options, cwd=folder)
    cli("export", "onnx", cwd=folder)
    return folder


def test_it_finds_da_vinci_pizzeria_and_its_number(folder, cli):
    lines = "I want cheap italian food in the north\nwhat is their phone number?\n"
    offer, answer = cli("chat", stdin=lines, cwd=folder).stdout.splitlines()
    assert "Da Vinci Pizzeria" in offer
    assert "01223 351707" in answer
    assert all(
        line[0].isupper() and line[-1] in ".?!" and " ." not in line for line in (offer, answer)
    )


def test_its_dev_scores(folder, corpora, cli):
    data = corpora / "camrest" / "CamRest676.zip"
    scores = json.loads(
        cli("evaluate", "--data", data, "--split", "dev", "--json", cwd=folder).stdout
    )
    floors = {"match": 0.93, "success_f1": 0.84, "bleu": 0.24, "joint_goal_accuracy": 0.88}
    assert {name: scores[name] for name in floors if scores[name] < floors[name]} == {}


@pytest.mark.parametrize(
    ("lines", "state"),
    [
        (["an inexpensive place in the city center"], {"pricerange": "cheap", "area": "centre"}),
        (["CHINEESE FOOD", "than you"], {"food": "chinese"}),
        (["somewhere in the east, not chinese"], {"area": "east", "food": {"not": ["chinese"]}}),
        (["thai food in the north", "any area will do"], {"food": "thai", "area": "dontcare"}),
        (["thai food", "start over"], {}),
        (["I want a restaurant that serves uzbek food"], {"food": "uzbek"}),
    ],
)
def test_it_copes_with_how_people_talk(folder, lines, state):
    chat = mossfw.load(folder / "exports" / "camrest").conversation()
    assert [chat.say(line) for line in lines][-1].state == state
