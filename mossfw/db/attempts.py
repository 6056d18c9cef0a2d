"""Counts wrong second factors across conversations, since a guesser can open one for each try."""

import threading
from time import monotonic

FOR_A_KEY, FOR_A_FACTOR, SECONDS = 10, 30, 24 * 3600
"""How many tries may be wrong, and within what time. Many customers may share a ZIP code."""
_BUCKETS = 1 << 18


class Attempts:
    """Wrong tries by key, and by factor: one known postcode can be tried on every key.

    They are kept in a fixed number of buckets and leave only by age. A cache that dropped old
    entries could be emptied by trying other keys.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wrong: dict[int, dict[int, float]] = {}

    def judge(self, key: str, factor: str, is_right: bool) -> bool | None:
        """`is_right`, or None if there have been too many wrong tries to say.

        The same wrong try counts once, since a server may compute one turn several times.
        """
        now, attempt = monotonic(), hash((key, factor))
        buckets = {hash(key) % _BUCKETS: FOR_A_KEY, ~(hash(factor) % _BUCKETS): FOR_A_FACTOR}
        with self._lock:
            for bucket in filter(self._wrong.__contains__, buckets):
                tries = self._wrong[bucket].items()
                self._wrong[bucket] = {tried: at for tried, at in tries if now - at < SECONDS}
            if any(len(self._wrong.get(bucket, ())) >= most for bucket, most in buckets.items()):
                return None
            if is_right:
                return True
            for bucket in buckets:
                self._wrong.setdefault(bucket, {})[attempt] = now
            return False
