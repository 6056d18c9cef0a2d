"""The paper's two building blocks. Training, the PyTorch back end and export all run this code.

S is a memory's length, T an output's, V a decoder's own vocabulary and H the hidden size. Shapes
are given without the leading batch dimension, which export leaves out.
"""

import torch
from attrs import frozen
from torch import Tensor, nn

from mossfw.inference.vocabulary import PAD_ID
from mossfw.model.gru import GRU


@frozen
class Sizes:
    vocabulary: int
    embedding: int
    encoder: int
    hidden: int
    heads: int
    dropout: float
    inner_dropout: float = 0.0


class Dropout(nn.Module):
    """Dropout with masks cut from one random strip: drawing each costs more than a GRU step."""

    _STRIP = 1 << 20

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.strip = torch.empty(0)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.rate:
            return values
        count = values.numel()
        if len(self.strip) < 2 * count:
            kept = torch.rand(max(self._STRIP, 2 * count), device=values.device) >= self.rate
            self.strip = kept / (1 - self.rate)
        offset = int(torch.randint(len(self.strip) - count, ()))
        return values * self.strip[offset : offset + count].view(values.shape)


def _embedding(count: int, size: int) -> nn.Embedding:
    table = nn.Embedding(count, size, padding_idx=PAD_ID)
    with torch.no_grad():
        table.weight.mul_(0.25)
    return table


class EncoderNetwork(nn.Module):
    """The shared bidirectional GRU."""

    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.embed = _embedding(sizes.vocabulary, sizes.embedding)
        self.gru = GRU(sizes.embedding, sizes.encoder, bidirectional=True)
        self.mix = nn.Linear(2 * sizes.encoder + sizes.embedding, sizes.hidden)
        self.norm = nn.LayerNorm(sizes.hidden)
        self.dropout, self.inner_dropout = Dropout(sizes.dropout), Dropout(sizes.inner_dropout)

    def embedded(self, features: Tensor, **arrays: Tensor) -> Tensor:
        """[S, 4] to [S, embedding]. `arrays` are a featurizer's, for a subclass to add."""
        return self.embed(features).sum(-2)

    def forward(self, features: Tensor, mask: Tensor | None = None, **arrays: Tensor) -> Tensor:
        """features [S, 4] (word, two match features, segment) and mask [S] give [S, H]."""
        embedded = self.dropout(self.embedded(features, **arrays))
        states = self.inner_dropout(self.gru(embedded, mask=mask))
        return self.norm(self.mix(torch.cat([states, embedded], -1)))


class DecoderNetwork(nn.Module):
    """GRU, attention and copy: the paper's Decoder(X, h0).

    Attention follows the GRU and is not fed back into it, so the states depend on the tokens
    alone. That makes teacher forcing one pass, and lets one pass check a guessed output exactly.
    """

    ids: Tensor
    local: Tensor

    def __init__(self, sizes: Sizes, outputs: list[int]) -> None:
        super().__init__()
        self.sizes = sizes
        local = torch.zeros(sizes.vocabulary, dtype=torch.long)
        local[outputs] = torch.arange(len(outputs))
        self.register_buffer("ids", torch.tensor(outputs), persistent=False)
        self.register_buffer("local", local, persistent=False)
        self.embed = _embedding(len(outputs), sizes.embedding)
        self.read = nn.Linear(sizes.hidden, sizes.embedding, bias=False)
        self.read_norm = nn.LayerNorm(sizes.embedding)
        self.gru = GRU(sizes.embedding, sizes.hidden)
        self.query = nn.Linear(sizes.hidden, sizes.heads * sizes.hidden)
        self.mix = nn.Linear((sizes.heads + 1) * sizes.hidden, sizes.hidden)
        self.norm = nn.LayerNorm(sizes.hidden)
        self.copy = nn.Linear(sizes.hidden, sizes.hidden)
        self.generate = nn.Linear(sizes.hidden, len(outputs))
        self.dropout, self.inner_dropout = Dropout(sizes.dropout), Dropout(sizes.inner_dropout)
        with torch.no_grad():
            self.read_norm.weight.mul_(0.3)
            self.query.weight.mul_(0.3)
            self.copy.weight.mul_(0.1)

    def own(self, ids: Tensor) -> Tensor:
        """Vocabulary ids as places among the decoder's outputs; 0 for any other."""
        return _take(self.local, ids.clamp(min=0))

    def forward(
        self,
        previous: Tensor,
        start: Tensor,
        memory: Tensor,
        source: Tensor,
        condition: Tensor,
        penalty: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Read the tokens `previous` [T] from the state `start` [H].

        memory [S, H], source [S], condition [C] and penalty [1, S], which is very low at padding.
        Returns the GRU's states [T, H], the hidden states that later modules see [T, H], and
        logits [T, V + S] to generate each output or copy each position.
        """
        batch, size = previous.shape[:-1], self.sizes.hidden
        # A copied token brings what the memory holds about it, which is all an unknown word has.
        same = (previous.unsqueeze(-1) == source.unsqueeze(-2)).to(memory.dtype)
        read = self.read_norm(self.read(same @ memory))
        # Adding a row of a table is what concatenating the paper's one-hot k_t comes to.
        given = self.embed(_take(self.local, condition)).sum(-2, keepdim=True)
        embedded = self.embed(self.own(previous)) + given + read
        states = self.gru(self.dropout(embedded), start)
        keys = memory.mT
        scores = self.query(states).reshape(*batch, -1, size) @ keys
        weights = (scores if penalty is None else scores + penalty).softmax(-1)
        context = (weights @ memory).reshape(*batch, -1, self.sizes.heads * size)
        mixed = self.inner_dropout(self.mix(torch.cat([states, context], -1)).tanh())
        hidden = self.norm(states + mixed)
        # The first head also points, so that learning where to look teaches what to copy.
        pointing = scores[..., :: self.sizes.heads, :]
        copies = self.copy(hidden) @ keys + pointing
        logits = [self.generate(hidden), copies if penalty is None else copies + penalty]
        return states, hidden, torch.cat(logits, -1)

    def likelihood(self, logits: Tensor, source: Tensor, target: Tensor) -> Tensor:
        """The probability [T] of each target token, generated or copied from anywhere."""
        generated, copied = logits.softmax(-1).split([len(self.ids), source.shape[-1]], -1)
        own = self.own(target)
        made = generated.gather(-1, own.unsqueeze(-1)).squeeze(-1) * (own > 0)
        return made + (copied * (target.unsqueeze(-1) == source.unsqueeze(-2))).sum(-1)

    def choose(self, logits: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
        """The likeliest token [T] under `likelihood`, and its probability [T]."""
        count = self.ids.shape[0]  # `len` would fix it in a trace that decoders share.
        shares = logits.softmax(-1)
        generated, copied = shares[..., :count], shares[..., count:]
        same = (source.unsqueeze(-1) == source.unsqueeze(-2)).to(logits.dtype)
        totals = copied @ same + _pick(generated, self.own(source))
        scores = torch.cat([generated, totals], -1)
        candidates = torch.cat([self.ids.expand(*source.shape[:-1], count), source], -1)
        return _pick(candidates, scores.argmax(-1)), scores.amax(-1)


def _take(table: Tensor, index: Tensor) -> Tensor:
    return table.index_select(0, index) if index.dim() == 1 else table[index]


def _pick(values: Tensor, index: Tensor) -> Tensor:
    """Index the last dimension, by one list of indices for each item of the batch."""
    if index.dim() == 1:
        return values.index_select(-1, index)
    return values.take_along_dim(index if values.dim() == 2 else index.unsqueeze(-2), -1)
