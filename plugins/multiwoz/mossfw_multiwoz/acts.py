"""User acts for dialogs that have only states: from the change in state, and from keywords."""

import re
from collections.abc import Iterator

from mossfw import Act, State


def _patterns(**patterns: str) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(rf"\b(?:{pattern})\b") for name, pattern in patterns.items()}


_SERVICES = _patterns(
    taxi="taxis?|cab|commute",
    train="trains?(?! station)",
    restaurant="restaurants?|eat|dine|dining|dinner|lunch|food|table",
    hotel="hotels?|guest ?houses?|place to stay|places to stay|lodging|accommodations?|rooms?",
    attraction="attractions?|places? to (?:go|visit|see)|(?:something|things?) (?:fun )?to do|"
    "museums?|colleges?|theatres?|night ?clubs?|cinemas?|parks?|pools?|church|gallery",
)
_ASKED = r"(?:what|which|get|give|tell|know|provide|have|need) (?:\w+'?\w* ){0,3}"
_LISTED = rf"(?:{_ASKED}(?:the|their|its|it's)|what|which|and|and the|,) "
_CONTACT = _patterns(
    address="address|addresses|where is it|where it is",
    phone="phone|telephone|contact number|their number",
    postcode="post ?code|postal code|zip ?code|postcodes",
    area=f"{_LISTED}(?:area|part of town)",
)
_WHEN = "(?:what time|when) (?:does|will) (?:it|the train|that)"
_PRICE_RANGE = f"{_LISTED}price ?range|how (?:much|expensive)"
_COLUMNS = {
    "restaurant": _CONTACT
    | _patterns(
        pricerange=_PRICE_RANGE, food=f"{_LISTED}(?:(?:type|kind) of )?(?:food|cuisine)(?! is)"
    ),
    "hotel": _CONTACT
    | _patterns(
        pricerange=_PRICE_RANGE,
        type=f"hotel type|{_LISTED}(?:type|kind) of hotel",
        stars=f"how many stars|{_LISTED}star",
        parking=r"(?:do|does|if|whether|is there) (?:\w+ ){0,7}parking",
        internet=r"(?:do|does|if|whether|is there) (?:\w+ ){0,7}(?:internet|wifi)",
    ),
    "attraction": _CONTACT
    | _patterns(type="attraction type|what (?:type|kind) of (?:attraction|place)")
    | {"entrance fee": re.compile(r"\b(?:fees?|admission|how much|cost|price|is it free)\b")},
    "train": _patterns(
        trainid="train'?s? (?:id|number)|the id",
        leaveat=f"departure times?|{_WHEN} (?:leave|depart)",
        arriveby=f"arrival times?|{_WHEN} (?:arrive|get)",
        duration="travel times?|how long|duration",
        price="price|cost|fare|how much",
    ),
    "taxi": {},
}
_INTENTS = _patterns(
    alternative="another|any other|something else|somewhere else|what else|a different (?:1|one)",
    bye="bye|goodbye|that(?: i|')s (?:all|it|everything)|be all|all i need(?:ed)?|all set",
    thanks="thanks?",
    greet="hello|hi|hey",
    deny="no|nope",
)
_BOOKS = re.compile(r"\b(?:book|reserve|(?:make|like|need|get) (?:me )?(?:a|the) reservation)\b")
_DECLINES = re.compile(r"\b(?:not|n't|no need|before|yet|later)\b|n't\b")
_SENTENCE = re.compile(r"[^.?!]+")


class Labeller:
    """Labels one dialog's turns, in order."""

    def __init__(self) -> None:
        self._topic = ""
        self._state: State = {}

    def act(self, text: str, state: State) -> Act:
        old, before = self._state, self._topic
        changed = {slot: value for slot, value in state.items() if old.get(slot) != value}
        self._state, self._topic = state, self._topic_of(text, changed)
        topic, requests = self._topic, list(self._requests(text, before, changed))
        act: Act = [{"intent": "inform", "slot": s, "value": v} for s, v in changed.items()]
        own = [slot for slot in (*changed, *requests) if slot.startswith(topic)]
        if topic == "taxi" and (own or before != topic):
            arrives = "taxi.arriveby" in state and "taxi.leaveat" not in state
            act.append({"intent": "book_taxi_by" if arrives else "book_taxi"})
        elif topic not in ("", "taxi", "attraction") and _asks_to_book(text, topic):
            act.append({"intent": f"book_{topic}"})
        elif topic != before and not own:
            name = "trainid" if topic == "train" else "name"
            act.append({"intent": "find", "slot": f"{topic}.{name}"})
        act += [{"intent": "request", "slot": slot} for slot in requests]
        said = (intent for intent, pattern in _INTENTS.items() if pattern.search(text))
        return act or [{"intent": next(said, "acknowledge")}]

    def _topic_of(self, text: str, changed: State) -> str:
        """A label often comes a turn late, so a service that is named outranks one that changed."""
        named, touched = _named(text), [slot.partition(".")[0] for slot in changed]
        if "taxi" in named or (self._topic == "taxi" and set(touched) <= {"taxi"} and touched):
            return "taxi"
        both = [service for service in named if service in touched]
        if self._topic == "taxi" and not touched and re.search(r"\b(?:from|leave|arrive)\b", text):
            return "taxi"
        new = [service for service in touched if service != self._topic]
        return (both[::-1] or named[::-1] or new or [self._topic])[0]

    def _requests(self, text: str, before: str, changed: State) -> Iterator[str]:
        """A question is about the service that it names, or the one spoken of when it comes."""
        sentences = _SENTENCE.findall(text)
        switch = next((n for n, s in enumerate(sentences) if self._topic in _named(s)), 0)
        asked: dict[str, None] = {}
        for number, sentence in enumerate(sentences):
            usual = before if before and number < switch else self._topic
            named = _named(sentence) if usual != "taxi" else []
            service = usual if usual in named or not named else named[0]
            for column, pattern in _COLUMNS.get(service, {}).items():
                if pattern.search(sentence) and not _INDIFFERENT.search(sentence):
                    asked[f"{service}.{column}"] = None
        return (slot for slot in asked if slot not in changed)


_INDIFFERENT = re.compile(r"not (?:care|matter|need|important)|n't (?:care|matter|need)|prefer")


def _named(text: str) -> list[str]:
    """The services for which the text has a word, in its order."""
    found = ((pattern.search(text), service) for service, pattern in _SERVICES.items())
    return [service for _, service in sorted((m.start(), s) for m, s in found if m)]


def _asks_to_book(text: str, topic: str) -> bool:
    asking = (s for s in _SENTENCE.findall(text) if _BOOKS.search(s) and not _DECLINES.search(s))
    return any(topic in _named(s) or not _named(s) for s in asking)
