"""The studies: which models to train, on how much data."""

from collections.abc import Sequence

from attrs import evolve, frozen

from mossfw.errors import DataError, choices
from mossfw.pipeline.resolver import PAPER_MODULES

FRACTIONS = (0.2, 0.4, 0.6, 0.8, 1.0)


@frozen
class Cell:
    """One training run and its scores."""

    modules: tuple[str, ...] = PAPER_MODULES
    """If empty, the default for the corpus."""
    preset: str = "default"
    settings: tuple[str, ...] = ("self_play=false",)
    fraction: float = 1.0
    rest: str = "drop"
    seed: int = 0
    split: str = "test"
    exported: bool = False
    """Score the ONNX bundle, under both protocols, rather than the run."""


Study = dict[str, list[Cell]]
"""A table's rows, each with its runs."""

_TSCP, _WITHOUT_DPL, _WITHOUT_NLU = ("dst", "nlg"), ("nlu", "dst", "nlg"), ("dst", "dpl", "nlg")
_PAPER, _OURS = Cell(preset="paper", settings=()), Cell()
_SPAN = Cell(("span", "nlg"))
_SEEDED = {
    "headline": {"Default recipe": Cell((), settings=(), exported=True)},
    "table1": {
        "TSCP": evolve(_PAPER, modules=_TSCP),
        "MOSS w/o DPL": evolve(_PAPER, modules=_WITHOUT_DPL),
        "MOSS w/o NLU": evolve(_PAPER, modules=_WITHOUT_NLU),
        "MOSS-all × 60%": evolve(_PAPER, fraction=0.6),
        "MOSS × (60% all + 40% raw)": evolve(_PAPER, fraction=0.6, rest="raw"),
        "MOSS-all": _PAPER,
        "MOSS-all, 33 epochs": evolve(_PAPER, settings=("epochs=33", "halve_after=32")),
        "Default recipe, no self-play": _OURS,
    },
}
_TAKEN_AWAY = {
    "nothing": (),
    "table-match marks": ("marks=false",),
    "the state as edits": ("edits=false",),
    "value constraints": ("constrain=false",),
    "value swaps": ("value_swap=0",),
    "word dropout": ("word_dropout=0",),
    "act noise": ("act_noise=0",),
    "recombined turns": ("recombine=false",),
    "consensus replies": ("consensus=false",),
    "Muon": ("matrix_rate=0",),
    "weight averaging": ("averaging=false",),
}
_ONE_SEED = {
    "table4": {
        "TSCP": _SPAN,
        "MOSS w/o DPL": Cell(_WITHOUT_DPL),
        "MOSS w/o NLU": Cell(_WITHOUT_NLU),
        "TSCP × 40%": evolve(_SPAN, fraction=0.4),
        "MOSS-all × 40%": Cell(fraction=0.4),
        "MOSS-all": _OURS,
    },
    "partial": {
        "TSCP × 20%": evolve(_SPAN, fraction=0.2),
        "MOSS-all × 20%": Cell(fraction=0.2),
        "TSCP × (20% all + 80% acts)": evolve(_SPAN, fraction=0.2, rest="acts"),
        "MOSS × (20% all + 80% acts)": Cell(fraction=0.2, rest="acts"),
    },
    "ablations": {
        **{
            name: Cell(settings=(*_OURS.settings, *off), split="dev")
            for name, off in _TAKEN_AWAY.items()
        },
        "the NLU decoder": Cell(_WITHOUT_NLU, split="dev"),
        "the DPL decoder": Cell(_WITHOUT_DPL, split="dev"),
    },
}
CURVES = {
    "figure2": {"TSCP": evolve(_PAPER, modules=_TSCP), "MOSS-all": _PAPER, "Default recipe": _OURS},
    "figure3": {"TSCP": _SPAN, "MOSS-all": _OURS},
}
STUDIES = (*_SEEDED, *_ONE_SEED, *CURVES)


def study(name: str, seeds: int = 3, settings: Sequence[str] = ()) -> Study:
    """`settings` apply to every run, unless its row sets them."""
    if name in _SEEDED:
        rows = {r: [evolve(c, seed=s) for s in range(seeds)] for r, c in _SEEDED[name].items()}
    elif name in CURVES:
        rows = {r: [evolve(c, fraction=f) for f in FRACTIONS] for r, c in CURVES[name].items()}
    elif name in _ONE_SEED:
        rows = {row: [cell] for row, cell in _ONE_SEED[name].items()}
    else:
        raise DataError(f"Unknown study {name!r}. Choose: {choices(STUDIES)}.")
    return {
        row: [evolve(cell, settings=(*settings, *cell.settings)) for cell in cells]
        for row, cells in rows.items()
    }
