"""Handles a graph in a child process.

Parsing, checking or measuring a large graph holds the interpreter's lock for seconds, which would stall every query.
"""

from collections.abc import Callable
from contextlib import closing, suppress
from typing import Concatenate, ParamSpec, TypeVar

from stencil_service.errors import TooLargeError
from stencil_service.logs import configure_logs
from stencil_service.memory import PARSING_MEND, give_way, limit_growth
from stencil_service.processes import ChildDiedError, child
from stencil_service.settings import Settings
from stencil_service.store.store import Store

P = ParamSpec("P")
T = TypeVar("T")

_OUT_OF_MEMORY = f"Reading the graph ran out of memory. {PARSING_MEND}"


def isolated(settings: Settings, handle: Callable[Concatenate[Store, P], T], *args: P.args, **_: P.kwargs) -> T:
    """The result of `handle(store, *args)`."""
    with child(f"{__name__}:_handle", settings, handle, *args) as reader:
        try:
            result: T = reader.answer()
        except ChildDiedError:
            if reader.was_killed:
                raise TooLargeError(_OUT_OF_MEMORY) from None
            raise
    return result


def loaded_apart(store: Store, load: Callable[Concatenate[Store, P], T], *args: P.args, **options: P.kwargs) -> T:
    """As `isolated`, for what is stored already. One command would wait longer for the child than for the load."""
    if store.is_for_one_command:
        return load(store, *args, **options)
    return isolated(store.settings, load, *args, **options)


def _handle(settings: Settings, handle: Callable[..., T], *args: object) -> T:
    configure_logs()
    give_way(is_awaited=True)
    with suppress(MemoryError), closing(Store(settings)) as store:
        store.database.limit_waits(settings.database_timeout_seconds)
        limit_growth(settings.max_parse_bytes)
        return handle(store, *args)
    raise TooLargeError(_OUT_OF_MEMORY)
