"""Scores FAQ bots through the public API.

    python benchmarks/faq.py dev DATA        the sets that the settings were chosen on
    python benchmarks/faq.py test DATA       HINT3's and CLINC150's test sets
    python benchmarks/faq.py scale DATA      a FAQ of 3,000 answers
    python benchmarks/faq.py tables SCORER FOLDER...    as tables.py, with and without a FAQ

DATA holds `hint3/`, `clinc150/` and `banking77/`. Every answer of a public set is "Answer N.",
so that no label's name helps. Times are CPU time.
"""

import argparse
import csv
import gzip
import json
import os
import runpy
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
from measure import MOSSFW

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.sources import find_corpus
from mossfw.training.train import train

WRITTEN = Path(__file__).parent / "faqs"
NO_ANSWER = "NO_NODES_DETECTED"

Pairs = list[tuple[str, str | None]]
"""Texts with their answers. A message that no entry fits has None."""
Task = tuple[str, Pairs, Pairs]
"""A group's name, a FAQ, and the messages to it."""


def numbered(pairs: list[tuple[str, str]], labels: list[str]) -> Pairs:
    answers = {label: f"Answer {number}." for number, label in enumerate(labels, 1)}
    return [(text, answers.get(label)) for text, label in pairs]


def read_pairs(path: Path) -> list[tuple[str, str]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [(text, label) for text, label in list(csv.reader(file))[1:]]


def by_label(pairs: list[tuple[str, str]]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for text, label in pairs:
        texts.setdefault(label, []).append(text)
    return texts


def sampled(texts: dict[str, list[str]], size: int, rng: Random) -> Pairs:
    drawn = [(t, label) for label, own in texts.items() for t in rng.sample(own, len(own))[:size]]
    return numbered(drawn, list(texts))


def left_out(name: str, texts: dict[str, list[str]], size: int, rng: Random) -> Task:
    """A FAQ of 15 labels. The messages are their other examples, and those of six more labels."""
    labels, faq, messages = rng.sample(sorted(texts), 21), [], []
    for label in labels:
        own = rng.sample(texts[label], len(texts[label]))
        taught = min(size, len(own) - 3)
        faq += [(text, label) for text in own[:taught] if label in labels[:15]]
        messages += [(text, label) for text in own[taught : taught + 6]]
    return f"{name}, {size}", numbered(faq, labels[:15]), numbered(messages, labels[:15])


def written(name: str, size: int) -> tuple[Pairs, Pairs]:
    blocks = (WRITTEN / f"{name}.txt").read_text(encoding="utf-8").strip().split("\n\n")[1:]
    faq: Pairs = []
    messages: Pairs = []
    for answer, questions, said in (block.split("\n") for block in blocks):
        faq += [(text, answer) for text in questions.split(" | ")[:size] if answer != "-"]
        messages += [(text, None if answer == "-" else answer) for text in said.split(" | ")]
    return faq, messages


def clinc(data: Path, split: str, rng: Random) -> Iterator[Task]:
    corpus = json.loads(gzip.decompress((data / "clinc150" / "data_full.json.gz").read_bytes()))
    texts = by_label(corpus["train"])
    messages = numbered(corpus[split] + corpus[f"oos_{split}"], list(texts))
    for size in (1, 5):
        yield f"CLINC150, {size}", sampled(texts, size, rng), messages


def dev_tasks(data: Path, rng: Random) -> Iterator[Task]:
    for size in (1, 3):
        for name in ("shop", "gym", "app"):
            yield f"Model-written, {size}", *written(name, size)
    hint = by_label(read_pairs(data / "hint3" / "sofmattress_train.csv"))
    lines = (WRITTEN / "mattress-messages.txt").read_text(encoding="utf-8").splitlines()
    labelled = (line.split(": ", 1) for line in lines if line[0] != "#")
    said = numbered([(t, label) for label, own in labelled for t in own.split(" | ")], list(hint))
    yield "HINT3's examples, model-written messages", sampled(hint, 100, rng), said
    bank = by_label(read_pairs(data / "banking77" / "train.csv.gz"))
    for name, texts in (("HINT3's examples", hint), ("BANKING77's training set", bank)):
        for size in (1, 3, 12):
            yield from (left_out(name, texts, size, rng) for _ in range(5))
    yield from clinc(data, "val", rng)


def test_tasks(data: Path, rng: Random) -> Iterator[Task]:
    for path in sorted((data / "hint3").glob("*_train.csv")):
        name, examples = path.name.removesuffix("_train.csv"), read_pairs(path)
        labels = [label for label in by_label(examples) if label != NO_ANSWER]
        faq = [pair for pair in numbered(examples, labels) if pair[1]]
        said = read_pairs(path.with_name(f"{name}_test.csv"))
        yield f"HINT3 {name}, all", faq, numbered(said, labels)
    yield from clinc(data, "test", rng)


def write(path: Path, faq: Pairs) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("question", "answer"), *faq])
    return path


def build(faq: Path, name: str, setting: str = "") -> Path:
    def run(*arguments: object) -> None:
        command = [*MOSSFW, *map(str, arguments)]
        subprocess.run(command, cwd=faq.parent, check=True, capture_output=True)

    run("init", name, "--faq", faq)
    settings = faq.parent / name / "domain.toml"
    settings.write_text(settings.read_text().replace("[faq]\n", f"[faq]\n{setting}\n"))
    run("train", "--domain", name)
    run("export", "onnx", f"runs/{name}")
    return faq.parent / "exports" / name


def replies(bot: "mossfw.Bot", messages: Pairs) -> Iterator[tuple[str | None, float]]:
    """Each message's answer, or None if it got none, and the turn's CPU seconds."""
    bot.warm_up()
    for text, _ in messages:
        began = process_time()
        turn = bot.conversation().say(text)
        took = process_time() - began
        yield turn.text if turn.system_act[0]["intent"] == "faq" else None, took


def score(tasks: Iterator[Task], scratch: Path) -> None:
    """Two bundles serve all the tasks, each FAQ being given as `--table faq=FILE` would give it."""
    first = write(scratch / "first.csv", [("Anyone there?", "Yes.")])
    usual, eager = build(first, "usual"), build(first, "eager", "threshold = 0")
    groups: dict[str, list[tuple[str | None, str | None, str | None, float]]] = {}
    for name, faq, messages in tasks:
        file = write(scratch / "faq.csv", faq)
        forced = replies(mossfw.load(eager, file), messages)
        given = replies(mossfw.load(usual, file), messages)
        groups.setdefault(name, []).extend(
            (wanted, best, *own)
            for (_, wanted), (best, _), own in zip(messages, forced, given, strict=True)
        )
    columns = ("Set, examples an answer", "In scope", "Right, never refusing", "Right", "Wrong")
    print(f"| {' | '.join(columns)} | Others | Refused | A turn, p50 / p99 |\n" + "|---" * 8 + "|")
    for name, turns in groups.items():
        inside = [(b == w, g == w, g not in (w, None)) for w, b, g, _ in turns if w]
        refused = [given is None for wanted, _, given, _ in turns if not wanted]
        shares = " | ".join(f"{share:.3f}" for share in np.mean(inside, axis=0))
        p50, p99 = 1000 * np.percentile([took for *_, took in turns], [50, 99])
        print(
            f"| {name} | {len(inside)} | {shares} | {len(refused)} | {np.mean(refused):.3f} | "
            f"{p50:.1f} / {p99:.1f} ms |"
        )


def scale(data: Path, scratch: Path) -> None:
    """Times a FAQ of 3,000 answers with three questions each, made of BANKING77's sentences."""
    texts = list(dict.fromkeys(t for t, _ in read_pairs(data / "banking77" / "train.csv.gz")))
    faq: Pairs = [(text, f"Answer {at // 3}.") for at, text in enumerate(texts[:9000])]
    file = write(scratch / "faq.csv", faq)
    bundle = build(file, "large")
    print(f"init, train and export: {os.times().children_user + os.times().children_system:.1f} s")
    for name, source in (("stored", None), ("live", file)):
        began = process_time()
        bot = mossfw.load(bundle, source)
        print(f"Loading, {name}: {process_time() - began:.2f} s")
    times = [took for _, took in replies(bot, [(text, None) for text in texts[9000:9500]])]
    print("A turn, p50 / p99: {:.1f} / {:.1f} ms".format(*1000 * np.percentile(times, [50, 99])))
    write(file, [*faq, ("Do you sell gift cards?", "We do.")])
    began = process_time()
    reply = bot.conversation().say("can I buy a gift card").text
    print(f"The first turn after an edit: {process_time() - began:.2f} s ({reply})")


def tables(scorer: Path, folders: list[Path], scratch: Path) -> None:
    """Scores each table's conversations, and asks the shop's FAQ its messages beside the table."""
    play, (faq, messages) = runpy.run_path(str(scorer))["play"], written("shop", 3)
    file, asked = str(write(scratch / "shop.csv", faq)), []
    verdicts: dict[str | None, Counter[str]] = {None: Counter(), file: Counter()}
    for number, folder in enumerate(filter(Path.is_dir, folders)):
        for source, counts in verdicts.items():
            work = scratch / f"{number}-{bool(source)}"
            create_folder(work / "domain", str(next(folder.glob("*.csv"))), None, faq=source)
            bot = mossfw.load(train(find_corpus(str(work / "domain"), None), work / "run"))
            for _, case, turn, verdict, _ in play(bot, folder):
                counts[verdict] += 1
                if turn["system_act"][0]["intent"] == "faq":
                    print(f"{folder.name}, {case['kind']}: {case['say']} -> {turn['text'][:40]}")
        asked += [(w, g) for (_, w), (g, _) in zip(messages, replies(bot, messages), strict=True)]
    print("| Bot | Turns | Right | Admitted | Wrong |\n" + "|---" * 5 + "|")
    for source, counts in verdicts.items():
        shares = (f"{counts[v] / counts.total():.3f}" for v in ("right", "admitted", "wrong"))
        print(
            f"| {'With' if source else 'Without'} a FAQ | {counts.total()} | {' | '.join(shares)} |"
        )
    right, refused = ([w == g for w, g in asked if bool(w) == kept] for kept in (True, False))
    print(f"The FAQ beside them: {np.mean(right):.3f} right, {np.mean(refused):.3f} refused.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("dev", "test", "scale", "tables"))
    parser.add_argument("data", type=Path, metavar="DATA_OR_SCORER")
    parser.add_argument("folders", type=Path, nargs="*")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.what == "scale":
            scale(options.data, Path(scratch))
        elif options.what == "tables":
            tables(options.data, options.folders, Path(scratch))
        else:
            tasks = dev_tasks if options.what == "dev" else test_tasks
            score(tasks(options.data, Random(0)), Path(scratch))


if __name__ == "__main__":
    main()
