"""`stencil worker`."""

import socket
from importlib.util import find_spec

from stencil_service.errors import UnavailableError
from stencil_service.scheduler.workers import online_workers
from stencil_service.store.models import new_id
from stencil_service.store.store import Store


def run_worker(store: Store) -> None:
    if find_spec("torch") is None:
        raise UnavailableError("A worker needs torch, which is not installed here. Use the worker's image.")
    # Only now, since the API's image lacks what these import too.
    from worker.runner.lanes import work
    from worker.runner.runner import Runner

    work(Runner(store, f"{socket.gethostname()}:{new_id()}"))


def check_worker(store: Store) -> None:
    with store.database.read() as session:
        if not any(worker.id.startswith(f"{socket.gethostname()}:") for worker in online_workers(store, session)):
            raise UnavailableError("No worker on this host is able to take jobs. Its log says why.")
