"""Who may say which user is speaking, for records that have an owner."""

import threading
import time
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jwt
import pytest
from playwright.sync_api import expect

ORDERS = Path(__file__).parents[2] / "docs" / "examples" / "orders.csv"
KEY, SECRET = "k" * 20, "s" * 64
WITH_KEY = {"Authorization": f"Bearer {KEY}"}
QUESTION, ADDRESS = "what address is order 10442 going to?", "18 Quay Street"


def token(user="c17", secret=SECRET, algorithm="HS256", lifetime=600):
    claims = {"sub": user} | ({"exp": int(time.time()) + lifetime} if lifetime else {})
    return jwt.encode(claims, secret, algorithm)


def signed(*arguments, **options):
    return {"Mossfw-User-Token": token(*arguments, **options)}


@pytest.fixture(scope="module")
def model(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    cli("init", "orders", "--table", ORDERS, "--owner", "customer_id", cwd=folder)
    cli("train", "--domain", "orders", cwd=folder)
    return folder / "runs" / "orders"


@pytest.fixture(scope="module")
def shop(serve_for_module, model):
    options = ("--public-chat", "--allow-origin", "*", "--rate-limit", 0, "--store", "memory")
    return serve_for_module(*options, "--key", KEY, "--token-secret", SECRET, model=model)


def ask(server, route, name, headers=None, **more):
    path, body = {
        "native": (f"/v1/conversations/{name}/messages", {"text": QUESTION}),
        "widget": (f"/widget/conversations/{name}/messages", {"text": QUESTION}),
        "rasa": ("/webhooks/rest/webhook", {"sender": name, "message": QUESTION}),
        "openai": ("/v1/chat/completions", {"messages": [{"role": "user", "content": QUESTION}]}),
    }[route]
    return server.http.post(path, json=body | more, headers=headers)


@pytest.mark.parametrize("route", ["native", "widget", "rasa", "openai"])
def test_only_a_key_or_a_token_says_who_is_speaking(shop, name, route):
    assert "sign in" in ask(shop, route, name).text
    assert ADDRESS not in ask(shop, route, name, user="c17").text
    assert "in your account" in ask(shop, route, f"{name}2", signed("c21")).text
    assert ADDRESS in ask(shop, route, name, signed()).text
    assert ADDRESS in ask(shop, route, name, WITH_KEY, user="c17").text


@pytest.mark.parametrize(
    "options",
    [
        {"secret": "t" * 64},
        {"secret": None, "algorithm": "none"},
        {"algorithm": "HS512"},
        {"lifetime": -600},
        {"lifetime": None},
    ],
)
def test_a_token_that_is_forged_or_old_is_refused(shop, name, options):
    assert ask(shop, "native", name, signed(**options)).status_code == 401


def test_a_conversation_stays_with_its_user(shop, name):
    assert ADDRESS in shop.say(name, QUESTION, key="first", headers=signed())["text"]
    for headers in ({}, signed("c21"), WITH_KEY):
        assert shop.post(name, "and the total?", headers=headers).status_code == 403
        assert shop.post(name, QUESTION, "first", headers).status_code == 403
    assert "£83.50" in shop.say(name, "and the total?", headers=signed())["text"]


def test_a_history_leads_no_one_else_to_its_record(shop, name):
    first = ask(shop, "openai", name, signed()).json()["choices"][0]["message"]
    messages = [{"role": "user", "content": QUESTION}, first, {"role": "user", "content": "total?"}]
    assert "£83.50" in ask(shop, "openai", name, signed(), messages=messages).text
    for headers, more in (({}, {"user": "c17"}), (signed("c21"), {})):
        response = ask(shop, "openai", name, headers, messages=messages, **more)
        assert (response.status_code, "£83.50" in response.text) == (200, False)


def test_a_server_without_a_key_or_a_secret_takes_no_ones_word(serve, model, name):
    server = serve("--store", "memory", model=model)
    assert ask(server, "native", name, user="c17").status_code == 403
    assert ask(server, "native", name, signed()).status_code == 403
    assert "sign in" in ask(server, "openai", name, user="c17").text


def test_the_widget_sends_the_token_and_hides_the_chat_from_the_next_user(shop, browser, tmp_path):
    for user in ("c17", "c21"):
        tag = f'<script src="{shop.url}/widget.js" data-user-token="{token(user)}"></script>'
        (tmp_path / f"{user}.html").write_text(f"<!doctype html><body>{tag}")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), handler) as site,
        closing(browser.new_page()) as page,
    ):
        threading.Thread(target=site.serve_forever, daemon=True).start()
        for user, reply in (("c17", ADDRESS), ("c21", "in your account")):
            page.goto(f"http://127.0.0.1:{site.server_port}/{user}.html")
            page.get_by_role("button", name="Chat with us").click()
            expect(page.get_by_role("log")).not_to_contain_text(ADDRESS)
            page.get_by_role("textbox").fill(QUESTION)
            page.keyboard.press("Enter")
            expect(page.get_by_role("log")).to_contain_text(reply)
        site.shutdown()
