"""Scores bots made from real tables, unedited, on what their customers say.

    python benchmarks/tables.py SCORER FOLDER... [--show]

Each folder holds a CSV file and its `conversations.jsonl`. SCORER is the `score.py` that comes
with them, and gives each turn its verdict.
"""

import argparse
import json
import runpy
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from measure import MOSSFW, measure

import mossfw

ONE_ROW = ("search", "refine", "fact", "best", "keyword", "none", "out")
VERDICTS = ("right", "admitted", "wrong")


def build(table: Path, scratch: Path) -> tuple[Path, float]:
    """The bundle, and the seconds that `init`, `train` and `export` took together."""
    name = table.stem
    steps = (("init", name, "--table", table), ("train", "--domain", name), ("export", "onnx"))
    seconds = sum(measure(*MOSSFW, *step, cwd=scratch).seconds for step in steps)
    return scratch / "exports" / name, seconds


def time_turns(bot: mossfw.Bot, folder: Path) -> list[float]:
    """Each message is timed once, before the process has seen it, so that no cache knows it."""
    bot.warm_up()
    times = []
    for line in (folder / "conversations.jsonl").read_text(encoding="utf-8").splitlines():
        chat = bot.conversation()
        for case in json.loads(line)["turns"]:
            began = perf_counter()
            chat.say(case["say"])
            times.append(perf_counter() - began)
    return times


def speed(times: list[float]) -> str:
    p50, p99 = np.percentile(times, [50, 99])
    return f"{1000 * p50:.2f} ms | {p99 / p50:.1f}"


def shares(verdicts: list[str]) -> str:
    counts = Counter(verdicts)
    return " | ".join([str(len(verdicts)), *(f"{counts[v] / len(verdicts):.3f}" for v in VERDICTS)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scorer")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--show", action="store_true", help="print each turn that is not right")
    options = parser.parse_args()
    play = runpy.run_path(options.scorer)["play"]
    turns: list[tuple[str, str, float]] = []
    all_times: list[float] = []
    print("| Table | Turns | Right | Admitted | Wrong | Built in | A turn, p50 | p99 over p50 |")
    print("|---" * 8 + "|")
    for folder in filter(Path.is_dir, options.folders):
        with TemporaryDirectory() as scratch:
            bundle, seconds = build(next(folder.resolve().glob("*.csv")), Path(scratch))
            times = time_turns(mossfw.load(bundle), folder)
            played = list(play(mossfw.load(bundle), folder))
        all_times += times
        turns += [(case["kind"], verdict, t["confidence"]) for _, case, t, verdict, _ in played]
        own = shares([verdict for _, case, _, verdict, _ in played if case["kind"] in ONE_ROW])
        print(f"| {folder.name} | {own} | {seconds:.1f} s | {speed(times)} |")
        for _, case, turn, verdict, faults in played if options.show else ():
            if faults:
                print(f"  {verdict}: {'; '.join(faults)[:80]}\n    > {case['say']}")
                print(f"    {turn['text'][:200]}")
    for name, kept in (("About one row", True), ("About several rows, or yes/no", False)):
        print(
            f"| {name} | {shares([v for kind, v, _ in turns if (kind in ONE_ROW) == kept])} | | | |"
        )
    print(f"| All turns | {shares([v for _, v, _ in turns])} | | {speed(all_times)} |")
    right, other = (
        np.array([sure for kind, v, sure in turns if kind in ONE_ROW and (v == "right") == wanted])
        for wanted in (True, False)
    )
    pairs = np.sign(right[:, None] - other)
    print(f"\n`confidence` tells right turns from the rest: AUC {(pairs.mean() + 1) / 2:.3f}.")


if __name__ == "__main__":
    main()
