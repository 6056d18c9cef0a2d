"""One turn in progress: what was said, what the last turn left, and what modules have written."""

from collections.abc import Callable, Mapping
from datetime import date
from typing import Any, NamedTuple

from attrs import define, field

from mossfw.db.knowledge import Knowledge
from mossfw.db.table import Table
from mossfw.schema.dialog import Act
from mossfw.schema.domain import Row
from mossfw.schema.values import State
from mossfw.text.lexicon import Mention
from mossfw.text.tokens import tokenize

UNKNOWN, PAD, START, END = "<unk>", "<pad>", "<start>", "<end>"
NEAR, DIGITS = "<near>", "<digits>"

Piece = tuple[str, str, str, str]
"""One encoder position: the token that copying it gives, the word it embeds as, and two marks."""

Perform = Callable[[str, dict[str, Any]], dict[str, Any]]
"""Runs the named action on parsed arguments, and returns its `result` and `error`."""


class Context(NamedTuple):
    """All that one turn hands to the next. It is JSON, and its size is bounded."""

    values: Mapping[str, Any] = {}
    reply: list[Piece] = []  # noqa: RUF012
    text: str = ""
    memory: Mapping[str, Any] = {}


@define
class Found:
    """The database result."""

    table: Table
    constraints: State
    rows: int
    """The matching rows as a bit set."""
    count: int
    position: int | None = None
    """The row to speak of."""
    told: bool = False
    """Whether the user has already heard that row's name."""
    changed: bool = False
    """Whether this turn asked for a new search or another row."""
    specific: bool = False
    """Whether it asked for one row (by name, the next, the best), so that a question won't do."""
    named: bool = False
    exhausted: bool = False

    @property
    def row(self) -> Row | None:
        return None if self.position is None else self.table.rows[self.position]


@define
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
    values: dict[str, Any] = field(factory=dict)
    tokens: dict[str, list[str]] = field(factory=dict)
    """Each field as the network wrote or read it."""
    scores: dict[str, float] = field(factory=dict)
    """The probability of each decoder's output, by field."""
    seconds: dict[str, float] = field(factory=dict)
    found: Found | None = None
    directive: Act | None = None
    """An act that a rule imposes on the reply."""
    fillers: dict[str, str] = field(factory=dict)
    """Texts that a rule supplies for the directive's placeholders."""
    memory: dict[str, Any] = field(init=False)
    """What rules keep between turns. Replace an entry; never change one in place."""
    previous_state: State = field(init=False)
    words: list[str] = field(init=False)
    mentions: list[Mention] = field(init=False)
    pieces: list[Piece] = field(init=False)

    def __attrs_post_init__(self) -> None:
        self.memory = dict(self.previous.memory)
        self.previous_state = self.previous.values.get("state", {})
        self.words = tokenize(self.text)
        lexicon = self.knowledge.lexicon
        respelled = list(map(lexicon.respell, self.words))
        self.mentions = lexicon.find(self.words, respelled)
        marked = self.knowledge.reading.marks
        self.pieces = _mark(self.words, respelled, self.mentions) if marked else plain(self.words)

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
    def has_unknown_word(self) -> bool:
        common = self.knowledge.common
        unmarked = (word for _, word, mark, _ in self.pieces if mark == PAD)
        return bool(common) and any(
            w.isalpha() and w.isascii() and w not in common for w in unmarked
        )

    @property
    def is_unclear(self) -> bool:
        """Off topic, garbled or wordless, unless a correction says what it meant."""
        if self.payload:
            return self.intents == {"unclear"}
        if "state" in self.given:
            return False
        for word in self.words:
            if word[0].isalnum():
                return self.intents == {"unclear"}
        return True


def plain(tokens: list[str]) -> list[Piece]:
    return [(token, token, PAD, PAD) for token in tokens]


def value_mark(slot: str) -> str:
    return f"<value:{slot}>"


def word_mark(slot: str) -> str:
    return f"<word:{slot}>"


def _mark(tokens: list[str], words: list[str], mentions: list[Mention]) -> list[Piece]:
    pieces: list[Piece] = [
        (token, word, DIGITS if token[0].isdigit() else PAD, PAD if word == token else NEAR)
        for token, word in zip(tokens, words, strict=True)
    ]
    for start, end, value, slots, exact in reversed(mentions):
        if value:
            second = value_mark(slots[1]) if len(slots) > 1 else PAD if exact else NEAR
            # A synonym keeps its own word, so that dialogs can overrule what it is taken to mean.
            word = value if exact or words[start] == value.partition(" ")[0] else words[start]
            pieces[start:end] = [(value, word, value_mark(slots[0]), second)]
        else:
            # Copying the words for a slot gives the slot.
            second = word_mark(slots[1]) if len(slots) > 1 else PAD
            pieces[start:end] = [
                (token, word, word_mark(slots[0]), second)
                for token, word, _, _ in pieces[start:end]
            ]
            pieces[end - 1] = (f"[{slots[0]}]", *pieces[end - 1][1:])
    return pieces
