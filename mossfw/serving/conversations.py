"""Applies turns to stored conversations: one at a time, none lost, and no action run twice.

A turn reads the conversation's head, computes, and writes only if the head is still the one it
read; otherwise it starts again. That is safe because a turn changes nothing, unless it runs an
action. Such a turn first writes a claim, which other turns wait for. A claim that lapses belonged
to a server that died, and whoever finds it answers that turn as if the action had timed out.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from secrets import token_hex
from time import time
from typing import Any, NamedTuple, NoReturn, TypeVar

from pydantic_core import from_json

from mossfw.dialog.calls import TIMED_OUT
from mossfw.errors import InputError, UnavailableError
from mossfw.pipeline.frame import Perform
from mossfw.runtime.bot import Bot
from mossfw.runtime.conversation import Conversation, Turn
from mossfw.serving import metrics
from mossfw.serving.corrections import CorrectionsFile, id_prefix
from mossfw.serving.settings import Settings
from mossfw.serving.stores.base import FORMAT, PATIENCE, Entry, Head, Store
from mossfw.serving.users import check_speaker
from mossfw.serving.wire import encode

T = TypeVar("T")
Record = dict[str, Any]
"""A stored turn: what was said, the context before it, the answer and each module's part in it."""

log = logging.getLogger("mossfw")
_POLL_SECONDS = 0.05
# Threads start on demand and mostly wait. With few, slow actions would hold up other turns.
_THREADS = 512
TURN_SECONDS = 20.0
"""How long a turn may wait for a table or a plugin's rule."""
# More than a turn writes, so that a disk with no room for a turn has none for this.
_PROBE = Head(1, context=bytes(32 * 1024))
_ERASED = "erased corrections"
_STUCK = "A table, the store or a plugin's rule does not answer."
_TEN_YEARS = 10 * 365 * 24 * 3600
# Versions must differ, but are no secret. Each worker is spawned, and so seeds its own.
_VERSIONS = Random()


class Branch(NamedTuple):
    """Where a turn starts from when the client, not the server, holds the history."""

    context: dict[str, Any] | None
    parent: str | None


class Message(NamedTuple):
    conversation: str
    text: str
    key: str | None = None
    branch: Branch | None = None
    user: str | None = None
    """Who is signed in."""


class _ActionDue(Exception):
    pass


class _Overtaken(Exception):
    """Another turn was written first."""


def _defer(name: str, arguments: dict[str, Any]) -> NoReturn:
    raise _ActionDue


def _outcome_unknown(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    return {"result": None, "error": TIMED_OUT}


def _new_version() -> int:
    return _VERSIONS.getrandbits(62) + 1


async def _within(seconds: float, work: Awaitable[T]) -> T:
    try:
        async with asyncio.timeout(seconds):
            return await work
    except TimeoutError:
        raise UnavailableError(_STUCK) from None


def describe(turn: Turn) -> Record:
    return {
        "turn": turn.to_dict(),
        "outputs": turn.shared_outputs(),
        "probabilities": turn.probabilities,
        "seconds": turn.seconds,
        "refused": turn.refused,
    }


def _finished(chat: Conversation, turn: Turn, begun: Record) -> tuple[Record, bytes]:
    """The turn's record, and the context that it leaves."""
    speaker = {"signed_in": begun["signed_in"]} if "signed_in" in begun else {}
    record = {**describe(turn), **begun, "time": time(), "format": FORMAT}
    return record, encode(chat.shared_dict() | speaker)


class Conversations:
    def __init__(self, bot: Bot, store: Store, settings: Settings) -> None:
        self.bot, self.store, self.settings = bot, store, settings
        self._last: dict[str, asyncio.Future[None]] = {}
        """By conversation with a turn in progress: the end of the latest to arrive."""
        self._threads = ThreadPoolExecutor(_THREADS)
        self.corrections = CorrectionsFile(Path(settings.corrections).resolve())
        self._checking: asyncio.Task[None] | None = None
        # A live table or a plugin's rule may wait on a network. Other turns are too quick to
        # repay the hop to a thread.
        self._may_block = bool(
            settings.tables
            or bot.domain.records
            or any(table.url for table in bot.domain.tables)
            or any(step.is_rule and step.package != "mossfw" for step in bot.plan.steps)
            or any(package != "mossfw" for package, _ in bot.plan.answers)
        )

    async def in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)

    async def wait_for(self, work: Callable[..., T], *arguments: Any) -> T:
        """The result of work that reads the tables and changes nothing, or UnavailableError."""
        return await _within(TURN_SECONDS, self.in_thread(work, *arguments))

    async def would_act(self, message: Message) -> bool:
        """Whether answering a branch's message would run an action."""
        try:
            await self._compute(message, Head(), _defer)
        except _ActionDue:
            return True
        return False

    async def say(self, message: Message) -> dict[str, Any]:
        """The answer in the shared shape, once the store has it."""
        # The swap alone would be correct. The queue keeps the order of arrival and saves reruns.
        name, answered = message.conversation, asyncio.get_running_loop().create_future()
        ahead, self._last[name] = self._last.get(name), answered
        try:
            if ahead:
                await asyncio.shield(ahead)
            while True:
                try:
                    return await self._attempt(message)
                except _Overtaken:
                    continue
        finally:
            answered.set_result(None)
            if self._last.get(name) is answered:
                del self._last[name]

    async def _attempt(self, message: Message) -> dict[str, Any]:
        head, kept = await self.read(message.conversation, message.key)
        if kept:
            record = from_json(kept)
            check_speaker(record.get("signed_in"), message.user)
            if record["user"] != message.text and not message.branch:
                raise InputError(
                    "That Idempotency-Key was used for another text. Give each message its own."
                )
            return record["turn"]
        if head.claim:
            await self._await_claim(message.conversation, head)
            raise _Overtaken
        try:
            done = await self._compute(message, head, _defer)
        except _ActionDue:
            return await self._act(message, head)
        # A branch's key stands for its action, which has not run.
        return await self._commit(message, head, *done, None if message.branch else message.key)

    async def read(self, conversation: str, key: str | None = None) -> tuple[Head, bytes | None]:
        found = await self.store.read(conversation, key)
        if found[0].format > FORMAT:
            raise UnavailableError(
                f"The conversation has format {found[0].format}, and this server reads up to "
                f"{FORMAT}. Upgrade mossfw."
            )
        return found

    async def _compute(
        self, message: Message, head: Head, perform: Perform
    ) -> tuple[Record, bytes]:
        if self._may_block:
            return await self.wait_for(self._turn, message, head, perform)
        # Turns that came together take each step in turn, while its code is in the CPU's cache.
        chat, record = self._restore(message, head, perform)
        await asyncio.sleep(0)
        turn = chat.say(message.text)
        await asyncio.sleep(0)
        return _finished(chat, turn, record)

    def _turn(self, message: Message, head: Head, perform: Perform) -> tuple[Record, bytes]:
        chat, record = self._restore(message, head, perform)
        return _finished(chat, chat.say(message.text), record)

    def _restore(
        self, message: Message, head: Head, perform: Perform
    ) -> tuple[Conversation, Record]:
        """The conversation, and what the turn's record says of its place in it."""
        if message.branch:
            (before, parent), number = message.branch, 0
        else:
            before = from_json(head.context) if head.context else None
            parent, number = None, head.turns
        check_speaker((before or {}).get("signed_in"), message.user)
        record = {"conversation": message.conversation, "number": number, "parent": parent}
        record |= {"user": message.text, "before": before}
        record |= {"signed_in": message.user} if message.user else {}
        return self.bot.conversation(before, perform, user=message.user), record

    async def _commit(
        self, message: Message, head: Head, record: Record, context: bytes, key: str | None
    ) -> dict[str, Any]:
        turn, number = record["turn"], record["number"]
        entry = Entry(number, key, encode(record))
        after, lifetime = Head(_new_version(), number + 1, context), self.settings.expire
        if not await self.store.write(message.conversation, head.version, after, entry, lifetime):
            raise _Overtaken
        metrics.count_turn(turn, record["seconds"])
        if self.settings.log_text:
            log.info("%a answered with %a", message.text, turn["text"])
        return turn

    async def _act(self, message: Message, head: Head) -> dict[str, Any]:
        """Take the turn again in a thread, this time letting its action run under a claim."""
        loop, until = asyncio.get_running_loop(), 0.0
        key, latest = message.key or token_hex(16), time() + TURN_SECONDS

        def perform(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
            nonlocal head, until
            if time() > latest:  # The caller may have been told that the turn failed.
                raise UnavailableError(_STUCK)
            timeout = next(spec.timeout for spec in self.bot.domain.actions if spec.name == name)
            until = time() + timeout + PATIENCE
            claim = encode([until, name, message.text, key, message.branch, message.user])
            claimed = head._replace(version=_new_version(), claim=claim)
            lifetime = until - time() + self.settings.expire
            write = self.store.write(message.conversation, head.version, claimed, None, lifetime)
            if not asyncio.run_coroutine_threadsafe(write, loop).result():
                raise _Overtaken
            head = claimed
            return self.bot.perform(name, arguments)

        longest = max(spec.timeout for spec in self.bot.domain.actions) + 2 * PATIENCE
        work = self.in_thread(self._turn, message, head, perform)
        record, context = await _within(TURN_SECONDS + longest, work)
        while True:
            try:
                return await self._commit(message, head, record, context, key)
            except UnavailableError:
                # Only this process knows the action's result, so it is worth some waiting.
                if time() > until:
                    raise
                await asyncio.sleep(_POLL_SECONDS)
            except _Overtaken:
                if not head.claim:
                    raise
                # The claim lapsed or the conversation was erased. Starting again would act again.
                _, kept = await self.read(message.conversation, key)
                return (from_json(kept) if kept else record)["turn"]

    async def _await_claim(self, conversation: str, head: Head) -> None:
        until, action, text, key, branch, *user = from_json(head.claim)
        if time() < until:
            await asyncio.sleep(_POLL_SECONDS)
            return
        message = Message(conversation, text, key, Branch(*branch) if branch else None, *user)
        done = await self._compute(message, head, _outcome_unknown)
        await self._commit(message, head, *done, key)
        log.warning("A server stopped while running %s. It may or may not have happened.", action)

    async def save_correction(self, conversation: str, dialog: dict[str, Any]) -> dict[str, Any]:
        """Put a dialog in the corrections file, and return it with its id."""
        prefix = id_prefix(conversation)
        dialog = {"id": prefix + token_hex(4), **dialog}
        await self.store.join([prefix], dialog["id"], _TEN_YEARS)
        await self.in_thread(self.corrections.save, dialog)
        return dialog

    async def erase_corrections(self, conversations: Iterable[str]) -> None:
        """Erase them from this server's file now, and from other servers' at their next sweep."""
        prefixes = [id_prefix(conversation) for conversation in conversations]
        for prefix in prefixes:
            for saved in await self.store.members(prefix):
                await self.store.join([_ERASED], saved, _TEN_YEARS)
        await self.in_thread(self.corrections.erase, prefixes)

    async def sweep(self) -> None:
        await self.store.sweep()
        erased = await self.store.members(_ERASED)
        await self.in_thread(self.corrections.erase, erased)

    async def check(self) -> None:
        """Raise UnavailableError unless a turn could be answered and stored now."""
        # Callers share a check, so a table that hangs holds one thread however often they ask.
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._probe())
        await _within(PATIENCE, asyncio.shield(self._checking))

    async def _probe(self) -> None:
        # A replica and a full disk can still be read. No conversation has the empty id.
        await self.store.write("", 0, _PROBE, None, 0)
        if self._may_block:
            await self.in_thread(self.bot.knowledge.current)
