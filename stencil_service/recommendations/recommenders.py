"""The recommenders that queries have asked for lately, kept in the API's memory."""

from dataclasses import dataclass

from stencil_core.links.recommender import Recommender
from stencil_service.errors import ConflictError
from stencil_service.isolation import isolated
from stencil_service.store.artifacts import RECOMMENDER_FILE
from stencil_service.store.graphs import load_graph, stored_bytes
from stencil_service.store.jobs import get_job, trained_key
from stencil_service.store.models import Job
from stencil_service.store.results.collections import collections_of
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms

_MEMORY_PER_STORED_BYTE = 3  # the links are held under several weightings, and the vectors at twice the precision


@dataclass(frozen=True)
class ServedRecommender:
    job_id: str
    recommender: Recommender
    transforms: Transforms


def recommender_of(store: Store, job: Job) -> ServedRecommender:
    """Call it with no session open, since it may load a graph or wait for one."""
    if not job.predict:
        raise ConflictError(
            f'Job {job.id} predicts no links. Submit a job with predict, such as "user-item", or ask another by job=.'
        )
    return store.cache.get(("recommender", job.id), lambda: isolated(store.settings, _load, job.id))


def _load(store: Store, job_id: str) -> tuple[ServedRecommender, int]:
    with store.database.read() as session:
        key = trained_key(session, job := get_job(session, job_id), RECOMMENDER_FILE)
        kept = {kind: one.layout.kept_since(1) for kind, one in collections_of(store, session, job).items()}
    graph = load_graph(store, job.graph_id)
    with store.artifacts.open(key) as file:
        recommender = Recommender.load(file, graph, kept)
    size = store.artifacts.size(key) + stored_bytes(store, job.graph_id)
    return ServedRecommender(job.id, recommender, load_transforms(store, job.graph_id)), _MEMORY_PER_STORED_BYTE * size
