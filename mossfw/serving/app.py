"""Builds one worker's application: its bot, its store, the routes and what guards them."""

import asyncio
import multiprocessing
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic.json_schema import models_json_schema
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from mossfw import __version__
from mossfw.dialog.arguments import parse_argument
from mossfw.errors import InputError, UnavailableError
from mossfw.runtime.bot import Bot, load
from mossfw.serving import completions, inspector, routes, widget
from mossfw.serving.conversations import Conversations
from mossfw.serving.histories import Histories
from mossfw.serving.middleware import Middleware
from mossfw.serving.settings import Settings
from mossfw.serving.stores import open_store
from mossfw.serving.wire import BODIES, Refused, explain

_SWEEP_SECONDS = 60


def build_app(settings: Settings) -> ASGIApp:
    bot = load(settings.model, settings.tables)
    conversations = Conversations(bot, open_store(settings.store), settings)
    api = FastAPI(
        title="mossfw",
        version=__version__,
        description='An error is `{"error": {"message": ..., "type": ...}}`.',
        # These pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        lifespan=partial(_lifespan, conversations),
        responses={"default": {"description": "An error."}},
        exception_handlers=dict.fromkeys(
            (Exception, HTTPException, RequestValidationError), _pass_on
        ),
    )
    api.state.conversations, api.state.histories = conversations, Histories(conversations)
    if settings.public_chat:
        api.state.script = widget.script_of(bot)
    for module in (routes, completions, widget, inspector):
        api.include_router(module.router)
    plain = api.openapi
    api.openapi = cache(lambda: _described(plain(), settings))  # type: ignore[method-assign]
    app = Middleware(api, settings)
    if not settings.origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=settings.origins,
        allow_methods=("GET", "POST", "DELETE"),
        allow_headers=("*",),
        expose_headers=("Retry-After",),
    )


async def _pass_on(request: Request, error: Exception) -> NoReturn:
    """Otherwise FastAPI would answer first, in shapes of its own."""
    if isinstance(error, RequestValidationError):
        raise InputError(explain(error.errors()))
    if isinstance(error, HTTPException):
        message = f"{error.detail}: {request.method} {request.scope['path']}. See /openapi.json."
        raise Refused(error.status_code, message, error.headers)
    raise error


def _described(description: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Add what FastAPI does not see, because the middleware and `parse` handle it."""
    _, bodies = models_json_schema(
        [(model, "validation") for model in BODIES], ref_template="#/components/schemas/{model}"
    )
    description["components"]["schemas"] |= bodies["$defs"]
    if settings.key:
        description["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        description["security"] = [{"key": []}]
    return description


@asynccontextmanager
async def _lifespan(conversations: Conversations, api: FastAPI) -> AsyncIterator[None]:
    _warm_up(conversations.bot)
    chores = [asyncio.create_task(chore) for chore in (_sweep(conversations), _follow_parent())]
    yield
    for chore in chores:
        chore.cancel()
    await conversations.store.close()


def _warm_up(bot: Bot) -> None:
    """The date parser is slow to load, and would stall every conversation at the first booking."""
    bot.warm_up()
    for slot in bot.domain.slots:
        if slot.kind in ("date", "time") and bot.domain.actions:
            parse_argument("1 may 12:00", slot, bot.knowledge.latest)


async def _sweep(conversations: Conversations) -> None:
    while True:
        await asyncio.sleep(min(_SWEEP_SECONDS, conversations.settings.expire))
        with suppress(UnavailableError):
            await conversations.sweep()


async def _follow_parent() -> None:
    """A worker that outlived a killed parent would keep the port from its successor."""
    if parent := multiprocessing.parent_process():
        while parent.is_alive():
            await asyncio.sleep(0.2)
        signal.raise_signal(signal.SIGTERM)
