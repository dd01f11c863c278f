"""Runs one job at a time in a child process, and keeps its lease meanwhile."""

import logging
import signal
import threading
from contextlib import suppress

from sqlalchemy.exc import OperationalError

from app.errors import UnavailableError
from app.store import leases
from app.store.leases import Lease, LeaseLostError
from app.store.store import Store
from worker.processes import Child, child

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.5


class Runner:
    def __init__(self, store: Store, worker_id: str) -> None:
        self.store, self.worker_id = store, worker_id
        self.stopping = threading.Event()
        with child("find_device", store.settings) as probe:
            device = probe.answer()
        if not isinstance(device, str):
            raise UnavailableError(f"STENCIL_DEVICE cannot be used. {device or 'torch did not load.'}")
        self.device = device

    @property
    def has_gpu(self) -> bool:
        return self.device.startswith("cuda")

    def run(self, job_id: str) -> None:
        """Make one attempt at a job, if it is still queued."""
        if self.stopping.is_set() or (lease := leases.claim(self.store, job_id, self.worker_id)) is None:
            return
        logger.info("job=%s attempt=%d claimed", job_id, lease.attempt)
        cause = None
        with suppress(LeaseLostError), child("attempt", self.store.settings, lease) as attempt:
            cause = self._watch(attempt, lease)
        leases.let_go(self.store, lease, cause)

    def _watch(self, attempt: Child, lease: Lease) -> str | None:
        """Wait for the child. Returns what to blame if it leaves the job unfinished; a shutdown is blameless."""
        while True:
            attempt.process.join(_TICK_SECONDS)
            if self.stopping.is_set():
                return None
            if (code := attempt.process.exitcode) is not None:
                return attempt.answer() or _explain_exit(code)
            # Renewing is also how a cancel or a delete is noticed.
            with suppress(OperationalError):
                leases.renew(self.store, lease)


def _explain_exit(code: int) -> str:
    if code == -signal.SIGKILL:
        return (
            "The training process was killed, which most often means that it ran out of memory. "
            "Lower config.batch_size, walks or dimensions, or use a larger worker."
        )
    return f"The training process ended with code {code}. The worker's log has the details, under this job's id."
