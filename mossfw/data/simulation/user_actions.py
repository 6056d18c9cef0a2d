"""The things a simulated user can do in a turn. Each returns None where it makes no sense."""

from collections.abc import Sequence
from random import Random

from mossfw.data.simulation.constraints import ChoiceVoice, Constraint, Voice
from mossfw.data.simulation.sentences import Said, Speaker
from mossfw.data.simulation.topics import Topic
from mossfw.schema.dialog import Act
from mossfw.schema.domain import ActionSpec, Domain, Row
from mossfw.schema.values import DONTCARE, State


class UserActions:
    def __init__(
        self, domain: Domain, topics: Sequence[Topic], voices: dict[str, Voice], rng: Random
    ) -> None:
        self._domain = domain
        self._voices = voices
        self._rng = rng
        self._topics = [t for t in topics if t.table or t.wanted or t.asked] or list(topics)
        self.state: State = {}
        self.action: ActionSpec | None = None
        self.prompted: list[Voice] = []
        """The slots that the bot has just asked for, or suggested relaxing."""
        self._earlier: list[Topic] = []
        """The tables that the user has searched and left."""
        self._choose_topic()

    def _choose_topic(self, among: Sequence[Topic] = ()) -> None:
        self.topic = self._rng.choice(among or self._topics)
        self.speaker = Speaker(self.topic.grammar, self._rng)
        self._row: Row = self._rng.choice(self.topic.rows) if self.topic.rows else {}
        # With several tables, a sentence without the noun means nothing until one has had it.
        self._introduced = len(self._topics) == 1

    def _chance(self, rate: float) -> bool:
        return self._rng.random() < rate

    def _some(self, voices: Sequence[Voice], counts: Sequence[int]) -> list[Voice]:
        drawn = self._rng.sample(voices, min(len(voices), self._rng.choice(counts)))
        return list(dict.fromkeys(drawn))

    def _constraints(self, voices: Sequence[Voice]) -> list[Constraint]:
        return [v.constraint(self._rng, self._row, v.slot.name not in self.state) for v in voices]

    def _others(self, voices: Sequence[Voice]) -> list[Voice]:
        return [voice for voice in self.topic.wanted if voice not in voices]

    def _held(self, voice: Voice) -> Constraint | None:
        """The constraint that set a slot, said again."""
        value = self.state.get(voice.slot.name)
        if isinstance(voice, ChoiceVoice) and isinstance(value, str) and value != DONTCARE:
            return voice.naming(value, self._rng)
        return None

    def _reminders(self, voices: Sequence[Voice]) -> list[Constraint]:
        """Other constraints to go with some: mostly none, or one that is repeated or new."""
        others = self._some(self._others(voices), (0, 0, 0, 0, 0, 1, 1, 2))
        return [self._held(voice) or voice.constraint(self._rng, self._row) for voice in others]

    def _questions(self, act: Act, rate: float) -> list[Voice]:
        """Columns to ask for by their words, in the same turn as an act."""
        told = {item.get("slot") for item in act}
        voices = self._some(self.topic.asked, (1, 2, 3)) if self._chance(rate) else []
        return [v for v in voices if v.slot.name not in told and v.slot.kind != "flag"]

    def _with_questions(self, said: Said, rate: float) -> Said:
        voices = self._questions(said.act, rate)
        return said + self.speaker.ask_too(voices) if voices else said

    def search(self) -> Said | None:
        voices = self._some(self.topic.wanted, (1, 1, 1, 2, 2, 2, 2, 3, 3))
        if not voices:
            return None
        constraints = self._constraints(voices)
        if self._chance(0.08) and (free := self._others(voices)):
            constraints.append(self._rng.choice(free).indifference())
        self._introduced = True
        if asked := self._questions([constraint.item for constraint in constraints], 0.08):
            return self.speaker.ask_by_search(constraints, asked)
        if len(self._topics) == 1 and self._chance(0.25):
            said = self.speaker.follow_up(constraints, "answer")
        else:
            said = self.speaker.search(constraints)
        return self._with_questions(said, 0.06)

    def switch(self) -> Said | None:
        if len(self._topics) == 1 or self.action:
            return None
        earlier = [topic for topic in self._earlier if topic is not self.topic]
        if self.topic.table and any(voice.slot.name in self.state for voice in self.topic.wanted):
            self._earlier.append(self.topic)
        if earlier and self._chance(0.4):
            return self._look_back(earlier)
        self._choose_topic()
        said = (self._chance(0.25) and self._find_table()) or self.search()
        return said and self.speaker.wrap("switch", said)

    def _look_back(self, earlier: Sequence[Topic]) -> Said:
        """A question about an earlier table's row, which its noun alone points to."""
        self._choose_topic(earlier)
        self._introduced = True
        called = f"the {self.topic.grammar.say('noun', self._rng)}"
        return self.speaker.ask(self._some(self.topic.asked, (1, 1, 2)), called=called)

    def find(self) -> Said | None:
        return self._find_table() or (self.speaker.intent("find") if self.topic.wanted else None)

    def _find_table(self) -> Said | None:
        """Among several tables, a wish for one's noun: its act names the table by a slot."""
        if len(self._domain.tables) < 2 or not (self.topic.name and self.topic.wanted):
            return None
        noun = next(spec.noun for spec in self._domain.tables if spec.name == self.topic.table)
        texts = (self.speaker.intent("find").text for _ in range(20))
        text = next((text for text in texts if noun in text), None)
        self._introduced |= text is not None
        return Said(text, [{"intent": "find", "slot": self.topic.name.slot.name}]) if text else None

    def refine(self) -> Said | None:
        voices = self._some([v for v in self.topic.wanted if v.slot.name not in self.state], (1,))
        if not (voices and self._introduced):
            return None
        constraints = self._constraints(voices) + self._reminders(voices)
        if asked := self._questions([constraint.item for constraint in constraints], 0.1):
            return self.speaker.ask_by_search(constraints, asked)
        return self.speaker.follow_up(constraints, self._rng.choice(["answer", "change"]))

    def _to_revise(self) -> Voice | None:
        held = [v for v in self.topic.wanted if self.state.get(v.slot.name, DONTCARE) != DONTCARE]
        suggested = [voice for voice in self.prompted if voice in held]
        if suggested and self._chance(0.65):
            return self._rng.choice(suggested)
        return self._rng.choice(held) if held and self._introduced else None

    def change(self) -> Said | None:
        if not (voice := self._to_revise()):
            return None
        old, new = self._held(voice), voice.constraint(self._rng, {})
        if old and old.form == new.form == "is" and old.value != new.value and self._chance(0.2):
            return self.speaker.swap(old, new)
        said = self.speaker.follow_up([new, *self._reminders([voice])], "change")
        kept = [other for other in self._others([voice]) if self._held(other)]
        if kept and len(said.act) == 1 and self._chance(0.25):
            said = self.speaker.keeping(said, self._rng.choice(kept))
        if old and old.value != new.value and self._chance(0.08):
            said = Said(self.topic.grammar.say("give_up", self._rng, **old.holes)) + said
        return self._with_questions(said, 0.06)

    def insist(self) -> Said | None:
        constraints = [
            constraint for voice in self.topic.wanted if (constraint := self._held(voice))
        ]
        self._rng.shuffle(constraints)
        return self.speaker.search(constraints, "insist") if constraints else None

    def drop(self) -> Said | None:
        voice = self._to_revise() if self._chance(0.7) else None
        voices = [voice] if voice else self._some(self.topic.wanted, (1, 1, 2))
        if not (voices and self._introduced):
            return None
        if voices[1:]:
            return self.speaker.indifferent(voices)
        constraints = [voices[0].indifference(), *self._reminders(voices)]
        return self.speaker.follow_up(constraints, "change")

    def answer(self) -> Said | None:
        """Answer the bot's question."""
        if not self.prompted:
            return None
        voice = self.prompted[0]
        if voice not in self.topic.wanted:
            constraint, more = self._definite(voice), self._details(0.2, but=voice)
        elif self._chance(0.33):
            return self._no_preference(voice)
        else:
            constraint, more = (
                voice.constraint(self._rng, self._row, first=True),
                self._reminders([voice]),
            )
        reply = self.speaker.reply(constraint) if not more and self._chance(0.45) else None
        return reply or self.speaker.follow_up([constraint, *more], "answer")

    def _no_preference(self, voice: Voice) -> Said:
        constraint = voice.indifference()
        if self._chance(0.6):
            said = Said(self.speaker.aside("no_preference").text, [constraint.item])
        else:
            said = self.speaker.follow_up([constraint], "answer")
        conditions = self._reminders([voice])
        if self._chance(0.25):
            choices = [v for v in self._others([voice]) if isinstance(v, ChoiceVoice)]
            conditions = self._constraints(self._some(choices, (1,)))
        for reminder in conditions[:1]:
            said = self.speaker.provided(said, reminder)
        return self._with_questions(said, 0.08)

    def shrug(self) -> Said:
        """With no question to answer, "whatever" must leave every slot alone."""
        said = self.speaker.aside("no_question")
        for reminder in self._reminders([])[:1] if self._introduced else ():
            said = self.speaker.provided(said, reminder)
        said = self._with_questions(said, 0.3 if self._introduced else 0)
        return Said(said.text, said.act or [{"intent": "acknowledge"}])

    def cancel(self) -> Said | None:
        return self.speaker.intent("deny", "cancel") if self.action else None

    def ask(self) -> Said | None:
        voices = self._some(self.topic.asked, (1, 1, 1, 2, 2, 2, 3))
        return self.speaker.ask(voices) if voices and self._introduced else None

    def by_name(self) -> Said | None:
        if not self.topic.name:
            return None
        self._introduced = True
        row = self.topic.name.constraint(self._rng, {})
        voices = [v for v in self._some(self.topic.asked, (0, 1, 1, 2)) if v is not self.topic.name]
        return self.speaker.ask(voices, row) if voices else self.speaker.mention(row)

    def alternative(self) -> Said | None:
        if not (self.topic.table and self._introduced):
            return None
        held = [constraint for voice in self.topic.wanted if (constraint := self._held(voice))]
        if held and self._chance(0.22):
            constraints = [self._rng.choice(held)]
            if asked := self._questions([constraints[0].item], 0.4):
                return self.speaker.ask_by_search(constraints, asked, other=True)
            return self.speaker.search(constraints, "search_again", other=True)
        said = self.speaker.intent("alternative")
        if held and self._chance(0.12):
            return self.speaker.keeping(said, self._rng.choice(held).voice)
        return self._with_questions(said, 0.06)

    def describe(self) -> Said | None:
        voices = self.topic.described
        return self.speaker.describe(voices) if voices and self._introduced else None

    def unanswerable(self) -> Said | None:
        """Ask for something that no column holds, so that the bot does not answer with another."""
        if not (self.topic.table and self._introduced):
            return None
        return self.speaker.about_it("unanswerable", [{"intent": "unclear"}])

    def restart(self) -> Said:
        said = self.speaker.intent("restart")
        self.state, self.action, self._earlier = {}, None, []
        self._choose_topic()
        fresh = self.search() if self._chance(0.35) else None
        return said + fresh if fresh else said

    def act(self) -> Said | None:
        """Ask for an action that suits the topic."""
        actions = [
            action
            for action in self._domain.actions
            if all(self._domain.slot[s].table in (None, self.topic.table) for s in action.slots)
        ]
        if not actions:
            return None
        self.action = self._rng.choice(actions)
        details = self._details(self._rng.choice((0, 0.5, 0.9)))
        name = self.topic.name
        if name and name.slot.name in self.action.slots and self._chance(0.2):
            details.insert(0, name.constraint(self._rng, {}))
        return self.speaker.act(self.action, details)

    def _details(self, rate: float, but: Voice | None = None) -> list[Constraint]:
        """Values for some of the action's own slots."""
        voices = [self._voices[name] for name in self.action.slots] if self.action else []
        chosen = [v for v in voices if not v.slot.table and v is not but and self._chance(rate)]
        self._rng.shuffle(chosen)
        return [self._definite(voice) for voice in chosen]

    def _definite(self, voice: Voice) -> Constraint:
        """An action needs one value, not a condition."""
        for _ in range(10):
            constraint = voice.constraint(self._rng, {})
            if isinstance(constraint.value, str):
                break
        return constraint

    def correct(self) -> Said | None:
        details = self._details(1)
        return self.speaker.correct(details[0]) if details else None

    def dispute(self) -> Said | None:
        """Turn down a read-back, and say what is wrong with it."""
        correction = self.correct()
        return correction and self.speaker.intent("deny", "no") + correction

    def close_action(self) -> None:
        self.action = None
