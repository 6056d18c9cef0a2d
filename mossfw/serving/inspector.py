"""The inspector's page and routes: see a stored turn, rerun it from a correction, and save that."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from pydantic_core import from_json

from mossfw.dialog.scoring import template_tokens
from mossfw.dialog.templates import FILLED
from mossfw.errors import InputError, UnavailableError, choices
from mossfw.runtime.bot import Bot
from mossfw.serving.conversations import Record, describe
from mossfw.serving.histories import thread_of
from mossfw.serving.routes import served, stored_turns
from mossfw.serving.wire import Refused, answer, parse, takes

_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# No inline script runs and nothing loads from elsewhere, even if markup did reach the page.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

router = APIRouter(tags=["inspector"])


class Correction(BaseModel):
    conversation: str
    turn: int = Field(ge=0, description="The turn's place in the conversation, from 0.")
    fields: dict[str, Any] = Field(min_length=1, description="The right value, by field.")


@router.get("/", include_in_schema=False)
async def page() -> Response:
    return await static_file("index.html")


@router.get("/inspector/static/{name}", include_in_schema=False)
async def static_file(name: str) -> Response:
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _TYPES}
    if name not in files:
        raise Refused(404, f"There is no file {name!r}. There are: {choices(files)}.")
    file = files[name]
    return Response(
        file.read_bytes(), 200, {"Content-Security-Policy": _POLICY}, _TYPES[file.suffix]
    )


@router.get("/inspector/model")
async def describe_model(request: Request) -> Response:
    """The modules in order, and the slots and intents that a correction can use."""
    bot = served(request).bot
    steps = [
        {"name": step.name, "field": step.writes, "codec": step.codec, "is_rule": step.is_rule}
        for step in bot.plan.steps
    ]
    slots = [{"name": slot.name, "searchable": slot.searchable} for slot in bot.domain.slots]
    return answer({"name": bot.domain.name, "steps": steps, "slots": slots})


@router.get("/inspector/conversations/{id:path}")
async def trace_conversation(id: str, request: Request) -> Response:
    """Each turn with every module's output, probability and time."""
    records = await stored_turns(request, id)
    # Turns are served by joined graphs, so a module's own time takes a rerun.
    with suppress(InputError, UnavailableError):
        for record in records:
            record["seconds"] = (await _preview(request, record, {}))["seconds"]
    return answer({"turns": records})


@router.get("/inspector/least-confident")
async def least_confident(
    request: Request, limit: Annotated[int, Query(ge=1, le=200)] = 20
) -> Response:
    records = await served(request).store.least_confident(limit)
    return answer({"turns": [from_json(record) for record in records]})


@router.post("/inspector/preview", openapi_extra=takes(Correction))
async def preview_correction(request: Request) -> Response:
    """Rerun the later modules from a correction. No action runs and nothing is stored."""
    return answer((await _rerun(request, parse(Correction, request.state.body)))[1])


@router.post("/inspector/corrections", status_code=201, openapi_extra=takes(Correction))
async def save_correction(request: Request) -> Response:
    """Add the correction to the corrections file, as a partly labelled dialog."""
    correction, conversations = parse(Correction, request.state.body), served(request)
    dialog = _dialog(*await _rerun(request, correction), correction.fields)
    dialog = await conversations.save_correction(thread_of(correction.conversation), dialog)
    return answer({"file": conversations.settings.corrections, "dialog": dialog}, 201)


async def _preview(request: Request, record: Record, fields: dict[str, Any]) -> Record:
    chat = served(request).bot.conversation(record["before"], trace=True)
    return describe(await served(request).wait_for(chat.preview, record["user"], fields))


async def _rerun(request: Request, correction: Correction) -> tuple[list[Record], Record]:
    """The turns up to the corrected one, and that turn as it would be."""
    records = await stored_turns(request, correction.conversation)
    if correction.turn >= len(records):
        raise InputError(f"There is no turn {correction.turn}. Choose 0 to {len(records) - 1}.")
    _check_template(correction.fields.get("response", ""), served(request).bot)
    del records[correction.turn + 1 :]
    return records, await _preview(request, records[-1], correction.fields)


def _check_template(response: Any, bot: Bot) -> None:
    tokens = template_tokens(response, bot.knowledge.latest) if isinstance(response, str) else None
    if tokens is None or "[" in tokens:
        raise InputError(
            "'response' must be a template, such as \"[name] is in the [area].\" Its placeholders "
            f"can be: {choices(bot.domain.slot_by_token)}."
        )
    for token in tokens:
        if re.fullmatch(r"<\w+>", token) and token not in FILLED:
            raise InputError(f"Leave out {token}: only a rule's own wording can fill it.")


def _dialog(records: list[Record], rerun: Record, fields: dict[str, Any]) -> dict[str, Any]:
    """Earlier turns give the context, as it was shown. The last has only what was vouched for."""
    tracks_state = "state" in rerun["outputs"]
    turns = [
        {"user": record["user"], "response": record["turn"]["text"]}
        | ({"state": record["turn"]["state"]} if tracks_state else {})
        for record in records[:-1]
    ]
    last = {"user": records[-1]["user"]}
    if tracks_state and fields.keys() & {"state", "user_act"}:
        last |= {name: rerun["turn"][name] for name in ("state", "requests")}
    last |= fields | {"corrected": [name for name in fields if name != "requests"]}
    return {"split": "train", "turns": [*turns, last]}
