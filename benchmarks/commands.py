"""Trains, exports and starts the CamRest676 bot, and times each step.

    python benchmarks/commands.py DATA_FOLDER WORK_FOLDER

The run and the bundle stay in WORK_FOLDER, for latency.py.
"""

import statistics
import sys
from pathlib import Path

from measure import CORPORA, MOSSFW, epoch_seconds, measure, show

_STARTS = 15
_BOTS = """
import sys, psutil, mossfw
def size(): return psutil.Process().memory_info().rss / 2**20
def open_one():
    bot = mossfw.load(sys.argv[1]); bot.conversation().say("cheap food"); return bot
bots = [open_one()]; before = size()
bots += [open_one() for _ in range(10)]
print((size() - before) / 10)
"""


def main(data: Path, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    corpus = ("--data", data / CORPORA["camrest"])
    train = (*MOSSFW, "train", "--domain", "camrest", *corpus)
    paper = measure(*train, "--preset", "paper", "--out", "runs/paper", cwd=work).output
    show("An epoch at `--preset paper`", f"{statistics.median(epoch_seconds(paper)):.1f} s")
    show("Default training", f"{measure(*train, cwd=work).seconds:.0f} s")
    show("`export onnx`", f"{measure(*MOSSFW, 'export', 'onnx', cwd=work).seconds:.0f} s")
    bundle = work / "exports" / "camrest"
    show("`--help`", f"{min(measure(*MOSSFW, '--help').seconds for _ in range(5)):.2f} s")
    pairs = [
        (
            measure(sys.executable, "-c", "import onnxruntime, typer"),
            measure(*MOSSFW, "chat", bundle, stdin="I want cheap italian food\n"),
        )
        for _ in range(_STARTS)
    ]
    floor = statistics.median(bare.seconds for bare, _ in pairs)
    start = statistics.median(chat.first_line_seconds for _, chat in pairs)
    show("Process start to first reply", f"{start:.2f} s, {start / floor:.2f} times the imports")
    show("Memory in chat", f"{pairs[-1][1].mebibytes:.0f} MiB")
    show(
        "Each further bot", f"{float(measure(sys.executable, '-c', _BOTS, bundle).output):.1f} MiB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
