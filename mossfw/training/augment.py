"""Augmentation, applied afresh to each batch's ids. It knows slots by their match features."""

import numpy as np

from mossfw.db.knowledge import Knowledge
from mossfw.inference.vocabulary import PAD_ID, UNKNOWN_ID, Vocabulary, segment
from mossfw.model.network import Batch
from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.frame import CAPITAL, value_mark
from mossfw.training.recipe import Recipe

_WORD, _MARK, _SECOND, _SEGMENT = range(4)
_INPUTS = ("tokens", "features", "parts")
_FRESH = -1000
# A slot with more values than this is taken to meet new ones.
_FEW_VALUES = 8
_DROP_FACTORS = (0.5, 12)
"""How many times `word_dropout` the commonest and the rarest word are dropped at."""
_LOWER_CASE = 0.2
"""The share of turns that lose their capitals."""


class Augmenter:
    def __init__(self, recipe: Recipe, knowledge: Knowledge, vocabulary: Vocabulary) -> None:
        rates = (recipe.value_swap, recipe.word_dropout, recipe.act_noise)
        steps = (self._swap_values, self._drop_words, self._garble_summary)
        self._steps = [(step, rate) for step, rate in zip(steps, rates, strict=True) if rate]
        index = vocabulary.index
        self._acts = index.get(segment("system_act"), -1)
        # With no table to search, the state records where the dialog is, which the text shows too.
        tracks_place = not (knowledge.tables or knowledge.domain.lacks_its_table)
        self._places = index.get(segment("state"), -1) if tracks_place else -1
        self._capital = index[CAPITAL]
        self._drop_factors = np.zeros(len(index))
        ids = [index[word] for word in vocabulary.words]
        self._drop_factors[ids] = np.linspace(*_DROP_FACTORS, len(ids))
        self._values: dict[int, tuple[list[int], bool, bool]] = {}
        """By a slot's mark: its values' ids, and whether it meets new and unlisted values."""
        for slot in knowledge.domain.slots:
            known = knowledge.values[slot.name]
            # A flag's "no" is also a word, and is seldom what set the flag.
            if slot.kind != "flag" and (slot.table or slot.open):
                many = len(known) > _FEW_VALUES or slot.kind != "choice"
                ids = [index[value] for value in known if value in index]
                copied = many and slot.open and slot.searchable
                self._values[index[value_mark(slot.name)]] = (ids, many, copied)
        self._marks = np.zeros(len(index), dtype=bool)
        self._marks[list(self._values)] = True

    def __call__(self, batch: Batch[np.ndarray], rng: np.random.Generator) -> None:
        """Change the batch in place."""
        for step, rate in self._steps:
            step(batch, rate, rng)

    def _swap_values(self, batch: Batch[np.ndarray], rate: float, rng: np.random.Generator) -> None:
        """Replace a named value throughout its turn: by another, a new one or an unlisted one."""
        tokens, features, parts = (batch.inputs[f"encoder/{n}"] for n in _INPUTS)
        spoken = parts != INPUTS.index("summary")
        rows, places = np.nonzero(spoken & self._marks[features[..., _MARK]])
        draws = rng.random((len(rows), 3)).tolist()
        for row, place, (whether, how, which) in zip(rows, places, draws, strict=True):
            turn, old, mark = features[row], tokens[row, place], features[row, place, _MARK]
            if whether >= rate or mark not in self._values:
                continue
            ids, many, copied = self._values[mark]
            fresh = not ids or how < (0.5 if many else 0.1)
            new = _FRESH - place if fresh else ids[int(which * len(ids))]
            if new in tokens[row]:
                continue
            hit = tokens[row] == old
            turn[hit & (turn[:, _WORD] == old), _WORD] = max(new, UNKNOWN_ID)
            tokens[row, hit] = new
            used = False
            for target in batch.targets.values():
                written = target[row] == old
                target[row, written] = new
                used |= written.any()
            if fresh and copied and used and how < 0.15:
                said = hit & (parts[row] == INPUTS.index("utterance"))
                turn[said, _MARK] = PAD_ID
                turn[said, _SECOND] = self._capital if which < 0.5 else PAD_ID

    def _drop_words(self, batch: Batch[np.ndarray], rate: float, rng: np.random.Generator) -> None:
        """Make some plain words unknown, so that an unknown word is not always a value.

        Rare words go most often, since a word that training never saw is used as they are.
        """
        words, marks, seconds, _ = np.moveaxis(batch.inputs["encoder/features"], -1, 0)
        is_lower_case = rng.random((len(words), 1)) < _LOWER_CASE
        seconds[is_lower_case & (seconds == self._capital)] = PAD_ID
        hit = (rng.random(words.shape) < rate * self._drop_factors[words]) & (marks == PAD_ID)
        words[hit] = np.where(rng.random(hit.sum()) < 0.7, UNKNOWN_ID, rng.permutation(words[hit]))

    def _garble_summary(
        self, batch: Batch[np.ndarray], rate: float, rng: np.random.Generator
    ) -> None:
        """Garble the last act, since in a replay the model's own need not match the response.

        With no table, also garble the values that the turn sets anew, so that a slip is not kept.
        """
        marks, segments = (batch.inputs["encoder/features"][..., n] for n in (_MARK, _SEGMENT))
        acts = segments == self._acts
        _resample(batch, acts, rng.random(len(acts)) < rate, rng)
        if (held := segments == self._places).any():
            slots = np.unique(marks[held])
            rewrites = np.any([np.isin(t, slots).any(1) for t in batch.targets.values()], 0)
            chosen = rewrites & (rng.random(len(held)) < rate)
            for slot in slots:
                _resample(batch, held & (marks == slot), chosen, rng)


def _resample(
    batch: Batch[np.ndarray], pool: np.ndarray, rows: np.ndarray, rng: np.random.Generator
) -> None:
    """In the chosen `rows` [B], replace each position of `pool` [B, S] by a random one of it."""
    hit = pool & rows[:, None]
    drawn = rng.choice(pool.sum(), hit.sum())
    for array in (batch.inputs[f"encoder/{name}"] for name in _INPUTS):
        array[hit] = array[pool][drawn]
