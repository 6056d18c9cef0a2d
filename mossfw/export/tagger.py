"""Makes the tagger's packaged weights: `python -m mossfw.export.tagger MESSAGES [EPOCHS]`."""

import json
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

from mossfw.data.messages import read_messages
from mossfw.errors import ModelError
from mossfw.export.graphs import export_module
from mossfw.files import staged_folder
from mossfw.inference.onnx_backend import open_session
from mossfw.linking.tagger import GRAPH, WEIGHTS, WORDS
from mossfw.model.tagger import TaggerNetwork
from mossfw.text.language import load_language
from mossfw.training.tagger import train_tagger


class _Probabilities(nn.Module):
    def __init__(self, network: TaggerNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        roles, intents = self.network(features)
        return roles.softmax(-1), intents.sigmoid()


def main(messages: str, epochs: str = "30") -> None:
    network, words = train_tagger(
        read_messages(Path(messages)), load_language("en"), int(epochs), print
    )
    module, example = _Probabilities(network), torch.arange(72).reshape(12, 6)
    inputs = {"features": (example[:7], torch.export.Dim("T"))}
    graph = export_module("tagger", module, inputs, ["roles", "intents"]).SerializeToString()
    exported = open_session(GRAPH, {GRAPH: graph}).run(None, {"features": example.numpy()})
    for ours, theirs in zip(module(example[None]), exported, strict=True):
        if not torch.allclose(ours[0], torch.from_numpy(theirs), atol=1e-4):
            raise ModelError("The exported tagger does not agree with PyTorch.")
    with staged_folder(WEIGHTS, lambda _: (GRAPH, WORDS)) as folder:
        (folder / GRAPH).write_bytes(graph)
        (folder / WORDS).write_text(json.dumps(words, ensure_ascii=False), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
