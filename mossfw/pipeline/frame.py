"""One turn in progress: what was said, what the last turn left, and what modules have written."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from datetime import date
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import define, field

from mossfw.db.knowledge import Knowledge
from mossfw.db.table import Selection, Table
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Row
from mossfw.schema.values import State
from mossfw.text.lexicon import Mention
from mossfw.text.tokens import capitalised, tokenize

if TYPE_CHECKING:
    from mossfw.pipeline.declarations import Answer

UNKNOWN, PAD, START, END = "<unk>", "<pad>", "<start>", "<end>"
NEAR, DIGITS, CAPITAL = "<near>", "<digits>", "<capital>"

InputToken = tuple[str, str, str, str]
"""An input token: what copying it gives, the word that it embeds as, and two match features."""

Perform = Callable[[str, dict[str, Any]], dict[str, Any]]
"""Runs the named action on parsed arguments, and returns its `result` and `error`."""


class Context(NamedTuple):
    """All that one turn hands to the next. It is JSON, and its size is bounded."""

    values: Mapping[str, Any] = {}
    reply: list[InputToken] = []  # noqa: RUF012
    text: str = ""
    memory: Mapping[str, Any] = {}


@define
class Found:
    """The query result."""

    table: Table
    constraints: State
    rows: Selection
    count: int
    key: str | None = None
    row: Row | None = None
    """The row to speak of, which `key` finds again."""
    told: bool = False
    """Whether the user has already heard that row's name."""
    changed: bool = False
    """Whether this turn asked for a new search or another row."""
    specific: bool = False
    """Whether it asked for one row (by name, the next, the best), so that a question won't do."""
    named: bool = False
    exhausted: bool = False


class Proposal(NamedTuple):
    """What a rule has the bot say, in place of what the policy would choose. It is not checked."""

    act: Act | None = None
    fillers: Mapping[str, str] = {}
    """Texts for placeholders, such as `[date]` or `<result>`."""
    rows: Sequence[Row] = ()
    """The rows that it speaks of, in order."""
    template: str = ""
    """Its wording, if the language's replies have none for the act."""
    memory: Mapping[str, Any] = {}
    """Entries that hold once it has been said, such as the rows of a list."""
    score: float = 1.0
    """For an aside, the probability that it is what the user asked for."""
    record: Row | None = None
    """What it tells of a record that the user has been granted. No table holds it."""
    used: Collection[str] = ()
    """The message's words that it answers, which the reply then does not call left out."""


class Reply(NamedTuple):
    """What the user is told, once grounding has had its say."""

    text: str
    template: str
    input_tokens: list[InputToken]
    """The reply as the next turn's encoder reads it."""
    act: Act
    entity: Row | None = None
    rows: Sequence[Row] = ()
    """Every row that it speaks of."""
    refused: str | None = None
    """Why the proposed wording was replaced, if it was."""
    memory: Mapping[str, Any] = {}
    """Entries that hold only once the user has read it, which in a replay no one does."""


class Output(NamedTuple):
    """What a rule returns when it has more to give than its field's value."""

    value: Any
    score: float | None = None
    """The probability that the value is right."""
    companions: Mapping[str, Any] = {}
    """The values that go with the field, as `requests` goes with `state`."""
    memory: Mapping[str, Any] = {}
    """Entries for later modules and turns. None removes one."""
    found: Found | None = None
    proposal: Proposal | None = None
    reply: Reply | None = None


_NO_PROPOSAL = Proposal()


@define(slots=False)
class Frame:
    knowledge: Knowledge
    text: str
    previous: Context
    given: Mapping[str, Any] = field(factory=dict)
    """Values that replace what their modules would write: labels, or an operator's correction."""
    perform: Perform | None = None
    """None in a replay, where no action may run."""
    today: date | None = None
    """The day that "tomorrow" counts from, if it is not the real one."""
    payload: bool = False
    """Whether the message was a button's payload, which gives its meaning and has no words."""
    rng: Random | None = None
    """Given in self-play, so that the policy's questions and wordings vary."""
    values: dict[str, Any] = field(factory=dict)
    """Each field as its module wrote it."""
    tokens: dict[str, list[str]] = field(factory=dict)
    """Each field as the network wrote or read it."""
    scores: dict[str, float] = field(factory=dict)
    """The probability of each module's output, by field."""
    seconds: dict[str, float] = field(factory=dict)
    found: Found | None = None
    proposal: Proposal = _NO_PROPOSAL
    reply: Reply | None = None
    plugin_wording: bool = False
    """Whether a plugin's rule wrote the response, which grounding then checks."""
    answers: Sequence["Answer"] = ()
    """The Plan's kinds of answer."""
    user: str | None = None
    """Who is speaking, as the caller vouches."""
    lead: Reply | None = None
    """The answer to a part of the message, which is said before the reply to the rest."""
    left_out: Sequence[str] = ()
    """The parts of the message that nothing answers."""
    is_encoded: bool = True
    """Whether a network may read the reply in the next turn."""
    memory: dict[str, Any] = field(init=False)
    """What rules keep between turns. Replace an entry; never change one in place."""
    previous_state: State = field(init=False)
    words: list[str] = field(init=False)

    def __attrs_post_init__(self) -> None:
        self.memory = dict(self.previous.memory)
        self.previous_state = self.previous.values.get("state", {})
        self.words = tokenize(self.text)

    def write(self, name: str, output: Any) -> None:
        """Take in what a rule returned for its field. A label that is there already stays."""
        if not isinstance(output, Output):
            self.values.setdefault(name, output)
            return
        if (lead := self.lead) and (own := output.reply) and name == "text":
            text, template = f"{lead.text} {output.value}", f"{lead.template} {own.template}"
            both = own._replace(text=text, template=template, act=[*lead.act, *own.act])
            output = output._replace(value=text, reply=both)
        self.values.setdefault(name, output.value)
        if output.companions:
            self.values.update(output.companions)
        if output.score is not None:
            self.scores[name] = output.score
        if output.memory:
            self.memory = updated(self.memory, output.memory)
        if new := output.proposal:
            if self.proposal.fillers or new.act is None:
                kept = self.proposal if new.act is None else new
                new = kept._replace(fillers={**self.proposal.fillers, **new.fillers})
            self.proposal = new
        self.found, self.reply = output.found or self.found, output.reply or self.reply
        if name == "aside" and output.proposal:
            self.set_aside(output.value, output.proposal.score)

    def narrow(self, part: "Frame") -> None:
        """Go on as if the message had been only this part of it, which has been read."""
        self.text, self.words = part.text, part.words
        self.__dict__.pop("_matched", None)
        self.values.update({name: part.values[name] for name in part.values.keys() & self.values})
        self.scores.update(part.scores)

    def set_aside(self, kind: str, score: float) -> None:
        """Take back what the message was read as, now that it has turned out to be of that kind."""
        read = {"user_act": [{"intent": kind}], "state": self.previous_state, "requests": []}
        self.values.update({name: value for name, value in read.items() if name in self.values})
        self.scores = dict.fromkeys(self.scores, 1.0) | {"user_act": score}

    def after(self, memory: Mapping[str, Any], found: Found | None = None) -> "Frame":
        """The frame as it will be once a rule has returned these, for the rule's own next steps."""
        if found is None and all(self.memory.get(name) == memory[name] for name in memory):
            return self
        other = copy(self)
        other.memory, other.found = updated(self.memory, memory), found or self.found
        return other

    def outcome(self) -> Context:
        """What the finished turn hands to the next: its fields, with the reply's act and row."""
        reply = self.reply
        assert reply is not None
        act = [item for item in reply.act if item["intent"] not in ("faq", "ignored")]
        values = self.values | {
            "template": reply.template,
            "system_act": reply.act,
            "entity": reply.entity,
            "entities": list(reply.rows),
            "ignored": self.ignored,
            "handoff": act == [{"intent": "handoff"}],
        }
        if (record := self.proposal.record) is not None and act == self.proposal.act:
            values |= {"entity": record, "entities": [record]}
        return Context(values, reply.input_tokens, reply.text, updated(self.memory, reply.memory))

    @cached_property
    def _matched(self) -> tuple[list[Mention], list[InputToken]]:
        lexicon, words = self.knowledge.lexicon, self.words
        respelled = list(map(lexicon.respell, words))
        mentions = lexicon.find(words, respelled)
        if not self.knowledge.features.marks:
            return mentions, plain(words)
        return mentions, _mark(words, respelled, mentions, capitalised(self.text))

    @property
    def mentions(self) -> list[Mention]:
        """The known values and slot words in the message. They are found when first asked for."""
        return self._matched[0]

    @property
    def input_tokens(self) -> list[InputToken]:
        return self._matched[1]

    @property
    def state(self) -> State:
        return self.values.get("state", {})

    @property
    def requests(self) -> list[str]:
        return self.values.get("requests", [])

    @property
    def intents(self) -> set[str]:
        return {item["intent"] for item in self.values.get("user_act", ())}

    @property
    def ignored(self) -> list[str]:
        """The user's words that were not used."""
        items = self.values.get("user_act", ())
        left = [str(i["value"]) for i in items if i["intent"] == "ignore" and "value" in i]
        if not left:
            return [*self.left_out]
        unused = [text for text in left if not {*tokenize(text)}.issubset(self.proposal.used)]
        return [*unused, *self.left_out]

    @property
    def has_unknown_word(self) -> bool:
        common = self.knowledge.common
        unmarked = (word for _, word, mark, _ in self.input_tokens if mark == PAD) if common else ()
        return any(word.isalpha() and word.isascii() and word not in common for word in unmarked)

    @property
    def is_unclear(self) -> bool:
        """Off topic, garbled or wordless, unless a correction says what it meant."""
        if self.payload:
            return self.intents == {"unclear"}
        if "state" in self.given:
            return False
        for word in self.words:
            if word[0].isalnum():
                return self.intents - {"ignore"} == {"unclear"}
        return True


def updated(memory: Mapping[str, Any], entries: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the memory with the entries put in, and those that are None taken out."""
    merged = {**memory, **entries}
    for name, entry in entries.items():
        if entry is None:
            del merged[name]
    return merged


def plain(tokens: list[str]) -> list[InputToken]:
    return [(token, token, PAD, PAD) for token in tokens]


def value_mark(slot: str) -> str:
    return f"<value:{slot}>"


def word_mark(slot: str) -> str:
    return f"<word:{slot}>"


def _mark(
    tokens: list[str], words: list[str], mentions: list[Mention], capitals: list[int]
) -> list[InputToken]:
    inputs: list[InputToken] = [
        (token, word, DIGITS if token[0].isdigit() else PAD, PAD if word == token else NEAR)
        for token, word in zip(tokens, words, strict=True)
    ]
    for place in capitals:  # They show a name that no table has.
        inputs[place] = (*inputs[place][:3], CAPITAL)
    for start, end, value, slots, exact in reversed(mentions):
        if value:
            second = value_mark(slots[1]) if len(slots) > 1 else PAD if exact else NEAR
            # A synonym keeps its own word, so that dialogs can overrule what it is taken to mean.
            word = value if exact or words[start] == value.partition(" ")[0] else words[start]
            inputs[start:end] = [(value, word, value_mark(slots[0]), second)]
        else:
            # Copying the words for a slot gives the slot.
            second = word_mark(slots[1]) if len(slots) > 1 else PAD
            inputs[start:end] = [
                (token, word, word_mark(slots[0]), second)
                for token, word, _, _ in inputs[start:end]
            ]
            inputs[end - 1] = (f"[{slots[0]}]", *inputs[end - 1][1:])
    return inputs
