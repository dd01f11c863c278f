"""The clusters of a job's vectors."""

from dataclasses import asdict
from typing import Any

import numpy as np

from stencil_core.analysis.clusters import assign, find_centres
from stencil_core.analysis.descriptions import describe_clusters
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Analysis
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store
from worker.tasks.analyses.common import analyse, graph_of, sample_positions

_CLUSTERED_SAMPLE = 50_000
_TYPICAL_MEMBERS = 10


def run(store: Store, lease: Lease[Analysis]) -> None:
    analyse(store, lease, _find_clusters)


def _find_clusters(collection: Collection, k: int) -> dict[str, Any]:
    sample = sample_positions(collection, _CLUSTERED_SAMPLE)
    centres = find_centres(collection.stream_vectors(sample), k)
    spans = (assign(collection.stream_vectors(span), centres) for span in collection.spans())
    numbers, cosines = map(np.concatenate, zip(*spans, strict=True))
    sizes = np.bincount(numbers, minlength=k)
    most_typical_first = np.lexsort((-cosines, numbers))
    members = np.split(most_typical_first, np.cumsum(sizes))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    graph, transforms = graph_of(collection)
    kind = collection.node_type
    # Clusters are described from the largest down, which so has the first choice of a title.
    ranks = np.zeros(k, dtype=np.intp)
    ranks[order] = np.arange(len(order))
    descriptions = describe_clusters(
        graph,
        kind,
        ranks[numbers[sample]],
        sample,
        transforms.column_names(kind),
        len(order),
        linked_names={node_type: transforms.column_names(node_type) for node_type in graph.nodes},
        typical=np.array([members[number][0] for number in order]),
    )

    def describe(number: int) -> dict[str, Any]:
        typical = members[number][:_TYPICAL_MEMBERS]
        return {
            **asdict(descriptions[ranks[number]]),
            "size": int(sizes[number]),
            "members": list(zip(typical.tolist(), cosines[typical].tolist(), strict=True)),
        }

    return {"centres": centres[order].tolist(), "clusters": list(map(describe, order))}
