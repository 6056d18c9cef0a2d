"""OpenAI's chat completions, whose clients send the whole history in place of an id."""

import re
from collections.abc import Iterator
from time import time
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from mossfw.errors import InputError
from mossfw.serving.histories import PREFIX
from mossfw.serving.routes import histories, served
from mossfw.serving.wire import answer, encode, parse, takes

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
    user: str | None = Field(None, description="Optional. Keeps histories apart.")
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
    body = parse(Completion, request.state.body)
    history = [(m.role, m.text) for m in body.messages if m.role in ("user", "assistant")]
    if not history or history[-1][0] != "user":
        raise InputError("The last of 'messages' must have the role 'user'.")
    owner = (request.state.trusted, body.user or body.safety_identifier or "")
    name, turn, text = await histories(request).answer(owner, history)
    head = {
        "id": f"chatcmpl-{name.removeprefix(PREFIX)}",
        "created": int(time()),
        "model": served(request).bot.domain.name,
    }
    extra = {"mossfw": {"conversation": name, "turn": turn}}
    asked, said = len(history[-1][1].split()), len(text.split())
    usage = {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said}
    if not body.stream:
        choices = _choices("stop", message={"role": "assistant", "content": text})
        return answer(head | {"object": "chat.completion", "usage": usage} | choices | extra)
    chunks = [*_deltas(text), _choices("stop", delta={}) | extra]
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
