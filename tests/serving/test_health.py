"""Whatever a store, a table or a client does, the server says so, answers and can be stopped."""

import asyncio
import re
import resource
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from mossfw.runtime.bot import DEMO_BUNDLE

HEAD = b"POST /v1/conversations/c/messages HTTP/1.1\r\nHost: localhost\r\n"
STALLS = [b"", HEAD, HEAD + b'Content-Length: 50\r\n\r\n{"text"']


def statuses(server, name):
    return server.post(name, "hello").status_code, server.http.get("/healthz").status_code


def stalled(server, data):
    connection = socket.create_connection(("127.0.0.1", server.port), 60)
    connection.sendall(data)
    return connection


@pytest.fixture
def primary_address():
    """A port that leads new connections to `target["port"]`, as a managed Redis's name does."""
    target, loop = {}, asyncio.new_event_loop()

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def forward(reader, writer):
        back, onward = await asyncio.open_connection("127.0.0.1", target["port"])
        await asyncio.gather(pipe(reader, onward), pipe(back, writer))

    proxy = loop.run_until_complete(asyncio.start_server(forward, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield proxy.sockets[0].getsockname()[1], target
    loop.call_soon_threadsafe(proxy.close)


def test_a_redis_failover_is_reported_and_then_followed(
    serve, redis_server, primary_address, tmp_path, until, name
):
    (port, target), old, new = primary_address, redis_server, type(redis_server)(tmp_path)
    target["port"] = old.port
    server = serve("--store", f"redis://127.0.0.1:{port}/0")
    new.start()
    try:
        assert statuses(server, name) == (200, 200)
        old.client.replicaof("127.0.0.1", new.port)
        assert statuses(server, name) == (503, 503)
        assert server.http.get("/healthz").status_code == 503
        server.post(name, "hello")
        target["port"] = new.port
        assert statuses(server, name) == (200, 200)
        new.client.config_set("maxmemory", 1)
        assert statuses(server, name) == (503, 503)
    finally:
        new.stop()


def test_a_full_disk_is_reported_until_there_is_room(serve, require, until, name):
    require(hasattr(resource, "prlimit"), "use Linux")
    server = serve()
    room = (server.folder / "conversations.sqlite3-wal").stat().st_size + 100_000
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, -1))
    until(lambda: server.post(name, "hello").status_code == 503)
    assert server.http.get("/healthz").status_code == 503
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (-1, -1))
    assert statuses(server, name) == (200, 200)


def test_a_table_or_a_client_that_hangs_is_given_up(serve, tmp_path, until, name):
    (tmp_path / "impatient").touch()
    table = shutil.copy(DEMO_BUNDLE.parent / "restaurants.csv", tmp_path / "table.csv")
    server = serve("--table", table)
    whole = HEAD + b'Content-Length: 14\r\n\r\n{"text": "hi"}'
    for connection in [stalled(server, data) for data in (*STALLS, whole + HEAD)]:
        with connection, suppress(ConnectionResetError):
            while connection.recv(65536):  # A connection that stays open times out.
                pass
    (tmp_path / "stuck").touch()
    assert statuses(server, name) == (503, 503)
    (tmp_path / "stuck").unlink()
    until(lambda: statuses(server, name) == (200, 200))


def test_sigterm_finishes_an_action_and_drops_stalled_requests(serve, booking, until, name):
    server = serve()
    server.say(name, *booking)
    (server.folder / "hold").touch()
    with ThreadPoolExecutor() as threads, stalled(server, STALLS[-1]) as connection:
        slow = threads.submit(server.say, name, "yes")
        until(lambda: server.bookings)
        server.process.send_signal(signal.SIGTERM)
        with suppress(ConnectionResetError):
            assert connection.recv(1) == b""
        (server.folder / "hold").unlink()
        assert slow.result()["action"]["result"]
    server.process.wait(60)


def test_a_head_request_is_answered_and_its_connection_goes_on(server, name):
    assert server.http.head("/healthz").status_code == 200
    assert server.http.head("/healthz", headers={"Connection": "close"}).status_code == 200
    assert statuses(server, name) == (200, 200)


def test_a_turn_is_in_the_histograms_once_it_is_answered(server, name):
    def observed():
        metrics = server.http.get("/metrics").text
        return float(re.search(r"^mossfw_confidence_count (.*)", metrics, re.M)[1])

    before = observed()
    server.say(name, "hello")
    assert observed() == before + 1
