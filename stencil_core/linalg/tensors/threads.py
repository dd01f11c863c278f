"""Runs small, independent fits side by side, where torch's own threads would mostly wait for one another."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from stencil_core.linalg.blocks import Mapper


@contextmanager
def divided_threads(most_tasks: int) -> Iterator[Mapper]:
    """A pool among whose threads torch's are divided."""
    threads = torch.get_num_threads()
    workers = max(1, min(threads, most_tasks))
    each = threads // workers
    try:
        with (
            threadpool_limits(each, "blas"),
            ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(each,)) as pool,
        ):
            yield pool.map
    finally:
        torch.set_num_threads(threads)  # it is also the number that later threads start with
