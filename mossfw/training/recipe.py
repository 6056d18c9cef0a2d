"""The settings of a training run."""

import json
from collections.abc import Iterable

from attrs import evolve, fields_dict, frozen

from mossfw.db.knowledge import FeatureSettings
from mossfw.errors import DataError, choices
from mossfw.schema.dialog import Dialog


@frozen
class Recipe:
    """`docs/training.md` explains each setting. A size of 0 follows the corpus."""

    embedding: int = 48
    encoder: int = 48
    hidden: int = 0
    heads: int = 2
    vocabulary: int = 10_000
    dropout: float = 0.25
    inner_dropout: float = 0.25
    learning_rate: float = 0.012
    matrix_rate: float = 0.025
    """Muon's rate for the weight matrices. With 0, Adam trains them like the rest."""
    halve_after: int = 0
    """Halve the rate after this epoch. With 0 it warms up, then falls in a straight line."""
    weight_decay: float = 0.05
    batch_size: int = 64
    parts: int = 0
    """With 2, each batch is worked out in two halves, on two cores if there are two."""
    epochs: int = 0
    averaging: bool = True
    marks: bool = True
    edits: bool = True
    constrain: bool = True
    value_swap: float = 0.5
    word_dropout: float = 0.03
    act_noise: float = 0.5
    recombine: bool = True
    consensus: bool = True
    self_play: bool = True
    self_play_turns: int = 0
    derive_states: bool = True
    reply_turns: int = 0
    """The most recorded turns that teach the act and the reply. With 0, all do."""
    dev_dialogs: int = 300
    """On how many dev dialogs the real joint goal chooses the checkpoint. With 0 it does not."""

    @property
    def features(self) -> FeatureSettings:
        return FeatureSettings(self.marks, self.edits, self.constrain)


PRESETS = {
    "default": "",
    "large": """
        embedding=64 encoder=96 hidden=128 dropout=0.2 inner_dropout=0.2 weight_decay=0.1
        value_swap=0.1 word_dropout=0.015 act_noise=0.9 epochs=8 batch_size=128 parts=2
        self_play_turns=12000 recombine=false reply_turns=10000 dev_dialogs=1000
    """,
    "paper": """
        embedding=50 encoder=50 hidden=50 heads=1 vocabulary=800 dropout=0.5 inner_dropout=0
        learning_rate=0.003 matrix_rate=0 halve_after=10 weight_decay=0 batch_size=32 epochs=11
        marks=false edits=false constrain=false value_swap=0 word_dropout=0 act_noise=0
        averaging=false recombine=false consensus=false self_play=false derive_states=false
        dev_dialogs=0
    """,
}
_LARGE_CORPUS = 20_000
"""In labelled training turns."""
_SHARES = ("dropout", "inner_dropout", "value_swap", "word_dropout", "act_noise")
_POSITIVE = ("embedding", "encoder", "heads", "vocabulary", "learning_rate", "batch_size")


def preset(name: str) -> Recipe:
    if name not in PRESETS:
        raise DataError(f"Unknown preset {name!r}. Choose: {choices(PRESETS)}.")
    return with_settings(Recipe(), PRESETS[name].split())


def usual_preset(dialogs: Iterable[Dialog]) -> str:
    """The preset for a corpus. Much data needs a larger network, and less done to stretch it."""
    taught = (dialog for dialog in dialogs if dialog.split in (None, "train"))
    labelled = sum("state" in turn.labels for dialog in taught for turn in dialog.turns)
    return "large" if labelled >= _LARGE_CORPUS else "default"


def with_settings(recipe: Recipe, settings: Iterable[str]) -> Recipe:
    """The recipe with `name=value` settings applied."""
    for setting in settings:
        name, _, text = setting.partition("=")
        if name not in fields_dict(Recipe):
            raise DataError(f"Unknown setting {name!r}. Choose: {choices(fields_dict(Recipe))}.")
        kind = type(getattr(recipe, name))
        try:
            value = json.loads(text.lower())
        except ValueError:
            value = None
        fits = type(value) is kind or (kind is float and type(value) is int)
        too_large = fits and ((name in _SHARES and value >= 1) or (name == "parts" and value > 2))
        too_small = name in _POSITIVE and not value
        if not fits or value < 0 or too_large or too_small:
            number = "a share from 0 to below 1" if name in _SHARES else "a positive number"
            number = "0, 1 or 2" if name == "parts" else number
            wanted = "true or false" if kind is bool else number
            default = json.dumps(getattr(Recipe(), name))
            raise DataError(
                f"{text!r} is no value for {name}. Give {wanted}; it is {default} by default."
            )
        recipe = evolve(recipe, **{name: kind(value)})
    return recipe
