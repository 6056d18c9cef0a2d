"""What every request passes through: the guard, the body limit, and errors turned into answers."""

import logging
import traceback
from time import monotonic

from fastapi import FastAPI, Request
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path
from starlette.types import Message, Receive, Scope, Send

from mossfw.errors import InputError, UnavailableError
from mossfw.serving import metrics
from mossfw.serving.guard import Guard, Headers
from mossfw.serving.routes import MESSAGES, send_message
from mossfw.serving.settings import Settings
from mossfw.serving.wire import Refused

MAX_BODY = 64 * 1024
MAX_HISTORY = 1024 * 1024
"""The limit for a chat completion, whose body holds the whole conversation."""

log = logging.getLogger("mossfw")
_MESSAGES = compile_path(MESSAGES)[0]
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_LOG_EVERY_SECONDS = 10


class Middleware:
    """Routes find `body` and `trusted` in the request's state."""

    def __init__(self, app: FastAPI, settings: Settings) -> None:
        self._app, self._settings, self._guard = app, settings, Guard(settings)
        self._quiet_until = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def reply(message: Message) -> None:
            nonlocal started
            if not started:
                started = True
                own = dict(message["headers"])
                added = [header for header in _HEADERS if header[0] not in own]
                message["headers"] = [*message["headers"], *added]
                metrics.count_request(message["status"])
            await send(message)

        try:
            await self._serve(scope, receive, reply)
        except ClientDisconnect:
            pass
        except Exception as error:
            refusal = self._refusal(error, scope)
            if not started:
                await refusal.response()(scope, receive, reply)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, headers, state = scope["path"], dict(scope["headers"]), scope["state"]
        state["trusted"] = self._guard.admit(scope, headers)
        limit = MAX_HISTORY if path == "/v1/chat/completions" else MAX_BODY
        state["body"] = await _read_body(headers, receive, limit)
        if scope["method"] != "POST" or not (match := _MESSAGES.fullmatch(path)):
            return await self._app(scope, receive, send)
        # FastAPI's routing and middleware cost a good part of a turn, so the main route skips them.
        scope["app"] = self._app
        await (await send_message(match[1], Request(scope)))(scope, receive, send)

    def _refusal(self, error: Exception, scope: Scope) -> Refused:
        if isinstance(error, Refused):
            return error
        if isinstance(error, InputError):
            return Refused(422, str(error))
        if isinstance(error, UnavailableError):
            if monotonic() >= self._quiet_until:
                self._quiet_until = monotonic() + _LOG_EVERY_SECONDS
                log.warning("%s", error)
            # The reason names hosts and files, which are not for visitors.
            reason = f"{error} " if scope["state"].get("trusted") else "The bot is unavailable. "
            return Refused(503, f"{reason}Try again shortly.", {"Retry-After": "1"})
        # An exception's message may quote the user.
        what = repr(error) if self._settings.log_text else type(error).__name__
        log.error("%s at:\n%s", what, "".join(traceback.format_tb(error.__traceback__)))
        return Refused(500, "The server failed. Its log says where.")


async def _read_body(headers: Headers, receive: Receive, limit: int) -> bytes:
    body, size = b"", int(headers.get(b"content-length", 0))
    while size <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        size = len(body)
        if size <= limit and not message.get("more_body"):
            return body
    raise Refused(413, f"The body is over the limit of {limit:,} bytes.")
