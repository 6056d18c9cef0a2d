import json
import zipfile

import pytest
from attrs import evolve
from mossfw_multiwoz import corpus, metrics, spelling

import mossfw
from mossfw.data.derive import label_dialog
from mossfw.data.selfplay import Conventions, self_play
from mossfw.dialog.grounding import violation
from mossfw.dialog.templates import templates
from mossfw.evaluation.scores import score
from mossfw.inference.vetoes import vetted
from mossfw.training.recipe import preset, with_settings
from mossfw.training.train import train


@pytest.fixture(scope="module")
def some(corpora):
    return corpus.load(corpora / "multiwoz", most=40)


@pytest.fixture(scope="module")
def run(some, tmp_path_factory):
    """Hardly trained: the tests give it its states and acts."""
    recipe = with_settings(
        preset("large"), ["epochs=1", "hidden=16", "dev_dialogs=2", "self_play_turns=200"]
    )
    few = evolve(some, dialogs=some.dialogs[:42])
    return train(few, tmp_path_factory.mktemp("multiwoz") / "run", recipe=recipe)


@pytest.fixture(scope="module")
def bot(run):
    return mossfw.load(run)


def test_every_state_is_the_tsvs_when_spelled_back(some, corpora):
    with zipfile.ZipFile(corpora / "multiwoz" / "mwz2.1.zip") as archive:
        header, *lines = archive.read("mwz2.1/dev.tsv").decode().splitlines()
    slots = [name.replace("-", ".") for name in header.split("\t")[5:35]]
    dev = [(d.id, n, t) for d in some.dialogs if d.split == "dev" for n, t in enumerate(d.turns)]
    assert slots == metrics.SLOTS
    for (id, number, turn), line in zip(dev, lines, strict=False):
        cells = line.split("\t")
        labels = {slot: c for slot, c in zip(slots, cells[5:], strict=True) if c != "none"}
        assert [id, str(number)] == cells[:2]
        assert spelling.as_labels(turn.labels["state"]) == labels
    assert any(isinstance(t.labels["state"].get("train.leaveat"), dict) for *_, t in dev)


def test_the_labels_names_are_rows(some):
    names = {row.get("name") for rows in some.tables.values() for row in rows}
    assert set(spelling.NAMES.values()) <= names


def test_predictions_keep_the_tsvs_values(run, cli, tmp_path):
    state = {"hotel.type": "guest house", "hotel.name": "el shaddai"}
    turn = {"user": "/inform" + json.dumps(state), "state": state}
    (tmp_path / "one.jsonl").write_text(json.dumps({"id": "X.json", "turns": [turn]}))
    options = ["--data", "one.jsonl", "--split", "all", "--predictions", "out.jsonl"]
    cli("evaluate", run, *options, cwd=tmp_path)
    line = json.loads((tmp_path / "out.jsonl").read_text())
    assert (line["dialog"], line["turn"]) == ("X.json", 0)
    assert line["state"] == {"hotel.type": "false", "hotel.name": "el shaddia guest house"}


def frames(bot, *turns):
    """What the rules make of messages, each with its act and the state's new values."""
    state, labelled = {}, []
    for text, act, more in turns:
        state = state | more
        requests = [item["slot"] for item in act if item["intent"] == "request"]
        labels = {"user_act": act, "state": state, "requests": requests}
        labelled.append(mossfw.DialogTurn(text, None, labels))
    dialog = mossfw.Dialog("", tuple(labelled))
    return [item.frame for item in label_dialog(dialog, bot.knowledge.latest, bot.pipeline)]


ROUTE = {"train.departure": "ely", "train.destination": "cambridge", "train.day": "monday"}


@pytest.mark.parametrize(("column", "edge"), [("leaveat", "min"), ("arriveby", "max")])
def test_the_train_nearest_to_a_bound_is_offered(bot, column, edge):
    (frame,) = frames(bot, ("", [], ROUTE | {f"train.{column}": {edge: "14:00"}}))
    times = [row[column] for row in bot.knowledge.latest.tables["train"].filter(ROUTE)]
    fitting = [time for time in times if (time >= "14:00") == (edge == "min")]
    assert frame.found.row[column] == {"min": min, "max": max}[edge](fitting)


def test_a_new_time_replaces_an_offer_that_still_fits(bot):
    first = bot.knowledge.latest.tables["train"].filter(ROUTE).limit(1)
    offer = f"How about {next(iter(first))['trainid']}?"
    states = (ROUTE, ROUTE | {"train.arriveby": {"max": "20:00"}})
    turns = tuple(mossfw.DialogTurn("", offer, {"state": state}) for state in states)
    early, late = label_dialog(mossfw.Dialog("", turns), bot.knowledge.latest, bot.pipeline)
    assert early.frame.found.row["arriveby"] < "12:00"
    assert "18:00" <= late.frame.found.row["arriveby"] <= "20:00"


def test_a_booking_or_a_bare_search_turns_to_its_table(bot):
    turns = frames(
        bot,
        ("a cheap hotel", [], {"hotel.pricerange": "cheap"}),
        ("and somewhere to eat", [{"intent": "find", "slot": "restaurant.name"}], {}),
        ("3 nights there", [], {"hotel.book stay": "3"}),
    )
    assert [frame.found.table.name for frame in turns] == ["hotel", "restaurant", "hotel"]


def test_a_search_of_another_table_leaves_a_booking_behind(bot):
    turns = frames(
        bot,
        ("book the nirala", [{"intent": "book_restaurant"}], {"restaurant.name": "the nirala"}),
        ("first a train at 17:00", [], ROUTE | {"train.leaveat": {"min": "17:00"}}),
    )
    assert [frame.proposal.act is None for frame in turns] == [False, True]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("the hotel's phone number?", "hotel"),
        ("what was the phone number of the museum?", "attraction"),
        ("what is their phone number?", "restaurant"),
        ("the phone number of the one in the centre", "restaurant"),
    ],
)
def test_a_question_goes_to_the_table_that_it_points_to(bot, text, meant):
    name = {"attraction.name": "kettle's yard"}
    *_, frame = frames(
        bot,
        ("kettle's yard", [], name),
        ("thai food", [], {"restaurant.food": "thai"}),
        (text, [{"intent": "request", "slot": "restaurant.phone"}], {}),
    )
    assert vetted(frame, [])["requests"] == [f"{meant}.phone"]


def test_simulated_users_give_times_as_the_corpus_bounds_them(bot, some):
    knowledge, conventions = bot.knowledge.latest, Conventions.of(some.dialogs)
    dialogs = self_play(knowledge, bot.pipeline, 400, 0, conventions)
    states = [turn.labels["state"] for dialog in dialogs for turn in dialog.turns]
    edges = {
        (slot, *v)
        for s in states
        for slot, v in s.items()
        if slot in spelling.BOUNDS and v != "dontcare"
    }
    assert edges == set(spelling.BOUNDS.items())


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("[train.trainid] leaves at [train.leaveat].", None),
        ("[train.trainid] is [train.leaveat] pounds.", "it is malformed"),
        ("Of the restaurants, try [train.trainid].", "it speaks of another table"),
    ],
)
def test_grounding_knows_a_time_from_a_fare_and_one_table_from_another(bot, reply, reason):
    (frame,) = frames(bot, ("", [], ROUTE))
    assert violation(templates(frame.knowledge).of_text(reply), frame) == reason


@pytest.mark.parametrize(
    ("reply", "requests", "reason"),
    [
        ("There are <count> [restaurant.area] places. Try [restaurant.name].", [], None),
        ("There are <count> [restaurant.food] places. Try [restaurant.name].", [], "it counts by"),
        ("[restaurant.name]: the phone number is [restaurant.phone].", ["restaurant.phone"], None),
        ("[restaurant.name]: the address is [restaurant.phone].", ["restaurant.phone"], "it gives"),
    ],
)
def test_true_values_in_a_false_sentence_are_refused(bot, reply, requests, reason):
    act = [{"intent": "request", "slot": slot} for slot in requests]
    (frame,) = frames(bot, ("", act, {"restaurant.area": "north"}))
    frame.values |= {"response": reply, "system_act": []}
    refused = mossfw.ground(frame).reply.refused
    assert refused.startswith(reason) if reason else refused is None


def test_inform_needs_a_fitting_row_and_success_the_answers_too(bot):
    knowledge = bot.knowledge.latest
    goal = {"hotel": {"info": {"area": "north"}, "requests": ["phone"], "books": False}}

    def scores(area, template):
        row = next(iter(knowledge.tables["hotel"].filter({"hotel.area": area})))
        said = {"template": template, "entity": row, "system_act": [], "state": {}}
        turn = mossfw.ReplayedTurn("", None, said, {"goal": goal})
        found = score([mossfw.Replay("", [turn], knowledge, frozenset())], "multiwoz")
        return found["inform"].value, found["success"].value

    assert scores("north", "[hotel.name]: [hotel.phone]") == (1, 1)
    assert scores("north", "[hotel.name]: [restaurant.phone]") == (1, 0)
    assert scores("south", "[hotel.name]: [hotel.phone]") == (0, 0)
    assert scores("north", "[hotel.phone]") == (0, 0)
