"""What runs in a worker's child process. The worker itself never imports torch."""

import logging
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

import torch

from app.errors import DatabaseDownError, ServiceError, UnavailableError
from app.logs import configure_logs
from app.memory import be_killed_first
from app.settings import Settings
from app.store import leases
from app.store.leases import Lease, LeaseLostError
from app.store.store import Store
from stencil_core import ConfigError, StencilError
from stencil_core.model.devices import resolve_device
from worker.runner import MEMORY_MEND
from worker.training import train

logger = logging.getLogger(__name__)


def find_device(answer: Connection, settings: Settings) -> None:
    """Answer with the device that the settings pick, or with the error."""
    try:
        answer.send(str(resolve_device(settings.device)))
    except ConfigError as error:
        answer.send(error)


def attempt(answer: Connection, settings: Settings, lease: Lease) -> None:
    """Train a job to its end. If another attempt may do better, answer with the cause."""
    _follow_parent()
    be_killed_first()
    configure_logs(f"job={lease.job_id} attempt={lease.attempt}")
    store = Store(settings)
    try:
        train(store, lease)
        logger.info("Succeeded")
    except LeaseLostError:
        logger.info("Stopped, since the job is no longer this worker's")
    except UnavailableError as error:
        answer.send(str(error))
    except Exception as error:
        logger.exception("Failed")
        with suppress(LeaseLostError, DatabaseDownError):
            leases.fail(store, lease, _explain(error))


def _explain(error: Exception) -> str:
    # On the CPU, torch reports a refused allocation as a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        return f"Training ran out of memory. {MEMORY_MEND}"
    if isinstance(error, StencilError | ServiceError):
        return str(error)
    if isinstance(error, OSError):
        return f"The results could not be stored: {error.strerror}. Check the worker's disk."
    return f"Training failed with {type(error).__name__}. The worker's log has the details, under this job's id."


def _follow_parent() -> None:
    """Leave stopping to the worker, and end with it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
