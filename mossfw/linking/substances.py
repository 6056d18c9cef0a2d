"""What a row must be free of, or may contain: "a nut allergy", "no dairy", "any shellfish in it?".

A table can say so in opposite ways, such as `Gluten free` and `Contains gluten`. To match the word
alone would offer the very rows that the user must avoid.
"""

from collections.abc import Iterable, Iterator

from mossfw.linking.constraints import Wish
from mossfw.linking.matcher import PROSE, WHOLE
from mossfw.linking.message import NAMES_IT, Message
from mossfw.linking.polarity import is_denial
from mossfw.linking.profile import Column
from mossfw.linking.setting import Setting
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
        if place not in message.used:
            wishes += reader.read(place, avoided.get(place))
    return wishes


class _Reader:
    def __init__(self, message: Message, setting: Setting, asks: bool) -> None:
        self._message, self._asks, self._table = message, asks, setting.table
        self._profile, self._columns = message.profile, message.profile.of_table(setting.table)

    def avoided(self) -> Iterator[tuple[int, int]]:
        """Each word that a fixed form says to avoid, with the place of the form's own word."""
        message = self._message
        for cue in message.content:
            if message.listed(cue, "allergic"):
                places: Iterable[int] = [cue]
            elif message.follows("allergic_to", cue + 2):
                places = self._items(cue + 2, 1)
            elif message.listed(cue, "free", "allergy"):
                places = self._items(cue - 1 - (message.words[cue - 1] == "-"), -1)
            else:
                continue
            # A pharmacy's table has rows for a pollen allergy.
            treats = message.links[cue] >= IN_VALUE and not message.listed(cue, "free")
            for place in places if message.roles[cue] != "name" else ():
                if not treats or message.terms[place] in message.matcher.substances:
                    yield place, cue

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

    def read(self, place: int, cue: int | None) -> list[Wish]:
        message = self._message
        term, role = message.terms[place], message.roles[place]
        known = term in message.matcher.substances
        if cue is None and not (known and (role == "not" or self._is_sought(place))):
            return []
        avoids = cue is not None or role == "not"
        names, members = self._profile.thesaurus.kinds.get(term, ([(term,)], []))
        said = cue not in (None, place) and bool(message.matches(sorted([place, cue or 0])))
        flagged, listed = self._flagged(names, avoids), self._listed([*names, *members], avoids)
        # A flag speaks for the main list of allergens, but not for one of traces.
        traces = [reading for reading in listed if avoids and "about" in reading[1]]
        readings = flagged + traces if flagged else listed or self._tagged(names, avoids, said)
        if not readings and not said:
            readings = self._mentioned(place, cue, avoids)
        if readings:
            message.used.update([place, place if cue is None else cue], self._padding())
        return [Wish(*reading, place, place) for reading in readings]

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

    def _flagged(self, names: list[Phrase], avoids: bool) -> list[_Reading]:
        """By a column such as `Gluten free`, else by one such as `Contains gluten`."""
        profile = self._profile
        for phrase in (*((*name, *profile.free) for name in names), *names):
            for name, sense in profile.senses.get(phrase, {}).items():
                slot = profile.columns[name].slot
                if slot.kind == "flag" and sense.weight > NAMES_IT:
                    absent = phrase not in names or is_denial(profile, slot)
                    return [(slot, "yes" if avoids == absent else "no", "w")]
        return []

    def _listed(self, kinds: list[Phrase], avoids: bool) -> list[_Reading]:
        """By each column of allergens that has any of the kinds, such as `May contain`."""
        columns = [
            c for c in self._columns if c.attribute.name == "allergens" and c.slot.kind != "flag"
        ]
        held = [(column.slot, words) for column in columns if (words := self._held(kinds, column))]
        if not held:
            return []
        role, (slot, own) = "not" if avoids else "w", held[0]
        main: _Reading = (slot, {"has": [EITHER.join(own)]}, role)
        if held[-1][0] == columns[0].slot or not (avoids or self._asks):
            return [main]
        # A keyword covers every column, and lets a row pass whose `May contain` is empty.
        said = EITHER.join(dict.fromkeys(word for _, own in held for word in own))
        anywhere: _Reading = (self._profile.keyword_slot(self._table), {"about": [said]}, role)
        return [main, anywhere] if avoids and slot == columns[0].slot else [anywhere]

    def _tagged(self, names: list[Phrase], avoids: bool, said: bool) -> list[_Reading]:
        """By a cell such as "Dairy free". `said` is whether one has the user's very words."""
        matcher, role = self._message.matcher, "w" if avoids else "not"
        for phrase in ((*name, *self._profile.free) for name in names):
            for match in matcher.matches(phrase, phrase):
                slot = self._profile.columns[match.slot].slot
                if match.kind == WHOLE and slot.kind == "choice":
                    return [(slot, match.cells[0].text, role)]
                if avoids and not said and match.trust == 1:
                    words = {"about": [matcher.spelled(match.phrase)]}
                    return [(self._profile.keyword_slot(slot.table), words, role)]
        return []

    def _mentioned(self, place: int, cue: int | None, avoids: bool) -> list[_Reading]:
        """By a keyword for each kind. A word that has none is left to be read as any other is."""
        message, own = self._message, (self._message.terms[place],)
        known = own[0] in message.matcher.substances
        frees = cue is not None and message.listed(cue, "free")
        counted = any(self._profile.columns[slot].range for slot in message.senses[place])
        if (
            counted
            or self._table is None
            or (frees and not (known or self._is_an_ingredient(place)))
        ):
            return []
        names, members = self._profile.thesaurus.kinds.get(own[0], ([own], []))
        others = [p for p in (*names, *members) if p != own] if avoids or names[0] == own else []
        words = self._held([own, *others]) if cue is not None or self._held(others) else []
        trusted = any(column.attribute.name == "ingredients" for column in self._columns)
        if cue is not None and not (words and trusted):
            message.ignore(sorted([place, cue]))  # A description is too little for an allergy.
        value = {"about": words if avoids else [EITHER.join(words)]}
        slot = self._profile.keyword_slot(self._table)
        return [(slot, value, "not" if avoids else "w")] if words else []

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

    def _is_an_ingredient(self, place: int) -> bool:
        columns = self._profile.columns
        return any(
            match.kind > PROSE and columns[match.slot].attribute.name in ("ingredients", "material")
            for match in self._message.matches([place])
        )
