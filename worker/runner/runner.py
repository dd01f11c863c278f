"""Runs each task in a child process, and keeps its lease meanwhile."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from tenacity import Retrying, retry_if_exception_type, stop_when_event_set, wait_fixed

from stencil_service.errors import DatabaseDownError, ServiceError
from stencil_service.processes import Child, ChildDiedError
from stencil_service.scheduler import gangs, leases
from stencil_service.scheduler.leases import Lease, LeaseLostError
from stencil_service.store.models import Task
from stencil_service.store.store import Store
from worker.runner.devices import GpuUnusableError, TaskProcesses, wants_gpu
from worker.runner.outages import PAUSE_SECONDS
from worker.tasks import TRAIN, TaskKind

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_ENDED_WELL = "Its process ended and left it unfinished."
"""A cause only for a leader, whose task has then almost always ended."""


class Runner:
    def __init__(self, store: Store, worker_id: str, *, loads_torch: bool = True) -> None:
        self.store = store
        self.worker_id = worker_id
        self.stopping = threading.Event()
        self._processes = TaskProcesses(store.settings, loads_torch=loads_torch)
        self.device = self._processes.device

    def run(self, kind: TaskKind, task_id: str) -> bool:
        """Make one attempt at a task, or help in one. False if it is no longer queued, or must wait for workers."""
        self.store.require_marked_artifacts()  # so that neither an outage nor a wrong setting uses up attempts
        self.store.database.require_room()  # nor a full disk
        is_for_gpu = wants_gpu(self.store, kind, task_id)
        if self.stopping.is_set():
            return False
        lease = self._claim(kind, task_id)
        if lease is None:
            return False
        logger.info("%s %s", lease, f"joined as rank {lease.rank}" if lease.rank else "claimed")
        cause = None
        with suppress(LeaseLostError):
            try:
                cause = self._attempt(self._processes.start(kind, lease, is_for_gpu=is_for_gpu), kind, lease)
            except GpuUnusableError as error:
                logger.warning("%s moves to the CPU. %s", lease, error)
                cause = self._attempt(self._processes.start_on_cpu(kind, lease, str(error)), kind, lease)
        if lease.rank and cause == _ENDED_WELL:
            self._patiently(gangs.stop_helping, self.store, lease)
        else:
            self._let_go(lease, cause)
        logger.info("%s ended", lease)
        return True

    def _attempt(self, process: AbstractContextManager[Child], kind: TaskKind, lease: Lease[Task]) -> str | None:
        with process as attempt:
            logger.info("%s runs in process %d", lease, attempt.process.pid)
            cause = self._watch(attempt, kind, lease)
            if lease.size > 1 and self.stopping.is_set():  # first, or the others would take it for a death
                self._let_go(lease, None)
        return cause

    def _claim(self, kind: TaskKind, task_id: str) -> Lease[Task] | None:
        if kind is not TRAIN:
            return leases.claim(self.store, kind.table, task_id, self.worker_id, kind.rows)
        helping = gangs.lease_to_help(self.store, self.worker_id)
        return helping or gangs.claim_job(self.store, task_id, self.worker_id, kind.rows)

    def _let_go(self, lease: Lease[Task], cause: str | None) -> None:
        self._patiently(leases.let_go, self.store, lease, cause)

    def _patiently(self, write: Callable[..., None], *args: object) -> None:
        Retrying(
            retry=retry_if_exception_type(DatabaseDownError),
            wait=wait_fixed(PAUSE_SECONDS),
            stop=stop_when_event_set(self.stopping),
            retry_error_callback=lambda _: None,  # the lease will run out
        )(write, *args)

    def _watch(self, attempt: Child, kind: TaskKind, lease: Lease[Task]) -> str | None:
        """Wait for the child. Returns what to blame if it leaves the task unfinished; a shutdown is blameless."""
        started = time.monotonic()
        silent_ticks = 0
        while True:
            attempt.process.join(_TICK_SECONDS)
            if self.stopping.is_set():
                return None
            if attempt.process.exitcode is not None:
                return _explain_exit(attempt, kind)
            with suppress(DatabaseDownError):
                if error := self._past_limit(kind, time.monotonic() - started, attempt.memory_bytes()):
                    attempt.process.kill()
                    leases.fail(self.store, lease, error)
                    return None
                leases.renew(self.store, lease)  # which is also how a cancel or a delete is noticed
                # For a while, since after an outage of the database every worker has been silent.
                if lease.size > 1 and gangs.lacks_a_helper(self.store, lease):
                    silent_ticks += 1
                else:
                    silent_ticks = 0
                if silent_ticks * _TICK_SECONDS > self.store.settings.lease_seconds / 2:
                    return gangs.LOST_WORKER

    def _past_limit(self, kind: TaskKind, seconds: float, memory_bytes: int) -> str | None:
        settings = self.store.settings
        if seconds > settings.max_job_seconds:
            return (
                f"The {kind.table.noun} ran past its time limit of {settings.max_job_seconds:g} seconds. "
                f"{kind.time_mend}, or raise STENCIL_MAX_JOB_SECONDS."
            )
        if settings.max_job_memory_bytes and memory_bytes > settings.max_job_memory_bytes:
            return f"{kind.out_of_memory} It went past STENCIL_MAX_JOB_MEMORY_BYTES."
        return None


def _explain_exit(attempt: Child, kind: TaskKind) -> str:
    try:
        with suppress(ChildDiedError):
            attempt.answer()
            return _ENDED_WELL
    except GpuUnusableError:
        raise
    except ServiceError as error:
        return str(error)
    if attempt.was_killed:
        return (
            f"The {kind.activity} process was killed, which most often means that it ran out of memory. "
            f"{kind.memory_mend}"
        )
    return f"The {kind.activity} process ended with code {attempt.process.exitcode}. {kind.see_log}"
