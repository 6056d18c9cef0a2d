"""Every command and interface on every corpus, as it is and ten times over.

    python benchmarks/domains.py DATA_FOLDER WORK_FOLDER [NAME ...]

It trains each corpus's default model into WORK_FOLDER/runs, unless that is there already.
"""

import asyncio
import json
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from attrs import evolve
from measure import CORPORA, MOSSFW, epoch_seconds, measure, show
from server import serving

import mossfw
from mossfw.authoring.sources import find_corpus
from mossfw.authoring.write import domain_toml
from mossfw.evaluation.timing import Script, time_turns
from mossfw.pipeline.registry import installed

_TIMES, _ROUNDS = (1, 10), 3


def write_lines(file: Path, records: list[dict]) -> None:
    file.write_text("".join(json.dumps(record) + "\n" for record in records))


def write_folder(folder: Path, corpus: mossfw.Corpus, times: int) -> Path:
    """The corpus as a domain folder, with each dialog that many times."""
    folder.mkdir()
    copies = [evolve(d, id=f"{d.id}/{n}") for n in range(times) for d in corpus.dialogs]
    write_lines(folder / "dialogs.jsonl", [dialog.to_dict() for dialog in copies])
    sources = {name: f"table{number}.jsonl" for number, name in enumerate(corpus.tables)}
    for name, file in sources.items():
        write_lines(folder / file, corpus.tables[name])
    (folder / "domain.toml").write_text(domain_toml(corpus.domain, sources, ["dialogs.jsonl"]))
    return folder


def commands(folder: Path, bundle: Path) -> dict[str, float]:
    def seconds(*arguments: object) -> float:
        return measure(*MOSSFW, *arguments, cwd=folder).seconds

    trained = measure(*MOSSFW, "train", "--domain", folder, "--set", "epochs=1", cwd=folder)
    (epoch,) = epoch_seconds(trained.output)
    return {
        "`init`, s": seconds("init", "new", "--dialogs", "dialogs.jsonl"),
        "`check`, s": seconds("check", folder),
        "`train`, an epoch, s": epoch,
        "`train`, all but the epochs, s": trained.seconds - epoch,
        "`train`, MiB": trained.mebibytes,
        "`evaluate`, s": seconds("evaluate", bundle, "--data", folder),
        "`evaluate --report`, s": seconds(
            "evaluate", bundle, "--data", folder, "--report", "r.html"
        ),
    }


def interfaces(bundle: Path, scripts: list[Script]) -> dict[str, float]:
    """A fresh process or bot for each, so that every turn is seen once."""
    turns = [time_turns(mossfw.load(bundle), scripts) for _ in range(_ROUNDS)]
    lines = [" ".join(line.split()) for script in scripts for line in (*script, "/reset")]
    one, many = (
        min(measure(*MOSSFW, "chat", bundle, stdin=text).seconds for _ in range(_ROUNDS))
        for text in (lines[0], "\n".join(lines))
    )
    began = perf_counter()
    with serving(str(bundle), "sqlite") as server:
        ready, served = perf_counter() - began, asyncio.run(server.load(1, scripts))
    return {
        "A turn in Python, p50, ms": median(t["p50_ms"] for t in turns),
        "A turn in Python, p99, ms": median(t["p99_ms"] for t in turns),
        "A turn through `chat`'s pipe, mean, ms": 1e3 * (many - one) / sum(map(len, scripts)),
        "A turn over HTTP, p50, ms": 1e3 * median(served),
        "`chat`, one message, start to exit, s": one,
        "`serve`, start to ready, s": ready,
    }


def time_corpus(name: str, source: Path, work: Path) -> dict[str, str]:
    domain = name if name in installed().names("domain") else None
    corpus, run, bundle = find_corpus(domain, source), work / "runs" / name, work / "exports" / name
    if not run.exists():
        measure(
            *MOSSFW, "train", *["--domain", name] * bool(domain), "--data", source, "--out", run
        )
    scripts = [[turn.user for turn in d.turns] for d in corpus.dialogs if d.split == "test"]
    figures = {
        "`export onnx`, s": [measure(*MOSSFW, "export", "onnx", run, "--out", bundle).seconds]
    }
    figures |= {row: [value] for row, value in interfaces(bundle, scripts).items()}
    with TemporaryDirectory() as scratch:
        for times in _TIMES:
            folder = write_folder(Path(scratch, str(times)), corpus, times)
            for row, value in commands(folder, bundle).items():
                figures.setdefault(row, []).append(value)
    turns = sum(len(dialog.turns) for dialog in corpus.dialogs)
    shown = {row: " / ".join(map(_rounded, values)) for row, values in figures.items()}
    return {"Turns in the corpus": f"{turns:,}", **shown}


def _rounded(value: float) -> str:
    return f"{value:,.{2 if value < 1.5 else 1 if value < 10 else 0}f}"


def main(data: Path, work: Path, names: list[str]) -> None:
    columns = [time_corpus(name, data / CORPORA[name], work) for name in names]
    show("", " | ".join(names))
    for row in columns[0]:
        show(row, " | ".join(column[row] for column in columns))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), sys.argv[3:] or list(CORPORA))
