import os

import pytest
from mossfw_minilm.convert import VARIABLE

import mossfw
from mossfw.export.bundle import export_bundle
from mossfw.testing import check_package
from mossfw.training.recipe import Recipe
from mossfw.training.train import train

TAUGHT = {
    "fruit": "apples pears plums peaches cherries grapes melons lemons berries mangoes apricots",
    "tools": "hammers saws drills chisels pliers spanners axes shovels clamps screws nails",
}
MODULES = ["minilm", "dst"]


def corpus():
    turns = [
        mossfw.DialogTurn(f"{opening} {thing}", None, {"state": {"aisle": aisle}})
        for aisle, things in TAUGHT.items()
        for thing in things.split()
        for opening in ("i need", "where are the", "do you sell")
    ]
    dialogs = tuple(mossfw.Dialog(turn.user, (turn,), "train") for turn in turns)
    domain = mossfw.Domain("store", (mossfw.Slot("aisle", values=tuple(TAUGHT), open=False),))
    return mossfw.Corpus(dialogs, domain)


def test_the_package_keeps_the_promises():
    check_package("mossfw_minilm")


def test_a_bundle_understands_words_that_no_dialog_had(tmp_path):
    recipe = Recipe(self_play=False, recombine=False, epochs=15, batch_size=8)
    try:
        run = train(corpus(), tmp_path / "run", MODULES, recipe)
    except mossfw.DataError as error:
        if os.environ.get("CI") or "Cannot download" not in str(error):
            raise
        pytest.skip(str(error))
    export_bundle(run, tmp_path / "bundle")
    bot = mossfw.load(tmp_path / "bundle")
    new = {"bananas": "fruit", "oranges": "fruit", "screwdrivers": "tools", "wrenches": "tools"}
    for thing, aisle in new.items():
        assert bot.conversation().say(f"i need {thing}").state == {"aisle": aisle}
    for odd in ("?", "\u200b", "x" * 2000, "a " * 1000):
        assert bot.conversation().say(odd).text


def test_a_folder_without_the_model_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, str(tmp_path))
    with pytest.raises(mossfw.DataError, match=r"has no config\.json"):
        train(corpus(), tmp_path / "run", MODULES)
