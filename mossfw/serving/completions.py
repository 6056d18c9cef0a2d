"""OpenAI's chat completions, whose clients send the whole history in place of an id.

Each request is stored as a one-turn conversation named by a digest of its history. The next request
finds its context under the digest of its own history less the last exchange, so it costs one turn.
"""

import re
from collections.abc import Iterator
from hashlib import sha256
from time import time
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import from_json

from mossfw.dialog.actions import skip_action
from mossfw.errors import InputError
from mossfw.runtime.bot import Bot
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.serving.conversations import Branch, Conversations, Message
from mossfw.serving.routes import COMPLETIONS_PREFIX, check_unguessable, served
from mossfw.serving.wire import answer, encode, parse, takes

MAX_REPLAYED = 50
"""How many user messages of a history that the store does not know are replayed."""

History = list[tuple[str, str]]

router = APIRouter()


class ContentPart(BaseModel):
    type: str
    text: str = ""


class ChatMessage(BaseModel):
    role: str
    content: str | list[ContentPart] | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return " ".join(part.text for part in self.content if part.type == "text")
        return self.content or ""


class StreamOptions(BaseModel):
    include_usage: bool | None = False


class Completion(BaseModel):
    """Sampling settings, tools and system messages are accepted and ignored."""

    messages: list[ChatMessage]
    model: str = Field("", description="Any name: a server has one model.")
    user: str | None = Field(None, description="Keeps apart people who say the same words.")
    safety_identifier: str | None = Field(None, description="Serves as `user`.")
    stream: bool | None = False
    stream_options: StreamOptions | None = None


@router.get("/v1/models")
async def list_models(request: Request) -> dict[str, Any]:
    name = served(request).bot.domain.name
    model = {"id": name, "object": "model", "created": 0, "owned_by": "mossfw"}
    return {"object": "list", "data": [model]}


@router.post("/v1/chat/completions", openapi_extra=takes(Completion))
async def complete_chat(request: Request) -> Response:
    """OpenAI's chat completion. `mossfw` in the answer holds the conversation id and the turn."""
    body, conversations = parse(Completion, request.state.body), served(request)
    history = [(m.role, m.text) for m in body.messages if m.role in ("user", "assistant")]
    if not history or history[-1][0] != "user":
        raise InputError("The last of 'messages' must have the role 'user'.")
    owner = (request.state.trusted, body.user or body.safety_identifier or "")
    if not request.state.trusted:
        check_unguessable(owner[1], "the request's 'user'")
    name = _name(owner, history)
    branch = await _branch(conversations, owner, history[:-1])
    turn = await conversations.say(Message(name, history[-1][1], "history", branch))
    head = {
        "id": f"chatcmpl-{name.removeprefix(COMPLETIONS_PREFIX)}",
        "created": int(time()),
        "model": conversations.bot.domain.name,
    }
    extra = {"mossfw": {"conversation": name, "turn": turn}}
    asked, said = len(history[-1][1].split()), len(turn["text"].split())
    usage = {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said}
    if not body.stream:
        choices = _choices("stop", message={"role": "assistant", "content": turn["text"]})
        return answer(head | {"object": "chat.completion", "usage": usage} | choices | extra)
    chunks = [*_deltas(turn["text"]), _choices("stop", delta={}) | extra]
    if body.stream_options and body.stream_options.include_usage:
        chunks.append({"choices": [], "usage": usage})
    events = [encode(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
    content = b"".join(b"data: %s\n\n" % event for event in (*events, b"[DONE]"))
    return Response(content, media_type="text/event-stream")


def _choices(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"choices": [{"index": 0, "finish_reason": finish_reason, "logprobs": None, **content}]}


def _deltas(text: str) -> Iterator[dict[str, Any]]:
    yield _choices(None, delta={"role": "assistant", "content": ""})
    for word in re.findall(r"\S+\s*|\s+", text):
        yield _choices(None, delta={"content": word})


def _name(owner: tuple[bool, str], history: History) -> str:
    """Visitors and key holders are kept apart, so a visitor cannot pose as a key holder's user."""
    return COMPLETIONS_PREFIX + sha256(encode([owner, history])).hexdigest()[:40]


async def _branch(conversations: Conversations, owner: tuple[bool, str], past: History) -> Branch:
    asked = [index for index, (role, _) in enumerate(past) if role == "user"]
    if not asked:
        return Branch(None, None)
    parent = _name(owner, past[: asked[-1] + 1])
    head, _ = await conversations.read(parent)
    if head.context:
        context = from_json(head.context)
    else:
        texts = [past[index][1] for index in asked[-MAX_REPLAYED:]]
        context = await conversations.in_thread(_replay, conversations.bot, texts)
    shown = " ".join(text for _, text in past[asked[-1] + 1 :])
    if shown and context["text"].strip() not in shown:
        # A yes confirms only the read-back that the user saw. Any other is read back anew.
        context["memory"].get("task", {}).pop("read_back", None)
    return Branch(context, parent if head.context else None)


def _replay(bot: Bot, texts: list[str]) -> dict[str, Any]:
    """The context after some messages. Their actions are taken as done, and do not run."""
    chat = bot.conversation(perform=skip_action)
    for text in texts:
        if len(text) <= MAX_CHARACTERS:  # A longer one was refused when it was new.
            chat.say(text)
    return chat.to_dict()
