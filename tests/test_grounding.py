"""Whatever the network writes, the reply is true of the table.

Corrections stand in for a network that writes anything: they set the state and the wording.
"""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mossfw

BOT = mossfw.load()
ROWS = BOT.stored.rows["restaurants"]
ASKABLE = ["phone", "address", "postcode", "website", "food", "area", "pricerange", "rating"]
NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
SENTENCES = [
    "[name] serves [food] food.",
    "[name] and [name] are both good.",
    "It is in the [area].",
    "The phone number is [phone].",
    "The address is [address] and the postcode is [postcode].",
    "There are <count> restaurants.",
    "There are <count> [food] restaurants.",
    "There are seven restaurants.",
    "There are 99 restaurants.",
    "Sorry, there are no restaurants like that.",
    "Sorry, there are no [food] restaurants.",
    f"Try {ROWS[0]['name']}.",
    "It serves Greek food.",
    "Call 01632 960999.",
    "Would you like [food] or [food]?",
    "It is <unk> and [menu].",
    "Goodbye.",
]


def choice(column, *unlisted):
    values = st.sampled_from(sorted({row[column] for row in ROWS if row[column]}) + list(unlisted))
    several = st.lists(values, min_size=2, max_size=2, unique=True)
    return st.one_of(
        values, values, values, several, several.map(lambda v: {"not": v}), st.just("dontcare")
    )


STATES = st.fixed_dictionaries(
    {},
    optional={
        "food": choice("food", "klingon"),
        "area": choice("area"),
        "pricerange": choice("pricerange"),
        "rating": st.sampled_from([{"min": 4}, {"max": 3.5}, {"pick": "highest"}]),
    },
).filter(bool)


def fits(row, state):
    def holds(cell, value):
        if not isinstance(value, dict):
            return value == "dontcare" or cell in ([value] if isinstance(value, str) else value)
        if "not" in value:
            return cell is not None and cell not in value["not"]
        return cell is not None and value.get("min", 0) <= cell <= value.get("max", 9)

    return all(holds(row[column], value) for column, value in state.items())


@settings(max_examples=1500)
@given(
    STATES,
    st.lists(st.sampled_from(ASKABLE), max_size=3, unique=True),
    st.none() | st.lists(st.sampled_from(SENTENCES), min_size=1, max_size=2).map(" ".join),
)
def test_replies_are_grounded(state, requests, wording):
    given = {"user_act": [{"intent": "find"}], "state": state, "requests": requests}
    turn = BOT.conversation().preview("hello", given | ({"response": wording} if wording else {}))
    text, row, fitting = turn.text, turn.entity, [row for row in ROWS if fits(row, state)]
    assert turn.matches == len(fitting)
    assert not re.search(r"[\[\]<>]", text)
    assert [r["name"] for r in ROWS if r["name"] in text] == ([row["name"]] if row else [])
    assert row is None or row in fitting
    assert all(number == row["phone"] for number in re.findall(r"01632 \d+", text))
    for count in re.findall(r"(\w+) (?:\w+ )?restaurants", text):
        assert not (count.isdigit() or count in NUMBERS) or count in (
            str(len(fitting)),
            *NUMBERS[len(fitting) :][:1],
        )
    assert bool(re.search(r"\bno (?:\w+ )?restaurant", text)) == (not fitting)
    if denied := re.search(r"no (\w+) restaurants", text):
        assert not [r for r in ROWS if r["food"] == denied[1]]
    if served := re.search(r"serves ([\w ]+) food", text):
        assert {served[1]} == {r["food"] for r in ([row] if row else fitting)}
    for column in requests if fitting else ():
        assert (
            f"{row[column]}".removesuffix(".0").lower() in text.lower()
            if row[column]
            else "on record" in text
        )
    if row and state.get("rating") == {"pick": "highest"}:
        assert row["rating"] == max(r["rating"] for r in fitting)


@pytest.mark.parametrize(
    "wording",
    [
        "[name] serves [food] food.",
        "There are <count> restaurants. Would you like [area] or [area]?",
    ],
)
def test_a_true_reply_is_kept(wording):
    given = {"user_act": [{"intent": "find"}], "state": {"food": "Italian"}, "response": wording}
    turn = BOT.conversation().preview("hello", given)
    assert turn.refused is None
    assert turn.template.split()[-3:] == wording.split()[-3:]
