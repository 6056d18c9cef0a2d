"""Periods, signs and ranges in a message, on small model-written tables."""

from datetime import date, timedelta

import pytest

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.export.bundle import export_bundle
from mossfw.training.train import train

TODAY = date.today()
MONDAY = TODAY - timedelta(TODAY.weekday())
YEAR = TODAY.year + 1
TABLES = {
    "workshops": f"""\
Workshop,Category,Date,Start time,Tutor,Price
Raku Firing,Ceramics,{YEAR}-01-15,10:00,Anna May,0
Wheel Throwing,Ceramics,{YEAR}-01-22,14:00,Raj Patel,19.5
Sourdough Baking,Cookery,{YEAR}-02-07,18:30,Anna May,35
Knife Skills,Cookery,{YEAR}-02-20,10:00,Raj Patel,15
Life Drawing,Art,{YEAR}-03-04,19:00,Raj Patel,45
Lino Printing,Art,{YEAR}-12-31,14:00,Anna May,10
""",
    "plants": """\
Plant,Type,Min height (cm),Max height (cm),Hardy to (°C),Price
Lavender,shrub,80,160,-5,£12
Box,shrub,40,90,-20,£15
Salvia,perennial,30,60,-15,£9
Hosta,perennial,20,50,-20,£11
Rowan,tree,400,800,-25,£48
Olive,tree,200,500,-10,£60
""",
}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    bots = {}
    for name, table in TABLES.items():
        root = tmp_path_factory.mktemp(name)
        (root / f"{name}.csv").write_text(table, encoding="utf-8")
        create_folder(root / "domain", str(root / f"{name}.csv"), None)
        train(find_corpus(str(root / "domain"), None), root / "run")
        export_bundle(root / "run", root / "bundle")
        bots[name] = mossfw.load(root / "bundle")

    def run(name, messages):
        conversation = bots[name].conversation()
        return [conversation.say(text) for text in messages.split(" | ")][-1]

    return run


def days(first, last):
    return {"min": str(first), "max": str(last)}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"between 10 and 20 January {YEAR}", days(f"{YEAR}-01-10", f"{YEAR}-01-20")),
        (f"anything in March {YEAR}?", days(f"{YEAR}-03-01", f"{YEAR}-03-31")),
        (f"April {YEAR}", days(f"{YEAR}-04-01", f"{YEAR}-04-30")),
        (f"before April {YEAR}", {"max": f"{YEAR}-03-31"}),
        (f"nothing before April {YEAR}", {"min": f"{YEAR}-04-01"}),
        (f"from April {YEAR}", {"min": f"{YEAR}-04-01"}),
        (f"5 April {YEAR} or later", {"min": f"{YEAR}-04-05"}),
        ("anything this weekend?", days(MONDAY + timedelta(5), MONDAY + timedelta(6))),
        ("what's on next week", days(MONDAY + timedelta(7), MONDAY + timedelta(13))),
    ],
)
def test_a_period_bounds_the_date_and_nothing_else(ask, text, wanted):
    assert ask("workshops", text).state == {"Date": wanted}


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("what's on 15/1", "01-15", "01-15"),
        ("between 10 and 20 January", "01-10", "01-20"),
        ("workshops in May", "05-01", "05-31"),
    ],
)
def test_a_period_needs_no_year(ask, text, first, last):
    state = ask("workshops", text).state
    assert list(state) == ["Date"]
    assert (state["Date"]["min"][5:], state["Date"]["max"][5:]) == (first, last)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("morning workshops", {"Start time": {"max": "11:59"}}),
        ("anything in the afternoon?", {"Start time": days("12:00", "16:59")}),
        ("evenings only", {"Start time": {"min": "17:00"}}),
        ("I can't do evenings", {"Start time": {"max": "16:59"}}),
        ("good morning", {}),
        ("taught by Anna May", {"Tutor": "Anna May"}),
    ],
)
def test_a_part_of_the_day_bounds_the_time_but_a_greeting_or_name_does_not(ask, text, wanted):
    assert ask("workshops", text).state == wanted


@pytest.mark.parametrize(
    ("table", "text", "ignored"),
    [
        ("workshops", "a workshop on a Saturday", "a Saturday"),
        ("workshops", "anything on Mondays", "Mondays"),
        ("workshops", "a workshop, not in February", "in February"),
        ("workshops", "the longest", "longest"),
        ("plants", "between 10 and 20 January", "between 10 and 20 January"),
        ("plants", "plants delivered on 15/1", "on 15/1"),
    ],
)
def test_what_cannot_be_searched_is_named(ask, table, text, ignored):
    turn = ask(table, text)
    assert not turn.state
    assert ignored in turn.ignored


def test_a_period_can_be_dropped(ask):
    assert ask("workshops", "anything in February? | forget February").state == {}


def test_a_range_with_one_end_that_is_no_time_bounds_no_time(ask):
    assert "Start time" not in ask("workshops", "9999 -5pm").state


def test_a_farewell_is_no_search(ask):
    assert ask("workshops", "bye, see you next week").state == {}


def test_a_start_time_is_no_duration(ask):
    turn = ask("workshops", "tell me about Knife Skills | how long does it last?")
    assert turn.ignored
    assert "10:00" not in turn.text


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("plants that survive -15", {"Hardy to (°C)": {"max": -15}}),
        ("hardy to minus 15 degrees", {"Hardy to (°C)": {"max": -15}}),
        ("10-20 pounds", {"Price": {"min": 10, "max": 20}}),
        ("something that stays under 1 metre", {"Max height (cm)": {"max": 100}}),
        ("about 150cm tall", {"Min height (cm)": {"max": 150}, "Max height (cm)": {"min": 150}}),
    ],
)
def test_signs_and_sizes(ask, text, wanted):
    assert ask("plants", text).state == wanted


@pytest.mark.parametrize(
    ("table", "text", "said"),
    [
        ("workshops", f"on 15 January {YEAR}", f"(date: 15 January {YEAR})"),
        ("workshops", "the latest one", "(date: latest)"),
        ("workshops", "price at most 19.50", "(price: at most 19.50)"),
        ("workshops", "how much is Raku Firing?", "is free"),
        ("workshops", "is Raku Firing free?", "Yes."),
        ("workshops", "tell me about Knife Skills | is it free?", "No."),
        ("plants", "how hardy is the Olive?", "Hardy to: -10 °C"),
    ],
)
def test_wording(ask, table, text, said):
    assert said in ask(table, text).text
