"""The inspector's page and routes: find a turn, rerun it from a correction, and save that."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from itertools import islice
from pathlib import Path
from time import thread_time
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Response
from pydantic import BaseModel, Field

from mossfw.errors import InputError, UnavailableError, choices
from mossfw.runtime.bot import DEMO_BUNDLE
from mossfw.serving.conversations import Record
from mossfw.serving.corrections import Saved, wording, wordings
from mossfw.serving.histories import thread_of
from mossfw.serving.labels import learns, options
from mossfw.serving.listings import HURRIED, Item, Listings, ignored_words
from mossfw.serving.reruns import Rerun, rerun, run_again
from mossfw.serving.routes import served, stored_turns
from mossfw.serving.stores.base import Topic
from mossfw.serving.wire import Refused, answer, encode, parse, takes

_STATIC = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# No inline script runs and nothing loads from elsewhere, even if markup did reach the page.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_MOST_VALUES = 500
"""How many of a slot's values the page is offered. Any other can be typed."""
_FILING_PAUSE, _FILING_WAIT = 5, 0.3
"""Seconds between rounds of filing, and how long a list waits for turns that are not filed yet."""
_FILING_SPELL, _BUSY_PAUSE = 0.05, 0.01
"""Seconds of filing between looks at whether the server is busy, and of each look."""

Start = Annotated[int, Query(ge=0, le=10**9, description="The last page's `next`.")]
Limit = Annotated[int, Query(ge=1, le=200)]


class Correction(BaseModel):
    conversation: str
    turn: int = Field(ge=0, description="The turn's place in the conversation, from 0.")
    fields: dict[str, Any] = Field(min_length=1, description="The right value, by field.")
    seen: dict[str, Any] | None = Field(
        None, description="The preview's `saves`. If something else would be saved, that is a 409."
    )


@asynccontextmanager
async def _lifespan(api: FastAPI) -> AsyncIterator[None]:
    api.state.listings = Listings(api.state.conversations.store, api.state.histories)
    filing = asyncio.create_task(_keep_filing(api.state.listings))
    yield
    filing.cancel()


async def _keep_filing(listings: Listings) -> None:
    while True:
        await asyncio.sleep(_FILING_PAUSE)
        with suppress(UnavailableError):
            while await _is_busy() or not await listings.catch_up(_FILING_SPELL):
                pass


async def _is_busy() -> bool:
    """Whether requests fill most of a short pause. Filing then waits, or users would."""
    began = thread_time()
    await asyncio.sleep(_BUSY_PAUSE)
    return thread_time() - began > _BUSY_PAUSE / 2


router = APIRouter(tags=["inspector"], lifespan=_lifespan)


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
    """Which model is served, its modules in order, and what a correction can use."""
    bot, path = served(request).bot, served(request).settings.model
    manifest, values = bot.stored.manifest, bot.knowledge.latest.values
    steps = [
        {"name": step.name, "field": step.writes, "codec": step.codec, "is_rule": step.is_rule}
        | {"learns": learns(step), "options": options(step, bot)}
        for step in bot.plan.steps
    ]
    slots = [
        {"name": slot.name, "kind": slot.kind, "searchable": slot.searchable}
        | {"values": list(islice(values[slot.name].values(), _MOST_VALUES))}
        for slot in bot.domain.slots
    ]
    source = {
        "kind": manifest.kind,
        "path": "the packaged demo" if Path(path) == DEMO_BUNDLE else path,
        "digest": sha256(encode(manifest.files)).hexdigest()[:8],
    }
    return answer({"name": bot.domain.name, **source, "steps": steps, "slots": slots})


@router.get("/inspector/conversations/{id:path}")
async def trace_conversation(id: str, request: Request) -> Response:
    """Each turn with every module's output, probability and time, and its saved correction."""
    records, conversations = await stored_turns(request, id), served(request)
    saved, said = {each.said: each for each in await _saved(request)}, wordings(records)
    for number, record in enumerate(records):
        record["correction"] = _shown(found) if (found := saved.get(said[: number + 1])) else None
    # Turns are served by joined graphs, so a module's own time takes a rerun.
    with suppress(InputError, UnavailableError):
        for record in records:
            traced = await conversations.wait_for(run_again, conversations.bot, record, {})
            record["seconds"] = traced["seconds"]
    return answer({"turns": records})


@router.get("/inspector/trouble")
@router.get("/inspector/least-confident", deprecated=True)
async def list_trouble(request: Request, start: Start = 0, limit: Limit = 20) -> Response:
    """The worst turns first, one for all its `repeats`, less the messages that are corrected."""
    corrected = {saved.said[-1] for saved in await _saved(request)}

    def show(topic: Topic, record: Record) -> Item | None:
        trouble, _, said = topic.name.partition(":")
        return None if said in corrected else record | {"trouble": trouble, "repeats": topic.turns}

    return await _listed(request, "trouble", "turns", start, limit, show)


@router.get("/inspector/ignored-words")
async def list_ignored_words(request: Request, start: Start = 0, limit: Limit = 20) -> Response:
    """The words most often ignored, each with the latest turn in which it was."""

    def show(topic: Topic, record: Record) -> Item | None:
        words = (word for word in ignored_words(record) if wording(word) == topic.name)
        return {"word": next(words, ""), "repeats": topic.turns, **_brief(record)}

    return await _listed(request, "words", "words", start, limit, show)


@router.get("/inspector/conversations")
async def list_conversations(request: Request, start: Start = 0, limit: Limit = 20) -> Response:
    """The latest first, each with its number of turns and the last of them."""

    def show(topic: Topic, record: Record) -> Item:
        return {"turns": topic.turns, **_brief(record)}

    return await _listed(request, "conversations", "conversations", start, limit, show)


@router.get("/inspector/corrections")
async def list_corrections(request: Request, start: Start = 0, limit: Limit = 20) -> Response:
    """The corrections in this server's file, the latest first."""
    saved, end = (await _saved(request))[::-1], start + limit
    shown = list(map(_shown, saved[start:end]))
    return answer({"corrections": shown, "next": end if end < len(saved) else None})


@router.post("/inspector/preview", openapi_extra=takes(Correction))
async def preview_correction(request: Request) -> Response:
    """Rerun the later modules from a correction. No action runs and nothing is stored.

    `saves` is the turn as it would be saved, and `problem` says why it cannot be.
    """
    result = await _rerun(request, parse(Correction, request.state.body))
    notes = {"problem": result.problem, "advice": result.advice, "learned": result.learned}
    return answer(result.record | {"saves": result.dialog["turns"][-1]} | notes)


@router.post("/inspector/corrections", status_code=201, openapi_extra=takes(Correction))
async def save_correction(request: Request) -> Response:
    """Put the correction in the corrections file, in place of the turn's last one."""
    correction, conversations = parse(Correction, request.state.body), served(request)
    _, dialog, problem, *_ = await _rerun(request, correction)
    if problem:
        raise InputError(problem)
    if correction.seen not in (None, dialog["turns"][-1]):
        raise Refused(409, "The model or the turn's correction has changed. Rerun, and look again.")
    dialog = await conversations.save_correction(thread_of(correction.conversation), dialog)
    return answer({"file": conversations.settings.corrections, "dialog": dialog}, 201)


@router.delete("/inspector/corrections/{handle}", status_code=204)
async def undo_correction(handle: str, request: Request) -> None:
    """Take a correction out of the file. Succeeds if it is not there."""
    await served(request).in_thread(served(request).corrections.undo, handle)


async def _saved(request: Request) -> list[Saved]:
    return await served(request).in_thread(served(request).corrections.saved)


def _shown(saved: Saved) -> Item:
    return {"handle": saved.handle, "turn": saved.turn}


def _brief(record: Record) -> Item:
    return {name: record[name] for name in ("conversation", "number", "user", "time")}


async def _listed(
    request: Request,
    listing: str,
    name: str,
    start: int,
    limit: int,
    show: Callable[[Topic, Record], Item | None],
) -> Response:
    """A page under `name`. `complete` is false while stored turns are still being filed."""
    listings: Listings = request.app.state.listings
    complete = await listings.catch_up(_FILING_WAIT, HURRIED)
    items, following = await listings.page(listing, start, limit, show)
    return answer({name: items, "next": following, "complete": complete})


async def _rerun(request: Request, correction: Correction) -> Rerun:
    records, conversations = await stored_turns(request, correction.conversation), served(request)
    if correction.turn >= len(records):
        raise InputError(f"There is no turn {correction.turn}. Choose 0 to {len(records) - 1}.")
    del records[correction.turn + 1 :]
    saved = {each.said: each.turn for each in await _saved(request)}.get(wordings(records), {})
    return await conversations.wait_for(rerun, conversations.bot, records, correction.fields, saved)
