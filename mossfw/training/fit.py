"""Fits a network to a dataset."""

import random
from functools import partial
from pathlib import Path

import torch
from attrs import evolve
from safetensors.torch import load, save

from mossfw.data.privacy import withheld_notice
from mossfw.errors import DataError
from mossfw.model.network import Network
from mossfw.model.torch_backend import TorchBackend
from mossfw.runtime.bot import Bot
from mossfw.runtime.stored import Stored
from mossfw.schema.dialog import Dialog
from mossfw.training import run
from mossfw.training.checks import calibrate, joint_goal, warn_of_unlearned
from mossfw.training.dataset import Dataset, prepare
from mossfw.training.journal import Journal, as_csv, identity_of
from mossfw.training.trainer import Trainer

_SAMPLE_TURNS = 1500


def fit(
    data: Dataset, device: str, progress: run.Progress, weights: bytes, workspace: Path | None
) -> tuple[Stored, dict[str, bytes]]:
    """The trained model and its files. `weights` are those of the run that is patched, if any.

    `workspace` is the folder for the figures so far and the checkpoint to resume from.
    """
    try:
        place = torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:
        raise DataError(f"PyTorch cannot use the device {device!r}: {error}") from None
    # One thread is as quick at these sizes, and gives the same weights on any core count.
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    stored, encoder = prepare(data, progress), data.pipeline.plan.encoder_declaration()
    torch.manual_seed(data.seed)
    network = run.new_network(stored)
    with torch.no_grad():
        if weights:
            fresh = network.state_dict()
            for name, old in load(weights).items():  # New tokens add rows at the end.
                fresh[name][tuple(map(slice, old.shape))] = old
        elif encoder and encoder.pretrained:
            encoder.pretrained(network.encoder)
    trainer = Trainer(network.to(place), data, partial(_dev_joint_goal, stored, data))
    journal = Journal(workspace, identity_of(stored))
    counts = dict(stored.manifest.data["dialogs"])
    raw = counts.pop("raw")
    dialogs = ", ".join(f"{n:,} {kind.replace('_', '-')}" for kind, n in counts.items() if n)
    dialogs += f"; {raw:,} of the real ones have their states hidden" * bool(raw)
    progress(f"Dialogs: {dialogs}. Ctrl-C keeps the best model so far.")
    if data.privacy and (withheld := data.privacy.frequent_withheld()):
        progress(f"Note: {withheld_notice(withheld, 10)}")
    try:
        trainer.fit(progress, journal)
    except KeyboardInterrupt:
        journal.write()
        trainer.report["interrupted"] = True
    network.load_state_dict(trainer.best)
    bot = _offline_bot(stored, data, network)
    calibration, errors = calibrate(bot, data.of("dev", "played_dev"))
    warn_of_unlearned(bot, data.of("patch"), progress)
    manifest = evolve(stored.manifest, calibration=calibration, report=trainer.report | errors)
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    files = {run.WEIGHTS: save(tensors), run.SAMPLES: run.as_lines(_samples(data))}
    files[run.EPOCHS] = as_csv(trainer.figures).encode()
    return evolve(stored, manifest=manifest), files


def _offline_bot(stored: Stored, data: Dataset, network: Network) -> Bot:
    """A bot over the rows that training read, which opens no database."""
    rows = {name: table.rows for name, table in data.knowledge.tables.items()}
    local = tuple(evolve(spec, url="") for spec in stored.domain.tables)
    offline = evolve(stored, rows=rows, domain=evolve(stored.domain, tables=local))
    return Bot(offline, TorchBackend(network, stored.vocabulary.limits))


def _dev_joint_goal(stored: Stored, data: Dataset, network: Network) -> float | None:
    dialogs = data.of("dev")[: data.recipe.dev_dialogs]
    # Simulated dev dialogs are there if the real ones are too few to choose by.
    if not (dialogs and data.learns("state")) or data.dialogs["played_dev"]:
        return None
    return joint_goal(_offline_bot(stored, data, network), dialogs)


def _samples(data: Dataset) -> list[Dialog]:
    """Dialogs of every kind that the model learned from, for export to replay."""
    samples: list[Dialog] = []
    for group, privacy in ((data.of("real", "patch"), data.privacy), (data.of("played"), None)):
        turns = 0
        for dialog, _ in random.Random(0).sample(group, len(group)):
            if (turns := turns + len(dialog.turns)) > _SAMPLE_TURNS and samples:
                break
            # Export learns drafts from these, and a name may be made of known words.
            samples.append(privacy.masked(dialog) if privacy else dialog)
    return samples
