"""What a decoder copies into the state."""

from mossfw import Domain, Slot
from mossfw.db.knowledge import FeatureSettings, Knowledge
from mossfw.pipeline.codecs.state import Belief
from mossfw.pipeline.frame import Context, Frame
from mossfw.text.language import load_language


def test_a_value_that_is_copied_twice_a_turn_stops_growing():
    domain = Domain("d", (Slot("note", "text", searchable=True),))
    knowledge = Knowledge(domain, load_language("en"), {}, FeatureSettings(constrain=False))
    held = "thai"
    for _ in range(12):
        frame = Frame(knowledge, "thai", Context())
        frame.write("state", Belief().decode_output(["[note]", held, held], frame))
        held = frame.values["state"].get("note", held)
    assert 100 < len(held) < 2000
