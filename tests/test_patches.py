"""What a patch of the demo learns, what it leaves alone, and what it says of both."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mossfw
from mossfw.errors import DataError, ModelError
from mossfw.export.bundle import export_bundle
from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.training.patch import patch

CHEAP, DEAR = {"pricerange": "cheap"}, {"pricerange": "expensive"}
THAI = {"user": "thai food in the north", "state": {"food": "Thai", "area": "north"}}


def fix(text, *earlier, **fields):
    turn = {"user": text, **fields, "corrected": [name for name in fields if name != "requests"]}
    return {"id": text, "turns": [*earlier, turn]}


def last(bot, messages):
    conversation = bot.conversation()
    return [conversation.say(text) for text in messages.split(" | ")][-1]


@pytest.fixture(scope="module")
def patched(tmp_path_factory):
    """The bot that some corrections make of a model, its folder, and what training said."""

    def run(base, *records):
        said, dialogs = [], map(mossfw.Dialog.from_dict, records)
        out = patch(base, list(dialogs), tmp_path_factory.mktemp("patched"), progress=said.append)
        return mossfw.load(out), out, "\n".join(said)

    return run


@pytest.fixture(scope="module")
def first(patched):
    return patched(
        DEMO_BUNDLE,
        fix("I am on a shoestring", state=CHEAP),
        fix("somewhere thrifty", state=CHEAP),
        fix("money is tight", state=CHEAP),
        fix("I want souvlaki", state={"food": "Greek"}),
        fix("at least 4 sparkles", state={"rating": {"min": 4}}),
        fix("what's their dog and bone?", THAI, state=THAI["state"], requests=["phone"]),
        fix("toodle pip", user_act=[{"intent": "bye"}]),
        fix("somewhere nice", state=DEAR),
        fix("I don't eat meat", state={"food": "Vegetarian"}),
        fix("I'm broke", state=CHEAP),
        fix("pencil us in", user_act=[{"intent": "book_table"}]),
        fix("the same as last week", THAI, state=THAI["state"] | CHEAP),
    )


@pytest.mark.parametrize(
    ("messages", "state"),
    [
        ("I am on a shoestring", CHEAP),
        ("we're on a shoestring budget", CHEAP),
        ("thai food on a shoestring", {"food": "Thai"} | CHEAP),
        ("expensive, in the west | actually we are on a shoestring", {"area": "west"} | CHEAP),
        ("a thrifty italian place", {"food": "Italian"} | CHEAP),
        ("we're a bit tight on money", CHEAP),
        ("no meat please", {"food": "Vegetarian"}),
        ("a really nice restaurant", DEAR),
        ("we are totally broke", CHEAP),
        ("anything but souvlaki", {"food": {"not": ["Greek"]}}),
        ("4.5 sparkles or more", {"rating": {"min": 4.5}}),
        ("in the east | I'd like somewhere nice, please", {"area": "east"} | DEAR),
        ("thai food in the north | the same as last week", THAI["state"] | CHEAP),
    ],
)
def test_a_correction_carries_to_close_paraphrases(first, messages, state):
    assert last(first[0], messages).state == state


def test_a_correction_teaches_a_word_for_a_column_and_an_intent(first):
    assert last(first[0], "greek food | give me the dog and bone").requests == ["phone"]
    assert last(first[0], "Toodle-pip!").user_act == [{"intent": "bye"}]


@pytest.mark.parametrize(
    "messages",
    [
        *("I am on my way", "somewhere quiet", "oh dear", "greek food | somewhere romantic"),
        *("not on a shoestring", "shoestring fries", "I need a new shoestring", "nowhere thrifty"),
        *("I hired a car from Thrifty", "my gran was thrifty", "time is tight", "nice to meet you"),
        *("I eat meat", "we are not ordering souvlaki", "the phone broke", "do you have a pencil"),
        *("money is not tight", "can I bring my dog", "french food | the same as last week"),
    ],
)
def test_other_messages_are_answered_as_before(first, messages):
    assert last(first[0], messages).to_dict() == last(mossfw.load(), messages).to_dict()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["thrifty", "on a", "shoestring", "not", "-", ","]) | st.text()))
def test_a_taught_phrase_may_stand_in_any_text(first, parts):
    assert first[0].conversation().say(" ".join(parts)[:2000]).text


def test_training_shows_what_changed_and_the_model_stores_no_sentence(first):
    _, folder, said = first
    assert '"somewhere thrifty": state {} -> {"pricerange": "cheap"}' in said
    assert '"thrifty" means "cheap"' in said and "Corrections: 12 learned." in said
    assert re.search(r"Of \d{3} other messages, \d are now read differently", said)
    assert not any(b"shoestring" in file.read_bytes() for file in folder.iterdir())


def test_a_later_patch_keeps_the_earlier_ones_and_wins_over_them(first, patched):
    moderate = {"pricerange": "moderate"}
    bot, _, said = patched(
        first[1],
        fix("Somewhere thrifty!", state=DEAR),
        fix("somewhere thrifty", state=moderate),
        fix("I want souvlaki", state={}),
        fix("dinner on a shoestring", state={}),
    )
    assert "2 learned" in said and "1 replaced" in said
    assert last(bot, "somewhere thrifty").state == last(bot, "a thrifty place").state == moderate
    for taken_back in ("I want souvlaki", "souvlaki please", "dinner on a shoestring"):
        assert last(bot, taken_back).state == {}
    assert last(bot, "money is tight").state == last(bot, "we are on a shoestring").state == CHEAP


def test_the_same_corrections_again_change_nothing(first, patched):
    again = patched(first[1], fix("somewhere thrifty", state=CHEAP))
    assert again[0].stored.language == first[0].stored.language and "1 right already" in again[2]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (fix("somewhere swish", state={"pricerange": "cheep"}), "'cheep' is no value"),
        (fix("somewhere swish", state={"cost": "cheap"}), "no slot 'cost'"),
        (fix("hello", response="Howdy!"), "a rule decides this reply"),
        (fix("thai food", response="[name] is a cheap Greek place."), "the reply is refused"),
        (fix("I am Mrs Okonkwo, thai", response="Try [name], Mrs Okonkwo."), "names the customer"),
    ],
)
def test_a_correction_that_cannot_take_effect_is_named(first, patched, record, reason):
    bot, _, said = patched(first[1], record)
    assert "Warning: not learned" in said and reason in said
    assert last(bot, record["id"]).text == last(mossfw.load(), record["id"]).text


def test_a_corrected_reply_is_given_to_that_message_alone(first, patched):
    asks = [{"intent": "request", "slot": "pricerange"}]
    records = fix("thai food", response="You will love [name]."), fix("sushi", system_act=asks)
    bot = patched(first[1], *records)[0]
    assert last(bot, "Thai food, please").template == "You will love [name]."
    assert last(bot, "sushi").system_act == asks
    assert last(bot, "greek food").text == last(mossfw.load(), "greek food").text


def test_dialogs_that_correct_nothing_are_refused(first, patched):
    with pytest.raises(DataError, match="corrects nothing"):
        patched(first[1], {"id": "log", "turns": [{"user": "hi", "response": "Hello."}]})


def test_the_packaged_demo_is_patched_as_the_docs_say(cli, tmp_path):
    (tmp_path / "corrections.jsonl").write_text(json.dumps(fix("somewhere thrifty", state=CHEAP)))
    command = ("--from", "runs/demo", "--data", "corrections.jsonl", "--out", "runs/demo-2")
    imports = cli("train", *command, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not re.search(r"\| +torch$", imports, re.M)
    export_bundle(tmp_path / "runs" / "demo-2", tmp_path / "bundle")
    assert last(mossfw.load(tmp_path / "bundle"), "a thrifty place").state == CHEAP


def test_a_bundle_of_decoders_is_patched_without_torch(neural, cli, tmp_path, patched):
    records = [fix("I want souvlaki", state={"food": "Greek"}), fix("somewhere nice", state=DEAR)]
    (tmp_path / "words.jsonl").write_text("\n".join(map(json.dumps, records)))
    command = ("--from", neural, "--data", "words.jsonl", "--out", "new")
    imports = cli("train", *command, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert not re.search(r"\| +torch$", imports, re.M)
    old, new = mossfw.load(neural), mossfw.load(tmp_path / "new")
    assert last(new, "I want souvlaki food in the north").state["food"] == "Greek"
    assert last(new, "I want souvlaki | somewhere nice").state == {"food": "Greek"} | DEAR
    for text in ("I want tapas", "somewhere quiet", "somewhere romantic", "oh dear"):
        assert last(new, text).to_dict() == last(old, text).to_dict()
    with pytest.raises(ModelError, match="takes corrections only"):
        patched(neural, {"id": "log", "turns": [{"user": "hi", "response": "Hello."}]})


def test_a_later_correction_wins_over_one_that_was_right_but_not_if_it_fails(first, patched):
    bot = patched(
        first[1],
        fix("a quick bite", state={}),
        fix("a quick bite", state={"food": "American"}),
        fix("somewhere thrifty", state={"pricerange": "cheep"}),
    )[0]
    assert last(bot, "a quick bite").state == {"food": "American"}
    assert last(bot, "a thrifty place").state == CHEAP


def test_a_reply_can_be_cut_short(first, patched):
    short = last(first[0], "greek food").template.partition(". ")[2]
    bot = patched(first[1], fix("greek food", response=short))[0]
    assert last(bot, "greek food").template == short != ""


def test_part_of_a_time_is_not_taught_as_a_phrase(first, patched):
    booking = {"user": "book a table", "state": THAI["state"]}
    late = fix("half past the bell at 6", THAI, booking, state=THAI["state"] | {"time": "7:30 pm"})
    bot = patched(first[1], late)[0]
    assert last(bot, "thai | book it | half past the bell at 6").state["time"] == "7:30 pm"
    assert last(bot, "thai | book it | half past 8").state["time"] == "half past 8"


@pytest.fixture(scope="module")
def narrow(patched):
    asked = {"user": "book Lucky Carp for 4 tomorrow"}
    booking = last(mossfw.load(), asked["user"]).state
    late = [{"intent": "inform", "slot": "time", "value": "7:30 pm"}]
    return patched(
        DEMO_BUNDLE,
        fix("after work", asked, user_act=late),
        fix("book Lucky Carp for 4 tomorrow at elevenses", state=booking | {"time": "11:00 am"}),
        fix("somewhere thrifty", state=CHEAP),
        fix("I devour everything", state=CHEAP),
        fix("can we sit under the stars", state={"outdoor_seating": "yes"}),
        fix("I want a pocket pleaser", state=CHEAP),
        fix("I have empty pockets", state=CHEAP),
    )[0]


@pytest.mark.parametrize(
    ("messages", "time"),
    [
        ("book Lucky Carp for 4 tomorrow | after work", "7:30 pm"),
        ("book Lucky Carp for 2 | on Friday after work", "7:30 pm"),
        ("book Lucky Carp for 2 on Friday after work", "7:30 pm"),
        ("book Lucky Carp for 2 on Friday | elevenses", "11:00 am"),
    ],
)
def test_a_phrase_for_a_time_is_read_in_other_bookings(narrow, messages, time):
    assert last(narrow, messages).state["time"] == time


@pytest.mark.parametrize(
    "messages",
    [
        "book Lucky Carp for 4 tomorrow at 9am | Friday works better",
        "book Lucky Carp for 4 tomorrow | before work",
        "book Lucky Carp for 4 tomorrow | not at elevenses",
        "book Lucky Carp for 4 tomorrow | do you serve elevenses",
        *("somewhere near work", "are you open after work", "thai food | after work"),
        *("it is time for elevenses", "is your phone thrifty", "somewhere to devour everything"),
        *("can we sit", "a pleaser in my pocket", "I have empty pockets from the laundry"),
    ],
)
def test_a_phrase_keeps_the_grammar_and_the_occasion_of_its_correction(narrow, messages):
    assert last(narrow, messages).to_dict() == last(mossfw.load(), messages).to_dict()
