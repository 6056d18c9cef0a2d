"""A run on disk: the stored model, its weights, and the dialogs that export and patching need."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load, save

from mossfw.errors import ModelError
from mossfw.model.modules import Sizes
from mossfw.model.network import Network
from mossfw.model.torch_backend import TorchBackend
from mossfw.runtime.stored import Stored, read_stored, read_verified, writing
from mossfw.schema.dialog import Dialog
from mossfw.training.recipe import from_settings

WEIGHTS, DIALOGS, SAMPLES = "weights.safetensors", "dialogs.jsonl", "samples.jsonl"


def new_network(stored: Stored) -> Network:
    recipe = from_settings(stored.manifest.settings)
    count = len(stored.vocabulary.tokens)
    sizes = Sizes(
        count, recipe.embedding, recipe.encoder, recipe.hidden, recipe.heads, recipe.dropout
    )
    return Network(stored.manifest.plan, stored.vocabulary, sizes)


def read_run(path: Path) -> Stored:
    stored = read_stored(path)
    if stored.manifest.kind != "run":
        raise ModelError(f"{path} is a bundle. This needs the run that it was exported from.")
    return stored


def read_weights(path: Path, stored: Stored) -> dict[str, torch.Tensor]:
    return load(read_verified(path, stored.manifest, WEIGHTS))


def load_backend(path: Path, stored: Stored) -> TorchBackend:
    # Threads cost more than they gain on matrices this small.
    torch.set_num_threads(1)
    network = new_network(stored)
    network.load_state_dict(read_weights(path, stored))
    return TorchBackend(network, stored.vocabulary.limits)


def read_dialogs(path: Path, stored: Stored, name: str = DIALOGS) -> list[Dialog]:
    lines = read_verified(path, stored.manifest, name).splitlines()
    return [Dialog.from_dict(json.loads(line)) for line in lines]


def write_run(
    path: Path,
    stored: Stored,
    network: Network,
    dialogs: Sequence[Dialog],
    samples: Sequence[Dialog],
) -> None:
    """`samples` are dialogs of every kind that the model learned from, for export to replay."""
    with writing(path, stored) as folder:
        weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
        (folder / WEIGHTS).write_bytes(save(weights))
        for name, group in ((DIALOGS, dialogs), (SAMPLES, samples)):
            lines = "".join(json.dumps(dialog.to_dict()) + "\n" for dialog in group)
            (folder / name).write_bytes(lines.encode())
