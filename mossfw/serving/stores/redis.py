"""Conversations in Redis, for any number of servers. Each is one hash, which expires as a whole."""

from collections.abc import Awaitable, Sequence
from contextlib import suppress
from time import time
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as Disconnected
from redis.exceptions import RedisError

from mossfw.errors import InputError, UnavailableError
from mossfw.serving.stores.base import PATIENCE, Entry, Head

_PREFIX = "mossfw:conversation:"
_GROUP = "mossfw:group:"
"""Before the name of a set whose members are scored by when they expire."""
_DOUBTS = "mossfw:doubts"
"""The least confident turns, as `NUMBER:CONVERSATION` scored by confidence."""
_MOST_DOUBTS = 1000

_READ = """
local found = redis.call('HMGET', KEYS[1],
    'version', 'turns', 'context', 'claim', 'format', ARGV[1])
if found[6] then found[6] = redis.call('HGET', KEYS[1], 'turn:' .. found[6]) end
return found
"""
_WRITE = f"""
local id, seen, lifetime, version, turns, context, claim, format, number, key, confidence, record =
    unpack(ARGV)
local current = redis.call('HGET', KEYS[1], 'version') or '0'
-- A write that is sent again after a broken connection finds its own version.
if current ~= seen then return current == version end
redis.call('HSET', KEYS[1],
    'version', version, 'turns', turns, 'context', context, 'claim', claim, 'format', format)
redis.call('PEXPIRE', KEYS[1], lifetime)
if number then
    redis.call('HSET', KEYS[1], 'turn:' .. number, record)
    if key ~= '' then redis.call('HSET', KEYS[1], 'key:' .. key, number) end
    redis.call('ZADD', KEYS[2], confidence, number .. ':' .. id)
    redis.call('ZREMRANGEBYRANK', KEYS[2], {_MOST_DOUBTS}, -1)
end
return 1
"""
_JOIN = """
local member, now, lifetime = unpack(ARGV)
for _, group in ipairs(KEYS) do
    redis.call('ZREMRANGEBYSCORE', group, '-inf', now)
    redis.call('ZADD', group, now + lifetime, member)
    redis.call('PEXPIRE', group, lifetime)
end
"""
_ERASE = """
redis.call('UNLINK', KEYS[1])
for _, member in ipairs(redis.call('ZRANGE', KEYS[2], 0, -1)) do
    if string.match(member, ':(.*)') == ARGV[1] then redis.call('ZREM', KEYS[2], member) end
end
"""


class RedisStore:
    def __init__(self, url: str, shown: str) -> None:
        """`shown` is the URL without its password."""
        self._shown = shown
        try:
            pool = BlockingConnectionPool.from_url(
                url,
                timeout=PATIENCE,
                socket_timeout=PATIENCE,
                socket_connect_timeout=PATIENCE,
                # A pooled connection may have died in a restart that is already over.
                retry=Retry(NoBackoff(), 1, (Disconnected,)),
            )
        except ValueError:
            raise InputError(
                f"--store {shown!r} is malformed. Write it like redis://HOST:PORT/DATABASE."
            ) from None
        self._redis = Redis.from_pool(pool)
        self._read, self._write, self._join, self._erase = map(
            self._redis.register_script, (_READ, _WRITE, _JOIN, _ERASE)
        )

    async def _ask(self, call: Awaitable[Any]) -> Any:
        try:
            return await call
        except (RedisError, OSError) as error:
            # After a failover, open connections lead to a replica and new ones to the primary.
            with suppress(RedisError, OSError):
                await self._redis.connection_pool.disconnect(inuse_connections=False)
            raise UnavailableError(f"The store {self._shown} failed: {error}") from None

    async def read(self, conversation: str, key: str | None = None) -> tuple[Head, bytes | None]:
        found = await self._ask(self._read([_PREFIX + conversation], [f"key:{key or ''}"]))
        version, turns, context, claim, format_, record = found
        if not version:
            return Head(), None
        return Head(int(version), int(turns), context, claim, int(format_)), record or None

    async def write(
        self, conversation: str, seen: int, head: Head, entry: Entry | None, lifetime: float
    ) -> bool:
        values: list[Any] = [conversation, seen, round(1000 * lifetime), *head]
        values += entry._replace(key=entry.key or "") if entry else ()
        return bool(await self._ask(self._write([_PREFIX + conversation, _DOUBTS], values)))

    async def records(self, conversation: str) -> list[bytes]:
        fields = await self._ask(self._redis.hgetall(_PREFIX + conversation))
        return [fields[b"turn:%d" % number] for number in range(int(fields.get(b"turns", 0)))]

    async def least_confident(self, count: int) -> list[bytes]:
        """Turns whose conversations have expired leave the list on the way."""
        members = await self._ask(self._redis.zrange(_DOUBTS, 0, -1))
        pipeline = self._redis.pipeline(transaction=False)
        for member in members:
            number, _, conversation = member.decode().partition(":")
            pipeline.hget(_PREFIX + conversation, f"turn:{number}")
        records = await self._ask(pipeline.execute())
        if gone := [member for member, record in zip(members, records, strict=True) if not record]:
            await self._ask(self._redis.zrem(_DOUBTS, *gone))
        return [record for record in records if record][:count]

    async def erase(self, conversation: str) -> None:
        await self._ask(self._erase([_PREFIX + conversation, _DOUBTS], [conversation]))

    async def join(self, groups: Sequence[str], member: str, lifetime: float) -> None:
        values: list[Any] = [member, 1000 * time(), round(1000 * lifetime)]
        await self._ask(self._join([_GROUP + group for group in groups], values))

    async def members(self, group: str, limit: int = -1) -> list[str]:
        newest = self._redis.zrevrangebyscore(_GROUP + group, "+inf", 1000 * time(), 0, limit)
        return [member.decode() for member in await self._ask(newest)]

    async def sweep(self) -> None:
        await self.least_confident(0)

    async def close(self) -> None:
        await self._redis.aclose()
