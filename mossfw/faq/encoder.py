"""The pretrained sentence encoder: where its files come from, and a text's vector."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from mossfw.errors import DataError, ModelError
from mossfw.inference.onnx_backend import open_session
from mossfw.schema.domain import FaqSpec

GRAPH, TOKENIZER, WEIGHTS = "encoder.onnx", "tokenizer.json", "weights.bin"

_SOURCES = {GRAPH: "onnx/model_quantized.onnx", TOKENIZER: "tokenizer.json"}
# The threshold was chosen with these weights, and a fixed revision is found in the cache offline.
_REVISIONS = {FaqSpec().encoder: "751bff37182d3f1213fa05d7196b954e230abad9"}
_MOST_TOKENS = 96
# A token weighs this much, and up to 1 more as its word's Zipf frequency falls from 7 to 4.5.
_LEAST_WEIGHT, _PIECE_WEIGHT, _COMMONEST, _RARE = 0.7, 0.3, 7.0, 4.5


def encoder_files(name: str) -> dict[str, bytes]:
    """The files of the model in a folder, or of the one with that name on the Hugging Face Hub."""
    find = _in_folder if Path(name).is_absolute() else _on_hub
    files = {own: find(name, source).read_bytes() for own, source in _SOURCES.items()}
    return files | {WEIGHTS: _token_weights(_tokenizer(files)).tobytes()}


def _token_weights(tokenizer: CompiledTokenizer) -> np.ndarray:
    """By id. With these, "how do I" counts for less than what is asked about."""
    from wordfreq import freq_to_zipf, get_frequency_dict

    frequencies = get_frequency_dict("en", "small")

    def weight(token: str) -> float:
        if not token.isalnum():
            return _PIECE_WEIGHT * token.startswith("##")
        return (_COMMONEST - freq_to_zipf(frequencies.get(token, 1e-9))) / (_COMMONEST - _RARE)

    weights = [weight(tokenizer.decode([token])) for token in range(tokenizer.get_vocab_size())]
    return (np.clip(weights, 0, 1) + _LEAST_WEIGHT).astype("<f4")


def _tokenizer(files: Mapping[str, bytes]) -> CompiledTokenizer:
    try:
        tokenizer = Tokenizer.from_str(files[TOKENIZER].decode())
        tokenizer.padding, tokenizer.truncation = None, Truncation(_MOST_TOKENS)
        return tokenizer.compile()
    except ValueError as error:
        raise ModelError(f"The FAQ's {TOKENIZER} cannot be read: {error}") from None


def _in_folder(folder: str, source: str) -> Path:
    for file in (Path(folder, source), Path(folder, Path(source).name)):
        if file.is_file():
            return file
    raise DataError(f"The FAQ's encoder folder {folder} has no {source}. Copy it there.")


def _on_hub(name: str, source: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, source, revision=_REVISIONS.get(name)))
    except Exception as error:  # Its own errors and its HTTP client's share no base class.
        raise DataError(
            f"Cannot download {source} of the FAQ's encoder {name}: "
            f"{str(error).strip().partition(chr(10))[0]} Without a connection, copy "
            f"{' and '.join(_SOURCES.values())} into a folder, and name that as encoder under "
            "[faq] in domain.toml."
        ) from None


class SentenceEncoder:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._tokenizer, self._weights = _tokenizer(files), np.frombuffer(files[WEIGHTS], "<f4")
        self._session = open_session(GRAPH, {GRAPH: files[GRAPH]}, optimize=True)
        self._inputs = [given.name for given in self._session.get_inputs()]

    def knows(self, word: str) -> bool:
        """Whether a word is one token, which a slip of the hand seldom is."""
        return len(self._tokenizer.encode(word, add_special_tokens=False)) == 1

    def __call__(self, text: str) -> np.ndarray:
        """The weighted mean of the tokens' vectors, at unit length.

        Texts go one by one: in a batch, int8 scales would make each depend on the others.
        """
        text = text.encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(text, encode_special_tokens=True).ids], np.int64)
        given = {"attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: given.get(name, ids) for name in self._inputs})[0]
        vector = self._weights[ids[0]] @ tokens[0]
        return vector / np.linalg.norm(vector)
