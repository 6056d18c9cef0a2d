"""Finds the periods in a message, such as "next week" or "evenings", and makes each an amount.

A period is read whole and by rule, so that no number in it is taken for another column's.
"""

import datetime
from collections.abc import Iterator

from mossfw.linking.amounts import Amount
from mossfw.linking.message import Message
from mossfw.linking.setting import Setting
from mossfw.linking.tagger import BOUNDS, IS_VALUE, WISHES

_NEGATION_REACH = 4
_SEARCHES = frozenset(["find", "count", "list", "yesno", "values", "compare"])
_CHAT = frozenset(["ask", "out", "do", "greet", "ok"])


def settle_periods(message: Message, setting: Setting, intents: set[str]) -> set[str]:
    """Puts the periods among the message's amounts, and returns its intents in their light."""
    if "bye" in intents and intents.isdisjoint(_SEARCHES):
        return intents  # "See you next week"
    moments = [column.slot for column in message.profile.moments]
    if not (moments or _may_be_dated(message)):
        return intents
    if collected := {slot.name for slot in moments if slot.table is None}:
        acting = setting.acting or "do" in intents or not collected.isdisjoint(setting.asked)
        if acting or len(collected) == len(moments):
            return intents  # Its days and hours are an action's.
    reader = _Reader(message, setting)
    periods = [*reader.weekdays(), *reader.days(), *reader.hours()]
    for period in periods:
        own = range(period.begin, period.stop)
        apart = [a for a in message.amounts if a.end <= own.start or own.stop <= a.start]
        message.amounts = sorted([*apart, period], key=lambda amount: amount.start)
        message.recast(own, "eq")
    if any(period.period for period in periods) and intents & _CHAT and _only_searches(message):
        return intents - _CHAT | (set() if intents & _SEARCHES else {"find"})
    return intents


def _may_be_dated(message: Message) -> bool:
    return "/" in message.words or "date" in [amount.kind for amount in message.amounts]


def _only_searches(message: Message) -> bool:
    """Whether nothing is asked for but rows, as in "what's on this month"."""
    rest = (p for p in message.content if message.roles[p] not in BOUNDS and message.is_telling(p))
    strange = any(not message.links[p] and not message.listed(p, "scheduled") for p in rest)
    asked = any(message.senses[p] and p not in message.nouns for p in message.having("ask"))
    return not (strange or asked or "name" in message.roles)


class _Reader:
    def __init__(self, message: Message, setting: Setting) -> None:
        self._message, self._today = message, setting.today
        columns = [column for column in message.profile.moments if column.range]
        self._dates = [c.range for c in columns if c.range and c.slot.kind == "date"]
        self._past = all(known.highest < self._today.toordinal() - 31 for known in self._dates)
        self._timed = any(column.slot.kind == "time" for column in columns)
        self._taken: set[int] = set()

    def weekdays(self) -> Iterator[Amount]:
        """Any Saturday is no period. It is a value, if the table has a column of weekdays."""
        message, names = self._message, self._message.profile.lists["weekdays"]
        for place, word in enumerate(message.words) if self._dates else ():
            led = word in names and message.says("recurring", place - 1, place)
            if not (led or self._recurs(place)) or self._in_a_cell(place):
                continue
            self._taken.add(place)
            if message.links[place] != IS_VALUE:
                yield Amount(place - led, place, place + 1, place + 1, "date", period={})
            elif message.roles[place] not in WISHES:
                message.amounts = [a for a in message.amounts if not a.start <= place < a.end]
                message.recast([place], "not" if self._is_negated(place) else "w")

    def _recurs(self, place: int) -> bool:
        """As "Mondays" does, and a bare "Monday" where the table has a column of weekdays."""
        message, names = self._message, self._message.profile.lists["weekdays"]
        word = message.words[place]
        if word not in names or message.links[place] != IS_VALUE:
            return word[-1] == "s" and word[:-1] in names
        bare = all(p == place or message.listed(p, "grammar") for p in message.content)
        return bare and not message.says("pronouns", place - 1, place)

    def days(self) -> Iterator[Amount]:
        message = self._message
        if not (self._dates or _may_be_dated(message)):
            return
        for places in message.reader.phrases.periods(message.words):
            if self._taken.isdisjoint(places) and self._names_days(places):
                edges = self._edges(places)
                if not self._is_background(places, edges):
                    # The evening of "this evening" is left for the hours.
                    short = self._timed and self._part(places[-1]) is not None
                    yield self._amount("date", places[:-1] if short else places, edges)

    def hours(self) -> Iterator[Amount]:
        """A part of the day says nothing more beside a time, as in "7 in the evening"."""
        message = self._message
        if not self._timed or any(amount.kind == "time" for amount in message.amounts):
            return
        found = [
            (place, part)
            for place in message.content
            if (part := self._part(place))
            and message.links[place] != IS_VALUE
            and not (self._in_a_cell(place) or self._greets(place))
        ]
        if found:
            (first, part), last = found[0], found[-1][0]
            edges = dict(zip(("min", "max"), part, strict=True)) if first == last else {}
            yield self._amount("time", range(first, last + 1), edges)

    def _part(self, place: int) -> list[str] | None:
        parts = self._message.profile.knowledge.language["linking"].get("day_parts", {})
        return parts.get(self._message.words[place].removesuffix("s"))

    def _greets(self, place: int) -> bool:
        """As in "good morning" and "Morning, is there…"."""
        message = self._message
        opens = place == 0 and not "".join(message.words[1:2]).isalpha()
        plural = message.words[place][-1] == "s"
        hails = opens and not plural and message.intent_odds["greet"] > 0.3
        return hails or message.follows("wishing", place)

    def _in_a_cell(self, place: int) -> bool:
        """Whether a word and its neighbour are in some cell together, as in "Anna May"."""
        terms, paired = self._message.terms, self._message.matcher.are_paired
        before, after = terms[place - 1] if place else "", "".join(terms[place + 1 : place + 2])
        return paired(before, terms[place]) or paired(terms[place], after)

    def _names_days(self, places: range) -> bool:
        """Whether the words are no value, score or fraction, and are for the table's dates."""
        message = self._message
        words = message.words[places.start : places.stop]
        inside = [a for a in message.amounts if a.start < places.stop and places.start < a.end]
        if "/" in words and all(amount.kind == "number" for amount in inside):
            led = message.listed(places[0], "dating")
            scored = len(inside) == 1 or any(amount.units for amount in inside)
            valued = message.matcher.whole(
                tuple(filter(None, message.terms[places.start : places.stop]))
            )
            plain = self._dates and not (scored or valued) and self._edges(places)
            return bool(plain) or (led and not any(amount.units for amount in inside))
        if not self._dates:
            return len(inside) > 1  # Only a number in it could be misread.
        worded = [p for p in places if p in message.content and message.words[p].isalpha()]
        if any(
            message.is_telling(p)
            and (self._in_a_cell(p) or (message.links[p] == IS_VALUE and len(inside) < 2))
            for p in worded
        ):
            return False
        # Alone, "May" and "March" may be a name or a verb.
        alone = len(places) == 1 and not inside
        return not alone or (not message.links[places[0]] and self._is_tagged(places, 0.2))

    def _edges(self, places: range) -> dict[str, str]:
        """Without a year, a month is the next one; or the last, if only that one has rows."""
        message = self._message
        words, order = (
            message.words[places.start : places.stop],
            message.profile.knowledge.domain.date_order,
        )
        read = message.reader.phrases.period
        period = read(words, self._today, order)
        if period and self._dates:
            latest = datetime.date.fromordinal(int(max(known.highest for known in self._dates)))
            earliest = datetime.date.fromordinal(int(min(known.lowest for known in self._dates)))
            for back in (364, 330) if min(filter(None, period)) > latest else ():
                earlier = read(words, latest - datetime.timedelta(back), order)
                if (
                    earlier
                    and _is_yearly(period, earlier)
                    and max(filter(None, earlier)) >= earliest
                ):
                    period = earlier
                    break
        days = zip(("min", "max"), period or (), strict=False)
        return {edge: str(day) for edge, day in days if day}

    def _is_tagged(self, places: range, least: float) -> bool:
        odds = (self._message.role_odds([place], (*BOUNDS, *WISHES)) for place in places)
        return max(odds) > least

    def _is_background(self, places: range, edges: dict[str, str]) -> bool:
        """A table of past dates has no bearing on "for my birthday next month"."""
        ahead = not edges or max(edges.values()) >= str(self._today)
        return bool(self._dates) and self._past and ahead and not self._is_tagged(places, 0.5)

    def _is_negated(self, place: int) -> bool:
        message = self._message
        start = max(0, place - _NEGATION_REACH)
        # In "no pottery in March" the "no" is of the pottery.
        for before in reversed(range(start, place)):
            if message.listed(before, "reversing") or message.follows("absent", before + 1):
                return not message.listed(before, "clears")  # That drops the wish.
            if not message.words[before][0].isalnum() or (
                message.links[before] and message.is_telling(before)
            ):
                break
        return False

    def _amount(self, kind: str, places: range, edges: dict[str, str]) -> Amount:
        period, begin = {edge: at for edge, at in edges.items() if at}, places.start
        operator = self._operator(places) if kind == "date" and len(period) == 2 else "eq"
        if operator in ("ge", "lt"):
            period.pop("max")
        elif operator in ("le", "gt"):
            period.pop("min")
        if operator in ("lt", "gt") or (operator == "eq" and self._is_negated(begin)):
            period = _outside(period, kind)
        return Amount(begin, begin, places.stop, places.stop, kind, period=period)

    def _operator(self, places: range) -> str:
        """The direction that words before a period give it, as in "newer than May 2020"."""
        message, start = self._message, places.start
        ranged = any(message.listed(place, "range") for place in places)
        if not start or ranged or message.listed(start, "within"):
            return "eq"
        if message.listed(start - 1, "onwards") and not self._past:
            return "ge"
        operator, share = message.role_of(places, BOUNDS)
        led = message.words[start - 1].isalpha() and self._is_tagged(places, 0.5)
        return operator if led and share > 0.7 and operator != "near" else "eq"


def _is_yearly(
    period: tuple[datetime.date | None, ...], other: tuple[datetime.date | None, ...]
) -> bool:
    """Whether two readings differ only in their year, which those of "next week" seldom do."""
    days = [(a, b) for a, b in zip(period, other, strict=True) if a and b]
    return all(a.month == b.month and (a.day == b.day or min(a.day, b.day) > 27) for a, b in days)


def _outside(period: dict[str, str], kind: str) -> dict[str, str]:
    """The rest of the calendar or the day. It is empty where that is two periods."""
    if len(period) != 1 or {str(datetime.date.min), str(datetime.date.max)} & {*period.values()}:
        return {}
    ((edge, at),) = period.items()
    step = 1 if edge == "max" else -1
    if kind == "date":
        at = str(datetime.date.fromisoformat(at) + datetime.timedelta(step))
    else:
        at = f"{datetime.datetime.strptime(at, '%H:%M') + datetime.timedelta(minutes=step):%H:%M}"
    return {"min" if edge == "max" else "max": at}
