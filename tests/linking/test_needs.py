"""Allergies, ages, days and yes or no, which a table may put otherwise than the user does."""

import datetime

import pytest


def names(bot, messages):
    """The rows that the search finds, by their first words."""
    conversation = bot.conversation(today=datetime.date(2027, 1, 4))  # A Monday
    for text in [*messages.split(" | "), "list them all"]:
        turn = conversation.say(text)
    return {next(iter(row.values())).split()[0] for row in turn.entities}


@pytest.mark.parametrize(
    ("table", "messages", "found"),
    [
        ("menu", "my son has a nut allergy, what desserts can he have?", "Tiramisu Sorbet"),
        ("menu", "nut free desserts", "Tiramisu Sorbet"),
        ("menu", "desserts, but I have a peanut allergy", "Tiramisu Sorbet"),
        ("menu", "nut and egg allergy, desserts please", "Sorbet"),
        ("menu", "I'm lactose intolerant | desserts", "Sorbet Brittle"),
        ("menu", "gluten free mains", "Salmon"),
        ("menu", "mains, anything free from gluten", "Salmon"),
        ("menu", "I'm allergic to shellfish | mains", "Salmon Carbonara"),
        ("menu", "I don't eat pork | mains", "Salmon Linguine"),
        ("menu", "seafood", "Salmon Linguine"),
        ("bakes", "no gluten", "Almond Oat"),
        ("bakes", "I'm coeliac", "Almond Oat"),
        ("bakes", "I have a nut allergy", "Sponge Ham Oat"),
        ("bakes", "I can't have dairy", "Almond Ham Oat"),
        ("bakes", "egg free", "Ham Oat Peanut"),
        ("bakes", "gluten and dairy free", "Almond Oat"),
        ("menu", "eggs make me ill | desserts", "Brittle Sorbet"),
        ("curries", "I have a nut allergy", "Madras Bhuna"),
        ("lodgings", "pet friendly", "Birch Cedar"),
        ("lodgings", "no pets please", "Alder Damson"),
        ("lodgings", "a furnished one", "Birch Damson"),
        ("lodgings", "an unserviced one", "Birch Cedar"),
        ("lodgings", "one that comes assembled", "Birch Damson"),
        ("lodgings", "I want my own bathroom", "Birch Cedar"),
        ("lodgings", "somewhere with breakfast", "Alder Damson"),
        ("lodgings", "somewhere with a garden", "Birch Cedar"),
        ("lodgings", "no smoking", "Birch Cedar Damson"),
        ("lodgings", "somewhere with no deposit", "Alder"),
        ("lodgings", "a deposit up to 300", "Alder Birch Damson"),
        ("lodgings", "no pets | pets are fine actually", "Alder Birch Cedar Damson"),
        ("lodgings", "under 650, we don't have children", "Alder Birch"),
        ("products", "beanies, not red | actually red is fine", "Red Cairn"),
        ("classes", "my daughter is 7 and wants to swim", "Tadpoles"),
        ("classes", "swimming for my 15 year old son", "Squad"),
        ("classes", "I'm 68 | swimming", "Lanes"),
        ("classes", "something at the weekend", "Tadpoles Hatha"),
        ("classes", "yoga tomorrow", "Flow"),
        ("classes", "yoga, but not at the weekend", "Flow"),
        ("classes", "classes at lunchtime", "Lanes"),
    ],
)
def test_the_rows_suit_the_need(bot_of, table, messages, found):
    assert names(bot_of(table), messages) == set(found.split())


@pytest.mark.parametrize(
    ("table", "message", "answer"),
    [
        ("menu", "is the salmon fillet gluten free?", "Yes."),
        ("menu", "does the brittle have nuts in it?", "Yes."),
        ("menu", "is the tiramisu ok for someone with a milk allergy?", "No."),
        ("menu", "does the linguine have shellfish?", "Yes."),
        ("curries", "is the biryani nut free?", "No."),
        ("curries", "does the biryani contain nuts?", "Yes."),
        ("lodgings", "Alder | are pets allowed?", "No."),
        ("lodgings", "Birch | are pets allowed?", "Yes."),
        ("lodgings", "Alder | is it furnished?", "No."),
        ("lodgings", "Alder | is it suitable for children?", "No."),
        ("lodgings", "Alder | is it not suitable for children?", "Yes."),
        ("lodgings", "Alder | does it have a garden?", "No."),
        ("lodgings", "Alder | does it need servicing?", "No."),
        ("lodgings", "Alder | is breakfast extra?", "I left out “extra”"),
        ("bakes", "does the oat bar contain gluten?", "No."),
        ("bakes", "does the ham roll have dairy in it?", "No."),
        ("bakes", "is the peanut cookie safe for a nut allergy?", "No."),
        ("bakes", "is the sponge egg free?", "No."),
    ],
)
def test_a_yes_or_a_no_is_of_what_was_asked(say, table, message, answer):
    assert say(table, message).text.startswith(answer)


def test_silence_about_an_ingredient_is_no_yes(say):
    text = say("bakes", "is the oat bar egg free?").text
    assert "don't mention" in text
    assert not text.startswith("Yes")


def test_an_allergy_that_the_table_cannot_answer_is_named(say):
    assert say("snacks", "I have a sesame allergy").ignored == ["sesame allergy"]


@pytest.mark.parametrize("then", ["what mains do you have?", "I also want mains"])
@pytest.mark.parametrize("need", ["I'm vegan", "no milk, fish or shellfish"])
def test_a_diet_outlasts_a_turn_to_other_things(say, need, then):
    assert say("menu", f"{need} | desserts | {then}").matches == 0


def test_a_diet_outlasts_a_kind_that_never_has_it(say):
    assert say("lunches", "vegan | what about a grill?").state == {"Diet": "Vegan", "Type": "Grill"}


def test_an_age_bounds_no_other_column(say):
    assert say("funds", "she is 8").state == {}
