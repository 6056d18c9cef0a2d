"""Everyday ways to ask, of small model-written tables."""

import pytest

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.training.train import train

TABLES = {
    "furniture": """\
name,type,price,price_cents,price_label,old_price,internal_width_cm,internal_ref,doors,available,\
sold,level,rating,delivered,item_location,description
Larch Shelf,Shelf,120,12000,120 each,SR 150,70,a,0,3,41,Beginner,4.1,yes,Ghent,Four boards.
Larch Cabinet,Cabinet,480,48000,480 each,No old price,88,b,2,0,12,Expert,4.8,no,Lille,Glass.
Poplar Shelf,Shelf,95,9500,95 each,SR 110,55,a,0,9,230,Beginner,3.9,yes,Ghent,Three boards.
Poplar Cabinet,Cabinet,350,35000,350 each,No old price,64,b,3,2,7,Expert,4.4,yes,Lille,Two locks.
Excel Desk,Desk,610,61000,610 each,SR 700,110,c,1,5,88,Expert,4.0,no,Ghent,A drawer and a tray.
Studio Desk 5,Desk,290,29000,290 each,No old price,95,c,2,1,19,Beginner,4.6,yes,Lille,Trestles.
K20 Stool,Stool,45,4500,45 each,No old price,30,d,0,14,64,Beginner,4.2,yes,Ghent,Three legs.
""",
    "lodges": """\
name,county,owner,class,water,board,price,area,bed,walk_minutes
Alder Lodge,Kent,Kent County Trust,4 Star Lodge,Non-potable,Half,210000,900,3,10
Birch Lodge,Kent,Fenwick Estates,3 Star Lodge,Tap,Full,280000,1400,2,25
Rocket House,Devon,Fenwick Estates,4 Star Lodge,Tap,Half,340000,1100,4,5
Dell Cabin,Devon,Moor Holdings,2 Star Lodge,Well,None,95000,500,1,40
Elm Barn,Kent,Moor Holdings,3 Star Lodge,Well,Full,420000,2100,3,15
""",
    "townbaths": """\
Location,Address,Phone,lanes,slides,depth,deposit,Entry fee,fares,Requires booking,Has booking app,\
shade,safety,notes
Alder Park Lido,12 Quay St,555-0101,4,2,7,20,40,3,yes,no,Low,Safety Grade A,2 lanes are roped off
Birch Road Baths,7 Birch Hill Rd,555-0102,6,1,9,25,45,4,no,yes,High,Safety Grade B,Heated
Cedar Green Centre,90 Mill Lane,555-0103,4,1,12,30,60,9,no,yes,Low,Safety Grade A,Two lanes shut
Dell Park Baths,3 Dell Way,555-0104,8,3,3,15,55,6,yes,no,Medium,Safety Grade C,Heated
Elm Square Lido,41 High St,555-0105,6,2,8,10,70,5,yes,yes,High,Safety Grade B,Salt water
""",
    "fees_2024": """\
name,state,state_code,course length,class size,budget,site,condition,warning,out of state students
Aldous College,Ohio,OH,2 Year,20-45,$900 - $1500,"Old Town, Dayton",New,Y,310
Brindlewick College,Ohio,OH,4 Year,Up to 300,$400 - $2100,Old Town,Used,N,420
Brindlewick Arts College,Utah,UT,4 Year,60-80,$2500 - $4000,"Hillside, Provo",Used,N,530
Corvane College,Iowa,IA,2 Year,10-25,$1200 - $1300,"Lakeview, Ames",New,N,640
Dunmarrow Institute,Utah,UT,4 Year,90-120,$3000 - $3500,"Old Town, Ogden",Used,Y,750
""",
    "products": """\
Handle,Title,Vendor,Type,Option1 Name,Option1 Value,Variant Grams,Variant Price,\
Variant Compare At Price
a,Heron Kettlebell,Ironmoor,Kettlebells,Weight,8 kg,8000,30,
a,,,,,12 kg,12000,36,42
b,Egret Kettlebell,Ironmoor,Kettlebells,Weight,16 kg,16000,50,50
c,Plover Mat,Softfen,Mats,Color,Blue,900,20,25
d,Dunlin Mat,Softfen,Mats,Color,Grey,1100,24,
e,Snipe Rope,Softfen,Ropes,Color,Red,200,9,
""",
}


@pytest.fixture(scope="module")
def bots(tmp_path_factory):
    made = {}
    for name, table in TABLES.items():
        folder = tmp_path_factory.mktemp(name)
        (folder / f"{name}.csv").write_text(table)
        create_folder(folder / "shop", [str(folder / f"{name}.csv")], None)
        made[name] = mossfw.load(train(find_corpus(str(folder / "shop"), None), folder / "run"))
    return made


def last(bot, messages):
    conversation = bot.conversation()
    return [conversation.say(text) for text in messages.split(" | ")][-1]


def test_a_restated_price_is_left_out_and_an_internal_width_is_not(bots):
    domain = bots["furniture"].domain
    hidden = set(TABLES["furniture"].split("\n")[0].split(",")) - domain.slot.keys()
    assert hidden == {"price_cents", "price_label", "internal_ref"}
    assert domain.slot["old_price"].kind == "number"


@pytest.mark.parametrize(
    ("messages", "count", "said"),
    [
        ("shelves", 2, "two furniture items"),
        ("under 100 riyals", 2, "at most 100"),
        ("beginner friendly", 4, "Beginner"),
        ("i want somthing under 100", 2, "at most 100"),
        ("excel", 1, "Excel Desk"),
        ("k20 for my hallway, no rush", 1, "K20 Stool"),
        ("with 2 doors | hmm actually make that 3", 1, "Poplar Cabinet"),
        ("what can't I get delivered", 2, "delivered: no"),
        ("which one sells the most", 7, "Poplar Shelf"),
        ("the most popular one", 7, "Poplar Shelf"),
    ],
)
def test_a_search_uses_all_of_its_words(bots, messages, count, said):
    turn = last(bots["furniture"], messages)
    assert (turn.matches, turn.ignored) == (count, [])
    assert said in turn.text


@pytest.mark.parametrize(
    ("messages", "said", "unsaid"),
    [
        ("what's in the Poplar Cabinet?", "reads “Two locks”", "350"),
        ("how much is the Excel Desk | where does it ship from", "Ghent", "610"),
        ("how much is the Excel Desk | how many of those have sold", "88", "found"),
        ("how much is the Larch Cabinet | is it in stock", "No.", "Yes"),
        ("cabinets | how much is the poplar one", "350", "95"),
    ],
)
def test_a_question_gets_its_own_column(bots, messages, said, unsaid):
    text = last(bots["furniture"], messages).text
    assert said in text
    assert unsaid not in text


@pytest.mark.parametrize(
    ("messages", "count", "said"),
    [
        ("lodges in Kent county", 3, "county: Kent"),
        ("a four star lodge", 2, "4 Star Lodge"),
        ("under 100k | what about under 250", 2, "250,000"),
        ("the biggest one", 5, "area is 2100"),
        ("what kinds of water do you have", 5, "Tap"),
        ("with potable water", 0, "no lodges"),
    ],
)
def test_a_value_is_found_as_people_say_it(bots, messages, count, said):
    turn = last(bots["lodges"], messages)
    assert (turn.matches, turn.ignored) == (count, [])
    assert said in turn.text


def test_a_real_word_is_no_slip_for_one_in_the_table(bots):
    assert last(bots["lodges"], "got any rackets?").ignored == ["rackets"]


def test_a_number_after_no_is_part_of_a_name(bots):
    turn = last(bots["furniture"], "bauhaus no 5 for my wife")
    assert not turn.state
    assert "bauhaus" in turn.ignored[0]


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ("list what is on sale", {"Heron Kettlebell", "Plover Mat"}),
        ("any discounted mats?", {"Plover Mat"}),
        ("kettlebells that are not on sale", {"Egret Kettlebell"}),
    ],
)
def test_a_product_is_on_sale_if_a_variant_costs_less_than_it_did(bots, message, names):
    assert {row["Title"] for row in last(bots["products"], message).entities} == names


def test_on_sale_can_be_asked_of_the_row_in_view(bots):
    turn = last(bots["products"], "how much is the Dunlin Mat | is that one on sale?")
    assert turn.text.startswith("No.")


def test_a_plural_asks_for_the_variants(bots):
    text = last(bots["products"], "what weights does the Heron Kettlebell come in").text
    assert "8 kg and 12 kg" in text


def test_a_run_together_file_name_and_a_location_name_the_rows(bots):
    turn = last(bots["townbaths"], "baths with 8 lanes")
    assert turn.text.startswith("I found one bath (lanes: 8). How about Dell Park Baths?")


@pytest.mark.parametrize(
    ("messages", "state"),
    [
        ("one that doesn't need a booking", {"Requires booking": "no"}),
        ("with lots of shade", {"shade": "High"}),
        ("one that doesn't have much shade", {"shade": "Low"}),
        ("4 lanes 2 slides", {"lanes": "4", "slides": "2"}),
        ("anything with a depth of 9", {"depth": "9"}),
        ("depth at least 4 | but no more than 8", {"depth": {"min": 4, "max": 8}}),
        ("a daily rate of 5", {"fares": {"max": 5}}),
        ("a family of 4", {}),
        ("4 lanes and deeper than 8", {"lanes": "4", "depth": {"min": 8, "not": ["8"]}}),
        ("at most 22 dollars", {"Entry fee": {"max": 22}}),
        ("low shade please, high isn't for me", {"shade": "Low"}),
    ],
)
def test_a_wish_goes_to_its_column(bots, messages, state):
    assert last(bots["townbaths"], messages).state == state


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("I lost a ring at Elm Square Lido, how do I phone them", "555-0105"),
        ("what is the fee for entry at Alder Park Lido", "40"),
        ("does Alder Park Lido have a lot of shade?", "No."),
    ],
)
def test_a_question_names_its_column_loosely(bots, message, said):
    assert said in last(bots["townbaths"], message).text


@pytest.mark.parametrize(
    ("messages", "initials"),
    [
        ("a class size of at least 100", "BD"),
        ("a 4 year college", "BBD"),
        ("colleges in Old Town", "ABD"),
        ("anything in new condition", "AC"),
        ("leave out any with a warning", "BBC"),
        ("colleges in UT | how about Ohio instead", "AB"),
        ("what brindlewick do you have under 3000 dollars", "BB"),
        ("corvane under 100 dollars | ok what about under 2000", "C"),
    ],
)
def test_a_search_finds_the_rows_that_a_reader_would(bots, messages, initials):
    turn = last(bots["fees_2024"], f"{messages} | list them")
    assert "".join(sorted(row["name"][0] for row in turn.entities)) == initials


@pytest.mark.parametrize(
    ("messages", "said"),
    [
        ("the cheapest one", "Brindlewick College"),
        ("tell me about Corvane College | and the out of state students", "640"),
        ("good evening, which Brindlewick colleges do you offer?", "two colleges"),
        ("Good afternoon. Which Brindlewick colleges do you sell?", "Brindlewick College"),
        ("the cheapest one | is a 4 year course available there?", "Yes."),
    ],
)
def test_a_reply_tells_what_was_meant(bots, messages, said):
    assert said in last(bots["fees_2024"], messages).text


@pytest.mark.parametrize(
    ("message", "ignored"),
    [
        ("in tulsa with a class size over 50", ["tulsa"]),
        ("I live in tulsa and want a 4 year college", []),
        ("a college with a dropout rate of 4", ["dropout rate of 4"]),
        ("a college for 4 people", ["4 people"]),
    ],
)
def test_a_place_or_a_column_that_the_table_lacks_is_named(bots, message, ignored):
    assert last(bots["fees_2024"], message).ignored == ignored


@pytest.mark.parametrize(
    ("table", "message", "state", "ignored"),
    [
        ("furniture", "for my 5 year old", {}, []),
        ("furniture", "with a 5 year warranty", {}, ["5 year warranty"]),
        ("furniture", "anything from 2019", {}, ["from 2019"]),
        ("furniture", "2 sets of shelves", {"type": "Shelf"}, []),
        ("lodges", "within 3 miles of me", {}, ["3 miles"]),
        ("lodges", "2 lodges in Kent", {"county": "Kent"}, []),
        ("lodges", "with 4 usb sockets", {}, ["4 usb"]),
    ],
)
def test_a_number_of_something_else_bounds_no_column(bots, table, message, state, ignored):
    turn = last(bots[table], message)
    assert turn.state == state
    assert turn.ignored[:1] == ignored


@pytest.mark.parametrize(
    ("table", "message", "state"),
    [
        ("furniture", "replacing my old shelf with a cabinet", {"type": "Cabinet"}),
        ("furniture", "I used to have a desk, now I want a stool", {"type": "Stool"}),
        ("furniture", "I'm going to buy a desk or a stool", {"type": ["Desk", "Stool"]}),
        ("lodges", "we usually stay in Kent but want to try Devon", {"county": "Devon"}),
        ("lodges", "our last lodge was in Devon, something under 300k", {"price": {"max": 300000}}),
        ("lodges", "it doesn't have to be Kent", {}),
        ("townbaths", "not high shade", {"shade": {"not": ["High"]}}),
    ],
)
def test_what_a_user_had_is_no_wish(bots, table, message, state):
    assert last(bots[table], message).state == state


@pytest.mark.parametrize(
    ("question", "ignored", "unsaid"),
    [
        ("how much is shipping", "shipping", "610"),
        ("how much is the assembly?", "assembly", "610"),
        ("how many pages", "how many pages", "88"),
    ],
)
def test_a_question_about_something_else_is_not_answered_of_the_row(
    bots, question, ignored, unsaid
):
    turn = last(bots["furniture"], f"tell me about the Excel Desk | {question}")
    assert turn.ignored == [ignored]
    assert unsaid not in turn.text


def test_a_guess_at_who_is_meant_names_the_word(bots):
    turn = last(bots["products"], "tell me about the Plover Mat | who imports it")
    assert turn.ignored == ["imports"]


def test_a_town_replaces_a_county_that_it_is_not_in(tmp_path):
    (table := tmp_path / "fairs.csv").write_text(
        "name,city,county,date,stalls,seats\n"
        "Hop Fair,Dover,Kent,2031-05-02,20,400\nWool Fair,Deal,Kent,2031-06-03,30,500\n"
        "Cider Fair,Exeter,Devon,2031-07-04,25,450\nFish Fair,Exeter,Devon,2031-08-05,35,600\n"
    )
    create_folder(tmp_path / "fairs", [str(table)], None)
    bot = mossfw.load(train(find_corpus(str(tmp_path / "fairs"), None), tmp_path / "run"))
    assert last(bot, "fairs in Kent | ok try Exeter").state == {"city": "Exeter"}
    assert last(bot, "fairs in Devon | only in Exeter").matches == 2
    assert "Dover" in last(bot, "where is the Hop Fair held").text
