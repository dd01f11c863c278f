"""The chores that every worker shares, in a thread beside its job."""

import logging
import threading
from collections.abc import Callable

from sqlalchemy.exc import OperationalError

from app.store.cleanup import run_cleanups
from app.store.leases import requeue_expired
from worker.runner import Runner

logger = logging.getLogger(__name__)

_PERIOD_SECONDS = 1.0


def start_sweeper(runner: Runner) -> None:
    repeat(lambda: requeue_expired(runner.store), runner.stopping)
    repeat(lambda: run_cleanups(runner.store), runner.stopping)


def repeat(chore: Callable[[], None], stopping: threading.Event) -> None:
    """A thread for each chore, so that a slow dependency holds up only the chore that needs it."""

    def loop() -> None:
        while not stopping.is_set():
            try:
                chore()
            except OperationalError as error:
                logger.warning("The database did not answer: %s", error.orig)
            except Exception:
                logger.exception("A chore failed, and will be tried again")
            stopping.wait(_PERIOD_SECONDS)

    threading.Thread(target=loop, daemon=True).start()
