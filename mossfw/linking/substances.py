"""What a row must be free of, or may contain: "a nut allergy", "no dairy", "any shellfish in it?".

A table can say so in opposite ways, such as `Gluten free` and `Contains gluten`. To match the word
alone would offer the very rows that the user must avoid.
"""

from collections.abc import Iterator

from mossfw.linking.constraints import Wish
from mossfw.linking.matcher import PROSE, WHOLE
from mossfw.linking.message import NAMES_IT, Message, Setting
from mossfw.linking.profile import Column
from mossfw.linking.tagger import IN_VALUE
from mossfw.schema.domain import Slot
from mossfw.schema.values import EITHER, Value
from mossfw.text.terms import Phrase

_CUES = frozenset(["free", "allergy", "allergic_to", "allergic"])
_LONGEST_LIST = 9
_Reading = tuple[Slot, Value, str]
"""A slot, its value, and the role in which it is wished."""


def substances(message: Message, setting: Setting, asks: bool) -> list[Wish]:
    """`asks` says that the message is a yes/no question."""
    if message.held.isdisjoint(_CUES) and message.matcher.substances.isdisjoint(message.terms):
        return []
    reader, wishes = _Reader(message, setting, asks), []
    avoided = dict(reader.avoided())
    for place in message.content:
        if place not in message.used and (wish := reader.read(place, avoided.get(place))):
            wishes.append(wish)
    return wishes


class _Reader:
    def __init__(self, message: Message, setting: Setting, asks: bool) -> None:
        self._message, self._asks, self._table = message, asks, setting.table
        self._profile, self._columns = message.profile, message.profile.of_table(setting.table)

    def avoided(self) -> Iterator[tuple[int, int]]:
        """Each word that a fixed form says to avoid, with the place of the form's own word."""
        message = self._message
        for cue in message.content:
            # A pharmacy's table has rows for allergies.
            treats = message.links[cue] >= IN_VALUE and not message.listed(cue, "free")
            if treats or message.roles[cue] == "name":
                continue
            if message.listed(cue, "allergic"):
                yield cue, cue
            elif message.follows("allergic_to", cue + 2):
                yield from ((place, cue) for place in self._items(cue + 2, 1))
            elif message.listed(cue, "free", "allergy"):
                start = cue - 1 - (message.words[cue - 1] == "-")
                yield from ((place, cue) for place in self._items(start, -1))

    def _items(self, start: int, step: int) -> Iterator[int]:
        """The things in "nut, egg and soy", from one end. The further ones must be substances."""
        message = self._message
        for place in range(start, start + step * _LONGEST_LIST, step):
            if not 0 <= place < len(message.words):
                return
            if place != start and (message.listed(place, "pairs") or not message.terms[place]):
                continue
            known = message.terms[place] in message.matcher.substances
            named = message.is_telling(place) or message.is_flag(place)
            if message.roles[place] == "name" or not (known or (place == start and named)):
                return
            yield place

    def read(self, place: int, cue: int | None) -> Wish | None:
        message = self._message
        term, role = message.terms[place], message.roles[place]
        known = term in message.matcher.substances
        avoids = cue is not None or role == "not"
        if cue is None and not (known and (role == "not" or self._is_sought(place))):
            return None
        frees = cue is not None and message.listed(cue, "free")
        names, members = self._profile.thesaurus.kinds.get(term, ([(term,)], []))
        said = cue not in (None, place) and message.matches(sorted([place, cue or 0]))
        reading = self._declared(names, [*names, *members], avoids, bool(said))
        listed = any(column.attribute.name == "ingredients" for column in self._columns)
        if reading is None:
            counted = any(self._profile.columns[slot].range for slot in message.senses[place])
            if counted or said or (frees and not (known or self._is_an_ingredient(place))):
                return None
            own = [(term,), *names, *members] if avoids or names[0] == (term,) else []
            reading = self._in_words(own, avoids, cue is not None)
            if cue is not None and not (reading and listed):
                # A description is too little to trust an allergy to.
                message.ignore(sorted([place, cue]))
        if reading is None:
            return None
        if cue is not None:
            message.used.add(cue)
        message.used.update([place], self._padding())
        return Wish(*reading, place, place)

    def _is_sought(self, place: int) -> bool:
        """Whether a word stands by itself for what a row has, and is no value of its own."""
        message = self._message
        if message.roles[place] not in (("w", "ask", "col") if self._asks else ("w",)):
            return False
        pairs = ([p, p + 1] for p in (place - 1, place) if {p, p + 1} <= {*message.content})
        if any(message.matches(pair) for pair in pairs):
            return False
        cells = message.matcher.whole((message.terms[place],))
        columns = (self._profile.columns[cell.slot] for cell in cells)
        return all(self._asks and c.attribute.name in ("allergens", "ingredients") for c in columns)

    def _padding(self) -> list[int]:
        """The "contain" and "safe" of the question, which name no other column."""
        message = self._message
        return [p for p in message.content if message.listed(p, "containing", "harmless")]

    def _declared(
        self, names: list[Phrase], kinds: list[Phrase], avoids: bool, said: bool
    ) -> _Reading | None:
        """What a column says outright, the surest first. `said`: a cell has the user's words."""
        free = [(*name, *self._profile.free) for name in names]
        for phrases, absent, present in ((free, "yes", "no"), (names, "no", "yes")):
            if flag := self._flag(phrases):
                return flag.slot, absent if avoids else present, "w"
        for column in self._columns:
            if column.attribute.name == "allergens" and (words := self._held(kinds, column)):
                return column.slot, {"has": [EITHER.join(words)]}, "not" if avoids else "w"
        for match in (m for phrase in free for m in self._message.matcher.matches(phrase, phrase)):
            slot = self._profile.columns[match.slot].slot
            role = "w" if avoids else "not"
            if match.kind == WHOLE and slot.kind == "choice":
                return slot, match.cells[0].text, role
            if avoids and not said and match.trust == 1:
                words = [self._message.matcher.spelled(match.phrase)]
                return self._profile.keyword_slot(slot.table), {"about": words}, role
        return None

    def _flag(self, phrases: list[Phrase]) -> Column | None:
        senses = (pair for p in phrases for pair in self._profile.senses.get(p, {}).items())
        named = (self._profile.columns[name] for name, sense in senses if sense.weight > NAMES_IT)
        return next((column for column in named if column.slot.kind == "flag"), None)

    def _held(self, phrases: list[Phrase], column: Column | None = None) -> list[str]:
        """Those that the table, or one column, has, in its own words."""
        matcher = self._message.matcher
        return [
            matcher.spelled(phrase)
            for phrase in dict.fromkeys(phrases)
            if all(map(matcher.is_indexed, phrase))
            and any(
                match.phrase == phrase and (column is None or match.slot == column.slot.name)
                for match in matcher.matches(phrase, phrase)
            )
        ]

    def _in_words(self, phrases: list[Phrase], avoids: bool, cued: bool) -> _Reading | None:
        """A keyword for each kind. The word alone is left to be read as any other is."""
        words = self._held(phrases)
        if (
            not (words if cued else self._held([p for p in phrases if p != phrases[0]]))
            or self._table is None
        ):
            return None
        slot = self._profile.keyword_slot(self._table)
        return (
            (slot, {"about": words}, "not")
            if avoids
            else (slot, {"about": [EITHER.join(words)]}, "w")
        )

    def _is_an_ingredient(self, place: int) -> bool:
        columns = self._profile.columns
        return any(
            match.kind > PROSE and columns[match.slot].attribute.name in ("ingredients", "material")
            for match in self._message.matches([place])
        )
