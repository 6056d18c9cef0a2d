"""Finds a replayed dialog's mistakes: each once, with its kind and the module that made it."""

from collections.abc import Hashable, Iterator
from enum import StrEnum
from typing import Any, NamedTuple

from attrs import frozen

from mossfw.dialog.scoring import are_among, rows_meant, rows_spoken_of, same_value, unanswered
from mossfw.evaluation.comparisons import Comparison, compare_turn
from mossfw.evaluation.labels import acted_on_refusal, labelled_act
from mossfw.pipeline.plan import Plan
from mossfw.pipeline.replayed import Replay, ReplayedTurn
from mossfw.schema.values import DONTCARE, normal

_UNDERSTANDING = ("user_act", "state", "requests")


class Kind(StrEnum):
    REFUSED_ACTION = "Ran an action that the user had not agreed to"
    MISSED_VALUE = "Missed a value"
    MISSED_CHANGE = "Missed a change of value"
    WRONG_VALUE = "Read a value wrongly"
    WRONG_SLOT = "Put a value in the wrong slot"
    STRAY_VALUE = "Set a value that was not meant"
    LOST_VALUE = "Dropped a value that still held"
    KEPT_VALUE = "Kept a value that was withdrawn"
    INDIFFERENCE = "Mixed up “no preference” and no value"
    WISH_AS_QUESTION = "Took a wish for a question"
    QUESTION_AS_WISH = "Took a question for a wish"
    MISSED_REQUEST = "Missed a question"
    STRAY_REQUEST = "Heard a question that was not asked"
    WRONG_ROW = "Spoke of the wrong row"
    UNANSWERED = "Left a question unanswered"
    USER_ACT = "Misread the user's act"
    SYSTEM_ACT = "Chose another act than the labelled one"
    WORDING = "Did not use the corrected wording"
    OTHER = "Differs from its label"


_HARMLESS = (Kind.INDIFFERENCE, Kind.STRAY_REQUEST)
"""These alone change no search and no answer."""


class Mistake(NamedTuple):
    module: str
    field: str
    kind: Kind
    turn: int
    """Where it was made, which may be before the label that shows it."""
    slots: tuple[str, ...]
    predicted: str
    gold: str


@frozen
class ComparedTurn:
    turn: ReplayedTurn
    comparisons: list[Comparison]
    made: list[Mistake]
    """The mistakes that this turn's labels are the first to show, in running order."""
    carried: list[Mistake]
    """Earlier ones that its state still holds."""


@frozen
class ComparedDialog:
    id: str
    turns: list[ComparedTurn]

    @property
    def mistakes(self) -> list[Mistake]:
        return [mistake for turn in self.turns for mistake in turn.made]

    @property
    def is_judged(self) -> bool:
        """Whether any of its labels is of a field that the model writes."""
        return any(c.gold is not None for turn in self.turns for c in turn.comparisons)

    def cause(self, place: int) -> Mistake | None:
        """The mistake that best explains why a turn failed: the earliest that did harm there."""
        standing = [*self.turns[place].carried, *self.turns[place].made]
        return min(
            standing,
            key=lambda m: (m.kind != Kind.REFUSED_ACTION, m.kind in _HARMLESS, m.turn),
            default=None,
        )


def compare_dialog(replay: Replay, plan: Plan) -> ComparedDialog:
    """Only the dialog's own labels count, so the result is the same in any file."""
    finder = _Finder(replay, plan)
    return ComparedDialog(replay.id, [finder.at(place) for place in range(len(replay.turns))])


class _Finder:
    """Walks one dialog's turns in order."""

    def __init__(self, replay: Replay, plan: Plan) -> None:
        self._replay, self._plan, self._turns = replay, plan, replay.turns
        self._stated = -1
        """The last turn with a labelled state."""
        self._held: dict[Hashable, Mistake] = {}
        """That state's mistakes, by slot, predicted value and gold value."""

    def at(self, place: int) -> ComparedTurn:
        turn = self._turns[place]
        comparisons = compare_turn(turn, self._replay, self._plan)
        self._fields = {comparison.field: comparison for comparison in comparisons}
        carried, made = self._of_understanding(place)
        for comparison in comparisons:
            if comparison.wrong and comparison.field not in _UNDERSTANDING:
                made += self._of_field(comparison, place, [*carried, *made])
        made.sort(key=lambda mistake: list(self._fields).index(mistake.field))
        return ComparedTurn(turn, comparisons, made, carried)

    def _of_understanding(self, place: int) -> tuple[list[Mistake], list[Mistake]]:
        """The state's old mistakes, and the new ones in it, in the requests or in the act."""
        turn, state, held = self._turns[place], self._fields.get("state"), self._held
        wrong = {
            slot: (slot, *(normal(side["state"].get(slot)) for side in (turn.predicted, turn.gold)))
            for slot in (state.slots if state else ())
            if slot
        }
        new = [self._of_slot(slot, place) for slot, pair in wrong.items() if pair not in held]
        made = _merged([*new, *self._of_requests(place)], turn)
        if "state" in turn.gold:
            by_slot = {slot: mistake for mistake in reversed(made) for slot in mistake.slots}
            self._held = {pair: held.get(pair) or by_slot[slot] for slot, pair in wrong.items()}
            self._stated = place
        carried = [mistake for mistake in dict.fromkeys(self._held.values()) if mistake not in made]
        # An act that differs beside a new mistake of its own module is that mistake again.
        act = self._fields.get("user_act")
        if act and act.wrong and all(mistake.field != "user_act" for mistake in made):
            made.append(_whole(act, Kind.USER_ACT, place))
        return carried, made

    def _of_slot(self, slot: str, place: int) -> Mistake:
        """A slot's new mistake, which any turn since the last labelled state may have made."""
        turn, span = self._turns[place], range(place, self._stated, -1)
        value, wanted = self._value(slot, place), turn.gold["state"].get(slot)
        before = self._value(slot, self._stated)
        changes = (n for n in span if self._value(slot, n) != self._value(slot, n - 1))
        origin = next(changes, place)
        if {normal(value), normal(wanted)} == {None, DONTCARE}:
            kind = Kind.INDIFFERENCE
        elif value in (None, DONTCARE) and value != before and self._same(before, wanted, slot):
            kind = Kind.LOST_VALUE
        elif value is None:
            kind = Kind.MISSED_VALUE
        elif wanted in (None, DONTCARE):
            kind = Kind.KEPT_VALUE if value == before else Kind.STRAY_VALUE
        else:
            kind = Kind.MISSED_CHANGE if value == before else Kind.WRONG_VALUE
        state = self._fields["state"]
        culprit = state if self._was_heard(slot, wanted, span) else self._fields["user_act"]
        return Mistake(culprit.module, culprit.field, kind, origin, (slot,), *state.sides([slot]))

    def _value(self, slot: str, place: int) -> Any:
        return self._turns[place].predicted["state"].get(slot) if place >= 0 else None

    def _same(self, one: Any, other: Any, slot: str) -> bool:
        return same_value(one, other, slot, self._replay.knowledge)

    def _was_heard(self, slot: str, wanted: Any, span: range) -> bool:
        """Whether the predicted acts give the slot its gold value: the state is then at fault."""
        if "user_act" not in self._fields:
            return True
        if (act := self._fields["user_act"]).gold is not None and len(span) == 1:
            return {slot, None}.isdisjoint(act.slots)
        for place in span:
            items = self._turns[place].predicted["user_act"]
            own = [i for i in items if i.get("slot") == slot]
            if values := [i.get("value") for i in own if i["intent"] in ("inform", "change")]:
                return any(self._gives(value, wanted, slot, place) for value in values)
            if drops := [i for i in own if i["intent"] == "drop"]:
                before = self._value(slot, place - 1)
                whole = all(self._same(i.get("value", before), before, slot) for i in drops)
                return whole and (wanted == DONTCARE or (wanted is None and before is not None))
            if any(item["intent"] == "restart" for item in items):
                return wanted is None
        return self._same(self._value(slot, self._stated), wanted, slot)

    def _gives(self, value: Any, wanted: Any, slot: str, place: int) -> bool:
        before = self._value(slot, place - 1)
        adds = isinstance(value, dict) and isinstance(before, dict)
        return self._same(value, wanted, slot) or (
            adds and self._same(before | value, wanted, slot)
        )

    def _of_requests(self, place: int) -> Iterator[Mistake]:
        turn, requests = self._turns[place], self._fields.get("requests")
        asked = {i.get("slot") for i in turn.predicted["user_act"] if i["intent"] == "request"}
        for slot in filter(None, requests.slots if requests else ()):
            assert requests is not None
            wanted = slot in turn.gold["requests"]
            culprit = (
                requests if (slot in asked) == wanted else self._fields.get("user_act", requests)
            )
            kind = Kind.MISSED_REQUEST if wanted else Kind.STRAY_REQUEST
            yield Mistake(
                culprit.module, culprit.field, kind, place, (slot,), *requests.sides([slot])
            )

    def _of_field(self, field: Comparison, place: int, earlier: list[Mistake]) -> list[Mistake]:
        """The mistake in any other field, unless it follows from an earlier module's."""
        turn, knowledge, order = self._turns[place], self._replay.knowledge, list(self._fields)
        if field.field == "action" and acted_on_refusal(turn, knowledge):
            return [_whole(field, Kind.REFUSED_ACTION, place)]
        causes = [m for m in earlier if order.index(m.field) < order.index(field.field)]
        if field.field == "response" and "response" not in turn.labelled:
            # A booking's date has no bearing on an answer about a row.
            own = {slot.name for slot in knowledge.domain.slots if slot.table is None}
            causes = [m for m in causes if m.kind not in _HARMLESS]
            bearing = any(not m.slots or not own.issuperset(m.slots) for m in causes)
            return [] if bearing else [self._of_answer(field, place)]
        kinds = {"system_act": Kind.SYSTEM_ACT, "response": Kind.WORDING}
        return [] if causes else [_whole(field, kinds.get(field.field, Kind.OTHER), place)]

    def _of_answer(self, reply: Comparison, place: int) -> Mistake:
        """A request that was heard and not answered, by fault of the row, act or wording."""
        turn, knowledge = self._turns[place], self._replay.knowledge
        slots, rows = unanswered(turn, knowledge), rows_spoken_of(turn.predicted)
        meant = rows_meant(knowledge.domain.slot[slots[0]], turn, knowledge)
        names = {slot.name for slot in knowledge.domain.name_slot.values()}
        heard = {
            normal(i.get("value")) for i in turn.predicted["user_act"] if i.get("slot") in names
        }
        called = {normal(name) for own in turn.subject.called.values() for name in own}
        told = {i.get("slot") for i in turn.predicted["system_act"] if i["intent"] != "request"}
        kind = Kind.UNANSWERED if are_among(rows, meant, knowledge) else Kind.WRONG_ROW
        acts = (labelled_act(turn), turn.predicted["user_act"])
        wanted, taken = (any(i["intent"] == "alternative" for i in act) for act in acts)
        misnamed = heard - {None} != called and (called or kind == Kind.WRONG_ROW)
        if misnamed or (wanted and not taken):
            field = "user_act"
        elif kind == Kind.WRONG_ROW:
            field = "matches"
        else:
            field = "response" if told.issuperset(slots) else "system_act"
        culprit = self._fields.get(field, reply)
        return Mistake(
            culprit.module, culprit.field, kind, place, tuple(slots), *reply.sides([None])
        )


def _whole(field: Comparison, kind: Kind, place: int) -> Mistake:
    slots = tuple(filter(None, field.slots))
    return Mistake(field.module, field.field, kind, place, slots, *field.sides(field.slots))


def _merged(mistakes: list[Mistake], turn: ReplayedTurn) -> list[Mistake]:
    """One turn's mistakes of understanding, with those joined that are two sides of one."""
    merged: list[Mistake] = []
    for mistake in mistakes:
        for index, other in enumerate(merged):
            if kind := _joint_kind(other, mistake, turn):
                merged[index] = other._replace(
                    kind=kind,
                    slots=tuple(dict.fromkeys([*other.slots, *mistake.slots])),
                    predicted="; ".join(filter(None, (other.predicted, mistake.predicted))),
                    gold="; ".join(filter(None, (other.gold, mistake.gold))),
                )
                break
        else:
            merged.append(mistake)
    return merged


def _joint_kind(first: Mistake, second: Mistake, turn: ReplayedTurn) -> Kind | None:
    if (first.kind, first.module, first.turn) == (second.kind, second.module, second.turn):
        return first.kind
    if second.kind in (Kind.STRAY_REQUEST, Kind.MISSED_REQUEST):
        if second.slots[0] not in first.slots:
            return None
        if second.kind == Kind.MISSED_REQUEST:
            sets = first.kind in (Kind.STRAY_VALUE, Kind.WRONG_VALUE)
            return Kind.QUESTION_AS_WISH if sets else None
        misses = first.kind in (Kind.MISSED_VALUE, Kind.MISSED_CHANGE, Kind.INDIFFERENCE)
        return Kind.WISH_AS_QUESTION if misses else None
    held, wanted = turn.predicted["state"], turn.gold["state"]
    for one, other in ((first, second), (second, first)):
        values = {normal(held[slot]) for slot in one.slots if slot in held} - {
            DONTCARE,
            "yes",
            "no",
        }
        if any(normal(wanted.get(slot)) in values for slot in other.slots):
            return Kind.WRONG_SLOT
    return None
