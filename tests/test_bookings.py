"""What the action rule reads back, on Saturday 2 January 2027."""

import datetime
import json

import pytest
from attrs import evolve

import mossfw
from mossfw import ActionSpec, Domain, Slot
from mossfw.db.knowledge import FeatureSettings, Knowledge
from mossfw.inference.executor import Executor
from mossfw.pipeline.codecs.state import Belief
from mossfw.pipeline.frame import Context, Frame
from mossfw.pipeline.loaded import Pipeline
from mossfw.pipeline.registry import installed
from mossfw.pipeline.resolver import PAPER_MODULES, resolve
from mossfw.text.language import load_language

TODAY = datetime.date(2027, 1, 2)
BOOK = "book Jade Heron for 2"
READ_BACK = f"{BOOK} tomorrow at 7 pm"
ENGLISH = load_language("en")


@pytest.fixture(scope="module")
def demo():
    return mossfw.load()


def talk(bot, dialog, knowledge=None):
    """The reply to the last of the messages, which `|` separates."""
    context = Context()
    for text in dialog.split("|"):
        frame = Frame(knowledge or bot.knowledge.latest, text, context, today=TODAY)
        bot.executor.walk([frame], False)
        context = frame.outcome()
        context = context._replace(memory=json.loads(json.dumps(context.memory)))
    return context.text


@pytest.mark.parametrize(
    ("dialog", "reply"),
    [
        (f"{BOOK} tonight at 9:30", "for 2, on Saturday 2 January, at 21:30"),
        (f"{BOOK} at 9:30|tonight", "Saturday 2 January, at 21:30"),
        (f"{BOOK} tomorrow evening|9", "Sunday 3 January, at 21:00"),
        (f"{BOOK} tomorrow morning at 8", "for 2, on Sunday 3 January, at 08:00"),
        (f"{BOOK} tonight at 12", "Sunday 3 January, at 00:00"),
        (f"{BOOK} tomorrow|12 at night", "at 00:00"),
        (f"{BOOK} tomorrow at ten to three", "for 2, on Sunday 3 January, at 14:50"),
        (f"{BOOK} on 5 March 2028 at half seven", "for 2, on Sunday 5 March 2028, at 19:30"),
        (f"{BOOK} on 30 December 2026 at 7", "in the past"),
        (f"{BOOK} on 1 january at 7", "1 January 2028"),
        (f"{BOOK} the first Friday of next month at 7", "Friday 5 February,"),
        (f"{BOOK} at 7|january twenty fourth", "for 2, on Sunday 24 January,"),
        (f"{BOOK} on 3/2 at 7", "for 2, on Wednesday 3 February,"),
        (f"{BOOK} next week at 7", "couldn't make out the date"),
        (f"{BOOK} next week at 7|sunday", "Sunday 10 January"),
        (f"{BOOK} tomorrow at 7 or 8", "couldn't make out the time"),
        ("book Jade Heron for twenty five people tomorrow at 7", "for 25,"),
        ("book Jade Heron for me and my wife tomorrow at 7", "for 2,"),
        ("book Jade Heron tomorrow at 7|half a dozen", "for 6,"),
        (
            "book Jade Heron tomorrow at 7|2 adults and 3 children",
            "for 5, on Sunday 3 January, at 19",
        ),
        (f"{READ_BACK}|no, the day after", "for 2, on Monday 4 January, at 19:00"),
        (f"{READ_BACK}|no, the day after|no, the day after", "Tuesday 5 January"),
        (f"{READ_BACK}|no, the date is wrong", "For which day?"),
        (f"{READ_BACK}|the day is fine but the time is wrong", "What time"),
        (f"{READ_BACK}|no, the date is wrong|friday", "for 2, on Friday 8 January, at 19:00"),
        (f"{READ_BACK}|that's wrong|the time|9", "for 2, on Sunday 3 January, at 21:00"),
        (f"{READ_BACK}|no, in the morning", "at 07:00"),
        (f"{READ_BACK}|friday, not tomorrow", "Friday 8 January"),
        (f"{READ_BACK}|not tomorrow", "For which day?"),
        (f"{READ_BACK}|change it from 7 pm to 8 pm", "at 20:00"),
        (f"{READ_BACK}|one more person", "for 3,"),
        (f"{READ_BACK}|wrong restaurant", "Which restaurant"),
        (f"{READ_BACK}|push it back 30 minutes", "Heron, for 2, on Sunday 3 January, at 19:30"),
        (f"{READ_BACK}|bring it forward 15 minutes", "Heron, for 2, on Sunday 3 January, at 18:45"),
        (f"{READ_BACK}|put it off by 2 days", "Heron, for 2, on Tuesday 5 January, at 19:00"),
        (f"{READ_BACK}|move it back an hour", "What time"),
        (f"{READ_BACK}|plus one", "Heron, for 3,"),
        *(
            (f"{READ_BACK}|{change}|4", "Heron, for 4, on Sunday 3 January, at 19:00")
            for change in (
                "another two are joining",
                "one of us can't come",
                "one person dropped out",
                "one has cancelled",
                "my wife is coming too",
                "double that",
                "my brother and his 2 kids are also in town",
            )
        ),
        *(
            (
                f"{READ_BACK}|{remark}{then}",
                f"{said}Jade Heron, for 2, on Sunday 3 January, at 19:00",
            )
            for then, said in (("", "table: "), ("|yes|is it done?", "did book a table: "))
            for remark in (
                "3 of them are vegetarian",
                "one of us is in a wheelchair",
                "one sec",
                "give me 5 minutes",
                "hold on, I need to check with 3 friends",
                "we need 1 high chair",
                "yes, and 3 high chairs",
                "it's my 40th birthday",
                "my son is 5",
                "table 12 please",
                "yes, my number is 07700 900123",
                "no problem",
                "no changes",
                "not sure",
                "no no that's great",
            )
        ),
        ("book Jade Heron tomorrow at 7, we need 1 high chair", "how many"),
        ("book Jade Heron tomorrow at 7|give me 5 minutes", "how many"),
        ("book Jade Heron for my daughter's 18th, 6 people at 7 pm", "which day"),
        (f"{BOOK} on Friday at midnight", "Saturday 9 January, at 00:00"),
        (f"{BOOK} on Friday at midnight|half an hour later", "Saturday 9 January, at 00:30"),
        (f"don't {READ_BACK}", "I won't"),
        (f"don't forget to {READ_BACK}", "Shall I"),
        (f"{READ_BACK}|we can't make it", "I won't"),
        (f"{READ_BACK}|ok bye", "I did not book a table"),
        (f"{BOOK}|thanks, goodbye", "I did not book a table"),
        *(
            (f"{READ_BACK}|yes|{message}", "19:00. That still stands. I can't undo it.")
            for message in ("I don't want the table any more", "scrap that", "cancel it")
        ),
        (f"{READ_BACK}|no", "I won't"),
        (f"{READ_BACK}|no, don't do it", "I won't"),
        (f"{READ_BACK}|i changed my mind", "I won't"),
    ],
)
def test_the_whole_phrase_is_read_back_or_asked_for(demo, dialog, reply):
    assert reply in talk(demo, dialog)


def test_the_domain_sets_the_order_of_day_and_month(demo):
    old = demo.knowledge.latest
    domain = evolve(old.domain, date_order="month-day")
    knowledge = Knowledge(domain, old.language, old.tables, old.features, old.common)
    assert "Tuesday 2 March" in talk(demo, f"{BOOK} on 3/2 at 7", knowledge)


@pytest.mark.parametrize("name", ["en", "own"])
def test_a_language_stored_in_format_1_gets_the_same_readings(demo, name):
    old = demo.knowledge.latest
    language = old.language | {
        "replies": {
            k: v for k, v in old.language["replies"].items() if k not in ("stands", "past")
        },
        "cues": {k: old.language["cues"][k] for k in ("yes", "no", "none", "cancel")},
        "patterns": {"date": r"(?:sun|fri)day(?: next week)?|tomorrow"},
        "calendar": old.language["calendar"] | {"date": [[r"(\w+day) next week", r"\1"]]},
    }
    domain = evolve(old.domain, language=name)
    knowledge = Knowledge(domain, language, old.tables, old.features, old.common)
    told = talk(demo, f"{BOOK} sunday next week at 7|yes please|did you book it?", knowledge)
    assert "Sunday 10 January, at 19:00. That still stands" in told


def by_rules_alone(frame):
    Executor(Pipeline(resolve(PAPER_MODULES, frame.knowledge.domain, installed()))).walk([frame])
    return frame.outcome()


def by_rule(slots, *turns):
    """The reply to messages, each with the state that a network might have written for it."""
    action = ActionSpec("book", tuple(slot.name for slot in slots))
    knowledge = Knowledge(Domain("stay", slots, actions=(action,)), ENGLISH, {}, FeatureSettings())
    context = Context()
    for text, state in turns:
        frame = Frame(knowledge, text, context, today=TODAY)
        intent = "book" if text.startswith("book") else "unclear"
        frame.values |= {"state": state, "user_act": [{"intent": intent}]}
        context = by_rules_alone(frame)
    return context.text


FAMILY = (Slot("adults", "count"), Slot("children", "count"))


@pytest.mark.parametrize("answer", ["0", "zero", "none", "no children"])
def test_there_may_be_no_children(answer):
    state = {"adults": "2"}
    assert "adults 2, children 0" in by_rule(FAMILY, ("book for 2", state), (answer, state))


def test_each_count_goes_to_the_slot_that_it_names():
    said = ("book 2 adults and twenty three children", {"adults": "three"})
    assert "adults 2, children 23" in by_rule(FAMILY, said)
    stay = (Slot("people", "count"), Slot("nights", "count"))
    assert "for 5, nights 2" in by_rule(stay, ("book 2 nights, 2 adults and 3 kids", {}))


def test_a_number_copied_out_of_another_phrase_is_not_a_count():
    slots = (Slot("date", "date"), Slot("people", "count"))
    assert "how many" in by_rule(slots, ("book on 3/2", {"people": "3"}))


def test_two_dates_are_each_read_whole_and_a_birth_date_may_be_past():
    slots = (Slot("arrival", "date"), Slot("birth_date", "date"))
    state = {"arrival": "sunday", "birth_date": "5 march"}
    text = by_rule(slots, ("book sunday next week, born 5 march 1980", state))
    assert "Sunday 10 January, on Wednesday 5 March 1980" in text


@pytest.mark.parametrize(
    ("display", "text", "bound"),
    [
        ("${value}", "under 1400 rupees", "1400 rupees"),
        ("${value}", "under ₹1400", "1400"),
        ("${value}", "under 1400 indian rupees", "1400 indian rupees"),
        ("${value}", "under £1400", "£1400"),
        ("${value}", "under 1400 kg", "1400 kg"),
        ("{value} €", "1400 to 1500 dollars", "1500 dollars"),
        ("{value} kg", "under 1400 inches", "1400 inches"),
        ("${value}", "under 1400 bucks", 1400),
        ("${value}", "under 1400 and 16 gb", 1400),
        ("£{value}", "under 1400 pounds", 1400),
        ("{value} kg", "under 1400 g", 1.4),
        ("{value}", "under 1400 rupees", 1400),
    ],
)
def test_a_bound_in_another_unit_is_converted_or_refused_aloud(display, text, bound):
    domain = Domain("shop", (Slot("size", "number", display=display),))
    frame = Frame(Knowledge(domain, ENGLISH, {}, FeatureSettings()), text, Context())
    frame.write("state", Belief().decode_output(["[size]", "1400", "<max>"], frame))
    state = frame.state
    if isinstance(bound, str):
        assert state == {}
        reply = by_rules_alone(frame).text
        assert bound in reply
        assert "can't convert" in reply
    else:
        assert state == {"size": {"max": bound}}


@pytest.mark.parametrize(
    ("text", "copied", "bound"),
    [("under twenty five dollars", "five", 25), ("two thousand five hundred at most", "two", 2500)],
)
def test_a_bound_in_words_is_read_whole(text, copied, bound):
    domain = Domain("shop", (Slot("price", "number", display="${value}"),))
    frame = Frame(Knowledge(domain, ENGLISH, {}, FeatureSettings()), text, Context())
    assert Belief().decode(["[price]", copied, "<max>"], frame) == {"price": {"max": bound}}


@pytest.mark.parametrize(
    ("message", "ignored"),
    [("an hour later", False), ("push it back 15 minutes", False), ("with a unicorn", True)],
)
def test_words_that_move_a_booking_are_not_called_left_out(demo, message, ignored):
    chat = demo.conversation()
    chat.say(READ_BACK)
    assert bool(chat.say(message).ignored) == ignored
