"""Which cards and buttons a reply gets."""

import csv
import json

import pytest

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.serving.buttons import buttons_of
from mossfw.serving.cards import cards_of
from mossfw.serving.widget import script_of
from mossfw.testing import train_briefly

LINKED = ["linker", "tracker", "answers", "rule-policy", "templates"]
LINKS = {
    "Quill": ("https://example.com/q?a=1", "https://example.com/q?a=1"),
    "Nib": ("HTTP://example.com/n", "HTTP://example.com/n"),
    "Dart": ("example.com/d", "https://example.com/d"),
    "Reed": ("/pens/reed", "/pens/reed"),
    "Plume": ("javascript:alert('https://example.com')", None),
    "Stylo": ("data:text/html,hello", None),
    "Biro": ("//example.com/b", None),
    "Felt": ("ask in store", None),
}


@pytest.fixture(scope="module")
def pens(tmp_path_factory):
    folder, colours = tmp_path_factory.mktemp("pens"), ["red", "blue", "green"]
    rows = [
        [name, colours[n % 3], colours[n // 3], f"${n}.50", link, f"https://example.com/{n}.png"]
        for n, (name, (link, _)) in enumerate(LINKS.items(), 1)
    ]
    with (folder / "pens.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["name", "ink", "barrel", "price", "url", "photo"], *rows])
    create_folder(folder / "pens", str(folder / "pens.csv"), None)
    return mossfw.load(train_briefly(folder, LINKED, domain=str(folder / "pens")))


def shown(bot, *texts):
    """The last turn, with its cards and its buttons."""
    chat = bot.conversation()
    *_, turn = (chat.say(text).to_dict() for text in texts)
    return turn, cards_of(turn, bot.knowledge.latest), buttons_of(turn, bot.knowledge.latest)


def test_a_card_has_the_picture_and_a_link_to_the_web_only(pens):
    _, cards, _ = shown(pens, "list all the pens")
    assert {card.name: card.link for card in cards} == {n: link for n, (_, link) in LINKS.items()}
    assert (cards[0].price, cards[0].picture) == ("$1.50", "https://example.com/1.png")
    assert dict(cards[0].details) == {"ink": "blue", "barrel": "red"}


@pytest.mark.parametrize(
    ("text", "count"),
    [("what is its price?", 0), ("thanks", 0), ('/request{"photo": null}', 1), ("another one", 1)],
)
def test_a_row_that_merely_stays_in_focus_gets_no_card_again(pens, text, count):
    assert len(shown(pens, "a pen with blue ink", text)[1]) == count


def test_each_reading_is_a_button_that_means_it(pens):
    _, _, buttons = shown(pens, "a red one")
    states = {b.label: shown(pens, "a red one", b.text)[0]["state"] for b in buttons}
    assert states == {"Ink: red": {"ink": "red"}, "Barrel: red": {"barrel": "red"}}


@pytest.mark.parametrize(
    "question", ["find me a restaurant", "expensive korean food in the east with delivery"]
)
def test_every_value_that_is_offered_finds_a_row(bot, question):
    turn, _, buttons = shown(bot, question)
    assert turn["entity"] is None
    assert buttons
    for button in buttons:
        answered, cards, _ = shown(bot, question, button.text)
        assert button.label.lower() in str(answered["state"]).lower()
        assert cards


def test_a_neural_bots_question_and_read_back_get_buttons_too(neural, booking):
    bot = mossfw.load(neural)
    _, _, (yes, no) = shown(bot, *booking)
    assert shown(bot, *booking, yes.text)[0]["action"]["result"]
    assert shown(bot, *booking, no.text)[0]["action"] is None
    turn, _, buttons = shown(bot, '/inform{"food": "italian"}')
    asked = turn["system_act"][-1]["slot"]
    assert asked in shown(bot, '/inform{"food": "italian"}', buttons[0].text)[0]["state"]


def test_what_only_the_user_knows_gets_no_button(bot, booking):
    turn, _, buttons = shown(bot, booking[0], "book it")
    assert (turn["system_act"], buttons) == ([{"intent": "request", "slot": "people"}], [])


def test_a_bot_of_records_alone_opens_with_what_it_can_do_and_shows_no_card(tmp_path):
    (tmp_path / "orders.csv").write_text("order,status\n10441,packed\n10442,shipped\n")
    settings = '[tables.orders]\nsource = "orders.csv"\nkey = "order"\n[columns.status]\n'
    (tmp_path / "domain.toml").write_text(settings)
    bot = mossfw.load(train_briefly(tmp_path, LINKED, domain=str(tmp_path)))
    assert f'"greeting": {json.dumps(shown(bot, "help")[0]["text"])}' in script_of(bot).decode()
    turn, cards, buttons = shown(bot, "where is order 10442?")
    assert ("shipped" in turn["text"], cards, buttons) == (True, [], [])
