"""Tells the store how an attempt is going, and keeps its checkpoints."""

import io
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from fnmatch import fnmatchcase
from typing import Any

from stencil_core.archive import File
from stencil_core.model.stencil import Stencil
from stencil_core.model.training import Progress
from stencil_service.errors import DatabaseDownError, UnavailableError
from stencil_service.scheduler.leases import Lease, holding
from stencil_service.store.artifacts import CHECKPOINT_FILE
from stencil_service.store.jobs import loss_curve
from stencil_service.store.models import Job
from stencil_service.store.store import Store
from worker.tasks.shared.phases import Phases

logger = logging.getLogger(__name__)

_REPORT_SECONDS = 0.25


class Reporter:
    """Training goes on while the database or the artifact store is away; a report or a checkpoint is then skipped."""

    def __init__(self, store: Store, lease: Lease[Job]) -> None:
        self._store = store
        self._lease = lease
        self.phases = Phases("reading")
        self._progress: dict[str, Any] = {"phase": "reading"}
        self._reported = self._checkpointed = time.monotonic()
        self.first_step: int | None = None
        self.checkpoints_vectors = True
        self._losses: list[float] = []

    def on_progress(self, model: Stencil, progress: Progress) -> None:
        if progress.phase != "preparing" and not self.first_step:
            # An attempt that resumes after the last step takes none, and so would have begun with the next.
            self.first_step = progress.step if progress.phase == "training" else progress.step + 1
        is_due = self.is_checkpoint_due or progress.step == progress.steps
        if progress.phase == "training" and is_due and self.checkpoints_vectors:
            self.save_checkpoint(CHECKPOINT_FILE, progress.step, model.save_checkpoint)
        self._losses = model.losses
        self.report(**asdict(progress))

    @property
    def is_checkpoint_due(self) -> bool:
        return time.monotonic() - self._checkpointed >= self._store.settings.checkpoint_seconds

    @property
    def steps(self) -> dict[str, Any]:
        """How far the present phase has come, for a later one to report again."""
        return {"step": self._progress.get("step", 0), "steps": self._progress.get("steps", 0)}

    def report(self, phase: str, **details: Any) -> None:
        self._progress = {**self._progress, "phase": phase, **details}
        if phase != self.phases.current:
            logger.info("Now %s", phase)
            self.phases.begin(phase)
        elif time.monotonic() - self._reported < _REPORT_SECONDS:
            return
        with suppress(DatabaseDownError), holding(self._store, self._lease) as job:
            job.progress = self._progress
            job.metrics = job.metrics | {"curve": loss_curve(self._losses)}
        self._reported = time.monotonic()

    def save_checkpoint(self, name: str, step: int, write: Callable[[File], None]) -> None:
        """A job keeps one checkpoint, its latest. `name` is a file's, with a place for the step."""
        key = self._lease.key(name.format(step=step))
        with suppress(UnavailableError):
            with self._store.artifacts.create(key) as file:
                write(file)
            with holding(self._store, self._lease) as job:
                previous = job.checkpoint
                job.checkpoint = key
            if previous is not None:
                self._store.artifacts.delete(previous)
        self._checkpointed = time.monotonic()


def has_checkpoint(job: Job, name: str) -> bool:
    """Whether the job has a checkpoint of the kind that this file name is for."""
    return job.checkpoint is not None and fnmatchcase(job.checkpoint, f"*[0-9]-{name.format(step='*')}")


def read_checkpoint(store: Store, job: Job, name: str) -> io.BytesIO | None:
    key = job.checkpoint
    if key is None or not has_checkpoint(job, name):
        return None
    if not store.artifacts.exists(key):  # a restored backup may name one that its files lack; the job then starts over
        return None
    with store.artifacts.open(key) as file:
        return io.BytesIO(file.read())
