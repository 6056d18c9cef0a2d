"""Which turns count as having been said again."""

import pytest


@pytest.mark.parametrize(
    ("first", "second", "is_rephrasing"),
    [
        ("greek food in the north", "Greek food, in the north!", True),
        ("a cheap place in the west", "I want a cheap place in the west please", True),
        ("something in the south", "that's not what I asked", True),
        ("i want some thai food", "i want some indian food", False),
        ("chinese food", "chinese food in the east", False),
        ("french food", "french food with delivery", False),
        ("rated at least 3", "rated at least 4", False),
        ("what is the phone number", "what is the address", False),
        ("another one", "another one", False),
    ],
)
def test_a_rephrasing_says_nothing_new(server, name, first, second, is_rephrasing):
    server.say(name, "italian food", first, second)
    turns = server.listed("trouble", "turns", limit=200)
    listed = [turn["user"] for turn in turns if turn["trouble"] == "rephrased"]
    assert (first in listed) == is_rephrasing


def test_the_unusual_words_of_a_miss_are_listed_though_the_reply_names_none(server, name):
    server.say(name, "a creeper for my fence")
    words = [each["word"] for each in server.listed("ignored-words", "words", limit=200)]
    assert any("creeper" in word for word in words)
