"""The packaged demo, through the command and the Python API."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mossfw
from mossfw.cli import COMMANDS

SHAPE = """text template user_act state requests matches entity entities ignored system_act
confidence handoff action"""
DEMO_TABLE = Path(mossfw.__file__).parent / "builtin" / "demo" / "restaurants.csv"


@pytest.fixture(scope="module")
def bot():
    return mossfw.load()


def talk(bot, *lines):
    chat = bot.conversation()
    return [chat.say(line) for line in lines]


@pytest.mark.parametrize(
    ("lines", "state"),
    [
        (["ITALAIN FOOD, inexpensive"], {"food": "Italian", "pricerange": "cheap"}),
        (["something in the city center"], {"area": "centre"}),
        (["thai food", "actually, make that indian"], {"food": "Indian"}),
        (["thai food", "sorry, I meant indian"], {"food": "Indian"}),
        (["thai food in the north", "any area will do"], {"food": "Thai", "area": "dontcare"}),
        (["a cheap place, but not Chinese"], {"food": {"not": ["Chinese"]}, "pricerange": "cheap"}),
        (["thai food in the north", "start over"], {}),
        (["a restaurant with at least 4 stars"], {"rating": {"min": 4}}),
        (["italian with outdoor seating"], {"food": "Italian", "outdoor_seating": "yes"}),
        (["thai food", "than you"], {"food": "Thai"}),
        (["thai food", "who won the football last night?"], {"food": "Thai"}),
    ],
)
def test_how_people_talk(bot, lines, state):
    assert talk(bot, *lines)[-1].state == state


def test_another_one_goes_through_the_matches_and_then_says_so(bot):
    chat = bot.conversation()
    first = chat.say("italian food in the north")
    others = [chat.say("another one") for _ in range(first.matches)]
    assert len({turn.entity["name"] for turn in (first, *others)}) == first.matches
    assert others[-1].system_act == [{"intent": "exhausted"}]


def test_a_row_asked_about_by_name_is_answered_whatever_the_state(bot):
    row = next(row for row in bot.stored.rows["restaurants"] if row["food"] == "Greek")
    turn = talk(bot, "thai food in the north", f"what is the address of {row['name']}?")[-1]
    assert row["address"] in turn.text
    assert turn.entity == row


def test_no_match_says_which_constraint_to_relax(bot):
    turn = talk(bot, "I am looking for a restaurant that serves klingon food in the north")[0]
    assert (turn.state["food"], turn.matches, turn.entity) == ("klingon", 0, None)
    assert {"intent": "relax", "slot": "food"} in turn.system_act


def test_nonsense_gets_questions_and_then_a_hand_off(bot):
    turns = talk(bot, "asdf qwer zxcv", "", "???", "thai food")
    assert [turn.handoff for turn in turns] == [False, False, True, False]
    assert turns[0].text.endswith("?")


@given(st.lists(st.text(st.characters(), max_size=80), max_size=3))
def test_no_input_breaks_a_conversation(bot, lines):
    for turn in talk(bot, *lines):
        assert turn.text
        assert list(json.loads(json.dumps(turn.to_dict()))) == SHAPE.split()


def test_a_message_past_the_limit_is_refused_and_nothing_is_lost(bot):
    chat = bot.conversation()
    chat.say("thai food")
    with pytest.raises(mossfw.InputError, match="2,000"):
        chat.say("x" * 2001)
    assert chat.say("in the west").state == {"food": "Thai", "area": "west"}
    assert chat.say("好" * 2000).text


def test_changing_a_turn_changes_neither_the_table_nor_the_conversation(bot):
    chat = bot.conversation()
    record = chat.say("italian food in the north").to_dict()
    phone = record["entity"]["phone"]
    record["entity"]["phone"], record["state"]["food"] = "0", "Thai"
    assert phone in chat.say("what is the phone number?").text


def test_a_saved_conversation_goes_on_where_it_was(bot):
    chat = bot.conversation()
    chat.say("italian food in the north")
    restored = mossfw.load().conversation(chat.to_json())
    assert restored.say("their address?").to_dict() == chat.say("their address?").to_dict()
    for damaged in ("[]", "{", '{"format": 1}', '{"format": 9}'):
        with pytest.raises(mossfw.InputError):
            bot.conversation(damaged)


def test_threads_share_a_bot(bot):
    def texts(food):
        return [turn.text for turn in talk(bot, f"{food} food", "in the north", "the address?")]

    foods = ["thai", "indian", "greek", "italian"] * 10
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(texts, foods)) == list(map(texts, foods))


def test_a_bot_with_decoders_goes_on_from_one_without(neural):
    chat = mossfw.load().conversation()
    offered = chat.say("italian food in the north").entity
    taken_over = mossfw.load(neural).conversation(chat.to_json())
    assert [token for token, *_ in taken_over.to_dict()["reply"]] == mossfw.tokenize(
        chat.to_dict()["text"]
    )
    assert offered["phone"] in taken_over.say("what is the phone number?").text


def test_drafts_change_no_output(neural):
    bot, plain = mossfw.load(neural), mossfw.load(neural)
    plain.executor.drafts = None
    bot.warm_up()
    lines = ["cheap thai food", "in the north", "what about greek?", "phone and address", "bye"]
    assert [t.outputs for t in talk(plain, *lines)] == [t.outputs for t in talk(bot, *lines)]


def test_tracing_times_each_module_and_changes_no_output(neural):
    bot = mossfw.load(neural)
    plain, traced = bot.conversation(), bot.conversation(trace=True)
    for line in ("cheap thai food", "in the north", "what about greek?", "phone, address", "bye"):
        joined, apart = plain.say(line), traced.say(line)
        assert (joined.outputs, joined.to_dict()) == (apart.outputs, apart.to_dict())
    assert " ".join(apart.seconds) == "encoder nlu dst lookup actions dpl nlg fixed-acts grounding"
    assert " ".join(joined.seconds) == "encoder+nlu+dst lookup actions dpl+nlg fixed-acts grounding"


def test_a_live_table_gains_and_loses_rows(tmp_path):
    table = shutil.copy(DEMO_TABLE, tmp_path / "live.csv")
    header, *rows = table.read_text().splitlines()
    chat = mossfw.load(table=table).conversation()
    offered = chat.say("italian food in the north").entity
    new = {"name": "Yak and Yeti", "food": "Tibetan", "area": "north"}
    rows = [row for row in rows if offered["name"] not in row]
    table.write_text(
        "\n".join([header, ",".join(new.get(c, "") for c in header.split(",")), *rows])
    )
    assert offered["phone"] not in chat.say("what is their phone number?").text
    assert chat.say("how about tibetan food?").entity["name"] == "Yak and Yeti"
    assert chat.say("what is their phone number?").system_act[0] == {
        "intent": "unknown",
        "slot": "phone",
    }


def test_chat_json_prints_one_object_a_line_and_resets(cli, tmp_path):
    lines = ["thai food", "x" * 3000, "/reset", "in the north"]
    done = cli("chat", "--json", "--trace", stdin="\n".join(lines), cwd=tmp_path)
    first, refused, last = map(json.loads, done.stdout.splitlines())
    assert (first["state"], last["state"]) == ({"food": "Thai"}, {"area": "north"})
    assert "limit" in refused["error"]
    assert "packaged demo" in done.stderr
    assert re.search(r"tracker +[\d.]+ ms .*Thai", done.stderr)


def test_a_cell_cannot_send_control_codes_to_the_terminal(cli, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text(
        DEMO_TABLE.read_text().replace(" Road", " \x1b[2JRoad").replace(" Street", " \x1b[2JSt")
    )
    lines = "".join(
        f"{area} restaurant, address please\n" for area in ("north", "south", "east", "west")
    )
    printed = cli("chat", "--table", table, stdin=lines, cwd=tmp_path).stdout
    assert "\\x1b[2J" in printed
    assert "\x1b" not in printed


def test_bench_reports_percentiles_modules_and_memory(cli, tmp_path):
    figures = json.loads(cli("bench", "--json", "--turns", "60", cwd=tmp_path).stdout)
    assert 30 < figures["turns"] <= 60
    assert 0 < figures["p50_ms"] <= figures["p99_ms"]
    assert {"linker", "tracker", "lookup", "answers"} <= figures["modules_p50_ms"].keys()
    assert figures["memory_mib"] > 0


def test_bench_times_each_decoder_by_itself(cli, neural):
    figures = json.loads(cli("bench", neural, "--json", "--turns", "20").stdout)
    assert {"encoder", "nlu", "dst", "lookup", "dpl", "nlg"} <= figures["modules_p50_ms"].keys()


@pytest.mark.parametrize(("dialogs", "turns", "timed"), [(1, 100, 2), (19, 11, 11)])
def test_bench_times_any_log_up_to_the_turns_asked_for(cli, tmp_path, dialogs, turns, timed):
    said = [{"user": text} for text in ("thai food", "x" * 3000, "in the north")]
    (tmp_path / "log.jsonl").write_text((json.dumps({"turns": said}) + "\n") * dialogs)
    done = cli("bench", "--json", "--data", "log.jsonl", "--turns", turns, cwd=tmp_path)
    assert json.loads(done.stdout)["turns"] == timed


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"state": {"rating": {"min": "abc"}}}, "'abc'.* min or max \\(numbers\\)"),
        ({"user_act": 3}, "3 is not a valid 'user_act'. It must be a list of items"),
    ],
)
def test_a_bad_correction_is_told_what_it_must_be(bot, fields, message):
    with pytest.raises(mossfw.InputError, match=message):
        bot.conversation().preview("thai food", fields)


def test_the_version(cli):
    assert cli("--version").stdout == f"mossfw {metadata.version('mossfw')}\n"


def test_the_docs_python_examples_run(capsys):
    docs = Path(__file__).parent.parent / "docs"
    pages = (docs / "chat.md").read_text() + (docs / "actions.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", pages, re.S):
        exec(code, {})
    assert "Reference: A12." in capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_docs(cli, command):
    reference = (Path(__file__).parent.parent / "docs" / "commands.md").read_text()
    usage = re.search(rf"^mossfw {command}\b.*(?:\n +.*)*", reference, re.M)[0]
    words = [command, "onnx"] if command == "export" else [command]
    options = set(re.findall(r"^  (--[\w-]+)", cli(*words, "--help").stdout, re.M)) - {"--help"}
    assert options == set(re.findall(r"--[\w-]+", usage))
