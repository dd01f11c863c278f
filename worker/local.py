"""The worker of `stencil serve`, which polls the jobs table. It stops when its standard input closes."""

import logging
import signal
import sys
import threading

from sqlalchemy.exc import OperationalError

from app.errors import UnavailableError
from app.logs import configure_logs
from app.settings import Settings
from app.store import leases
from app.store.store import Store
from worker.runner import Runner
from worker.sweeper import start_sweeper

logger = logging.getLogger("worker.local")

_POLL_SECONDS = 0.1


def main(worker_id: str) -> None:
    configure_logs()
    try:
        runner = Runner(Store(Settings()), worker_id)
    except UnavailableError as error:
        sys.exit(str(error))

    def stop_with_server() -> None:
        sys.stdin.read()
        runner.stopping.set()

    signal.signal(signal.SIGTERM, lambda *_: runner.stopping.set())
    threading.Thread(target=stop_with_server, daemon=True).start()
    # The server's lock on its data folder means that no earlier worker of this id is at work.
    leases.requeue_held_by(runner.store, worker_id)
    start_sweeper(runner)
    logger.info("The worker is ready, on %s", runner.device)
    print("ready", flush=True)
    while not runner.stopping.wait(_POLL_SECONDS):
        try:
            if job_id := leases.next_queued(runner.store, has_gpu=runner.has_gpu):
                runner.run(job_id)
        except OperationalError as error:
            logger.warning("The database did not answer: %s", error.orig)
            runner.stopping.wait(1)


if __name__ == "__main__":
    main(sys.argv[1])
