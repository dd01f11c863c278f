"""Takes removed values out of the medians, quantiles and maxima that a deleted training has left to later jobs."""

from sqlalchemy import select

from stencil_core import Graph
from stencil_core.links.storage import recommender_without_values
from stencil_service.errors import ConflictError, NotFoundError
from stencil_service.scheduler import leases
from stencil_service.scheduler.cleanup import schedule_cleanup, wait_until_unpaused
from stencil_service.scheduler.leases import Lease
from stencil_service.store.artifacts import MODEL_FILE, RECOMMENDER_FILE
from stencil_service.store.graphs import load_graph
from stencil_service.store.jobs import trained_key
from stencil_service.store.models import Ancestor, Compaction, Job, Status
from stencil_service.store.store import Store
from worker.tasks.shared.model_files import load_model


def erase_statistics(store: Store, lease: Lease[Compaction], deleted_id: str) -> None:
    """By the graph of the oldest job that shares the model, which lacks every node that no job holds any more.

    `deleted_id` is of a deleted job whose results are still shared. Nothing is done unless it was the training.
    """
    heirs = select(Ancestor.job_id).where(Ancestor.ancestor_id == deleted_id, Ancestor.depth == 0)
    with store.database.read() as session:
        succeeded = select(Job).where(Job.id.in_(heirs), Job.status == Status.SUCCEEDED)
        oldest = session.scalar(succeeded.order_by(Job.number).limit(1))
        if oldest is None:
            return
        model_key = trained_key(session, oldest, MODEL_FILE)
        recommender_key = trained_key(session, oldest, RECOMMENDER_FILE)

    wait_until_unpaused(store)  # a backup may hold a job that has been deleted since
    try:
        graph = load_graph(store, oldest.graph_id, access="map")
    except (NotFoundError, ConflictError):
        with store.database.read() as session:
            if session.scalar(select(Job.id).where(Job.id == oldest.id)):
                raise
        return  # it was deleted just now, which has queued another compaction
    model = load_model(store, model_key)
    if model.network.erase_values(graph, oldest.target_type):
        with store.artifacts.replacing(model_key, lease.key(MODEL_FILE)) as file:
            model.save(file)
    if store.artifacts.exists(recommender_key):
        _erase_in_recommender(store, lease, recommender_key, graph)
    with store.database.write() as session:
        leases.held(session, lease)
        schedule_cleanup(store, session, "job", deleted_id)  # in case its files were cleared away meanwhile


def _erase_in_recommender(store: Store, lease: Lease[Compaction], key: str, graph: Graph) -> None:
    with store.artifacts.open(key) as file:
        write = recommender_without_values(file, graph)
    if write:
        with store.artifacts.replacing(key, lease.key(RECOMMENDER_FILE)) as file:
            write(file)
