"""Real server processes and a real Redis, all on loopback."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4

import httpx
import pytest
import redis
from playwright.sync_api import expect, sync_playwright

import mossfw
from mossfw.runtime.bot import DEMO_BUNDLE

expect.set_options(timeout=30_000)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while True:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if result := condition():
                return result
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Server:
    """Servers in one folder share the default store and the list of bookings."""

    def __init__(self, folder, *options, model=DEMO_BUNDLE):
        self.folder, self.options, self.model, self.port = folder, options, model, 0
        self._log = folder / f"{uuid4().hex}.log"

    def start(self):
        launch = Path(__file__).with_name("launch.py")
        command = [sys.executable, launch, "serve", self.model, "--port", self.port, *self.options]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
                env={k: v for k, v in os.environ.items() if not k.startswith("MOSSFW_")}
                | {"TMPDIR": str(self.folder)},
            )
        wait_until(lambda: "Serving on" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port = int(re.search(r"http://\S+:(\d+)", self.log)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False, verify=False)
        wait_until(lambda: self.http.get("/healthz").status_code == 200)
        return self

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def bookings(self):
        file = self.folder / "bookings"
        return len(file.read_text().splitlines()) if file.exists() else 0

    def post(self, conversation, text, key=None, headers=()):
        headers = dict(headers) | ({"Idempotency-Key": key} if key else {})
        path = f"/v1/conversations/{conversation}/messages"
        return self.http.post(path, json={"text": text}, headers=headers)

    def say(self, conversation, *texts, **options):
        """The last turn."""
        for text in texts:
            response = self.post(conversation, text, **options)
            assert response.status_code == 200, response.text
        return response.json()

    def listed(self, route, key, **query):
        """Every item of one of the inspector's lists, page by page."""
        items, start = [], 0
        while start is not None:
            page = self.http.get(f"/inspector/{route}", params=query | {"start": start}).json()
            if page.get("complete", True):
                items, start = items + page[key], page["next"]
        return items

    def said(self, conversation):
        response = self.http.get(f"/v1/conversations/{conversation}")
        assert response.status_code == 200, response.text
        return [turn["user"] for turn in response.json()["turns"]]


class Redis:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder, self.url = folder, f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)

    def start(self):
        options = f"--bind 127.0.0.1 --port {self.port} --appendonly yes".split()
        self.process = subprocess.Popen(
            ["redis-server", *options], cwd=self.folder, stdout=subprocess.DEVNULL
        )
        wait_until(self.client.ping)

    def stop(self):
        self.process.terminate()
        self.process.wait()


def _starter(stack, folder):
    def start(*options, **more):
        server = Server(folder, *options, **more)
        stack.callback(server.kill)
        return server.start()

    return start


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:
        yield _starter(stack, tmp_path)


@pytest.fixture(scope="module")
def serve_for_module(tmp_path_factory):
    with ExitStack() as stack:
        yield _starter(stack, tmp_path_factory.mktemp("server"))


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One with every default."""
    with ExitStack() as stack:
        yield _starter(stack, tmp_path_factory.mktemp("server"))()


@pytest.fixture(scope="module")
def redis_server(require, tmp_path_factory):
    require(shutil.which("redis-server"), "install redis-server")
    running = Redis(tmp_path_factory.mktemp("redis"))
    running.start()
    yield running
    running.stop()


@pytest.fixture(scope="module")
def browser(require):
    require(program := shutil.which("chromium"), "install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def until():
    return wait_until


@pytest.fixture
def name():
    return uuid4().hex


@pytest.fixture(scope="session")
def bot():
    return mossfw.load()


@pytest.fixture(scope="session")
def booking(bot):
    """Messages after which a yes books a table."""
    texts = ["i want italian food in the north", "book a table for 4 people tomorrow at 7 pm"]
    chat = bot.conversation()
    turns = [chat.say(text) for text in (*texts, "yes")]
    assert turns[-1].action, f"the demo did not book: {turns}"
    return texts
