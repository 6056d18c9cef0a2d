"""The network that says what each word of a message is for, and what the message wants.

It sees a word's links only by their kind, so one set of weights serves every table.
"""

import json
import zlib
from array import array
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime

from mossfw.inference.onnx_backend import open_session

WEIGHTS = Path(__file__).parent / "weights"
GRAPH, WORDS = "tagger.onnx", "words.json"

WISHES = ("w", "name", "not", "drop")
BOUNDS = ("lt", "le", "gt", "ge", "eq", "near")
ROLES = ("other", *WISHES, "it", "ask", "col", "best", "top", "nth", "do", *BOUNDS)
"""`pretraining/README.md` defines these and the intents."""
PLACE_OF = {role: place for place, role in enumerate(ROLES)}
OF_WISHES = slice(1, 1 + len(WISHES))
INTENTS = (
    *("find", "ask", "yesno", "list", "count", "compare", "values", "pick", "another", "more"),
    *("back", "restart", "any", "do", "yes", "no", "ok", "greet", "thanks", "bye", "help"),
    *("human", "out"),
)
# Where a word occurs in the table, from the weakest link to the strongest.
UNLINKED, IN_PROSE, IN_NAME, IN_VALUE, IS_NAME, IS_VALUE = range(6)
# What else a word may be.
PLAIN, COLUMN_WORD, FLAG_WORD, NOUN, NUMBER, MOMENT = range(6)

_LINKS, _SENSES, _SHAPES, _ENDINGS = 6, 6, 9, 512
_COMMON = 2500
_ID = np.dtype(np.int64)
_PAIRED = _LINKS + _SENSES + _SHAPES + _ENDINGS
FIRST_WORD = _PAIRED + 2
"""The id of the unknown word. All of a token's features are rows of one embedding."""


class Tags(NamedTuple):
    odds: list[list[float]]
    """[T, len(ROLES)], each row summing to 1."""
    roles: list[str]
    """The likeliest of each row."""
    intents: dict[str, float]
    """The probability of each intent by itself."""


@lru_cache(maxsize=20_000)
def _form(typed: str) -> tuple[int, int]:
    """The ids of a token's shape and ending, which stand in for a word that is not known."""
    if typed[0].isdigit():
        year = len(typed) == 4 and typed[:2] in ("18", "19", "20")
        shape = (
            3 if year else 4 if ":" in typed else 5 if "." in typed else 6 + min(len(typed), 5) // 2
        )
        ending = "0" if typed[-1] == "0" else "1"
    else:
        shape, ending = typed[0].isupper() + (len(typed) > 1 and typed.isupper()), typed[-3:]
    hashed = zlib.crc32(ending.lower().encode(errors="replace")) % _ENDINGS
    return _LINKS + _SENSES + shape, _LINKS + _SENSES + _SHAPES + hashed


class Clues(NamedTuple):
    """What the table says of each token."""

    links: Sequence[int]
    kinds: Sequence[int]
    paired: Sequence[bool]
    """Whether it and a neighbour stand together in some short cell."""


def features(typed: Sequence[str], words: Sequence[int], clues: Clues) -> list[tuple[int, ...]]:
    """[T, 6]. `words` are places in the word list, from 1, with 0 for any other word."""
    return [
        (FIRST_WORD + word, link, _LINKS + kind, _PAIRED + paired, *_form(token))
        for token, word, link, kind, paired in zip(typed, words, *clues, strict=True)
    ]


@cache
def _words() -> dict[str, int]:
    words = json.loads((WEIGHTS / WORDS).read_bytes())
    return {word: place for place, word in enumerate(words, 1)}


@cache
def _session() -> onnxruntime.InferenceSession:
    return open_session(GRAPH, {GRAPH: (WEIGHTS / GRAPH).read_bytes()})


def is_known(word: str) -> bool:
    return word in _words()


def is_common(word: str) -> bool:
    """Whether a word is too usual to be a slip of the hand or an abbreviation."""
    return _words().get(word, _COMMON) < _COMMON


def common_words() -> list[str]:
    """The commonest first."""
    return list(islice(_words(), _COMMON))


def tag(typed: Sequence[str], words: Sequence[str], clues: Clues) -> Tags:
    known = _words()
    rows = features(typed, [known.get(word, 0) for word in words], clues)
    ids = np.ndarray((len(rows), len(rows[0])), _ID, array("q", chain.from_iterable(rows)))
    odds, intents = _session().run(["roles", "intents"], {"features": ids})
    roles = [ROLES[place] for place in odds.argmax(1).tolist()]
    return Tags(odds.tolist(), roles, dict(zip(INTENTS, intents.tolist(), strict=True)))
