"""MultiWOZ's 30 slots, the columns that users ask for, and its bookings."""

import zlib
from collections.abc import Iterator
from typing import Any

from mossfw import ActionSpec, Domain, Frame, Row, Slot, TableSpec, key
from mossfw_multiwoz.spelling import NAMES

NAME = "multiwoz"
TABLES = ("restaurant", "hotel", "attraction", "train")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = tuple(map(str, range(1, 9)))
_ENDINGS = ("guest house", "guesthouse", "bed and breakfast", "b and b", "hotel", "restaurant")
_LODGINGS = ("guest house", "guesthouse", "bed and breakfast", "b and b", "b & b")
# Without its article or its last word, each of these names is an everyday phrase.
_EVERYDAY = frozenset(
    ["ask", "place", "good luck", "j", "a and b", "bridge", "city stop", "city centre north"]
)
_BOUND_WORDS = {
    "leaveat": ("after", "leaving after", "leaving at", "that leaves after", "no earlier than"),
    "arriveby": ("by", "arriving by", "arriving before", "that gets in by", "to be there by"),
}
_STATIONS: dict[str, tuple[str, ...]] = {
    "birmingham new street": ("birmingham",),
    "bishops stortford": ("bishop's stortford", "bishop stortford"),
    "kings lynn": ("king's lynn",),
    "london kings cross": ("kings cross", "king's cross", "london king's cross"),
    "london liverpool street": ("liverpool street", "london liverpool"),
    "stansted airport": ("stansted",),
}
_SIGHTS: dict[str, tuple[str, ...]] = {
    "boat": ("boating",),
    "cinema": ("movie theatre", "movie theater"),
    "concert hall": ("concerthall",),
    "multiple sports": ("multi sport", "multiple sport", "mutliple sports", "sports"),
    "nightclub": ("night club",),
    "swimming pool": ("swimmingpool", "pool"),
    "theatre": ("theater",),
}

_TAXI = ("taxi.departure", "taxi.destination")
ACTIONS = (
    ActionSpec(
        "book_restaurant",
        tuple(f"restaurant.{c}" for c in ("name", "book day", "book time", "book people")),
        "book a table",
    ),
    ActionSpec(
        "book_hotel",
        tuple(f"hotel.{c}" for c in ("name", "book day", "book stay", "book people")),
        "book a room",
    ),
    ActionSpec("book_train", ("train.trainid", "train.book people"), "book the train"),
    # A taxi takes either time, and an action needs all its slots.
    ActionSpec("book_taxi", (*_TAXI, "taxi.leaveat"), "book a taxi"),
    ActionSpec("book_taxi_by", (*_TAXI, "taxi.arriveby"), "book a taxi"),
)
_REPLIES = {
    "inform.train.departure": "it goes from {value}",
    "inform.train.destination": "it goes to {value}",
    "inform.train.day": "it runs on {value}",
    "inform.train.leaveat": "it leaves at {value}",
    "inform.train.arriveby": "it arrives at {value}",
    "inform.train.duration": "it takes {value}",
    "inform.hotel.stars": "it has {value} stars",
    "inform.type": "it is a {value}",
    "inform.attraction.type": "its type is {value}",
    "wish.train.departure": "from {value}",
    "wish.train.destination": "to {value}",
    "wish.train.day": "on {value}",
    "wish.hotel.stars": "with {value} stars",
    "request.train.departure": "Where are you leaving from?",
    "request.train.destination": "Where are you going?",
    "request.taxi.departure": "Where should the taxi pick you up?",
    "request.taxi.destination": "Where should the taxi take you?",
    "request.taxi.leaveat": "When do you want to leave, or to arrive?",
    "request.hotel.book stay": "For how many nights?",
    "request.people": "For how many people?",
    "request.day": "For which day?",
    "argument.train.trainid": "{value}",
    "argument.taxi.departure": "from {value}",
    "argument.taxi.destination": "to {value}",
    "argument.taxi.leaveat": "leaving at {value}",
    "argument.taxi.arriveby": "arriving by {value}",
    "argument.hotel.book stay": "for {value} night(s)",
    "argument.hotel.book day": "from {value}",
    "argument.train.book people": "{value} ticket(s)",
    "argument.restaurant.book day": "on {value}",
}


def domain(tables: dict[str, list[Row]], cuisines: tuple[str, ...]) -> Domain:
    """`cuisines` are those that users ask for, most of which no restaurant serves."""
    slots = (
        *_place("restaurant", tables),
        _column("restaurant.food", "food", "cuisine", values=cuisines, open=True, title_case=True),
        _column("restaurant.pricerange", "price range"),
        *_booking("restaurant", "day", "people"),
        Slot("restaurant.book time", "time", column="time", words=("time",)),
        *_place("hotel", tables),
        _column("hotel.type", "type", synonyms={"guest house": _LODGINGS[1:]}),
        _column("hotel.pricerange", "price range"),
        _column("hotel.stars", "star rating", "stars", "star", values=("1", "5")),
        Slot("hotel.parking", "flag", "hotel", words=("parking",)),
        Slot("hotel.internet", "flag", "hotel", words=("internet", "wifi", "wi-fi", "wi fi")),
        *_booking("hotel", "day", "people", "stay"),
        *_place("attraction", tables),
        _column("attraction.type", "type", synonyms=_SIGHTS),
        Slot("attraction.entrance fee", "text", "attraction", words=("entrance fee", "admission")),
        Slot("train.trainid", "name", "train", words=("train ID",)),
        _station("departure", "from", "departure station"),
        _station("destination", "to", "destination"),
        _column("train.day", "day", title_case=True, phrasings=("on {value}",)),
        _timing("leaveat", "time", "departure time", "what time does it leave?", "when is it?"),
        _timing("arriveby", "time", "arrival time", "when does it arrive?", "when do I get there?"),
        _timing("duration", "text", "travel time", "how long does it take?", "how long is it?"),
        Slot("train.price", "text", "train", words=("price", "fare")),
        *_booking("train", "people"),
        _taxi_stop("departure", "from {value}"),
        _taxi_stop("destination", "to {value}"),
        _taxi_time("leaveat", "departure time", "at {value}", "leaving at {value}"),
        _taxi_time("arriveby", "arrival time", "arriving by {value}", "to get there by {value}"),
    )
    specs = tuple(TableSpec(name, name) for name in TABLES)
    return Domain(NAME, slots, specs, ACTIONS, replies=_REPLIES, public=True)


def _column(name: str, *words: str, **settings: Any) -> Slot:
    settings.setdefault("open", False)
    return Slot(name, table=name.partition(".")[0], words=words, **settings)


def _station(column: str, preposition: str, *words: str) -> Slot:
    phrasings = (f"{preposition} {{value}}", f"going {preposition} {{value}}")
    return _column(
        f"train.{column}", *words, synonyms=_STATIONS, title_case=True, phrasings=phrasings
    )


def _timing(column: str, kind: Any, word: str, *questions: str) -> Slot:
    phrasings = tuple(f"{lead} {{value}}" for lead in _BOUND_WORDS.get(column, ()))
    return Slot(
        f"train.{column}", kind, "train", words=(word,), questions=questions, phrasings=phrasings
    )


def _taxi_time(column: str, word: str, *phrasings: str) -> Slot:
    """Not of the kind `time`, which would ask again after "any time after 18:30"."""
    times = tuple(f"{quarter // 4:02}:{quarter % 4 * 15:02}" for quarter in range(96))
    return Slot(f"taxi.{column}", column=column, values=times, words=(word,), phrasings=phrasings)


def _taxi_stop(column: str, phrasing: str) -> Slot:
    settings: dict[str, Any] = {"searchable": True, "title_case": True, "phrasings": (phrasing,)}
    return Slot(f"taxi.{column}", "text", column=column, **settings)


def _place(table: str, tables: dict[str, list[Row]]) -> list[Slot]:
    synonyms = {row["name"]: tuple(_other_names(row["name"])) for row in tables[table]}
    return [
        Slot(f"{table}.name", "name", table, searchable=True, synonyms=synonyms),
        _column(f"{table}.area", "area"),
        *(Slot(f"{table}.{column}", "text", table) for column in ("address", "phone", "postcode")),
    ]


def _other_names(name: str) -> Iterator[str]:
    """As the labels have it, and without its article, its apostrophe or its kind of lodging."""
    spelled = [name, *(label for label, ours in NAMES.items() if ours == name)]
    bare = [text.removeprefix("the ") for text in spelled]
    bare += [text.replace("'", "") for text in bare] + [text.replace("'s", "") for text in bare]
    bare += [text.replace("saint", "st") for text in bare]
    for text in list(bare):
        for ending in (ending for ending in _ENDINGS if text.endswith(f" {ending}")):
            head = text.removesuffix(f" {ending}")
            bare += [head, *(f"{head} {kind}" for kind in _LODGINGS if ending in _LODGINGS)]
    yield from (t for t in dict.fromkeys(bare) if t not in _EVERYDAY and key(t) != key(name))


def _booking(table: str, *columns: str) -> list[Slot]:
    kinds: dict[str, dict[str, Any]] = {
        "day": {"values": _DAYS, "words": ("day",), "open": False, "title_case": True},
        "people": {"kind": "count", "values": _COUNTS, "words": ("people", "tickets")},
        "stay": {"kind": "count", "values": _COUNTS, "words": ("nights", "days")},
    }
    return [Slot(f"{table}.book {column}", column=column, **kinds[column]) for column in columns]


def topic(frame: Frame) -> str:
    """The service that the turn was about, for the next one's summary.

    "In the centre, please" fills one of three slots, and the last reply need not show which.
    """
    if any(frame.state.get(name) != frame.previous_state.get(name) for name in _TAXI):
        return "taxi"
    if any(intent.startswith("book_taxi") for intent in frame.intents):
        return "taxi"
    return frame.found.table.name if frame.found else ""


def book(**arguments: Any) -> dict[str, str]:
    """Books nothing: there is no such service, so this makes a reference out of the arguments."""
    return {"reference": f"DEMO{zlib.crc32(repr(sorted(arguments.items())).encode()) % 10**4:04}"}
