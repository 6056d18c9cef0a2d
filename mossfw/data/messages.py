"""The tagger's training examples, from model-written messages with marked roles.

No table is involved. Each word's links are drawn at the rates at which a table would give them,
false ones included, and wishes are swapped between messages so that the context must decide.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

from mossfw.errors import DataError
from mossfw.linking import tagger
from mossfw.linking.amounts import AmountReader, mark_amounts
from mossfw.linking.tagger import INTENTS, ROLES, WISHES
from mossfw.text.language import Language
from mossfw.text.terms import Terms
from mossfw.text.thesaurus import items
from mossfw.text.tokens import fold, split

_MARK = re.compile(r"\[([^][|]+)\|(\w+)\]")
_FREQUENT, _USUAL = 70, 600
_CHATTER = {"greet", "thanks", "ok"}
# The odds of each kind of link, in the order of the tagger's constants.
_LINK_ODDS = {
    "w": (15, 13, 11, 16, 3, 42),
    "name": (15, 3, 42, 4, 33, 3),
    "frequent": (38, 35, 21, 5.5, 0.2, 0.3),
    "other": (50, 28, 15, 5, 0.7, 1.3),
}
_FLAG_ODDS = {"w": 0.06, "not": 0.07, "drop": 0.07, "ask": 0.015, "col": 0.008}

Span = tuple[list[str], str]
"""Tokens as typed, and their role."""


class Marked(NamedTuple):
    intents: list[str]
    spans: list[Span]


class Example(NamedTuple):
    features: list[tuple[int, ...]]
    roles: list[int]
    intents: list[float]


def read_messages(folder: Path) -> list[Marked]:
    messages = []
    for file in sorted(folder.glob("*.txt")):
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1):
            if line and line[0] != "#":
                intents, _, text = line.partition("\t")
                parts = _MARK.split(text)
                spans = [(split(parts[0]), "other")]
                for words, role, rest in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
                    spans += [(split(words), role), (split(rest), "other")]
                marked = Marked(intents.split("+"), [span for span in spans if span[0]])
                if not (
                    marked.spans
                    and {*marked.intents} <= {*INTENTS}
                    and all(r in ROLES for _, r in spans)
                ):
                    raise DataError(
                        f"{file}, line {number}: no text, or an unknown intent or role."
                    )
                messages.append(marked)
    return messages


def frequent_words(messages: Sequence[Marked]) -> list[str]:
    """The words worth an embedding, the commonest first. A wish must be common to be one."""
    counts: Counter[str] = Counter()
    for tokens, role in (span for message in messages for span in message.spans):
        for word in map(fold, tokens):
            counts[word] += 1 if role in WISHES or word[0].isdigit() else 3
    return [word for word, count in counts.most_common() if count >= 6]


class Examples:
    def __init__(
        self, messages: Sequence[Marked], words: Sequence[str], language: Language
    ) -> None:
        self._ids = {word: place for place, word in enumerate(words, 1)}
        self._terms, self._amounts = Terms(language), AmountReader(language)
        attributes = language["thesaurus"]["attributes"].values()
        texts = (part for entry in attributes for part in entry.values() if isinstance(part, str))
        self._about_columns = {
            t for text in texts for item in items(text) for t in self._terms.phrase(item)
        }
        spans = [span for message in messages for span in message.spans]
        self._wishes = [tokens for tokens, role in spans if role == "w"]
        self._names = [tokens for tokens, role in spans if role == "name"]
        self._searches = [message for message in messages if message.intents == ["find"]]
        self._stories = list(_stories(self._searches))
        self._nouns = [tokens for tokens, role in spans if role == "it"]
        self._questions = [m for m in messages if m.intents == ["ask"] and _lacks(m, "name", "nth")]
        self._restarts = [message for message in messages if message.intents == ["restart"]]
        self._chatter = [m for m in messages if {*m.intents} <= _CHATTER and _lacks(m, *ROLES[1:])]

    def varied(self, message: Marked, rng: Random) -> Example:
        """The message with other wishes, perhaps beside another's words, typed another way."""
        message = self._beside_another(message, rng)
        spans = [self._swapped(span, rng) for span in message.spans]
        if rng.random() < 0.3:
            spans = [([token.lower() for token in tokens], role) for tokens, role in spans]
        if rng.random() < 0.2:
            spans = [([t for t in ts if t not in ",.?!"], role) for ts, role in spans]
        elif rng.random() < 0.15 and spans[-1][0][-1:] not in (["."], ["?"], ["!"]):
            spans.append(([rng.choice(".?")], "other"))
        kept = [span for span in spans if span[0]] or message.spans
        return self.example(Marked(message.intents, kept), rng, noise=1)

    def _beside_another(self, message: Marked, rng: Random) -> Marked:
        """People say several things at once: a story, small talk, a second wish or question."""
        draw, intent = rng.random(), message.intents[0]
        joint = (rng.choice(([","], ["."], ["."], [])), "other")
        if intent not in ("find", "ask", "list", "count", "yesno") or draw > 0.34:
            return message
        if draw < 0.09:
            return message._replace(spans=[rng.choice(self._stories), *message.spans])
        if draw < 0.17:
            parts = rng.sample([rng.choice(self._chatter).spans, message.spans], 2)
            return message._replace(spans=[*parts[0], joint, *parts[1]])
        if intent == "find" and draw < 0.18:
            first, second = rng.choice(self._restarts), message
        elif intent in ("find", "ask"):
            others = self._searches if intent == "find" and draw < 0.28 else self._questions
            first, second = message, rng.choice(others)
            joint = rng.choice([joint, joint, (["and"], "other"), ([",", "and"], "other")])
        else:
            return message
        return Marked([*first.intents, *second.intents], [*first.spans, joint, *second.spans])

    def _swapped(self, span: Span, rng: Random) -> Span:
        _, role = span
        if role == "it" and rng.random() < 0.3:
            return rng.choice(self._nouns), role
        if role in ("w", "not", "name") and rng.random() < 0.35:
            return rng.choice(self._names if role == "name" else self._wishes), role
        return span

    def example(self, message: Marked, rng: Random, noise: float = 0) -> Example:
        typed = [token for tokens, _ in message.spans for token in tokens]
        roles = [role for tokens, role in message.spans for _ in tokens]
        words = list(map(fold, typed))
        wordy = rng.random()  # A table without descriptions has few words to match by chance.
        links: list[int] = []
        kinds: list[int] = []
        paired: list[bool] = []
        for tokens, role in message.spans:
            own = _link("name" if role == "name" else "w", rng) if role in WISHES else None
            several = sum(bool(self._terms.term(fold(token))) for token in tokens) > 1
            together = several and (own or 0) > tagger.IN_PROSE and rng.random() < 0.85
            for word in map(fold, tokens):
                term = self._terms.term(word)
                paired.append(together and bool(term))
                chance = "frequent" if 0 < self._ids.get(word, 0) <= _FREQUENT else "other"
                link = _link(chance, rng) if rng.random() < 1.5 * wordy else tagger.UNLINKED
                # An off-topic message may well hold a value, as "how do I learn Spanish" does.
                stray = message.intents == ["out"] and not 0 < self._ids.get(word, 0) <= _USUAL
                if rng.random() < (0.25 if role == "eq" else 0.15 * stray):
                    link = tagger.IS_VALUE
                links.append(
                    0 if not term else own if own is not None and rng.random() < 0.88 else link
                )
                kinds.append(self._kind(term, role, rng))
        for left, right in pairwise(
            place for place, link in enumerate(links) if link > tagger.IN_PROSE
        ):
            if right - left < 3 and rng.random() < (
                0.2 if {roles[left], roles[right]} <= {*WISHES, "eq"} else 0.06
            ):
                paired[left] = paired[right] = True
        mark_amounts(kinds, self._amounts.find(words))
        ids = [
            0 if rng.random() < noise * self._forgetting(word, role) else self._ids.get(word, 0)
            for word, role in zip(words, roles, strict=True)
        ]
        return Example(
            tagger.features(typed, ids, tagger.Clues(links, kinds, paired)),
            list(map(ROLES.index, roles)),
            [float(intent in message.intents) for intent in INTENTS],
        )

    def _forgetting(self, word: str, role: str) -> float:
        """How often to hide a word. A rare one stands in for the words that are not known."""
        rarity = 0.4 * self._ids.get(word, 0) / len(self._ids)
        return 0.02 + rarity + 0.15 * (role in ("w", "name", "not"))

    def _kind(self, term: str, role: str, rng: Random) -> int:
        if not term:
            return tagger.PLAIN
        if rng.random() < (0.7 if role == "it" else 0.02 if role == "w" else 0.003):
            return tagger.NOUN
        listed = term in self._about_columns
        if rng.random() < _FLAG_ODDS.get(role, 0.001) * (3 if listed else 1):
            return tagger.FLAG_WORD
        if role in ("ask", "col", "best", "drop"):
            odds = 0.85 if listed else 0.15 if role == "drop" else 0.5
        else:
            odds = 0.3 if listed else 0.04 if role in WISHES else 0.005
        return tagger.COLUMN_WORD if rng.random() < odds else tagger.PLAIN


def _lacks(message: Marked, *roles: str) -> bool:
    return all(role not in roles for _, role in message.spans)


def _link(kind: str, rng: Random) -> int:
    return rng.choices(range(6), _LINK_ODDS[kind])[0]


def _stories(messages: Collection[Marked]) -> Iterator[Span]:
    """Opening sentences with nothing in them but background."""
    for message in messages:
        tokens, role = message.spans[0]
        ends = [place for place, token in enumerate(tokens) if token in ".!," and place > 3]
        if role == "other" and ends:
            yield tokens[: ends[-1] + 1], role
