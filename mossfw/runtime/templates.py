"""Replies with placeholders: what a template claims, whatever row it is filled from."""

import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache

from attrs import frozen

from mossfw.corpus.domain import Slot
from mossfw.corpus.knowledge import Knowledge
from mossfw.pipeline.frame import PAD, word_mark
from mossfw.text.lexicon import Mention
from mossfw.text.tokens import SENTENCE_ENDS, join, tokenize

COUNT = "<count>"
_CUES = ("none", "only", "several", "bye")


@frozen
class Template:
    parts: tuple[str, ...]
    """Text and placeholders by turns."""
    tokens: tuple[str, ...]
    marks: tuple[str, ...]
    """For each token, the mark of the slot that it is a word for."""
    told: tuple[Slot, ...]
    """Slots that stand for one value."""
    listed: Mapping[str, int]
    """Slots that a question repeats to list options, and how often."""
    asked: tuple[Slot, ...]
    """Slots that a question asks about."""
    spoken: tuple[Slot, ...]
    """Slots that a statement names in words."""
    cues: frozenset[str]
    has_question: bool
    literal: bool
    """Whether it states a number or value in its own words, which no table vouches for."""
    broken: bool

    @property
    def text(self) -> str:
        return "".join(self.parts)


class Templates:
    """Parses each distinct template once."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._slots = knowledge.domain.slot_by_token
        holders = [*self._slots, COUNT, "<result>", "<error>"]
        self._holders = frozenset(holders)
        self._splitter = re.compile(f"({'|'.join(map(re.escape, holders))})")
        self.spelling: Mapping[str, str] = {}
        """How words are written where that is not lower case."""
        self.attested: Collection[int] = ()
        """The trigrams of the replies that the network was taught."""
        self.is_fluent = lru_cache(maxsize=4096)(self._is_fluent)
        self.of_text = lru_cache(maxsize=4096)(self._of_text)
        self.of_tokens = lru_cache(maxsize=4096)(self._of_tokens)

    def _is_fluent(self, tokens: tuple[str, ...]) -> bool:
        return not self.attested or all(trigram in self.attested for trigram in trigrams(tokens))

    def _of_text(self, text: str) -> Template:
        parts = tuple(self._splitter.split(text))
        tokens = [
            t for part in parts for t in ([part] if part in self._holders else tokenize(part))
        ]
        return self._analyse(parts, tuple(tokens))

    def _of_tokens(self, tokens: tuple[str, ...]) -> Template:
        """Case and punctuate what the network wrote."""
        rules = self._knowledge.language.get("spelling", {})
        fixed = rules.get("words", {})
        if tokens and (tokens[-1][-1].isalnum() or tokens[-1] in self._holders):
            last = _sentences(tokens)[-1]
            asks = self._knowledge.has_cue("question", last[:2])
            tokens = (*tokens, "?" if asks else rules.get("stop", "."))
        words = []
        for sentence in _sentences(tokens):
            first, *rest = (
                fixed.get(token) or self.spelling.get(token, token) for token in sentence
            )
            words += [first[:1].upper() + first[1:], *rest]
        return self._analyse(tuple(self._splitter.split(join(words))), tokens)

    def _analyse(self, parts: tuple[str, ...], tokens: tuple[str, ...]) -> Template:
        knowledge, slots = self._knowledge, self._knowledge.domain.slot
        told: list[Slot] = []
        asked: list[Slot] = []
        spoken: list[Slot] = []
        listed: dict[str, int] = {}
        statements: list[str] = []
        marks: list[str] = []
        literal = any(t[0].isdigit() or knowledge.number_words.get(t, 0) > 1 for t in tokens)
        broken = not tokens or any(_is_stray(t) for t in tokens if t not in self._holders)
        for sentence in _sentences(tokens):
            question = sentence[-1] == "?"
            statements += [] if question else sentence
            counts = Counter(token for token in sentence if token in self._slots)
            for token, count in counts.items():
                slot = self._slots[token]
                if count > 1 and question and slot.kind == "choice":
                    listed[slot.name] = count
                    asked.append(slot)
                else:
                    told.append(slot)
                    broken |= count > 1
            words = [knowledge.lexicon.respell(token) for token in sentence]
            mentions = knowledge.lexicon.find(sentence, words)
            marks += word_marks(len(sentence), mentions)
            for mention in mentions:
                named = [slots[name] for name in mention.slots]
                if mention.value:
                    # A row called "Ask" does not make the verb a fact.
                    literal |= named[0].kind != "name" or mention.end - mention.start > 1
                elif not any(slot.token in counts for slot in named):
                    (asked if question else spoken).extend(named)
        return Template(
            parts,
            tokens,
            tuple(marks),
            _distinct(told),
            listed,
            _distinct(asked),
            _distinct(spoken),
            frozenset(cue for cue in _CUES if knowledge.has_cue(cue, statements)),
            "?" in tokens,
            literal,
            broken,
        )


def templates(knowledge: Knowledge) -> Templates:
    if Templates not in knowledge.memo:
        knowledge.memo[Templates] = Templates(knowledge)
    return knowledge.memo[Templates]


def trigrams(tokens: Sequence[str]) -> Iterator[int]:
    """As checksums, so that storing them stores no text. Each sentence stands alone."""
    for sentence in _sentences(tuple(tokens)):
        padded = ["", *sentence, ""]
        for start in range(len(sentence)):
            yield zlib.crc32(" ".join(padded[start : start + 3]).encode(errors="replace"))


def word_marks(length: int, mentions: list[Mention]) -> list[str]:
    marks = [PAD] * length
    for start, end, value, slots, _ in mentions:
        if not value:
            marks[start:end] = [word_mark(slots[0])] * (end - start)
    return marks


def statements(template: Template) -> tuple[str, ...]:
    """The template's tokens without its closing questions. "How about [name]?" is an offer."""
    sentences = _sentences(template.tokens)
    names = {slot.token for slot in template.told if slot.kind == "name"}
    while sentences and sentences[-1][-1] == "?" and names.isdisjoint(sentences[-1]):
        sentences.pop()
    return tuple(token for sentence in sentences for token in sentence)


def _distinct(slots: list[Slot]) -> tuple[Slot, ...]:
    return tuple({slot.name: slot for slot in slots}.values())


def _is_stray(token: str) -> bool:
    return token[0] in "<>[]"


def _sentences(tokens: tuple[str, ...]) -> list[list[str]]:
    sentences: list[list[str]] = [[]]
    for token in tokens:
        sentences[-1].append(token)
        if token in SENTENCE_ENDS:
            sentences.append([])
    return [sentence for sentence in sentences if sentence]
