"""A fifth decoder: the user's emotion, which the policy attends to."""

from mossfw import Decoder, DialogTurn, Field, Metric, Replay, field_is_right, hookimpl, tokenize

FIELD = "emotion"

_WORDS = {
    "annoyed": {
        *("angry", "annoyed", "annoying", "awful", "disappointed", "disappointing", "frustrated"),
        *("frustrating", "hate", "horrible", "ridiculous", "stupid", "terrible", "ugh", "useless"),
        "wrong",
    },
    "pleased": {
        *("amazing", "awesome", "brilliant", "cheers", "excellent", "fantastic", "great"),
        *("helpful", "lovely", "perfect", "thank", "thanks", "wonderful"),
    },
    "apologetic": {"apologies", "oops", "sorry"},
}
_NEGATIONS = {"not", "never", "isn't", "wasn't", "aren't"}
# "Not very helpful" is negated; a "not" further back is about something else.
_NEGATION_REACH = 2


def derive(turn: DialogTurn) -> str:
    """The emotion of a turn that the corpus does not label. A complaint outweighs a courtesy."""
    words, felt = tokenize(turn.user), set()
    for place, word in enumerate(words):
        emotion = next((name for name, cues in _WORDS.items() if word in cues), None)
        if _NEGATIONS.isdisjoint(words[max(0, place - _NEGATION_REACH) : place]):
            felt.add(emotion)
        elif emotion == "pleased":
            felt.add("annoyed")
    return next((name for name in _WORDS if name in felt), "neutral")


def _accuracy(replay: Replay) -> tuple[int, int] | None:
    """Against the corpus's own labels only: agreeing with the word list would prove little."""
    turns = [t for t in replay.turns if FIELD in t.labelled and FIELD in replay.fields]
    return (sum(field_is_right(FIELD, turn) for turn in turns), len(turns)) if turns else None


@hookimpl
def mossfw_modules() -> list[Decoder]:
    return [
        Decoder(
            "emotion",
            # The built-in label codec is what lets a bundle chat without this package.
            Field(FIELD, "label"),
            attends=("previous_response", "utterance"),
            attended_by=("system_act",),
            derive=derive,
        )
    ]


@hookimpl
def mossfw_metrics() -> list[Metric]:
    return [Metric("emotion_accuracy", _accuracy)]
