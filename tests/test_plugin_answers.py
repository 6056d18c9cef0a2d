"""A third party's kinds of answer, installed as a package, in a linked bot and a neural one."""

import json
import re
from pathlib import Path

import pytest

import mossfw
from mossfw import PluginError, Proposal
from mossfw.testing import chat_without, train_briefly

GUIDE = Path(__file__).parent.parent / "docs" / "plugins.md"
LINKED = ["linker", "tracker", "answers", "rule-policy", "templates"]
SEARCH = "i want italian food in the north"
BOOK = "book a table for 4 people tomorrow at 7 pm"
ASIDE, SOLD = "do you sell vouchers for thai food?", "We sell gift vouchers at the door."
DEAL = [{"intent": "deal"}]
ROW = next(iter(mossfw.load().knowledge.latest.tables["restaurants"].filter()))
CARELESS = """
from mossfw import Answer, hookimpl

RETURNED = {}

@hookimpl
def mossfw_answers():
    return [
        Answer("odd", lambda frame: RETURNED.get("odd")),
        Answer("odd-aside", lambda frame: RETURNED.get("odd-aside"), aside=True),
    ]
"""


@pytest.fixture(scope="module")
def packages(install_for_module):
    """The guide's example, and a plugin that proposes whatever a test tells it to."""
    blocks = re.findall(r"```python\n# mossfw_extras/(\S+)\n(.*?)```", GUIDE.read_text(), re.S)
    install_for_module("mossfw_extras", dict(blocks))
    install_for_module("sloppy", {"__init__.py": CARELESS})


@pytest.fixture(scope="module")
def linked(packages, tmp_path_factory):
    return train_briefly(tmp_path_factory.mktemp("linked"), LINKED)


@pytest.fixture(scope="module", params=["linker", "nlu and dst"])
def bundle(request, linked, tmp_path_factory):
    if request.param == "linker":
        return linked
    return train_briefly(tmp_path_factory.mktemp("neural"), ["nlu", "dst", *LINKED[3:]])


@pytest.fixture
def booked():
    return []


@pytest.fixture
def chat(bundle, booked):
    bot = mossfw.load(bundle, actions={"book_table": lambda **slots: booked.append(slots)})
    return bot.conversation()


@pytest.fixture
def returned(packages):
    held = __import__("sloppy").RETURNED
    yield held
    held.clear()


def test_an_answer_speaks_of_the_search_and_its_row_comes_into_focus(chat):
    table = mossfw.load().knowledge.latest.tables["restaurants"]
    rows = table.filter(chat.say(SEARCH).state)
    best = max(rows, key=lambda row: row["rating"])
    turn = chat.say("surprise me")
    assert turn.text == f"Try {best['name']}, which is rated {best['rating']:g}."
    assert (turn.system_act, turn.entities) == ([{"intent": "surprise"}], [best])
    assert best["phone"] in chat.say("what is their phone number?").text


def test_an_aside_leaves_the_search_as_it_was(chat):
    before, aside = chat.say(SEARCH), chat.say(ASIDE)
    assert (aside.text, aside.user_act) == (SOLD, [{"intent": "vouchers"}])
    assert (aside.state, aside.matches) == (before.state, before.matches)
    assert before.entity["phone"] in chat.say("what is their phone number?").text


def test_an_aside_asks_a_bookings_open_question_again(chat, booked):
    chat.say(SEARCH)
    asking = chat.say("book a table")
    assert chat.say(ASIDE).text == f"{SOLD} {asking.text}"
    for message in ("4", "tomorrow at 7 pm", "yes"):
        chat.say(message)
    assert [slots["people"] for slots in booked] == [4]


@pytest.mark.parametrize("aside", [ASIDE, "yes, but do you sell vouchers?"])
def test_after_an_aside_at_the_read_back_a_yes_books_once(chat, booked, aside):
    row, read_back = chat.say(SEARCH).entity, chat.say(BOOK)
    assert chat.say(aside).text == f"{SOLD} {read_back.text}"
    assert not booked
    for message in ("yes", "yes", ASIDE, "yes"):
        chat.say(message)
        assert [slots["name"] for slots in booked] == [row["name"]]


def test_a_list_can_be_pointed_at_after_an_aside(linked):
    chat = mossfw.load(linked).conversation()
    rows = chat.say("list the italian restaurants").entities
    chat.say(ASIDE)
    assert chat.say("the second one").entity == rows[1]


def test_the_bundle_names_the_package_that_it_needs(bundle):
    assert "mossfw_extras" in json.loads((bundle / "manifest.json").read_text())["requires"]
    with pytest.raises(PluginError, match="mossfw_extras"):
        chat_without("mossfw_extras", bundle, ["hello"])


def test_only_the_domains_that_it_chooses_get_an_answer(packages, cli, tmp_path):
    (tmp_path / "hats.csv").write_text("name,colour\nFedora,grey\nBeret,red\nBowler,grey\n")
    cli("init", "hats", "--table", "hats.csv", cwd=tmp_path)
    demo, hats = (
        cli("plugins", *options, cwd=tmp_path).stdout.partition("in the order asked:")[2]
        for options in ((), ("--domain", "hats"))
    )
    assert demo.index("surprise") < demo.index("offer")
    assert "offer" in hats
    assert "mossfw_extras" not in hats


def test_a_word_that_an_answer_used_is_not_called_left_out(linked, returned):
    def ignored(**options):
        returned["odd"] = Proposal(DEAL, template="No deals.", **options)
        return mossfw.load(linked).conversation().say("italian food with a jacuzzi").ignored

    assert (ignored(), ignored(used=["jacuzzi"])) == (["jacuzzi"], [])


@pytest.mark.parametrize("name", ["odd", "odd-aside"])
@pytest.mark.parametrize(
    ("proposal", "error"),
    [
        ("Hello", "returned 'Hello'. Return None or a Proposal with an act"),
        (Proposal(template="Hi"), "Return None or a Proposal with an act"),
        (Proposal("deal"), "an act must be a list"),
        (Proposal(DEAL), "the intent 'deal', which has no reply. Give a template"),
        (Proposal(DEAL, template=3), "the template 3, which is not a string"),
        (Proposal(DEAL, {"<n>": 3}, template="<n>"), "not a string"),
        (Proposal(DEAL, rows=[{"name": "Nowhere"}], template="Hi"), "not a row of a table"),
        (Proposal(DEAL, template="Hi", memory={"task": None}), "wrote memory['task']"),
        (Proposal(DEAL, template="Hi", memory={"seen": {1}}), "must give JSON"),
        (Proposal(DEAL, template="Hi", score=90), "above 0 and at most 1"),
    ],
)
def test_a_faulty_proposal_names_its_answer(linked, returned, name, proposal, error):
    chat, returned[name] = mossfw.load(linked).conversation(), proposal
    with pytest.raises(PluginError, match=f"The answer '{name}' of sloppy .*{re.escape(error)}"):
        chat.say(SEARCH)


def test_an_aside_may_not_move_the_focus(linked, returned):
    returned["odd-aside"] = Proposal(DEAL, rows=[ROW], template="Try [name].")
    with pytest.raises(PluginError, match="an aside leaves the row in focus"):
        mossfw.load(linked).conversation().say(SEARCH)
