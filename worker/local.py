"""The worker of `stencil serve`. It stops when its standard input closes, as it does if the server dies."""

import sys
import threading

from stencil_service.errors import UnavailableError
from stencil_service.logs import configure_logs
from stencil_service.scheduler import leases
from stencil_service.settings import Settings
from stencil_service.store.store import Store
from worker.runner.lanes import work
from worker.runner.runner import Runner


def main(worker_id: str, *, loads_torch: bool) -> None:
    configure_logs()
    try:
        runner = Runner(Store(Settings(broker_url=None)), worker_id, loads_torch=loads_torch)
        # The server's lock on its data folder means that no earlier worker of this id is at work.
        leases.requeue_held_by(runner.store, worker_id)
    except UnavailableError as error:
        sys.exit(str(error))

    def stop_with_server() -> None:
        sys.stdin.read()
        runner.stopping.set()

    threading.Thread(target=stop_with_server, daemon=True).start()
    print("ready", flush=True)
    work(runner)


if __name__ == "__main__":
    main(sys.argv[1], loads_torch="--without-torch" not in sys.argv[2:])
