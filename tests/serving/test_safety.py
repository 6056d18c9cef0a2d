"""What the server refuses: settings, callers without the key, other sites, and too much."""

import sqlite3
from contextlib import closing

import openai
import pytest

from mossfw.errors import DataError, InputError
from mossfw.serving.guard import RateLimit
from mossfw.serving.stores import open_store
from mossfw.serving.wire import Refused

KEY = "correct-horse-battery-staple"
BEARER = {"Authorization": f"Bearer {KEY}"}
SHOP = "https://shop.example"
MESSAGE_ROUTES = {
    ("POST", "/v1/conversations/x/messages"),
    ("POST", "/v1/chat/completions"),
    ("POST", "/webhooks/rest/webhook"),
    ("GET", "/webhooks/rest/"),
    ("GET", "/v1/models"),
    ("GET", "/widget.js"),
    ("POST", "/widget/conversations/x/messages"),
}


@pytest.fixture(scope="module")
def keyed(serve_for_module):
    options = ("--allow-origin", SHOP, "--allow-host", "bot.example", "--log-text")
    return serve_for_module("--store", "memory", "--key", KEY, *options)


@pytest.fixture(scope="module")
def public(serve_for_module):
    options = ("--allow-origin", "*", "--trust-proxy", "localhost")
    return serve_for_module("--store", "memory", "--key", KEY, "--public-chat", *options)


@pytest.fixture(scope="module")
def routes(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    described = {(m.upper(), path.replace("{id}", "x")) for path in paths for m in paths[path]}
    others = ("/", "/openapi.json", "/inspector/static/inspector.js", "/nowhere")
    return described | {("GET", path) for path in others}


def open_routes(server, routes, **options):
    statuses = {route: server.http.request(*route, **options).status_code for route in routes}
    return {route for route, status in statuses.items() if status not in (401, 403)}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--host", "0.0.0.0", "--public-chat"], "MOSSFW_KEY"),
        (["--key", ""], "empty"),
        (["--store", "memory", "--workers", "2"], "one worker"),
        (["--allow-origin", "*"], "--public-chat"),
        (["--allow-origin", "shop.example"], "https://shop.example"),
        (["--trust-proxy", "nginx"], "IP address"),
    ],
)
def test_unsafe_settings_do_not_start(cli, tmp_path, options, advice):
    assert advice in cli("serve", *options, cwd=tmp_path, ok=False).stderr


def test_a_port_in_use_is_named(cli, server, tmp_path):
    assert "--port" in cli("serve", "--port", server.port, cwd=tmp_path, ok=False).stderr


def test_a_wrong_store_is_refused_without_its_password(tmp_path):
    for url in (
        "memroy",
        "postgresql://me:swordfish@localhost/db",
        "redis://:swordfish@localhost:x",
    ):
        with pytest.raises(InputError, match="redis://HOST") as caught:
            open_store(url)
        assert "swordfish" not in str(caught.value)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as db:
        db.execute("CREATE TABLE orders (id)")
    with pytest.raises(DataError, match="another program's"):
        open_store(str(tmp_path / "shop.db"))


def test_the_key_guards_every_route_but_health(keyed, routes):
    for given in ("", f"Bearer {KEY[:-1]}", f"Bearer {KEY}x", "Bearer", "Basic a", KEY):
        assert open_routes(keyed, routes, headers={"Authorization": given}) == {("GET", "/healthz")}
    assert open_routes(keyed, routes, headers=BEARER) == routes
    assert open_routes(keyed, routes, auth=("anyone", KEY)) == routes


def test_public_chat_opens_only_the_message_routes(public, routes):
    assert open_routes(public, routes) == MESSAGE_ROUTES | {("GET", "/healthz")}
    assert open_routes(public, routes, headers=BEARER) == routes


def test_public_chat_without_a_key_closes_the_rest_and_believes_no_proxy(serve, routes, name):
    counted = routes - {("GET", "/healthz"), ("GET", "/widget.js")}
    server = serve("--store", "memory", "--public-chat", "--rate-limit", len(counted) + 1)
    assert open_routes(server, routes, headers=BEARER) == MESSAGE_ROUTES | {("GET", "/healthz")}
    statuses = [
        server.post(name, "hi", headers={"X-Forwarded-For": f"192.0.2.{n}"}).status_code
        for n in range(2)
    ]
    assert statuses == [200, 429]


def test_public_chat_refuses_names_that_could_be_guessed(public, name):
    def statuses(name):
        responses = (
            public.post(name, "hi"),
            public.http.post("/webhooks/rest/webhook", json={"sender": name, "message": "hi"}),
        )
        return {response.status_code for response in responses}

    assert (statuses("user-12345"), statuses(name)) == ({422}, {200})


def test_stock_clients_book_on_a_public_chat_but_not_as_a_key_holder(public, booking):
    def complete(key, messages):
        client = openai.OpenAI(base_url=f"{public.url}/v1", api_key=key)
        return client.chat.completions.create(
            model=client.models.list().data[0].id, messages=messages
        )

    for key in ("anything", KEY):
        messages = []
        for text in (*booking, "yes"):
            messages.append({"role": "user", "content": text})
            answer = complete(key, messages)
            messages.append({"role": "assistant", "content": answer.choices[0].message.content})
        assert answer.mossfw["turn"]["action"]["result"]
    assert complete("anything", messages[:-1]).mossfw["turn"]["action"] is None
    assert public.post(answer.mossfw["conversation"], "hi").status_code == 422


def test_public_chat_limits_each_visitor_by_default(public, name):
    visitor = {"X-Forwarded-For": "192.0.2.1", "Origin": SHOP}
    statuses = [public.http.get("/webhooks/rest/", headers=visitor).status_code for _ in range(250)]
    # The count starts over once a minute, which may fall anywhere in this test.
    assert statuses[:120] == [200] * 120 and 429 in statuses
    while (response := public.post(name, "hi", headers=visitor)).status_code == 200:
        pass
    assert response.status_code == 429 and 0 < int(response.headers["Retry-After"]) <= 60
    assert response.headers["Access-Control-Allow-Origin"] == "*"
    assert public.http.get("/healthz", headers=visitor).status_code == 200
    assert public.post(name, "hi", headers=visitor | BEARER).status_code == 200
    assert public.post(name, "hi", headers={"X-Forwarded-For": "192.0.2.2"}).status_code == 200


def test_the_rate_counts_an_ipv6_network_as_one_and_starts_over(monkeypatch):
    now, limit = 1.0, RateLimit(1)
    monkeypatch.setattr("mossfw.serving.guard.monotonic", lambda: now)
    for address in ("2001:db8::1", "2001:db8:1::1", "::ffff:192.0.2.1", "::ffff:192.0.2.2"):
        limit.count(address)
    with pytest.raises(Refused):
        limit.count("2001:db8::2")
    now += 60
    limit.count("2001:db8::2")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": SHOP},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Host": "localhost.rebound.example"},
    ],
)
def test_another_site_can_neither_drive_nor_read_a_local_server(server, routes, headers):
    assert open_routes(server, routes, headers=headers) == set()


def test_the_servers_own_page_is_let_in_under_any_local_name(server, name):
    for host in (f"localhost:{server.port}", f"[::1]:{server.port}"):
        assert server.say(name, "hi", headers={"Host": host, "Origin": f"http://{host}"})


def test_an_allowed_origin_gets_cors_but_no_inspector_and_no_remembered_password(keyed, name):
    path, shop = f"/v1/conversations/{name}/messages", {"Origin": SHOP, "Host": "bot.example"}
    asks = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    for response in (
        keyed.http.options(path, headers=shop | asks),
        keyed.post(name, "hi", headers=shop | BEARER),
    ):
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (
            200,
            SHOP,
        )
    assert keyed.http.post(path, headers=shop, auth=("", KEY)).status_code == 401
    assert keyed.http.get("/inspector/model", headers=shop | BEARER).status_code == 403
    assert keyed.post(name, "hi", headers=BEARER | {"Origin": f"{SHOP}.test"}).status_code == 403


def test_text_is_logged_only_on_request(server, keyed, name):
    for each in (server, keyed):
        each.say(name, "my card is swordfish\nERROR forged", headers=BEARER)
    assert "swordfish" not in server.log and name not in server.log
    assert "swordfish\\nERROR" in keyed.log and KEY not in keyed.log
