"""The shared encoder, with the pretrained vectors added to its embeddings."""

from torch import Tensor, nn

from mossfw.layers import EncoderNetwork, Sizes


class VectorEncoder(EncoderNetwork):
    def __init__(self, sizes: Sizes, width: int) -> None:
        super().__init__(sizes)
        self.project = nn.Linear(width, sizes.embedding, bias=False)

    def embedded(self, features: Tensor, **arrays: Tensor) -> Tensor:
        projected = self.project(self.dropout(arrays["vectors"]))
        rows = arrays["rows"].unsqueeze(-1).expand(*features.shape[:-1], projected.shape[-1])
        return super().embedded(features) + projected.gather(-2, rows)
