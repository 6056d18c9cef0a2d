"""Replies with placeholders: what a template claims, whatever row it is filled from."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise, takewhile
from typing import NamedTuple

from attrs import frozen

from mossfw.db.knowledge import Knowledge
from mossfw.pipeline.codecs.units import unit_sizes
from mossfw.pipeline.frame import PAD, word_mark
from mossfw.schema.domain import Slot
from mossfw.text.tokens import SENTENCE_ENDS, join, tokenize

COUNT = "<count>"
FILLED = (COUNT, "<result>", "<error>", "<said>", "<unit>")
"""The built-in placeholders that stand for no slot. A rule's proposal may fill any `<name>`."""
_CUES = ("none", "only", "several", "bye")


@frozen
class Outline:
    """As much of a template as it takes to fill it."""

    parts: tuple[str, ...]
    """Text and placeholders by turns."""
    told: tuple[Slot, ...]
    """Slots that stand for one value."""
    listed: Mapping[str, int]
    """Slots that a question repeats to list options, and how often."""

    @property
    def text(self) -> str:
        return "".join(self.parts)


@frozen
class Template(Outline):
    tokens: tuple[str, ...]
    marks: tuple[str, ...]
    """For each token, the mark of the slot that it is a word for."""
    asked: tuple[Slot, ...]
    """Slots that a question asks about."""
    spoken: tuple[Slot, ...]
    """Slots that a statement names in words."""
    cues: frozenset[str]
    has_question: bool
    literal: bool
    """Whether it states a number or value in its own words, which no table vouches for."""
    broken: bool


class _Sentence(NamedTuple):
    """What one sentence adds to the fields of a `Template`."""

    marks: list[str]
    told: list[Slot]
    listed: dict[str, int]
    asked: list[Slot]
    spoken: list[Slot]
    cues: list[str]
    literal: bool
    broken: bool


class Templates:
    """Parses each distinct template once, and each sentence: a new reply is mostly old ones."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._slots = knowledge.domain.slot_by_token
        holders = [*self._slots, *FILLED]
        self._moments = {t for t, slot in self._slots.items() if slot.kind in ("time", "date")}
        self._holders = frozenset(holders)
        self._splitter = re.compile(rf"({'|'.join(map(re.escape, holders))}|<\w+>)")
        self.is_fluent = lru_cache(maxsize=4096)(self._is_fluent)
        self.outline = lru_cache(maxsize=4096)(self._outline)
        self.of_text = lru_cache(maxsize=4096)(self._of_text)
        self.of_tokens = lru_cache(maxsize=4096)(self._of_tokens)
        self._sentence = lru_cache(maxsize=4096)(self._read_sentence)
        self._tokens = lru_cache(maxsize=4096)(tokenize)
        self._was_taught = lru_cache(maxsize=4096)(self._is_taught)

    def _is_fluent(self, tokens: tuple[str, ...]) -> bool:
        return not self._knowledge.attested or all(map(self._was_taught, _sentences(tokens)))

    def _is_taught(self, sentence: tuple[str, ...]) -> bool:
        return self._knowledge.attested.issuperset(trigrams(sentence))

    def _outline(self, text: str) -> Outline:
        """For a wording that is trusted, so that what it claims need not be worked out."""
        parts = tuple(self._splitter.split(text))
        holders = [holder for holder in parts[1::2] if holder in self._slots]
        if len({*holders}) < len(holders):
            return self.of_text(text)
        return Outline(parts, tuple(map(self._slots.__getitem__, holders)), {})

    def _of_text(self, text: str) -> Template:
        parts = tuple(self._splitter.split(text))
        tokens = list(self._tokens(parts[0]))
        for holder, part in zip(parts[1::2], parts[2::2], strict=True):
            tokens += (holder, *self._tokens(part))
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
                fixed.get(token) or self._knowledge.forms.get(token, token) for token in sentence
            )
            words += [first[:1].upper() + first[1:], *rest]
        return self._analyse(tuple(self._splitter.split(join(words))), tokens)

    def _analyse(self, parts: tuple[str, ...], tokens: tuple[str, ...]) -> Template:
        read = [self._sentence(sentence) for sentence in _sentences(tokens)]
        marks, told, listed, asked, spoken, cues, literal, broken = (
            zip(*read, strict=True) if read else [()] * len(_Sentence._fields)
        )
        return Template(
            parts,
            _distinct(told),
            {name: count for own in listed for name, count in own.items()},
            tokens,
            tuple(chain(*marks)),
            _distinct(asked),
            _distinct(spoken),
            frozenset(chain(*cues)),
            "?" in tokens,
            any(literal),
            not tokens or any(broken),
        )

    def _read_sentence(self, tokens: tuple[str, ...]) -> _Sentence:
        knowledge, question = self._knowledge, tokens[-1] == "?"
        told: list[Slot] = []
        asked: list[Slot] = []
        spoken: list[Slot] = []
        listed: dict[str, int] = {}
        literal = broken = False
        for token in dict.fromkeys(tokens):
            if slot := self._slots.get(token):
                count = tokens.count(token)
                if count > 1 and question and slot.kind == "choice":
                    listed[slot.name] = count
                    asked.append(slot)
                else:
                    told.append(slot)
                    broken |= count > 1
            elif token[0].isdigit() or knowledge.number_words.get(token, 0) > 1:
                literal = True
            elif token[0] in "<>[]" and token not in self._holders:
                broken = True
        if not self._moments.isdisjoint(tokens):
            broken |= any(map(self._is_misfit, tokens, tokens[1:]))
        mentions = knowledge.lexicon.find(tokens, tuple(map(knowledge.lexicon.respell, tokens)))
        marks = [PAD] * len(tokens)
        for start, end, value, names, _ in mentions:
            named = [knowledge.domain.slot[name] for name in names]
            if value:
                # A row called "Ask" does not make the verb a fact.
                literal |= named[0].kind != "name" or end - start > 1
                continue
            marks[start:end] = [word_mark(names[0])] * (end - start)
            if not any(slot.token in tokens for slot in named):
                (asked if question else spoken).extend(named)
        cues = [] if question else knowledge.cues_in(_CUES, tokens)
        return _Sentence(marks, told, listed, asked, spoken, cues, literal, broken)

    def _is_misfit(self, token: str, following: str) -> bool:
        """Whether a time or a date is given as a sum or a quantity: "[leaves] pounds"."""
        if token not in self._moments:
            return False
        return len(following) > 2 and bool(unit_sizes([following], self._knowledge.language))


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


def statements(template: Template) -> tuple[str, ...]:
    """The template's tokens without its closing questions. "How about [name]?" is an offer."""
    sentences = _sentences(template.tokens)
    names = {slot.token for slot in template.told if slot.kind == "name"}
    while sentences and sentences[-1][-1] == "?" and names.isdisjoint(sentences[-1]):
        sentences.pop()
    return tuple(token for sentence in sentences for token in sentence)


def counted_by(template: Template) -> tuple[str, ...]:
    """The tokens that say what `<count>` counts: those after it, up to a comma or a stop."""
    after = template.tokens[template.tokens.index(COUNT) :] if COUNT in template.tokens else ()
    return tuple(takewhile(lambda token: token not in (",", ":", *SENTENCE_ENDS), after))


def _distinct(lists: Sequence[list[Slot]]) -> tuple[Slot, ...]:
    return tuple({slot.name: slot for slots in lists for slot in slots}.values())


def _sentences(tokens: tuple[str, ...]) -> list[tuple[str, ...]]:
    ends = [place for place, token in enumerate(tokens, 1) if token in SENTENCE_ENDS]
    return [tokens[start:end] for start, end in pairwise([0, *ends, len(tokens)]) if start < end]
