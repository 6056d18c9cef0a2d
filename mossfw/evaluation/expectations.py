"""Plays a hand-written conversation to a bot, and says where a turn is not as expected."""

import datetime
from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen

from mossfw.db.knowledge import Knowledge
from mossfw.db.table import Table
from mossfw.dialog.scoring import requests_heard, same_value
from mossfw.evaluation.comparisons import call_text, shown
from mossfw.evaluation.scripts import Script, ScriptedTurn, row_slots
from mossfw.pipeline.replayed import ReplayedTurn
from mossfw.runtime.bot import Bot
from mossfw.schema.domain import Row, Slot
from mossfw.schema.values import normal
from mossfw.text.tokens import fold, tokenize

_QUOTES = str.maketrans("‘“”", '\'""')
_NOT_UNDERSTOOD = ("clarify", "unheard")

Pairs = Iterator[tuple[str, str]]
"""What was expected and what came, for each difference."""


@frozen
class Failure:
    """One turn that differs."""

    place: str
    user: str
    reply: str
    differences: list[str]

    def __str__(self) -> str:
        said = (f"user> {self.user}", f"bot>  {self.reply}")
        lines = (line for text in (*said, *self.differences) for line in text.splitlines())
        return "\n".join([self.place, *(f"  {line}" for line in lines)])


def difference(name: str, expected: str, got: str) -> str:
    return f"{name}: expected {expected or 'nothing'}, got {got or 'nothing'}"


def play(script: Script, bot: Bot) -> list[Failure]:
    """An action that is due does not run, and ends as its turn says."""
    failures, outcome = [], dict[str, Any]()
    chat = bot.conversation(
        perform=lambda name, arguments: outcome, user=script.user, today=script.today
    )
    for scripted in script.turns:
        outcome = scripted.outcome
        turn = chat.say(scripted.say).to_dict()
        checks = _Checks(turn, bot.knowledge.latest, script.today or datetime.date.today())
        if differences := checks.differences(scripted):
            failures.append(Failure(scripted.place, scripted.say, turn["text"], differences))
    return failures


@frozen
class _Checks:
    """A method for each key of a turn."""

    turn: dict[str, Any]
    knowledge: Knowledge
    today: datetime.date

    def differences(self, scripted: ScriptedTurn) -> list[str]:
        return [
            difference(name, *pair)
            for name, value in scripted.expected.items()
            for pair in getattr(self, name)(value)
        ]

    def reply(self, text: str) -> Pairs:
        if _plain(text) != _plain(self.turn["text"]):
            yield _quoted([text]), "another reply"

    def reply_has(self, texts: list[str]) -> Pairs:
        reply = _plain(self.turn["text"])
        yield from ((_quoted([t]), "a reply without it") for t in texts if _plain(t) not in reply)

    def reply_lacks(self, texts: list[str]) -> Pairs:
        reply = _plain(self.turn["text"])
        yield from ((f"no {_quoted([t])}", "a reply with it") for t in texts if _plain(t) in reply)

    def state(self, state: dict[str, Any]) -> Pairs:
        return self.state_has(dict.fromkeys(self.turn["state"]) | state)

    def state_has(self, state: dict[str, Any]) -> Pairs:
        return self._values(state, self.turn["state"])

    def requests(self, slots: list[str]) -> Pairs:
        heard = requests_heard(ReplayedTurn("", None, self.turn, {"requests": slots}))
        if heard != set(slots):
            yield ", ".join(sorted(slots)), ", ".join(sorted(heard))

    def rows(self, names: list[str]) -> Pairs:
        held = list(map(self._name, self.turn["entities"]))
        if list(map(normal, names)) != list(map(normal, held)):
            yield _quoted(names), _quoted(held)

    def rows_have(self, values: dict[str, Any]) -> Pairs:
        for name, value in values.items():
            # A table of the one cell compares it as a search does, whatever the column's kind.
            slot = row_slots(self.knowledge.domain)[name]
            slot = evolve(slot, name=name, kind="choice" if slot.kind == "text" else slot.kind)
            wanted = f"{name} = {shown(value)}"
            for row in self.turn["entities"]:
                cell = row.get(slot.column)
                table = Table("", [slot], [{slot.column: cell}], self.knowledge.language)
                if not table.filter({name: self._as_stored(value, slot)}):
                    yield wanted, f"{shown(cell)} in {_quoted([self._name(row)])}"
            if not self.turn["entities"]:
                yield wanted, "no row"

    def _as_stored(self, value: Any, slot: Slot) -> Any:
        """A number that is written as replies write it, such as "£43.50", without its unit."""
        if slot.kind != "number" or not isinstance(value, str | dict):
            return value
        if isinstance(value, dict):
            return {clause: self._as_stored(part, slot) for clause, part in value.items()}
        before, after = slot.display.partition("{")[0], slot.display.rpartition("}")[2]
        digits = value.removeprefix(before.strip()).removesuffix(after.strip())
        number = self.knowledge.phrases.number(tokenize(digits))
        return value if number is None else number

    def matches(self, count: int) -> Pairs:
        return _unless_equal(count, self.turn["matches"])

    def understood(self, wanted: bool) -> Pairs:
        intents = (item["intent"] for item in self.turn["system_act"])
        return _unless_equal(wanted, not any(i.startswith(_NOT_UNDERSTOOD) for i in intents))

    def ignored(self, words: list[str]) -> Pairs:
        if normal(words) != normal(self.turn["ignored"]):
            yield _quoted(words), _quoted(self.turn["ignored"])

    def handoff(self, wanted: bool) -> Pairs:
        return _unless_equal(wanted, self.turn["handoff"])

    def action(self, name: str | None) -> Pairs:
        ran = self.turn["action"]
        if name != (ran["name"] if ran else None):
            yield name or "none", call_text(ran) if ran else "none"

    def arguments(self, values: dict[str, Any]) -> Pairs:
        """Where no action ran, `action` has said so."""
        if ran := self.turn["action"]:
            domain = self.knowledge.domain
            own = next(spec.slots for spec in domain.actions if spec.name == ran["name"])
            names = {domain.slot[name].column: name for name in own}
            wanted, held = (
                {
                    names.get(c, c): str(v) if isinstance(v, int | float) else v
                    for c, v in side.items()
                }
                for side in (values, ran["arguments"])
            )
            yield from self._values(wanted, held)

    def _values(self, wanted: dict[str, Any], held: dict[str, Any]) -> Pairs:
        for name, value in wanted.items():
            if not same_value(value, held.get(name), name, self.knowledge, self.today):
                one, other = (
                    f"no {name}" if v is None else f"{name} = {shown(v)}"
                    for v in (value, held.get(name))
                )
                yield one, other

    def _name(self, row: Row) -> str:
        domain = self.knowledge.domain
        columns = [*(s.column for s in domain.name_slot.values()), *(r.key for r in domain.records)]
        return next((str(row[c]) for c in columns if row.get(c) is not None), shown(row))


def _unless_equal(wanted: Any, held: Any) -> Pairs:
    if wanted != held:
        yield shown(wanted), shown(held)


def _quoted(texts: list[str]) -> str:
    return ", ".join(f"“{text}”" for text in texts)


def _plain(text: str) -> str:
    """A text without its letter case, its spacing and the curls of its quotes."""
    return " ".join(map(fold, text.translate(_QUOTES).split()))
