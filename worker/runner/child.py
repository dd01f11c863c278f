"""What runs in a worker's child process. It imports no torch, which an index build must do without."""

import logging
import signal
from contextlib import suppress
from importlib import import_module

from stencil_core import StencilError
from stencil_core.linalg.scratch import DiskFullError
from stencil_service.errors import DatabaseDownError, ServiceError, UnavailableError
from stencil_service.logs import configure_logs
from stencil_service.memory import give_way, scratch_for
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease, LeaseLostError
from stencil_service.settings import Settings
from stencil_service.store.models import Task
from stencil_service.store.store import Store
from worker.tasks import KINDS, TaskKind

logger = logging.getLogger(__name__)


def check_imports() -> None:
    """A fork server passes over an `ImportError`, so one child makes sure."""
    import_module("worker.runner.preload")


def attempt(settings: Settings, module: str, lease: Lease[Task], *arguments: object) -> None:
    """Take a task to its end. If another attempt may do better, raise the cause."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # stopping is left to the worker
    give_way(is_awaited=KINDS[module].is_awaited)
    configure_logs(str(lease))
    store = Store(settings)
    try:
        with scratch_for(settings):
            import_module(module).run(store, lease, *arguments)
        logger.info("Succeeded")
    except LeaseLostError:
        logger.info("Stopped, since the %s is no longer this worker's", lease.table.noun)
    except UnavailableError:
        raise
    except Exception as error:
        explanation = _explain(error, KINDS[module])
        logger.error("Failed. %s", explanation, exc_info=not isinstance(error, StencilError | ServiceError))
        with suppress(LeaseLostError, DatabaseDownError):
            leases.fail(store, lease, explanation)


def _explain(error: Exception, kind: TaskKind) -> str:
    # torch has an error of its own for a GPU. On the CPU, it reports a refused allocation as a plain RuntimeError.
    is_torchs = type(error).__name__ == "OutOfMemoryError" or "can't allocate memory" in str(error)
    if isinstance(error, MemoryError) or is_torchs:
        return kind.out_of_memory
    if isinstance(error, DiskFullError):
        return f"{error} Those are the worker's STENCIL_SCRATCH_DIR and STENCIL_MEMORY_BUDGET_BYTES."
    if isinstance(error, StencilError | ServiceError):
        return str(error)
    if isinstance(error, OSError):
        return f"The results could not be stored: {error.strerror}. Check the worker's disk."
    return f"{kind.activity.capitalize()} failed with {type(error).__name__}. {kind.see_log}"
