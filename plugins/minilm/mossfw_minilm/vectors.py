"""Runs the MiniLM on a turn's message, in training and in a chat alike."""

import json
from collections.abc import Mapping

import numpy as np
from tokenizers import Tokenizer

from mossfw import open_session

GRAPH, TOKENIZER, SETTINGS = "minilm.onnx", "tokenizer.json", "settings.json"
_END = "<end>"
# Past this many pieces, a message's words get no vector. The model has 512 positions.
_MOST_PIECES = 128


def width_of(files: Mapping[str, bytes]) -> int:
    return json.loads(files[SETTINGS])["width"]


class WordVectors:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        tokenizer = Tokenizer.from_str(files[TOKENIZER].decode())
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer, self._width = tokenizer.compile(), width_of(files)
        self._opening, self._closing = self._tokenizer.encode("").ids
        self._session = open_session(GRAPH, {GRAPH: files[GRAPH]}, optimize=True)

    def __call__(self, words: list[str]) -> dict[str, np.ndarray]:
        """`vectors`: zeros, then the mean of each word's pieces. `rows` [S] picks each word's.

        The message is the last segment. The summary and the reply are in the bot's own few words.
        """
        ends = [place for place, word in enumerate(words[:-1]) if word == _END]
        first = ends[-1] + 1 if ends else 0
        pieces = [
            (place, id)
            for place, word in enumerate(words[first:-1][:_MOST_PIECES], first)
            for id in self._pieces(word)
        ][:_MOST_PIECES]
        # The end marker takes the closing token's vector, which sums up the message.
        places, ids = zip(*pieces, (len(words) - 1, self._closing), strict=True)
        states = self._session.run(None, {"ids": np.array([self._opening, *ids], np.int64)})[0]
        owned = np.arange(first - 1, len(words))[:, None] == places
        shares = (owned / np.maximum(owned.sum(1, keepdims=True), 1)).astype(np.float32)
        rows = np.maximum(np.arange(len(words)) - first + 1, 0)
        return {"vectors": shares @ states[1:], "rows": rows}

    def _pieces(self, word: str) -> list[int]:
        text = word.encode(errors="replace").decode()
        return self._tokenizer.encode(text, add_special_tokens=False).ids
