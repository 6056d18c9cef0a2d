import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mossfw
from mossfw.text.tokens import join, split


@given(st.text())
def test_splitting_loses_nothing_but_spaces(text):
    assert "".join(split(text)) == "".join(unicodedata.normalize("NFC", text).split())


@given(st.text())
def test_no_text_yields_a_placeholder_or_an_empty_token(text):
    tokens = mossfw.tokenize(f"[name] <end> {text}")
    assert len(tokens) == len(split(f"[name] <end> {text}"))
    assert all(token and not (len(token) > 1 and token[0] in "[<") for token in tokens)


@given(st.text(st.characters(codec="ascii")))
def test_the_ascii_path_agrees_with_the_general_one(text):
    assert mossfw.tokenize(text) == mossfw.tokenize(text + " é")[:-1]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("评分4.5分的ＷiFi酒店，好吗？", [*"评分", "4.5", *"分的", "wifi", *"酒店,好吗?"]),
        ("Crème brûlée, Straße", ["crème", "brûlée", ",", "straße"]),
        ("Cre\u0300me", ["crème"]),
        ("मुझे खाना चाहिए", ["मुझे", "खाना", "चाहिए"]),
        ("I don’t pay $1,500.", ["i", "don't", "pay", "$", "1,500", "."]),
    ],
)
def test_tokens(text, tokens):
    assert mossfw.tokenize(text) == tokens


@pytest.mark.parametrize(
    "text", ["有WiFi的酒店，价格是300元。", 'Try "Wi-Fi" (once), it\'s $5.', "¿Qué tal? Très bien!"]
)
def test_joining_restores_the_spacing(text):
    assert join(split(text)) == text


@pytest.mark.parametrize(
    ("typed", "number"), [("1,500", 1500), ("4,5", 4.5), ("1,299.50", 1299.5), ("7:30", None)]
)
def test_numbers(typed, number):
    assert mossfw.parse_number(typed) == number
