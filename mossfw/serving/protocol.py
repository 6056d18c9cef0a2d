"""HTTP with deadlines. uvicorn alone waits for ever for a client that stops sending or reading."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALL_SECONDS = 15.0
"""How long a request may take to arrive, and a full socket to take more of its answer."""
_STOPPING_SECONDS = 1.0


class _HeadWithBody:
    """A transport that sends an answer's head with its body: uvicorn would make two packets."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data.startswith(b"HTTP/1.1 200"):
            self._head = data
        else:
            data, self._head = self._head + data, b""
            self._transport.write(data)

    def flush(self) -> None:
        if self._head:
            self.write(b"")

    def close(self) -> None:
        self.flush()
        self._transport.close()


class Deadlines(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._writer = _HeadWithBody(transport)
        super().connection_made(cast(asyncio.Transport, self._writer))
        transport.set_write_buffer_limits(0)  # So that any unsent byte pauses writing.
        self._timers: dict[str, asyncio.TimerHandle] = {}
        self._begin("request")

    def _begin(self, wait: str) -> None:
        if wait not in self._timers:
            self._timers[wait] = self.loop.call_later(STALL_SECONDS, self.transport.abort)

    def _end(self, wait: str) -> None:
        if timer := self._timers.pop(wait, None):
            timer.cancel()

    def data_received(self, data: bytes) -> None:
        self._arriving = True
        super().data_received(data)
        if self._arriving:  # Most requests come in one piece, and need no timer.
            self._begin("request")

    def on_message_begin(self) -> None:
        self._arriving = True  # One piece of data may end a request and begin the next.
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._arriving = False
        self._end("request")
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._writer.flush()  # An answer to HEAD has no body.
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._begin("answer")
        super().pause_writing()

    def resume_writing(self) -> None:
        self._end("answer")
        super().resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        for wait in list(self._timers):
            self._end(wait)
        super().connection_lost(exc)

    def shutdown(self) -> None:
        """A stopping server finishes the requests that it has, and waits little for a client."""
        for wait in list(self._timers):
            self._end(wait)
            self._timers[wait] = self.loop.call_later(_STOPPING_SECONDS, self.transport.abort)
        super().shutdown()
