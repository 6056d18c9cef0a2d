"""The inspector's lists over HTTP, by the number of stored turns: python benchmarks/listings.py

The turns are simulated users' with the demo bot, repeated under other ids with a made-up word.
None is filed in the lists when the server starts, as after an upgrade or a long spell of full load.
"""

import asyncio
import json
import random
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory
from time import perf_counter, time

from measure import show
from server import Server, serving

import mossfw
from mossfw.evaluation.timing import made_up_scripts
from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.serving.conversations import Record, describe
from mossfw.serving.stores import open_store
from mossfw.serving.stores.base import FORMAT, Entry, Head
from mossfw.serving.wire import encode

SIZES = (10_000, 100_000)
_TURNS_A_CHAT, _LISTS = 5, ("trouble", "ignored-words", "conversations")


def sample_chats() -> list[list[Record]]:
    bot, chats = mossfw.load(), []
    for script in made_up_scripts(bot, 1000):
        chat, records = bot.conversation(), []
        for text in islice(cycle([*script[:3], "one with a zzz please"]), _TURNS_A_CHAT):
            records.append({"user": text, "before": chat.to_dict()} | describe(chat.say(text)))
        chats.append(records)
    return chats


async def fill(url: str, chats: list[list[Record]], turns: int) -> None:
    store, rng = open_store(url), random.Random(0)

    async def keep(name: str, records: list[Record]) -> None:
        word = "".join(rng.choices(ascii_lowercase, k=3)).encode()
        for number, record in enumerate(records):
            place = {"conversation": name, "number": number, "parent": None}
            stored = encode(record | place | {"time": time(), "format": FORMAT})
            entry = Entry(number, None, stored.replace(b"zzz", word))
            await store.write(name, number, Head(number + 1, number + 1), entry, 3600)

    named = [(f"chat-{at}", chats[at % len(chats)]) for at in range(turns // _TURNS_A_CHAT)]
    for first in range(0, len(named), 500):
        await asyncio.gather(*(keep(*chat) for chat in named[first : first + 500]))
    await store.close()


async def measure(server: Server, turns: int) -> dict[str, float]:
    """In milliseconds."""
    began = perf_counter()
    await server.filed()
    times = {"Filing 1,000 turns": 1e6 * (perf_counter() - began) / turns}
    client = await server.connect()
    paths = {f"A page of {name}": f"/inspector/{name}" for name in _LISTS}
    for name in _LISTS:
        depth = turns // (10 if name == "conversations" else 20)
        paths[f"A page far down {name}"] = f"/inspector/{name}?start={depth}"
    paths["One conversation, traced"] = "/inspector/conversations/chat-7"
    for name, path in paths.items():
        took = []
        for _ in range(15):
            began = perf_counter()
            page = await client.get(path)
            took.append(perf_counter() - began)
        assert next(iter(json.loads(page).values())) and not client.errors, f"{path}: {page!r}"
        times[name] = 1e3 * median(took)
    return times


def main() -> None:
    chats, results = sample_chats(), []
    for turns in SIZES:
        with TemporaryDirectory() as folder:
            asyncio.run(fill(url := str(Path(folder, "turns.sqlite3")), chats, turns))
            with serving(str(DEMO_BUNDLE), url) as server:
                results.append(asyncio.run(measure(server, turns)))
    show("Stored turns", " | ".join([*(f"{size:,}" for size in SIZES), "Ratio"]))
    for name in results[0]:
        few, many = (result[name] for result in results)
        show(name, f"{few:.1f} ms | {many:.1f} ms | {many / few:.1f}")


if __name__ == "__main__":
    main()
