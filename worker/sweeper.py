"""The chores that every worker shares, beside its job."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from app.errors import DatabaseDownError
from app.store.cleanup import run_cleanups
from app.store.leases import next_queued, requeue_expired
from app.store.names import remove_superseded
from app.store.workers import record_heartbeat, record_leaving
from worker.runner import Runner

logger = logging.getLogger(__name__)

_PERIOD_SECONDS = 1.0


@contextmanager
def sweeping(runner: Runner) -> Iterator[None]:
    """A thread for each chore, so that a slow dependency holds up only the chore that needs it."""
    store = runner.store
    heartbeat = partial(record_heartbeat, store, runner.worker_id, runner.device, psutil.virtual_memory().total)
    beating = _repeat(heartbeat, store.settings.lease_seconds / 6, runner.stopping)
    for chore in requeue_expired, remove_superseded, run_cleanups:
        _repeat(partial(chore, store), _PERIOD_SECONDS, runner.stopping)
    if store.broker:
        _repeat(_Reminder(runner), _PERIOD_SECONDS, runner.stopping)
    logger.info("The worker is ready, on %s", runner.device)
    try:
        yield
    finally:
        runner.stopping.set()
        beating.join()
        with suppress(DatabaseDownError):
            record_leaving(store, runner.worker_id)


class _Reminder:
    """Announces the oldest queued job again, since its message may be lost, or was used by an earlier attempt.

    A busy worker does so once for each job, so that messages cannot pile up during a long wait.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._announced: tuple[str, int] | None = None

    def __call__(self) -> None:
        store = self._runner.store
        job = next_queued(store, has_gpu=self._runner.has_gpu)
        if job is None or (self._runner.is_busy and self._announced == (job.id, job.attempt)):
            return
        if store.broker and store.broker.announce(job.id, needs_gpu=job.needs_gpu):
            self._announced = job.id, job.attempt


def _repeat(chore: Callable[[], None], seconds: float, stopping: threading.Event) -> threading.Thread:
    def loop() -> None:
        while not stopping.is_set():
            try:
                with suppress(DatabaseDownError):
                    chore()
            except Exception:
                logger.exception("A chore failed, and will be tried again")
            stopping.wait(seconds)

    thread = threading.Thread(target=loop, daemon=True)
    thread.start()
    return thread
