"""What a large corpus needs of training: resuming, two cores, real dev scores, fewer replies."""

import csv
import os
from collections import Counter
from itertools import product

import pytest
from attrs import evolve

import mossfw
from mossfw.data.targets import turns_of
from mossfw.evaluation.scores import evaluate
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import resolve
from mossfw.training.dataset import prepare
from mossfw.training.recipe import Recipe, usual_preset
from mossfw.training.train import dataset, train

PLACES = list(product(["thai", "greek", "cuban", "irish"], ["north", "south"]))
SMALL = Recipe(16, 16, 16, epochs=4, batch_size=16, self_play=False, recombine=False)


def dialog(food, area, split):
    both = {"food": food, "area": area}
    offer = f"{food} {area} house serves {food} food in the {area}."
    turns = (
        mossfw.DialogTurn(f"i want {food} food", "Which area?", {"state": {"food": food}}),
        mossfw.DialogTurn(f"in the {area}", offer, {"state": both}),
        mossfw.DialogTurn("thanks, bye", "Goodbye.", {"state": both}),
    )
    return mossfw.Dialog(f"{food}-{area}", turns, split)


@pytest.fixture(scope="module")
def corpus():
    slots = [mossfw.Slot(name, table="places") for name in ("food", "area")]
    slots.append(mossfw.Slot("name", "name", "places"))
    domain = mossfw.Domain("town", tuple(slots), (mossfw.TableSpec("places"),), public=True)
    rows = [{"name": f"{food} {area} house", "food": food, "area": area} for food, area in PLACES]
    splits = ("train", "train", "train", "dev")
    dialogs = tuple(dialog(*place, split) for split in splits for place in PLACES)
    return mossfw.Corpus(dialogs, domain, {"places": rows})


def weights(run):
    return (run / "weights.safetensors").read_bytes()


def figures(folder):
    with (folder / "epochs.csv").open() as file:
        return list(csv.DictReader(file))


def stop_after_two(line):
    if line.startswith("Epoch  2"):
        raise KeyboardInterrupt


@pytest.mark.parametrize("parts", [1, 2])
def test_a_stopped_run_resumes_to_the_weights_of_a_whole_one(corpus, tmp_path, parts):
    recipe, said = evolve(SMALL, parts=parts), []
    whole = train(corpus, tmp_path / "whole", recipe=recipe)
    stopped = train(corpus, tmp_path / "run", recipe=recipe, progress=stop_after_two)
    assert weights(stopped) != weights(whole)
    assert [row["epoch"] for row in figures(tmp_path / "run.training")] == ["1", "2"]
    resumed = train(corpus, tmp_path / "run", recipe=recipe, progress=said.append)
    assert [line[:8] for line in said if line.startswith("Epoch")] == ["Epoch  3", "Epoch  4"]
    assert weights(resumed) == weights(whole)
    assert [row["loss"] for row in figures(resumed)] == [row["loss"] for row in figures(whole)]
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "run"}


@pytest.mark.parametrize("change", ["seed", "data", "damage"])
def test_a_checkpoint_of_another_training_is_not_resumed(corpus, tmp_path, change):
    train(corpus, tmp_path / "run", ["dst"], SMALL, progress=stop_after_two)
    if change == "damage":
        checkpoint = tmp_path / "run.training" / "checkpoint.pt"
        checkpoint.write_bytes(checkpoint.read_bytes()[:999])
    other, said = evolve(corpus, dialogs=corpus.dialogs[change == "data" :]), []
    train(other, tmp_path / "run", ["dst"], SMALL, int(change == "seed"), progress=said.append)
    assert sum(line.startswith("Epoch") for line in said) == 4


def test_halves_give_the_same_weights_on_one_core_as_on_two(corpus, tmp_path, require):
    require(hasattr(os, "sched_getaffinity"), "only Linux trains on two cores")
    cores, recipe = os.sched_getaffinity(0), evolve(SMALL, parts=2, epochs=2)
    both = train(corpus, tmp_path / "both", recipe=recipe)
    os.sched_setaffinity(0, {min(cores)})
    try:
        one = train(corpus, tmp_path / "one", recipe=recipe)
    finally:
        os.sched_setaffinity(0, cores)
    assert weights(one) == weights(both)


@pytest.mark.parametrize("modules", [["dst"], ["nlu", "dst"]])
def test_a_tracker_alone_is_kept_at_its_best_real_dev_score(corpus, tmp_path, modules):
    recipe = evolve(SMALL, dev_dialogs=8, epochs=8, batch_size=8, value_swap=0)
    bot = mossfw.load(train(corpus, tmp_path / "run", modules, recipe))
    scores = [float(row["dev_joint_goal"]) for row in figures(tmp_path / "run")]
    dev = [dialog for dialog in corpus.dialogs if dialog.split == "dev"]
    assert scores[0] < max(scores)
    assert evaluate(bot, dev).to_dict()["joint_goal_accuracy"] == pytest.approx(max(scores), 1e-4)
    assert bot.conversation().say("i want cuban food").text.startswith("How about Cuban")


def test_dialogs_past_reply_turns_teach_only_the_understanding(corpus):
    plan = resolve(["nlu", "dst", "dpl", "nlg"], corpus.domain, installed())
    data = dataset(corpus, plan, evolve(SMALL, reply_turns=30), 0)
    prepare(data)
    taught = Counter(name for item in turns_of(data.of("real")) for name in item.targets)
    assert taught == {"user_act": 72, "state": 72, "system_act": 30, "response": 30}


def test_a_corpus_gets_the_large_preset_by_its_labelled_training_turns(corpus):
    many = [corpus.dialogs[0]] * 7000
    assert usual_preset(corpus.dialogs) == "default"
    assert usual_preset(many) == "large"
    assert usual_preset([evolve(many[0], split="test")] * 7000) == "default"
