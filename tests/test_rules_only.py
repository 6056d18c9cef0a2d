"""Plans in which rules understand the user: with no decoder at all, or with `dpl` and `nlg`."""

import json

import pytest

import mossfw
from mossfw import InputError, PluginError
from mossfw.evaluation.report import render_report
from mossfw.evaluation.scores import evaluate
from mossfw.evaluation.simulated import simulate_users
from mossfw.evaluation.timing import time_turns
from mossfw.pipeline import registry
from mossfw.pipeline.resolver import default_modules
from mossfw.testing import check_module, train_briefly

PLUGIN = """
from mossfw import Field, Output, Proposal, Rule, hookimpl

def hear(frame):
    known = frame.knowledge.values
    act = [
        {"intent": "inform", "slot": slot, "value": known[slot][word]}
        for slot in ("food", "area") for word in frame.words if word in known[slot]
    ]
    act += [{"intent": "request", "slot": "phone"}] * ("phone" in frame.words)
    act += [{"intent": "list"}] * ("list" in frame.words)
    return Output(act or [{"intent": "unclear"}], score=0.8)

def track(frame):
    act = frame.values["user_act"]
    state = frame.previous_state | {i["slot"]: i["value"] for i in act if "value" in i}
    requests = [i["slot"] for i in act if i["intent"] == "request"]
    return Output(state, companions={"requests": requests})

def listing(frame):
    if "list" not in frame.intents:
        return None
    rows = list(frame.found.rows.order("rating", descending=True).limit(2))
    names = {"<names>": " and ".join(row["name"] for row in rows)}
    lists = frame.memory.get("lists", 0) + 1
    proposal = Proposal([{"intent": "list"}], names, rows, "Of <count>, try <names>.")
    return Output(lists, memory={"lists": lists}, proposal=proposal)

@hookimpl
def mossfw_modules():
    act = Field("system_act", "acts", carried=True)
    return [
        Rule("hear", Field("user_act", "acts"), (), hear),
        Rule("track", Field("state", "state", carried=True), ("user_act",), track),
        Rule("top", Field("lists", "count"), ("matches",), listing),
        Rule("pushy", act, ("matches",), lambda frame: [{"intent": "offer", "slot": "name"}]),
        Rule("shout", Field("text"), ("response",), lambda f: f.values["response"].upper()),
        Rule("stray", Field("x"), (), lambda frame: Output(1, companions={"state": {}})),
    ]
"""
RULES = ["hear", "track", "top", "rule-policy", "templates"]
DEMO = mossfw.load()
ROWS = DEMO.stored.rows["restaurants"]


@pytest.fixture(scope="module", autouse=True)
def installed(install_for_module):
    install_for_module("tiny", {"__init__.py": PLUGIN})


@pytest.fixture
def build(tmp_path):
    def build(modules):
        return mossfw.load(train_briefly(tmp_path, modules))

    return build


def test_rules_alone_hold_a_conversation(build):
    bot = build(RULES)
    chat = bot.conversation()
    offer = chat.say("italian in the north")
    assert (offer.state, offer.confidence) == ({"food": "Italian", "area": "north"}, 0.8)
    assert offer.entity["name"] in offer.text
    assert list(offer.seconds) == [step.name for step in bot.plan.steps]
    assert "_matched" not in vars(offer._frame)
    assert offer.entity["phone"] in bot.conversation(chat.to_json()).say("phone").text
    assert [chat.say("what").handoff for _ in range(3)] == [False, False, True]


def test_a_rule_proposes_an_act_with_its_texts_rows_and_memory(build):
    chat = build(RULES).conversation()
    italian = sorted((r for r in ROWS if r["food"] == "Italian"), key=lambda r: -(r["rating"] or 0))
    turn = chat.say("list italian")
    assert turn.text.endswith(f", try {italian[0]['name']} and {italian[1]['name']}.")
    assert (turn.system_act, turn._frame.reply.rows) == ([{"intent": "list"}], italian[:2])
    assert (turn.lists, chat.say("list").lists) == (1, 2)


def test_any_rules_field_can_be_corrected(build):
    chat = build(RULES).conversation()
    thai = [{"intent": "inform", "slot": "food", "value": "Thai"}]
    heard = chat.preview("italian", {"user_act": thai})
    assert (heard.state, heard.confidence) == ({"food": "Thai"}, 1.0)
    asked = chat.preview("italian", {"system_act": [{"intent": "request", "slot": "pricerange"}]})
    assert (asked.refused, asked.system_act[0]["slot"]) == (None, "pricerange")
    assert chat.preview("italian", {"response": "Call 999."}).refused
    assert chat.preview("italian", {"text": "Hello."}).text == "Hello."
    with pytest.raises(InputError, match="not a valid 'lists'"):
        chat.preview("italian", {"lists": "many"})


def test_a_plugins_policy_is_grounded_and_yields_to_fixed_acts(build):
    chat = build(["hear", "track", "pushy", "templates"]).conversation()
    assert chat.say("italian").entity["food"] == "Italian"
    assert chat.say("what").system_act == [{"intent": "clarify_row"}]
    nothing = chat.preview("italian", {"state": {"food": "klingon"}})
    assert (nothing.system_act[0]["intent"], nothing.entity) == ("nooffer", None)
    assert "none matches" in nothing.refused


def test_grounding_can_be_replaced(build):
    chat = build([*RULES, "shout"]).conversation()
    assert chat.say("what").text.isupper()
    assert json.loads(chat.to_json())["values"]["system_act"] == [{"intent": "clarify"}]


def test_a_rule_writes_no_other_field(build):
    with pytest.raises(PluginError, match="'x' may not write 'state'"):
        build([*RULES, "stray"]).conversation().say("hello")


def test_rules_alone_are_scored_and_timed(build):
    bot = build(RULES)
    turn = mossfw.DialogTurn("cheap thai", "Which area?", {"state": {"pricerange": "cheap"}})
    result = evaluate(bot, [mossfw.Dialog("1", (turn,))])
    assert result.scores["joint_goal_accuracy"].value == 0
    assert "track" in render_report(result, bot)
    # With no labels, a rule is not scored against its own output.
    unlabelled = mossfw.Dialog("2", (mossfw.DialogTurn("thai", "Which area?"),))
    assert "joint_goal_accuracy" not in evaluate(bot, [unlabelled]).scores
    assert "task_success" in simulate_users(bot, 5).scores
    assert "hear" in time_turns(bot, [["thai", "phone"]])["modules_p50_ms"]


@pytest.mark.parametrize("name", ["hear", "track", "top", "rule-policy", "templates", "grounding"])
def test_the_rules_conform(name):
    check_module(registry.installed().get("module", name), beside=RULES)


def test_decoders_answer_what_rules_understood(tmp_path):
    bundle = train_briefly(tmp_path, ["hear", "track", "dpl", "nlg"], epochs=1, self_play_turns=300)
    turn = mossfw.load(bundle).conversation().say("italian in the north")
    assert (turn.state, turn.entity["area"]) == ({"food": "Italian", "area": "north"}, "north")
    assert set(turn.probabilities) == {"user_act", "system_act", "response"}


def test_replies_are_learned_only_where_some_were_recorded():
    def modules(*turns):
        return default_modules(DEMO.domain, [mossfw.Dialog("1", turns)])[-2:]

    answered = mossfw.DialogTurn("thai", "Which area?")
    corrected = mossfw.DialogTurn("north", None, {"corrected": ["state"]})
    assert modules(answered) == ("dpl", "nlg")
    assert modules(mossfw.DialogTurn("thai")) == modules(answered, corrected)
    assert modules() == ("rule-policy", "templates")


def test_a_table_is_linked_unless_labels_can_teach_a_tracker():
    def modules(labels, split=None):
        turns = (mossfw.DialogTurn("thai", None, labels),)
        return default_modules(DEMO.domain, [mossfw.Dialog("1", turns, split=split)])[:2]

    labels = {"state": {"food": "Thai"}}
    assert modules({}) == modules(labels | {"corrected": ["state"]}) == ("linker", "tracker")
    assert modules(labels) == modules(labels, "train") == ("nlu", "dst")
    assert modules(labels, "test") == modules(labels, "dev") == ("linker", "tracker")
