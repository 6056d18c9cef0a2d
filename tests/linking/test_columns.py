"""What a bot takes each column for, where the header alone would mislead."""

import pytest
from attrs import evolve

import mossfw
from mossfw.authoring.sources import find_corpus
from mossfw.runtime.stored import read_stored, writing
from mossfw.training.train import train


@pytest.mark.parametrize(
    ("table", "message", "state"),
    [
        ("funds", "best 5 year return", {"returns_5yr": {"pick": "highest"}}),
        ("funds", "1 year returns above 7", {"returns_1yr": {"min": 7}}),
        ("funds", "value for money score of at least 9", {"valueformoney": {"min": 9}}),
        ("funds", "funds in mining", {"Sector": "Mining"}),
        ("headphones", "under 2000", {"Selling_Price": {"max": 2000}}),
        ("headphones", "on ear", {"Form": "On Ear"}),
        ("headphones", "older than 2017", {"Year": {"max": 2017}}),
        ("headphones", "no older than 2020", {"Year": {"min": 2020}}),
        ("headphones", "most ratings", {"Total ratings": {"pick": "highest"}}),
        ("headphones", "something other than Oriel", {"Brand": {"not": ["Oriel"]}}),
        (
            "headphones",
            "had trouble with Oriel, so anything but that",
            {"Brand": {"not": ["Oriel"]}},
        ),
        ("headphones", "over 5000 | 2000 then", {"Selling_Price": {"min": 2000}}),
        ("diamonds", "ideal cut over 1 carat", {"cut": "Ideal", "carat": {"min": 1, "not": ["1"]}}),
        ("demo", "no, I said one without delivery", {"delivery": "no"}),
        ("demo", "any food except Italian", {"food": {"not": ["Italian"]}}),
    ],
)
def test_a_wish_goes_to_the_column_that_was_meant(say, table, message, state):
    turn = say(table, message)
    assert (turn.state, turn.ignored) == (state, [])


def test_numbered_columns_are_one_list_and_na_in_several_is_a_blank(bot_of):
    rows = bot_of("funds").knowledge.current().tables["funds"].rows
    assert [row["Sector"] for row in rows[:3]] == [
        ["Energy", "Shipping"],
        ["Mining", "Energy"],
        ["Shipping"],
    ]
    assert rows[4]["Country"] is None
    assert "Sector 1" not in rows[0]


def test_a_column_is_called_by_its_own_header(say):
    assert "(country: Chile)" in say("funds", "funds from Chile").text


def test_a_column_of_a_few_kinds_is_no_name(bot_of, say):
    assert not bot_of("diamonds").domain.name_slot
    turn = say("diamonds", "the 2 cheapest ideal diamonds | the second one | how much is it")
    assert turn.text == "It costs 2400."


def test_a_title_has_keywords_in_any_order_and_without_the_tables_noun(say):
    assert say("headphones", "wired studio headphones").matches == 2


def test_what_the_shop_does_not_sell_is_named(say):
    turn = say("products", "do you sell watches")
    assert (turn.ignored, turn.entities) == (["watches"], [])


def test_a_superlative_of_no_column_orders_nothing(say):
    turn = say("hotels", "the busiest with 4 stars")
    assert (turn.state, turn.ignored) == ({"stars": "4"}, ["busiest"])


@pytest.mark.parametrize("message", ["sizes 'S', 'M'", "PAUL 'S", "cents an hour", "1 " * 999])
def test_odd_messages_are_admitted_not_to_be_understood(say, message):
    turn = say("products", message)
    assert turn.ignored or turn.system_act == [{"intent": "clarify"}]


def test_a_model_that_was_stored_with_fewer_word_lists_opens(folder_of):
    run = folder_of("cars").parent / "run"
    train(find_corpus(str(run.parent / "domain"), None), run)
    stored = read_stored(run)
    with writing(run, evolve(stored, language=stored.language | {"linking": {"words": {}}})):
        pass
    assert mossfw.load(run).conversation().say("anything but Toyota under 5 lakh").matches == 1


def test_a_loose_word_that_leaves_no_row_is_named_and_the_rest_is_counted(say):
    turn = say("products", "how many skis have a bobble")
    assert (turn.matches, turn.ignored) == (2, ["bobble"])


def test_a_column_whose_header_has_no_word_can_be_listed(tmp_path):
    (tmp_path / "woods.csv").write_text("name,%\nOak,4\nAsh,7\n")
    columns = '[columns.name]\nkind = "name"\n[columns."%"]\nkind = "number"\n'
    (tmp_path / "domain.toml").write_text(f'[tables.woods]\nsource = "woods.csv"\n{columns}')
    train(find_corpus(str(tmp_path), None), tmp_path / "run")
    turn = mossfw.load(tmp_path / "run").conversation().say("tell me about Oak")
    assert turn.entity == {"name": "Oak", "%": 4}
