"""For plugins that bring their own torch encoder or decoder. Importing this imports torch."""

from mossfw.model.gru import GRU
from mossfw.model.modules import DecoderNetwork, EncoderNetwork, Sizes

__all__ = ["GRU", "DecoderNetwork", "EncoderNetwork", "Sizes"]
