"""A simulated user, who reacts to the bot's acts and labels each thing that they say."""

from collections.abc import Mapping
from itertools import accumulate
from random import Random
from typing import Any

from mossfw.data.simulation.columns import enrich, has_phrases
from mossfw.data.simulation.sentences import Said
from mossfw.data.simulation.topics import base_grammar, build_topic
from mossfw.data.simulation.typist import Typist
from mossfw.data.simulation.user_actions import UserActions
from mossfw.db.table import Table
from mossfw.errors import DataError
from mossfw.pipeline.codecs.units import in_own_unit
from mossfw.schema.dialog import DialogTurn
from mossfw.schema.domain import Domain
from mossfw.schema.values import merge, strings
from mossfw.text.language import Language
from mossfw.text.tokens import parse_number, tokenize

_MAX_TURNS = 14

# People do not always answer what they were asked, so these can follow anything.
_ANYTIME = {
    "unclear": 4.0, "custom": 3, "help": 1, "human": 0.8, "restart": 2, "greet": 0.5,
    "thanks": 0.7, "bye": 1, "by_name": 2, "search": 2, "ask": 2, "change": 2, "refine": 1,
    "act": 1, "find": 0.3, "alternative": 0.3,
}  # fmt: skip

# The weight of each user action after a system intent. The first here that the bot used counts.
_AFTER: dict[str, dict[str, float]] = {
    "confirm": {"affirm": 60, "deny": 14, "dispute": 14, "correct": 8},
    "done": {"thanks": 25, "bye": 35, "ask": 15, "acknowledge": 6, "switch": 25},
    "amend": {"correct": 80, "cancel": 10},
    "stands": {"thanks": 25, "bye": 30, "ask": 15, "acknowledge": 12, "affirm": 10, "switch": 15},
    "failed": {"correct": 50, "deny": 12, "bye": 12, "act": 6, "human": 4},
    "cancelled": {"bye": 25, "search": 15, "act": 15, "alternative": 10, "thanks": 8, "switch": 9},
    "request": {"answer": 90, "refine": 8, "change": 9, "drop": 3, "cancel": 7, "correct": 6},
    "nooffer": {"change": 58, "drop": 16, "insist": 5, "search": 6, "bye": 4, "shrug": 2,
                "affirm": 1, "deny": 1},
    "exhausted": {"change": 35, "drop": 18, "ask": 18, "bye": 8, "act": 8, "acknowledge": 4},
    "offer": {"ask": 44, "alternative": 16, "change": 8, "refine": 10, "drop": 3, "act": 18,
              "acknowledge": 4, "thanks": 2, "bye": 3, "switch": 8, "insist": 1.5, "shrug": 4,
              "affirm": 2, "deny": 1, "describe": 5, "unanswerable": 3},
    "inform": {"bye": 36, "thanks": 12, "ask": 18, "act": 16, "alternative": 4, "change": 3,
               "acknowledge": 4, "switch": 25, "shrug": 1, "describe": 2, "unanswerable": 3},
    "count": {"refine": 45, "ask": 10, "change": 8, "shrug": 5, "alternative": 4},
    "clarify": {"unclear": 30, "search": 25, "refine": 10, "change": 8, "ask": 8, "help": 5},
    "handoff": {"bye": 40, "thanks": 20, "acknowledge": 10, "search": 10},
    "welcome": {"bye": 55, "deny": 10, "ask": 8, "search": 6, "switch": 15, "affirm": 2},
    "reqmore": {"bye": 40, "deny": 10, "ask": 18, "act": 12, "search": 5, "switch": 15,
                "affirm": 3, "thanks": 5},
    "": {"search": 78, "greet": 5, "find": 6, "by_name": 4, "help": 2, "act": 3},
}  # fmt: skip

_PLAIN = frozenset(
    ["greet", "thanks", "bye", "help", "affirm", "deny", "acknowledge", "human", "unclear"]
)
_BUILT_IN = _PLAIN | {"restart", "alternative", "find"}


class Simulator:
    """Everything that a domain's simulated users share."""

    def __init__(
        self,
        domain: Domain,
        tables: Mapping[str, Table],
        language: Language,
        held_out: bool = False,
    ) -> None:
        """With `held_out`, users speak in the phrasings that are never used otherwise."""
        if not has_phrases(language):
            raise DataError(
                f"The language {domain.language!r} has no phrase bank, so users cannot be"
                " simulated. Add [phrasings] to its file: see docs/phrase-bank.md."
            )
        self.domain = domain = enrich(domain, language)
        self.language, self.held_out = language, held_out
        base = base_grammar(domain, language, held_out)
        self.topics = [
            build_topic(domain, spec, tables.get(spec.name) if spec else None, base, language)
            for spec in (*domain.tables, None)
        ]
        self.voices = {voice.slot.name: voice for topic in self.topics for voice in topic.voices}
        self.typist = Typist(language)
        self.custom = [i for i, texts in domain.phrasings.items() if texts and i not in _BUILT_IN]
        self.odds: dict[str, tuple[list[str], list[float]]] = {}
        for intent, usual in _AFTER.items():
            weights = {m: _ANYTIME.get(m, 0) + usual.get(m, 0) for m in _ANYTIME | usual}
            weights["custom"] *= min(len(self.custom), 5)
            self.odds[intent] = (list(weights), list(accumulate(weights.values())))

    def user(self, rng: Random) -> "SimulatedUser":
        return SimulatedUser(self, rng)


class SimulatedUser:
    """One side of one dialog."""

    def __init__(self, simulator: Simulator, rng: Random) -> None:
        self._simulator = simulator
        self._rng = rng
        self._user_actions = UserActions(simulator.domain, simulator.topics, simulator.voices, rng)
        self._turns_left = _MAX_TURNS

    def say(self, last: Mapping[str, Any] | None) -> DialogTurn | None:
        """The next turn, given the bot's last one as JSON. None ends the dialog."""
        heard = (last or {}).get("system_act") or []
        intents = {item["intent"] for item in heard}
        if not self._turns_left or "bye" in intents:
            return None
        self._turns_left -= 1
        situation = next((intent for intent in _AFTER if intent in intents), "")
        if intents & {"done", "stands", "cancelled"}:
            self._user_actions.close_action()
        voices = self._simulator.voices
        prompt = "request" if situation == "request" else "relax"
        self._user_actions.prompted = [
            voices[item["slot"]]
            for item in heard
            if item["intent"] == prompt and item.get("slot") in voices
        ]
        names, cumulative = self._simulator.odds[situation]
        said = None
        while said is None or (self._simulator.held_out and self._has_other_unit(said)):
            said = self._make(self._rng.choices(names, cum_weights=cumulative)[0])
        return self._turn(self._pad(said, situation))

    def _has_other_unit(self, said: Said) -> bool:
        """Whether a number is in a unit that the bot would convert or refuse.

        Training needs those, to learn that they are bounds. A score would count them as errors.
        """
        simulator, words = self._simulator, tokenize(said.text)
        for item in said.act:
            slot, value = simulator.domain.slot.get(item.get("slot", "")), item.get("value")
            if slot is None or slot.kind != "number" or value is None:
                continue
            meant = [*value.values()] if isinstance(value, dict) else [parse_number(str(value))]
            for place, number in enumerate(map(parse_number, words)):
                if number is not None and number in meant:
                    span = range(place, place + 1)
                    own = in_own_unit(number, words, span, slot.display, simulator.language)
                    if own != number:
                        return True
        return False

    def _make(self, name: str) -> Said | None:
        speaker = self._user_actions.speaker
        if name == "bye":
            self._turns_left = 0
        if name in _PLAIN:
            return speaker.intent(name)
        if name == "custom":
            return speaker.intent(self._rng.choice(self._simulator.custom))
        return getattr(self._user_actions, name)()

    def _pad(self, said: Said, situation: str) -> Said:
        """Surround a turn that has content with talk that has none."""
        speaker, chance = self._user_actions.speaker, self._rng.random()
        if "slot" not in said.act[-1]:
            led = said.act[0]["intent"] in ("alternative", "find") and situation != "confirm"
            return speaker.aside("filler") + said if led and chance < 0.25 else said
        if chance < 0.11:
            said = speaker.aside("background") + said
        elif chance < 0.2:
            said += speaker.aside("afterthought")
        # After a read-back, an opening "okay" or "no" would be an answer to it.
        if situation != "confirm" and self._rng.random() < 0.3:
            lead = {"": "opener", "nooffer": "let_down", "offer": "pleased", "inform": "pleased"}
            asks = said.act[0]["intent"] != "inform"
            rule = lead.get(situation, "filler")
            said = speaker.aside("filler" if rule == "pleased" and not asks else rule) + said
        return said

    def _turn(self, said: Said) -> DialogTurn:
        state, slots = self._user_actions.state, self._simulator.domain.slot
        verbatim: set[str] = set()
        for item in said.act:
            if item["intent"] == "inform":
                slot, value = slots[item["slot"]], item["value"]
                verbatim.update(word for text in strings(value) for word in text.split())
                if slot.searchable or slot.table is None:
                    state[slot.name] = merge(state.get(slot.name), value)
        labels = {
            "user_act": said.act,
            "state": dict(state),
            "requests": [item["slot"] for item in said.act if item["intent"] == "request"],
        }
        return DialogTurn(
            self._simulator.typist.finish(said.text, verbatim, self._rng), None, labels
        )
