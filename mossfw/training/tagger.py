"""Trains the word tagger on the model-written messages."""

from collections.abc import Callable, Iterator, Sequence
from random import Random

import torch
from torch import Tensor
from torch.nn import functional

from mossfw.data.messages import Example, Examples, Marked, frequent_words
from mossfw.model.tagger import TaggerNetwork
from mossfw.text.language import Language
from mossfw.training.optimizer import Optimizer
from mossfw.training.recipe import Recipe

_BATCH, _HELD_OUT = 96, 25
"""One message in `_HELD_OUT` is kept back to show how training goes."""


def train_tagger(
    messages: Sequence[Marked], language: Language, epochs: int, report: Callable[[str], None]
) -> tuple[TaggerNetwork, list[str]]:
    """The network and its word list. The same messages give the same weights."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    rng = Random(0)
    taught = [message for place, message in enumerate(messages) if place % _HELD_OUT]
    words = frequent_words(taught)
    examples, network = Examples(taught, words, language), TaggerNetwork(len(words))
    dev = list(_batches([examples.example(message, rng) for message in messages[::_HELD_OUT]], rng))
    optimizer = Optimizer(network, Recipe(learning_rate=0.012, matrix_rate=0.015))
    for epoch in range(epochs):
        batches = list(_batches([examples.varied(message, rng) for message in taught], rng))
        network.train()
        for step, (features, roles, intents) in enumerate(batches):
            optimizer.scale_rate(1 - (epoch + step / len(batches)) / epochs)
            role_logits, intent_logits = network(features)
            loss = functional.cross_entropy(role_logits.mT, roles, reduction="sum")
            loss += functional.binary_cross_entropy_with_logits(
                intent_logits, intents, reduction="sum"
            )
            network.zero_grad()
            (loss / _BATCH).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimizer.step()
        report(f"Epoch {epoch + 1}: {_scores(network.eval(), dev)}")
    return network, words


def _batches(examples: list[Example], rng: Random) -> Iterator[tuple[Tensor, ...]]:
    """Messages of one length go together, so nothing is padded."""
    by_length: dict[int, list[Example]] = {}
    for example in rng.sample(examples, len(examples)):
        by_length.setdefault(len(example.roles), []).append(example)
    groups = [g[at : at + _BATCH] for g in by_length.values() for at in range(0, len(g), _BATCH)]
    for group in rng.sample(groups, len(groups)):
        yield tuple(torch.tensor(part) for part in zip(*group, strict=True))


@torch.no_grad()
def _scores(network: TaggerNetwork, batches: Sequence[tuple[Tensor, ...]]) -> str:
    words, whole, intended = [], [], []
    for features, roles, intents in batches:
        role_logits, intent_logits = network(features)
        right = role_logits.argmax(-1) == roles
        words.append(right.flatten())
        whole.append(right.all(1))
        intended.append(intents.gather(1, intent_logits.argmax(1, keepdim=True)).flatten())
    shares = (torch.cat(marks).float().mean() for marks in (words, whole, intended))
    return "{:.3f} of words, {:.3f} of messages and {:.3f} of intents right".format(*shares)
