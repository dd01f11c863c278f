"""`stencil serve`: the API in this process, and a worker that it keeps alive."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import filelock

from stencil_cli.api import listen, serve_api
from stencil_service.errors import ConflictError, UnavailableError
from stencil_service.settings import Settings
from stencil_service.store.migrate import migrate
from stencil_service.store.store import Store

logger = logging.getLogger(__name__)

WORKER_LOG = "worker.log"
"""In the data folder, of the last command that ran with no server. Its errors may quote a node, so it is not kept."""

_STOP_SECONDS = 10
_RESTART_SECONDS = 1


def serve_locally(settings: Settings, host: str, port: int) -> None:
    folder = settings.data_dir.resolve()
    with locked(folder), listen(settings, host, port) as listener:
        store = Store(settings.model_copy(update={"broker_url": None}))  # its own worker polls the database
        migrate(store.database)
        store.mark_artifacts()
        (folder / WORKER_LOG).unlink(missing_ok=True)
        with kept_worker(folder) as worker_start:
            serve_api(store, listener, worker_start)


@contextmanager
def locked(folder: Path, patience: float = 2) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / "serve.lock").acquire(timeout=patience)
    except filelock.Timeout:
        raise ConflictError(
            f"Another `stencil serve` or `stencil train` is using {folder}. Stop it, or pass another --data-dir. "
            "To send a job to a running server, give its --url."
        ) from None
    with lock:
        yield


@contextmanager
def kept_worker(folder: Path, log: IO[bytes] | None = None, *, loads_torch: bool = True) -> Iterator[Future[None]]:
    """Gives the outcome of its start, which takes the seconds that importing torch does."""
    worker = _start_worker(folder, log, loads_torch)
    start, stopping = Future[None](), threading.Event()

    def keep_alive() -> None:
        nonlocal worker
        if not (worker.stdout and worker.stdout.readline()):
            where = f"in {log.name}" if log else "above"
            start.set_exception(UnavailableError(f"The worker could not start; the cause is {where}."))
            return
        start.set_result(None)
        while not stopping.wait(_RESTART_SECONDS):
            if worker.poll() is not None:
                logger.warning("The worker ended with code %d; starting another", worker.returncode)
                worker = _start_worker(folder, log, loads_torch)

    keeper = threading.Thread(target=keep_alive, daemon=True)
    keeper.start()
    try:
        yield start
    finally:
        stopping.set()
        if not start.done():  # it holds no task yet
            with suppress(ProcessLookupError, PermissionError):  # the second is macOS's answer for a zombie
                os.killpg(worker.pid, signal.SIGKILL)
        keeper.join()
        with suppress(subprocess.TimeoutExpired):
            worker.communicate(timeout=_STOP_SECONDS)  # closes its input, which asks it to stop
        worker.kill()


def _start_worker(folder: Path, log: IO[bytes] | None, loads_torch: bool) -> subprocess.Popen[bytes]:
    options = [] if loads_torch else ["--without-torch"]
    return subprocess.Popen(
        [sys.executable, "-m", "worker.local", f"{socket.gethostname()}:{folder}", *options],
        env={**os.environ, "STENCIL_DATA_DIR": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        # Ctrl-C reaches this process alone, which then stops the worker in order. A session of its own would do that
        # too, but Linux may share the processor equally between sessions, whatever their priorities.
        process_group=0,
    )
