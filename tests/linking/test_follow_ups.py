"""Messages that lean on the last one, widen it, or tell of the past."""

import pytest


@pytest.mark.parametrize(
    ("table", "messages", "state"),
    [
        ("products", "jackets from Tarnwick | or Norrfjell", {"Vendor": ["Tarnwick", "Norrfjell"]}),
        ("products", "red | blue is fine too", {"Color": ["Red", "Blue"]}),
        ("products", "no red, blue or green", {"Color": {"not": ["Red", "Blue", "Green"]}}),
        ("plants", "non toxic", {"toxic to pets": "no"}),
        ("plants", "I have a dog so nothing poisonous", {"toxic to pets": "no"}),
        ("plants", "is the foxglove toxic? | what perennials aren't?", {"toxic to pets": "no"}),
        (
            "products",
            "I bought Ullsby gloves last year and they fell apart",
            {"Vendor": {"not": ["Ullsby"]}, "Type": "Gloves"},
        ),
        ("products", "I bought Ullsby gloves and love them, any beanies?", {"Vendor": "Ullsby"}),
        ("cars", "my diesel keeps breaking down so I want to switch to petrol", {"fuel": "Petrol"}),
        ("shoes", "loafers for my husband", {"Dept": "Mens"}),
        ("shoes", "loafers for my husband | and some trainers for me", {"Style": "Trainers"}),
        ("shoes", "do you have black trainers", {"Colour": "Black", "Style": "Trainers"}),
        ("shoes", "he's usually a 9 or 10", {"Sizes Available (UK)": ["9", "10"]}),
        ("shoes", "size 9 or 10", {"Sizes Available (UK)": ["9", "10"]}),
        ("shoes", "loafers | that's too much", {"Price": {"pick": "lowest"}}),
        ("motors", "a Ford | what about a Golf?", {"Make": None, "Model": "Golf"}),
        ("motors", "I've got a Ford Focus to part ex and want a diesel", {"Make": None}),
        ("motors", "a Golf with 5 doors | doesn't have to be 5 doors", {"Doors": None}),
        ("wines", "italian red", {"Country": "Italy", "Style": "Red"}),
        ("wines", "vegan red", {"Vegan": "yes", "Style": "Red"}),
        ("wines", "any alcohol free wine?", {"ABV": {"max": 0}}),
        ("wines", "red gives me a headache", {"Style": {"not": ["Red"]}}),
        ("wines", "cheapest red in stock", {"Price": {"pick": "lowest"}}),
        ("wines", "a red | that's way over my budget", {"Price": {"pick": "lowest"}}),
        ("products", "he already has a beanie", {"Type": {"not": ["Beanies"]}}),
        ("products", "my old Ullsby gloves just broke", {"Vendor": None, "Type": "Gloves"}),
        ("shows", "I'm away until 10 February 2099", {"Date": {"min": "2099-02-11"}}),
        ("shows", "any free events", {"Ticket Price": {"max": 0}}),
        ("shows", "2 tickets for comedy", {"Ticket Price": None, "Genre": "Comedy"}),
        ("shows", "I live in York but can travel to Leeds", {"City": ["York", "Leeds"]}),
        ("trains", "on friday | The first is fine. How much is it?", {"day": "Friday"}),
        ("shows", "thursday", {"Day": "Thu"}),
        ("shows", "weekends only", {"Day": ["Sat", "Sun"]}),
        ("lets", "1 or 2 bedrooms", {"Beds": ["1", "2"]}),
        ("lets", "EPC B or better", {"EPC": ["A", "B"]}),
        ("lets", "I live in Armley but want to move to Roundhay", {"Area": "Roundhay"}),
        ("lets", "which is the biggest?", {"Size (sq ft)": {"pick": "highest"}}),
        ("lets", "in Armley | too expensive", {"Rent (pcm)": {"pick": "lowest"}}),
        ("products", "I switched from Ullsby to Tarnwick", {"Vendor": "Tarnwick"}),
        ("menu", "is the carbonara vegan? | ok, which dessert is?", {"Vegan": "yes"}),
        ("classes", "monday morning | anything later?", {"Start Time": {"min": "09:31"}}),
        ("classes", "what does Priya teach?", {"Instructor": "Priya Shah"}),
        ("classes", "one that starts at 18:00", {"Start Time": {"min": "18:00"}}),
    ],
)
def test_the_state_holds(say, table, messages, state):
    turn = say(table, messages)
    assert {slot: turn.state.get(slot) for slot in state} == state


@pytest.mark.parametrize(
    ("table", "messages", "slot"),
    [
        ("products", "is the drift ski red? | what weight does it have? | skis", "Color"),
        ("products", "jackets | I don't need waxed cotton", "Title"),
        ("products", "beanies around 20 | I also need skis", "Variant Price"),
    ],
)
def test_what_is_no_wish_is_not_searched_for(say, table, messages, slot):
    turn = say(table, messages)
    assert turn.state
    assert slot not in turn.state


@pytest.mark.parametrize(
    ("table", "messages", "said"),
    [
        (
            "menu",
            "is the carbonara gluten free? | and the salmon?",
            "Yes. Here is what I have on Sal",
        ),
        ("menu", "how much is the sorbet? | what about the brownie?", "Brownie. It costs £6"),
        ("lets", "a studio | anything cheaper?", "I have none with a lower rent"),
        ("lets", "a studio | does it have parking?", "Its parking is On street."),
        ("lets", "in Roundhay | compare the first two", "2. 3 Elm Road"),
        ("lets", "under 1000", "three"),
        ("shoes", "loafers under 70 | do you have them in a 9?", "Yes."),
        ("shoes", "loafers | what are they made of?", "Suede"),
        ("motors", "list the diesels", "U1001 (make: Ford; model: Focus"),
    ],
)
def test_the_reply_says(say, table, messages, said):
    assert said in say(table, messages).text


@pytest.mark.parametrize(
    ("table", "messages", "words"),
    [
        ("lets", "somewhere with off street parking", "off street"),
        ("lets", "with a balcony", "balcony"),
        ("products", "jackets | what's it made of?", "made of"),
        ("motors", "about £250 a month", "£250"),
        ("bakes", "a cake | what's the price per kg?", "per kg"),
        ("classes", "yoga | what time does it finish?", "finish"),
        ("books", "crime | who is the publisher?", "publisher"),
    ],
)
def test_a_near_miss_is_named_and_not_answered(say, table, messages, words):
    turn = say(table, messages)
    assert turn.ignored == [words]
    assert turn.system_act[0]["intent"].startswith("clarify")
