"""Clusters and maps, which a worker makes on request."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from stencil_core.analysis.clusters import assign, choose_k, place_among
from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning.analysis import CHOOSING_SAMPLE
from stencil_service.errors import ConflictError, InvalidError
from stencil_service.search.neighbors import Neighbor
from stencil_service.search.type_index import LabelledNode, TypeIndex, open_job
from stencil_service.store.analyses import get_analysis, start_analysis
from stencil_service.store.models import Analysis, Status
from stencil_service.store.results.collections import Collection
from stencil_service.store.results.vectors.base import Vectors
from stencil_service.store.store import Store

DEFAULT_POINTS = 5000


class Cluster(NamedTuple):
    size: int
    members: list[Neighbor]
    """The most typical, by their cosine to the centre."""
    title: str | None
    traits: list[dict[str, Any]]


class MapPoint(NamedTuple):
    node: LabelledNode
    cluster: int | None
    x: float
    y: float


def queue_clusters(store: Store, job_id: str, node_type: str | None, k: int | None) -> int:
    """The `k` that was taken."""
    with open_job(store, job_id, node_type) as index:
        count = index.collection.count
        k = k or choose_k(index.collection.vectors(index.session, sample_rows(count, CHOOSING_SAMPLE)))
    if k > count:
        raise InvalidError(f"k is {k}, but there are only {count} nodes. Lower it.")
    start_analysis(index.collection, "clusters", k)
    return k


def queue_map(store: Store, job_id: str, node_type: str | None, size: int | None) -> int:
    """The `size` that was taken."""
    with open_job(store, job_id, node_type) as index:
        size = size or DEFAULT_POINTS
    start_analysis(index.collection, "map", size)
    return size


def read_clusters(index: TypeIndex, k: int | None) -> tuple[Analysis, list[Cluster]]:
    analysis = get_analysis(index.session, index.collection, "clusters", k)
    found = analysis.result.get("clusters", [])
    nodes = index.at([position for one in found for position, _ in one["members"]])
    return analysis, [
        Cluster(
            one["size"],
            [Neighbor(nodes[row], score) for row, score in one["members"]],
            one.get("title"),
            one.get("traits", []),
        )
        for one in found
    ]


def read_map(
    index: TypeIndex, size: int | None, k: int | None, set_name: str | None, ids: list[str] | None
) -> tuple[Analysis, list[MapPoint]]:
    """With `k`, each point has its cluster; and with `set_name`, its label in that set."""
    session = index.session
    collection = index.collection
    analysis = get_analysis(session, collection, "map", size)
    positions = analysis.result.get("positions", [])
    places = analysis.result.get("places", [])
    if ids is not None and positions:
        asked = index.nodes(ids)
        sampled = dict(zip(positions, places, strict=True))
        beside = place_among(asked.vectors, collection.vectors(session, positions), np.array(places)).tolist()
        positions = asked.positions.tolist()
        places = list(map(sampled.get, positions, beside))
    rows = collection.by_position(session, positions)
    clusters = [None] * len(positions)
    labels = index.label_set(set_name) if set_name else None
    if k:
        clusters = assign(collection.vectors(session, positions), _centres(index, k))[0].tolist()
    return analysis, [
        MapPoint(index.labelled(rows[position], labels), cluster, x, y)
        for position, cluster, (x, y) in zip(positions, clusters, places, strict=True)
    ]


def all_assignments(index: TypeIndex, k: int | None) -> Iterator[list[dict[str, Any]]]:
    """Batches of rows. Unfinished clusters are refused at once, and the batches need no open session."""
    centres = _centres(index, k)
    return (_assignments(index.collection, centres, span) for span in index.collection.spans())


def _assignments(collection: Collection, centres: Vectors, span: range) -> list[dict[str, Any]]:
    clusters, scores = assign(collection.stream_vectors(span), centres)
    rows = zip(collection.stream_ids(span), clusters.tolist(), scores.tolist(), strict=True)
    return [{"node": node, "type": collection.node_type, "cluster": n, "score": score} for node, n, score in rows]


def _centres(index: TypeIndex, k: int | None) -> Vectors:
    analysis = get_analysis(index.session, index.collection, "clusters", k)
    if analysis.status != Status.SUCCEEDED:
        raise ConflictError(
            f"The clusters' status is {analysis.status}. {analysis.error or 'Wait until they are done.'}"
        )
    return np.array(analysis.result["centres"], dtype=np.float32)
