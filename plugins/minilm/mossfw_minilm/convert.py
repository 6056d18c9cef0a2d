"""Turns a pretrained BERT into the files that a run keeps: an int8 graph and its tokeniser.

The transformers library would pin an older `tokenizers` than mossfw's, so the layers are torch's.
"""

import json
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import quantize_dynamic
from onnxscript.optimizer import optimize
from safetensors.torch import load_file
from torch import Tensor, nn

from mossfw import DataError
from mossfw_minilm.vectors import GRAPH, SETTINGS, TOKENIZER

VARIABLE = "MOSSFW_MINILM"
ENGLISH = "sentence-transformers/paraphrase-MiniLM-L3-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_LAYER_NAMES = {
    "self_attn.out_proj": "attention.output.dense",
    "norm1": "attention.output.LayerNorm",
    "linear1": "intermediate.dense",
    "linear2": "output.dense",
    "norm2": "output.LayerNorm",
}


class Bert(nn.Module):
    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor]) -> None:
        super().__init__()
        width, eps = config["hidden_size"], config["layer_norm_eps"]
        self.words = nn.Embedding.from_pretrained(weights["embeddings.word_embeddings.weight"])
        first_segment = weights["embeddings.token_type_embeddings.weight"][0]
        self.places = nn.Parameter(weights["embeddings.position_embeddings.weight"] + first_segment)
        self.norm = nn.LayerNorm(width, eps)
        self.norm.load_state_dict(_pair(weights, "embeddings.LayerNorm"))
        self.layers = nn.Sequential()
        for number in range(config["num_hidden_layers"]):
            sizes = (width, config["num_attention_heads"], config["intermediate_size"])
            layer = nn.TransformerEncoderLayer(*sizes, activation="gelu", layer_norm_eps=eps)
            layer.load_state_dict(_layer_weights(weights, f"encoder.layer.{number}"))
            self.layers.append(layer)

    def forward(self, ids: Tensor) -> Tensor:
        """One text's pieces [P] give [P, width]."""
        return self.layers(self.norm(self.words(ids) + self.places[: ids.shape[0]]))


def _pair(weights: dict[str, Tensor], name: str) -> dict[str, Tensor]:
    return {part: weights[f"{name}.{part}"] for part in ("weight", "bias")}


def _layer_weights(weights: dict[str, Tensor], layer: str) -> dict[str, Tensor]:
    own = {}
    for part in ("weight", "bias"):
        three = [weights[f"{layer}.attention.self.{n}.{part}"] for n in ("query", "key", "value")]
        own[f"self_attn.in_proj_{part}"] = torch.cat(three)
        own |= {f"{k}.{part}": weights[f"{layer}.{v}.{part}"] for k, v in _LAYER_NAMES.items()}
    return own


def model_files(language: str) -> dict[str, bytes]:
    name = os.environ.get(VARIABLE) or (ENGLISH if language == "en" else MULTILINGUAL)
    config = json.loads(_file(name, _CONFIG).read_bytes())
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise DataError(f"{name} is no BERT, as the MiniLMs are. Set {VARIABLE} to one.")
    weights = load_file(_file(name, _WEIGHTS))
    model = Bert(config, {k.removeprefix("bert."): v.float() for k, v in weights.items()})
    settings = {"model": Path(name).name, "width": config["hidden_size"]}
    return {
        GRAPH: _graph(model.eval()),
        TOKENIZER: _file(name, TOKENIZER).read_bytes(),
        SETTINGS: json.dumps(settings).encode(),
    }


def _file(model: str, name: str) -> Path:
    if (own := Path(model, name)).is_file():
        return own
    advice = (
        f"Set {VARIABLE} to a name on the Hugging Face Hub, or to a folder with {_CONFIG}, "
        f"{_WEIGHTS} and {TOKENIZER}."
    )
    if Path(model).is_dir():
        raise DataError(f"The folder {model} has no {name}. {advice}")
    try:
        return Path(hf_hub_download(model, name))
    except Exception as error:  # Its own errors and its HTTP client's share no base class.
        cause = str(error).strip().partition("\n")[0]
        raise DataError(f"Cannot download {name} of {model}: {cause} {advice}") from None


def _graph(model: Bert) -> bytes:
    with _quietly(), TemporaryDirectory() as folder:
        program = torch.onnx.export(
            model,
            (torch.ones(7, dtype=torch.long),),
            input_names=["ids"],
            dynamic_shapes=({0: torch.export.Dim.AUTO},),
            optimize=False,
            verbose=False,
        )
        assert program is not None
        # Only a matrix that has been folded into a constant is quantised.
        optimize(program.model, input_size_limit=sys.maxsize, output_size_limit=sys.maxsize)
        graph = program.model_proto
        # The quantiser transposes weights, and would then stumble over their recorded shapes.
        graph.graph.ClearField("value_info")
        quantize_dynamic(graph, file := Path(folder, GRAPH), per_channel=True, reduce_range=True)
        return file.read_bytes()


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser give advice that a user cannot act on."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(logging.NOTSET)
