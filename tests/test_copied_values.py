"""What a decoder copies into the state."""

import pytest

from mossfw import Domain, Slot
from mossfw.db.knowledge import FeatureSettings, Knowledge
from mossfw.inference.vetoes import vetted
from mossfw.pipeline.codecs.state import Belief
from mossfw.pipeline.frame import PAD, Context, Frame, value_mark
from mossfw.schema.domain import ActionSpec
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


def booking(text, reply, held):
    """A turn after a reply, which is given as its tokens, each with the slot that it is of."""
    slots = (Slot("date", "date"), Slot("time", "time"), Slot("people", "count"))
    action = ActionSpec("book", ("date", "time", "people"), defaults={"people": "2"})
    domain = Domain("d", slots, actions=(action,))
    knowledge = Knowledge(domain, load_language("en"), {}, FeatureSettings())
    inputs = [(token, token, value_mark(slot), PAD) for token, slot in reply]
    return Frame(knowledge, text, Context({"state": held}, inputs))


def decoded(frame, *tokens):
    frame.write("state", Belief().decode_output(list(tokens), frame))
    return vetted(frame, list(tokens))["state"]


@pytest.mark.parametrize(("text", "people"), [("thanks, that is all", "5"), ("make it two", "2")])
def test_a_default_replaces_a_stated_value_only_if_it_is_said(text, people):
    frame = booking(text, [], {"people": "5"})
    assert decoded(frame, "[people]", "2") == {"people": people}


def test_a_phone_number_in_the_reply_is_no_date():
    frame = booking("thank you", [("555 - 0100", "phone")], {"date": "friday"})
    assert decoded(frame, "[date]", "555 - 0100") == {"date": "friday"}


@pytest.mark.parametrize(("offered", "kept"), [("5 pm", "17:00"), ("5:30 pm", "5:30 pm")])
def test_a_yes_takes_the_time_that_was_read_back(offered, kept):
    frame = booking("yes", [(offered, "time")], {"time": "17:00"})
    frame.values["user_act"] = [{"intent": "affirm"}]
    assert Belief().encode({"time": kept}, frame) == ["[time]", offered]
    assert decoded(frame, "[time]", offered) == {"time": kept}
