"""Conversations in Redis, for any number of servers. Each is one hash, which expires as a whole."""

from collections.abc import Awaitable, Sequence
from contextlib import suppress
from time import time
from typing import Any

from pydantic_core import to_json
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import ConnectionError as Disconnected
from redis.exceptions import RedisError

from mossfw.errors import InputError, UnavailableError
from mossfw.serving.stores.base import PATIENCE, Entry, Head, Marks, Place, Topic, Unfiled

_PREFIX = "mossfw:conversation:"
_GROUP = "mossfw:group:"
"""Before the name of a set whose members are scored by when they expire."""
_BATCH = 200
_QUEUE = "mossfw:unfiled"
"""Turns as `NUMBER:CONVERSATION`, scored by when they were written."""
_MARKS = "mossfw:marks:"
"""Before a conversation's id: a hash of its turns' marks, by number."""
_TOPIC = "mossfw:topic:"
"""Before `LISTING:TOPIC`: its turns, by score."""
_LISTING = "mossfw:listing:"
"""Before a listing's name: its topics, in order."""
_FILED = "mossfw:filed"
"""The conversations that have marks, scored by when to see whether they have expired."""
_CURSOR = "mossfw:scanned"
"""How far the search for format 1's turns, which were not queued, has come."""

_MARKING = f"""
local function turns_of(listing, topic) return '{_TOPIC}' .. listing .. ':' .. topic end
local function rank(listing, topic)
    local turns = turns_of(listing, topic)
    local lowest = redis.call('ZRANGE', turns, 0, 0, 'WITHSCORES')[2]
    if not lowest then return redis.call('ZREM', '{_LISTING}' .. listing, topic) end
    redis.call('ZADD', '{_LISTING}' .. listing, lowest - redis.call('ZCARD', turns), topic)
end
local function unmark(id, number)
    for _, mark in ipairs(cjson.decode(redis.call('HGET', '{_MARKS}' .. id, number) or '[]')) do
        redis.call('ZREM', turns_of(mark[1], mark[2]), number .. ':' .. id)
        rank(mark[1], mark[2])
    end
end
local function forget(id)
    for _, number in ipairs(redis.call('HKEYS', '{_MARKS}' .. id)) do unmark(id, number) end
    redis.call('UNLINK', '{_MARKS}' .. id)
    redis.call('ZREM', '{_FILED}', id)
end
local function watch(id, now)
    local left = redis.call('PTTL', '{_PREFIX}' .. id)
    if left == -2 then forget(id) else redis.call('ZADD', '{_FILED}', now + left + 1000, id) end
end
local function record(turn, offset)
    local number, id = string.match(turn, '^(%d+):(.*)')
    return redis.call('HGET', '{_PREFIX}' .. id, 'turn:' .. (number + offset))
end
"""
_READ = """
local found = redis.call('HMGET', KEYS[1],
    'version', 'turns', 'context', 'claim', 'format', ARGV[1])
if found[6] then found[6] = redis.call('HGET', KEYS[1], 'turn:' .. found[6]) end
return found
"""
_WRITE = f"""{_MARKING}
local id, seen, lifetime, version, turns, context, claim, format, number, key, record, now =
    unpack(ARGV)
local current = redis.call('HGET', KEYS[1], 'version') or '0'
-- A write that is sent again after a broken connection finds its own version.
if current ~= seen then return current == version end
redis.call('HSET', KEYS[1],
    'version', version, 'turns', turns, 'context', context, 'claim', claim, 'format', format)
redis.call('PEXPIRE', KEYS[1], lifetime)
-- Not sooner: Redis refuses a script for want of memory only if its first write needs some.
if current == '0' then forget(id) end
if number then
    redis.call('HSET', KEYS[1], 'turn:' .. number, record)
    if key ~= '' then redis.call('HSET', KEYS[1], 'key:' .. key, number) end
    redis.call('ZADD', '{_QUEUE}', now, number .. ':' .. id)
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
_ERASE = f"""{_MARKING}
redis.call('UNLINK', '{_PREFIX}' .. ARGV[1])
forget(ARGV[1])
"""
_SCAN = f"""
-- Only format 1 wrote that key, so a server of that format has been at work since the last search.
if redis.call('UNLINK', 'mossfw:doubts') == 1 then redis.call('DEL', '{_CURSOR}') end
local cursor = redis.call('GET', '{_CURSOR}') or '0'
if cursor == 'done' then return true end
local found = redis.call('SCAN', cursor, 'MATCH', '{_PREFIX}*', 'COUNT', {_BATCH})
for _, key in ipairs(found[2]) do
    local id = string.sub(key, {len(_PREFIX) + 1})
    for number = 0, redis.call('HGET', key, 'turns') - 1 do
        if redis.call('HEXISTS', '{_MARKS}' .. id, number) == 0 then
            redis.call('ZADD', '{_QUEUE}', 'NX', number, number .. ':' .. id)
        end
    end
end
redis.call('SET', '{_CURSOR}', found[1] == '0' and 'done' or found[1])
return found[1] == '0'
"""
_UNFILED = f"""{_MARKING}
local found = redis.call('ZRANGE', '{_QUEUE}', 0, ARGV[1] - 1)
for at, turn in ipairs(found) do found[at] = {{turn, record(turn, 0), record(turn, -1)}} end
return found
"""
_FILE = f"""{_MARKING}
for _, filing in ipairs(cjson.decode(ARGV[1])) do
    for _, marked in ipairs(redis.call('ZREM', '{_QUEUE}', filing[1]) == 1 and filing[2] or {{}}) do
        local id, number, marks = unpack(marked)
        unmark(id, number)
        redis.call('HSET', '{_MARKS}' .. id, number, marks)
        for _, mark in ipairs(cjson.decode(marks)) do
            redis.call('ZADD', turns_of(mark[1], mark[2]), mark[3], number .. ':' .. id)
            rank(mark[1], mark[2])
        end
        watch(id, ARGV[2])
    end
end
"""
_TOPICS = f"""{_MARKING}
local found = redis.call('ZRANGE', '{_LISTING}' .. ARGV[1], ARGV[2], ARGV[3])
for at, topic in ipairs(found) do
    local turns = turns_of(ARGV[1], topic)
    local example = redis.call('ZRANGE', turns, 0, 0)[1]
    found[at] = {{topic, redis.call('ZCARD', turns), record(example, 0)}}
end
return found
"""
_SWEEP = f"""{_MARKING}
local due = redis.call('ZRANGEBYSCORE', '{_FILED}', '-inf', ARGV[1], 'LIMIT', 0, {_BATCH})
for _, id in ipairs(due) do watch(id, ARGV[1]) end
return #due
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
        self._scan, self._unfiled, self._file, self._topics, self._sweep = map(
            self._redis.register_script, (_SCAN, _UNFILED, _FILE, _TOPICS, _SWEEP)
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
        values += (*entry._replace(key=entry.key or ""), time()) if entry else ()
        return bool(await self._ask(self._write([_PREFIX + conversation], values)))

    async def records(self, conversation: str) -> list[bytes]:
        fields = await self._ask(self._redis.hgetall(_PREFIX + conversation))
        return [fields[b"turn:%d" % number] for number in range(int(fields.get(b"turns", 0)))]

    async def unfiled(self, count: int) -> list[Unfiled]:
        while not await self._ask(self._scan()):
            pass
        found = []
        for turn, *records in await self._ask(self._unfiled([], [count])):
            number, _, conversation = turn.decode().partition(":")
            found.append(Unfiled(0, Place(conversation, int(number)), *records))
        return found

    async def file(self, filings: Sequence[tuple[Unfiled, Marks]]) -> None:
        listed = [
            (
                f"{turn.place.number}:{turn.place.conversation}",
                [(*place, to_json(own)) for place, own in marks.items()],
            )
            for turn, marks in filings
        ]
        await self._ask(self._file([], [to_json(listed), 1000 * time()]))

    async def topics(self, listing: str, start: int, count: int) -> list[Topic]:
        found = await self._ask(self._topics([], [listing, start, start + count - 1]))
        return [Topic(name.decode(), turns, example) for name, turns, example in found]

    async def erase(self, conversation: str) -> None:
        await self._ask(self._erase([], [conversation]))

    async def join(self, groups: Sequence[str], member: str, lifetime: float) -> None:
        values: list[Any] = [member, 1000 * time(), round(1000 * lifetime)]
        await self._ask(self._join([_GROUP + group for group in groups], values))

    async def members(self, group: str, limit: int = -1) -> list[str]:
        newest = self._redis.zrevrangebyscore(_GROUP + group, "+inf", 1000 * time(), 0, limit)
        return [member.decode() for member in await self._ask(newest)]

    async def sweep(self) -> None:
        while await self._ask(self._sweep([], [1000 * time()])) == _BATCH:
            pass

    async def close(self) -> None:
        await self._redis.aclose()
