"""Prepares everything that a training run reads: knowledge, lessons and vocabulary."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Sequence
from typing import Any

from attrs import evolve, frozen

from mossfw.corpus.dialog import Corpus, Dialog, DialogTurn, assign_splits
from mossfw.corpus.knowledge import Knowledge, index_tables
from mossfw.errors import DataError
from mossfw.pipeline.plan import Plan
from mossfw.runtime.templates import templates
from mossfw.runtime.vocabulary import Vocabulary
from mossfw.runtime.walker import Reader
from mossfw.simulation.columns import enrich, has_phrases
from mossfw.supervision.consensus import Consensus
from mossfw.supervision.derive import RAW
from mossfw.supervision.lessons import Lesson, label, teach_no_replies, teach_replies
from mossfw.supervision.logs import is_unlabelled, with_states
from mossfw.supervision.selfplay import self_play
from mossfw.supervision.synonyms import overrule_synonyms
from mossfw.supervision.words import count_words, learnable_words, spellings
from mossfw.text.language import Language
from mossfw.training.recipe import Recipe
from mossfw.training.tokens import build_vocabulary

# Self-play supplies what the real dialogs leave short of the first figure, and at least the second.
_TURNS_WANTED, _FEWEST_PLAYED = 24_000, 9_000
_REAL_TURN_WORTH = 10
_PLAYED_DEV_TURNS = 600
_ENOUGH_DEV_DIALOGS = 20


@frozen
class Material:
    knowledge: Knowledge
    reader: Reader
    vocabulary: Vocabulary
    real: list[Lesson]
    patch: list[Lesson]
    """The dialogs that are new to a model being patched."""
    simulated: list[Lesson]
    dev: list[Lesson]
    record: dict[str, Any]
    """For the manifest."""


def take_fraction(dialogs: Sequence[Dialog], fraction: float, rest: str, seed: int) -> list[Dialog]:
    """Keep the labels of a share of the training dialogs. The rest go, or stay as raw text."""
    dialogs = assign_splits(dialogs)
    training = [index for index, dialog in enumerate(dialogs) if dialog.split == "train"]
    random.Random(seed).shuffle(training)
    others = set(training[max(1, round(fraction * len(training))) :])
    return [
        evolve(
            dialog, turns=tuple(DialogTurn(t.user, t.response, {RAW: True}) for t in dialog.turns)
        )
        if index in others
        else dialog
        for index, dialog in enumerate(dialogs)
        if rest == "raw" or index not in others
    ]


def prepare(
    corpus: Corpus,
    language: Language,
    plan: Plan,
    recipe: Recipe,
    seed: int,
    patch: Sequence[Dialog] = (),
    base: Vocabulary | None = None,
) -> Material:
    assert corpus.domain is not None
    domain = enrich(corpus.domain, language)
    reader, tables = Reader(plan), index_tables(domain, corpus.tables)
    real = [dialog for dialog in corpus.dialogs if dialog.split == "train" and dialog.turns]
    dev = [dialog for dialog in corpus.dialogs if dialog.split == "dev" and dialog.turns]
    first = Knowledge(domain, language, tables, recipe.reading)
    domain, language = overrule_synonyms(real, first)
    first = Knowledge(domain, language, tables, recipe.reading)
    played, played_dev = _played(first, real, dev, recipe, seed)
    if not real and not played and not patch:
        raise DataError(
            "There is nothing to learn from: no training dialogs, and self-play needs a table or an "
            "action, a language with a phrase bank, and the default preset. Give dialogs with --data."
        )
    words = learnable_words([*real, *patch], played, first, recipe.vocabulary)
    words = list(dict.fromkeys([*(base.words if base else ()), *words]))
    knowledge = Knowledge(domain, language, tables, recipe.reading, dict.fromkeys(words))
    spelling = spellings(t.response or "" for d in (*real, *patch, *played[:300]) for t in d.turns)
    templates(knowledge).spelling = spelling
    steps = ["derived acts"]
    groups = [real, list(patch), dev]
    if recipe.derive_states and tables and any(is_unlabelled(d) for group in groups for d in group):
        ordinary = {w for w, n in count_words(played, private=False).items() if n > 1}
        known = iter(with_states([*real, *patch, *dev], knowledge, ordinary))
        groups = [[next(known) for _ in group] for group in groups]
        steps.append("states derived by matching the table")
    derivers = {
        step.writes: derive
        for step in plan.decoders
        if step.package != "mossfw" and (derive := step.declaration().derive)
    }
    lessons = [label(group, knowledge, reader, derivers) for group in (*groups, played, played_dev)]
    _check_labels(lessons[0] + lessons[1] + lessons[3], plan)
    consensus = None
    if recipe.consensus:
        turns = [item for lesson in lessons[0] + lessons[1] for item in lesson.turns]
        sayable = count_words(real, private=False) if domain.public else knowledge.common
        consensus = Consensus(turns, knowledge, sayable)
        steps.append("consensus replies")
    for index, group in enumerate(lessons):
        if index >= len(groups) and _mostly_labelled(real, "system_act"):
            teach_no_replies(group)
        else:
            teach_replies(group, consensus, simulated=index >= len(groups))
    steps += ["self-play"] * bool(played)
    steps += [name for name in ("value_swap", "word_dropout", "act_noise") if getattr(recipe, name)]
    vocabulary = build_vocabulary(
        lessons[0], lessons[1], lessons[3], knowledge, reader, spelling, base
    )
    sizes = Counter(real=len(real), patch=len(patch), self_play=len(played), dev=len(dev))
    record = {
        "steps": steps,
        "dialogs": dict(sizes) | {"raw": sum(RAW in d.turns[0].labels for d in real)},
        "dialogs_sha256": _digest([dialog.to_dict() for dialog in (*real, *patch, *dev)]),
        "tables_sha256": _digest(corpus.tables),
    }
    return Material(
        knowledge, reader, vocabulary, *lessons[:2], lessons[3], lessons[2] + lessons[4], record
    )


def _played(
    knowledge: Knowledge, real: list[Dialog], dev: list[Dialog], recipe: Recipe, seed: int
) -> tuple[list[Dialog], list[Dialog]]:
    """Self-play for training, and for tuning if there are too few real dialogs to tune on."""
    domain = knowledge.domain
    searches = domain.tables or domain.actions or any(slot.open for slot in domain.slots)
    able = has_phrases(knowledge.language) and any(slot.searchable for slot in domain.slots)
    if not (recipe.self_play and searches and able):
        return [], []
    changes = not _mostly_labelled(real, "user_act")
    shortfall = _TURNS_WANTED - _REAL_TURN_WORTH * sum(len(dialog.turns) for dialog in real)
    turns = recipe.self_play_turns or max(shortfall, _FEWEST_PLAYED)
    dev_turns = min(turns, _PLAYED_DEV_TURNS) if len(dev) < _ENOUGH_DEV_DIALOGS else 0
    return self_play(knowledge, turns, seed, changes), self_play(
        knowledge, dev_turns, seed + 1_000_003, changes
    )


def _mostly_labelled(dialogs: list[Dialog], field: str) -> bool:
    """Whether the corpus has its own conventions for an act, which self-play must not blur."""
    return 2 * sum(field in dialog.turns[0].labels for dialog in dialogs) > max(len(dialogs), 50)


def _check_labels(lessons: list[Lesson], plan: Plan) -> None:
    if not any(s.writes in i.frame.values for s in plan.decoders for x in lessons for i in x.turns):
        raise DataError(
            "The training dialogs have no responses and no labels for any chosen module."
        )


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
