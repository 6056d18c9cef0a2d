"""For plugins that bring their own torch encoder or decoder. Importing this imports torch."""

from mossfw.training.gru import GRU
from mossfw.training.modules import DecoderNetwork, EncoderNetwork, Sizes

__all__ = ["GRU", "DecoderNetwork", "EncoderNetwork", "Sizes"]
