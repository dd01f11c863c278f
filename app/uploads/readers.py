"""The turns that requests take at handling a graph in a child process."""

from collections.abc import Callable
from functools import cache, partial
from typing import Annotated, Concatenate, ParamSpec, TypeVar

import anyio
from fastapi import Depends, Request

from stencil_service.isolation import isolated
from stencil_service.processes import start_fork_server
from stencil_service.store.store import Store

P = ParamSpec("P")
T = TypeVar("T")

_LARGE_BYTES = 2**26


class _Turns:
    """Large graphs take turns, to bound memory; small ones do not wait behind them."""

    def __init__(self, small_at_once: int) -> None:
        self._small = anyio.CapacityLimiter(small_at_once)
        self._large = anyio.CapacityLimiter(1)

    def for_size(self, size: int) -> anyio.CapacityLimiter:
        return self._large if size > _LARGE_BYTES else self._small


class Readers:
    """Requests that store something have turns of their own, so that they never wait for those that only ask."""

    def __init__(self, store: Store) -> None:
        self._settings = store.settings
        # A child imports the main script again.
        modules = "app.main", "stencil_cli.main", "stencil_service.first_uses"
        self._start_fork_server = cache(partial(start_fork_server, store.settings, *modules))
        if not store.is_for_one_command:  # which may well upload nothing
            self._start_fork_server()
        self._writing = _Turns(small_at_once=4)
        self._advising = _Turns(small_at_once=2)

    async def run(self, size: int, handle: Callable[Concatenate[Store, P], T], *args: P.args, **_: P.kwargs) -> T:
        """The result of `handle(store, *args)`, which reads about `size` bytes and stores something."""
        return await self._in_turn(self._writing.for_size(size), handle, *args)

    async def advise(self, size: int, handle: Callable[Concatenate[Store, P], T], *args: P.args, **_: P.kwargs) -> T:
        """As `run`, where nothing is stored."""
        return await self._in_turn(self._advising.for_size(size), handle, *args)

    async def _in_turn(self, turns: anyio.CapacityLimiter, handle: Callable[..., T], *args: object) -> T:
        self._start_fork_server()
        handle_in_child = partial(isolated, self._settings, handle, *args)
        return await anyio.to_thread.run_sync(handle_in_child, limiter=turns)


async def _readers(request: Request) -> Readers:
    readers: Readers = request.app.state.readers
    return readers


ReadersDep = Annotated[Readers, Depends(_readers)]
