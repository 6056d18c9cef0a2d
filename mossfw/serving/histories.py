"""Conversations whose client holds the history and sends no id, as on OpenAI's route.

Each answer is stored as a one-turn conversation named `openai:THREAD-RANDOM`, and filed under a
digest of the history that it answered. The next request finds its context there, so it costs one
turn. A thread is one person's conversation, with the branches that edits and retries made. Where
several threads have the same history, nobody can tell whose it is, and a new thread goes on.

A read-back ends in a random reference and is filed under that instead. So it is one person's, and
the answer that confirms it has one name, under which the action can run only once.
"""

import re
from hashlib import sha256
from secrets import token_hex
from typing import Any, NamedTuple

from pydantic_core import from_json

from mossfw.dialog.calls import skip_action
from mossfw.runtime.conversation import MAX_CHARACTERS
from mossfw.serving.conversations import Branch, Conversations, Message, Record
from mossfw.serving.wire import encode

PREFIX = "openai:"
MAX_REPLAYED = 50
"""How many user messages of a history that the store does not know are replayed."""

History = list[tuple[str, str]]
"""Messages as role and text."""
Owner = tuple[bool | str, ...]
"""Whether the caller has the key, its `user`, and who is signed in, if anyone is. A visitor cannot
pose as a key holder's user."""

_REFERENCE = re.compile(r"#([0-9A-F]{12})\b")
_NEWEST = 16
"""How many of the answers to one history are looked at to find its thread."""


class Answer(NamedTuple):
    conversation: str
    turn: dict[str, Any]
    text: str
    """The turn's text, with the reference if it is a read-back."""


def thread_of(name: str) -> str:
    """The thread of an answer. Any other conversation is its own."""
    return name.partition("-")[0] if name.startswith(PREFIX) else name


def _digest(owner: Owner, said: History | str) -> str:
    return PREFIX + sha256(encode([owner, said])).hexdigest()[:40]


def _with(name: str) -> str:
    """The group of the answers in an answer's thread."""
    return f"thread:{thread_of(name)}"


def _after(digest: str) -> str:
    """The group of the answers that went on from a history."""
    return f"after:{digest}"


class Histories:
    def __init__(self, conversations: Conversations) -> None:
        self._conversations, self._store = conversations, conversations.store

    async def answer(self, owner: Owner, history: History, user: str | None) -> Answer:
        """Answer the last message, which is the user's."""
        message = (await self._message(owner, history, user))._replace(user=user)
        name, turn = message.conversation, await self._conversations.say(message)
        text, digest = turn["text"], _digest(owner, history)
        if any(item["intent"] == "confirm" for item in turn["system_act"]):
            reference = token_hex(6).upper()
            text, digest = f"{text} (#{reference})", _digest(owner, reference)
        parent = message.branch and message.branch.parent
        groups = [_with(name), digest, *([_after(parent)] if parent else [])]
        await self._store.join(groups, name, self._conversations.settings.expire)
        return Answer(name, turn, text)

    async def _message(self, owner: Owner, history: History, user: str | None) -> Message:
        """The last message, with the name to store it under and the context to answer it in."""
        past, text = history[:-1], history[-1][1]
        asked = [index for index, (role, _) in enumerate(past) if role == "user"]
        fresh = f"{PREFIX}{token_hex(16)}"
        if not asked:
            return Message(f"{fresh}-{token_hex(6)}", text, branch=Branch(None, None))
        shown = " ".join(said for _, said in past[asked[-1] + 1 :])
        reference = "".join(_REFERENCE.findall(shown)[-1:])
        parent = _digest(owner, reference)
        found = await self._threads(parent) if reference else {}
        is_read_back = bool(found)
        if not found:
            parent = _digest(owner, past[: asked[-1] + 1])
            found = await self._threads(parent)
        thread = next(iter(found)) if len(found) == 1 else fresh
        name = f"{thread}-{token_hex(6)}"
        if found:
            context = next(iter(found.values()))
        else:
            texts = [past[index][1] for index in asked[-MAX_REPLAYED:]]
            context = await self._conversations.wait_for(self._replay, texts, user)
        if is_read_back and context["text"].strip() in shown:
            confirmed, branch = f"{thread}-{reference}", Branch(context, parent)
            if await self._conversations.would_act(Message(confirmed, text, None, branch, user)):
                return Message(confirmed, text, "confirmed", branch)
            # Editing a yes does not undo its action, so the talk goes on from after it.
            if done := await self._context(confirmed):
                return Message(name, text, branch=Branch(done, confirmed))
            return Message(name, text, branch=branch)
        chat = self._conversations.bot.conversation(context)
        chat.withdraw_read_back()
        return Message(name, text, branch=Branch(chat.to_dict(), parent if found else None))

    def _replay(self, texts: list[str], user: str | None) -> dict[str, Any]:
        """The context after some messages. Their actions are taken as done, and do not run."""
        chat = self._conversations.bot.conversation(perform=skip_action, user=user)
        for text in texts:
            if len(text) <= MAX_CHARACTERS:  # A longer one was refused when it was new.
                chat.say(text)
        return chat.to_dict()

    async def _context(self, name: str) -> dict[str, Any] | None:
        head, _ = await self._conversations.read(name)
        return from_json(head.context) if head.context else None

    async def _threads(self, digest: str) -> dict[str, dict[str, Any]]:
        """The context that a history left, by thread: for none, the only one, or two of several."""
        found: dict[str, dict[str, Any]] = {}
        # In a store of format 1, the digest is the answer's name.
        for name in await self._store.members(digest, _NEWEST) or [digest]:
            thread = thread_of(name)
            if len(found) < 2 and thread not in found and (context := await self._context(name)):
                found[thread] = context
        return found

    async def _first(self, names: list[str]) -> list[Record]:
        """The turns of the first of the conversations that is still stored."""
        for name in names:
            if records := await self._store.records(name):
                return [from_json(record) for record in records]
        return []

    async def transcript(self, name: str) -> list[Record]:
        """Every stored turn of any conversation, after those that it went on from."""
        turns: list[Record] = []
        records = await self._first([name])
        while records:
            turns[:0] = records
            records = await self.before(records[0])
        return turns

    async def before(self, record: Record) -> list[Record]:
        """The turns of the stored conversation that an answer went on from, if there is one."""
        if not (parent := record["parent"]):
            return []
        names = await self._store.members(parent, _NEWEST) or [parent]
        own = thread_of(record["conversation"])
        return await self._first(sorted(names, key=lambda other: thread_of(other) != own))

    async def erase(self, name: str) -> None:
        """Erase any conversation, with its branches and the corrections saved from them."""
        thread = await self._store.members(_with(name))
        doomed = {*thread, name}
        for other in dict.fromkeys([*thread, name]):
            if records := await self._first([other]):
                doomed |= await self._abandoned(records[0]["parent"], doomed)
        await self._conversations.erase_corrections({thread_of(other) for other in doomed})
        # Oldest first, so that no read-back outlives the record that it was confirmed.
        for other in dict.fromkeys([*(doomed - {*thread, name}), *reversed(thread), name]):
            await self._store.erase(other)

    async def _abandoned(self, digest: str | None, doomed: set[str]) -> set[str]:
        """The shared answers up to a history that everyone who got them has now had erased."""
        found: set[str] = set()
        while digest:
            answers = await self._store.members(digest) or [digest]
            later = await self._store.members(_after(digest))
            if answers != [digest] and not 1 < len(answers) <= len(later):
                break  # Someone has not gone on from theirs.
            gone = doomed | found
            held = await self._first([name for name in later if name not in gone])
            first = await self._first([name for name in answers if name not in doomed])
            if held or not first:
                break
            found.update(answers)
            digest = first[0]["parent"]
        return found
