"""MultiWOZ's standard metrics. The README says where they depart from the leaderboard's."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from mossfw import Metric, Replay, Row, State
from mossfw_multiwoz.domain import NAME
from mossfw_multiwoz.spelling import BOUNDS, NAMES, as_labels

_COLUMNS = {
    "attraction": "area, name, type",
    "hotel": "area, book day, book people, book stay, internet, name, parking, pricerange, stars, "
    "type",
    "restaurant": "area, book day, book people, book time, food, name, pricerange",
    "taxi": "arriveby, departure, destination, leaveat",
    "train": "arriveby, book people, day, departure, destination, leaveat",
}
SLOTS = [f"{service}.{c}" for service, own in _COLUMNS.items() for c in own.split(", ")]
_REQUESTABLE = ("phone", "address", "postcode", "trainid")
Counts = Sequence[float] | None


def _accuracy(groups: Sequence[Sequence[str]], replay: Replay) -> Counts:
    """For each turn and each group of slots, whether all have exactly the TSV's value."""
    turns = [turn for turn in replay.turns if "tsv" in turn.gold]
    pairs = [(as_labels(turn.predicted["state"]), turn.gold["tsv"]) for turn in turns]
    marks = [
        all(predicted.get(slot) == gold.get(slot) for slot in slots)
        for predicted, gold in pairs
        for slots in groups
    ]
    return (sum(marks), len(marks)) if marks else None


def _outcome(with_requests: bool, replay: Replay) -> Counts:
    goal = replay.turns[-1].gold.get("goal")
    if not goal:
        return None
    met = all(
        _is_offered(service, own, replay) and (not with_requests or _is_told(service, own, replay))
        for service, own in goal.items()
    )
    return (met, 1)


def _is_offered(service: str, goal: dict[str, Any], replay: Replay) -> bool:
    """Whether the last row that the bot itself named fits the goal, if the user needs one."""
    if service == "taxi" or "name" in goal["info"]:
        return True
    name = replay.knowledge.domain.name_slot[service]
    said = (turn.predicted for turn in replay.turns)
    rows: list[Row] = [t["entity"] for t in said if name.token in t["template"] and t["entity"]]
    if not rows:
        return service == "train" and "trainid" not in goal["requests"]
    return rows[-1] in replay.knowledge.tables[service].filter(_constraints(service, goal["info"]))


def _constraints(service: str, info: dict[str, str]) -> State:
    wanted = {f"{service}.{column}": value for column, value in info.items()}
    return {
        slot: {BOUNDS[slot]: value.zfill(5)} if slot in BOUNDS else NAMES.get(value, value)
        for slot, value in wanted.items()
    }


def _is_told(service: str, goal: dict[str, Any], replay: Replay) -> bool:
    """A recorded user never answers the bot's read-back, so that stands for the reference."""
    said = " ".join(turn.predicted["template"] for turn in replay.turns)
    items = [item for turn in replay.turns for item in turn.predicted["system_act"]]
    books = any(i["intent"] == "confirm" and i.get("slot", "").startswith(service) for i in items)
    if service == "taxi":
        return books or "phone" not in goal["requests"]
    asked = (column for column in goal["requests"] if column in _REQUESTABLE)
    return (books or not goal["books"]) and all(f"[{service}.{c}]" in said for c in asked)


METRICS = [
    Metric("joint_goal_accuracy", partial(_accuracy, [SLOTS]), domain=NAME),
    Metric("slot_accuracy", partial(_accuracy, [[slot] for slot in SLOTS]), domain=NAME),
    Metric("inform", partial(_outcome, False), domain=NAME),
    Metric("success", partial(_outcome, True), domain=NAME),
    *(Metric(f"accuracy_of_{slot}", partial(_accuracy, [[slot]]), domain=NAME) for slot in SLOTS),
]
