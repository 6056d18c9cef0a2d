"""Text to tokens and back. Scripts written without spaces are split by character."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# Han, kana and Thai.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
# `\w` leaves out combining marks, which would cut Hindi, Arabic or Hebrew words in pieces.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])"
# Left for `re` to compile on first use: ASCII text never needs these two.
_TOKEN = rf"\d+(?:[.,:]\d+)*|{_LETTER}+(?:['’]{_LETTER}+)*|['’][sS]\b|\S"
_TIGHT = f"[{_UNSPACED}\u3000-\u303f\uff00-\uffef]"
# Accents, quotes, dashes, signs and emoji need none of that, and compile ten times as fast.
_LATIN = re.compile("[\x00-\u02ff\u2000-\u27ff\U0001f300-\U0001faff]*")
_LATIN_TOKEN = _TOKEN.replace(_LETTER, r"[^\W\d_]")
_ASCII_TOKEN = re.compile(r"\d+(?:[.,:]\d+)*|[a-zA-Z]+(?:'[a-zA-Z]+)*|'[sS]\b|\S")
_NO_SPACE_BEFORE = frozenset([*".,!?;:%)]}-/”’", "'s", "’s"])
_NO_SPACE_AFTER = frozenset("([{-/$£€¥#“‘¿¡")
SENTENCE_ENDS = frozenset(".!?。")


@lru_cache(maxsize=10_000)
def fold(word: str) -> str:
    """The form under which a token is compared: lower case, full-width forms made plain."""
    plain = unicodedata.normalize("NFKC", word).lower().replace("’", "'")
    return word if " " in plain else plain


def split(text: str) -> list[str]:
    """Tokens as they were written."""
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    text = unicodedata.normalize("NFC", text)
    return re.findall(_LATIN_TOKEN if _LATIN.fullmatch(text) else _TOKEN, text)


def tokenize(text: str) -> list[str]:
    """Folded tokens, one for each of `split`'s.

    Brackets are tokens of their own, so no text can produce `[slot]` or `<marker>`.
    """
    if text.isascii():
        return _ASCII_TOKEN.findall(text.lower())
    return [fold(word) for word in split(text)]


def capitalised(text: str) -> list[int]:
    """The places of the tokens that start with a capital inside a sentence, but for "I"."""
    words = () if text[1:].islower() else split(text)
    return [
        place
        for place, word in enumerate(words)
        if place and word[0].isupper() and word[1:2].islower()
        if words[place - 1] not in SENTENCE_ENDS
    ]


def key(text: str) -> str:
    """One string for all spellings of a value that differ in case, width or spacing."""
    return " ".join(tokenize(text))


def is_unspaced(token: str) -> bool:
    return not (token.isascii() or _LATIN.fullmatch(token)) and bool(re.match(_TIGHT, token))


def join(tokens: Iterable[str]) -> str:
    """Put spaces between tokens where writing has them."""
    parts: list[str] = []
    last, quoted = "", False
    for token in filter(None, tokens):
        closes_quote = quoted and token == '"'
        tight = (
            not last
            or token in _NO_SPACE_BEFORE
            or last in _NO_SPACE_AFTER
            or closes_quote
            or (quoted and last == '"')
            or is_unspaced(token)
            or is_unspaced(last[-1])
        )
        parts.append(token if tight else " " + token)
        quoted ^= token == '"'
        last = token
    return "".join(parts)


_GROUPED = re.compile(r"(?:\d{1,3}(?:,\d{3})*|\d{1,2}(?:,\d\d)+),\d{3}(?:\.\d+)?")


def parse_number(token: str) -> int | float | None:
    """Read a typed number: `1500`, `1,500.50`, `5,00,000`, `4.5` or `4,5`."""
    if token.isdecimal() and len(token) < 16:
        return int(token)
    if not token.lstrip("-")[:1].isdigit() or len(token) > 20:
        return None
    try:
        number = float(token.replace(",", "" if _GROUPED.fullmatch(token) else "."))
    except ValueError:
        return None
    return int(number) if number.is_integer() else number
