import json
from collections import Counter

import mossfw_flodial
import pytest

import mossfw


def test_the_splits_and_acts(corpora):
    dialogs = mossfw_flodial.load(corpora / "flodial").dialogs
    assert Counter(dialog.split for dialog in dialogs) == {"train": 252, "dev": 83, "test": 83}
    for dialog in dialogs:
        first, *later = (turn.labels for turn in dialog.turns)
        assert "node" not in first["state"]
        assert later[0]["state"]["node"] == first["system_act"][0]["intent"]


def test_a_wrong_folder_is_named(tmp_path):
    with pytest.raises(mossfw.DataError, match=r"test_dialogs\.json"):
        mossfw_flodial.load(tmp_path)


def test_it_learns_to_diagnose(corpora, cli, tmp_path):
    data = ["--data", corpora / "flodial"]
    cli("train", "--domain", "flodial", *data, "--set", "epochs=8", cwd=tmp_path)
    scores = json.loads(
        cli("evaluate", "runs/flodial", *data, "--split", "dev", "--json", cwd=tmp_path).stdout
    )
    assert scores["dpl_accuracy"] > 0.75
    assert scores["success_accuracy"] > 0.6
