"""OpenAI's protocol, through the official client."""

import re

import openai
import pytest


@pytest.fixture
def client(server):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key="none", max_retries=0)


def ask(client, history, text, **options):
    """Adds the exchange to `history`, and returns the turn."""
    history.append({"role": "user", "content": text})
    completion = client.chat.completions.create(model="demo", messages=history, **options)
    history.append(completion.choices[0].message.model_dump())
    return completion.mossfw["turn"]


def model_runs(server):
    return float(re.search(r"^mossfw_turns_total (\S+)", server.http.get("/metrics").text, re.M)[1])


def test_models(client):
    assert [model.id for model in client.models.list()] == ["demo"]


def test_a_history_is_one_conversation(client, bot, booking):
    chat, history = bot.conversation(), [{"role": "system", "content": "Be brief."}]
    for text in booking:
        expected = chat.say(text)
        assert ask(client, history, [{"type": "text", "text": text}]) == expected.to_dict()
        assert history[-1]["content"] == expected.text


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


def test_two_users_who_say_the_same_each_get_their_booking(client, booking, name):
    results = []
    for user in (f"{name}-a", f"{name}-b"):
        history = []
        results += [ask(client, history, text, user=user) for text in (*booking, "yes")][-1:]
    assert results[0]["action"]["result"] != results[1]["action"]["result"]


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


def test_an_edited_history_branches_and_can_be_read_and_erased(client, server, name):
    history = []
    ask(client, history, "something cheap", user=name)
    ask(client, history[:], "in the north", user=name)
    messages = [*history, {"role": "user", "content": "thai food"}]
    completion = client.chat.completions.create(model="demo", messages=messages, user=name)
    assert "area" not in completion.mossfw["turn"]["state"]
    conversation = completion.mossfw["conversation"]
    assert server.said(conversation) == ["something cheap", "thai food"]
    first = server.http.get(f"/inspector/conversations/{conversation}").json()["turns"][0]
    server.http.delete(f"/v1/conversations/{conversation}")
    for erased in (conversation, first["conversation"]):
        assert server.http.get(f"/v1/conversations/{erased}").status_code == 404


@pytest.mark.parametrize(
    "messages",
    [[], [{"role": "assistant", "content": "hi"}], [{"role": "user", "content": "a" * 2001}]],
    ids=["empty", "no question", "long"],
)
def test_a_bad_request_raises_with_the_reason(client, messages):
    with pytest.raises(openai.UnprocessableEntityError) as caught:
        client.chat.completions.create(model="demo", messages=messages)
    assert "message" in caught.value.body["message"]
