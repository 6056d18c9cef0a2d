"""How fields become tokens and back. Decoding never fails: it drops what is malformed."""

from mossfw.pipeline.codecs.acts import Acts
from mossfw.pipeline.codecs.simple import MATCH_DEGREES, Codec, Count, Words
from mossfw.pipeline.codecs.state import Belief, Span

__all__ = ["CODECS", "MATCH_DEGREES", "Codec"]

CODECS: dict[str, Codec] = {
    "label": Codec(),
    "words": Words(),
    "count": Count(),
    "acts": Acts(),
    "state": Belief(),
    "span": Span(),
}
