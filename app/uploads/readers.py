"""The turns that requests take at handling a graph in a child process."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import anyio
from fastapi import Depends, Request

from stencil_service.isolation import isolated
from stencil_service.processes import start_fork_server
from stencil_service.settings import Settings
from stencil_service.store.store import Store

P = ParamSpec("P")
T = TypeVar("T")

_LARGE_BYTES = 2**26


class Readers:
    """Large graphs take turns, to bound memory; small ones do not wait behind them."""

    def __init__(self, settings: Settings) -> None:
        start_fork_server(settings, "app.main", "sqlalchemy.dialects.postgresql", "typer")
        self._settings = settings
        self._small_turns = anyio.CapacityLimiter(4)
        self._large_turns = anyio.CapacityLimiter(1)

    async def run(self, size: int, handle: Callable[Concatenate[Store, P], T], *args: P.args, **_: P.kwargs) -> T:
        """The result of `handle(store, *args)`, which reads about `size` bytes."""
        turns = self._large_turns if size > _LARGE_BYTES else self._small_turns
        handle_in_child = partial(isolated, self._settings, handle, *args)
        return await anyio.to_thread.run_sync(handle_in_child, limiter=turns)


async def _readers(request: Request) -> Readers:
    readers: Readers = request.app.state.readers
    return readers


ReadersDep = Annotated[Readers, Depends(_readers)]
