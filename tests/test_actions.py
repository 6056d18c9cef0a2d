import datetime
import threading

import pytest
from attrs import evolve

import mossfw

TOMORROW = datetime.date.today() + datetime.timedelta(1)


@pytest.fixture
def calls():
    return []


def read_back(action, request="book a table for 4 tomorrow at 7 pm", bot=None):
    chat = (bot or mossfw.load(actions={"book_table": action})).conversation()
    name = chat.say("italian food in the north").entity["name"]
    turn = chat.say(request)
    assert turn.system_act[0]["intent"] == "confirm"
    assert name in turn.text
    return chat, name


def test_it_gathers_reads_back_and_runs_once_after_a_yes(calls):
    bot = mossfw.load(actions={"book_table": lambda **a: calls.append(a) or {"code": "Z9"}})
    chat = bot.conversation()
    name = chat.say("italian food in the north").entity["name"]
    asked = [chat.say(line).system_act[-1] for line in ("book a table", "four", "tomorrow")]
    assert [item["slot"] for item in asked] == ["people", "date", "time"]
    assert "19:30" in chat.say("7:30 pm").text
    assert not calls
    turn = chat.say("yes please")
    assert calls == [{"name": name, "people": 4, "date": TOMORROW, "time": datetime.time(19, 30)}]
    assert (turn.action["result"], turn.action["error"]) == ({"code": "Z9"}, None)
    assert "Z9" in turn.text
    assert [chat.say(line).action for line in ("yes", "yes please", "thanks")] == [None] * 3
    assert len(calls) == 1


@pytest.mark.parametrize(
    "answer",
    [
        "no",
        "no way",
        "not sure",
        "yes but make it 8 pm",
        "yes, for 5",
        "ok wait",
        "asdf",
        "is that right?",
        "is that right",
        "that ain't right",
        "that's hardly correct",
        "that is nott right",
        "far from correct",
        "yeah right",
        "ok bye",
        "yes if it has a terrace",
        "👎",
        "",
    ],
)
def test_nothing_but_a_plain_yes_runs_it(calls, answer):
    chat, _ = read_back(lambda **a: calls.append(a))
    assert chat.say(answer).action is None
    assert not calls


@pytest.mark.parametrize(
    "answer",
    [
        "👍",
        "👍🏽",
        "Yes!",
        "ok, thanks",
        "that's right, go ahead",
        "sounds good to me",
        "yes that is fine, no changes",
        "no worries, go ahead",
        "Yes. Thank you. Bye",
        "great, see you then",
    ],
)
def test_a_message_that_is_wholly_a_yes_runs_it(calls, answer):
    chat, _ = read_back(lambda **a: calls.append(a))
    chat.say(answer)
    assert len(calls) == 1


@pytest.mark.parametrize(
    "message",
    [
        "did you book it?",
        "is my table booked?",
        "did that go through",
        "did you book it again?",
        "change my booking to 8 pm",
        "can we come on friday instead?",
        "actually make it 6 people",
        "is it confirmed?",
        "is it done?",
        "which day was that?",
        "how many did I say?",
        "so we're good for tomorrow?",
        "thanks, so that's tomorrow at 7 pm for 4?",
        "we can't make it",
        "my wife can't come",
        "can you book 8 pm rather than 7",
        "reserve it for 5, not 4",
        "8 pm please",
        "book it",
    ],
)
def test_what_was_done_is_told_and_not_done_again(calls, message):
    chat, name = read_back(lambda **a: calls.append(a) or {"code": "Z9"})
    chat.say("yes")
    text = chat.say(message).text
    assert all(part in text for part in (name, "for 4", "19:00", "still stands", "Z9"))
    chat.say("yes")
    assert len(calls) == 1


def test_a_second_booking_is_read_back_as_one(calls):
    chat, _ = read_back(lambda **a: calls.append(a))
    chat.say("yes")
    assert "in addition" in chat.say("book a table for 2 at 9 pm").text
    chat.say("yes")
    assert [(call["people"], call["time"].hour) for call in calls] == [(4, 19), (2, 21)]


def test_a_time_that_has_passed_today_is_refused(calls, monkeypatch):
    now = datetime.datetime.combine(datetime.date.today(), datetime.time(14, 45))
    monkeypatch.setattr("mossfw.dialog.gathering.time_now", lambda: now)
    chat, _ = read_back(lambda **a: calls.append(a), "book a table for 4 today at 3 pm")
    assert "in the past" in chat.say("make it 10 am").text
    chat.say("yes")
    assert not calls
    assert "10:00?" in chat.say("tomorrow").text


def test_a_correction_is_read_back_again(calls):
    chat, _ = read_back(lambda **a: calls.append(a))
    assert "20:00" in chat.say("no, make it 8 pm").text
    chat.say("yes")
    assert [call["time"] for call in calls] == [datetime.time(20)]


def test_code_that_does_not_take_the_slots_is_refused_at_once():
    with pytest.raises(mossfw.PluginError, match="name, people, date, time"):
        mossfw.load(actions={"book_table": lambda restaurant: None})


def test_a_preview_runs_nothing(calls):
    chat, _ = read_back(lambda **a: calls.append(a))
    chat.preview("yes")
    assert not calls


@pytest.mark.parametrize(
    ("error", "told"),
    [(ValueError("we are full"), "we are full"), (OSError("password=x"), "OSError")],
)
def test_a_failure_is_reported_and_the_conversation_goes_on(error, told):
    def fail(**arguments):
        raise error

    chat, name = read_back(fail)
    turn = chat.say("yes")
    assert turn.action["error"] == told
    assert f"could not book a table: {told}" in turn.text
    assert chat.say("what is their phone number?").entity["name"] == name


def test_an_action_that_hangs_is_reported_as_uncertain():
    release = threading.Event()
    bot = mossfw.load(actions={"book_table": lambda **a: release.wait()})
    bot.domain = evolve(bot.domain, actions=(evolve(bot.domain.actions[0], timeout=0.05),))
    chat, _ = read_back(None, bot=bot)
    turn = chat.say("yes")
    release.set()
    assert turn.action["error"] == "timed out"
    assert "don't know whether" in turn.text


@pytest.mark.parametrize(
    ("slot", "said", "shown"),
    [
        ("time", "half past 6 in the evening", "18:30"),
        ("time", "quarter to 8", "19:45"),
        ("time", "seven", "19:00"),
        ("time", "11 am", "11:00"),
        ("time", "noon", "12:00"),
        ("time", "19.15", "19:15"),
        ("time", "in 2 hours", "couldn't make out the time"),
        ("date", "next friday", "Friday"),
        ("date", "the 3rd", " 3 "),
        ("date", "march 5th", "5 March"),
        ("date", "february 31", "couldn't make out the date"),
        ("people", "0", "couldn't make out"),
    ],
)
def test_dates_times_and_counts_are_parsed(slot, said, shown):
    chat = mossfw.load().conversation()
    state = chat.say("italian food in the north").state
    state |= {"people": "2", "date": "tomorrow", "time": "7 pm", slot: said}
    assert (
        shown in chat.preview("book", {"user_act": [{"intent": "book_table"}], "state": state}).text
    )
