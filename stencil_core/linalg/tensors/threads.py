"""Runs small, independent fits side by side, where torch's own threads would mostly wait for one another."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

from stencil_core.linalg.blocks import Mapper


@cache
def thread_pools() -> ThreadpoolController:
    """Found once, as it takes a tenth of a second."""
    return ThreadpoolController()


def blas_threads(count: int) -> AbstractContextManager[Any]:
    """Those of NumPy and SciPy. Where a pool already has every core, theirs only get in its way."""
    limit: AbstractContextManager[Any] = thread_pools().limit(limits=count, user_api="blas")
    return limit


@contextmanager
def divided_threads(most_tasks: int) -> Iterator[Mapper]:
    """A pool among whose threads torch's are divided."""
    threads = torch.get_num_threads()
    workers = max(1, min(threads, most_tasks))
    each = threads // workers
    try:
        with (
            blas_threads(each),
            ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(each,)) as pool,
        ):
            yield pool.map
    finally:
        torch.set_num_threads(threads)  # it is also the number that later threads start with
