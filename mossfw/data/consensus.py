"""Minimum-risk targets for the policy and the generator.

Greedy decoding of a model trained on many wordings gives short, dull replies, and copies the
agents' slips. So each turn is taught the recorded reply that is true of its database result and
shares the most n-grams with the replies given in like situations. Where acts are labelled, a
situation is the act, and the label stays the policy's target.
"""

import random
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from mossfw.data.derive import Labelled
from mossfw.db.knowledge import Knowledge
from mossfw.dialog.grounding import completed, violation
from mossfw.dialog.templates import COUNT, Template, statements, templates
from mossfw.pipeline.frame import Frame
from mossfw.text.tokens import SENTENCE_ENDS, tokenize

# Longer matches are rarer, so one more of them moves BLEU further.
_ORDER_WEIGHTS = (0.1, 0.5, 1.4, 3.2)
_MOST_CANDIDATES, _TRIED, _SAMPLED_TURNS = 3000, 400, 600
# Each situation is compared with those of this many turns at most, which keeps the work linear.
_MOST_EVIDENCE = 2500
# How far apart a difference in each kind of feature puts two situations.
_DISTANCE = {
    "none": 20.0,
    "told": 2.5,
    "intent": 2.0,
    "count": 1.6,
    "request": 1.5,
    "cue": 1.5,
    "last": 1.0,
    "slot": 0.25,
}
# A situation with less than this much of a recorded turn near it is left to the rule policy.
_ENOUGH_EVIDENCE = 0.01
# Groups that are this much less alike than the nearest are left out of a sum.
_NEGLIGIBLE = 1e-4
_FACTS_IN_AN_OFFER, _LONGEST_ECHO = 2, 5

Features = frozenset[tuple[str, Hashable]]


def _ngrams(tokens: Sequence[str]) -> Iterator[tuple[tuple[str, ...], int]]:
    """Each n-gram with the number of its occurrence, which makes overlap clip as BLEU's does."""
    padded = ["<s>", *tokens, "</s>"]
    seen: dict[tuple[str, ...], int] = {}
    for order in range(1, len(_ORDER_WEIGHTS) + 1):
        for start in range(len(padded) - order + 1):
            gram = tuple(padded[start : start + order])
            seen[gram] = count = seen.get(gram, 0) + 1
            yield gram, count


def _features(frame: Frame) -> Features:
    found = frame.found
    features: set[tuple[str, Hashable]] = {("request", slot) for slot in frame.requests}
    features |= {("intent", intent) for intent in frame.intents - {"request"}}
    features |= {("cue", cue) for cue in frame.knowledge.cues_in(("thanks", "bye"), frame.words)}
    last = {item["intent"] for item in frame.previous.values.get("system_act", ())}
    features |= {("last", intent) for intent in last & {"request", "nooffer", "reqmore"}}
    if found and not found.count:
        features.add(("none", found.changed))
    elif found:
        features |= {("count", n) for n in (1, 3) if found.count > n}
        features |= {("told", flag) for flag in ("told", "changed") if getattr(found, flag)}
    own = frame.state if not found or len(frame.knowledge.tables) == 1 else found.table.slots
    features |= {("slot", slot) for slot in frame.state if slot in own}
    features |= {("slot", (slot,)) for slot in (found.constraints if found else ())}
    return frozenset(features)


def _act(item: Labelled) -> Hashable:
    """The labelled act without its values, or None."""
    act = item.turn.labels.get("system_act")
    return None if act is None else tuple((part["intent"], part.get("slot")) for part in act)


def _table(item: Labelled) -> str | None:
    return item.frame.found.table.name if item.frame.found else None


class _Pool:
    """Candidate replies, and each one's overlap with the replies of each group of turns."""

    def __init__(self, candidates: list[Template], groups: list[list[Labelled]]) -> None:
        self.candidates = candidates
        ids: dict[tuple[tuple[str, ...], int], int] = {}
        grams = [[ids.setdefault(g, len(ids)) for g in _ngrams(c.tokens)] for c in candidates]
        weights = np.array([_ORDER_WEIGHTS[len(gram) - 1] for gram, _ in ids])
        flat = np.concatenate(grams)
        starts = np.cumsum([0, *map(len, grams[:-1])])
        self._overlap = np.empty((len(groups), len(candidates)), np.float32)
        for row, group in enumerate(groups):
            replies = (item.frame.values["response"] for item in group)
            held = [ids[gram] for reply in replies for gram in _ngrams(reply) if gram in ids]
            gains = np.bincount(np.array(held, dtype=int), minlength=len(ids)) * weights
            self._overlap[row] = np.add.reduceat(gains[flat], starts)
        self.sizes = np.array([len(group) for group in groups])
        self._lengths = np.array([len(candidate.tokens) for candidate in candidates])

    def ranked(self, likeness: np.ndarray, token_cost: float) -> list[Template]:
        near = np.flatnonzero(likeness > _NEGLIGIBLE * likeness.max())
        shares = likeness[near] / (likeness[near] @ self.sizes[near])
        costs = token_cost * self._lengths - shares.astype(np.float32) @ self._overlap[near]
        best = np.flatnonzero(costs <= np.partition(costs, cut := min(_TRIED, len(costs)) - 1)[cut])
        return [self.candidates[i] for i in best[costs[best].argsort(kind="stable")].tolist()]


class _Situations:
    """Recorded turns with no labelled act, grouped by their features."""

    def __init__(self, turns: list[Labelled]) -> None:
        if len(turns) > _MOST_EVIDENCE:
            turns = random.Random(0).sample(turns, _MOST_EVIDENCE)
        self.groups: dict[Features, list[Labelled]] = {}
        for item in turns:
            self.groups.setdefault(_features(item.frame), []).append(item)
        named = dict.fromkeys(f for features in self.groups for f in sorted(features, key=repr))
        self._places = {feature: place for place, feature in enumerate(named)}
        self._vectors = np.array([self._vector(features) for features in self.groups])

    def _vector(self, features: Features) -> np.ndarray:
        vector = np.zeros(len(self._places), dtype=np.float32)
        for feature in features & self._places.keys():
            vector[self._places[feature]] = _DISTANCE[feature[0]]
        return vector

    def likeness(self, features: Features) -> np.ndarray:
        """For each group: 1 if it has the same features, and less the more they differ."""
        return np.exp(-np.abs(self._vectors - self._vector(features)).sum(1).astype(float))


class Consensus:
    def __init__(
        self, turns: Sequence[Labelled], knowledge: Knowledge, words: Collection[str]
    ) -> None:
        """A candidate may use no word but `words`."""
        self._knowledge, self._words = knowledge, words
        turns = [
            item
            for item in turns
            if item.recorded
            and {"state", "system_act"} <= item.frame.values.keys()
            and not is_action_turn(item)
        ]
        by_act: dict[Hashable, list[Labelled]] = {}
        by_table: dict[str | None, list[Labelled]] = {}
        for item in turns:
            if (act := _act(item)) is None:
                by_table.setdefault(_table(item), []).append(item)
            else:
                by_act.setdefault(act, []).append(item)
        self._pools = {act: self._pool([group], None) for act, group in by_act.items()}
        self._situations = {table: _Situations(group) for table, group in by_table.items()}
        for table, situations in self._situations.items():
            self._pools[table] = self._pool(list(situations.groups.values()), table)
        self._ranked: dict[Hashable, list[Template]] = {}
        self._token_cost = 1.0
        self._fit_length(random.Random(0).sample(turns, min(len(turns), _SAMPLED_TURNS)))

    def _pool(self, groups: list[list[Labelled]], table: str | None) -> _Pool | None:
        """With a table, the groups are situations in a search of it. Else they are acts."""
        parse = templates(self._knowledge).of_tokens
        usable = dict.fromkeys(
            tuple(reply.tokens)
            for group in groups
            for item in group
            if (reply := item.recorded)
            and reply.exact
            and "response" in item.targets
            and all(t in self._words or (len(t) > 1 and t[0] in "[<") for t in reply.tokens)
        )
        sampled = random.Random(0).sample(list(usable), min(len(usable), _MOST_CANDIDATES))
        parsed = [template for template in map(parse, sampled) if not template.broken]
        if table:
            parsed = [t for t in parsed if not _echoes(t, self._knowledge)]
            # What a reply states is also a candidate without its question, or with the usual one.
            stated = [tokens for template in parsed if (tokens := statements(template))]
            endings = Counter(
                t.tokens[len(statements(t)) :] for t in parsed if _closes(t, self._knowledge)
            )
            for ending in ((), *(ending for ending, _ in endings.most_common(1))):
                parsed += [parse(tokens + ending) for tokens in stated]
            parsed = [t for t in parsed if _keeps_to_the_search(t, table, self._knowledge)]
        candidates = list({template.tokens: template for template in parsed}.values())
        return _Pool(candidates, groups) if candidates else None

    def _fit_length(self, turns: Sequence[Labelled]) -> None:
        """Set a token's cost so that the chosen replies are as long as the recorded ones."""
        for step in (0.5, 0.25, 0.12, 0.06, 0.03, 0.015):
            excess = sum(
                len(completed(template, item.frame)[0].tokens) - len(item.frame.values["response"])
                for item in turns
                if (template := self.reply(item))
            )
            self._token_cost += step if excess > 0 else -step
            self._ranked.clear()

    def reply(self, item: Labelled) -> Template | None:
        """The best recorded reply that is true of this turn, if the dialogs say enough about it."""
        frame, act = item.frame, _act(item)
        if self._knowledge.domain.lacks_its_table:
            return None
        situation = (_table(item), _features(frame)) if act is None else act
        if situation not in self._ranked:
            pool, likeness = self._pools.get(_table(item) if act is None else act), np.ones(1)
            if pool and act is None:
                likeness = self._situations[_table(item)].likeness(_features(frame))
            known = pool is not None and likeness @ pool.sizes >= _ENOUGH_EVIDENCE
            self._ranked[situation] = (
                pool.ranked(likeness, self._token_cost) if pool and known else []
            )
        fitting = (
            t for t in self._ranked[situation] if _serves(t, frame) and not violation(t, frame)
        )
        return next((t for t in fitting if act is not None or _says_whose(t, frame)), None)


def is_action_turn(item: Labelled) -> bool:
    """Whether an action words this turn's reply, so that the agent's own is no model for one."""
    proposal = item.frame.proposal
    return proposal.act is not None and "task" in proposal.fillers and _act(item) is None


def _keeps_to_the_search(template: Template, table: str, knowledge: Knowledge) -> bool:
    """Whether a reply is about one table, and neither offers nor claims an action."""
    if any(slot.table != table for slot in template.told):
        return False
    if template.asked and all(slot.table != table for slot in template.asked):
        return False
    labels = (tokenize(action.label) for action in knowledge.domain.actions)
    verbs = tuple(words[0] for words in labels if words)
    claims = verbs and knowledge.has_cue("status", template.tokens)
    return not (claims or any(token.startswith(verbs) for token in template.tokens))


def _echoes(template: Template, knowledge: Knowledge) -> bool:
    """Whether it opens with a bare answer to a question, which another user will not have asked."""
    opening = list(takewhile(lambda token: token not in SENTENCE_ENDS, template.tokens))
    return len(opening) <= _LONGEST_ECHO and knowledge.has_cue("echo", opening[-1:])


def _says_whose(template: Template, frame: Frame) -> bool:
    """Among several tables, "its phone number" may be any one's, so an answer names its row."""
    answers = frame.requests and frame.found and frame.found.count
    if not (answers and len(frame.knowledge.tables) > 1):
        return True
    return any(slot.kind == "name" for slot in template.told)


def _closes(template: Template, knowledge: Knowledge) -> bool:
    return (
        template.has_question and not template.asked and knowledge.has_cue("more", template.tokens)
    )


def _serves(template: Template, frame: Frame) -> bool:
    """Whether it answers every request, gives no detail unasked, and asks nothing needless."""
    if not frame.found:
        return True
    told = {slot.name for slot in template.told}
    reports = bool(template.cues) or COUNT in template.tokens
    if reports and not told and frame.found.changed and frame.found.constraints:
        return False  # A count or a denial should say what was searched for.
    if not frame.found.count:
        return True
    if told and not (frame.found.changed or frame.requests):
        return False
    offers = any(slot.kind == "name" for slot in template.told)
    if offers and frame.found.changed and len(told) <= _FACTS_IN_AN_OFFER:
        return False
    narrows = template.asked and not offers
    return (
        told.issuperset(frame.requests)
        and all(slot.kind != "text" or slot.name in frame.requests for slot in template.told)
        # "Would you like the details?" invites a yes that names no column.
        and bool(narrows or not template.has_question or _closes(template, frame.knowledge))
    )
