"""The native routes, Rasa's channel, metrics and the OpenAPI description."""

import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

import mossfw
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.serving.middleware import MAX_BODY

TEXTS = ["hello", "a cheap restaurant in the north", "italian food", "what is the phone number?"]


def test_turns_are_those_of_the_python_api(server, bot, name):
    chat = bot.conversation()
    expected = [chat.say(text).to_dict() for text in TEXTS]
    assert [server.say(name, text) for text in TEXTS] == expected
    assert server.http.get(f"/v1/conversations/{name}").json() == {
        "turns": [turn | {"user": text} for text, turn in zip(TEXTS, expected, strict=True)]
    }


def test_the_python_api_saves_and_restores_a_conversation(bot):
    chat = bot.conversation()
    chat.say(TEXTS[1])
    restored = bot.conversation(chat.to_json())
    assert restored.say(TEXTS[2]).to_dict() == chat.say(TEXTS[2]).to_dict()


def test_erased_text_leaves_the_file(serve, until, name):
    server = serve("--expire", "2")
    server.say(name, "my password is swordfish")
    assert server.http.delete(f"/v1/conversations/{name}").status_code == 204
    files = list(server.folder.glob("conversations.sqlite3*"))
    assert {file.stat().st_mode & 0o777 for file in files} == {0o600}
    until(lambda: not any(b"swordfish" in file.read_bytes() for file in files))


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"{", b"[]", b"null", b"{}", b"\xff\xfe", b'{"text": 3}', b'{"text": null}'),
        b'{"text": "\\ud800"}',
        pytest.param(b"[" * 20_000, id="deep"),
        pytest.param(json.dumps({"text": "a" * (MAX_CHARACTERS + 1)}).encode(), id="long"),
    ],
)
def test_a_bad_body_is_422_and_makes_no_conversation(server, name, body):
    response = server.http.post(f"/v1/conversations/{name}/messages", content=body)
    assert response.status_code == 422
    assert re.search("'(body|text)'", response.json()["error"]["message"])
    assert server.http.get(f"/v1/conversations/{name}").status_code == 404


@pytest.mark.parametrize(
    "text", ["", " ", "\0", "便宜的餐厅", pytest.param("🍕" * 2000, id="full")]
)
def test_odd_text_is_answered_and_kept(server, name, text):
    assert server.say(name, text)["text"]
    assert server.said(name) == [text]


def test_a_large_body_is_413_whether_or_not_it_says_its_length(server, name):
    path, body = f"/v1/conversations/{name}/messages", b" " * MAX_BODY + b'{"text": "hi"}'
    assert server.http.post(path, content=body).status_code == 413
    assert server.http.post(path, content=iter([body])).status_code == 413
    assert server.http.post(path, content=body[-MAX_BODY:]).status_code == 200


def test_bad_ids_keys_and_paths_get_errors_of_one_shape(server, name):
    responses = [
        server.post("x" * 201, "hi"),
        server.post("a%00b", "hi"),
        server.post("openai:1", "hi"),
        server.post(name, "hi", key="k" * 201),
        server.http.get("/inspector/least-confident?limit=0"),
        server.http.get("/nowhere"),
        server.http.put("/metrics"),
    ]
    assert [response.status_code for response in responses] == [422] * 5 + [404, 405]
    assert all(set(response.json()["error"]) == {"message", "type"} for response in responses)


def test_rasa_channel_shares_conversations_with_the_native_routes(server, bot, name):
    assert server.http.get("/webhooks/rest/").json() == {"status": "ok"}
    chat, sender = bot.conversation(), f"widget/{name}"
    for text, query in zip(TEXTS[1:3], ("", "?stream=true"), strict=True):
        body = {"sender": sender, "message": text, "metadata": {}}
        reply = {"recipient_id": sender, "text": chat.say(text).text}
        response = server.http.post(f"/webhooks/rest/webhook{query}", json=body)
        assert response.json() == (reply if query else [reply])
    assert server.said(sender) == TEXTS[1:3]


def rasa(server, message, **body):
    (reply,) = server.http.post("/webhooks/rest/webhook", json=body | {"message": message}).json()
    return reply


def test_rasa_sender_may_be_a_number(server):
    assert rasa(server, "hi", sender=42)["recipient_id"] == "42"


@pytest.mark.parametrize("body", [{}, {"sender": None}, {"sender": ""}])
def test_rasa_requests_without_a_sender_share_nothing(server, body):
    before = server.bookings
    first = rasa(server, "book Jade Heron for 2 tomorrow at 7 pm", **body)
    assert server.said(rasa(server, "yes", **body)["recipient_id"]) == ["yes"]
    assert server.bookings == before
    rasa(server, "yes", sender=first["recipient_id"])
    assert server.bookings == before + 1


def test_rasa_payloads_book_and_restart(server, name):
    before = server.bookings
    book = '/book_table{"name": "jade heron", "people": 2, "date": "tomorrow", "time": "19:30"}'
    assert "Jade Heron" in rasa(server, book, sender=name)["text"]
    for payload in ("/restart", "/affirm", book, "/deny", "/affirm", book):
        rasa(server, payload, sender=name)
    assert server.bookings == before
    rasa(server, "/affirm", sender=name)
    assert server.bookings == before + 1


@pytest.mark.parametrize(
    ("payload", "state", "act"),
    [
        ("/greet", {"area": "north"}, "greet"),
        (" /goodbye@0.9", {"area": "north"}, "bye"),
        ("/restart", {}, "restart"),
        ('/request{"phone": null}', {"area": "north"}, "inform"),
        ('/inform{"food":"thai"}', {"area": "north", "food": "Thai"}, None),
        ('/search{"food": ["sushi", "thai"], "area": null}', {"food": ["Japanese", "Thai"]}, None),
        ('/inform{"delivery": false, "mood": 1}', {"area": "north", "delivery": "no"}, None),
        ('/inform{"rating": {"min": 4}}', {"area": "north", "rating": {"min": 4}}, None),
        ("/greek_unknown", {"area": "north"}, "clarify"),
        ('/inform{"food": thai', {"area": "north"}, "clarify"),
        ('/inform{"food": "\\ud800"}', {"area": "north"}, "clarify"),
        ('/inform{"rating": "high", "delivery": "maybe"}', {"area": "north"}, "clarify"),
    ],
)
def test_a_payload_means_what_it_says(server, name, payload, state, act):
    turn = server.say(name, '/inform{"area": "north"}', "/alternative", payload)
    assert turn["state"] == state
    assert not act or any(item["intent"].startswith(act) for item in turn["system_act"])


def test_turns_are_served_by_joined_graphs_and_traced_for_the_inspector(either, serve, name):
    server, bot = serve(model=either), mossfw.load(either)

    def counts():
        families = text_string_to_metric_families(server.http.get("/metrics").text)
        samples = (s for f in families for s in f.samples)
        return {s.labels["module"]: s.value for s in samples if s.name.endswith("seconds_count")}

    server.say(name, "hello")
    before = counts()
    server.say(name, "thai food")
    added = {stage: count - before[stage] for stage, count in counts().items()}
    joined = bot.conversation().say("hello").seconds
    assert added == {stage: stage in joined for stage in before} and "nlu" not in joined
    for turn in server.http.get(f"/inspector/conversations/{name}").json()["turns"]:
        encoder = ["encoder"] if bot.plan.decoders else []
        assert set(turn["seconds"]) == {*encoder, *(step.name for step in bot.plan.steps)}


def test_openapi_describes_the_routes_and_the_turn(server, name):
    response = server.http.get("/openapi.json")
    paths, schemas = response.json()["paths"], response.json()["components"]["schemas"]
    assert {"/v1/conversations/{id}", "/v1/chat/completions", "/healthz"} <= set(paths)
    main = paths["/v1/conversations/{id}/messages"]["post"]
    assert "requestBody" in main
    assert [parameter["name"] for parameter in main["parameters"]] == ["id", "Idempotency-Key"]
    assert set(re.findall(r"#/components/schemas/(\w+)", response.text)) <= set(schemas)
    assert list(schemas["Turn"]["properties"]) == list(server.say(name, "hello"))
