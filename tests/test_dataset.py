"""The steps from a corpus to a batch, and the optimiser, each without training a model."""

from itertools import product

import numpy as np
import pytest
import torch
from attrs import evolve

import mossfw
from mossfw.data.targets import turns_of
from mossfw.inference.featurizer import Featurizer
from mossfw.inference.vocabulary import PAD_ID, UNKNOWN_ID
from mossfw.model.network import Network, Sizes
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import resolve
from mossfw.text.tokens import key, tokenize
from mossfw.training.augment import Augmenter
from mossfw.training.dataset import prepare, take_fraction
from mossfw.training.journal import Journal
from mossfw.training.loader import Loader
from mossfw.training.optimizer import Optimizer
from mossfw.training.recipe import Recipe
from mossfw.training.train import dataset
from mossfw.training.trainer import Trainer

FOODS = ["thai", "greek", "cuban", "irish", "polish", "danish", "swiss", "welsh", "czech"]
PLACES = list(product(FOODS, ["north", "south"]))
OFF = Recipe(self_play=False, recombine=False, value_swap=0, word_dropout=0, act_noise=0)


def dialog(food, area, slip=False):
    both = {"food": food, "area": area}
    offer = f"{food} {area} house serves {food} food in the {area}."
    turns = (
        mossfw.DialogTurn(f"i want {food} food", "Which area?", {"state": {"food": food}}),
        mossfw.DialogTurn(
            f"in the {area}", "Sorry, I found none." if slip else offer, {"state": both}
        ),
        mossfw.DialogTurn("thanks, bye", "Goodbye.", {"state": both}),
    )
    return mossfw.Dialog(f"{food}-{area}", turns, "train")


def prepared(*more, modules=("nlu", "dst", "dpl", "nlg"), **settings):
    slots = [mossfw.Slot(name, table="places") for name in ("food", "area")]
    slots.append(mossfw.Slot("name", "name", "places"))
    domain = mossfw.Domain("town", tuple(slots), (mossfw.TableSpec("places"),), public=True)
    rows = [{"name": f"{food} {area} house", "food": food, "area": area} for food, area in PLACES]
    corpus = mossfw.Corpus((*(dialog(*p) for p in PLACES * 2), *more), domain, {"places": rows})
    data = dataset(corpus, resolve(modules, domain, installed()), evolve(OFF, **settings), 0)
    return data, prepare(data).manifest.data["steps"]


def before_and_after(*more, **settings):
    """The vocabulary's ids, and a batch of every turn without and with augmentation."""
    data, _ = prepared(*more, **settings)
    loader = Loader(data.of("real"), data, Featurizer(data.pipeline.plan, data.vocabulary, {}))
    before, after = (loader.batch(np.arange(loader.count)) for _ in range(2))
    augment = Augmenter(data.recipe, data.knowledge, data.vocabulary)
    augment(after, np.random.default_rng(0))
    return data.vocabulary.index, before, after


def test_a_turn_that_only_sets_the_scene_is_read_and_adds_no_loss():
    first, second, _ = dialog("thai", "north").turns
    corrected = evolve(second, labels=second.labels | {"corrected": ["state"]})
    index, batch, _ = before_and_after(mossfw.Dialog("fix", (first, corrected), "train"))
    assert batch.loss_mask["dst"][-3:, 0].tolist() == [True, False, True]
    assert index["thai"] in batch.targets["dst"][-2]
    assert index["thai"] in batch.inputs["encoder/tokens"][-1]


def test_a_swapped_value_changes_in_the_input_and_the_target_alike():
    index, before, after = before_and_after(value_swap=0.9)
    foods = [index[food] for food in FOODS]
    said = np.isin(before.inputs["encoder/tokens"][::3], foods)
    old, new = (batch.inputs["encoder/tokens"][::3][said] for batch in (before, after))
    for name in ("nlu", "dst"):
        written = np.isin(before.targets[name][::3], foods)
        assert after.targets[name][::3][written].tolist() == new.tolist()
    assert np.isin(new[new != old], foods).any()
    words, marks = after.inputs["encoder/features"][::3][said][new < 0, :2].T
    assert set(words) == {UNKNOWN_ID}
    assert set(marks) == {index["<value:food>"], PAD_ID}, "new in the table, and not in it"


def test_word_dropout_hides_plain_words_and_never_a_value():
    index, before, after = before_and_after(word_dropout=0.5)
    old, new = (batch.inputs["encoder/features"][..., 0] for batch in (before, after))
    assert 0.2 < (new[old == index["want"]] == UNKNOWN_ID).mean() < 0.6
    assert set(before.inputs["encoder/features"][old != new, 1]) == {PAD_ID}
    assert (before.inputs["encoder/tokens"] == after.inputs["encoder/tokens"]).all()


def test_act_noise_garbles_the_last_act_and_nothing_else():
    index, before, after = before_and_after(act_noise=0.5)
    changed = (before.inputs["encoder/features"] != after.inputs["encoder/features"]).any(-1)
    assert set(after.inputs["encoder/features"][changed, 3]) == {index["<in:system_act>"]}
    assert all((before.targets[name] == after.targets[name]).all() for name in before.targets)


def test_recombined_turns_keep_what_their_words_say_and_teach_no_reply():
    data, steps = prepared(recombine=True)
    assert "recombined turns" in steps
    mixed = list(turns_of(data.of("played")))
    for item in mixed:
        said = {mention.slots[0]: mention.value for mention in item.frame.mentions if mention.value}
        assert item.targets["state"] == item.frame.previous_state | said
        assert item.targets.keys() == {"user_act", "state"}
    assert any("food" in item.turn.user and "in the" in item.turn.user for item in mixed)
    assert any(item["intent"] == "change" for turn in mixed for item in turn.targets["user_act"])


@pytest.mark.parametrize("consensus", [True, False])
def test_consensus_replaces_an_agents_slip(consensus):
    data, _ = prepared(dialog("thai", "north", slip=True), consensus=consensus)
    taught = data.of("real")[-1].turns[1].targets["response"]
    assert ("[name]" in taught, "none" in taught) == (consensus, not consensus)


def test_a_reply_may_list_the_values_of_another_table():
    slots = (mossfw.Slot("hats.colour", table="hats"), mossfw.Slot("shoes.make", table="shoes"))
    rows = {"hats": [{"colour": "red"}], "shoes": [{"make": "clogs"}, {"make": "boots"}]}
    domain = mossfw.Domain("shop", slots, tuple(map(mossfw.TableSpec, rows)), public=True)
    turn = mossfw.DialogTurn("a red hat", "Clogs or boots?", {"state": {"hats.colour": "red"}})
    corpus = mossfw.Corpus((mossfw.Dialog("hat", (turn,), "train"),), domain, rows)
    data = dataset(corpus, resolve(["dst", "nlg"], domain, installed()), OFF, 0)
    prepare(data)
    assert "[shoes.make]" not in data.of("real")[0].turns[0].targets["response"]


@pytest.mark.parametrize(
    ("said", "label"),
    [
        ("on the 4th of March", "4th of March"),
        ("on the 14th", "the 14th"),
        ("at a quarter past 6 in the evening", "quarter past 6 in the evening"),
        ("a week from today", "a week from today"),
    ],
)
def test_a_date_or_time_can_be_copied_as_corpora_label_it(said, label):
    knowledge = mossfw.load().knowledge.latest
    words = tokenize(f"book it {said} please")
    assert key(label) in [mention.value for mention in knowledge.lexicon.find(words, words)]


def test_the_kept_weights_are_an_average_that_trails_the_last_ones():
    data, _ = prepared(modules=("dst", "nlg"), epochs=1, batch_size=8)
    torch.manual_seed(0)
    network = Network(
        data.pipeline.plan, data.vocabulary, Sizes(len(data.vocabulary.tokens), 8, 8, 8, 1, 0), {}
    )
    first = network.encoder.mix.weight.detach().clone()
    trainer = Trainer(network, data, lambda network: None)
    trainer.fit(print, Journal())
    kept, last = trainer.best["encoder.mix.weight"], network.encoder.mix.weight
    assert 0 < (kept - last).norm() < (kept - first).norm() < (last - first).norm()


def test_muon_moves_a_matrix_about_equally_in_every_direction():
    torch.manual_seed(0)
    layer = torch.nn.Linear(8, 8)
    before = layer.weight.detach().clone()
    layer.weight.grad = torch.linalg.qr(torch.randn(8, 8)).Q * torch.logspace(0, -1.5, 8)
    Optimizer(layer, Recipe(matrix_rate=0.1, weight_decay=0)).step()
    step = before - layer.weight.detach()
    assert all(0.06 < size < 0.13 for size in torch.linalg.svdvals(step))
    assert ((step * layer.weight.grad).sum(0) > 0).all()


def test_a_bare_answer_to_one_users_question_is_taught_to_no_other():
    first, *rest = dialog("thai", "north").turns
    echo = mossfw.Dialog("echo", (evolve(first, response="There is! Which area?"), *rest), "train")
    data, _ = prepared(*[echo] * 100)
    taught = {" ".join(item.targets["response"]) for item in turns_of(data.of("real"))}
    assert "which area ?" in taught
    assert not any("there is" in reply for reply in taught)


@pytest.mark.parametrize(("rest", "kept"), [("raw", {"raw"}), ("acts", {"raw", "user_act"})])
def test_the_rest_of_a_fraction_loses_its_states(rest, kept):
    labels = {"state": {"food": "thai"}, "user_act": [{"intent": "greet"}]}
    turns = (mossfw.DialogTurn("hello", "Hello.", labels),)
    corpus = mossfw.Corpus(tuple(mossfw.Dialog(str(n), turns, "train") for n in range(10)))
    held = [set(d.turns[0].labels) for d in take_fraction(corpus, 0.2, rest, 0).dialogs]
    assert (held.count(set(labels)), held.count(kept)) == (2, 8)


def test_acts_cannot_be_kept_where_none_is_labelled():
    turns = (mossfw.DialogTurn("hello", "Hello.", {"state": {}}),)
    corpus = mossfw.Corpus(tuple(mossfw.Dialog(str(n), turns, "train") for n in range(10)))
    with pytest.raises(mossfw.DataError, match="no labelled acts"):
        take_fraction(corpus, 0.2, "acts", 0)
