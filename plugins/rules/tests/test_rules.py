import mossfw_rules as plugin
import pytest

import mossfw
from mossfw import Corpus, Domain, Frame, PluginError, Slot
from mossfw.testing import chat_without, check_module, check_package, train_briefly

ITALIAN = {"food": "Italian", "area": "north"}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    modules = ["nlu", "dst", "rules", "nlg"]
    return train_briefly(tmp_path_factory.mktemp("rules"), modules, epochs=6, batch_size=32)


@pytest.fixture(scope="module")
def bot(bundle):
    return mossfw.load(bundle)


def decided(chat, state, intent="inform", requests=()):
    """The understanding is given, so that the rules are tested and not a brief training."""
    given = {"user_act": [{"intent": intent}], "state": state, "requests": list(requests)}
    act = chat.preview("please", given).outputs["system_act"]
    return [" ".join(item.values()) for item in act]


def test_conforms():
    check_package("mossfw-rules")
    check_module(plugin.mossfw_modules()[0])


@pytest.mark.parametrize(
    ("state", "intent", "requests", "act"),
    [
        ({}, "find", [], ["request food"]),
        ({"food": "Italian"}, "inform", [], ["count", "request area"]),
        (
            ITALIAN,
            "inform",
            ["phone"],
            ["offer name", "inform food", "inform area", "inform phone"],
        ),
        (
            ITALIAN | {"food": "Martian"},
            "inform",
            [],
            ["nooffer food", "nooffer area", "relax food"],
        ),
        ({}, "thanks", [], ["reqmore"]),
        ({}, "bye", [], ["bye"]),
    ],
)
def test_each_rule(bot, state, intent, requests, act):
    assert decided(bot.conversation(), state, intent, requests) == act


def test_chats_with_the_rules_in_place_of_dpl(bot, bundle):
    assert not (bundle / "dpl.onnx").exists()
    chat = bot.conversation()
    offer = chat.say("I want italian food in the north")
    assert offer.outputs["system_act"][0] == {"intent": "offer", "slot": "name"}
    assert offer.entity["food"] == "Italian"
    assert offer.entity["name"] in offer.text
    assert decided(chat, offer.state, "request", ["phone"]) == ["inform phone"]
    assert decided(chat, offer.state, "acknowledge") == ["reqmore"]


def test_the_bundle_names_the_package_that_it_needs(bundle):
    with pytest.raises(PluginError, match=r"^Error: .*mossfw-rules is not installed"):
        chat_without("mossfw-rules", bundle, ["hello"])


def test_without_a_table_it_fills_the_form():
    def spy(frame: Frame):
        acts.append(plugin.decide(frame))
        return acts[-1]

    acts = []
    labelled = mossfw.DialogTurn("red", "Which size?", {"state": {"colour": "red"}})
    corpus = Corpus(
        (mossfw.Dialog("1", (labelled,)),), Domain("form", (Slot("colour"), Slot("size")))
    )
    rule = plugin.mossfw_modules()[0]
    check_module(mossfw.Rule(rule.name, rule.writes, rule.reads, spy), corpus=corpus)
    assert acts[0] == [{"intent": "request", "slot": "size"}]
