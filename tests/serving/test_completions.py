"""OpenAI's protocol, through the official client."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256

import openai
import pytest


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def server(request, server, serve_for_module):
    if request.param == "sqlite":
        return server
    return serve_for_module("--store", request.getfixturevalue("redis_server").url)


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)


def ask(client, history, text, **options):
    """Adds the exchange to `history`, and returns the turn."""
    history.append({"role": "user", "content": text})
    completion = client.chat.completions.create(model="demo", messages=history, **options)
    history.append(completion.choices[0].message.model_dump())
    return completion.mossfw["turn"]


def talk(client, history, *texts, **options):
    """Adds the exchanges to `history` as Open WebUI and LangChain do, and returns their ids."""
    ids = []
    for text in texts:
        history.append({"role": "user", "content": text})
        completion = client.chat.completions.create(model="demo", messages=history, **options)
        history.append({"role": "assistant", "content": completion.choices[0].message.content})
        ids.append(completion.mossfw["conversation"])
    return ids


def stored(server, ids):
    return [server.http.get(f"/v1/conversations/{each}").status_code == 200 for each in ids]


def erase(server, *ids):
    for each in ids:
        assert server.http.delete(f"/v1/conversations/{each}").status_code == 204


def model_runs(server):
    return float(re.search(r"^mossfw_turns_total (\S+)", server.http.get("/metrics").text, re.M)[1])


QUOTED = (
    "<chat_history>\nUSER: thai food\nASSISTANT: " + "How about it? " * 200 + "\n</chat_history>"
)


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        (
            [f'### Task:\nMake a title.\nJSON: {{"title": "..."}}\n{QUOTED}'],
            '{"title":"thai food"}',
        ),
        ([f'### Task:\nMake some tags.\nJSON: {{"tags": []}}\n{QUOTED}'], "{}"),
        (["Write a concise title for this conversation.\n\nUser: thai food\nAI: Yes"], "thai food"),
        (["Available Tools: []\nReturn JSON.", "Query: thai food"], "{}"),
    ],
)
def test_a_clients_own_requests_are_no_turns(client, server, prompts, expected):
    roles, before = ["system", "user"][-len(prompts) :], model_runs(server)
    messages = [{"role": role, "content": text} for role, text in zip(roles, prompts, strict=True)]
    completion = client.chat.completions.create(model="demo", messages=messages)
    assert (completion.choices[0].message.content, model_runs(server)) == (expected, before)
    assert ask(client, [], "a concise book with chat in the title")["text"]


def test_a_thread_is_listed_once_and_its_rephrasing_is_noticed(client, server, name):
    texts = ("greek food in the west", "I meant the east")
    ids = talk(client, [], *texts, user=name)
    latest = server.listed("conversations", "conversations", limit=200)[0]
    assert (latest["conversation"], latest["turns"]) == (ids[1], 2)
    trouble = server.listed("trouble", "turns", limit=200)
    assert {turn["conversation"]: turn["trouble"] for turn in trouble}[ids[0]] == "rephrased"


def test_models(client):
    assert [model.id for model in client.models.list()] == ["demo"]


def test_a_history_is_one_conversation(client, bot, booking):
    chat, history = bot.conversation(), [{"role": "system", "content": "Be brief."}]
    for text in booking:
        expected = chat.say(text)
        assert ask(client, history, [{"type": "text", "text": text}]) == expected.to_dict()
        reference = r" \(#\w{12}\)" if text == booking[-1] else ""
        assert re.fullmatch(re.escape(expected.text) + reference, history[-1]["content"])


def test_streaming(client, bot):
    messages = [{"role": "user", "content": "thai food"}]
    with client.chat.completions.stream(
        model="demo", messages=messages, stream_options={"include_usage": True}
    ) as stream:
        pieces = [event.delta for event in stream if event.type == "content.delta"]
        final = stream.get_final_completion()
    assert len(pieces) > 2
    assert "".join(pieces) == bot.conversation().say("thai food").text
    assert (final.choices[0].finish_reason, final.choices[0].message.role) == ("stop", "assistant")
    assert final.usage.prompt_tokens == 2


def test_a_resent_history_does_not_repeat_its_action(client, server, booking, name):
    history, before = [], server.bookings
    for text in (*booking, "yes"):
        turn = ask(client, history, text, user=name)
    assert turn["action"]["result"]
    assert ask(client, history[:-2], "yes", user=name) == turn
    for text in ("yes", "thank you"):
        assert ask(client, history, text, user=name)["action"] is None
    assert server.bookings == before + 1

    # To the store, another user's copy of it is an unknown history.
    assert ask(client, history, "what is the address?", user="other")["state"] == turn["state"]
    assert server.bookings == before + 1


@pytest.mark.parametrize("options", [{}, {"user": "one-person"}])
def test_the_same_words_get_their_own_booking_and_their_own_erasure(
    client, server, booking, name, options
):
    texts, before = [f'/greet{{"test": "{name}"}}', *booking, "yes"], server.bookings
    histories, ids = ([], []), ([], [])
    for text in texts:
        for history, own in zip(histories, ids, strict=True):
            own += talk(client, history, text, **options)
    assert server.bookings == before + 2
    assert histories[0][-1] != histories[1][-1]
    erase(server, *ids[0][::-1], *ids[0])
    assert not any(stored(server, ids[0])) and all(stored(server, ids[1]))
    assert server.said(ids[1][-1]) == texts


@pytest.mark.parametrize("first", [0, 1])
def test_shared_words_go_when_the_last_who_said_them_is_erased(client, server, name, first):
    texts = [f"hello {name}", "something cheap"]
    ids = [talk(client, [], *texts, last) for last in ("thai food", "in the north")]
    erase(server, ids[first][-1])
    assert server.said(ids[1 - first][-1])[:2] == texts
    erase(server, ids[1 - first][-1])
    assert not any(stored(server, ids[0] + ids[1]))


def test_an_erasure_spares_someone_who_has_only_begun_with_the_same_words(client, server, name):
    idle = talk(client, [], f"hello {name}")
    erase(server, talk(client, [], f"hello {name}", "thai food")[-1])
    assert server.said(idle[0]) == [f"hello {name}"]


def test_a_read_back_confirms_once_however_the_yes_is_edited(client, server, booking):
    history, before = [], server.bookings
    talk(client, history, *booking)
    with ThreadPoolExecutor() as threads:
        turns = list(threads.map(lambda t: ask(client, history[:], t), ["yes", "yes please"] * 2))
    assert turns[0]["action"]["result"] and turns == turns[:1] * 4
    # A client may keep only the last messages.
    assert ask(client, history[-2:], "yes") == turns[0]
    assert ask(client, history[:], "no")["system_act"] != [{"intent": "cancelled"}]
    assert server.bookings == before + 1


def test_a_yes_to_another_question_books_nothing(client, server, booking, name):
    history, before = [], server.bookings
    for text in booking:
        ask(client, history, text, user=name)
    history[-1]["content"] = "Do you like pizza?"
    assert ask(client, history, "yes", user=name)["action"] is None
    assert server.bookings == before
    assert ask(client, history, "yes", user=name)["action"]


def test_a_long_history_is_not_replayed(client, server, name):
    """A replay goes back 50 messages, so only the store can remember the first."""
    history, before = [], model_runs(server)
    state = ask(client, history, "i want thai food", user=name)["state"]
    for _ in range(55):
        turn = ask(client, history, "?", user=name)
    assert state and turn["state"] == state
    assert model_runs(server) == before + 56


def test_an_edited_history_branches_and_is_erased_with_its_branches(client, server, name):
    history, texts = [], [f"something cheap {name}", "thai food", "thanks"]
    ids = talk(client, history, texts[0])
    ids += talk(client, history[:], "in the north", "my card is swordfish")
    ids += talk(client, history[:], texts[1])  # The next is this one, regenerated.
    ids += talk(client, history, *texts[1:])
    turns = server.http.get(f"/v1/conversations/{ids[-1]}").json()["turns"]
    assert [turn["user"] for turn in turns] == texts and "area" not in turns[-1]["state"]
    body = {"conversation": ids[2], "turn": 2, "fields": {"state": {"area": "west"}}}
    assert server.http.post("/inspector/corrections", json=body).status_code == 201
    erase(server, ids[-1])
    assert not any(stored(server, ids))
    file = server.folder / "corrections.jsonl"
    assert file.read_text() == ""
    file.unlink()


@pytest.mark.parametrize(
    "messages",
    [[], [{"role": "assistant", "content": "hi"}], [{"role": "user", "content": "a" * 2001}]],
    ids=["empty", "no question", "long"],
)
def test_a_bad_request_raises_with_the_reason(client, messages):
    with pytest.raises(openai.UnprocessableEntityError) as caught:
        client.chat.completions.create(model="demo", messages=messages)
    assert "message" in caught.value.body["message"]


def test_a_history_in_a_store_of_format_1_goes_on_and_is_erased(serve, bot):
    """There, an answer's name is the digest of its history, and there are no groups."""
    server, history = serve(), []
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none")
    (new,) = talk(client, history, "thai food")
    server.kill()
    old = "openai:" + sha256(b'[[true,""],[["user","thai food"]]]').hexdigest()[:40]
    with closing(sqlite3.connect(server.folder / "conversations.sqlite3")) as db:
        db.executescript(f"""
            DROP TABLE members; PRAGMA user_version = 1;
            UPDATE conversations SET id = '{old}', format = 1 WHERE id = '{new}';
            UPDATE turns SET conversation = '{old}',
                record = CAST(replace(record, '{new}', '{old}') AS BLOB);
        """)
    server.start()
    (last,) = talk(client, history, "in the north")
    assert server.said(last) == ["thai food", "in the north"]
    erase(server, last)
    assert stored(server, [old, last]) == [False, False]
