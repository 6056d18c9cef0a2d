"""What a run learns from, and the named steps that make it out of a corpus."""

import hashlib
import json
import random
from collections.abc import Callable
from functools import partial
from typing import Any

from attrs import asdict, define, evolve, field

from mossfw.data import targets
from mossfw.data.consensus import Consensus
from mossfw.data.derive import RAW, label_dialog, own_labels
from mossfw.data.forms import with_forms, with_spelling
from mossfw.data.logs import is_unlabelled, with_states
from mossfw.data.privacy import Privacy
from mossfw.data.recombine import recombine
from mossfw.data.selfplay import Conventions, self_play
from mossfw.data.simulation.columns import has_phrases
from mossfw.data.targets import REPLY_FIELDS, LabelledDialog, turns_of
from mossfw.data.teaching import with_corrections, with_lead_words
from mossfw.data.words import count_words, learnable_words, overrule_synonyms, spellings
from mossfw.db.knowledge import Knowledge
from mossfw.errors import DataError
from mossfw.inference.executor import Executor
from mossfw.inference.vocabulary import SPECIAL, Vocabulary
from mossfw.pipeline.binding import action_packages
from mossfw.pipeline.loaded import Pipeline
from mossfw.runtime.replay import replay
from mossfw.runtime.stored import Manifest, Stored
from mossfw.schema.dialog import Corpus, Dialog, assign_splits
from mossfw.training.recipe import Recipe
from mossfw.training.tokens import build_vocabulary

RECORDED, PLAYED = ("real", "patch", "dev"), ("played", "played_dev")
KEPT_OF_THE_REST = {"drop": None, "raw": set[str](), "acts": {"user_act", "system_act"}}
"""The labels that dialogs outside a fraction keep. With None, the dialogs go."""
# Self-play supplies what the real dialogs leave short of this, and a minimum for each slot.
_TURNS_WANTED, _PLAYED_A_SLOT, _FEWEST_PLAYED = 42_000, 2_000, (9_000, 18_000)
_REAL_TURN_WORTH = 20
_RECOMBINED_TURNS = 4_000
_TURNS_THAT_TAKE_TIME = 10_000
_UNDERSTANDING = ("user_act", "state", "requests")
_PLAYED_DEV_TURNS, _ENOUGH_DEV_DIALOGS = 600, 20


@define
class Dataset:
    knowledge: Knowledge
    pipeline: Pipeline
    recipe: Recipe
    seed: int
    dialogs: dict[str, list[Dialog]]
    """By the names in RECORDED and PLAYED. `patch` holds those that are new to a patched run."""
    featurizer_files: dict[str, bytes]
    base: Stored | None
    """The run that is patched."""
    faq_files: dict[str, bytes] = field(factory=dict)
    labelled: dict[str, list[LabelledDialog]] = field(factory=dict)
    privacy: Privacy | None = None
    """None if the dialogs are public, or none is recorded."""
    vocabulary: Vocabulary = field(factory=lambda: Vocabulary(list(SPECIAL), [], {}, {}))

    def learns(self, *fields: str) -> bool:
        return any(step.writes in fields for step in self.pipeline.plan.decoders)

    def of(self, *groups: str) -> list[LabelledDialog]:
        return [dialog for group in groups for dialog in self.labelled[group]]


def take_fraction(corpus: Corpus, fraction: float, rest: str, seed: int) -> Corpus:
    """Keep the labels of a share of the training dialogs. `rest` is one of `KEPT_OF_THE_REST`."""
    kept = dict(enumerate(assign_splits(corpus.dialogs)))
    training = [index for index, dialog in kept.items() if dialog.split == "train"]
    if (needed := KEPT_OF_THE_REST[rest]) and needed.isdisjoint(own_labels(kept.values())):
        raise DataError("These dialogs have no labelled acts to keep. Keep the rest raw instead.")
    random.Random(seed).shuffle(training)
    for index in training[max(1, round(fraction * len(training))) :]:
        if (names := KEPT_OF_THE_REST[rest]) is None:
            del kept[index]
            continue
        turns = (
            evolve(turn, labels={RAW: True} | {n: turn.labels[n] for n in names & {*turn.labels}})
            for turn in kept[index].turns
        )
        kept[index] = evolve(kept[index], turns=tuple(turns))
    return evolve(corpus, dialogs=tuple(kept.values()))


def _overrule_synonyms(data: Dataset) -> bool:
    if overruled := overrule_synonyms(data.dialogs["real"], data.knowledge):
        data.knowledge = Knowledge(*overruled, data.knowledge.tables, data.knowledge.features)
    return bool(overruled)


def _learn_forms(data: Dataset) -> bool:
    """English has its suffixes and synonyms in its language file, and Chinese has no endings."""
    knowledge, domain, real = data.knowledge, data.knowledge.domain, data.dialogs["real"]
    if domain.language in ("en", "zh") or not (data.recipe.marks and data.learns("state") and real):
        return False
    withheld = () if domain.public else _privacy(real, knowledge).withheld
    learned = with_forms(real, knowledge, lambda word: word not in withheld)
    knowledge = Knowledge(learned, knowledge.language, knowledge.tables, knowledge.features)
    language = with_spelling(real, knowledge)
    data.knowledge = Knowledge(learned, language, knowledge.tables, knowledge.features)
    return True


def _privacy(dialogs: list[Dialog], knowledge: Knowledge) -> Privacy:
    return Privacy(dialogs, knowledge.domain, knowledge.language, knowledge.tables)


def _teach_the_linker(data: Dataset) -> bool:
    knowledge, real = data.knowledge, data.dialogs["real"]
    labelled = [d for d in real if not is_unlabelled(d)] + data.dialogs["patch"]
    if not (real or labelled) or all(step.name != "linker" for step in data.pipeline.plan.steps):
        return False
    domain, language = with_lead_words(real, knowledge), with_corrections(labelled, knowledge)
    data.knowledge = Knowledge(domain, language, knowledge.tables, knowledge.features)
    return True


def _self_play(data: Dataset) -> bool:
    """Dialogs for training, and for tuning if there are too few real ones to tune on."""
    knowledge, domain, dialogs = data.knowledge, data.knowledge.domain, data.dialogs
    searches = domain.tables or domain.actions or any(slot.open for slot in domain.slots)
    slots, real, seed = sum(slot.searchable for slot in domain.slots), dialogs["real"], data.seed
    if data.recipe.self_play and searches and slots and has_phrases(knowledge.language):
        shortfall = _TURNS_WANTED - _REAL_TURN_WORTH * sum(len(d.turns) for d in real)
        fewest = min(max(_PLAYED_A_SLOT * slots, _FEWEST_PLAYED[0]), _FEWEST_PLAYED[1])
        turns = data.recipe.self_play_turns or max(shortfall, fewest)
        tuned = min(turns, _PLAYED_DEV_TURNS) if len(dialogs["dev"]) < _ENOUGH_DEV_DIALOGS else 0
        play = partial(self_play, knowledge, data.pipeline, conventions=Conventions.of(real))
        dialogs |= {"played": play(turns, seed), "played_dev": play(tuned, seed + 1_000_003)}
    if not (real or dialogs["played"] or dialogs["patch"]):
        raise DataError(
            "There is nothing to learn from: no training dialogs, and self-play needs a table or "
            "an action, a language with a phrase bank, and the default preset. Give --data."
        )
    return bool(dialogs["played"])


def _ruled(dialog: Dialog, knowledge: Knowledge, pipeline: Pipeline) -> Dialog:
    """The dialog, labelled with what the plan's rules understand of it."""
    (frames,) = replay(Executor(pipeline), knowledge, [dialog])
    said = ({n: f.values[n] for n in _UNDERSTANDING if n in f.values} for f in frames)
    turns = (evolve(turn, labels=labels) for turn, labels in zip(dialog.turns, said, strict=True))
    return evolve(dialog, turns=tuple(turns))


def _guess_states(data: Dataset) -> bool:
    """States for unlabelled logs, by keyword. Where a rule tracks the state, it gives them."""
    recorded = [dialog for group in RECORDED for dialog in data.dialogs[group]]
    is_ruled = "state" in data.pipeline.rules
    wanted = is_ruled or (data.recipe.derive_states and data.knowledge.tables)
    if not (wanted and any(map(is_unlabelled, recorded))):
        return False
    words = learnable_words([], data.dialogs["played"], data.knowledge, data.recipe.vocabulary)
    knowledge = data.knowledge.with_words(dict.fromkeys(words))
    ruled = (_ruled(d, knowledge, data.pipeline) if is_unlabelled(d) else d for d in recorded)
    tracked = ruled if is_ruled else iter(with_states(recorded, knowledge))
    data.dialogs |= {group: [next(tracked) for _ in data.dialogs[group]] for group in RECORDED}
    return True


def _learn_words(data: Dataset) -> bool:
    """The ordinary words and their spellings, by which all later steps read text."""
    knowledge, domain, played = data.knowledge, data.knowledge.domain, data.dialogs["played"]
    learned = data.dialogs["real"] + data.dialogs["patch"]
    if learned and not domain.public:
        data.privacy = _privacy(learned, knowledge)
    words = learnable_words(learned, played, knowledge, data.recipe.vocabulary, data.privacy)
    withheld = data.privacy.withheld.keys() - words if data.privacy else set()
    old = [w for w in data.base.vocabulary.words if w not in withheld] if data.base else []
    worded = [*(map(data.privacy.masked, learned) if data.privacy else learned), *played[:300]]
    replies = (turn.response or "" for dialog in worded for turn in dialog.turns)
    forms = spellings(replies, knowledge) if data.learns("response") else {}
    data.knowledge = knowledge.with_words(dict.fromkeys([*old, *words]), forms)
    return True


def _labelled(data: Dataset, dialogs: list[Dialog], recorded: bool) -> list[LabelledDialog]:
    """The dialogs with every label that can be derived. Each label starts as its field's target."""
    decoders = data.pipeline.plan.decoders
    derivers = {step.writes: derive for step in decoders if (derive := step.declaration().derive)}
    own = own_labels(data.dialogs["real"]) if recorded else ()
    labelled = [
        LabelledDialog(dialog, label_dialog(dialog, data.knowledge, data.pipeline, derivers, own))
        for dialog in dialogs
    ]
    fields = {"response", *(step.writes for step in decoders)}
    for item in turns_of(labelled):
        item.targets = {name: value for name, value in item.frame.values.items() if name in fields}
    return labelled


def _derive_labels(data: Dataset) -> bool:
    data.labelled = {n: _labelled(data, group, n in RECORDED) for n, group in data.dialogs.items()}
    taught = turns_of(data.of("real", "patch", "played"))
    if data.learns("response") and not any("response" in item.targets for item in taught):
        raise DataError("No training dialog has a response, so there is no reply to learn.")
    return not {"user_act", "system_act"} <= own_labels(data.dialogs["real"])


def _drop_contradicted(data: Dataset) -> bool:
    turns = list(filter(targets.is_contradicted, turns_of(data.of(*RECORDED))))
    for item in turns:
        targets.untarget(item, ("user_act", "state"))
    return bool(turns)


def _drop_private_replies(data: Dataset) -> bool:
    if not (data.privacy and data.learns(*REPLY_FIELDS)):
        return False
    for dialog, turns in data.of(*RECORDED):
        for item in data.privacy.private_replies(dialog, turns):
            targets.untarget(item, ["response"])
    return True


def _teach_corrections(data: Dataset) -> bool:
    turns = list(turns_of(dialog for dialog in data.of(*RECORDED) if dialog.is_correction))
    for item in turns:
        targets.target_correction(item)
    return bool(turns)


def _limit_replies(data: Dataset) -> bool:
    """Replies are soon learned, and cost the most. Past `reply_turns`, dialogs teach the rest."""
    if not (data.recipe.reply_turns and data.learns(*REPLY_FIELDS)):
        return False
    real, left = data.labelled["real"], data.recipe.reply_turns
    for dialog in random.Random(data.seed).sample(real, len(real)):
        if left <= 0 and not dialog.is_correction:
            for item in dialog.turns:
                targets.untarget(item)
                item.recorded = None
        left -= len(dialog.turns)
    return left < 0


def _choose_replies(data: Dataset) -> bool:
    """Real turns keep their own replies if consensus is off. Played ones always get new ones."""
    if not data.learns(*REPLY_FIELDS):
        return False
    knowledge, real, consensus = data.knowledge, data.dialogs["real"], None
    if data.recipe.consensus:
        sayable = count_words(real, private=False) if knowledge.domain.public else knowledge.common
        evidence = [item for item in turns_of(data.of("real", "patch")) if item.targets]
        consensus = Consensus(evidence, knowledge, sayable)
        for item in turns_of(d for d in data.of(*RECORDED) if not d.is_correction):
            targets.target_reply(item, consensus, simulated=False)
    has_own_acts = "system_act" in own_labels(real)
    for item in turns_of(data.of(*PLAYED)):
        if has_own_acts:  # The rule policy's acts would clash with them.
            targets.untarget(item)
        else:
            targets.target_reply(item, consensus, simulated=True)
    return bool(consensus and data.of(*RECORDED))


def _recombine(data: Dataset) -> bool:
    """Only in a plain search over one table does a turn mean the same wherever it stands."""
    domain = data.knowledge.domain
    searches = (len(domain.tables) == 1 or domain.lacks_its_table) and not domain.actions
    if not (data.recipe.recombine and searches and data.learns("state")):
        return False
    mixed = _labelled(data, recombine(data.of("real"), _RECOMBINED_TURNS, data.seed), False)
    for item in turns_of(mixed):
        targets.untarget(item)
    data.labelled["played"] += mixed
    return bool(mixed)


def _build_vocabulary(data: Dataset) -> bool:
    base = data.base.vocabulary if data.base else None
    groups = (data.labelled["real"], data.labelled["patch"], data.labelled["played"])
    data.vocabulary = build_vocabulary(*groups, data.knowledge, data.pipeline, base, data.privacy)
    return True


STEPS: dict[str, Callable[[Dataset], bool]] = {
    "synonyms from labels": _overrule_synonyms,
    "words for the linker": _teach_the_linker,
    "forms from labels": _learn_forms,
    "self-play": _self_play,
    "states from the table": _guess_states,
    "ordinary words": _learn_words,
    "derived acts": _derive_labels,
    "contradicted states": _drop_contradicted,
    "private replies": _drop_private_replies,
    "corrections": _teach_corrections,
    "fewer replies": _limit_replies,
    "consensus replies": _choose_replies,
    "recombined turns": _recombine,
    "vocabulary": _build_vocabulary,
}
"""In order. Each changes the dataset, and returns whether it applied."""


def prepare(data: Dataset, progress: Callable[[str], None] = lambda line: None) -> Stored:
    """Run the steps, and return the model but for its weights. With no decoder, two steps run."""
    plan, recorded = data.pipeline.plan, [d for group in RECORDED for d in data.dialogs[group]]
    names, steps = list(STEPS)[: None if plan.decoders else 2], []
    is_slow = sum(len(dialog.turns) for dialog in recorded) > _TURNS_THAT_TAKE_TIME
    for number, name in enumerate(names, 1):
        if is_slow:
            progress(f"Preparing {number:>2}/{len(names)}  {name}")
        steps += [name] * STEPS[name](data)
    domain, tables, recipe = data.knowledge.domain, data.knowledge.tables, data.recipe
    raw = sum(RAW in dialog.turns[0].labels for dialog in recorded)
    record = {
        "steps": steps,
        "dialogs": {group: len(data.dialogs[group]) for group in RECORDED}
        | {"raw": raw, "self_play": len(data.dialogs["played"])},
        "dialogs_sha256": _digest([dialog.to_dict() for dialog in recorded]),
        "tables_sha256": _digest({name: table.rows for name, table in tables.items()}),
    }
    # The more that the decoders must tell apart, the wider they all are.
    hidden = recipe.hidden or (64 if sum(map(len, data.vocabulary.outputs.values())) < 800 else 96)
    rows = {spec.name: tables[spec.name].rows for spec in domain.tables if not spec.url}
    packages = action_packages(domain, rows)
    manifest = Manifest(
        "run",
        plan,
        recipe.features,
        asdict(evolve(recipe, hidden=hidden)),
        data.seed,
        record,
        requires=sorted({*plan.requires, *packages.values()}),
        action_packages=packages,
    )
    language = data.knowledge.language
    files = data.featurizer_files, data.faq_files
    return Stored(manifest, domain, language, data.vocabulary, rows, *files)


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
