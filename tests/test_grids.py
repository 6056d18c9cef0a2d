"""A grid's cells are the same wherever they run, and only finished ones are kept."""

import signal

import pytest
from attrs import evolve
from distributed import Client, LocalCluster
from joblib import parallel_config
from torch.optim.optimizer import register_optimizer_step_post_hook

from mossfw import Corpus, Dialog, DialogTurn, MossError
from mossfw.authoring.infer import complete
from mossfw.experiment.grid import run_grid
from mossfw.experiment.studies import Cell

FOODS = ("thai", "greek", "cuban", "irish")
TINY = ("self_play=false", "epochs=3", "batch_size=4", "embedding=8", "encoder=8", "hidden=8")
CELL = Cell(("dst", "nlg"), settings=TINY)


@pytest.fixture(scope="module")
def corpus():
    def dialog(number, split):
        food = FOODS[number % len(FOODS)]
        turn = DialogTurn(f"i want {food}", f"{food} house is good.", {"state": {"food": food}})
        return Dialog(str(number), (turn,), split)

    splits = ["train"] * 16 + ["dev"] * 4 + ["test"] * 4
    rows = [{"name": f"{food} house", "food": food} for food in FOODS]
    dialogs = tuple(dialog(*pair) for pair in enumerate(splits))
    return complete(Corpus(dialogs, tables={"places": rows}), "town")


def scores(corpus, cells, folder):
    results = run_grid({"": (corpus, cells)}, folder)[""]
    return [results[cell] | {"seconds": None} for cell in cells]


def test_a_back_end_without_generators_keeps_the_cells_before_a_failure(corpus, tmp_path):
    """Ray's back end is a subclass of this one. It forks, so this comes before Dask's threads."""
    cells = [CELL, evolve(CELL, seed=1), evolve(CELL, modules=("nothing",))]
    with parallel_config("multiprocessing", n_jobs=2), pytest.raises(MossError, match="nothing"):
        scores(corpus, cells, tmp_path)
    assert len(list(tmp_path.glob("cells/*"))) == 2


@pytest.fixture(scope="module")
def dask():
    """One worker with two threads."""
    on_loopback = {"host": "127.0.0.1", "dashboard_address": None}
    on_loopback["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=2, **on_loopback) as cluster, Client(cluster):
        yield lambda: parallel_config(backend="dask")


def test_a_dask_worker_with_several_threads_gives_the_local_cells(corpus, dask, tmp_path):
    cells = [CELL, evolve(CELL, seed=1)]
    here = scores(corpus, cells, tmp_path / "here")
    assert here[0] != here[1]
    with dask():
        assert scores(corpus, cells, tmp_path / "there") == here


def test_a_worker_with_another_setup_gives_no_cell(corpus, dask, tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.0")
    with dask(), pytest.raises(MossError, match=r"torch is [\d.]+, not 0\.0"):
        scores(corpus, [CELL], tmp_path)
    assert not list(tmp_path.glob("cells/*"))


def test_a_cell_is_run_again_after_its_language_changes(corpus, tmp_path):
    file, lines = tmp_path / "own.toml", []
    corpus = evolve(corpus, domain=evolve(corpus.domain, language=str(file)))
    for greeting in ("Hi", "Hi", "Hello"):
        file.write_text(f'[replies]\ngreet = "{greeting}"\n')
        run_grid({"": (corpus, [CELL])}, tmp_path, progress=lines.append)
    assert [line[0] for line in lines if "to do" in line] == ["1", "0", "1"]


def test_a_run_that_ctrl_c_cut_short_is_not_kept(corpus, tmp_path, request):
    # A shell starts a background job with Ctrl-C ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))

    def press_ctrl_c(*arguments):
        signal.raise_signal(signal.SIGINT)

    with register_optimizer_step_post_hook(press_ctrl_c), pytest.raises(KeyboardInterrupt):
        scores(corpus, [CELL], tmp_path)
    assert not list(tmp_path.glob("cells/*"))
