"""A run on disk: the stored model, its weights, and the dialogs that export and patching need.

torch is imported only where a network is built, since a run of rules alone has none.
"""

import gc
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import evolve, fields_dict

from mossfw.errors import ModelError
from mossfw.runtime.stored import MANIFEST, Stored, read_stored, read_verified, writing
from mossfw.schema.dialog import Dialog

if TYPE_CHECKING:
    from mossfw.model.network import Network
    from mossfw.model.torch_backend import TorchBackend

WEIGHTS, DIALOGS, SAMPLES = "weights.safetensors", "dialogs.jsonl", "samples.jsonl"
EPOCHS, CHECKPOINT = "epochs.csv", "checkpoint.pt"

Learned = tuple[Stored, dict[str, bytes]]
"""A model, and the other files of its run by name."""
Progress = Callable[[str], None]


def new_network(stored: Stored) -> "Network":
    from mossfw.model.network import Network, Sizes

    # A recipe's `vocabulary` is only a limit. Format 1 has no `inner_dropout`.
    settings = stored.manifest.settings | {"vocabulary": len(stored.vocabulary.tokens)}
    sizes = Sizes(**{name: settings[name] for name in fields_dict(Sizes) if name in settings})
    return Network(stored.manifest.plan, stored.vocabulary, sizes, stored.featurizer_files)


def read_run(path: Path) -> Stored:
    stored = read_stored(path)
    if stored.manifest.kind != "run":
        raise ModelError(f"{path} is a bundle. This needs the run that it was exported from.")
    return stored


def load_backend(path: Path, stored: Stored) -> "TorchBackend":
    import torch
    from safetensors.torch import load

    from mossfw.model.torch_backend import TorchBackend

    # Threads cost more than they gain on matrices this small.
    torch.set_num_threads(1)
    network = new_network(stored)
    network.load_state_dict(load(read_verified(path, stored.manifest, WEIGHTS)))
    return TorchBackend(network, stored.vocabulary.limits)


def read_dialogs(path: Path, stored: Stored, name: str = DIALOGS) -> list[Dialog]:
    lines = read_verified(path, stored.manifest, name).splitlines()
    return [Dialog.from_dict(json.loads(line)) for line in lines]


def as_lines(dialogs: Iterable[Dialog]) -> bytes:
    return "".join(json.dumps(dialog.to_dict()) + "\n" for dialog in dialogs).encode()


def write_model(path: Path, stored: Stored, files: Mapping[str, bytes], **manifest: Any) -> None:
    """Write a run or a bundle, with these changes to its manifest."""
    with writing(path, evolve(stored, manifest=evolve(stored.manifest, **manifest))) as folder:
        for name, content in files.items():
            (folder / name).write_bytes(content)


def workspace(out: Path) -> Path:
    """Where the run that will be `out` keeps its figures and its checkpoint until it is whole."""
    return out.resolve().with_name(f"{out.resolve().name}.training")


def clear_workspace(folder: Path) -> None:
    for name in (EPOCHS, CHECKPOINT, f"{CHECKPOINT}.new"):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):  # It is not there, or holds someone else's files.
        folder.rmdir()


def write_run(out: Path, stored: Stored, files: dict[str, bytes], seconds: float) -> Path:
    """Returns where the run was written: beside `out`, if it was stopped and `out` holds a run."""
    report = stored.manifest.report | {"seconds": round(seconds, 1)}
    if report.get("interrupted") and (out / MANIFEST).exists():
        out = out.with_name(f"{out.name}-interrupted")
    write_model(out, stored, files, report=report)
    return out


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A corpus, or torch's compiler, is millions of objects, which a full collection walks."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000, 20, 1000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
