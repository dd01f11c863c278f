"""Row blocks, which bound the temporaries of work on a matrix with a row for each node."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

Result = TypeVar("Result")

Mapper: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""What works through the blocks: `map`, or a thread pool's."""

_MOST_THREADS = 8  # more would only wait for Python's lock


def row_blocks(count: int, size: int) -> list[slice]:
    """Slices of up to `size` rows that cover `count` rows in order. With no rows there is one, empty block."""
    size = max(1, size)
    return [slice(start, min(start + size, count)) for start in range(0, max(1, count), size)]


def map_in_threads(work: Callable[[slice], Result], blocks: Sequence[slice]) -> list[Result]:
    """For work that is mostly NumPy's and SciPy's, which let other threads run."""
    threads = min(len(blocks), os.cpu_count() or 1, _MOST_THREADS)
    if threads < 2:
        return list(map(work, blocks))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, blocks))
