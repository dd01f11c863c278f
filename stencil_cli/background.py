"""The background work of a command that runs with no server. No worker stays behind, so the command finishes it.

Whoever holds the data folder's lock does that work: a server, this command, or another one.
"""

import time
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path

from stencil_cli.printing import remark
from stencil_cli.serve import WORKER_LOG, kept_worker, locked
from stencil_service.errors import ConflictError, UnavailableError
from stencil_service.names.removal import remove_superseded
from stencil_service.scheduler import backlog
from stencil_service.scheduler.cleanup import run_cleanups, wait_until_unpaused
from stencil_service.scheduler.workers import online_workers
from stencil_service.store.store import Store

_POLL_SECONDS = 0.05
_RETRY_SECONDS = 1
_STUCK_SECONDS = 30


class BackgroundWork:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._held = ExitStack()
        self._has_folder = False
        self._worker_start: Future[None] | None = None
        self._earlier_cleanups: set[str] = set()

    def take_folder(self, patience: float = 2) -> None:
        self._held.enter_context(locked(self._folder, patience))
        self._has_folder = True

    def note_earlier_cleanups(self) -> None:
        """A command that adds none has caused no work, since all that frees data adds one."""
        self._earlier_cleanups = self._pending_cleanups()

    def start_worker(self, *, loads_torch: bool = True) -> None:
        self._store.mark_artifacts()
        log = self._held.enter_context((self._folder / WORKER_LOG).open("wb"))
        self._worker_start = self._held.enter_context(kept_worker(self._folder, log, loads_torch=loads_torch))

    def wait_for_worker(self) -> None:
        if self._worker_start:
            self._worker_start.result()

    def close(self) -> None:
        """Stop the worker, and let the folder go."""
        self._held.close()
        self._has_folder = False
        self._worker_start = None

    def finish(self) -> None:
        if not self._has_folder and self._take_over():
            (self._folder / WORKER_LOG).unlink(missing_ok=True)
        while self._has_folder:
            self._drain()
            self.close()
            # Stopping the worker may add cleanups; and another command may just have left its own to this one.
            self._take_over()

    def _take_over(self) -> bool:
        """Take the folder, if there is new work and no one else to do it."""
        if self._pending_cleanups() <= self._earlier_cleanups or self._has_deployed_workers():
            return False
        try:
            self.take_folder(patience=0)
        except ConflictError:
            return False
        return True

    def _has_deployed_workers(self) -> bool:
        if self._store.settings.database_url is None:
            return False
        with self._store.database.read() as session:
            return bool(online_workers(self._store, session))

    def _drain(self) -> None:
        """Cleanups run in this process. A worker takes seconds to start, so that is done only for a task."""
        store = self._store
        cleanups: set[str] = set()
        last_progress = time.monotonic()
        while True:
            remove_superseded(store)
            wait_until_unpaused(store)
            run_cleanups(store)
            earlier_cleanups = cleanups
            with store.database.snapshot() as session:
                has_tasks = backlog.has_tasks(session)
                cleanups = backlog.pending_cleanups(store, session)
                failed = backlog.failed_compaction(session)
            if has_tasks and not store.database.has_room:  # so no worker would take them
                has_tasks = False
                if not cleanups:
                    remark("Warning: The disk is full, so some work is left, and removed nodes may still be stored.")
            if not has_tasks and not cleanups:
                break
            if has_tasks and not self._worker_start:
                self.start_worker()
                self.wait_for_worker()
            if has_tasks or cleanups != earlier_cleanups:
                last_progress = time.monotonic()
            stuck_seconds = time.monotonic() - last_progress
            if stuck_seconds > _STUCK_SECONDS:
                raise UnavailableError(
                    "What was deleted could not be cleared out of storage yet. Check that the artifact store answers, "
                    "and that no other program is reading the database. The next change tries again."
                )
            time.sleep(_POLL_SECONDS if stuck_seconds < 2 * _RETRY_SECONDS else _RETRY_SECONDS)
        if failed:
            remark(f"Warning: Removed nodes may still be stored, since a compaction failed. {failed.error}")

    def _pending_cleanups(self) -> set[str]:
        with self._store.database.read() as session:
            return backlog.pending_cleanups(self._store, session)
