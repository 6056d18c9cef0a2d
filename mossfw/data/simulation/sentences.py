"""Puts constraints and questions into sentences, and keeps each sentence's act with it."""

from collections.abc import Sequence
from random import Random

from attrs import field, frozen

from mossfw.data.simulation.constraints import ChoiceVoice, Constraint, Voice
from mossfw.data.simulation.grammar import Grammar
from mossfw.schema.dialog import Act
from mossfw.schema.domain import ActionSpec


@frozen
class Said:
    text: str
    act: Act = field(factory=list)

    def __add__(self, other: "Said") -> "Said":
        return Said(f"{self.text} {other.text}", self.act + other.act)


class Speaker:
    """Speaks about one topic."""

    def __init__(self, grammar: Grammar, rng: Random) -> None:
        self._grammar = grammar
        self._rng = rng

    def _say(self, rule: str, **holes: str) -> str:
        return self._grammar.say(rule, self._rng, **holes)

    def aside(self, rule: str) -> Said:
        """Words that carry no act."""
        return Said(self._say(rule))

    def intent(self, intent: str, rule: str | None = None) -> Said:
        return Said(self._say(rule or intent), [{"intent": intent}])

    def wrap(self, rule: str, said: Said) -> Said:
        return Said(self._say(rule, sentence=said.text), said.act)

    def search(
        self,
        constraints: Sequence[Constraint],
        rule: str = "search",
        other: bool = False,
        **holes: str,
    ) -> Said:
        """A sentence around the table's noun. Constraints that are left over follow as clauses.

        With `other`, it asks for a different row from the one in hand.
        """
        before: list[str] = []
        after: list[str] = []
        clauses: list[Constraint] = []
        thing = "thing"
        for constraint in constraints:
            chance = self._rng.random()
            picks = constraint.form in ("lowest", "highest")
            if constraint.fits("before") and chance < (0.8 if picks else 0.5) and thing == "thing":
                before.insert(0 if picks else len(before), constraint.say("before", self._rng))
                thing = "best_thing" if picks else thing
            elif constraint.fits("after") and chance < 0.92 and len(after) < 3:
                after.append(constraint.say("after", self._rng))
            else:
                clauses.append(constraint)
        tail = after[0] if after else ""
        for part in after[1:]:
            tail = self._say("qualities", first=tail, second=part)
        parts = {"before": " ".join(before), "after": tail}
        if thing == "thing" and not before:
            thing = "plain_thing" if after else "bare_thing"
        many = thing if thing == "best_thing" else "things"
        nouns = {"thing": thing, "things": many, "that": "that" if before or after else thing}
        act = _items([constraint for constraint in constraints if constraint not in clauses])
        if other:
            nouns = {"thing": "other_thing", "things": "other_things", "that": "other_thing"}
            act.insert(0, {"intent": "alternative"})
        holes |= {hole: self._say(noun, **parts) for hole, noun in nouns.items()}
        said = Said(self._say(rule, **holes), act)
        return sum(map(self.clause, clauses), said)

    def clause(self, constraint: Constraint) -> Said:
        return Said(
            self._say("statement", clause=constraint.say("clause", self._rng)), [constraint.item]
        )

    def fragments(self, constraints: Sequence[Constraint]) -> Said:
        """Keywords, with no sentence around them."""
        parts = [self._part(constraint, "bare", "object", "after") for constraint in constraints]
        return Said(self._say("fragment", parts=self._list(parts, "keywords")), _items(constraints))

    def follow_up(self, constraints: Sequence[Constraint], rule: str) -> Said:
        """Constraints about a table already in hand. `rule` is `answer` or `change`."""
        chance = self._rng.random()
        first = constraints[0]
        if chance < (0.3 if rule == "answer" else 0.1):
            return self.fragments(constraints)
        if chance < 0.65 and first.fits("object"):
            rest = [constraint for constraint in constraints[1:] if constraint.fits("after")]
            parts = [first.say("object", self._rng), *(w.say("after", self._rng) for w in rest)]
            said = Said(self._say(rule, object=" ".join(parts)), _items([first, *rest]))
            return sum(
                (
                    self.clause(constraint)
                    for constraint in constraints[1:]
                    if constraint not in rest
                ),
                said,
            )
        if chance < 0.84 and first.voice.slot.table and first.form != "any":
            return self.search(constraints, "search_again")
        return sum(map(self.clause, constraints[1:]), self.clause(first))

    def reply(self, constraint: Constraint) -> Said | None:
        """An answer that makes sense only after the question, such as a bare number."""
        if not constraint.fits("reply"):
            return None
        return Said(self._say("reply", reply=constraint.say("reply", self._rng)), [constraint.item])

    def swap(self, old: Constraint, new: Constraint) -> Said:
        position = self._rng.choice(["bare", "object"])
        texts = {"old": self._part(old, position), "new": self._part(new, position, "object")}
        return Said(self._say("swap", **texts), [new.item])

    def provided(self, said: Said, constraint: Constraint) -> Said:
        """Indifference with a condition attached."""
        # A lone "anything" must not be followed by "but cheap", which would rule cheap out.
        if constraint.fits("object") and " " in said.text.strip() and self._rng.random() < 0.55:
            text = self._part(constraint, self._rng.choice(["bare", "object"]), "object")
            return said + Said(self._say("provided_object", object=text), [constraint.item])
        clause = constraint.say("clause", self._rng)
        return said + Said(self._say("provided", clause=clause), [constraint.item])

    def indifferent(self, voices: Sequence[Voice]) -> Said:
        act = _items([voice.indifference() for voice in voices])
        return Said(self._say("indifferent", words=self._words(voices, "either")), act)

    def ask(
        self, voices: Sequence[Voice], about: Constraint | None = None, called: str = ""
    ) -> Said:
        """Questions on the row in hand, the one that `about` names, or one `called` by its noun."""
        name = about.holes["value"] if about else called
        act = _items([about] if about else []) + _requests(voices)
        listed = [voice for voice in voices if voice.slot.kind != "flag"]
        if len(listed) < 3 and self._rng.random() < (0.5 if len(listed) == 1 else 0.12):
            listed = []
        texts = [self._question(voice, name) for voice in voices if voice not in listed]
        if listed:
            rule = "ask_of" if name else "ask"
            texts.insert(0, self._say(rule, words=self._words(listed, "both"), name=name))
        text = self._list(texts, "questions")
        if name not in text:
            text = self._say("name_first", name=name, sentence=text)
        return Said(text, act)

    def ask_too(self, voices: Sequence[Voice]) -> Said:
        """A request that follows a search, before any row is offered."""
        return Said(self._say("ask_too", words=self._words(voices, "both")), _requests(voices))

    def about_it(self, rule: str, act: Act) -> Said:
        return Said(self._say(rule, it=self._say("it")), act)

    def describe(self, voices: Sequence[Voice]) -> Said:
        """An open question on the row in hand, which the given columns answer."""
        return self.about_it("describe", _requests(voices))

    def ask_by_search(
        self, constraints: Sequence[Constraint], voices: Sequence[Voice], other: bool = False
    ) -> Said:
        said = self.search(constraints, "ask_by_search", other, words=self._words(voices, "both"))
        return Said(said.text, said.act + _requests(voices))

    def keeping(self, said: Said, voice: Voice) -> Said:
        """Add that a slot stays as it is, which is no constraint of its own."""
        return Said(voice.grammar.say("same", self._rng, sentence=said.text.rstrip(".?")), said.act)

    def mention(self, row: Constraint) -> Said:
        return Said(self._say("mention", name=row.holes["value"]), [row.item])

    def act(self, action: ActionSpec, details: Sequence[Constraint]) -> Said:
        deed = self._rng.choice([action.label, *action.phrasings])
        inline = [constraint for constraint in details if constraint.fits("after")]
        tail = " ".join(constraint.say("after", self._rng) for constraint in inline)
        said = Said(
            self._say("action", deed=f"{deed} {tail}"), [{"intent": action.name}, *_items(inline)]
        )
        return sum(
            (self.clause(constraint) for constraint in details if constraint not in inline), said
        )

    def correct(self, constraint: Constraint) -> Said:
        return Said(
            self._say("correct", object=self._part(constraint, "object")), [constraint.item]
        )

    def _question(self, voice: Voice, name: str) -> str:
        it = name or self._say("it")
        checkable = isinstance(voice, ChoiceVoice) or voice.slot.kind == "number"
        if checkable and "check" in voice.grammar and self._rng.random() < 0.3:
            return voice.grammar.say("check", self._rng, it=it, value=voice.sample(self._rng))
        return voice.grammar.say("question", self._rng, it=it)

    def _words(self, voices: Sequence[Voice], last_joint: str) -> str:
        return self._list([voice.grammar.say("word", self._rng) for voice in voices], last_joint)

    def _part(self, constraint: Constraint, *positions: str) -> str:
        """A constraint in the first position that it fits. Every constraint can be a clause."""
        return constraint.say(
            next((p for p in positions if constraint.fits(p)), "clause"), self._rng
        )

    def _list(self, parts: Sequence[str], last_joint: str) -> str:
        text = parts[0]
        for count, part in enumerate(parts[1:], 2):
            joint = last_joint if count == len(parts) else "series"
            text = self._say(joint, first=text, second=part)
        return text


def _requests(voices: Sequence[Voice]) -> Act:
    return [{"intent": "request", "slot": voice.slot.name} for voice in voices]


def _items(constraints: Sequence[Constraint]) -> Act:
    return [constraint.item for constraint in constraints]
