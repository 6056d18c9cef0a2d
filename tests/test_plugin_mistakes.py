"""What a plugin's author may get wrong, or expect to work: it works, or the error says why not."""

import re

import pytest
from attrs import evolve

import mossfw
from mossfw import Output, PlanError, PluginError, Proposal, Slot, ground, word_act
from mossfw.authoring.sources import find_corpus
from mossfw.db.knowledge import index_tables
from mossfw.runtime.replay import replay
from mossfw.testing import train_briefly
from mossfw.training.train import train

PLUGIN = """
from mossfw import Encoder, Field, Rule, hookimpl

CODE = {}

def rule(name, field, *reads):
    return Rule(name, field, reads, lambda frame: CODE[name](frame))

@hookimpl
def mossfw_modules():
    return [
        rule("aaa", Field("extra"), "matches"),
        rule("zzz", Field("extra"), "answer"),
        rule("my-policy", Field("system_act", "acts", carried=True), "fixed_act"),
        rule("my-words", Field("response", "words"), "system_act"),
        rule("my-ground", Field("text"), "response", "fixed_act"),
        Encoder("my-encoder", object, lambda f: CODE["featurize"], lambda d: CODE["files"]),
    ]
"""
LINKED = ["linker", "tracker", "answers", "rule-policy", "templates"]
PLANS = {
    "aaa": [*LINKED, "aaa"],
    "zzz": [*LINKED, "zzz"],
    "my-ground": [*LINKED, "my-ground"],
    "my-words": [*LINKED[:-1], "my-words"],
    "my-words alone": ["linker", "tracker", "rule-policy", "my-words"],
    "my-policy": ["linker", "tracker", "other-answers", "my-policy", "templates"],
}
DEAL = [{"intent": "deal"}]
DEMO = mossfw.load()
TABLE = DEMO.knowledge.latest.tables["restaurants"]
ITALIAN = list(TABLE.filter({"food": "Italian"}))
THAI = list(TABLE.filter({"food": "Thai"}))


@pytest.fixture(scope="module")
def code(install_for_module):
    """The functions behind the installed plugin's modules, by name."""
    install_for_module("careless", {"__init__.py": PLUGIN})
    return __import__("careless").CODE


@pytest.fixture(scope="module")
def chat(code, tmp_path_factory):
    bots = {}

    def start(plan, run):
        if plan not in bots:
            bots[plan] = mossfw.load(train_briefly(tmp_path_factory.mktemp("bot"), PLANS[plan]))
        code[plan.split()[0]] = run
        return bots[plan].conversation()

    return start


def deal(rows, template):
    proposal = Proposal(DEAL, rows=rows, template=template)
    return lambda frame: Output(1, proposal=proposal) if "deal" in frame.words else None


@pytest.mark.parametrize("plan", ["aaa", "zzz"])
@pytest.mark.parametrize("row", [ITALIAN[-1], THAI[-1]])
@pytest.mark.parametrize("message", ["any deal?", "what is the rating, and any deal?"])
def test_a_proposed_row_fills_the_slots_and_comes_into_focus(chat, plan, row, message):
    talk = chat(plan, deal([row], "Deal: [name], [rating]."))
    assert talk.say("italian food").entity != row
    turn = talk.say(message)
    assert turn.text.split("Deal: ")[1].startswith(f"{row['name']}, {row['rating']:g}")
    assert turn.entity == row
    assert row["phone"] in talk.say("what is their phone number?").text


def test_several_proposed_rows_can_be_pointed_at(chat):
    talk = chat("zzz", deal(THAI[:2], "I have two deals."))
    talk.say("italian food")
    assert talk.say("any deal?").entities == THAI[:2]
    assert talk.say("the second one").entity == THAI[1]


@pytest.mark.parametrize(
    ("loose", "strict"),
    [
        ({"food": {"not": "Thai"}}, {"food": {"not": ["Thai"]}}),
        ({"food": {"all": "Thai"}}, {"food": "Thai"}),
        ({"food": ("Thai", "Italian")}, {"food": ["Thai", "Italian"]}),
        ({"name": {"has": "spindle"}}, {"name": "Sprout and Spindle"}),
        ({"rating": 4.7}, {"rating": {"min": 4.7, "max": 4.7}}),
        ({"rating": {"not": 4.7}}, {"rating": {"not": ["4.7"]}}),
        ({"rating": {"max": "4"}}, {"rating": {"max": 4}}),
        ({"delivery": True}, {"delivery": "yes"}),
    ],
)
def test_a_constraint_with_one_clear_meaning_is_accepted(loose, strict):
    assert TABLE.filter(loose).keys() == TABLE.filter(strict).keys()
    assert 0 < TABLE.filter(loose).count() < len(TABLE.rows)


def test_one_key_stands_for_a_list_of_it():
    rows = TABLE.filter()
    first, *rest = rows.keys()
    assert (rows.only(first).keys(), rows.without(first).keys()) == ([first], rest)


def test_a_state_may_hold_slots_that_are_not_the_tables():
    domain = evolve(DEMO.domain, slots=(*DEMO.domain.slots, Slot("occasion")))
    table = index_tables(domain, DEMO.stored.rows)["restaurants"]
    assert list(table.filter({"occasion": "birthday", "food": "Thai"})) == THAI


@pytest.mark.parametrize(
    ("query", "error"),
    [
        (lambda rows: rows.filter({"cuisine": "Thai"}), "no slot 'cuisine'. Choose: address"),
        (lambda rows: rows.order("-rating"), "no slot '-rating'"),
        (lambda rows: rows.distinct("cuisine"), "no slot 'cuisine'"),
        (lambda rows: rows.filter({"rating": {"lt": 4}}), "no condition 'lt'. Choose: .*max"),
        (lambda rows: rows.filter({"rating": {"max": "low"}}), "must be a number"),
        (lambda rows: rows.filter({"food": None}), "'food' cannot be None"),
        (lambda rows: rows.without([THAI[0]["name"]]), "not a row's key"),
        (lambda rows: rows.without(THAI), "not a row's key"),
        (lambda rows: rows.limit(-1), "negative"),
    ],
)
def test_any_other_query_is_refused(query, error):
    with pytest.raises(PluginError, match=error):
        query(TABLE.filter())


@pytest.mark.parametrize("plan", ["my-words", "my-words alone"])
@pytest.mark.parametrize(
    ("wording", "message"),
    [
        (lambda frame: "Try [name] at 5 dollars.", "italian food in the north"),
        (lambda frame: "Try [nam].", "italian food in the north"),
        (lambda frame: "Try [name].", "italian food rated above 4.95"),
        (lambda frame: word_act(frame) + " It costs 5 dollars.", "italian food in the north"),
        (lambda frame: "Try [name].", "book Sprout and Spindle for two tomorrow at 7 pm"),
        (lambda frame: "", "hello"),
    ],
)
def test_a_plugins_false_wording_is_replaced(chat, plan, wording, message):
    usual = chat(plan, word_act).say(message)
    turn = chat(plan, wording).say(message)
    assert (turn.text, bool(turn.refused), usual.refused) == (usual.text, True, None)


@pytest.mark.parametrize("plan", ["my-words", "my-words alone"])
def test_a_plugins_true_wording_is_said(chat, plan):
    turn = chat(plan, lambda frame: "Do try [name].").say("italian food in the north")
    assert turn.text == f"Do try {turn.entity['name']}."
    plain, pirate = chat(plan, word_act), chat(plan, word_act)
    for message in ("hello", "thai food", "list them", "book it for two tomorrow at 7 pm", "no"):
        chat(plan, word_act)
        usual = plain.say(message).text
        chat(plan, lambda frame: "Ahoy! " + word_act(frame))
        assert pirate.say(message).text == f"Ahoy! {usual}"


@pytest.mark.parametrize(
    "shout",
    [
        lambda frame: ground(frame).value.upper(),
        lambda frame: (said := ground(frame))._replace(value=said.value.upper()),
    ],
)
def test_replaced_grounding_keeps_the_row_and_the_focus(chat, shout):
    talk, usual = chat("my-ground", shout), DEMO.conversation()
    for message in ("italian food", "is there another?", "list them", "the third one"):
        turn, expected = talk.say(message), usual.say(message)
        assert (turn.text, turn.entities) == (expected.text.upper(), expected.entities)


def test_memory_that_is_edited_in_place_is_kept_by_say_and_not_by_preview(chat):
    def count(frame):
        frame.memory.setdefault("turns", []).append(frame.text)
        return len(frame.memory["turns"])

    talk = chat("aaa", count)
    counts = [step("hello").extra for step in (talk.say, talk.preview, talk.preview, talk.say)]
    assert counts == [1, 2, 2, 2]


def test_a_plugins_policy_decides_searches_beside_other_answers(chat):
    asks = [{"intent": "request", "slot": "area"}]
    assert chat("my-policy", lambda frame: asks).say("italian food").system_act == asks


@pytest.mark.parametrize(
    ("name", "run", "error"),
    [
        ("my-policy", lambda frame: None, "returned None, but 'system_act' must be a list"),
        ("my-policy", lambda frame: DEAL[0], "'system_act' must be a list"),
        ("my-words", lambda frame: None, "'response' must be a string"),
        ("my-ground", lambda frame: None, "'text' must be a string"),
        ("aaa", lambda frame: Output(1, memory={"listed": ["a"]}), "wrote memory['listed']"),
        ("aaa", lambda frame: frame.memory.update(table=["a"]), "wrote memory['table']"),
        ("aaa", lambda frame: Proposal(DEAL), "a bare Proposal"),
        ("aaa", lambda frame: Output(1, proposal=Proposal(template="Hi")), "proposed no act"),
        ("aaa", lambda frame: Output(1, proposal=Proposal("deal")), "an act must be a list"),
        ("aaa", lambda frame: Output(1, proposal=Proposal(DEAL, {"<n>": 3})), "not a string"),
        ("aaa", lambda frame: Output(1, proposal=Proposal(DEAL, {"n": "3"})), "Write '<n>'"),
        ("aaa", lambda frame: frame.found.rows, "must give JSON"),
        ("aaa", lambda frame: Output(1, memory={"seen": {1}}), "must give JSON"),
        ("aaa", deal([THAI[0] | {"rating": 9}], "[name]"), "not a row of a table"),
    ],
)
def test_a_faulty_output_names_its_rule(chat, name, run, error):
    with pytest.raises(PluginError, match=f"The rule '{name}' of careless .*{re.escape(error)}"):
        chat(name, run).say("any deal?")


@pytest.mark.parametrize(
    ("files", "arrays", "error"),
    [
        ({"a.txt": "hi"}, {}, "must give 'a.txt' as bytes, not str"),
        ({"tok/a.txt": b"hi"}, {}, "cannot name a file 'tok/a.txt'"),
        (None, {}, "bytes by name"),
        ({}, [1, 2], "must return arrays by name"),
        ({}, {"ragged": [[1], [1, 2]]}, "failed on sample words"),
    ],
)
def test_a_faulty_featurizer_is_refused_before_training(code, tmp_path, files, arrays, error):
    code.update(files=files, featurize=lambda words: arrays)
    with pytest.raises(PluginError, match=f"The encoder 'my-encoder' .*{error}"):
        train(find_corpus(None, None), tmp_path / "run", ["my-encoder", "dst", "nlg"])


@pytest.mark.parametrize(
    ("modules", "error"),
    [
        (["my-encoder", *LINKED], "No decoder reads the encoder 'my-encoder'"),
        (["my-policy"], f"replaces the default one, {','.join(LINKED)}"),
        (["my-words"], f"replaces the default one, {','.join(LINKED)}"),
    ],
)
def test_a_faulty_list_of_modules_says_what_to_change(code, tmp_path, modules, error):
    with pytest.raises(PlanError, match=error):
        train_briefly(tmp_path, modules)


def test_built_in_rules_bear_a_labelled_slot_that_the_domain_lacks():
    turns = (mossfw.DialogTurn("a party"), mossfw.DialogTurn("thai food"))
    given = [[{"state": {"occasion": "party"}}, {}]]
    dialogs = [mossfw.Dialog("1", turns)]
    (frames,) = replay(DEMO.executor, DEMO.knowledge.latest, dialogs, given=given)
    assert frames[1].found.count == len(THAI)
