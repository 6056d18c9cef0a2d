"""The kinds of answer: offers, lists, counts, a column's values, comparisons and checks."""

import pytest

import mossfw


def titles(turn):
    return [row["Title"] for row in turn.entities]


def test_an_offer_shows_the_search_and_what_a_customer_cares_about(say):
    text = say("products", "red jacket").text
    assert text.startswith("I found one product (color: Red; type: Jackets). How about Maverick")
    assert "costs 249" in text
    assert "1361 g" in text
    assert not any(word in text.lower() for word in ("handle", "variant", "published"))


def test_a_label_is_worded_by_its_form(say):
    assert "has 3 stars" in say("hotels", "I need a guesthouse").text
    assert "tags are mens" in say("products", "what tags does the Drift Ski have").text


def test_an_aimless_search_is_narrowed_by_a_question_with_examples(say):
    turn = say("demo", "I need a restaurant")
    assert turn.text.startswith("What type of food would you like? For example Italian")


def test_a_list_is_ordered_and_its_rows_can_be_pointed_at(say):
    listed = "the two cheapest gloves"
    assert titles(say("products", listed)) == ["Liner Glove", "Glacier Glove"]
    assert "220 g" in say("products", f"{listed} | how heavy is the second one").text
    back = say("products", f"{listed} | tell me about the second one | go back")
    assert titles(back) == ["Liner Glove", "Glacier Glove"]


def test_a_place_beyond_the_list_is_asked_about(say):
    turn = say("products", "list the skis | how much is the fifth one")
    assert turn.text == "Which product do you have in mind?"


def test_a_list_stays_in_view_when_its_cheapest_row_is_asked_for(say):
    turn = say("products", "list the gloves | which is cheapest? | compare the first and second")
    assert titles(turn) == ["Glacier Glove", "Summit Gore-Tex Glove"]


@pytest.mark.parametrize(
    ("message", "start"),
    [
        ("how many jackets do you have", "I found three products (type: Jackets)."),
        ("which brands do you carry", "For brand I have Norrfjell, Tarnwick and Ullsby."),
        ("which is cheaper, the Drift Ski or the Arrow Ski", "Arrow Ski has the lower price"),
        ("does the Maverick jacket come in black", "Yes."),
        ("does the Maverick jacket come in green", "No."),
        ("jackets under $100", "Sorry, I have no products"),
    ],
)
def test_a_question_about_the_rows_gets_its_own_kind_of_answer(say, message, start):
    assert say("products", message).text.startswith(start)


def test_a_live_table_is_answered_in_the_currency_that_it_has_now(folder_of, cli):
    work = folder_of("books").parent
    cli("train", "--domain", "domain", "--out", "run", cwd=work)
    table = work / "books.csv"
    table.write_text(table.read_text().replace("$", "€"), encoding="utf-8")
    turn = mossfw.load(work / "run", table=table).conversation().say("travel books under 5 euros")
    assert "at most €5" in turn.text
    assert "€4.40" in turn.text


@pytest.mark.parametrize("message", ["tell me more", "anything else worth knowing about it?"])
def test_more_about_a_row_takes_in_what_is_not_searched_by(say, message):
    text = say("hotels", f"Birch Lodge | {message}").text
    assert "01632 960103" in text
    assert "Parking: yes" in text


@pytest.mark.parametrize("message", ["is there another?", "another one", "a different one?"])
def test_another_is_one_more_row_and_no_list(say, message):
    assert titles(say("products", f"gloves | {message}")) == ["Summit Gore-Tex Glove"]


@pytest.mark.parametrize(
    ("messages", "name"),
    [
        ("jackets | another one | the cheaper one", "Juniper Jacket"),
        ("which is cheaper, the Maverick or the Harbour?", "Harbour Jacket"),
        ("the 3 most expensive products | which of those is lightest", "Maverick Jacket"),
    ],
)
def test_the_row_that_a_comparison_picks_comes_into_focus(say, messages, name):
    assert say("products", messages).text.startswith(name)
    assert say("products", f"{messages} | who makes it").entity["Title"] == name


def test_a_question_after_an_open_comparison_is_of_both_rows(say):
    turn = say("products", "compare the Maverick and the Harbour | how heavy are they")
    assert [row["Variant Grams"] for row in turn.entities] == [1361, 980]
    assert "980" in turn.text


def test_a_columns_values_are_not_narrowed_by_an_earlier_wish_for_it(say):
    text = say("products", "Ullsby | what brands do you carry?").text
    assert all(brand in text for brand in ("Norrfjell", "Tarnwick", "Ullsby"))


def test_a_count_and_a_superlative_are_both_served(say):
    turn = say("products", "how many gloves do you have and what's the cheapest")
    assert (turn.matches, turn.entity["Title"]) == (3, "Liner Glove")


def test_a_booking_and_a_question_are_both_served(say):
    turn = say("demo", "I'd like to reserve at Lucky Carp. What's their phone number?")
    assert turn.text == f"Its phone number is {turn.entity['phone']}. For how many people?"


@pytest.mark.parametrize("message", ["find me a restaurant", "I wnat a restaurant"])
def test_a_request_for_the_tables_own_noun_starts_a_search(say, message):
    assert say("demo", message).system_act[0]["intent"] == "request"


@pytest.mark.parametrize(
    ("messages", "names"),
    [
        ("list the gloves by price, high to low", ["Summit", "Glacier", "Liner"]),
        ("list the gloves from most to least expensive", ["Summit", "Glacier", "Liner"]),
        ("gloves sorted by price", ["Liner", "Glacier", "Summit"]),
        ("the second cheapest glove", ["Liner", "Glacier"]),
        ("list the gloves | 2", ["Summit"]),
        (
            "which is cheaper, the Maverick or the Harbour? | how much is the other one",
            ["Maverick"],
        ),
        ("list neither red nor black gloves", ["Liner"]),
        ("list beanies under 19 pounds 50", ["Red"]),
    ],
)
def test_the_rows_come_in_the_order_that_was_asked_for(say, messages, names):
    assert [row["Title"].split()[0] for row in say("products", messages).entities] == names


def test_a_place_that_is_ruled_out_is_not_chosen(say):
    turn = say("products", "list the gloves | anything but the first one")
    assert (turn.ignored, turn.entities) == (["but the first"], [])


@pytest.mark.parametrize(
    ("messages", "start"),
    [
        ("list the gloves | are they all black?", "No. Liner Glove ("),
        ("list the gloves | are they all under 100?", "Yes. "),
        ("compare the Drift and the Arrow | are both made by Ullsby?", "No. Arrow Ski ("),
    ],
)
def test_a_question_about_all_the_rows_tests_each(say, messages, start):
    assert say("products", messages).text.startswith(start)


def test_to_compare_asks_for_no_column_that_is_called_so(say):
    turn = say("tents", "list them | compare them")
    assert turn.requests == []
    assert "price: 259" in turn.text


@pytest.mark.parametrize(("place", "verdict"), [("first", "Yes."), ("second", "No.")])
def test_a_place_in_a_list_is_no_amount_of_stock(say, place, verdict):
    assert say("tents", f"list them | is the {place} one in stock?").text.startswith(verdict)


@pytest.mark.parametrize(
    ("question", "requests"),
    [
        ("i'm curious about the area and rating", {"area", "rating"}),
        ("what is the area, rating and phone?", {"area", "rating", "phone"}),
        ("i'd like to know the kind and address", {"food", "address"}),
    ],
)
def test_each_of_several_columns_is_asked_for(say, question, requests):
    assert set(say("demo", f"somewhere cheap | {question}").requests) == requests
