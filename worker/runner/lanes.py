"""A worker's lanes: it runs one task of each kind at a time, and one query tells it what waits in all of them."""

import logging
import signal
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from celery import signals
from sqlalchemy import func, select

from stencil_service.errors import UnavailableError
from stencil_service.scheduler import gangs, leases
from stencil_service.scheduler.broker import ANY_QUEUE, GPU_QUEUE, TASK, Broker
from stencil_service.store.models import Job
from worker.runner.chores import repeat, sweeping
from worker.runner.outages import PAUSE_SECONDS
from worker.runner.runner import Runner
from worker.tasks import INDEX, KINDS, PREDICTOR, TRAIN, TaskKind

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_SHARED_POLL_SECONDS = 0.25
_LONGEST_INDEX_WAIT = 60  # seconds


def work(runner: Runner) -> None:
    """Take tasks until SIGTERM or Ctrl-C, which hands the current ones back."""
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: runner.stopping.set())
    broker = runner.store.broker
    with sweeping(runner), ThreadPoolExecutor(len(KINDS)) as threads:
        lanes = _Lanes(runner, threads, _SHARED_POLL_SECONDS if broker else _POLL_SECONDS)
        polling = repeat(lanes.poll, runner.stopping, 0)
        try:
            if broker:
                _listen(runner, broker, lanes.announced)
            else:
                while not runner.stopping.is_set():
                    time.sleep(_POLL_SECONDS)  # a signal handler could not set an event that this thread waits on
        finally:
            runner.stopping.set()
            polling.join()


class _Lanes:
    def __init__(self, runner: Runner, threads: ThreadPoolExecutor, period: float) -> None:
        self._runner = runner
        self._threads = threads
        self._period = period
        self.announced = threading.Event()
        self._attempts: dict[TaskKind, Future[None]] = {}
        self._index_due: float | None = None
        rows = {kind: kind.rows for kind in KINDS.values()}
        if not runner.device.is_gpu:
            rows[TRAIN] &= ~Job.needs_gpu
        rows[TRAIN] &= gangs.has_workers_enough(runner.store)
        waiting: dict[TaskKind, Any] = {kind: leases.next_queued(runner.store, kind.table, rows[kind]) for kind in rows}
        waiting[TRAIN] = func.coalesce(gangs.job_to_help(runner.worker_id), waiting[TRAIN])
        self._waiting = select(*waiting.values())

    def poll(self) -> None:
        self.announced.wait(self._period)
        self.announced.clear()
        try:
            with self._runner.store.database.ask() as session:
                task_ids = session.execute(self._waiting).one()
        except UnavailableError:
            self._runner.stopping.wait(PAUSE_SECONDS)
            return
        for kind, task_id in zip(KINDS.values(), task_ids, strict=True):
            is_ready = bool(task_id) and not self._is_busy(kind)
            if self._may_index(is_ready) if kind is INDEX else is_ready:
                self._attempts[kind] = self._threads.submit(self._attempt, kind, task_id)
                self._attempts[kind].add_done_callback(lambda _: self.announced.set())  # more may wait

    def _is_busy(self, kind: TaskKind) -> bool:
        return kind in self._attempts and not self._attempts[kind].done()

    def _may_index(self, is_ready: bool) -> bool:
        """An index only makes answers faster, so it leaves the cores and the memory to a predictor for a while."""
        if is_ready and self._is_busy(PREDICTOR):
            self._index_due = self._index_due or time.monotonic() + _LONGEST_INDEX_WAIT
            return time.monotonic() >= self._index_due
        self._index_due = None
        return is_ready

    def _attempt(self, kind: TaskKind, task_id: str) -> None:
        try:
            if not self._runner.run(kind, task_id):
                self._runner.stopping.wait(self._period)
        except Exception as error:
            if not isinstance(error, UnavailableError):
                logger.exception("An attempt failed outside its task")
            self._runner.stopping.wait(PAUSE_SECONDS)


def _listen(runner: Runner, broker: Broker, announced: threading.Event) -> None:
    """A message only cuts the wait for the next poll short, so no fault of Redis can keep a job from running."""

    @broker.celery.task(name=TASK, shared=False)
    def wake(_job_id: str) -> None:
        announced.set()

    # Having a receiver is what keeps Celery from replacing the log's format.
    signals.setup_logging.connect(lambda **_: logging.getLogger("celery").setLevel(logging.WARNING), weak=False)
    signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
    broker.celery.Worker(
        pool="solo",
        concurrency=1,
        queues=[GPU_QUEUE, ANY_QUEUE] if runner.device.is_gpu else [ANY_QUEUE],
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        redirect_stdouts=False,
        quiet=True,
    ).start()
