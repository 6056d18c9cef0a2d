"""What a user may want of one slot, and the words for it."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

from attrs import evolve, field, frozen

from mossfw.data.simulation.grammar import Grammar
from mossfw.data.simulation.typist import Typist
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import DONTCARE, Value, cell_items
from mossfw.text.tokens import key, parse_number

_MANY_VALUES = 8
_NUMBER_SAMPLE = 300
# Choices that come with an alternative, or are ruled out.
_QUALIFIED_RATE = 0.15
_IMPLIED_RATE = 0.2


@frozen
class Constraint:
    """One value for one slot. The rule `<form>_<position>` words it at a place in a sentence."""

    voice: "Voice"
    form: str
    value: Value
    holes: dict[str, str] = field(factory=dict)

    @property
    def item(self) -> dict[str, Any]:
        return {"intent": "inform", "slot": self.voice.slot.name, "value": self.value}

    def fits(self, position: str) -> bool:
        return f"{self.form}_{position}" in self.voice.grammar

    def say(self, position: str, rng: Random) -> str:
        return self.voice.grammar.say(f"{self.form}_{position}", rng, **self.holes)


class Voice:
    """A slot whose values come from the bank's `value` rule, and are labelled as typed."""

    def __init__(self, slot: Slot, grammar: Grammar) -> None:
        self.slot = slot
        self.grammar = grammar

    def constraint(self, rng: Random, row: Row, first: bool = False) -> Constraint:
        """Something to want, which the row often has."""
        text = " ".join(self.grammar.say("value", rng).lower().split())
        return Constraint(self, "is", text, {"value": text})

    def indifference(self) -> Constraint:
        return Constraint(self, "any", DONTCARE)

    def sample(self, rng: Random) -> str:
        """A value to mention without wanting it."""
        return self.constraint(rng, {}).holes.get("value", "")


class FlagVoice(Voice):
    def constraint(self, rng: Random, row: Row, first: bool = False) -> Constraint:
        answer = "yes" if rng.random() < 0.72 else "no"
        return Constraint(self, answer, answer)


class NumberVoice(Voice):
    def __init__(
        self, slot: Slot, grammar: Grammar, rows: Sequence[Row], spelled: Sequence[str]
    ) -> None:
        super().__init__(slot, grammar)
        self._spelled = spelled
        spread = rows[:: len(rows) // _NUMBER_SAMPLE + 1]
        cells = [*slot.values, *(row.get(slot.column) for row in spread)]
        parsed = [parse_number(str(cell)) for cell in cells]
        self._numbers = [n for n in parsed if n is not None and n >= 0] or list(range(1, 100))

    def constraint(self, rng: Random, row: Row, first: bool = False) -> Constraint:
        form = self.grammar.say("form", rng)
        if form in ("lowest", "highest"):
            return Constraint(self, form, {"pick": form})
        if form == "is":
            exact = rng.choice(self._numbers)
            return Constraint(self, form, str(exact), {"value": self._write(exact, rng)})
        number = self._bound(rng)
        if form != "range":
            return Constraint(self, form, {form: number}, {"value": self._write(number, rng)})
        low, high = sorted([number, self._bound(rng)])
        if low == high:
            high = int(high) + 1
        holes = {"low": self._write(low, rng), "value": self._write(high, rng)}
        return Constraint(self, form, {"min": low, "max": high}, holes)

    def sample(self, rng: Random) -> str:
        return self._write(self._bound(rng), rng)

    def _bound(self, rng: Random) -> int | float:
        number = rng.choice(self._numbers)
        # People round prices, but not years or small whole numbers.
        exact = number == int(number) and (number < 33 or 1900 <= number <= 2100)
        if not exact and rng.random() < 0.8:
            number = float(f"{number:.{rng.choice((1, 2, 2))}g}")
        return int(number) if number == int(number) else round(number, 3)

    def _write(self, number: int | float, rng: Random) -> str:
        if isinstance(number, int) and rng.random() < 0.15:
            if number < len(self._spelled):
                return self._spelled[number]
            if number > 2100 or number % 100 == 0:
                return f"{number:,}"
        return str(number)


class ChoiceVoice(Voice):
    """A slot with known values: a choice, or the names of rows."""

    def __init__(
        self,
        slot: Slot,
        grammar: Grammar,
        known: Mapping[str, Mapping[str, str]],
        groups: Sequence[Sequence[str]],
        typist: Typist,
    ) -> None:
        """`known` has the spellings by key of every slot in this one's table."""
        super().__init__(slot, grammar)
        self._typist = typist
        self._own = known[slot.name]
        self._others = [values for name, values in known.items() if name != slot.name]
        self._values = list(self._own.values())
        self._synonyms = {key(value): list(ways) for value, ways in slot.synonyms.items() if ways}
        self._reserved = {key(way) for ways in self._synonyms.values() for way in ways}
        self._implied = {value: f"implied_{folded}" for folded, value in self._own.items()}
        for group in groups:
            listed = [member for member in group if self._is_listed(key(member))]
            if listed:
                self._reserved.update(map(key, group))
            if len(listed) == 1 and key(listed[0]) in self._own:
                self._synonyms.setdefault(key(listed[0]), []).extend(group)
                self._implied[self._own[key(listed[0])]] = f"implied_{group[0]}"

    def constraint(self, rng: Random, row: Row, first: bool = False) -> Constraint:
        if self.slot.kind == "name":
            return self.naming(rng.choice(self._values), rng)
        if self.slot.open:
            rate = (0.2 if first else 0.07) if len(self._values) >= _MANY_VALUES else 0.02
            if rng.random() < rate and (unlisted := self._unlisted(rng)):
                return unlisted
        cell = cell_items(row.get(self.slot.column))
        held = self._own.get(key(str(rng.choice(cell)))) if cell and rng.random() < 0.8 else None
        constraint = self.naming(held or rng.choice(self._values), rng)
        chance = rng.random()
        if chance > _QUALIFIED_RATE:
            implied = evolve(constraint, form=self._implied.get(str(constraint.value), ""))
            return (
                implied if implied.fits("clause") and rng.random() < _IMPLIED_RATE else constraint
            )
        value, text = str(constraint.value), constraint.holes["value"]
        other = rng.choice(self._values)
        values = [value]
        if other != value and (chance < 0.05 or rng.random() < 0.15):
            values.append(other)
            text = self.grammar.say("either", rng, first=text, second=self._spell(other, rng))
        if chance < 0.05:
            return Constraint(
                self, constraint.form, values if values[1:] else value, {"value": text}
            )
        form = "not" if constraint.form == "is" else "not_named"
        return Constraint(self, form, {"not": values}, {"value": text})

    def naming(self, value: str, rng: Random) -> Constraint:
        """The constraint for a given value, in words that reveal the slot if the value does not."""
        folded = key(value)
        telling = self.slot.kind == "name" or (
            folded in self._own
            and parse_number(folded) is None
            and (len(folded) > 1 or not folded.isascii())
            and not any(folded in values for values in self._others)
        )
        return Constraint(
            self, "is" if telling else "named", value, {"value": self._spell(value, rng)}
        )

    def sample(self, rng: Random) -> str:
        return self._spell(rng.choice(self._values), rng)

    def _spell(self, value: str, rng: Random) -> str:
        folded = key(value)
        if folded in self._synonyms and rng.random() < 0.3:
            return rng.choice(self._synonyms[folded])
        if folded in self._own and rng.random() < 0.04:
            return self._typist.misspell(value, rng, shortest=5)
        return value

    def _is_listed(self, folded: str) -> bool:
        return folded in self._own or any(folded in values for values in self._others)

    def _unlisted(self, rng: Random) -> Constraint | None:
        text = key(self.grammar.say("unlisted", rng))
        if any(self._is_listed(part) or part in self._reserved for part in (text, *text.split())):
            return None
        return Constraint(self, "named", text, {"value": text})
