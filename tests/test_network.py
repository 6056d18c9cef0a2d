import pytest
import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from mossfw.layers import GRU, DecoderNetwork, Sizes


@pytest.mark.parametrize("bidirectional", [False, True])
def test_the_gru_has_the_values_and_gradients_of_torchs(bidirectional):
    torch.manual_seed(0)
    gru = GRU(5, 4, bidirectional).double()
    inputs = torch.randn(3, 6, 5, dtype=torch.double, requires_grad=True)
    start = None if bidirectional else torch.randn(3, 4, dtype=torch.double, requires_grad=True)
    lengths = torch.tensor([6, 2, 4])
    mask = torch.arange(6) < lengths[:, None]
    packed = pack_padded_sequence(inputs, lengths, batch_first=True, enforce_sorted=False)
    first = None if start is None else start[None]
    expected = pad_packed_sequence(gru.plain(packed, first)[0], batch_first=True)[0]
    actual = gru(inputs, start, mask) * mask[..., None]
    torch.testing.assert_close(actual, expected)
    weights = torch.randn_like(actual)
    leaves = [inputs, *gru.parameters(), *([] if start is None else [start])]
    gradients = (torch.autograd.grad((out * weights).sum(), leaves) for out in (actual, expected))
    torch.testing.assert_close(*gradients)


@pytest.fixture
def decoder():
    torch.manual_seed(0)
    return DecoderNetwork(Sizes(20, 8, 8, 12, 2, 0.0), [0, 1, 2, 3, 7, 9]).eval()


def test_a_tokens_probability_sums_generating_and_every_copy(decoder):
    source = torch.tensor([[7, -1, 15, -1, 7]])
    logits = torch.randn(1, 40, 6 + 5) * 2
    logits[..., 0] = -50  # No target is ever the unknown word.
    tokens = [1, 2, 3, 7, 9, 15, -1]
    shares = torch.stack(
        [decoder.likelihood(logits, source, torch.full((1, 40), t)) for t in tokens]
    )
    torch.testing.assert_close(shares.sum(0), torch.ones(1, 40))
    best, share = decoder.choose(logits, source)
    assert best.tolist() == torch.tensor(tokens)[shares.argmax(0)].tolist()
    assert -1 in best
    torch.testing.assert_close(share, shares.amax(0))


def test_one_pass_over_a_block_equals_a_step_at_a_time(decoder):
    block, state = torch.tensor([[2, 7, -1, 9]]), torch.randn(1, 12)
    context = (torch.randn(1, 3, 12), torch.tensor([[7, -1, 15]]), torch.tensor([[9]]))
    whole = decoder(block, state, *context)[2]
    for place in range(4):
        states, _, logits = decoder(block[:, place : place + 1], state, *context)
        state = states[:, 0]
        torch.testing.assert_close(logits[:, 0], whole[:, place])
