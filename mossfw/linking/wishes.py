"""Gathers a message's constraints: its values and keywords, and its numbers."""

from mossfw.linking.amounts import Amount
from mossfw.linking.bounds import BoundReader
from mossfw.linking.constraints import ANY_AMOUNT, Wish, joined
from mossfw.linking.history import without_history
from mossfw.linking.message import Message
from mossfw.linking.operators import Bound, bound_groups, is_a_size
from mossfw.linking.persons import ages, recipients
from mossfw.linking.setting import Setting
from mossfw.linking.substances import substances
from mossfw.linking.tagger import IN_PROSE, IS_VALUE, WISHES, is_common
from mossfw.linking.values import ValueReader
from mossfw.linking.weekdays import weekdays
from mossfw.schema.values import clauses

SURELY_WISHED = 0.6
"""How likely a word that is not used must be to be a wish, for the reply to name it."""


class WishReader:
    def __init__(self, message: Message, setting: Setting, intents: set[str]) -> None:
        self._message, self._setting, self._intents = message, setting, intents
        self._values, self._bounds = ValueReader(message, setting), BoundReader(message, setting)

    def read(self, expected: bool) -> list[Wish]:
        """`expected` says that the message makes no sense without a wish."""
        message = self._message
        # Values come before numbers, since "GTX 1070" has one.
        apart = (amount for amount in message.amounts if not self._is_in_a_value(*amount[:4]))
        numeric = {place for amount in apart for place in range(amount.begin, amount.stop)}
        wishes = substances(message, self._setting, "yesno" in self._intents) + self._bounds.free()
        wishes += ages(message, self._setting) + weekdays(message, self._setting)
        wishes += self._values.read([p for p in message.having(*WISHES) if p not in numeric])
        wishes += recipients(message, self._setting, wishes)
        groups = list(bound_groups(message)) if message.amounts else []
        for group in groups:
            wishes += self._of_numbers(group, [other[0].amount.start for other in groups])
        wishes = without_history(_without_vaguer(wishes) if wishes[1:] else wishes, message)
        if message.profile.flags and ("ask" not in self._intents or "yesno" in self._intents):
            wishes += self._values.read(
                [p for p in message.having("col", "ask") if message.is_flag(p)]
            )
        # "Cheapest" may be a price band.
        if "best" in message.roles:
            banded = [p for p in message.having("best") if message.links[p] == IS_VALUE]
            wishes += self._values.read(banded)
        if not wishes and "yesno" in self._intents:
            wishes = self._values.read(message.having("ask", "col"))
        if not wishes and expected and not message.ignored and not message.having(*WISHES, "best"):
            wishes = self._values.read(
                list(filter(self._might_be_wished, message.having("other", "it", "col")))
            )
        return wishes

    def _is_in_a_value(self, begin: int, start: int, end: int, stop: int) -> bool:
        """Whether an amount stands with wished words, as in "Series 5"."""
        message = self._message
        before = [place for place in message.content if begin - 3 < place < begin][-1:]
        after = [place for place in message.content if stop <= place < stop + 2][:1]
        return message.roles[start] == "name" or any(
            message.roles[p] in WISHES for p in before + after
        )

    def _might_be_wished(self, place: int) -> bool:
        message, link = self._message, self._message.links[place]
        if "yesno" in self._intents and message.senses[place]:
            return not message.listed(place, "grammar")
        likely = message.wished[place] > (0.01 if link == IS_VALUE else 0.1)
        return likely and bool(link) and message.is_telling(place)

    def _unknown_label(self, amount: Amount) -> int | None:
        """Where "battery life of 8" starts, if no column that can hold the number is called so."""
        message = self._message
        if amount.units or amount.people or not message.follows("partitive", amount.begin):
            return None
        words = [p for p in message.content if amount.begin - 4 < p < amount.begin]
        # A "dropout rate" is no price, whatever a rate may be.
        if amount.begin > 2 and _changes_the_sense(message, amount.begin - 3, amount.begin - 2):
            return amount.begin - 3
        holding = {match.slot for match in message.matches([amount.start])}
        columns = (column for column, _ in message.meant(words))
        if any(c in message.profile.quantities or c.slot.name in holding for c in columns):
            return None
        labels = (p for p in words if message.roles[p] == "col")
        return next((p for p in labels if not message.listed(p, "min", "max", "magnitudes")), None)

    def _of_numbers(self, group: list[Bound], stops: list[int]) -> list[Wish]:
        """A number is a bound or, if that fits better, a value such as a shoe size."""
        message, first = self._message, group[0].amount
        if not message.used.isdisjoint(range(first.start, first.end)):
            return []
        if first.period is not None:
            if not (wishes := self._bounds.read(group, stops, 0)):
                message.ignore(list(range(first.begin, first.stop)))
            return wishes
        if (label := self._unknown_label(first)) is not None:
            message.ignore(list(range(label, group[-1].amount.stop)))
            return []
        own = [p for amount, _ in group for p in message.content if amount.start <= p < amount.stop]
        head = [place for place in own if place < first.stop] or [first.start]
        exact, digits = all(bound.operator == "eq" for bound in group), len(message.words[head[0]])
        worth = self._values.worth(head) if exact else 0
        worth += 3 * (bool(worth) and is_a_size(message, first))
        if wishes := self._bounds.read(group, stops, worth):
            return wishes
        coded = digits > 3 and all(message.links[amount.start] == IS_VALUE for amount, _ in group)
        if coded or (exact and (worth or (not first.people and (len(head) > 1 or digits > 2)))):
            wishes = self._values.read(own)
        per = message.listed(first.start, "articles") and len(message.amounts) > 1
        if not (wishes or per or first.start in message.used):  # "500 inches of snow a year"
            message.ignore_amount(first._replace(stop=group[-1].amount.stop))
        return wishes


def _changes_the_sense(message: Message, first: int, noun: int) -> bool:
    """Whether an unknown word stands before one that no header has. "Nightly" changes nothing."""
    unknown = first in message.content and not message.links[first] and message.is_telling(first)
    qualifies = message.roles[first] in ("w", "col") and not message.words[first].endswith("ly")
    named = message.profile.is_header_word(message.words[noun]) or message.listed(
        first, "min", "max"
    )
    return unknown and qualifies and message.roles[noun] == "col" and not named


def _without_vaguer(wishes: list[Wish]) -> list[Wish]:
    """In "something light, under 2 kg" the bound says what light means."""
    bounded = {wish.slot.name for wish in wishes if "pick" not in clauses(wish.value)}
    wishes = [w for w in wishes if w.slot.name not in bounded or "pick" not in clauses(w.value)]
    # And in "outdoor noise under 55 dB" the column's name asks for no more than the bound.
    limited = {
        w.slot.name for w in wishes if w.value != ANY_AMOUNT and clauses(w.value) & {"min", "max"}
    }
    return [w for w in wishes if w.value != ANY_AMOUNT or w.slot.name not in limited]


def _may_be_left_out(wish: Wish, wishes: list[Wish], message: Message) -> bool:
    """Whether a wish is a loose match, and not so surely meant that no row is the right answer."""
    worded = clauses(wish.value) & {"about", "has"}
    doubled = worded and sum(other.slot is wish.slot for other in wishes) > 1
    loose = wish.loose or (worded and (wish.slot.kind != "choice" or doubled))
    if not (loose and wish.role in ("w", "name")):
        return False
    places = (p for p in range(wish.first, wish.last + 1) if p in message.content)
    named = wish.slot.kind == "name" and all(message.links[p] > IN_PROSE for p in places)
    # Beside mere bounds, it is the one thing that the user is after.
    lone = all(other is wish or clauses(other.value) & {"min", "max"} for other in wishes)
    least = SURELY_WISHED if lone else 0.97
    sure = named and message.wished[wish.first] > least and not is_common(message.words[wish.last])
    return not sure


def findable(wishes: list[Wish], message: Message) -> list[Wish]:
    """Without the keywords that leave no row. The reply names those, and offers the rest."""
    keywords = [w for w in wishes if _may_be_left_out(w, wishes, message)] if wishes[1:] else []
    if not keywords:
        return wishes
    table = message.profile.knowledge.tables[keywords[0].slot.table or ""]

    def finds(some: list[Wish]) -> bool:
        return bool(table.filter(joined([wish for wish in some if wish.role != "drop"], message)))

    kept = [wish for wish in wishes if wish not in keywords]
    if finds(wishes) or not finds(kept):
        return wishes
    keywords.sort(
        key=lambda w: -message.wished[w.first] - 0.2 * (message.links[w.first] > IN_PROSE)
    )
    for wish in keywords:
        if finds([*kept, wish]):
            kept.append(wish)
        elif message.wished[wish.first] > SURELY_WISHED or message.links[wish.first] > IN_PROSE:
            message.ignore([wish.first, wish.last])
    return kept
