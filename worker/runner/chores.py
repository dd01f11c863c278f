"""The chores that every worker shares, beside its job."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from stencil_service.errors import DatabaseDownError, UnavailableError
from stencil_service.memory import memory_for_jobs
from stencil_service.names.queue import advance_names
from stencil_service.names.removal import remove_superseded
from stencil_service.scheduler.cleanup import run_cleanups
from stencil_service.scheduler.compactions import retry_compactions
from stencil_service.scheduler.indexes import queue_indexes
from stencil_service.scheduler.leases import Reclaimer
from stencil_service.scheduler.workers import record_heartbeat, record_leaving
from stencil_service.store.graphs import remove_abandoned
from worker.runner.runner import Runner

logger = logging.getLogger(__name__)

_PERIOD_SECONDS = 1.0
_RARELY_SECONDS = 3600
_BEATS_A_LEASE = 6


@contextmanager
def sweeping(runner: Runner) -> Iterator[None]:
    """A thread for each chore, so that a slow dependency holds up only the chore that needs it."""
    store = runner.store
    beating = repeat(_Heartbeat(runner), runner.stopping)
    repeat(Reclaimer(store), runner.stopping)
    for chore in advance_names, remove_superseded, run_cleanups, queue_indexes, retry_compactions:
        repeat(partial(chore, store), runner.stopping)
    repeat(partial(remove_abandoned, store), runner.stopping, _RARELY_SECONDS)
    logger.info("The worker is ready, on %s", runner.device.name)
    try:
        yield
    finally:
        runner.stopping.set()
        beating.join()
        with suppress(DatabaseDownError):
            record_leaving(store, runner.worker_id)


class _Heartbeat:
    """Says that the worker is online, but only while it could take a job."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._due = 0.0
        self._trouble = ""

    def __call__(self) -> None:
        runner = self._runner
        store = self._runner.store
        if time.monotonic() < self._due:
            return
        try:
            store.require_marked_artifacts()
        except UnavailableError as error:
            if str(error) != self._trouble:
                logger.warning("This worker cannot take jobs for now. %s", error)
            self._trouble = str(error)
            return
        device = runner.device
        memory_bytes = memory_for_jobs(store.settings)
        record_heartbeat(store, runner.worker_id, device.name, memory_bytes, device.memory_bytes, device.gpu_fault)
        self._due = time.monotonic() + store.settings.lease_seconds / _BEATS_A_LEASE
        self._trouble = ""


def repeat(chore: Callable[[], None], stopping: threading.Event, period: float = _PERIOD_SECONDS) -> threading.Thread:
    def loop() -> None:
        while not stopping.is_set():
            try:
                with suppress(UnavailableError):
                    chore()
            except Exception:
                logger.exception("A chore failed, and will be tried again")
            stopping.wait(period)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread
