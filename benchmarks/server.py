"""Starts `mossfw serve` on loopback, and talks to it."""

import asyncio
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from time import perf_counter, sleep
from urllib.request import ProxyHandler, build_opener

import psutil

from mossfw.evaluation.timing import Script

names = map("load-{}".format, count())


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
        await self._answer()
        return perf_counter() - began

    async def get(self, path: str) -> bytes:
        self.writer.write(b"GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n" % path.encode())
        return await self._answer()

    async def _answer(self) -> bytes:
        head = await self.reader.readuntil(b"\r\n\r\n")
        self.errors += not head.startswith(b"HTTP/1.1 200")
        return await self.reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))

    async def talk(self, scripts: Sequence[Script]) -> list[float]:
        named = [(next(names), script) for script in scripts]
        return [await self.say(name, text) for name, script in named for text in script]


class Server:
    def __init__(self, pid: int, port: int) -> None:
        self.process, self.port, self.errors = psutil.Process(pid), port, 0

    async def connect(self) -> Client:
        return Client(*await asyncio.open_connection("127.0.0.1", self.port))

    async def load(self, clients: int, scripts: Sequence[Script]) -> list[float]:
        """The time that each turn took. Every client says every script."""
        crowd = [await self.connect() for _ in range(clients)]
        times = await asyncio.gather(*(client.talk(scripts) for client in crowd))
        for client in crowd:
            self.errors += client.errors
            client.writer.close()
        return [took for each in times for took in each]

    async def filed(self) -> None:
        """Wait until every turn is in the inspector's lists, which a busy server puts off."""
        client = await self.connect()
        while not json.loads(await client.get("/inspector/conversations?limit=1"))["complete"]:
            pass
        client.writer.close()

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def mib(self) -> float:
        return self.process.memory_info().rss / 2**20


@contextmanager
def serving(bundle: str, store: str, *options: str) -> Iterator[Server]:
    """`store` is as for `--store`, or "sqlite" for a new file."""
    with tempfile.TemporaryDirectory() as folder:
        url = f"{folder}/load.sqlite3" if store == "sqlite" else store
        command = [sys.executable, "-m", "mossfw", "serve", bundle, "--port", "0", "--store", url]
        with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as process:
            try:
                assert process.stderr is not None
                said = ""
                while not (found := re.search(r"127\.0\.0\.1:(\d+)", said)):
                    said += process.stderr.readline() or sys.exit(said)
                _wait_for(f"http://{found[0]}/healthz")
                yield Server(process.pid, int(found[1]))
            finally:
                process.terminate()


def _wait_for(url: str) -> None:
    for _ in range(3000):
        try:
            return build_opener(ProxyHandler({})).open(url).close()
        except OSError:
            sleep(0.02)
    sys.exit(f"{url} did not answer within a minute.")
