"""One attempt at erasing what no job serves any more from the files and segments that jobs share."""

from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import WIPE, schedule_cleanup
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Compaction
from stencil_service.store.store import Store
from worker.runner.outages import through_outages
from worker.tasks.compact.graphs import flatten_graphs, forget_in_uploads
from worker.tasks.compact.results import erase_results


def run(store: Store, lease: Lease[Compaction]) -> None:
    flatten_graphs(store, lease)
    forget_in_uploads(store, lease)
    erase_results(store, lease)

    def publish() -> None:
        with leases.succeeding(store, lease) as session:
            schedule_cleanup(store, session, WIPE, "")

    through_outages(store, publish)
