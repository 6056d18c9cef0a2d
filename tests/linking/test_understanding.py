"""What a bot makes of customers' words, on tables that nobody prepared."""

import pytest
from hypothesis import given
from hypothesis import strategies as st


@pytest.fixture(scope="session")
def found(bot_of, say):
    """The names of all the rows that the last message's search finds."""

    def run(table, messages):
        turn = say(table, messages)
        knowledge = bot_of(table).knowledge.current()
        column = knowledge.domain.name_slot[table].column
        assert not turn.ignored
        return {row[column] for row in knowledge.tables[table].filter(turn.state)}

    return run


@pytest.mark.parametrize(
    ("table", "messages", "rows"),
    [
        ("cars", "toyota innova", {"Toyota Innova 2.5 VX", "Toyota Innova Crysta 2.7"}),
        ("cars", "honda with under 40k kms", {"Honda City VX"}),
        ("cars", "diesel | under 5 lakh", {"Toyota Etios GD", "Honda Amaze S"}),
        ("products", "red jacket", {"Maverick Jacket"}),
        ("products", "waterproof gloves", {"Glacier Glove"}),
        ("products", "gore-tex gloves", {"Summit Gore-Tex Glove"}),
        ("products", "a non-Norrfjell ski", {"Drift Ski"}),
        ("products", "black gloves | what about skis", {"Drift Ski", "Arrow Ski"}),
        ("books", "crime books published after 2010", {"The Ferry Murders"}),
        ("plants", "pet friendly climbers", {"Passion Flower"}),
        ("plants", "pet safe trees", {"Crab Apple"}),
        ("plants", "trees that are toxic to pets", {"Laburnum"}),
        ("plants", "trees that are not toxic to pets", {"Crab Apple"}),
        ("products", "a beanie, nothing in wool", set()),
        ("snacks", "fat free snacks", {"Oat Thins", "Rice Cakes"}),
        ("snacks", "no fat, under 250", {"Rice Cakes"}),
        ("snacks", "at least 4 stars", {"Oat Thins", "Nut Brittle"}),
        ("books", "isbn 9780000000026", {"Maps of Rain"}),
        ("trains", "from Cambridge after 09:15", {"TR105"}),
    ],
)
def test_a_search_finds_the_rows_that_were_meant(found, table, messages, rows):
    assert found(table, messages) == rows


@pytest.mark.parametrize(
    ("table", "messages", "state"),
    [
        ("cars", "less than 50000 km driven", {"km_driven": {"max": 50000}}),
        ("products", "under two hundred dollars", {"Variant Price": {"max": 200}}),
        ("products", "under 19 dollars 50 cents", {"Variant Price": {"max": 19.5}}),
        ("products", "under 19 dollars and 50 cents", {"Variant Price": {"max": 19.5}}),
        (
            "products",
            "a jacket for my wife for our anniversary",
            {"Type": "Jackets", "Tags": "womens"},
        ),
        ("attractions", "I want a museum.", {"type": "museum"}),
        ("attractions", "Can you find a park in the north?", {"type": "park", "area": "north"}),
        ("hotels", "I need a guesthouse", {"type": "guesthouse"}),
        ("hotels", "needs wifi but doesn't need parking", {"wifi": "yes"}),
        ("hotels", "one that does not have parking", {"parking": "no"}),
        ("hotels", "hit me with anything over 100", {"price per night": {"min": 100}}),
        ("hotels", "nothing over 100", {"price per night": {"max": 100}}),
        (
            "hotels",
            "the cheapest 4 star one",
            {"price per night": {"pick": "lowest"}, "stars": "4"},
        ),
        ("hotels", "4 plus stars", {"stars": {"min": 4}}),
        (
            "hotels",
            "the price should be as low as possible",
            {"price per night": {"pick": "lowest"}},
        ),
        ("hotels", "in the north | a new search please, in the south", {"area": "south"}),
        ("trains", "from Leeds to Paris", {"departure": "Leeds", "destination": "Paris"}),
        ("trains", "out of Cambridge", {"departure": "Cambridge"}),
        ("demo", "a 4 star restaurant", {"rating": {"min": 4}}),
        ("demo", "something that is not thai", {"food": {"not": ["Thai"]}}),
        ("demo", "so there are no thai restaurants?", {"food": "Thai"}),
        ("hotels", "wifi please | no wifi needed", {}),
        ("demo", "any area but north", {"area": {"not": ["north"]}}),
        ("hotels", "under 90 | money is no object", {}),
        ("pumps", "lowest nominal power", {"nominal_power": {"pick": "lowest"}}),
        ("demo", "neither thai nor indian", {"food": {"not": ["Thai", "Indian"]}}),
        ("demo", "thai in the north | clear the area", {"food": "Thai"}),
        ("demo", "thai in the north | any area will do", {"food": "Thai", "area": "dontcare"}),
        ("demo", "I need a restaurant | ok", {}),
    ],
)
def test_the_state_is_what_was_asked_for(say, table, messages, state):
    turn = say(table, messages)
    assert (turn.state, turn.ignored) == (state, [])


@pytest.mark.parametrize(
    "message",
    [
        "my order number is 48213",
        "book a taxi",
        "how do I learn Spanish",
        "my email is thai.north@example.com",
        "zxcv",
    ],
)
def test_a_stray_value_sets_nothing(say, message):
    turn = say("demo", message)
    assert turn.state == {}
    assert turn.entity is None
    assert turn.text.startswith("Sorry")


@pytest.mark.parametrize(
    ("table", "messages", "answer"),
    [
        ("products", "how much is the Maverick jacket", "It costs 249."),
        ("products", "how heavy is the Maverick jacket", "1361 g"),
        ("products", "Juniper Jacket | how much would that set me back", "It costs 179."),
        ("books", "who wrote Maps of Rain", "Odile Marchetti"),
        ("books", "how much is Maps of Rain", "$4.40."),
        ("books", "when was The Salt Orchard published", "18 February 1997."),
        ("plants", "catmint | I wonder what the price is. is it toxic to pets?", "£9"),
        ("cars", "diesel | oh, Honda City VX", "Honda City VX"),
        ("cars", "how much is the Maruti Swift 12", "560,000"),
        ("cars", "how much is the Maruti Swift 12S", "610,000"),
        ("plants", "is foxglove toxic to pets?", "Yes. Here is what I have on Foxglove."),
        ("plants", "is catmint safe for pets?", "Yes. Here is what I have on Catmint."),
        ("plants", "compare the wisteria and the foxglove | which is taller?", "Wisteria has"),
        ("plants", "how much is the wisteria | compare it with the foxglove", "Wisteria (price"),
        ("plants books", "crime ones | how much is the wisteria?", "£33"),
        ("plants books", "a tree | show me books", "Maps of Rain"),
        ("hotels", "phone of cafe rose rooms", "01632 960105"),
        ("demo", "thai food | address of Olive & Oar", "61 Cindermill Street"),
        ("demo", "thai food | phone for netmenders", "01632 960754"),
        ("demo", "how much is a meal at Olive and Oar", "cheap price range"),
    ],
)
def test_a_question_is_answered_from_the_row_and_column_that_it_names(say, table, messages, answer):
    turn = say(table, messages)
    assert answer in turn.text
    assert not turn.ignored


def test_a_question_beside_a_superlative_does_not_order_the_rows(say):
    turn = say("products", "the most expensive jacket, and tell me its weight")
    assert turn.state["Variant Price"] == {"pick": "highest"}
    assert "1361 g" in turn.text


def test_an_unknown_name_is_not_answered_for_another_row(say):
    turn = say("demo", "thai food | phone for the Golden Walrus")
    assert turn.ignored == ["Golden Walrus"]
    assert "Golden Walrus" in turn.text
    assert "01632" not in turn.text


@pytest.mark.parametrize(
    ("message", "word"),
    [("jackets on sale", "sale"), ("any deals on skis", "deals"), ("total price of skis", "total")],
)
def test_what_no_column_holds_is_not_passed_over(say, message, word):
    assert say("products", message).ignored == [word]


def test_a_superlative_is_not_blamed_when_nothing_fits(say):
    text = say("products", "the lightest gloves | under $1").text
    assert text.startswith("Sorry")
    assert "lowest" not in text


def test_a_word_that_was_not_used_is_named_and_lowers_the_confidence(say):
    doubtful, clear = say("products", "Salomon skis"), say("products", "Ullsby skis")
    assert (doubtful.state, doubtful.ignored) == ({"Type": "Skis"}, ["Salomon"])
    assert doubtful.text.startswith("I left out “Salomon”")
    assert doubtful.confidence < 0.7 < clear.confidence


@pytest.mark.parametrize(
    "code", ["11f645d310474b289cdea609e1e515fd", "25686514-b522-4108-9584-15b02ee98b6f"]
)
def test_a_pasted_code_is_one_unknown_word(say, code):
    turn = say("demo", f"something cheap {code}")
    assert (turn.state, turn.ignored) == ({"pricerange": "cheap"}, [code])


def test_rows_of_one_name_are_told_apart(say):
    assert "01632 960107" in say("hotels", "what is the phone of Fallow Oaks in the south").text
    assert "01632 960106" in say("hotels", "phone number for the Fallow Oaks in the east").text
    assert "01632 960107" in say("hotels", "phone of the Fallow Oaks that costs over 82").text
    text = say("hotels", "what is the phone of Fallow Oaks").text
    assert "more than one of that name" in text
    assert "east" in text


def test_a_value_of_two_columns_is_asked_about(say):
    asked = say("trains", "Leeds")
    assert asked.state == {}
    assert asked.text == "Do you mean departure Leeds or destination Leeds?"
    assert say("trains", "Leeds | the destination").state == {"destination": "Leeds"}


@pytest.mark.parametrize("message", ["highest eer", "eer above 3.55"])
def test_a_word_of_two_headers_is_asked_about(say, message):
    turn = say("pumps", message)
    assert turn.state == {}
    assert turn.text.startswith("Do you mean")


def test_a_sum_in_another_currency_is_not_taken_for_the_tables(say):
    turn = say("books", "under 10 euros")
    assert turn.state == {}
    assert "can't convert €" in turn.text


def test_a_party_size_is_not_taken_for_the_rating_searched_by(say):
    turn = say("demo", "italian over 4 stars | book a table for 4 tomorrow at 7pm")
    assert (turn.state["people"], turn.state["rating"]["min"]) == ("4", 4)


@given(
    st.integers(5, 999),
    st.sampled_from(["under ${}", "no more than {} dollars", "up to {} bucks", "max ${}.00"]),
)
def test_a_budget_is_a_bound_on_the_price(say, number, form):
    assert say("books", form.format(number)).state["price"]["max"] == number


WORDS = "not any red jacket the cheapest 3 $ 4.5 k - , ? and or under second it Maverick how much \
of to as possible non 09:15 1990s list compare ’ é 中 @"


@given(
    st.sampled_from(["products", "trains", "demo"]),
    st.lists(
        st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=9), max_size=3
    ),
)
def test_any_words_get_a_reply_and_a_state_of_the_tables_slots(bot_of, table, messages):
    bot = bot_of(table)
    conversation = bot.conversation()
    for words in messages:
        turn = conversation.say(" ".join(words))
        assert turn.text
        assert 0 <= turn.confidence <= 1
        assert turn.state.keys() <= bot.domain.slot.keys()
