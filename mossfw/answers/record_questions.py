"""Which of a record's columns a message asks for."""

import re
from typing import Any, NamedTuple

from mossfw.db.knowledge import Knowledge
from mossfw.dialog.credentials import credentials
from mossfw.schema.domain import Slot
from mossfw.sheets.headers import header_words
from mossfw.text.terms import Terms

_BY_HEADER = "column:"


class Asked(NamedTuple):
    names: list[str]
    """Kinds of question, and columns that were named outright."""
    unused: list[str]
    """The words that neither ask for something nor are idle."""


class Questions:
    def __init__(self, knowledge: Knowledge, table: str) -> None:
        reader = credentials(knowledge, table)
        self._spec = spec = reader.records.spec
        self._term = Terms({"linking": {"stemmer": "english"}}).term
        self._idle = reader.lists["idle"] | {*reader.nouns, spec.plural}
        self._slight = reader.lists["idle"] | {spec.noun}
        marks = {
            "{noun}": f"(?:{'|'.join(map(re.escape, reader.nouns))})",
            "{exact}": re.escape(spec.noun),
            "{plural}": re.escape(spec.plural),
        }
        self._says = {
            name: re.compile(re.sub(r"\{[a-z]+\}", lambda m: marks[m[0]], text.replace("\n", "")))
            for name, text in reader.rules["says"].items()
        }
        self._kinds: dict[str, dict[str, Any]] = {q["name"]: q for q in reader.rules["questions"]}
        self._patterns = {
            n: re.compile(q["says"].replace("\n", "")) for n, q in self._kinds.items()
        }
        self._headers = {
            slot.column: {" ".join(header_words(text)) for text in (slot.column, slot.label)}
            for slot in spec.columns
            if slot.column != spec.key
        }
        self._taught = [
            (terms, slot.column)
            for slot in spec.columns
            for text in (*slot.questions, *slot.words[1:])
            if (terms := self._telling(header_words(text)))
        ]
        self._called = [
            (terms, slot.column)
            for slot in spec.columns
            for text in (slot.label, slot.column)
            if slot.column != spec.key and (terms := self._telling(header_words(text)))
        ]
        # `ship_to` is an address, so it is no answer to "when did it ship?".
        kinds = self._kinds.keys() - {"everything", "when"}
        claimed = {slot.column for name in kinds for slot in self.columns(name)}
        self._unclaimed = [c for c in self._called if len(c[0]) == 1 and c[1] not in claimed]

    def _telling(self, words: list[str]) -> frozenset[str]:
        return frozenset(self._term(word) for word in words if word not in self._slight)

    def says(self, name: str, words: list[str]) -> bool:
        """Whether the words fit the language's pattern of that name."""
        return self._says[name].search(" ".join(words)) is not None

    def read(self, words: list[str]) -> Asked:
        """The owner's words go first, then a header of several words, then the kinds of question,
        and last a header's single word: "shipping" alone may be many things."""
        names: list[str] = []
        words = self._take(self._taught, words, names)
        words = self._take([c for c in self._called if len(c[0]) > 1], words, names)
        text, lacking = " ".join(words), list[str]()
        for name, pattern in self._patterns.items():
            if (left := pattern.sub(" ", text)) != text:
                (names if self.columns(name) else lacking).append(name)
                text = " ".join(left.split())
        before = len(names)
        parts = [(frozenset([term]), column) for terms, column in self._called for term in terms]
        left_over = self._take(self._called, text.split(), names)
        if not names and not lacking:
            left_over = self._take(parts, left_over, names)
        elif not names:  # The table may call it otherwise than the kind of question expects.
            self._take(self._unclaimed, words, names)
        if len(names) == before or before:
            names += lacking
        if "whereabouts" in names and not {"where", "where's", "wheres"}.intersection(words):
            names = [name for name in names if name != "whereabouts"] or names
        return Asked(names, [w for w in left_over if w[0].isalnum() and w not in self._idle])

    def _take(
        self, phrases: list[tuple[frozenset[str], str]], words: list[str], names: list[str]
    ) -> list[str]:
        """Add the columns of the longest phrases that the words hold. Returns the other words."""
        terms = [self._term(word) if word != self._spec.noun else "" for word in words]
        held = [(phrase, column) for phrase, column in phrases if phrase.issubset(terms)]
        best = [(phrase, c) for phrase, c in held if not any(phrase < other for other, _ in held)]
        names += dict.fromkeys(_BY_HEADER + column for _, column in best)
        used = {term for phrase, _ in best for term in phrase}
        kept = [word for word, term in zip(words, terms, strict=True) if term not in used]
        return [w for w in kept if not (best and w in ("when", "where", "who", "many", "much"))]

    def columns(self, name: str) -> list[Slot]:
        """The columns that answer a kind of question, those that are withheld included."""
        if name.startswith(_BY_HEADER):
            return [s for s in self._spec.columns if s.column == name.removeprefix(_BY_HEADER)]
        if name == "whereabouts":
            return self.added(name)
        for pattern in self._kinds.get(name, {}).get("columns", ()):
            fits = re.compile(pattern).search
            if found := [header for header, ways in self._headers.items() if any(map(fits, ways))]:
                return list(map(self._spec.column, found))
        return []

    def added(self, name: str) -> list[Slot]:
        """The columns that go with the answer."""
        kind = self._kinds.get(name, {})
        others = [] if self.columns("status") else kind.get("otherwise", [])
        others = [*others, *kind.get("then", ())]
        return [slot for other in others for slot in self.columns(other)]

    def label(self, name: str) -> str:
        return self._kinds.get(name, {}).get("label", name.removeprefix(_BY_HEADER))


def questions(knowledge: Knowledge, table: str) -> Questions:
    if (Questions, table) not in knowledge.memo:
        knowledge.memo[Questions, table] = Questions(knowledge, table)
    return knowledge.memo[Questions, table]
