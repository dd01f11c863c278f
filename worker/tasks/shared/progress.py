"""Tells the store how an attempt is going, and keeps its checkpoints."""

import logging
import time
from contextlib import suppress
from dataclasses import asdict
from typing import Any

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
        self._losses: list[float] = []

    def on_progress(self, model: Stencil, progress: Progress) -> None:
        if progress.phase != "preparing" and not self.first_step:
            # An attempt that resumes after the last step takes none, and so would have begun with the next.
            self.first_step = progress.step if progress.phase == "training" else progress.step + 1
        is_due = time.monotonic() - self._checkpointed >= self._store.settings.checkpoint_seconds
        if progress.phase == "training" and (is_due or progress.step == progress.steps):
            self._save_checkpoint(model, progress.step)
        self._losses = model.losses
        self.report(**asdict(progress))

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

    def _save_checkpoint(self, model: Stencil, step: int) -> None:
        key = self._lease.key(CHECKPOINT_FILE.format(step=step))
        with suppress(UnavailableError):
            with self._store.artifacts.create(key) as file:
                model.save_checkpoint(file)
            with holding(self._store, self._lease) as job:
                previous = job.checkpoint
                job.checkpoint = key
            if previous is not None:
                self._store.artifacts.delete(previous)
        self._checkpointed = time.monotonic()
