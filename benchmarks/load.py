"""Load on `mossfw serve`, over loopback: python benchmarks/load.py [BUNDLE] [--quick]

Each figure is compared with one from the same run, and the two are measured in alternating rounds,
so that a slow or busy machine moves both. It exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from statistics import median
from time import perf_counter, process_time, sleep
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, build_opener

import psutil
from rich.console import Console
from rich.table import Table

import mossfw
from mossfw.runtime.bot import DEMO_BUNDLE

SCRIPT = (
    "hello",
    "i am looking for a cheap restaurant in the north",
    "how about italian food",
    "what is the phone number and the address?",
    "is there anything else?",
    "actually, expensive chinese food in the centre",
    "what is the postcode?",
    "thank you, goodbye",
)
LEAST_SHARE = {"memory": 1 / 2, "sqlite": 1 / 3}
CLIENTS, CROWD = 8, 64
FLAT_MIB, AS_QUICK = 5, 1.2
"""How much growth in memory, and what ratio of times, still count as none."""

_names = map("load-{}".format, count())


class Sizes(NamedTuple):
    rounds: int
    dialogs: int
    """For each client in a round."""
    soak: int
    depth: int


class Row(NamedTuple):
    measure: str
    result: str
    target: str = ""
    met: bool = True


class Client:
    """A bare keep-alive client. A full one would cost more than the turn that it measures."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.reader, self.writer, self.errors = reader, writer, 0

    async def say(self, conversation: str, text: str) -> float:
        body, began = json.dumps({"text": text}).encode(), perf_counter()
        self.writer.write(
            b"POST /v1/conversations/%s/messages HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s"
            % (conversation.encode(), len(body), body)
        )
        head = await self.reader.readuntil(b"\r\n\r\n")
        await self.reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        self.errors += not head.startswith(b"HTTP/1.1 200")
        return perf_counter() - began

    async def talk(self, dialogs: int) -> list[float]:
        names = [next(_names) for _ in range(dialogs)]
        return [await self.say(name, text) for name in names for text in SCRIPT]


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self.process, self.port, self.errors = psutil.Process(pid), port, 0

    async def connect(self) -> Client:
        return Client(*await asyncio.open_connection("127.0.0.1", self.port))

    async def load(self, clients: int, dialogs: int) -> list[float]:
        """The time that each turn took."""
        crowd = [await self.connect() for _ in range(clients)]
        times = await asyncio.gather(*(client.talk(dialogs) for client in crowd))
        for client in crowd:
            self.errors += client.errors
            client.writer.close()
        return [took for each in times for took in each]

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def mib(self) -> float:
        return self.process.memory_info().rss / 2**20


@contextmanager
def serving(bundle: str, store: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        url = store if store == "memory" else f"{folder}/load.sqlite3"
        command = [sys.executable, "-m", "mossfw", "serve", bundle, "--port", "0", "--store", url]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr is not None
                line = process.stderr.readline()
                if not (found := re.search(r"127\.0\.0\.1:(\d+)", line)):
                    sys.exit(line)
                _wait_for(f"http://{found[0]}/healthz")
                yield Server(process.pid, int(found[1]))
            finally:
                process.terminate()


def _wait_for(url: str) -> None:
    for _ in range(600):
        try:
            return build_opener(ProxyHandler({})).open(url).close()
        except OSError:
            sleep(0.1)
    sys.exit(f"{url} did not answer within a minute.")


def in_process(bot: Any, dialogs: int) -> None:
    for _ in range(dialogs):
        chat = bot.conversation()
        for text in SCRIPT:
            chat.say(text).to_dict()


async def throughput(bot: Any, server: Server, store: str, sizes: Sizes) -> list[Row]:
    turns = CLIENTS * sizes.dialogs * len(SCRIPT)
    own, served, own_cpu, server_cpu = [], [], 0.0, server.cpu_seconds()
    for _ in range(sizes.rounds):
        began, cpu = perf_counter(), process_time()
        in_process(bot, CLIENTS * sizes.dialogs)
        own.append(turns / (perf_counter() - began))
        own_cpu += process_time() - cpu
        began = perf_counter()
        await server.load(CLIENTS, sizes.dialogs)
        served.append(turns / (perf_counter() - began))
    share = median(a / b for a, b in zip(served, own, strict=True))
    costs = [1e3 * s / turns / sizes.rounds for s in (server.cpu_seconds() - server_cpu, own_cpu)]
    return [
        Row(
            f"Turns a second, {CLIENTS} clients",
            f"{median(served):,.0f}; in process {median(own):,.0f}; share {share:.2f}",
            f"share ≥ {LEAST_SHARE[store]:.2f}",
            share >= LEAST_SHARE[store],
        ),
        Row("CPU time a turn", "{:.2f} ms; in process {:.2f} ms".format(*costs)),
        Row("Turn, one client", f"p50 {1e3 * median(await server.load(1, sizes.dialogs)):.2f} ms"),
    ]


async def soak(server: Server, sizes: Sizes) -> list[Row]:
    """The first fifth fills the caches, which are bounded. Growth after that is a leak."""
    dialogs = -(-sizes.soak // (5 * CROWD * len(SCRIPT)))
    times, used = [], []
    for _ in range(5):
        times += await server.load(CROWD, dialogs)
        used.append(server.mib())
    p50, p99 = (1e3 * sorted(times)[int(share * len(times))] for share in (0.5, 0.99))
    return [
        Row(
            f"{CROWD} clients",
            f"{server.errors} errors; p50 {p50:.0f} ms, p99 {p99:.0f} ms",
            "no error",
            not server.errors,
        ),
        Row(
            f"Memory, {len(times):,} turns",
            f"{used[0]:.1f} MiB after a fifth, {used[-1]:.1f} at the end",
            f"growth ≤ {FLAT_MIB} MiB",
            used[-1] - used[0] <= FLAT_MIB,
        ),
    ]


async def depth(server: Server, sizes: Sizes) -> list[Row]:
    """One turn's time is noise, so this pairs many late turns with the same text said tenth."""
    client, long = await server.connect(), next(_names)
    for number in range(sizes.depth):
        await client.say(long, SCRIPT[number % len(SCRIPT)])
    early, late = [], []
    for _ in range(10 * sizes.rounds):
        short = next(_names)
        early.append([await client.say(short, text) for text in SCRIPT * 2][9])
        late.append([await client.say(long, text) for text in SCRIPT * 2][9])
    client.writer.close()
    ratio = median(late) / median(early)
    return [
        Row(
            f"Turn {sizes.depth:,} against turn 10",
            f"{1e3 * median(late):.2f} ms against {1e3 * median(early):.2f}; ratio {ratio:.2f}",
            f"ratio ≤ {AS_QUICK}",
            ratio <= AS_QUICK and not client.errors,
        )
    ]


async def measure(bot: Any, server: Server, store: str, sizes: Sizes) -> list[Row]:
    in_process(bot, CLIENTS)
    await server.load(CLIENTS, 1)
    rows = await throughput(bot, server, store, sizes)
    return rows + await soak(server, sizes) + await depth(server, sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", nargs="?", default=str(DEMO_BUNDLE))
    parser.add_argument("--quick", action="store_true", help="a short run, too short to judge by")
    parser.add_argument("--store", choices=list(LEAST_SHARE), action="append")
    asked = parser.parse_args()
    sizes = Sizes(3, 8, 2_000, 400) if asked.quick else Sizes(9, 25, 100_000, 10_000)
    bot, missed = mossfw.load(asked.bundle), False
    table = Table("Store", "Measure", "Result", "Target", "Met", box=None)
    for store in asked.store or LEAST_SHARE:
        with serving(asked.bundle, store) as server:
            for row in asyncio.run(measure(bot, server, store, sizes)):
                table.add_row(store, *row[:3], row.target and ("yes" if row.met else "NO"))
                missed |= not row.met
    Console(width=120).print(table)
    sys.exit(missed and not asked.quick)


if __name__ == "__main__":
    main()
