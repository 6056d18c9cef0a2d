"""A stock system's report as a bot: its own headers, a staff's columns, and a closing total."""

import pytest

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.training.train import train

REPORT = """\
SKU,Item Description,Dept,Retail Price (inc VAT),Trade Cost,Dealer Price,Shipping Cost,\
Qty On Hand,Details,Buyer Notes
M-11,Alder Skycaster,Guitars,700,410,520,9,0,No case included.,push this
M-12,Alder Skycaster,Guitars,750,440,560,12,4,Made for beginners.,
M-13,Birch Dreadnought,Guitars,300,170,230,8,0,Hard case included.,slow mover
M-14,Cedar Parlour,Guitars,250,150,190,7,2,Small and light.,
M-15,Boomer Fifty,Amplifiers,200,110,160,15,3,Two channels.,reorder
M-16,Boomer Ten,Amplifiers,90,50,70,6,1,One channel.,
TOTAL,,,,,,,10,,
M-17,Elm Soprano,Ukuleles,60,30,45,4,5,Nylon strings.,
"""


@pytest.fixture(scope="module")
def bot(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "stock.csv").write_text(REPORT)
    create_folder(folder / "shop", [str(folder / "stock.csv")], None)
    with (folder / "shop" / "domain.toml").open("a") as file:
        file.write('[columns."Item Description".synonyms]\nSkycaster = ["skyc", "blaster"]\n')
    return mossfw.load(train(find_corpus(str(folder / "shop"), None), folder / "run"))


def test_what_the_shop_paid_and_its_own_notes_are_left_out(bot):
    hidden = set(REPORT.split("\n")[0].split(",")) - bot.domain.slot.keys()
    assert hidden == {"Trade Cost", "Dealer Price", "Buyer Notes"}


@pytest.mark.parametrize(
    ("message", "count", "said"),
    [
        ("how many products do you have", 7, "seven"),
        ("guitars in stock", 2, "Alder Skycaster"),
        ("which guitars do you have in stock?", 2, "two"),
        ("a guitar with a case", 1, "Birch Dreadnought"),
        ("amps", 2, "Boomer Fifty? It costs 200"),
        ("a blaster", 2, "Alder Skycaster"),
        ("a skycaster", 2, "Alder Skycaster"),
    ],
)
def test_a_search_finds_what_a_customer_means(bot, message, count, said):
    turn = bot.conversation().say(message)
    assert (turn.matches, turn.ignored) == (count, [])
    assert said in turn.text


def test_one_row_of_a_name_is_enough_for_a_yes(bot):
    chat = bot.conversation()
    assert chat.say("is the Alder Skycaster in stock?").text.startswith("Yes")
    assert "750" in chat.say("how much is it?").text
    assert chat.say("is the Birch Dreadnought in stock?").text.startswith("No")


def test_how_many_of_a_named_row_asks_for_its_units(bot):
    assert "is 3" in bot.conversation().say("how many Boomer Fifty are in stock").text


def test_to_stock_is_not_a_question_about_quantities(bot):
    assert "quantity" not in bot.conversation().say("what do you stock?").text
