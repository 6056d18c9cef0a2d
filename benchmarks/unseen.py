"""Cuisines that training never saw: are they understood, in the table and out of it?"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import evolve

import mossfw
from mossfw.evaluation.scores import evaluate
from mossfw.training.recipe import Recipe, with_settings
from mossfw.training.train import train

REMOVED = ("thai", "turkish", "spanish", "portuguese", "vietnamese", "korean", "asian oriental")


def _mentions(dialog: mossfw.Dialog) -> bool:
    text = " ".join(f"{turn.user} {turn.response} {turn.labels}" for turn in dialog.turns).lower()
    return any(food in text for food in REMOVED)


def unseen_cuisines(corpus: mossfw.Corpus, split: str, *settings: str) -> dict[str, float]:
    """Trains with no trace of the cuisines in the dialogs, the table or the ontology.

    Scores the turns that first name one: with the table that lacks them, and with the whole table.
    """
    assert corpus.domain is not None
    ((table, rows),) = corpus.tables.items()
    slots = tuple(
        evolve(slot, values=tuple(value for value in slot.values if value not in REMOVED))
        for slot in corpus.domain.slots
    )
    reduced = mossfw.Corpus(
        tuple(d for d in corpus.dialogs if d.split != "test" and not _mentions(d)),
        evolve(corpus.domain, slots=slots),
        {table: [row for row in rows if row.get("food") not in REMOVED]},
    )
    dialogs = [dialog for dialog in corpus.dialogs if dialog.split == split]
    with TemporaryDirectory() as folder:
        run = train(reduced, Path(folder, "run"), recipe=with_settings(Recipe(), settings))
        whole = Path(folder, "whole.json")
        whole.write_text(json.dumps(rows))
        scores = {}
        for name, source in (("not in the table", None), ("in the table", whole)):
            marks = []
            evaluation = evaluate(mossfw.load(run, table=source), dialogs)
            for replay in evaluation.replays:
                foods = [turn.gold["state"].get("food") for turn in replay.turns]
                marks += [
                    turn.predicted["state"].get("food") == food
                    for turn, food, before in zip(replay.turns, foods, [None, *foods], strict=False)
                    if food in REMOVED and food != before and food in turn.user.lower()
                ]
            scores |= {name: sum(marks) / len(marks), "turns": len(marks)}
    return scores
