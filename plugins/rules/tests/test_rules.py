import json

import mossfw_rules as plugin
import pytest

import mossfw
from mossfw import PluginError
from mossfw.testing import chat_without, check_module, check_package, train_briefly


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    modules = ["nlu", "dst", "rules", "near-miss", "nlg"]
    return train_briefly(tmp_path_factory.mktemp("rules"), modules, epochs=6, batch_size=32)


@pytest.fixture(scope="module")
def bot(bundle):
    return mossfw.load(bundle)


def told(bot, state):
    """The understanding is given, so that the rules are tested and not a brief training."""
    return bot.conversation().preview("please", {"user_act": [{"intent": "find"}], "state": state})


def test_conforms():
    check_package("mossfw-rules")
    for module in plugin.mossfw_modules():
        check_module(module)


def test_asks_what_splits_the_rows_best(bot, bundle, tmp_path):
    # Six Italian restaurants share an area, and at most five a price range.
    assert told(bot, {"food": "Italian"}).outputs["system_act"][-1]["slot"] == "pricerange"
    rows = [row | {"pricerange": "cheap"} for row in bot.stored.rows["restaurants"]]
    (table := tmp_path / "cheap.json").write_text(json.dumps(rows))
    act = told(mossfw.load(bundle, table=table), {"food": "Italian"}).outputs["system_act"]
    assert act == [{"intent": "count"}, {"intent": "request", "slot": "area"}]


def test_names_values_that_would_match(bot):
    turn = told(bot, {"area": "north", "food": "Martian"})
    named = turn.text.partition("such as ")[2].removesuffix("?").split(" or ")
    north = {row["food"] for row in bot.stored.rows["restaurants"] if row["area"] == "north"}
    assert (turn.near_miss, len(named)) == ("food", 3)
    assert set(named) <= north
    assert told(bot, {"area": "north"}).near_miss is None


def test_chats_with_the_rules_in_place_of_dpl(bot, bundle):
    assert not (bundle / "dpl.onnx").exists()
    offer = bot.conversation().say("I want italian food in the north")
    assert offer.outputs["system_act"][0] == {"intent": "offer", "slot": "name"}
    assert offer.entity["food"] == "Italian"
    assert offer.entity["name"] in offer.text


def test_the_bundle_names_the_package_that_it_needs(bundle):
    with pytest.raises(PluginError, match=r"^Error: .*mossfw-rules is not installed"):
        chat_without("mossfw-rules", bundle, ["hello"])
