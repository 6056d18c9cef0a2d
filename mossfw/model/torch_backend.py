"""The PyTorch back end: plain greedy decoding, a token at a time, over a batch of turns."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.types import Device

from mossfw.inference.backend import Decoded, Request
from mossfw.inference.featurizer import FEATURES, Tensors
from mossfw.inference.vocabulary import END_ID, PAD_ID, START_ID
from mossfw.model.network import Network, encode, penalty


def padded(items: Sequence[np.ndarray | list[int]], value: int, device: Device = None) -> Tensor:
    """The items as one batch, each padded at the end of its first axis."""
    tensors = [torch.as_tensor(item) for item in items]
    if len(tensors) == 1:
        return tensors[0][None].to(device)
    return pad_sequence(tensors, batch_first=True, padding_value=value).to(device)


class TorchBackend:
    def __init__(self, network: Network, limits: Mapping[str, int]) -> None:
        self.network, self._limits = network.eval(), limits
        self._device = next(network.parameters()).device
        self._pad = partial(padded, device=self._device)

    @torch.inference_mode()
    def encode(self, turns: Sequence[Tensors]) -> list[np.ndarray]:
        tensors = {name: self._pad([turn[name] for turn in turns], 0) for name in turns[0]}
        lengths = [len(turn[FEATURES]) for turn in turns]
        mask = self._pad([np.ones(n, bool) for n in lengths], 0) if len(turns) > 1 else None
        hidden = encode(self.network.encoder, tensors, mask).cpu().numpy()
        return [states[:length] for states, length in zip(hidden, lengths, strict=True)]

    @torch.inference_mode()
    def decode(self, module: str, requests: Sequence[Request]) -> list[Decoded]:
        decoder, limit = self.network.decoder(module), self._limits[module]
        memory = self._pad([request.memory for request in requests], 0)
        source = self._pad([request.source for request in requests], PAD_ID)
        condition = self._pad([request.condition for request in requests], PAD_ID)
        state = self._pad([request.start for request in requests], 0)
        hiding = penalty(source != PAD_ID) if len(requests) > 1 else None
        ids = [[START_ID] for _ in requests]
        hidden: list[list[np.ndarray]] = [[] for _ in requests]
        scores: list[list[float]] = [[] for _ in requests]
        active, previous = list(range(len(requests))), [START_ID] * len(requests)
        while active:
            last = torch.tensor(previous, device=self._device)[:, None]
            states, outputs, logits = decoder(last, state, memory, source, condition, hiding)
            tokens, shares = decoder.choose(logits, source)
            going, previous, state = [], [], states[:, 0]
            step = zip(active, tokens.tolist(), shares.tolist(), outputs.cpu().numpy(), strict=True)
            for place, (index, (token,), (share,), (output,)) in enumerate(step):
                request, written = requests[index], ids[index]
                hidden[index].append(output)
                scores[index].append(share)
                if request.forced:
                    token = [*request.draft.tolist(), END_ID][len(written)]
                if token != END_ID and len(written) <= limit:
                    written.append(token)
                    going.append(place)
                    previous.append(token)
            if going and len(going) < len(active):
                memory, source, condition, state = (
                    t[going] for t in (memory, source, condition, state)
                )
                hiding = None if hiding is None else hiding[going]
            active = [active[place] for place in going]
        return [Decoded(*map(np.array, parts)) for parts in zip(ids, hidden, scores, strict=True)]

    @torch.inference_mode()
    def share(self, module: str, request: Request, ids: list[int]) -> float:
        """The probability of the last of the tokens, after the others."""
        decoder, (memory, source, start, condition, *_) = self.network.decoder(module), request
        parts = ([START_ID, *ids[:-1]], start, memory, source, condition, ids)
        *inputs, target = (self._pad([part], PAD_ID) for part in parts)
        return float(decoder.likelihood(decoder(*inputs)[2], inputs[3], target)[0, -1])
