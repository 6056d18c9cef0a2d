"""Between the TSV's spelling of values and text, and that of the tables and of live users."""

import re

from mossfw import DONTCARE, State, Value

BOUNDS = {"train.leaveat": "min", "train.arriveby": "max"}
_CLOCK = re.compile(r"\d\d:\d\d")
_FLAG = {"true": "yes", "false": "no"}
_WITHOUT_ARTICLE = (
    "cambridge belfry",
    "cambridge chop house",
    "cambridge punter",
    "cherry hinton village centre",
    "copper kettle",
    "cow pizza kitchen and bar",
    "fitzwilliam museum",
    "golden curry",
    "lensfield hotel",
    "nirala",
)
_WITHOUT_APOSTROPHE = (
    "great saint mary's church",
    "kettle's yard",
    "king's college",
    "little saint mary's church",
    "people's portraits exhibition at girton college",
    "queens' college",
    "rosa's bed and breakfast",
    "saint catharine's college",
    "saint john's college",
    "sheep's green and lammas land park fen causeway",
)
NAMES = {
    **{name: f"the {name}" for name in _WITHOUT_ARTICLE},
    **{name.replace("'", ""): name for name in _WITHOUT_APOSTROPHE},
    "alpha milton guest house": "alpha-milton guest house",
    "arbury lodge guest house": "arbury lodge guesthouse",
    "ask": "ask restaurant",
    "cafe uno": "caffe uno",
    "christ college": "christ's college",
    "churchills college": "churchill college",
    "city centre north bed and breakfast": "city centre north b and b",
    "el shaddia guest house": "el shaddai",
    "gallery at 12 a high street": "gallery at twelve a high street",
    "good luck": "the good luck chinese food takeaway",
    "museum of archaeology and anthropology": "museum of archaelogy and anthropology",
    "pizza hut fenditton": "pizza hut fen ditton",
    "restaurant 17": "restaurant one seven",
    "restaurant 2 two": "restaurant two two",
    "shiraz": "shiraz restaurant",
}
"""A table's name, by the labels' usual one where the two differ."""
_PLACES = ("hotel.name", "restaurant.name", "attraction.name", "taxi.departure", "taxi.destination")
_OURS = {
    "hotel.type": {"true": "hotel", "false": "guest house"},
    "hotel.parking": _FLAG,
    "hotel.internet": _FLAG,
    **dict.fromkeys(_PLACES, NAMES),
}
_THEIRS = {slot: {ours: label for label, ours in own.items()} for slot, own in _OURS.items()}
_SPLIT_OFF = re.compile(r" -(s|ly|er)\b")
_LOST_APOSTROPHE = re.compile(r"(?<=[a-z]) s\b(?!')")
_CONTRACTIONS = {
    "i am ": "i'm ",
    "i would like": "i'd like",
    "do not ": "don't ",
    "does not ": "doesn't ",
    "what is ": "what's ",
    "that is ": "that's ",
    "will not ": "won't ",
}
_CONTRACTED = re.compile(rf"\b({'|'.join(_CONTRACTIONS)})")


def from_label(slot: str, label: str) -> Value:
    """A TSV cell as a state's value: in the table's spelling, and a train's time as a bound."""
    if label == "do not care":
        return DONTCARE
    if slot in BOUNDS and _CLOCK.fullmatch(label):
        return {BOUNDS[slot]: label}
    return _OURS.get(slot, {}).get(label, label)


def as_labels(state: State) -> dict[str, str]:
    """A state in the TSV's values."""
    return {slot: _as_label(slot, value) for slot, value in state.items()}


def _as_label(slot: str, value: Value) -> str:
    if value == DONTCARE:
        return "do not care"
    if isinstance(value, dict):
        return "|".join(map(str, value.values()))
    if isinstance(value, list):
        return "|".join(_as_label(slot, item) for item in value)
    return _THEIRS.get(slot, {}).get(value, value)


def as_typed(text: str) -> str:
    """A TSV text with its words whole again: "moderate -ly" and "mary s" are one word each."""
    return _LOST_APOSTROPHE.sub("'s", _SPLIT_OFF.sub(r"\1", text))


def contracted(text: str) -> str:
    """With "don't" for "do not". The TSV spells all such out, and live users do not."""
    return _CONTRACTED.sub(lambda match: _CONTRACTIONS[match[0]], text)
