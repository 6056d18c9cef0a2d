"""The PyTorch back end: plain greedy decoding, a token at a time, over a batch of turns."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from mossfw.inference.backend import Decoded, Request
from mossfw.inference.vocabulary import END_ID, PAD_ID, START_ID
from mossfw.model.network import Network, penalty


class TorchBackend:
    def __init__(self, network: Network, limits: Mapping[str, int]) -> None:
        self.network, self._limits = network.eval(), limits
        self._device = next(network.parameters()).device

    def _pad(self, items: Sequence[np.ndarray | list[int]], value: int) -> Tensor:
        tensors = [torch.as_tensor(item) for item in items]
        if len(tensors) == 1:
            return tensors[0][None].to(self._device)
        return pad_sequence(tensors, batch_first=True, padding_value=value).to(self._device)

    @torch.inference_mode()
    def encode(self, features: Sequence[np.ndarray]) -> list[np.ndarray]:
        padded = self._pad(features, -1)
        mask = padded[..., 0] >= 0 if len(features) > 1 else None
        hidden = self.network.encoder(padded.clamp(min=0), mask).cpu().numpy()
        return [states[: len(turn)] for states, turn in zip(hidden, features, strict=True)]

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
        decoder = self.network.decoder(module)
        parts = (
            [START_ID, *ids[:-1]],
            request.start,
            request.memory,
            request.source,
            request.condition,
            ids,
        )
        *inputs, target = (self._pad([part], PAD_ID) for part in parts)
        return float(decoder.likelihood(decoder(*inputs)[2], inputs[3], target)[0, -1])
