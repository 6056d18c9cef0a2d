"""The native routes, Rasa's REST channel, health and metrics."""

from secrets import token_hex
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ConfigDict, Field

from mossfw.errors import InputError
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.serving import metrics
from mossfw.serving.conversations import Conversations, Message, Record
from mossfw.serving.histories import PREFIX, Histories
from mossfw.serving.users import user_of
from mossfw.serving.wire import Refused, answer, encode, parse, takes

MESSAGES = "/v1/conversations/{id}/messages"
MAX_NAME = 200
"""The longest conversation id or idempotency key."""
MIN_PUBLIC_ID = 20

Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
User = Annotated[
    str | None,
    Field(coerce_numbers_to_str=True, description="Who is signed in. It needs the server's key."),
]
_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}
KEYED = {"parameters": [_KEY | {"description": "A retry with the same key gets the same turn."}]}

router = APIRouter()


class UserMessage(BaseModel):
    text: Text
    user: User = None


class RasaMessage(BaseModel):
    sender: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    message: Text
    user: User = None


class Turn(BaseModel):
    """A plugin's field appears under its own name."""

    model_config = ConfigDict(extra="allow")
    text: str
    template: str
    user_act: list[dict[str, Any]]
    state: dict[str, Any]
    requests: list[str]
    matches: int | None
    entity: dict[str, Any] | None
    entities: list[dict[str, Any]]
    ignored: list[str]
    system_act: list[dict[str, Any]]
    confidence: float
    handoff: bool
    action: dict[str, Any] | None


class Transcript(BaseModel):
    turns: list[Turn] = Field(description="Each also has `user`, the text that it answers.")


class RasaReply(BaseModel):
    recipient_id: str
    text: str


def served(request: Request) -> Conversations:
    return request.app.state.conversations


def histories(request: Request) -> Histories:
    return request.app.state.histories


async def say(request: Request, name: str, text: str, user: str | None) -> dict[str, Any]:
    conversations, key = served(request), request.headers.get("idempotency-key", "")
    if not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise InputError(f"A conversation id needs 1 to {MAX_NAME} printable characters.")
    if name.startswith(PREFIX):
        raise InputError(f"Ids that begin with {PREFIX!r} are reserved. Use another.")
    if conversations.settings.public_chat and len(name) < MIN_PUBLIC_ID:
        raise InputError(
            "On a public chat, the id is all that keeps a conversation private, so it needs at "
            f"least {MIN_PUBLIC_ID} characters. Use a random one, such as crypto.randomUUID()."
        )
    if len(key) > MAX_NAME:
        raise InputError(f"The Idempotency-Key is over the limit of {MAX_NAME} characters.")
    return await conversations.say(Message(name, text, key or None, user=user_of(request, user)))


async def stored_turns(request: Request, name: str) -> list[Record]:
    if records := await histories(request).transcript(name):
        return records
    raise Refused(404, f"There is no conversation {name!r}. It may have expired or been erased.")


@router.post(MESSAGES, response_model=Turn, openapi_extra=takes(UserMessage) | KEYED)
async def send_message(id: str, request: Request) -> Response:
    """Answer a message. The first one creates the conversation."""
    body = parse(UserMessage, request.state.body)
    return answer(await say(request, id, body.text, body.user))


@router.get("/v1/conversations/{id:path}", response_model=Transcript)
async def read_conversation(id: str, request: Request) -> Response:
    records = await stored_turns(request, id)
    return answer({"turns": [{"user": record["user"], **record["turn"]} for record in records]})


@router.delete("/v1/conversations/{id:path}", status_code=204)
async def erase_conversation(id: str, request: Request) -> None:
    """Also erases its branches and its corrections. Succeeds if there is nothing to erase."""
    await histories(request).erase(id)


@router.post(
    "/webhooks/rest/webhook",
    openapi_extra=takes(RasaMessage) | KEYED,
    response_model=list[RasaReply],
)
async def rasa_message(request: Request, stream: bool = False) -> Response:
    """Rasa's REST channel. The sender is the conversation id; without one, it is a new one."""
    body = parse(RasaMessage, request.state.body)
    sender = body.sender or token_hex(16)
    turn = await say(request, sender, body.message, body.user)
    reply = {"recipient_id": sender, "text": turn["text"]}
    if stream:  # Rasa streams lines of JSON under this type, not server-sent events.
        return Response(encode(reply) + b"\n", media_type="text/event-stream")
    return answer([reply])


@router.get("/webhooks/rest/")
async def rasa_status() -> dict[str, str]:
    return {"status": "ok"}


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", openapi_extra={"security": [{}]})
async def health(request: Request) -> dict[str, str]:
    """503 while the store cannot be written or a table cannot be read."""
    await served(request).check()
    return {"status": "ok"}


@router.get("/metrics", response_class=Response)
async def prometheus_metrics() -> Response:
    return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)
