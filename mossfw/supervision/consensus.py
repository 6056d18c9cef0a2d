"""Minimum-risk targets for the policy and the generator.

Greedy decoding of a model trained on many wordings gives short, dull replies, and copies the
agents' slips. So each turn is taught the recorded reply that is true of its database result and
shares the most n-grams with the replies given in like situations. Where acts are labelled, a
situation is the act, and the label stays the policy's target.
"""

import random
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence

import numpy as np

from mossfw.corpus.knowledge import Knowledge
from mossfw.pipeline.frame import Frame
from mossfw.runtime.grounding import objection
from mossfw.runtime.templates import Template, templates
from mossfw.supervision.derive import Labelled

# BLEU's slope in the matches of each order, at usual precisions, and the price of one more token.
_ORDER_WEIGHTS = (0.45, 0.8, 1.3, 2.0)
_TOKEN_COST = 0.5
_MOST_CANDIDATES, _TRIED = 3000, 300
# How far apart a difference in each kind of feature puts two situations.
_DISTANCE = {"none": 20.0, "request": 3.0, "intent": 1.5, "told": 1.5, "count": 1.2, "slot": 0.6}
_ENOUGH_EVIDENCE = 1.5

Features = frozenset[tuple[str, Hashable]]


def _ngrams(tokens: Sequence[str]) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each n-gram with the number of its occurrence, which makes overlap clip as BLEU's does."""
    padded = ["<s>", *tokens, "</s>"]
    seen: Counter[tuple[str, ...]] = Counter()
    for order in range(1, len(_ORDER_WEIGHTS) + 1):
        for start in range(len(padded) - order + 1):
            gram = tuple(padded[start : start + order])
            seen[gram] += 1
            yield gram, seen[gram]


def _features(frame: Frame) -> Features:
    found = frame.found
    features: set[tuple[str, Hashable]] = {("request", slot) for slot in frame.requests}
    features |= {("intent", intent) for intent in frame.intents - {"request"}}
    if found and not found.count:
        features.add(("none", found.changed))
    elif found:
        features |= {("count", n) for n in (1, 3) if found.count > n}
        features |= {("told", flag) for flag in ("told", "changed") if getattr(found, flag)}
    features |= {("slot", slot) for slot in frame.state}
    features |= {("slot", (slot,)) for slot in (found.constraints if found else ())}
    return frozenset(features)


class _Pool:
    """Candidate replies, and each one's overlap with the replies of each group of turns."""

    def __init__(self, candidates: list[Template], groups: list[list[list[str]]]) -> None:
        self.candidates = candidates
        ids: dict[tuple[tuple[str, ...], int], int] = {}
        grams = [[ids.setdefault(g, len(ids)) for g in _ngrams(c.tokens)] for c in candidates]
        weights = np.array([_ORDER_WEIGHTS[len(gram) - 1] for gram, _ in ids])
        flat = np.concatenate(grams)
        starts = np.cumsum([0, *map(len, grams[:-1])])
        self.overlap = np.empty((len(groups), len(candidates)), dtype=np.float32)
        for row, replies in enumerate(groups):
            held = [ids[gram] for reply in replies for gram in _ngrams(reply) if gram in ids]
            gains = np.bincount(np.array(held, dtype=int), minlength=len(ids)) * weights
            self.overlap[row] = np.add.reduceat(gains[flat], starts)
        self.sizes = np.array([len(replies) for replies in groups])
        self.lengths = np.array([len(candidate.tokens) for candidate in candidates])

    def ranked(self, likeness: np.ndarray) -> list[Template]:
        gains = likeness @ self.overlap / (likeness @ self.sizes) - _TOKEN_COST * self.lengths
        return [self.candidates[i] for i in np.argsort(-gains, kind="stable")[:_TRIED]]


class Consensus:
    def __init__(
        self, turns: Sequence[Labelled], knowledge: Knowledge, words: Collection[str]
    ) -> None:
        self._parser, self._words = templates(knowledge), words
        self._by_act: dict[Hashable, list[Labelled]] = {}
        by_situation: dict[Features, list[Labelled]] = {}
        for item in turns:
            if item.recorded and "state" in item.frame.values:
                if "system_act" in item.turn.labels:
                    self._by_act.setdefault(_act_key(item), []).append(item)
                else:
                    by_situation.setdefault(_features(item.frame), []).append(item)
        self._pool = self._make_pool(list(by_situation.values()))
        self._names = {
            f: i
            for i, f in enumerate(
                dict.fromkeys(f for s in by_situation for f in sorted(s, key=repr))
            )
        }
        self._situations = np.array([self._vector(situation) for situation in by_situation])
        self._ranked: dict[Hashable, list[Template]] = {}

    def _vector(self, features: Features) -> np.ndarray:
        vector = np.zeros(len(self._names), dtype=np.float32)
        for feature in features & self._names.keys():
            vector[self._names[feature]] = _DISTANCE[feature[0]]
        return vector

    def _make_pool(self, groups: list[list[Labelled]]) -> _Pool | None:
        replies = [[item.recorded for item in group if item.recorded] for group in groups]
        usable = list(
            dict.fromkeys(
                tuple(reply.tokens)
                for group in replies
                for reply in group
                if reply.exact
                and all(t in self._words or len(t) > 1 and t[0] in "[<" for t in reply.tokens)
            )
        )
        if len(usable) > _MOST_CANDIDATES:
            usable = random.Random(0).sample(usable, _MOST_CANDIDATES)
        parsed = [self._parser.of_tokens(tokens) for tokens in usable]
        candidates = [template for template in parsed if not template.broken]
        if not candidates:
            return None
        return _Pool(candidates, [[reply.tokens for reply in group] for group in replies])

    def reply(self, item: Labelled) -> Template | None:
        """The best recorded reply that is true of this turn, if the dialogs say enough about it."""
        by_act = "system_act" in item.turn.labels and _act_key(item) in self._by_act
        situation = _act_key(item) if by_act else _features(item.frame)
        if situation not in self._ranked:
            self._ranked[situation] = self._rank_act(item) if by_act else self._rank(item.frame)
        frame = item.frame
        return next(
            (t for t in self._ranked[situation] if _complete(t, frame) and not objection(t, frame)),
            None,
        )

    def _rank_act(self, item: Labelled) -> list[Template]:
        pool = self._make_pool([self._by_act[_act_key(item)]])
        return pool.ranked(np.ones(1)) if pool else []

    def _rank(self, frame: Frame) -> list[Template]:
        if self._pool is None:
            return []
        features = _features(frame)
        distance = np.abs(self._situations - self._vector(features)).sum(1)
        likeness = np.exp(-distance.astype(float))
        return (
            self._pool.ranked(likeness)
            if likeness @ self._pool.sizes >= _ENOUGH_EVIDENCE / 10
            else []
        )


def _complete(template: Template, frame: Frame) -> bool:
    """It answers every request, and tells no ask-only column unasked."""
    if not frame.found or not frame.found.count:
        return True
    told = {slot.name for slot in template.told}
    return told.issuperset(frame.requests) and all(
        slot.kind != "text" or slot.name in frame.requests for slot in template.told
    )


def _act_key(item: Labelled) -> Hashable:
    return tuple((part["intent"], part.get("slot")) for part in item.turn.labels["system_act"])
