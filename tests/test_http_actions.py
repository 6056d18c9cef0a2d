"""Actions that are HTTP calls, against a service on loopback. The messages are model-written."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import mossfw
from mossfw.authoring.create import create_folder
from mossfw.authoring.folder import Folder
from mossfw.authoring.sources import find_corpus
from mossfw.export.bundle import export_bundle
from mossfw.training.train import train

LAPTOPS = Path(__file__).parent.parent / "docs" / "examples" / "laptops.csv"
ACTIONS = """
[slots.order_id]
kind = "text"
words = ["order number"]

[slots.note]
kind = "text"

[slots.quantity]
kind = "count"

[actions.reserve]
slots = ["Name", "quantity"]
url = "${SHOP_URL}/reserve"

[actions.cancel_order]
slots = ["order_id"]
url = "${SHOP_URL}/cancel"
headers.Authorization = "Bearer ${SHOP_TOKEN}"
timeout = 0.5

[actions.leave_message]
slots = ["note"]
url = "${SHOP_URL}/message"
"""


class Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append((self.path, dict(self.headers), body))
        status, answer = self.server.answer
        if status == "hang":
            self.server.released.wait(10)
        elif status != "hang up":
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Set-Cookie", "session=1")
            self.end_headers()
            self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    work = tmp_path_factory.mktemp("http")
    create_folder(work / "shop", str(LAPTOPS), None)
    with (work / "shop" / "domain.toml").open("a") as file:
        file.write(ACTIONS)
    train(find_corpus(str(work / "shop"), None), work / "run")
    export_bundle(work / "run", work / "bundle")
    return work / "bundle"


@pytest.fixture
def service(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        server.calls, server.answer, server.released = [], (200, {}), threading.Event()
        monkeypatch.setenv("SHOP_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("SHOP_TOKEN", "s3cret")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture(scope="module")
def unconnected(bundle):
    stubs = {"cancel_order": lambda order_id: None, "leave_message": lambda note: None}
    return mossfw.load(bundle, actions=stubs | {"reserve": lambda **_: None})


def talk(chat, messages):
    return [chat.say(text) for text in messages.split(" | ")][-1]


def test_the_arguments_are_posted_and_the_answer_is_told(bundle, service):
    service.answer = (200, {"refund": "£22.00"})
    turn = talk(mossfw.load(bundle).conversation(), "cancel order A-17 | yes")
    [(path, headers, body)] = service.calls
    assert (path, body) == ("/cancel", {"order_id": "A-17"})
    assert headers["Authorization"] == "Bearer s3cret"
    assert turn.action["result"] == {"refund": "£22.00"}
    assert "£22.00" in turn.text


def test_users_text_stays_in_the_body(bundle, service):
    bot, text = mossfw.load(bundle), "zq/../x&y=${SHOP_TOKEN}\r\nX-Zq: 1"
    for _ in range(2):
        talk(bot.conversation(), f"/leave_message | /inform{json.dumps({'note': text})} | yes")
        assert bot.perform("leave_message", {"note": text})["error"] is None
    path, headers, body = service.calls[-1]
    assert (path, body) == ("/message", {"note": text})
    assert not any(word in str(headers).lower() for word in ("zq", "s3cret", "cookie"))


@pytest.mark.parametrize(
    ("status", "answer", "intent", "error"),
    [
        (204, b"", "done", None),
        (200, b"OK\n", "done", None),
        (200, b"<html>Please log in", "unconfirmed", "no clear answer"),
        (200, {"text": "x" * 70_000}, "unconfirmed", "no clear answer"),
        (200, {"status": "error", "message": "out of stock"}, "failed", "out of stock"),
        (200, {"Status": "REJECTED"}, "failed", "the request was refused"),
        (200, {"statusCode": 404}, "failed", "the request was refused"),
        (200, False, "failed", "the request was refused"),
        (200, {"errors": [{"message": "not allowed"}]}, "failed", "not allowed"),
        (200, {"data": {"cancel": {"userErrors": [{"message": "late"}]}}}, "failed", "late"),
        (200, {"result": {"success": "false", "reason": "late"}}, "failed", "late"),
        (200, {"ok": False}, "failed", "the request was refused"),
        (409, {"error": "it has shipped"}, "failed", "it has shipped"),
        (422, {"error": {"message": "no such order"}}, "failed", "no such order"),
        (401, {"error": "bad token s3cret"}, "failed", "the service is not available"),
        (500, {"error": "db at 10.0.0.7"}, "unconfirmed", "no clear answer"),
        (502, b"", "unconfirmed", "no clear answer"),
        (503, b"", "failed", "the service is not available"),
        (307, {}, "failed", "the service is not available"),
        (504, b"", "uncertain", "timed out"),
        ("hang", b"", "uncertain", "timed out"),
        ("hang up", b"", "uncertain", "timed out"),
    ],
)
def test_each_outcome_is_told_as_it_is(bundle, service, status, answer, intent, error):
    service.answer = (status, answer)
    turn = talk(mossfw.load(bundle).conversation(), "cancel order 10442 | yes")
    assert (turn.system_act, turn.action["error"]) == ([{"intent": intent}], error)
    assert len(service.calls) == 1


def test_a_success_may_have_a_status_and_no_errors(bundle, service):
    service.answer = (200, {"status": "cancelled", "errors": [], "payment": {"status": "failed"}})
    turn = talk(mossfw.load(bundle).conversation(), "cancel order 10442 | yes")
    assert turn.action["error"] is None


@pytest.mark.parametrize(("status", "keys"), [(500, 1), (504, 1), (503, 2)])
def test_try_again_reads_the_request_back(bundle, service, status, keys):
    service.answer, chat = (status, b""), mossfw.load(bundle).conversation()
    turn = talk(chat, "cancel order 10442 | yes | ok, please try again")
    assert (turn.system_act[0]["intent"], len(service.calls)) == ("confirm", 1)
    assert chat.say("yes").action["arguments"] == {"order_id": "10442"}
    assert len({headers["Idempotency-Key"] for _, headers, _ in service.calls}) == keys


def test_a_refused_connection_is_a_failure(bundle, service, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SHOP_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        turn = talk(mossfw.load(bundle).conversation(), "cancel order 10442 | yes")
    assert turn.text == "Sorry, I could not cancel order: the service is not available."


def test_one_request_keeps_one_idempotency_key(bundle, service):
    bot = mossfw.load(bundle)
    chat = bot.conversation()
    chat.say("cancel order 10442")
    service.answer, saved = ("hang up", b""), chat.to_json()
    chat.say("yes")
    service.answer = (200, {})
    bot.conversation(saved).say("yes")
    talk(chat, "cancel order 10442 | yes")
    talk(chat, "cancel order 10443 | yes")
    talk(bot.conversation(), "cancel order 10442 | yes")
    first, replayed, retried, other, anew = (c[1]["Idempotency-Key"] for c in service.calls)
    assert first == replayed == retried
    assert len({first, other, anew}) == 3


def test_a_missing_variable_is_named_at_load(bundle, service, monkeypatch):
    monkeypatch.delenv("SHOP_TOKEN")
    with pytest.raises(mossfw.DataError, match="environment variable SHOP_TOKEN"):
        mossfw.load(bundle)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("/cancel", "/cancel/{order_id}", "JSON body"),
        ("${SHOP_TOKEN}", "abc123", "holds a secret"),
        ("${SHOP_URL}/cancel", "https://bot:pw@shop.example/cancel", "holds a secret"),
        ("${SHOP_URL}/cancel", "file:///cancel", "must start with"),
    ],
)
def test_check_refuses_a_slot_or_a_secret_in_the_call(bundle, tmp_path, old, new, problem):
    written = (bundle.parent / "shop" / "domain.toml").read_text()
    (tmp_path / "domain.toml").write_text(written.replace(old, new))
    with pytest.raises(mossfw.DataError, match=problem):
        Folder(tmp_path)


@pytest.mark.parametrize(
    ("message", "starts"),
    [
        ("cancel my order", True),
        ("I was hoping to cancel an order I placed yesterday", True),
        ("I want my order cancelled", True),
        ("I don't need it so please cancel the purchase", True),
        ("can I cancle my order?", True),
        ("how do I cancel my order?", True),
        ("cancel all of my order", True),
        ("I need to cancel because of a mistake in my order", True),
        ("cancel my order from last week and keep me posted", True),
        ("cancel my order, I don't want to keep it", True),
        ("my wife told me to cancel the order but I want to keep it", False),
        ("I was going to cancel my order but I changed my mind", False),
        ("cancel just the mouse from my order", False),
        ("cancel part of my order", False),
        ("cancel my order except the bag", False),
        ("how do I cancel an order?", False),
        ("was my order cancelled?", False),
        ("what happens if I cancel my order?", False),
        ("I do not want to cancel my order", False),
        ("what is your cancellation policy?", False),
        ("cancel my subscription", False),
        ("cancel that, show me gaming laptops", False),
        ("I want to order a laptop", False),
        ("where is order 10442?", False),
        ("leave a message | cancel", False),
    ],
)
def test_cancel_order_starts_when_asked_for_and_only_then(unconnected, message, starts):
    turn = talk(unconnected.conversation(), message)
    assert ({"intent": "request", "slot": "order_id"} in turn.system_act) == starts
    assert not (starts and turn.ignored)


@pytest.mark.parametrize(
    ("messages", "order"),
    [
        ("cancel my order | it's #10442 | yes", "10442"),
        ("cancel order 10442 | no, 10443 | yes, cancel it", "10443"),
        ("cancel order 10442 | yes | cancel order 10443 | yes", "10443"),
        ("cancel order 10442 | yes | cancel my order | yes", None),
        ("cancel order 10442 | cancel", None),
        ("cancel order 10442 | no, keep it | yes", None),
        ("cancel my order | never mind | cancel my order | yes", None),
    ],
)
def test_it_runs_on_the_order_that_was_read_back(unconnected, messages, order):
    action = talk(unconnected.conversation(), messages).action
    assert (action and action["arguments"]["order_id"]) == order


@pytest.mark.parametrize("count", ["2", "two", "2 of the", "2 x"])
def test_a_number_before_the_goods_is_their_quantity(unconnected, count):
    name = unconnected.conversation().say("the cheapest laptop").entity["Name"]
    action = talk(unconnected.conversation(), f"reserve {count} {name} | yes").action
    assert action["arguments"] == {"Name": name, "quantity": 2}


def test_the_user_chooses_the_goods(unconnected):
    chat = unconnected.conversation()
    offered = chat.say("reserve 3 gaming laptops")
    assert {item["intent"] for item in offered.system_act}.isdisjoint(("confirm", "request"))
    action = talk(chat, "yes | yes").action
    assert action["arguments"] == {"Name": offered.entity["Name"], "quantity": 3}


@pytest.mark.parametrize("messages", ["reserve 4 of them", "reserve it | 3 | make it 4"])
def test_a_quantity_keeps_the_row_in_view(unconnected, messages):
    chat = unconnected.conversation()
    name = chat.say("the cheapest laptop").entity["Name"]
    assert talk(chat, f"{messages} | yes").action["arguments"] == {"Name": name, "quantity": 4}
