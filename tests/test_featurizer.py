"""The guide's plugin with a featurizer and pretrained weights, from training to a chat."""

import json
import re
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import mossfw
from mossfw.export.bundle import export_bundle
from mossfw.pipeline.registry import installed
from mossfw.testing import chat_without, check_module, check_package
from mossfw.training.patch import patch
from mossfw.training.recipe import Recipe
from mossfw.training.train import train

GUIDE = Path(__file__).parent.parent / "docs" / "networks.md"
# Each dish is said once, so none enters the vocabulary. Only its vector tells its cuisine.
DISHES = {
    food: [f"{stem}{a}{b}" for a, b in product("bdklm", "aeiou")]
    for food, stem in (("greek", "zo"), ("north american", "qui"))
}


def order(dish, food):
    turn = mossfw.DialogTurn(f"i want {dish}", "Right away.", {"state": {"food": food}})
    return mossfw.Dialog(dish, (turn,), "train")


def test_pretrained_vectors_understand_words_that_no_dialog_had(install, tmp_path):
    blocks = re.findall(r"```python\n# mossfw_vectors/(\S+)\n(.*?)```", GUIDE.read_text(), re.S)
    centres = np.random.default_rng(0).normal(size=(2, 50))
    vectors = "\n".join(
        " ".join([dish, *map(str, centre)])
        for dishes, centre in zip(DISHES.values(), centres, strict=True)
        for dish in dishes
    )
    site = install("mossfw_vectors", dict(blocks) | {"vectors.txt": vectors})
    check_package("mossfw_vectors")
    check_module(installed().get("module", "vectors"))
    dialogs = [order(dish, food) for food, dishes in DISHES.items() for dish in dishes[2:]]
    domain = mossfw.Domain("dishes", (mossfw.Slot("food", values=tuple(DISHES)),), public=True)
    recipe = Recipe(self_play=False, recombine=False, epochs=15, batch_size=8)
    corpus = mossfw.Corpus(tuple(dialogs), domain)
    run = train(corpus, tmp_path / "run", ["vectors", "dst", "nlg"], recipe)

    (site / "mossfw_vectors" / "vectors.txt").unlink()  # From here on, the model has all it needs.
    more = [order(dishes[1], food) for food, dishes in DISHES.items()]
    patched = patch(run, more, tmp_path / "patched", ["epochs=1"], retrain=True)
    export_bundle(patched, bundle := tmp_path / "bundle")
    known = json.loads((bundle / "vocabulary.json").read_text())["tokens"]
    for model, (food, dishes) in product((run, bundle), DISHES.items()):
        assert dishes[0] not in known
        for trace in (False, True):
            chat = mossfw.load(model).conversation(trace=trace)
            assert chat.say(f"i want {dishes[0]}").state == {"food": food}
            assert chat.say("north american, i said").text

    with pytest.raises(mossfw.PluginError, match="mossfw_vectors"):
        chat_without("mossfw_vectors", bundle, ["hello"])
    (bundle / "featurizer.words.txt").write_text("other words")
    with pytest.raises(mossfw.ModelError, match=r"featurizer\.words\.txt"):
        mossfw.load(bundle)
