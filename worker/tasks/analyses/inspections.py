"""The likely duplicates, or the outliers, among one type of a job's nodes."""

from dataclasses import asdict
from typing import Any

from stencil_core.analysis.duplicates import find_duplicates
from stencil_core.analysis.outliers import Outliers
from stencil_service.scheduler import leases
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Analysis
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store
from worker.tasks.analyses.common import analyse, graph_of


def run(store: Store, lease: Lease[Analysis]) -> None:
    with leases.holding(store, lease) as analysis:
        pass
    analyse(store, lease, _duplicates if analysis.method == "duplicates" else _outliers)


def _duplicates(collection: Collection, limit: int) -> dict[str, Any]:
    graph, transforms = graph_of(collection)
    kind = collection.node_type
    found = find_duplicates(graph, kind, limit, names=transforms.column_names(kind))

    def stop(node_type: str, row: int) -> dict[str, Any]:
        nodes = graph.nodes[node_type]
        return {"type": node_type, "node": nodes.ids[row], "name": nodes.names[row] if nodes.names else None}

    return {
        "pairs": [asdict(one) | {"shared_neighbors": [stop(*node) for node in one.shared_neighbors]} for one in found]
    }


def _outliers(collection: Collection, limit: int) -> dict[str, Any]:
    graph, transforms = graph_of(collection)
    kind = collection.node_type
    vectors = collection.stream_all_vectors() if graph.nodes[kind].features is None else None
    return {"nodes": list(map(asdict, Outliers(graph, kind, vectors).worst(limit, transforms.column_names(kind))))}
