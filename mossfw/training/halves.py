"""Works out the second half of each batch on another core.

It is a forked process that shares the weights. Where there is no second core or no `fork`, the
same sums are done in turn, to the same result.
"""

import copy
import multiprocessing
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

import torch
from torch import nn

from mossfw.errors import MossError
from mossfw.model.forking import can_fork

Backward = Callable[[nn.Module, int], float]
"""Given a network and a step's number, leaves a half batch's gradients in it. Returns the loss."""


class SecondHalf:
    def __init__(self, network: nn.Module, backward: Backward, seed: int) -> None:
        self._weights, self._backward, self._seed = list(network.parameters()), backward, seed
        # The twin has the same weights, but gradients and dropout masks of its own.
        self._twin = copy.deepcopy(network)
        for own, weight in zip(self._twin.parameters(), self._weights, strict=True):
            own.data = weight.data
        sizes = [weight.numel() for weight in self._weights]
        self._flat = self._weights[0].new_zeros(sum(sizes))
        parts = zip(self._flat.split(sizes), self._weights, strict=True)
        self._gradients = [part.view_as(weight) for part, weight in parts]
        self._pipe: Connection | None = None
        self._step = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within it the work is another process's, if there can be one."""
        if not (can_fork() and self._flat.is_cpu):
            yield
            return
        self._twin.share_memory()
        self._flat.share_memory_()
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=self._serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        try:
            yield
        finally:
            process.kill()
            process.join()
            self._pipe.close()

    def begin(self, step: int) -> None:
        self._step = step
        if self._pipe:
            with suppress(OSError):  # `finish` reports it.
                self._pipe.send(step)

    def finish(self) -> float:
        """Average its gradients into the network's, which are the first half's. Gives its loss."""
        try:
            loss, reached = self._pipe.recv() if self._pipe else self._work(self._step)
        except (EOFError, OSError):
            raise MossError("Training's second process ended. Is the memory full?") from None
        for weight, gradient, is_reached in zip(
            self._weights, self._gradients, reached, strict=True
        ):
            if is_reached:
                weight.grad = (
                    gradient.clone() if weight.grad is None else weight.grad.add_(gradient)
                )
        torch._foreach_mul_([w.grad for w in self._weights if w.grad is not None], 0.5)
        return loss

    def _serve(self, pipe: Connection) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        assert self._pipe
        self._pipe.close()
        with suppress(EOFError, ConnectionError):  # The first process was killed.
            while True:
                pipe.send(self._work(pipe.recv()))

    def _work(self, step: int) -> tuple[float, list[bool]]:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed + step)
            loss = self._backward(self._twin, step)
        found = [weight.grad for weight in self._twin.parameters()]
        for shared, gradient in zip(self._gradients, found, strict=True):
            if gradient is not None:
                shared.copy_(gradient)
        return loss, [gradient is not None for gradient in found]
