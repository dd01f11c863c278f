"""Waits for a dependency that is away, so that finished work is not thrown out."""

from collections.abc import Callable
from itertools import count
from typing import TypeVar

from sqlalchemy import select
from tenacity import Retrying, retry_if_exception_type, wait_fixed

from stencil_service.errors import UnavailableError
from stencil_service.store.store import Store

T = TypeVar("T")

PAUSE_SECONDS = 1
_TRIES_WHILE_UP = 3


def through_outages(store: Store, write: Callable[[], T]) -> T:
    """Repeat a write until it goes through. The job's time limit, or a cancel, ends the wait.

    A write that keeps failing while everything answers, as on a full disk, is no outage, and its error is raised.
    """
    tries_while_up = count(1)
    return Retrying(
        retry=retry_if_exception_type(UnavailableError),
        wait=wait_fixed(PAUSE_SECONDS),
        stop=lambda _: _all_answer(store) and next(tries_while_up) == _TRIES_WHILE_UP,
        reraise=True,
    )(write)


def _all_answer(store: Store) -> bool:
    try:
        with store.database.read() as session:
            session.execute(select(1))
        store.require_marked_artifacts()
    except UnavailableError:
        return False
    return True
