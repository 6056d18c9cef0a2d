"""HTTP with deadlines. uvicorn alone waits for ever for a client that stops sending or reading."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

STALL_SECONDS = 15.0
"""How long a request may take to arrive, and a full socket to take more of its answer."""
_STOPPING_SECONDS = 1.0


class Deadlines(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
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
        self._begin("request")
        super().data_received(data)

    def on_message_begin(self) -> None:
        self._begin("request")  # One piece of data may end a request and begin the next.
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._end("request")
        super().on_message_complete()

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
