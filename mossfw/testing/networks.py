"""What training and export assume of a plugin's own network. Importing this imports torch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from mossfw.inference.featurizer import FEATURES, SAMPLE_WORDS, encoder_files, plugin_tensors
from mossfw.inference.vocabulary import PAD_ID, SPECIAL
from mossfw.model.modules import Sizes
from mossfw.model.network import encode, penalty
from mossfw.model.torch_backend import padded
from mossfw.pipeline.declarations import Encoder
from mossfw.schema.domain import Domain
from mossfw.testing.promises import expect, never_raises

_SIZES = Sizes(vocabulary=40, embedding=8, encoder=12, hidden=16, heads=2, dropout=0.1)
_OUTPUTS, _LENGTH, _SHORTER, _TOKENS = 20, 9, 5, 6


def check_encoder(encoder: Encoder, domain: Domain) -> None:
    what = f"The network of {encoder.name!r}"
    with _trying(what):
        files = encoder_files(encoder, domain)
        plugin = encoder.featurizer(files) if encoder.featurizer else None
        network = (encoder.network(_SIZES, files) if plugin else encoder.network(_SIZES)).eval()
        turns = [
            {FEATURES: _ids(n, 4).numpy()} | plugin_tensors(plugin, (SAMPLE_WORDS * 2)[:n])
            for n in (_LENGTH, _SHORTER)
        ]
        both, last = (
            {k: padded([t[k] for t in ts], 0) for k in ts[0]} for ts in (turns, turns[1:])
        )
        hidden, alone = (
            encode(network, both, _mask()),
            encode(network, last, _mask()[1:, :_SHORTER]),
        )
        _expect_shape(hidden, (2, _LENGTH, _SIZES.hidden), f"{what} must give hidden states")
        expect(
            _close(alone, hidden[1:, :_SHORTER]),
            f"{what} must give the same states with and without padding. Apply the mask.",
        )


def check_decoder(name: str, build: Callable[..., nn.Module]) -> None:
    what = f"The network of {name!r}"
    with _trying(what):
        network = build(_SIZES, list(range(_OUTPUTS))).eval()
        previous, start = _ids(2, _TOKENS), torch.randn(2, _SIZES.hidden)
        memory, mask = torch.randn(2, _LENGTH, _SIZES.hidden), _mask()
        source, condition = _ids(2, _LENGTH).where(mask, PAD_ID), _ids(2, 1)
        rest = (memory, source, condition, penalty(mask))
        states, hidden, logits = network(previous, start, *rest)
        for output in (states, hidden):
            _expect_shape(output, (2, _TOKENS, _SIZES.hidden), f"{what} must give states")
        _expect_shape(logits, (2, _TOKENS, _OUTPUTS + _LENGTH), f"{what} must give logits")
        head = network(previous[:, :2], start, *rest)[2]
        expect(_close(head, logits[:, :2]), f"{what} must not look at later tokens.")
        tail = network(previous[:, 2:], states[:, 1], *rest)[2]
        expect(
            _close(tail, logits[:, 2:]),
            f"{what} must be able to go on from any of its states: decoding hands it no more.",
        )
        unpadded = (memory[1:, :_SHORTER], source[1:, :_SHORTER], condition[1:])
        expect(
            _close(network(previous[1:], start[1:], *unpadded)[1], hidden[1:]),
            f"{what} must give the same states with and without padding. Add the penalty.",
        )


@contextmanager
def _trying(what: str) -> Iterator[None]:
    with torch.random.fork_rng(devices=[]), never_raises(what):
        torch.manual_seed(0)
        yield


def _ids(*shape: int) -> Tensor:
    return torch.randint(len(SPECIAL), _SIZES.vocabulary, shape)


def _mask() -> Tensor:
    """Of a full sequence and a padded one."""
    return torch.arange(_LENGTH) < torch.tensor([[_LENGTH], [_SHORTER]])


def _expect_shape(tensor: Tensor, shape: tuple[int, ...], promise: str) -> None:
    expect(tensor.shape == shape, f"{promise} of shape {shape}, not {tuple(tensor.shape)}.")


def _close(one: Tensor, other: Tensor) -> bool:
    return torch.allclose(one, other, atol=1e-4)
