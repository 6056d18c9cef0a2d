import runpy
from pathlib import Path

from mossfw_camrest import corpus

BENCHMARK = Path(__file__).parents[3] / "benchmarks" / "unseen.py"


def test_cuisines_removed_from_training_are_understood(corpora):
    camrest = corpus.read(corpora / "camrest" / "CamRest676.zip")
    unseen_cuisines = runpy.run_path(BENCHMARK)["unseen_cuisines"]
    scores = unseen_cuisines(camrest, "dev", "self_play=false", "epochs=12")
    assert scores["turns"] > 20
    assert scores["in the table"] >= 0.9
    assert scores["not in the table"] >= 0.6
