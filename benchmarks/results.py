"""Runs every experiment in docs/results.md and writes that page.

    python benchmarks/results.py DATA_FOLDER

It takes about 75 minutes on two cores, and resumes from `experiments/` if stopped.
"""

import csv
import statistics
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import evolve
from baseline import keyword_scores
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from joblib import Memory, parallel_config
from measure import CORPORA
from unseen import REMOVED, unseen_cuisines
from woz_languages import convert

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.experiment.grid import Scores, run_grid
from mossfw.experiment.results import HEADINGS, METRICS, plot, summary, table
from mossfw.experiment.studies import Cell, study
from mossfw.files import write_text
from mossfw.pipeline.resolver import PAPER_MODULES

HERE = Path(__file__).parent
DOCS, CACHE = HERE.parent / "docs", HERE.parent / "experiments"
SHIPPED = study("headline", seeds=1)["Default recipe"][0]
PLAIN, NO_SWAPS, NO_NOISE, NO_MUON = (
    study("ablations")[row][0] for row in ("nothing", "value swaps", "act noise", "Muon")
)
BRIEF = [evolve(cell, settings=(*cell.settings, "epochs=3")) for cell in (PLAIN, NO_MUON)]
PRETRAINED = evolve(SHIPPED, modules=("minilm", *PAPER_MODULES))
WITH_AND_WITHOUT = {"woz": BRIEF, "flodial": [PLAIN, NO_NOISE]}


def from_table(camrest: mossfw.Corpus, zipped: Path, with_logs: bool) -> mossfw.Corpus:
    """What `mossfw init` makes of the table, and of the training dialogs as an unlabelled log."""
    with TemporaryDirectory() as name, zipfile.ZipFile(zipped) as archive:
        folder, log = Path(name, "shop"), Path(name, "chats.csv")
        with log.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["conversation", "speaker", "text"])
            for dialog in (d for d in camrest.dialogs if d.split == "train"):
                for turn in dialog.turns:
                    writer.writerow([dialog.id, "customer", turn.user])
                    writer.writerow([dialog.id, "agent", turn.response])
        create_folder(folder, archive.extract("CamRestDB.json", name), log if with_logs else None)
        corpus = find_corpus(str(folder), None)
    own = (dialog for dialog in corpus.dialogs if dialog.split != "test")
    return evolve(corpus, dialogs=(*own, *(d for d in camrest.dialogs if d.split == "test")))


def in_italian(data: Path) -> mossfw.Corpus:
    with TemporaryDirectory() as name:
        folder = Path(name, "woz-it")
        create_folder(folder, None, convert(data / "woz-it", Path(name, "woz-it.jsonl")))
        return find_corpus(str(folder), None)


def verdict(better: list[Scores], worse: list[Scores], metric: str) -> str:
    """A gap counts if it is more than twice its standard error over the seeds."""
    a, b = ([run[metric] for run in runs] for runs in (better, worse))
    gap = statistics.mean(a) - statistics.mean(b)
    noise = 2 * (statistics.variance(a) / len(a) + statistics.variance(b) / len(b)) ** 0.5
    word = "within the noise" if abs(gap) <= noise else "holds" if gap > 0 else "**does not hold**"
    return f"{word} ({gap:+.3f})"


def main(data: Path) -> None:
    zipped = data / CORPORA["camrest"]
    camrest = find_corpus("camrest", zipped)
    plans = {
        "camrest": (camrest, ["headline", "table1", "figure2", "ablations"]),
        "flodial": (find_corpus("flodial", data / CORPORA["flodial"]), ["table4", "figure3"]),
        "crosswoz": (find_corpus("crosswoz", data / CORPORA["crosswoz"]), ["table4", "partial"]),
        "woz": (find_corpus(None, data / CORPORA["woz"]), []),
        "italian": (in_italian(data), []),
        "sgd": (find_corpus(None, data / CORPORA["sgd"]), []),
        "table": (from_table(camrest, zipped, with_logs=False), []),
        "logs": (from_table(camrest, zipped, with_logs=True), []),
    }
    grids = {
        name: (
            corpus,
            [SHIPPED, *(c for s in studies for cells in study(s).values() for c in cells)],
        )
        for name, (corpus, studies) in plans.items()
    }
    for name, cells in WITH_AND_WITHOUT.items():
        grids[name][1].extend(cells)
    for name in ("woz", "italian"):
        grids[name][1].append(PRETRAINED)
    unseen = Memory(CACHE, verbose=0).cache(unseen_cuisines)
    with parallel_config(n_jobs=-1):
        results = run_grid(grids, CACHE, progress=print)
    for name, figure in (("camrest", "figure2"), ("flodial", "figure3")):
        plot(study(figure), results[name], METRICS[figure], DOCS / f"{figure}.png")

    def runs(corpus: str, name: str, row: str) -> list[Scores]:
        cells: list[Cell] = study(name)[row]
        return [results[corpus][cell] for cell in cells]

    environment = Environment(
        loader=FileSystemLoader(HERE), undefined=StrictUndefined, trim_blocks=True
    )
    page = environment.get_template("results.md.j2").render(
        table=lambda corpus, name, *title: table(
            study(name), results[corpus], METRICS[name], *title
        ),
        runs=runs,
        shipped={name: results[name][SHIPPED] for name in plans},
        pretrained={name: results[name][PRETRAINED] for name in ("woz", "italian")},
        keywords={split: keyword_scores(camrest, split) for split in ("dev", "test")},
        unseen=unseen(camrest, "test"),
        swapped=[unseen(camrest, "dev", *cell.settings) for cell in (PLAIN, NO_SWAPS)],
        more={
            name: [results[name][cell]["joint_goal_accuracy"] for cell in cells]
            for name, cells in WITH_AND_WITHOUT.items()
        },
        removed=REMOVED,
        summary=summary,
        verdict=verdict,
        headings=HEADINGS,
        f="{:.3f}".format,
    )
    write_text(DOCS / "results.md", page + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
