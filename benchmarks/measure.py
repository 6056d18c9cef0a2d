"""Times a command, and reads its peak memory."""

import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from time import perf_counter, sleep
from typing import NamedTuple

import psutil

MOSSFW = (sys.executable, "-m", "mossfw")
CORPORA = {
    "camrest": "camrest/CamRest676.zip",
    "woz": "convlab/woz.zip",
    "flodial": "flodial",
    "sgd": "sgd#Restaurants_1",
    "crosswoz": "crosswoz",
}
"""Where each lies in the data folder."""
# As after an install, which compiles the package's bytecode.
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


class Measured(NamedTuple):
    seconds: float
    first_line_seconds: float
    mebibytes: float
    output: str


def measure(*command: object, cwd: Path | None = None, stdin: str = "") -> Measured:
    # A file, since a pipe that is full would stop this from reading the other one.
    with TemporaryFile() as said:
        said.write(stdin.encode())
        said.seek(0)
        began = perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env=_ENVIRONMENT,
            text=True,
            stdin=said,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
    sizes = [0]
    watcher = threading.Thread(target=_watch, args=(process.pid, sizes))
    watcher.start()
    assert process.stdout
    output, first = process.stdout.readline(), perf_counter() - began
    output += process.stdout.read()
    status, seconds = process.wait(), perf_counter() - began
    watcher.join()
    if status:
        raise SystemExit(f"{command} failed:\n{output}")
    return Measured(seconds, first, max(sizes) / 2**20, output)


def _watch(pid: int, sizes: list[int]) -> None:
    """The kernel's own peak starts at the parent's size, so the child's memory is sampled."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        sleep(0.02)
        while size := process.memory_info().rss:
            sizes.append(size)
            sleep(0.005)


def epoch_seconds(output: str) -> list[float]:
    """From what `mossfw train` printed."""
    return [float(seconds) for seconds in re.findall(r"([\d.]+) s  loss", output)]


def show(name: str, figure: str) -> None:
    print(f"| {name} | {figure} |", flush=True)
