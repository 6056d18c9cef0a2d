"""Lets calls that come together share a transaction."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_ENOUGH = 16


class Together(Generic[Item, Result]):
    """Called with an item, it gives that item's result.

    Items gather while each round of the event loop brings more, so an idle server does not wait.
    """

    def __init__(self, run: Callable[[list[Item]], Awaitable[list[Result]]]) -> None:
        self._run = run
        self._waiting: dict[asyncio.Future[Result], Item] = {}
        self._tasks: set[asyncio.Task[None]] = set()  # The loop holds its tasks only weakly.

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            self._tasks.add(task := loop.create_task(self._run_waiting()))
            task.add_done_callback(self._tasks.discard)
        future = loop.create_future()
        self._waiting[future] = item
        return future

    async def _run_waiting(self) -> None:
        count = 0
        while count < len(self._waiting) < _ENOUGH:
            count = len(self._waiting)
            await asyncio.sleep(0)
        waiting, self._waiting = self._waiting, {}
        try:
            results = await self._run(list(waiting.values()))
            for future, result in zip(waiting, results, strict=True):
                if not future.done():  # Its caller may have been cancelled.
                    future.set_result(result)
        except Exception as error:
            for future in waiting:
                if not future.done():
                    future.set_exception(error)
