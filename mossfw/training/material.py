"""Prepares everything that a training run reads: knowledge, lessons and vocabulary."""

import hashlib
import json
import random
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import evolve, frozen

from mossfw.data.consensus import Consensus
from mossfw.data.derive import RAW, own_labels
from mossfw.data.lessons import (
    Lesson,
    label,
    teach_no_private_replies,
    teach_no_replies,
    teach_replies,
)
from mossfw.data.logs import is_unlabelled, with_states
from mossfw.data.privacy import Privacy
from mossfw.data.recombine import recombine
from mossfw.data.selfplay import Conventions, self_play
from mossfw.data.simulation.columns import enrich, has_phrases
from mossfw.data.synonyms import overrule_synonyms
from mossfw.data.words import count_words, learnable_words, spellings
from mossfw.db.knowledge import Knowledge, index_tables
from mossfw.dialog.templates import templates
from mossfw.errors import DataError
from mossfw.inference.reader import Reader
from mossfw.inference.vocabulary import Vocabulary
from mossfw.pipeline.plan import Plan
from mossfw.schema.dialog import Corpus, Dialog, DialogTurn, assign_splits
from mossfw.text.language import Language
from mossfw.training.recipe import Recipe
from mossfw.training.tokens import build_vocabulary

# Self-play supplies what the real dialogs leave short of this, and a minimum for each slot.
_TURNS_WANTED, _PLAYED_A_SLOT, _FEWEST_PLAYED = 42_000, 2_000, (9_000, 18_000)
_REAL_TURN_WORTH = 20
_RECOMBINED_TURNS = 4_000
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
    privacy: Privacy | None
    """None if the dialogs are public, or none is recorded."""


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
    # Which words are ordinary is not known until self-play is done, so knowledge is built again.
    knowledge = Knowledge(domain, language, tables, recipe.reading)
    if overruled := overrule_synonyms(real, knowledge):
        domain, language = overruled
        knowledge = Knowledge(domain, language, tables, recipe.reading)
    played, played_dev = _played(knowledge, real, dev, recipe, seed)
    if not real and not played and not patch:
        raise DataError(
            "There is nothing to learn from: no training dialogs, and self-play needs a table or "
            "an action, a language with a phrase bank, and the default preset. Give --data."
        )
    recorded = {"real": real, "patch": list(patch), "dev": dev}
    record = _record(recorded, played, corpus, recipe)
    if "states from the table" in record["steps"]:
        ordinary = learnable_words([], played, knowledge, recipe.vocabulary, None)
        spelled = Knowledge(domain, language, tables, recipe.reading, dict.fromkeys(ordinary))
        tracked = iter(with_states([*real, *patch, *dev], spelled))
        recorded = {name: [next(tracked) for _ in group] for name, group in recorded.items()}
    learned = recorded["real"] + recorded["patch"]
    privacy = Privacy(learned, domain, language, tables) if learned and not domain.public else None
    words = learnable_words(learned, played, knowledge, recipe.vocabulary, privacy)
    withheld = privacy.withheld.keys() - words if privacy else set()
    kept = [word for word in (base.words if base else ()) if word not in withheld]
    common = dict.fromkeys([*kept, *words])
    knowledge = Knowledge(domain, language, tables, recipe.reading, common)
    worded = [*(map(privacy.masked, learned) if privacy else learned), *played[:300]]
    spelling = spellings((turn.response or "" for d in worded for turn in d.turns), knowledge)
    templates(knowledge).spelling = spelling
    lessons = _lessons(
        recorded, {"played": played, "played_dev": played_dev}, knowledge, reader, recipe, privacy
    )
    # Only in a plain search over one table does a turn mean the same wherever it stands.
    searches = (len(tables) == 1 or domain.lacks_its_table) and not domain.actions
    if recipe.recombine and searches:
        mixed = label(
            recombine(lessons["real"], _RECOMBINED_TURNS, seed), knowledge, reader, {}, ()
        )
        teach_no_replies(mixed)
        lessons["played"] += mixed
        record["steps"] += ["recombined turns"] * bool(mixed)
    taught = (lessons["real"], lessons["patch"], lessons["played"])
    _check_responses(lesson for group in taught for lesson in group)
    vocabulary = build_vocabulary(*taught, knowledge, reader, spelling, base, privacy)
    tuning = lessons["dev"] + lessons["played_dev"]
    return Material(knowledge, reader, vocabulary, *taught, tuning, record, privacy)


def _lessons(
    recorded: dict[str, list[Dialog]],
    played: dict[str, list[Dialog]],
    knowledge: Knowledge,
    reader: Reader,
    recipe: Recipe,
    privacy: Privacy | None,
) -> dict[str, list[Lesson]]:
    derivers = {
        step.writes: derive
        for step in reader.plan.decoders
        if (derive := step.declaration().derive)
    }
    own = own_labels(recorded["real"])
    lessons = {
        name: label(group, knowledge, reader, derivers, () if name in played else own)
        for name, group in (recorded | played).items()
    }
    if privacy:
        for lesson in (lesson for name in recorded for lesson in lessons[name]):
            privacy.mark_replies(lesson.dialog, lesson.turns)
    consensus = None
    if recipe.consensus:
        turns = (item for lesson in lessons["real"] + lessons["patch"] for item in lesson.turns)
        public = knowledge.domain.public
        sayable = count_words(recorded["real"], private=False) if public else knowledge.common
        consensus = Consensus([i for i in turns if "response" not in i.taught], knowledge, sayable)
    for name, group in lessons.items():
        if name in played and "system_act" in own:
            teach_no_replies(group)
        else:
            teach_replies(group, consensus, simulated=name in played)
            teach_no_private_replies(group)
    return lessons


def _record(
    recorded: dict[str, list[Dialog]], played: list[Dialog], corpus: Corpus, recipe: Recipe
) -> dict[str, Any]:
    dialogs = [dialog for group in recorded.values() for dialog in group]
    logs = bool(corpus.tables) and any(map(is_unlabelled, dialogs))
    steps = {
        "derived acts": True,
        "states from the table": recipe.derive_states and logs,
        "consensus replies": recipe.consensus and dialogs,
        "self-play": played,
        "value swaps": recipe.value_swap,
        "word dropout": recipe.word_dropout,
        "act noise": recipe.act_noise,
    }
    raw = sum(RAW in dialog.turns[0].labels for dialog in dialogs)
    return {
        "steps": [name for name, used in steps.items() if used],
        "dialogs": {n: len(group) for n, group in recorded.items()}
        | {"raw": raw, "self_play": len(played)},
        "dialogs_sha256": _digest([dialog.to_dict() for dialog in dialogs]),
        "tables_sha256": _digest(corpus.tables),
    }


def _played(
    knowledge: Knowledge, real: list[Dialog], dev: list[Dialog], recipe: Recipe, seed: int
) -> tuple[list[Dialog], list[Dialog]]:
    """Self-play for training, and for tuning if there are too few real dialogs to tune on."""
    domain = knowledge.domain
    searches = domain.tables or domain.actions or any(slot.open for slot in domain.slots)
    able = has_phrases(knowledge.language) and any(slot.searchable for slot in domain.slots)
    if not (recipe.self_play and searches and able):
        return [], []
    conventions = Conventions.of(real)
    shortfall = _TURNS_WANTED - _REAL_TURN_WORTH * sum(len(dialog.turns) for dialog in real)
    by_slots = _PLAYED_A_SLOT * sum(slot.searchable for slot in domain.slots)
    fewest = min(max(by_slots, _FEWEST_PLAYED[0]), _FEWEST_PLAYED[1])
    turns = recipe.self_play_turns or max(shortfall, fewest)
    dev_turns = min(turns, _PLAYED_DEV_TURNS) if len(dev) < _ENOUGH_DEV_DIALOGS else 0
    played = self_play(knowledge, turns, seed, conventions)
    return played, self_play(knowledge, dev_turns, seed + 1_000_003, conventions)


def _check_responses(lessons: Iterable[Lesson]) -> None:
    if not any("response" in item.frame.values for lesson in lessons for item in lesson.turns):
        raise DataError("No training dialog has a response, so there is no reply to learn.")


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
