"""Augmentation, applied afresh to each batch's ids. It knows slots by their marks alone."""

import numpy as np

from mossfw.db.knowledge import Knowledge
from mossfw.inference.vocabulary import PAD_ID, UNKNOWN_ID, Vocabulary, segment
from mossfw.pipeline.declarations import INPUTS
from mossfw.pipeline.frame import value_mark
from mossfw.training.batches import Arrays
from mossfw.training.recipe import Recipe

_ID, _WORD, _MARK, _SECOND, _SEGMENT, _PART = range(6)
_FRESH = -1000
# A slot with more values than this is taken to meet new ones.
_FEW_VALUES = 8


class Augmenter:
    def __init__(self, recipe: Recipe, knowledge: Knowledge, vocabulary: Vocabulary) -> None:
        self._recipe = recipe
        index = vocabulary.index
        self._acts = index.get(segment("system_act"), -1)
        # With no table to search, the state records where the dialog is, which the text shows too.
        tracks_place = not (knowledge.tables or knowledge.domain.lacks_its_table)
        self._places = index.get(segment("state"), -1) if tracks_place else -1
        self._is_word = np.zeros(len(index), dtype=bool)
        self._is_word[[index[word] for word in vocabulary.words]] = True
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

    def __call__(self, arrays: Arrays, rng: np.random.Generator) -> Arrays:
        table = arrays.encoded["encoder"]
        if self._recipe.value_swap:
            self._swap_values(arrays, rng)
        if rate := self._recipe.word_dropout:
            # Unknown words must also turn up where they mean nothing.
            words = table[..., _WORD]
            hit = (
                self._is_word[words]
                & (rng.random(words.shape) < rate)
                & (table[..., _MARK] == PAD_ID)
            )
            words[hit] = np.where(
                rng.random(hit.sum()) < 0.7, UNKNOWN_ID, rng.permutation(words[hit])
            )
        if rate := self._recipe.act_noise:
            # In a replay the model's own last act need not be the one that the response made.
            acts = table[..., _SEGMENT] == self._acts
            hit = acts & (rng.random((len(table), 1)) < rate)
            if hit.any():
                table[hit] = rng.choice(table[acts], hit.sum())
            self._misplace(arrays, rate, rng)
        return arrays

    def _misplace(self, arrays: Arrays, rate: float, rng: np.random.Generator) -> None:
        """Garble a summary's values where the turn sets some anew, so that a slip is not kept."""
        table = arrays.encoded["encoder"]
        held = table[..., _SEGMENT] == self._places
        if not held.any():
            return
        marks = np.unique(table[held, _MARK])
        rewrites = np.any([np.isin(tokens, marks).any(1) for tokens in arrays.tokens.values()], 0)
        chosen = (rewrites & (rng.random(len(table)) < rate))[:, None]
        for mark in marks:
            pool = held & (table[..., _MARK] == mark)
            table[pool & chosen] = rng.choice(table[pool], (pool & chosen).sum())

    def _swap_values(self, arrays: Arrays, rng: np.random.Generator) -> None:
        """Replace a named value throughout its turn: by another, a new one or an unlisted one."""
        table = arrays.encoded["encoder"]
        spoken = table[..., _PART] != INPUTS.index("summary")
        rows, places = np.nonzero(spoken & self._marks[table[..., _MARK]])
        draws = rng.random((len(rows), 3)).tolist()
        for row, place, (whether, how, which) in zip(rows, places, draws, strict=True):
            turn = table[row]
            old, mark = turn[place, _ID], turn[place, _MARK]
            if whether >= self._recipe.value_swap or mark not in self._values:
                continue
            ids, many, copied = self._values[mark]
            fresh = not ids or how < (0.5 if many else 0.1)
            new = _FRESH - place if fresh else ids[int(which * len(ids))]
            if new in turn[:, _ID]:
                continue
            hit = turn[:, _ID] == old
            turn[hit & (turn[:, _WORD] == old), _WORD] = max(new, UNKNOWN_ID)
            turn[hit, _ID] = new
            used = False
            for tokens in arrays.tokens.values():
                written = tokens[row] == old
                tokens[row, written] = new
                used |= written.any()
            if fresh and copied and used and how < 0.15:
                said = hit & (turn[:, _PART] == INPUTS.index("utterance"))
                turn[said, _MARK] = turn[said, _SECOND] = PAD_ID
