"""The training loop."""

import copy
import json
from collections.abc import Callable
from contextlib import nullcontext
from fractions import Fraction
from time import perf_counter
from typing import Any

import numpy as np
import torch

from mossfw.data.targets import REPLY_FIELDS
from mossfw.inference.featurizer import Featurizer
from mossfw.model.modules import Dropout
from mossfw.model.network import Network, summed_loss
from mossfw.training.augment import Augmenter
from mossfw.training.dataset import Dataset
from mossfw.training.halves import SecondHalf
from mossfw.training.journal import Journal
from mossfw.training.loader import Loader, tensors_of
from mossfw.training.optimizer import Optimizer
from mossfw.training.run import Progress

# With `epochs` at 0 training makes this many passes, unless it would see too few or many turns.
_USUAL_EPOCHS, _TURN_RANGE, _EPOCH_RANGE = 30, (45_000, 120_000), (4, 150)
# Where self-play adds to real dialogs, each slot must have its turns.
_TURNS_A_SLOT, _MOST_MIXED_TURNS = 20_000, 160_000
# By the last epoch self-play has lost this share, so that where the two disagree the dialogs win.
_FADE = 0.5
_AVERAGED_STEPS, _AVERAGED_EPOCHS = 250, 2
_PATCH_TURNS, _PATCH_SHARE, _PATCH_RATE = 25_000, 0.1, 0.25
_SMALL_EPOCH, _PLAYED_EPOCH = 1500, 6000
_PLAYED_REPLIES, _REAL_REPLIES = Fraction(1, 4), Fraction(3, 5)
"""The share of batches that teach the act and the reply: of self-play, and of dialogs beside it."""
_WARM_UP = 0.04
# Dev is scored after this many turns, or more often to make this many checks.
_TURNS_A_CHECK, _FEWEST_CHECKS = 10_000, 6
_REPLY_WEIGHT = 0.25
"""What the reply's teacher-forced accuracy counts for, beside the real joint goal."""

_Group = tuple[Loader, int, np.ndarray]
"""A batch: its loader, its number among that loader's, and its rows."""


class Trainer:
    def __init__(
        self, network: Network, data: Dataset, joint_goal: Callable[[Network], float | None]
    ) -> None:
        """`joint_goal` gives a network's real dev score, if that is to choose the checkpoint."""
        self._joint_goal = joint_goal
        self._dropouts = [module for module in network.modules() if isinstance(module, Dropout)]
        self._network, self._recipe = network, (recipe := data.recipe)
        self._rng = np.random.default_rng(data.seed)
        self._device = next(network.parameters()).device
        self._augment = Augmenter(recipe, data.knowledge, data.vocabulary)
        featurizer = Featurizer(network.plan, data.vocabulary, data.featurizer_files)
        real, patch, played, self._dev = (
            Loader(data.of(*groups), data, featurizer)
            for groups in (["real"], ["patch"], ["played"], ["dev", "played_dev"])
        )
        self._played, decoders = played, network.plan.decoders
        self._is_mostly_real = real.count > played.count
        replying = [step.name for step in decoders if step.writes in REPLY_FIELDS]
        self._replying = replying if len(replying) < len(decoders) else []
        # Self-play gets at least half of an epoch, and a patch's dialogs at least a tenth.
        beside = max(real.count, played.count // 7) if real.count else _PLAYED_EPOCH
        played_turns = min(played.count, beside)
        patch_turns = patch.count and max(patch.count, _PATCH_SHARE * (real.count + played_turns))
        turns = ((real, real.count), (played, played_turns), (patch, patch_turns))
        self._counts = [(loader, round(count)) for loader, count in turns if count]
        per_epoch = sum(count for _, count in turns)
        # A small corpus needs its steps more than large batches.
        is_small = per_epoch < _SMALL_EPOCH and not recipe.epochs
        self._batch_size = -(-recipe.batch_size // 2) if is_small else recipe.batch_size
        self._fades = bool(played.count) and real.count > played.count / 12 and not patch.count
        # Such a training is long enough to be worth a second process.
        self._has_halves = recipe.parts == 2 or (not recipe.parts and self._fades and not is_small)
        usual = min(max(_USUAL_EPOCHS * per_epoch, _TURN_RANGE[0]), _TURN_RANGE[1])
        if self._fades:
            slots = sum(slot.searchable for slot in data.knowledge.domain.slots)
            usual = max(usual, min(_TURNS_A_SLOT * slots, _MOST_MIXED_TURNS))
        wanted = round((_PATCH_TURNS if patch.count else usual) / per_epoch)
        self.epochs = recipe.epochs or min(max(wanted, _EPOCH_RANGE[0]), _EPOCH_RANGE[1])
        self._rate = _PATCH_RATE if patch.count else 1
        self._keeps_last = bool(patch.count) or not self._dev.count
        self._average = copy.deepcopy(network) if recipe.averaging else network
        self._optimizer, self._steps = Optimizer(network, recipe), 0
        self._best_score = -np.inf
        self.best = copy.deepcopy(network.state_dict())
        self.report: dict[str, Any] = {"epochs": 0, "best_epoch": 0}
        self.figures: list[dict[str, Any]] = []
        """A row for each epoch that has ended."""

    def fit(self, progress: Progress, journal: Journal) -> None:
        """Train. `best` always holds the best weights on dev so far, so this may be stopped."""
        if state := journal.checkpoint(progress):
            self._restore(state)
            progress(f"Resuming a stopped run after epoch {len(self.figures)}.")
        per_epoch = sum(count for _, count in self._counts)
        every = max(1, min(-(-_TURNS_A_CHECK // per_epoch), self.epochs // _FEWEST_CHECKS))
        for epoch in range(len(self.figures) + 1, self.epochs + 1):
            began, loss = perf_counter(), self._epoch(epoch)
            seconds, self.report["epochs"] = perf_counter() - began, epoch
            line = f"Epoch {epoch:>2}/{self.epochs}  {seconds:.1f} s  loss {loss:.3f}"
            row = {"epoch": epoch, "seconds": round(seconds, 2), "loss": round(loss, 5)}
            if (self.epochs - epoch) % every == 0 or epoch == 1:
                accuracy, joint_goal = self._check(epoch)
                if joint_goal is not None:
                    row["dev_joint_goal"] = round(joint_goal, 5)
                    line += f"  dev joint goal {joint_goal:.3f}"
                row |= {f"teacher_forced_{name}": round(a, 5) for name, a in accuracy.items()}
                shown = "  ".join(f"{name} {a:.3f}" for name, a in accuracy.items())
                line += f"  dev, teacher-forced: {shown}" if shown else ""
            self.figures.append(row)
            journal.note(self._state())
            progress(line)

    def _state(self) -> dict[str, Any]:
        """All that the next epoch depends on, so that a resumed run ends with the same weights."""
        changing = {
            "network": self._network.state_dict(),
            "average": self._average.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "figures": self.figures,
            "report": self.report,
        }
        return copy.deepcopy(changing) | {
            "best": self.best,
            "best_score": float(self._best_score),
            "steps": self._steps,
            "random": (json.dumps(self._rng.bit_generator.state), torch.get_rng_state()),
            "masks": [dropout.strip for dropout in self._dropouts],
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self._network.load_state_dict(state["network"])
        self._average.load_state_dict(state["average"])
        self._optimizer.load_state_dict(state["optimizer"])
        self.figures, self.report, self.best = state["figures"], state["report"], state["best"]
        self._best_score, self._steps = state["best_score"], state["steps"]
        self._rng.bit_generator.state = json.loads(state["random"][0])
        torch.set_rng_state(state["random"][1])
        for dropout, strip in zip(self._dropouts, state["masks"], strict=True):
            dropout.strip = strip.to(self._device)

    def _epoch(self, epoch: int) -> float:
        network, rng = self._network, self._rng
        drawn: list[_Group] = []
        for loader, count in self._counts:
            loader.predict_missing(network)
            if loader is self._played and self._fades:
                count = round(count * (1 - _FADE * epoch / self.epochs))
            drawn += [(loader, *g) for g in enumerate(loader.groups(self._batch_size, rng, count))]
        groups = [drawn[place] for place in rng.permutation(len(drawn))]
        second = self._second_half(groups) if self._has_halves else None
        total, weights = 0.0, list(network.parameters())
        newest = 1 / max(_AVERAGED_STEPS, _AVERAGED_EPOCHS * len(groups))
        with second.running() if second else nullcontext():
            averaged = [weight.detach() for weight in self._average.parameters()]
            for step, (loader, number, rows) in enumerate(groups):
                if second:
                    second.begin(step)
                loss = self._backward(network, (loader, number, rows[:: 2 if second else 1]), rng)
                total += (loss + second.finish()) / 2 if second else loss
                torch.nn.utils.clip_grad_norm_(weights, 2.0, foreach=True)
                self._set_rate(epoch, (epoch - 1 + (step + 1) / len(groups)) / self.epochs)
                self._optimizer.step()
                self._steps += 1
                if self._recipe.averaging:
                    live = [weight.detach() for weight in weights]
                    torch._foreach_lerp_(averaged, live, max(newest, 9 / (self._steps + 9)))
        return total / len(groups)

    def _second_half(self, groups: list[_Group]) -> SecondHalf:
        seed = int(self._rng.integers(2**31))
        rng = np.random.default_rng(seed)

        def backward(twin: torch.nn.Module, step: int) -> float:
            loader, number, rows = groups[step]
            return self._backward(twin, (loader, number, rows[len(rows) > 1 :: 2]), rng)

        return SecondHalf(self._network, backward, seed)

    def _backward(self, network: torch.nn.Module, group: _Group, rng: np.random.Generator) -> float:
        """Leave a batch's gradients in the network, and return its loss."""
        loader, number, rows = group
        batch, played = loader.batch(rows), loader is self._played
        # Dropout is for the few real dialogs. Self-play is plentiful, and only slowed by it.
        # But beside many real ones, its absence would become the sign of a simulated user.
        if network.training != (drops := not played or self._is_mostly_real):
            network.train(drops)
        # Replies cost the most and the rule policy's are soon learned, so some batches skip them.
        share = _PLAYED_REPLIES if played else _REAL_REPLIES if self._fades else 1
        for name in self._replying if number * share % 1 >= share else ():
            batch.loss_mask[name][:] = False
        self._augment(batch, rng)
        loss = summed_loss(network(tensors_of(batch, self._device)))
        network.zero_grad()
        loss.backward()
        return loss.item()

    def _set_rate(self, epoch: int, done: float) -> None:
        if self._recipe.halve_after:
            factor = 0.5 ** max(0, epoch - self._recipe.halve_after)
        else:
            factor = min(done / _WARM_UP, 1.05 - done)
        self._optimizer.scale_rate(self._rate * factor)

    @torch.no_grad()
    def _check(self, epoch: int) -> tuple[dict[str, float], float | None]:
        """Each decoder's share of dev turns on which every token is more likely than not, and the
        real joint goal if it is taken. The better weights are kept."""
        network, dev = self._average.eval(), self._dev
        dev.predict_missing(network)
        sums: dict[str, np.ndarray] = {}
        for rows in dev.groups(128, np.random.default_rng(0), dev.count):
            batch = tensors_of(dev.batch(rows), self._device)
            for name, (scores, counted) in network(batch).items():
                labelled = counted.any(1)
                right = ((scores > -np.log(2)) | ~counted).all(1) & labelled
                tallies = [right.sum(), labelled.sum(), (scores * counted).sum(), counted.sum()]
                sums[name] = sums.get(name, 0) + np.array([float(tally) for tally in tallies])
        accuracy = {name: float(s[0] / s[1]) for name, s in sums.items() if s[1]}
        # A free-form reply is seldom wholly right, so likelihood breaks ties.
        score = sum(accuracy.values()) + 0.01 * sum(s[2] / s[3] for s in sums.values() if s[3])
        if (joint_goal := self._joint_goal(network)) is not None:
            replies = [accuracy[name] for name in self._replying if name in accuracy]
            score = joint_goal + _REPLY_WEIGHT * sum(replies) / max(1, len(replies))
        if score >= self._best_score or self._keeps_last:
            self._best_score, self.best = score, copy.deepcopy(network.state_dict())
            self.report |= {"best_epoch": epoch, "dev": accuracy}
            self.report |= {} if joint_goal is None else {"dev_joint_goal": joint_goal}
        return accuracy, joint_goal
