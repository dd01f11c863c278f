"""Keeps what is slow to open, such as a workbook or a parsed graph, for as long as one draft or reading lasts."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

_KEPT: ContextVar[tuple[dict[Hashable, Any], ExitStack]] = ContextVar("kept")


@contextmanager
def keeping_files_open() -> Iterator[None]:
    with ExitStack() as stack:
        token = _KEPT.set(({}, stack))
        try:
            yield
        finally:
            _KEPT.reset(token)


@contextmanager
def opened_once(key: Hashable, opener: Callable[[], AbstractContextManager[T]]) -> Iterator[T]:
    """Outside `keeping_files_open`, it is opened for this block alone."""
    with ExitStack() as own_stack:
        kept, stack = _KEPT.get(({}, own_stack))
        if key not in kept:
            kept[key] = stack.enter_context(opener())
        yield kept[key]
