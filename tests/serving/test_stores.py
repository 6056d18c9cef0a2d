"""Conversations are kept: by each store, across workers and servers, and through failures."""

import asyncio
import json
import shutil
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from mossfw.files import sha256
from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.serving.stores import open_store
from mossfw.serving.stores.base import Entry, Head

every_store = pytest.mark.parametrize("pair", ["memory", "sqlite", "redis"], indirect=True)
shared_stores = pytest.mark.parametrize("pair", ["sqlite", "redis"], indirect=True)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """The demo with a shorter wait for its action, and so for a dead server's claim."""
    folder = shutil.copytree(DEMO_BUNDLE, tmp_path_factory.mktemp("short") / "bundle")
    domain, manifest = (
        json.loads((folder / f"{n}.json").read_text()) for n in ("domain", "manifest")
    )
    domain["actions"][0]["timeout"] = 4
    (folder / "domain.json").write_text(json.dumps(domain))
    manifest["files"]["domain.json"] = sha256(folder / "domain.json")
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.fixture(scope="module")
def pairs():
    return {}


@pytest.fixture
def pair(request, pairs, serve_for_module, bundle):
    """Two servers on one store. For memory, which cannot be shared, one server twice."""
    kind = request.param
    if kind not in pairs:
        store = request.getfixturevalue("redis_server").url if kind == "redis" else kind
        options = ("--store", store.replace("sqlite", "sqlite:///kept"))
        first = serve_for_module(*options, model=bundle)
        pairs[kind] = first, first if kind == "memory" else serve_for_module(*options, model=bundle)
    return pairs[kind]


def in_parallel(work, count):
    with ThreadPoolExecutor(16) as threads:
        return list(threads.map(work, range(count)))


@every_store
def test_servers_take_turns_on_one_conversation_and_erase_it(pair, bot, name):
    chat, texts = bot.conversation(), ["cheap food", "in the north", "italian", "the address?"]
    for number, text in enumerate(texts):
        assert pair[number % 2].say(name, text, key=text) == chat.say(text).to_dict()
    assert pair[0].said(name) == texts
    assert name in pair[1].http.get("/inspector/conversations").text
    assert pair[0].http.delete(f"/v1/conversations/{name}").status_code == 204
    assert pair[1].http.get(f"/v1/conversations/{name}").status_code == 404
    assert name not in pair[1].http.get("/inspector/conversations").text
    assert pair[1].say(name, texts[1], key=texts[1]) == bot.conversation().say(texts[1]).to_dict()


def check_serial(servers, bot, name):
    """Turns sent at once are all kept, and each was computed from the one before."""
    texts = [f"{food} food {n}" for n in range(20) for food in ("thai", "cheap", "indian")]
    in_parallel(lambda n: servers[n % len(servers)].say(name, texts[n]), len(texts))
    chat, turns = (
        bot.conversation(),
        servers[0].http.get(f"/v1/conversations/{name}").json()["turns"],
    )
    assert sorted(turn["user"] for turn in turns) == sorted(texts)
    assert turns == [chat.say(turn["user"]).to_dict() | {"user": turn["user"]} for turn in turns]


@every_store
def test_simultaneous_turns_are_applied_one_at_a_time(pair, bot, name):
    check_serial(pair, bot, name)


def test_workers_share_conversations_and_metrics_and_end_with_their_parent(serve, bot, until, name):
    server = serve("--workers", "2")
    server.http.headers["Connection"] = "close"
    check_serial([server], bot, name)
    assert all("mossfw_turns_total 60.0" in server.http.get("/metrics").text for _ in range(6))

    def port_is_free():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) != 0

    server.process.kill()
    until(port_is_free)


@every_store
def test_retries_get_the_same_turn_and_one_booking(pair, booking, name):
    before = pair[0].bookings
    first = pair[0].say(name, booking[0], key="first")
    pair[0].say(name, booking[1])
    turns = in_parallel(lambda n: pair[n % 2].say(name, "yes", key="book"), 8)
    assert turns[0]["action"]["result"] and turns == turns[:1] * 8
    assert pair[0].bookings == before + 1
    assert pair[1].say(name, booking[0], key="first") == first
    assert pair[1].post(name, "no", key="book").status_code == 422
    assert pair[1].said(name) == [*booking, "yes"]


@every_store
def test_a_slow_action_holds_up_its_own_conversation_only(pair, booking, until, name):
    first, second = pair
    first.say(name, *booking)
    before, hold = first.bookings, first.folder / "hold"
    hold.touch()
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(first.say, name, "yes")
        until(lambda: first.bookings > before)
        behind = threads.submit(second.say, name, "yes")
        first.say(f"other-{name}", "hello")
        assert not slow.done() and not behind.done()
        hold.unlink()
        assert slow.result()["action"]["result"] and behind.result()["action"] is None
    assert first.bookings == before + 1


@shared_stores
def test_kill_9_loses_no_acknowledged_turn_and_repeats_no_action(pair, booking, until, name):
    doomed, survivor = pair
    doomed.say(name, *booking)
    before, hold = doomed.bookings, doomed.folder / "hold"
    hold.touch()
    with ThreadPoolExecutor() as threads:
        lost = threads.submit(doomed.say, name, "yes", key="book")
        until(lambda: doomed.bookings > before)
        doomed.kill()
        assert isinstance(lost.exception(), httpx.TransportError)
    hold.unlink()
    assert doomed.start().said(name) == booking
    turn = survivor.say(name, "yes", key="book")
    assert turn["action"]["error"] == "timed out"
    assert doomed.say(name, "yes", key="book") == turn
    assert doomed.say(name, "yes")["action"] is None
    assert doomed.bookings == before + 1


@every_store
def test_trouble_is_ranked_grouped_and_paged_and_goes_once_corrected_or_erased(pair, booking, name):
    first, second = pair
    for old in first.listed("conversations", "conversations"):
        first.http.delete(f"/v1/conversations/{old['conversation']}")
    talks = [
        ["indian food in the east", "no, I said indian in the west"],
        ["let me talk to a person"],
        ["cheap italian with a jacuzzi"],
        ["thai food with a jacuzzi"],
        ["thai food with a helipad"],
        ["thai food with a helipad"],
        ["greek food with a helipad"],
        ["blorp"],
        ["Blorp!"],
        ["what is the meaning of life"],
        [*booking, "yes", "thanks"],
    ]
    for number, texts in enumerate(talks):
        pair[number % 2].say(f"{name}-{number}", *texts)

    def trouble():
        turns = second.listed("trouble", "turns", limit=2)
        return [
            (turn["trouble"], turn["user"].lower().strip("!"), turn["repeats"]) for turn in turns
        ]

    def words():
        return [(each["word"], each["repeats"]) for each in first.listed("ignored-words", "words")]

    listed = trouble()
    assert listed[:3] == [
        ("not_understood", "blorp", 2),
        ("not_understood", "what is the meaning of life", 1),
        ("ignored", "thai food with a helipad", 2),
    ]
    assert [kind for kind, *_ in listed[3:6]] == ["ignored"] * 3
    assert listed[6:8] == [("handoff", talks[1][0], 1), ("rephrased", talks[0][0], 1)]
    assert not {text for _, text, _ in listed} & {*talks[-1]}
    assert words()[0] == ("helipad", 3) and ("jacuzzi", 2) in words()
    chats = second.listed("conversations", "conversations", limit=3)
    assert [(chat["conversation"], chat["turns"], chat["user"]) for chat in chats[::-1]] == [
        (f"{name}-{number}", len(texts), texts[-1]) for number, texts in enumerate(talks)
    ]

    fix = {"conversation": f"{name}-7", "turn": 0, "fields": {"state": {"food": "Thai"}}}
    assert first.http.post("/inspector/corrections", json=fix).status_code == 201
    assert trouble() == listed[1:]
    for number in (5, 6, 7):
        first.http.delete(f"/v1/conversations/{name}-{number}")
    assert ("not_understood", "blorp", 1) in trouble()
    assert words()[0] == ("jacuzzi", 2) and ("helipad", 1) in words()


@pytest.mark.parametrize("store", ["memory", "redis"])
def test_idle_conversations_expire(serve, request, bot, until, name, store):
    url = request.getfixturevalue("redis_server").url if store == "redis" else store
    server = serve("--store", url, "--expire", "1")
    server.say(name, "thai food", key="same")
    server.listed("conversations", "conversations")
    until(lambda: server.http.get(f"/v1/conversations/{name}").status_code == 404)
    assert name not in server.http.get("/inspector/conversations").text
    assert server.say(name, "north", key="same") == bot.conversation().say("north").to_dict()
    if store == "redis":
        client = request.getfixturevalue("redis_server").client
        until(lambda: not client.keys(f"*{name}*"))


def check_outage(server, name, leave, come_back):
    server.say(name, "thai food")
    leave()
    try:
        response = server.post(name, "lost")
        assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
        assert server.http.get("/healthz").status_code == 503
    finally:
        come_back()
    server.say(name, "in the north")
    assert server.said(name) == ["thai food", "in the north"]


@pytest.mark.parametrize("pair", ["redis"], indirect=True)
def test_redis_goes_away_and_comes_back(pair, redis_server, name):
    pair[1].say(f"idle-{name}", "hello")
    check_outage(pair[0], name, redis_server.stop, redis_server.start)
    assert pair[1].say(f"idle-{name}", "hello")  # Its connection died unnoticed.


def test_the_sqlite_file_or_the_table_goes_away_and_comes_back(serve, tmp_path, name):
    table = shutil.copy(DEMO_BUNDLE.parent / "restaurants.csv", tmp_path / "table.csv")
    server, away = serve("--table", table), tmp_path / "away"
    store = tmp_path / "conversations.sqlite3"
    for file in (table, store):
        leave, come_back = (lambda f=file: f.rename(away)), (lambda f=file: away.rename(f))
        check_outage(server, f"{name}-{file.name}", leave, come_back)
    store.rename(away)
    store.touch()
    server.say(name, "hello")
    assert server.http.get(f"/v1/conversations/{name}-table.csv").status_code == 404


def test_a_locked_file_gives_503_and_a_newer_format_is_left_alone(server, name):
    server.say(name, "hello")
    with closing(sqlite3.connect(server.folder / "conversations.sqlite3")) as db:
        db.execute("UPDATE conversations SET format = format + 1 WHERE id = ?", (name,))
        assert server.post(name, "hello").status_code == 503
        db.commit()
    assert "Upgrade mossfw" in server.post(name, "hello").json()["error"]["message"]
    assert server.said(name) == ["hello"]


def test_writes_that_share_a_commit_succeed_or_fail_each_by_itself(tmp_path):
    async def write_together():
        store, other = (open_store(str(tmp_path / "kept.sqlite3")) for _ in range(2))
        writes = [
            asyncio.create_task(
                store.write(name, 0, Head(at + 1, 1), Entry(0, None, b"%d" % at), 9)
            )
            for at, name in enumerate("cabad")
        ]
        await asyncio.sleep(0)
        writes[0].cancel()
        assert await asyncio.gather(*writes[1:]) == [True, True, False, True]
        assert [await other.records(name) for name in "abd"] == [[b"1"], [b"2"], [b"4"]]

    asyncio.run(write_together())
