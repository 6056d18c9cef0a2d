"""`mossfw test`: an owner's conversations, labelled dialogs and corrections."""

import json
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

import mossfw
from mossfw.evaluation.expectations import Failure
from mossfw.evaluation.junit import junit_xml
from mossfw.evaluation.scripts import read_scripts
from mossfw.evaluation.suites import Result, run_files

GUIDE = (Path(__file__).parents[1] / "docs" / "testing.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1]
SEARCH = "thai food with delivery, rated at least 4"
BOOKING = "book Lucky Carp for four tomorrow at 7:30 pm"
THAI = {"user": "thai food", "state": {"food": "Thai"}}


@pytest.fixture(scope="module")
def demo():
    return mossfw.load()


@pytest.fixture
def run(demo, tmp_path):
    """The differences that a file's text, or some dialogs, give."""

    def differences(*content, bot=demo):
        is_toml = isinstance(content[0], str)
        file = tmp_path / ("t.toml" if is_toml else "t.jsonl")
        lines = content if is_toml else (json.dumps({"turns": turns}) for turns in content)
        file.write_text("\n".join(lines), encoding="utf-8")
        results = run_files([file], bot)
        return [line for r in results for failure in r.failures for line in failure.differences]

    return differences


def script(*messages, then=""):
    turns = "".join(f'[[test.turn]]\nsay = "{message}"\n' for message in messages)
    return f'today = 2031-01-31\n[[test]]\nname = "mine"\n{turns}{then}\n'


def test_the_documented_file_passes_without_the_extras(tmp_path):
    saved = "\ufeff" + EXAMPLE.replace("\n", "\r\n")
    (tmp_path / "tests.toml").write_text(saved, encoding="utf-8", newline="")
    extras = ["torch", "jinja2", "sacrebleu", "fastapi", "onnx", "joblib", "filelock"]
    (tmp_path / "d.jsonl").write_text(json.dumps({"turns": [THAI | {"response": "Where?"}]}))
    code = f"import sys; sys.modules |= dict.fromkeys({extras}); import mossfw.cli as c; c.main()"
    command = [sys.executable, "-c", code, "test", "tests.toml", "d.jsonl", "--junit", "out.xml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "3 passed, 0 failed.\n"), done.stderr
    assert etree.parse(tmp_path / "out.xml").xpath("/*/@tests | /*/@failures") == ["3", "0"]


def test_the_command_prints_each_difference_and_fails(cli, tmp_path):
    wrong = EXAMPLE.replace('"cheap" }', '"moderate" }').replace('"01632"', '["555", "\\u001b[2J"]')
    (tmp_path / "tests.toml").write_text(wrong, encoding="utf-8")
    done = cli("test", "tests.toml", "--junit", "out.xml", cwd=tmp_path, ok=False)
    assert done.returncode == 1
    for line in re.search(r"```\n(FAILED.*?)```", GUIDE, re.DOTALL)[1].splitlines():
        assert line.removesuffix("...") in done.stdout
    assert "“555”" in done.stdout and "\x1b" not in done.stdout
    (failure,) = etree.parse(tmp_path / "out.xml").iter("failure")
    assert failure.text.count("expected") == 3


def test_an_error_replaces_the_last_results_and_never_an_input(cli, tmp_path):
    (tmp_path / "t.toml").write_text("# nothing yet")
    cli("test", "t.toml", "--junit", "out.xml", cwd=tmp_path, ok=False)
    assert "has no test" in etree.parse(tmp_path / "out.xml").xpath("//error/@message")[0]
    assert "inputs" in cli("test", "t.toml", "--junit", "t.toml", cwd=tmp_path, ok=False).stderr


@pytest.mark.parametrize(
    "command",
    [
        ("test", "t.toml", "--junit"),
        ("evaluate", "--simulate", "1", "--report"),
        ("evaluate", "--simulate", "1", "--predictions"),
    ],
)
def test_an_output_replaces_only_its_own_file(cli, tmp_path, command):
    for name in ("t.toml", "mine"):
        (tmp_path / name).write_text(EXAMPLE, encoding="utf-8")
    assert "did not write it" in cli(*command, "mine", cwd=tmp_path, ok=False).stderr
    assert (tmp_path / "mine").read_text(encoding="utf-8") == EXAMPLE
    for _ in range(2):
        cli(*command, "out", cwd=tmp_path)


@pytest.mark.parametrize(
    ("messages", "right", "wrong"),
    [
        ([SEARCH], 'reply_has = ["THAI", "how  about"]', 'reply_has = ["thai", "greek"]'),
        ([SEARCH], 'reply_lacks = "greek"', 'reply_lacks = ["greek", "thai"]'),
        (["bye"], 'reply = "thank you, goodbye!"', 'reply = "goodbye"'),
        (["hello"], "state = {}", 'state = {food = "thai"}'),
        (
            [SEARCH],
            'state = {food = "thai", delivery = true, rating = {min = 4}}',
            'state = {food = "thai", delivery = true}',
        ),
        ([SEARCH], "state_has = {rating = {min = 4.0}}", "state_has = {rating = {min = 3}}"),
        (["not thai"], 'state.food.not = "thai"', 'state.food = "thai"'),
        ([SEARCH, "does it deliver?"], 'requests = "delivery"', 'requests = "phone"'),
        (["tell me about Lucky Carp"], 'rows = "lucky carp"', "rows = []"),
        (["list the thai ones"], 'rows_have.food = "thai"', 'rows_have.area = "west"'),
        ([SEARCH], "rows_have.rating.min = 4", "rows_have.rating.max = 3"),
        (["tell me about Lucky Carp"], "matches = 1", "matches = 0"),
        (["qwfp zxcv"], "understood = false", "understood = true"),
        ([SEARCH], "ignored = []", 'ignored = "thai"'),
        (["let me talk to a human"], "handoff = true", "handoff = false"),
        ([BOOKING, "no"], "action = false", 'action = "book_table"'),
        ([BOOKING, "yes"], 'action = "book_table"', "action = false"),
        (
            [BOOKING],
            "state = {people = 4, date = 2031-02-01, time = 19:30:00}",
            "state = {people = 4, date = 2031-02-01, time = 07:30:00}",
        ),
        (
            [BOOKING, "yes"],
            'action = "book_table"\narguments = {people = "four", date = 2031-02-01}',
            'action = "book_table"\narguments = {people = "four", date = 2031-02-02}',
        ),
        (
            [BOOKING, "yes"],
            'action = "book_table"\nerror = "we are full"\nreply_has = "we are full"',
            'action = "book_table"\nreply_has = "we are full"',
        ),
    ],
)
def test_each_expectation_can_pass_and_fail(run, messages, right, wrong):
    assert run(script(*messages, then=right)) == []
    assert run(script(*messages, then=wrong))


def test_rows_have_needs_a_row(run):
    assert run(script("hello", then='rows_have.food = "thai"')) == [
        "rows_have: expected food = thai, got no row"
    ]


def test_no_action_runs(run):
    calls = []
    bot = mossfw.load(actions={"book_table": lambda **arguments: calls.append(arguments)})
    assert run(script(BOOKING, "yes", then='action = "book_table"'), bot=bot) == []
    booked = {"user": "yes", "action": {"name": "book_table"}}
    assert run([{"user": BOOKING}, booked], bot=bot) == []
    assert run([{"user": BOOKING}, booked | {"user": "no"}], bot=bot)
    assert not calls


CANCEL = """
[actions.cancel_order]
slots = ["order_number"]
label = "cancel the order"
url = "http://127.0.0.1:{port}/cancel"
headers.Authorization = "Bearer ${{UNSET_SHOP_TOKEN}}"
"""
ORDERS = """
user = "c17"

[[test]]
[[test.turn]]
say = "where is order 10444?"
rows = 10444
rows_have.status = "processing"
[[test.turn]]
say = "cancel it"
[[test.turn]]
say = "yes"
action = "cancel_order"
arguments.order_number = 10444
result.refund = "£41"
reply_has = "£41"

[[test]]
user = "c21"
[[test.turn]]
say = "where is order 10444?"
rows = []
reply_lacks = "processing"
"""


def test_a_user_reaches_their_own_records_and_no_url_is_called(cli, tmp_path):
    orders = Path(__file__).parents[1] / "docs" / "examples" / "orders.csv"
    options = ("--table", orders, "--key", "order_number", "--owner", "customer_id")
    cli("init", "shop", *options, cwd=tmp_path)
    (tmp_path / "t.toml").write_text(ORDERS, encoding="utf-8")
    with socket.create_server(("127.0.0.1", 0)) as service:
        with (tmp_path / "shop" / "domain.toml").open("a") as domain:
            domain.write(CANCEL.format(port=service.getsockname()[1]))
        cli("train", "--domain", "shop", cwd=tmp_path, env={"UNSET_SHOP_TOKEN": "x"})
        done = cli("test", "t.toml", "--model", "runs/shop", cwd=tmp_path)
        assert done.stdout == "2 passed, 0 failed.\n"
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.accept()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "t.toml has no test"),
        ("[[test]\n", "t.toml is not valid TOML.*line 1"),
        ("[[tests]]", "unknown key 'tests'. Did you mean 'test'"),
        ('[test]\nname = "a"', "double brackets"),
        ("today = “soon”", "straight quotes"),
        ("today = 'soon'", "today: give a date"),
        (script("hi"), "line 2: mine: it expects nothing"),
        (script("hi", then='reply_hs = "x"'), "line 4: mine, turn 1: .*Did you mean 'reply_has'"),
        (script("hi", then='reply_lacks = "x"\n[[test]]'), "line 7: test 2: it expects nothing"),
        (script("hi", then='state = {fod = "thai"}'), "state: unknown slot 'fod'"),
        (script("hi", then="state = {rating = {under = 3}}"), "rating must be"),
        (script("hi", then='requests = ["fone"]'), "unknown slot 'fone'"),
        (script("hi", then="rows_have = {people = 2}"), "unknown slot 'people'"),
        (script("hi", then='action = "book"'), "unknown action 'book'"),
        (script("hi", then='action = "book_table"\narguments.day = 1'), "unknown argument 'day'"),
        (script("hi", then="result = 1\nhandoff = false"), "result needs the action's name"),
        (script("hi", then='handoff = "no"'), "handoff: give true or false"),
        (script("hi", then='reply_has = " "'), "may not be empty"),
        (script("hi", then="reply_lacks = []"), "cannot fail"),
        (script("hi", then="state_has = {}"), "cannot fail"),
        (script("hi", then='[[test.turn]]\nreply = "x"'), "turn 2: it needs the user's message"),
        (script("a" * 2001, then="handoff = false"), "2,000 characters"),
    ],
)
def test_a_slip_in_a_test_is_an_error_with_its_place(run, text, message):
    with pytest.raises(mossfw.DataError, match=message):
        run(text)


@pytest.mark.parametrize(
    ("turns", "message"),
    [
        ([{"user": "hi", "response": "Hello"}], "t.jsonl expects nothing"),
        ([THAI, {"user": "hi", "reply_has": "x"}], "dialog t-1, turn 2: unknown key 'reply_has'"),
        ([{"user": "hi", "state": {"fod": "thai"}}], "t.jsonl: dialog t-1, turn 1: unknown slot"),
        ([THAI | {"corrected": ["stat"]}], "unknown key 'stat'"),
    ],
)
def test_a_slip_in_a_dialog_is_an_error_with_its_place(run, turns, message):
    with pytest.raises(mossfw.DataError, match=message):
        run(turns)


def test_dialogs_are_held_to_their_labels_by_either_kind_of_bot(run, either):
    bot, first = mossfw.load(either), THAI | {"user": "i want thai food", "response": "Which area?"}
    assert run([first], bot=bot) == []
    assert run([first | {"state": {"food": "Greek"}}], bot=bot) == [
        "state: expected food = Greek, got food = Thai"
    ]
    assert run(script("i want thai food", then='state.food = "thai"'), bot=bot) == []


def test_a_carried_mistake_is_printed_once(run):
    wrong = {"state": {"food": "Greek"}}
    turns = [{"user": "thai food"} | wrong, {"user": "phone?"}, {"user": "thanks"} | wrong]
    assert run(turns) == ["state: expected food = Greek, got food = Thai"]


def test_a_number_may_be_written_as_the_table_writes_it(run, cli, tmp_path):
    (tmp_path / "plants.csv").write_text("Name,Price\nBasil,£43.50\nSage,£7.25\n", "utf-8")
    cli("init", "shop", "--table", "plants.csv", cwd=tmp_path)
    cli("train", "--domain", "shop", "--out", "run", cwd=tmp_path)
    bot = mossfw.load(tmp_path / "run")
    for price, is_right in (("£43.50", True), ("£7.25", False), ("$43.50", False)):
        test = script("tell me about Basil", then=f'rows_have.Price = "{price}"')
        assert (not run(test, bot=bot)) == is_right


def test_numbers_and_buttons_in_a_dialog_are_read_as_in_a_chat(run):
    act = [{"intent": "book_table"}, {"intent": "inform", "slot": "people", "value": 4}]
    assert run([{"user": "book a table for four", "user_act": act, "state": {"people": 4}}]) == []
    assert run([{"user": '/inform{"delivery": true}', "state": {"delivery": True}}]) == []


def test_a_correction_is_held_only_to_what_was_corrected(run):
    # An earlier bot read the first message in a way that this one does not.
    scene = {"user": "the usual", "response": "Sure.", "state": {"food": "Thai"}}
    last = {"user": "in the west", "state": {"food": "Thai", "area": "west"}}
    assert run([scene, last | {"corrected": ["state"]}]) == []
    assert run([scene, last | {"user": "hmm", "corrected": ["state"]}]) == [
        "state: expected area = west, got nothing"
    ]
    act = {"user_act": [{"intent": "inform", "slot": "area", "value": "west"}]}
    assert run([scene, last | act | {"state": {}, "corrected": ["user_act"]}]) == []
    reworded = {"user": "its phone number?", "corrected": ["response"]}
    assert run([THAI, reworded | {"response": "Its phone number is [phone]."}]) == []
    assert run([THAI, reworded | {"response": "Ring [phone]."}])


TEXT = st.text(st.characters(exclude_categories=()))


@given(TEXT, TEXT)
def test_junit_is_valid_whatever_the_texts_hold(name, text):
    results = [Result(Path(name), name, [Failure(name, text, text, [text])])]
    root = etree.fromstring(junit_xml(results, text).encode())
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["2", "1", "1"]


KEYS = "say state state_has rows rows_have requests action arguments result error food min not"
VALUES = st.recursive(
    st.sampled_from(["", "thai", "book_table", "food"]) | st.integers(0, 9) | st.booleans(),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.dictionaries(st.sampled_from(KEYS.split()[:10]), VALUES, min_size=1, max_size=2))
def test_any_turn_is_read_or_refused(demo, tmp_path_factory, turn):
    file = tmp_path_factory.getbasetemp() / "any.toml"
    file.write_text(tomlkit.dumps({"test": [{"turn": [{"say": "thai food"} | turn]}]}))
    try:
        (read,) = read_scripts(file, demo.domain)
    except mossfw.DataError as error:
        assert str(error).startswith(str(file))
    else:
        assert read.turns[0].expected
        assert len(list(run_files([file], demo))) == 1
