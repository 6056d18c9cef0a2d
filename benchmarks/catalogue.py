"""A catalogue of 100,000 described products beside one of 1,000, and both beside a bare start.

    python benchmarks/catalogue.py

Each search is timed once, on a bot that has not seen it, and the two bots take turns.
"""

import statistics
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from measure import MOSSFW, measure, show
from shop import keyword_searches, products, write_csv

import mossfw
from mossfw.runtime.bot import DEMO_BUNDLE

_SMALL, _LARGE, _SEARCHES, _STARTS = 1000, 100_000, 500, 7
_FIRST = "do you have a waterproof jacket under $80?\n"


def build(rows: list[mossfw.Row], work: Path) -> Path:
    name = f"shop{len(rows)}"
    table = write_csv(work / f"{name}.csv", rows)
    steps = (("init", name, "--table", table), ("train", "--domain", name), ("export", "onnx"))
    seconds = {step[0]: measure(*MOSSFW, *step, cwd=work).seconds for step in steps}
    bundle = work / "exports" / name
    seconds["chat"] = measure(*MOSSFW, "chat", bundle, stdin=_FIRST).first_line_seconds
    each = ", ".join(f"`{step}` {took:.1f}" for step, took in seconds.items())
    show(f"{len(rows):,} rows to the first reply", f"{sum(seconds.values()):.1f} s: {each}")
    return bundle


def starts(bundles: list[Path]) -> None:
    commands = {
        "importing onnxruntime and typer": (
            sys.executable,
            "-c",
            "import onnxruntime, typer; print()",
        ),
        "the demo": (*MOSSFW, "chat", DEMO_BUNDLE),
        f"{_SMALL:,} rows": (*MOSSFW, "chat", bundles[0]),
        f"{_LARGE:,} rows": (*MOSSFW, "chat", bundles[1]),
    }
    rounds = [[measure(*c, stdin=_FIRST) for c in commands.values()] for _ in range(_STARTS)]
    floor = 0.0
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        seconds = statistics.median(run.first_line_seconds for run in runs)
        floor, size = floor or seconds, max(run.mebibytes for run in runs)
        show(f"Start, {name}", f"{seconds:.2f} s, {seconds / floor:.1f} times; {size:.0f} MiB")


def searches(bundles: list[Path], messages: list[str]) -> None:
    bots = [mossfw.load(bundle) for bundle in bundles]
    times: list[list[float]] = [[] for _ in bots]
    found = [0] * len(bots)
    for bot in bots:
        bot.warm_up()
    for start in range(0, len(messages), 25):
        for number, bot in enumerate(bots):
            for message in messages[start : start + 25]:
                chat, began = bot.conversation(), perf_counter()
                turn = chat.say(message)
                times[number].append(1000 * (perf_counter() - began))
                found[number] += bool(turn.state and turn.entities)
    base = np.median(times[0])
    for rows, own, hits in zip((_SMALL, _LARGE), times, found, strict=True):
        p50, p99 = np.percentile(own, [50, 99])
        figures = f"{p50:.2f} ms, {p50 / base:.1f} times; p99 {p99:.1f} ms"
        show(f"A keyword search, {rows:,} rows", f"{figures}; {hits / len(own):.0%} offer a row")


def main(work: Path) -> None:
    rows = products(_LARGE)
    bundles = [build(rows[:count], work) for count in (_SMALL, _LARGE)]
    messages = keyword_searches(rows[:_SMALL], _SEARCHES)
    del rows
    searches(bundles, messages)
    starts(bundles)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
