"""Load on `mossfw serve`, over loopback: python benchmarks/load.py [BUNDLE] [--quick]

Each figure is compared with one from the same run, and the two are measured in alternating rounds,
so that a slow or busy machine moves both. It exits with 1 if a target is missed.
"""

import argparse
import asyncio
import sys
from statistics import median
from time import perf_counter, process_time
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table
from server import Server, names, serving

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
LEAST_SHARE = {"memory": 0.65, "sqlite": 0.65}
CLIENTS, CROWD = 8, 64
FLAT_MIB, AS_QUICK = 5, 1.2
"""How much growth in memory, and what ratio of times, still count as none."""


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


def in_process(bot: Any, dialogs: int) -> None:
    for _ in range(dialogs):
        chat = bot.conversation()
        for text in SCRIPT:
            chat.say(text).to_dict()


async def throughput(bot: Any, server: Server, store: str, sizes: Sizes) -> list[Row]:
    turns = CLIENTS * sizes.dialogs * len(SCRIPT)
    own, served, own_cpu, server_cpu, filing_cpu = [], [], 0.0, 0.0, 0.0
    for _ in range(sizes.rounds):
        began, cpu = perf_counter(), process_time()
        in_process(bot, CLIENTS * sizes.dialogs)
        own.append(turns / (perf_counter() - began))
        own_cpu += process_time() - cpu
        began, cpu = perf_counter(), server.cpu_seconds()
        await server.load(CLIENTS, [SCRIPT] * sizes.dialogs)
        served.append(turns / (perf_counter() - began))
        server_cpu += (answered := server.cpu_seconds()) - cpu
        await server.filed()
        filing_cpu += server.cpu_seconds() - answered
    share = median(a / b for a, b in zip(served, own, strict=True))
    overhead = median(1e6 / a - 1e6 / b for a, b in zip(served, own, strict=True))
    alone = median(await server.load(1, [SCRIPT] * sizes.dialogs))
    costs = [1e3 * s / turns / sizes.rounds for s in (server_cpu, own_cpu, filing_cpu)]
    return [
        Row(
            f"Turns a second, {CLIENTS} clients",
            f"{median(served):,.0f}; in process {median(own):,.0f}; share {share:.2f}",
            f"share ≥ {LEAST_SHARE[store]:.2f}",
            share >= LEAST_SHARE[store],
        ),
        Row("Overhead a turn", f"{overhead:.0f} µs"),
        Row("CPU time a turn", "{:.2f} ms; in process {:.2f}; filing later {:.2f}".format(*costs)),
        Row("Turn, one client", f"p50 {1e3 * alone:.2f} ms"),
    ]


async def soak(server: Server, sizes: Sizes) -> list[Row]:
    """The first fifth fills the caches, which are bounded. Growth after that is a leak."""
    dialogs = -(-sizes.soak // (5 * CROWD * len(SCRIPT)))
    times, used = [], []
    for _ in range(5):
        times += await server.load(CROWD, [SCRIPT] * dialogs)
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
    client, long = await server.connect(), next(names)
    for number in range(sizes.depth):
        await client.say(long, SCRIPT[number % len(SCRIPT)])
    early, late = [], []
    for _ in range(10 * sizes.rounds):
        short = next(names)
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
    await server.load(CLIENTS, [SCRIPT])
    await server.filed()
    rows = await throughput(bot, server, store, sizes)
    return rows + await soak(server, sizes) + await depth(server, sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", nargs="?", default=str(DEMO_BUNDLE))
    parser.add_argument("--quick", action="store_true", help="a short run, too short to judge by")
    parser.add_argument("--store", choices=list(LEAST_SHARE), action="append")
    asked = parser.parse_args()
    sizes = Sizes(7, 8, 2_000, 400) if asked.quick else Sizes(9, 25, 100_000, 10_000)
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
