"""OpenAI's chat completions, whose clients send the whole history in place of an id."""

import re
from collections.abc import Iterator
from secrets import token_hex
from time import time
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from mossfw.errors import InputError
from mossfw.serving.histories import PREFIX
from mossfw.serving.routes import histories, served
from mossfw.serving.users import holds_key, user_of
from mossfw.serving.wire import answer, encode, parse, takes

router = APIRouter()

# What chat clients ask a model by themselves: Open WebUI's titles, tags, follow-ups, queries and
# completions, which quote the chat, its emoji and tool choice, and other clients' titles.
_CHORE = re.compile(
    r"^<chat_history>$|\AYour task is to reflect the speaker's|\AAvailable Tools: "
    r"|\A(?=.*\n).{0,200}\bconcise\b.{0,40}\btitle\b.{0,200}\b(?:conversation|chat|prompt)\b",
    re.MULTILINE | re.IGNORECASE,
)
_CHORE_HEAD = 8000
_FIRST_WORDS = re.compile(r"^[^\w\n]*user: *((?:\S+ *){1,6})", re.MULTILINE | re.IGNORECASE)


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
    user: str | None = Field(
        None, description="Keeps histories apart. With the key, who is signed in."
    )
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
    name, extra = token_hex(16), {}
    if (text := _chore_answer(body.messages)) is None:
        named = body.user or body.safety_identifier or ""
        # From anyone else, the field only keeps histories apart.
        user = user_of(request, named if holds_key(request) else None)
        owner = (request.state.trusted, named, *([user] if user else []))
        name, turn, text = await histories(request).answer(owner, history, user)
        extra = {"mossfw": {"conversation": name, "turn": turn}}
    head = {
        "id": f"chatcmpl-{name.removeprefix(PREFIX)}",
        "created": int(time()),
        "model": served(request).bot.domain.name,
    }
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


def _chore_answer(messages: list[ChatMessage]) -> str | None:
    """The answer to a client's own request, such as for a title, or None if a person is speaking.

    A title is the chat's first words. Any other chore gets an empty result.
    """
    prompts = [message.text[:_CHORE_HEAD] for message in messages]
    tools = prompts[0] if prompts[-1].startswith(("Query:", "History:")) else ""
    if any(m.role == "assistant" for m in messages) or not _CHORE.search(tools or prompts[-1]):
        return None
    task = prompts[-1].partition("<chat_history>")[0]
    if tools or "title" not in task.lower():
        return "{}" if "JSON" in task + tools else ""
    title = first[1].strip() if (first := _FIRST_WORDS.search(prompts[-1])) else "Chat"
    return encode({"title": title}).decode() if '"title"' in task else title


def _choices(finish_reason: str | None, **content: Any) -> dict[str, Any]:
    return {"choices": [{"index": 0, "finish_reason": finish_reason, "logprobs": None, **content}]}


def _deltas(text: str) -> Iterator[dict[str, Any]]:
    yield _choices(None, delta={"role": "assistant", "content": ""})
    for word in re.findall(r"\S+\s*|\s+", text):
        yield _choices(None, delta={"content": word})
