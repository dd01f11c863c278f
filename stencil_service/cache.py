"""What a process keeps in memory between requests, within one budget."""

import threading
from collections.abc import Callable, Hashable
from itertools import count
from typing import Any, TypeVar

from cachetools import TTLCache, cached

T = TypeVar("T")

_KEPT_SECONDS = 900
_USES, _COUNTER_BYTES = "uses", 200
# A graph past the budget would otherwise be loaded again for every query. This keeps one, and room for small things.
_LARGEST_SHARE = 3 / 4


class Cache:
    """The least recently used goes first. Only for what never changes under its key. Safe to share between threads."""

    def __init__(self, budget_bytes: int) -> None:
        largest = int(_LARGEST_SHARE * budget_bytes)
        # Each entry is a value and its size.
        self._entries: TTLCache[Hashable, tuple[Any, int]] = TTLCache(
            budget_bytes, _KEPT_SECONDS, getsizeof=lambda entry: min(entry[1], largest)
        )
        self._lock = threading.Condition()

        @cached(self._entries, key=lambda key, _: key, condition=self._lock)
        def entry(_: Hashable, load: Callable[[], tuple[Any, int]]) -> tuple[Any, int]:
            return load()

        self._entry = entry

    def get(self, key: Hashable, load: Callable[[], tuple[T, int]]) -> T:
        """`load` gives the value and its size in bytes. Threads that want the same key wait for one call of it."""
        value: T = self._entry(key, load)[0]
        return value

    def get_if_frequent(self, key: Hashable, uses: int, load: Callable[[], tuple[T, int]]) -> T | None:
        """For what costs as much to load as so many `uses` cost without it. Those get None, and the next loads it."""
        found: T | None = self.find(key)
        if found is not None:
            return found
        counter = (_USES, key)
        if next(self.get(counter, lambda: (count(), _COUNTER_BYTES))) < uses:
            return None
        self.discard(counter)
        return self.get(key, load)

    def find(self, key: Hashable) -> Any:
        """The value if it is at hand, or else None."""
        with self._lock:
            entry = self._entries.get(key)
        return None if entry is None else entry[0]

    def discard(self, key: Hashable) -> None:
        with self._lock:
            self._entries.pop(key, None)
