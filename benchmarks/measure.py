"""Times a command, and reads its peak memory."""

import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

MOSSFW = (sys.executable, "-m", "mossfw")
# As after an install, which compiles the package's bytecode.
_ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}


class Measured(NamedTuple):
    seconds: float
    first_line_seconds: float
    mebibytes: float
    output: str


def measure(*command: object, cwd: Path | None = None, stdin: str = "") -> Measured:
    began = perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env=_ENVIRONMENT,
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert process.stdin and process.stdout
    process.stdin.write(stdin)
    process.stdin.close()
    output, first = process.stdout.readline(), perf_counter() - began
    output += process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        raise SystemExit(f"{command} failed:\n{output}")
    return Measured(perf_counter() - began, first, usage.ru_maxrss / 1024, output)


def show(name: str, figure: str) -> None:
    print(f"| {name} | {figure} |", flush=True)
