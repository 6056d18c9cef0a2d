"""The word tagger's network: summed features, two bidirectional GRUs, and two heads."""

import torch
from torch import Tensor, nn

from mossfw.linking.tagger import FIRST_WORD, INTENTS, ROLES
from mossfw.model.gru import GRU

_EMBEDDING, _HIDDEN, _DROPOUT = 64, 80, 0.15


class TaggerNetwork(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.embed = nn.Embedding(FIRST_WORD + 1 + words, _EMBEDDING)
        nn.init.normal_(self.embed.weight, std=0.15)
        self.first = GRU(_EMBEDDING, _HIDDEN, bidirectional=True)
        self.second = GRU(2 * _HIDDEN, _HIDDEN, bidirectional=True)
        self.drop = nn.Dropout(_DROPOUT)
        self.roles = nn.Linear(2 * _HIDDEN, len(ROLES))
        self.intents = nn.Linear(2 * _HIDDEN, len(INTENTS))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """[..., T, 6] to the logits of roles [..., T, R] and of intents [..., I]. No padding."""
        lower = self.drop(self.first(self.drop(self.embed(features).sum(-2))))
        hidden = self.drop(lower + self.second(lower))
        return self.roles(hidden), self.intents(torch.amax(hidden, -2))
