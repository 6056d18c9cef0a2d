"""Bots that answer from a FAQ, alone or beside a table. All texts here are model-written."""

import csv
import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import mossfw
from mossfw.authoring.check import check_folder
from mossfw.authoring.create import create_folder
from mossfw.authoring.records import Access
from mossfw.authoring.sources import find_corpus
from mossfw.errors import DataError, ModelError
from mossfw.export.bundle import export_bundle
from mossfw.faq.encoder import SentenceEncoder
from mossfw.faq.entries import Entry, read_entries
from mossfw.pipeline.registry import installed
from mossfw.schema.domain import FaqSpec
from mossfw.training.recipe import Recipe, with_settings
from mossfw.training.train import train

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
LABEL = "A return label costs £2.50."
ABROAD = "We ship to the EU and Canada."
CANCEL = "You can cancel within an hour, under My Orders."
DOGS = "Dogs on a lead are welcome."
FAQ = [
    ("Do I have to pay for returns?", LABEL),
    ("How much is a return label?", LABEL),
    ("Are returns free?", LABEL),
    ("Do you ship internationally?", ABROAD),
    ("Can you deliver abroad?", ABROAD),
    ("Cancel my order", CANCEL),
    ("How do I cancel a booking?", CANCEL),
    ("Can I bring my dog?", DOGS),
    ("I forgot my password", "Choose Forgot password on the sign-in page."),
    ("Is there a warranty?", "Everything is guaranteed for two years."),
]


def write(path, rows, header=("question", "answer"), encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return str(path)


def entries_of(source):
    return read_entries(installed().open_table(str(source)), FaqSpec())


def say(bot, *messages):
    chat = bot.conversation()
    return [chat.say(text) for text in messages][-1]


def intents(turn):
    return [item["intent"] for item in turn.system_act]


def build(folder):
    train(find_corpus(str(folder), None), folder.parent / "run")
    return folder.parent / "run"


@pytest.fixture(scope="module")
def faq(tmp_path_factory):
    return write(tmp_path_factory.mktemp("faq") / "faq.csv", FAQ)


@pytest.fixture(scope="module")
def bundle(encoder, faq):
    work = Path(faq).parent
    create_folder(work / "domain", None, None, faq=faq)
    export_bundle(build(work / "domain"), work / "bundle")
    return work / "bundle"


@pytest.fixture(scope="module")
def alone(bundle):
    return mossfw.load(bundle)


def demo_with(faq):
    demo = find_corpus("demo", None)
    return evolve(demo, domain=evolve(demo.domain, faq=FaqSpec(faq)))


@pytest.fixture(scope="module")
def beside_bundle(encoder, faq):
    work = Path(faq).parent
    export_bundle(train(demo_with(faq), work / "demo-run"), work / "demo")
    return work / "demo"


@pytest.fixture(scope="module")
def beside(beside_bundle):
    return mossfw.load(beside_bundle)


@pytest.fixture
def embedded(monkeypatch):
    """The texts that the encoder is given from now on."""
    texts, encode = [], SentenceEncoder.__call__
    monkeypatch.setattr(
        SentenceEncoder, "__call__", lambda self, text: texts.append(text) or encode(self, text)
    )
    return texts


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ("who pays the return postage", LABEL),
        ("do you deliver outside the uk", ABROAD),
        ("Hi! Do you ship to Canada? Thanks", ABROAD),
        ("are pets allowed", DOGS),
        ("waranty", FAQ[-1][1]),
        ("please cancel my order", CANCEL),
    ],
)
def test_a_new_phrasing_gets_its_answer(alone, beside, message, answer):
    assert say(alone, message).text == say(beside, message).text == answer


@pytest.mark.parametrize(
    "message", ["can I pay monthly?", "are you hiring", "48213", "你好吗", "\ud800 [SEP]", "?"]
)
def test_what_no_entry_fits_is_refused(alone, message):
    turn = say(alone, message)
    assert intents(turn) == ["clarify"] and "don't have an answer" in turn.text


def test_one_shared_word_is_not_enough_in_a_tiny_faq(bundle, tmp_path):
    rows = [FAQ[0], ("Where is your shop?", "At 12 Mill Lane, Leeds.")]
    bot = mossfw.load(bundle, write(tmp_path / "tiny.csv", rows))
    assert intents(say(bot, "can I pay monthly?")) == ["clarify"]
    assert say(bot, "who pays the return postage").text == LABEL


def test_a_faq_alone_keeps_the_courtesies(alone):
    wanted = {"hello": "greet", "/greet": "greet", "help": "help", "thanks": "welcome"}
    wanted |= {"goodbye": "bye", "let me talk to a human": "handoff"}
    wanted |= {"can you put me through to a real person please": "handoff"}
    wanted |= {"great, thank you so much for that": "welcome", "what can you help me with?": "help"}
    turns = {message: say(alone, message) for message in wanted}
    assert {message: intents(turn)[0] for message, turn in turns.items()} == wanted
    assert not any("option" in turn.text or "looking" in turn.text for turn in turns.values())
    assert say(alone, "who won the cup", "what is the moon", "are you hiring").handoff
    assert not say(alone, "who won the cup", "are returns free", "qq", "are you hiring").handoff


def test_an_owners_phrasing_outranks_a_built_in_intent(beside_bundle, tmp_path):
    phrasings = ["talk to a human", "Help!", "thanks", "cancel my order", "start over"]
    own = write(tmp_path / "own.csv", [(text, f"Ours, {n}.") for n, text in enumerate(phrasings)])
    bot = mossfw.load(beside_bundle, {"faq": own})
    for number, text in enumerate(phrasings):
        turn = say(bot, "thai food", text.lower().strip("!"))
        assert (turn.text, turn.handoff) == (f"Ours, {number}.", False)
        assert turn.state == {"food": "Thai"}
    assert say(bot, "I want to speak to a human").text == "Ours, 0."


def test_answers_are_word_for_word(beside_bundle, tmp_path):
    answers = [
        "eBay orders ship from {noun} depot [name], not <count> or <b>Leeds</b>.",
        "https://example.com/a?b=1&amp;c=%20",
        'Two lines:\n\n  1. say "hi" | "bye" ,\n```\nmake\n```\n- a; b; c',
        "007",
        "yes",
        "a, b, c",
        "<verbatim> £1,200.50",
    ]
    asked = [f"Total of {word}" for word in "ABCDEFG"]
    own = write(tmp_path / "own.csv", zip(asked, answers, strict=True))
    bot = mossfw.load(beside_bundle, {"faq": own})
    for question, answer in zip(asked, answers, strict=True):
        assert say(bot, question).text == answer
        booking = say(bot, "thai food in the north", "book a table", question)
        assert booking.text.startswith(answer) and booking.text.endswith("?")


def test_a_search_is_left_intact(beside):
    before, after = ["italian food", "show me all of them"], "the second one, what is its phone?"
    plain, chat = say(beside, *before, after), beside.conversation()
    listed = [chat.say(text) for text in before][-1]
    aside = chat.say("do you deliver outside the uk")
    assert (aside.text, aside.state, aside.ignored) == (ABROAD, listed.state, [])
    assert beside.conversation(chat.to_json()).say(after).text == plain.text


def test_a_searchs_question_stays_open(beside):
    asking, answered = say(beside, "I need a restaurant"), say(beside, "I need a restaurant", "any")
    asked = [item for item in asking.system_act if item["intent"] == "request"]
    assert asked and answered.state
    aside = say(beside, "I need a restaurant", "are pets allowed")
    assert aside.text.startswith(DOGS) and aside.system_act[1:] == asked
    assert say(beside, "I need a restaurant", "are pets allowed", "any").text == answered.text


def test_a_booking_is_left_intact(beside):
    chat = beside.conversation()
    chat.say("thai food in the north")
    asking = chat.say("book a table for two tomorrow")
    assert chat.say("are pets allowed").text == f"{DOGS} {asking.text}"
    read_back = chat.say("7 pm")
    assert chat.say("how do I cancel a booking").text == f"{CANCEL} {read_back.text}"
    for refusal in ("cancel", "cancel the booking", "no"):
        assert intents(chat.preview(refusal))[-1] == "cancelled"
    assert chat.say("yes").action["arguments"]["people"] == 2


def test_a_turn_about_the_table_does_not_pay_for_the_encoder(beside, embedded):
    messages = ["cheap thai food", "what's their phone number", "do they deliver?", "anything else"]
    messages += ["book a table for two tomorrow at 7 pm", "yes please", "thanks, goodbye"]
    chat, plain = beside.conversation(), mossfw.load().conversation()
    assert [chat.say(text).text for text in messages] == [plain.say(t).text for t in messages]
    assert embedded == []


@pytest.mark.parametrize(
    ("message", "rest"),
    [
        ("do you have cheap thai food and are pets allowed?", "do you have cheap thai food"),
        ("Can I bring my dog? Show me italian restaurants", "Show me italian restaurants"),
        ("thai food in the north, dogs allowed?", "thai food in the north"),
        ("list thai places can I bring my dog", "list thai places"),
        (
            "I want thai food. Are pets allowed? What's the phone?",
            "I want thai food. What's the phone?",
        ),
    ],
)
def test_a_message_for_the_faq_and_a_table_gets_both_replies(beside, message, rest):
    both, plain = say(beside, message), say(beside, rest)
    assert plain.state and (both.state, both.entities) == (plain.state, plain.entities)
    assert both.text == f"{DOGS} {plain.text}" and intents(both) == ["faq", *intents(plain)]


def test_a_part_that_nothing_answers_is_named(beside):
    turn = say(beside, "I want thai food and are you hiring?")
    assert turn.state == {"food": "Thai"} and "hiring" in turn.text
    turn = say(beside, "are pets allowed and who won the cup?")
    assert turn.ignored == ["who won the cup?"] and DOGS in turn.text
    assert say(beside, "are pets allowed and can you deliver abroad?").text == f"{DOGS} {ABROAD}"
    turn = say(beside, "I ordered thai food. Can you deliver abroad?")
    assert (turn.text, turn.state) == (ABROAD, {})


def test_a_booking_takes_its_part_of_a_message_but_not_a_yes(beside):
    chat = beside.conversation()
    chat.say("thai food in the north")
    chat.say("book a table for two tomorrow")
    read_back = chat.preview("7 pm").text
    assert chat.say("7 pm, and are pets allowed?").text == f"{DOGS} {read_back}"
    turn = chat.say("yes, but are pets allowed?")
    assert (turn.text, turn.action) == (f"{DOGS} {read_back}", None)
    assert chat.say("yes").action


@pytest.mark.parametrize(
    "message",
    [
        "take me off your mailing list",
        "I want a refund for the thai food",
        "has there been a restaurant recall",
        "whats your vat number",
    ],
)
def test_a_question_about_the_business_is_no_search(beside, message):
    turn = say(beside, message)
    assert not turn.state and not turn.entities
    assert "don't have an answer" in turn.text and "restaurants" not in turn.text
    assert say(beside, message, message, message).handoff


def test_a_wish_for_a_service_is_still_a_search(beside):
    assert say(beside, "thai food with gift wrapping").state["food"] == "Thai"


def test_a_rows_column_is_told_from_the_owners(beside_bundle, tmp_path):
    rows = [("What is your phone number?", "Ours is 0113 496 0000."), *FAQ]
    bot = mossfw.load(beside_bundle, {"faq": write(tmp_path / "own.csv", rows)})
    for message in ("what is their phone number?", "what's the phone number"):
        turn = say(bot, "thai food in the north", message)
        assert turn.entity["phone"] in turn.text
    assert say(bot, "thai food in the north", "can I have your phone number").text == rows[0][1]
    assert say(bot, "what's the phone number").text == rows[0][1]


def test_it_works_beside_decoders(encoder, faq, tmp_path):
    recipe = with_settings(Recipe(), ["epochs=1", "self_play_turns=200"])
    modules = ("nlu", "dst", "rule-policy", "templates")
    chat = mossfw.load(train(demo_with(faq), tmp_path / "run", modules, recipe)).conversation()
    state = chat.say('/inform{"food": "Thai"}').state
    for message, answer in (("cancel my order", CANCEL), ("who pays the return postage", LABEL)):
        turn = chat.say(message)
        assert turn.text.startswith(answer) and turn.state == state
    turn = chat.say("show me italian food and can I bring my dog?")
    assert DOGS in turn.text and turn.ignored == ["show me italian food"] and turn.state == state


def test_it_works_beside_records(encoder, faq, tmp_path):
    orders, access = str(EXAMPLES / "orders.csv"), Access("order_number")
    create_folder(tmp_path / "shop", orders, None, access=access, faq=faq)
    bot = mossfw.load(build(tmp_path / "shop"))
    asked_again = f"{DOGS} What is the order number?"
    assert say(bot, "where is my order?", "are pets allowed").text == asked_again
    assert "Shipped" in say(bot, "where is my order?", "are pets allowed", "10442").text
    assert say(bot, "cancel my order").text == CANCEL
    both, plain = say(bot, "where is order 10442 and are pets allowed?"), say(bot, "order 10442")
    assert both.text == f"{DOGS} {plain.text}" and both.entity == plain.entity is not None
    own = write(tmp_path / "own.csv", [*FAQ, ("When will my order arrive?", "In three days.")])
    bot = mossfw.load(tmp_path / "run", {"faq": own})
    asking = say(bot, "when will my order arrive")
    assert asking.text.startswith("In three days.") and intents(asking) == ["faq", "record_key"]
    assert intents(say(bot, "order 10442", "when will my order arrive")) == ["record"]


def test_an_edit_is_picked_up_and_a_broken_one_is_not(bundle, tmp_path, embedded, caplog):
    file = tmp_path / "live.csv"
    bot = mossfw.load(bundle, write(file, FAQ))
    write(file, [*FAQ[3:], ("Do you sell gift cards?", "From £10.")])
    assert say(bot, "Do you sell gift cards?").text == "From £10."
    assert embedded == ["Do you sell gift cards?", "From £10."]
    assert say(bot, "Are returns free?").text != LABEL
    for broken in ('question,answer\n"Open,Never\n', "question,answer\n", "a,b,c\n1,2,3\n"):
        file.write_text(broken)
        assert say(bot, "can I buy a gift voucher").text == "From £10."
    assert caplog.text.count("The FAQ stays as it was") == 3
    write(file, FAQ)
    assert say(bot, "Are returns free?").text == LABEL


def test_a_large_faq_tells_entries_apart_by_a_code(bundle, tmp_path):
    codes = [f"{letter}{number}" for letter in "KX" for number in range(100, 500)]
    rows = [(f"How do I reset the {code}?", f"Hold button {code}.") for code in codes]
    bot = mossfw.load(bundle, write(tmp_path / "large.csv", [*rows, *FAQ]))
    assert say(bot, "are pets allowed").text == DOGS
    replies = {code: say(bot, f"resetting my {code.lower()}").text for code in codes[::40]}
    assert replies == {code: f"Hold button {code}." for code in replies}
    assert intents(say(bot, "How do I reset the K999?")) == ["clarify"]


def test_a_question_with_two_answers_gets_neither(encoder, tmp_path):
    twice = write(tmp_path / "twice.csv", [*FAQ, ("can i bring my dog", "No animals, please.")])
    create_folder(tmp_path / "domain", None, None, faq=twice)
    assert "has several answers" in check_folder(tmp_path / "domain")[1][0]
    assert intents(say(mossfw.load(build(tmp_path / "domain")), "Can I bring my dog?")) == [
        "clarify"
    ]


def test_the_commands_need_no_torch_and_chat_no_hub(encoder, tmp_path):
    def run(*arguments, stdin="", without=()):
        script = f"import sys; sys.modules |= dict.fromkeys({('torch', *without)}); "
        command = [sys.executable, "-c", script + "import mossfw.cli as c; c.main()", *arguments]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "10 answers to 20 questions" in run("init", "help", "--faq", EXAMPLES / "faq.csv")
    run("train", "--domain", "help")
    run("export", "onnx")
    shutil.rmtree(tmp_path / "help")
    assert "We ship" in run("chat", stdin="overseas shipping", without=["huggingface_hub"])
    stored = (tmp_path / "exports" / "help").glob("*.json")
    assert not any(str(tmp_path) in file.read_text(encoding="utf-8") for file in stored)


def test_a_bot_without_a_faq_loads_nothing_of_it():
    script = "import mossfw, sys; mossfw.load().conversation().say('thai'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"tokenizers", "huggingface_hub", "mossfw.faq.matcher"}.isdisjoint(loaded)


def test_the_settings(encoder, faq, tmp_path, cli):
    folder = tmp_path / "domain"
    create_folder(folder, None, None, faq=faq)
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    refused = cli("train", "--domain", folder, cwd=tmp_path, env=offline, ok=False)
    assert "encoder under [faq]" in " ".join(refused.stderr.split())
    settings, own = folder / "domain.toml", '[faq]\nthreshold = 0\nencoder = "./minilm"'
    settings.write_text(settings.read_text().replace("[faq]", own))
    with pytest.raises(DataError, match=r"line \d+: there is no folder"):
        build(folder)
    (folder / "minilm").mkdir()
    (folder / "minilm" / "tokenizer.json").write_bytes(encoder["tokenizer.json"])
    with pytest.raises(DataError, match=r"has no onnx/model_quantized\.onnx"):
        build(folder)
    (folder / "minilm" / "model_quantized.onnx").write_bytes(b"cut off")
    with pytest.raises(ModelError, match="cannot load"):
        build(folder)
    (folder / "minilm" / "model_quantized.onnx").write_bytes(encoder["encoder.onnx"])
    assert intents(say(mossfw.load(build(folder)), "are you hiring")) == ["faq"]


def test_files_as_people_save_them(tmp_path):
    rows = [("Café open?", "Oui, à 9 h."), ("When", "Oui, à 9 h."), ("Price?", "1.50")]
    wanted = [Entry("Oui, à 9 h.", ("Café open?", "When")), Entry("1.50", ("Price?",))]
    book = openpyxl.Workbook()
    for row in [("Our FAQ",), (), ("Topic", "Question", "Answer"), *(("x", *r) for r in rows)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    listed = [{"questions": entry.questions, "answer": entry.answer} for entry in wanted]
    (tmp_path / "a.json").write_text(json.dumps({"faqs": listed}))
    with closing(sqlite3.connect(tmp_path / "a.db")) as database, database:
        database.execute("create table faq (q text, a text)")
        database.executemany("insert into faq values (?, ?)", rows)
    wide = [("Café open?", "When", "Oui, à 9 h."), ("Price?", "", "1.50")]
    sources = [
        *(tmp_path / name for name in ("a.xlsx", "a.json", "a.db")),
        write(tmp_path / "b.csv", rows, ("FAQ Question", "RESPONSE"), "cp1252", delimiter=";"),
        write(tmp_path / "c.tsv", rows, ("Frage", "Antwort"), "utf-16", delimiter="\t"),
        write(tmp_path / "d.csv", [r[::-1] for r in rows], ("answer", "message"), "utf-8-sig"),
        write(tmp_path / "e.csv", wide, ("Question 1", "Question 2", "Answer")),
        write(tmp_path / "f.csv", [("Café open?\nWhen\nwhen?", rows[0][1]), rows[2]]),
    ]
    assert [source for source in sources if entries_of(source) != wanted] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Are you open?,We are.\nWhere?,Here.\n", "first row must name a column 'question'"),
        ("id,name,price\n1,a,2\n", "It has: 'id', 'name', 'price'"),
        ("question,answer\nOpen?,Yes.\nWhere?,\nWhy?,So.\n", r"'Where\?' has no answer"),
        ("question,answer\nOpen?,Yes.\n,Here.\n", r"'Here\.' has no question"),
        ("question,answer\n", "has no rows"),
    ],
)
def test_a_bad_file_names_its_fault_and_writes_nothing(tmp_path, text, cause):
    (tmp_path / "faq.csv").write_text(text)
    with pytest.raises(DataError, match=cause):
        create_folder(tmp_path / "domain", None, None, faq=str(tmp_path / "faq.csv"))
    assert [file.name for file in tmp_path.iterdir()] == ["faq.csv"]


@given(st.lists(st.text("ab \"',;|\t\n`<>{}&#=1.é"), min_size=1, max_size=6))
def test_any_answer_is_read_back_as_it_was_written(tmp_path_factory, texts):
    answers = [f"{number}{text}." for number, text in enumerate(texts)]
    rows = [(f"Question {number}?", answer) for number, answer in enumerate(answers)]
    file = write(tmp_path_factory.getbasetemp() / "any.csv", rows)
    assert [entry.answer for entry in entries_of(file)] == answers
