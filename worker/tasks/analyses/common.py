"""What the analyses of a job's vectors share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core import Graph
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.graphs import load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.models import Analysis
from stencil_service.store.results.collections import Collection, get_collection
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms
from worker.runner.outages import through_outages


def analyse(store: Store, lease: Lease[Analysis], compute: Callable[[Collection, int], dict[str, Any]]) -> None:
    with leases.holding(store, lease) as analysis:
        pass
    with store.database.read() as session:
        collection = get_collection(store, session, analysis.job_id, analysis.node_type)
    result = compute(collection, analysis.size)
    through_outages(store, lambda: leases.succeed(store, lease, result=result))


def graph_of(collection: Collection) -> tuple[Graph, Transforms]:
    store = collection.store
    with store.database.read() as session:
        graph_id = get_job(session, collection.job_id).graph_id
    return load_graph(store, graph_id), load_transforms(store, graph_id)


def sample_positions(collection: Collection, size: int) -> NDArray[np.intp]:
    return np.sort(np.random.default_rng(0).choice(collection.count, min(size, collection.count), replace=False))
