"""The edges of the graphs that queries have asked about lately, kept in the API's memory."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from stencil_core.analysis.explanations import WeightedMetapaths
from stencil_core.analysis.paths import Adjacency
from stencil_core.graph.metapaths import resolve_metapaths
from stencil_service.isolation import isolated
from stencil_service.store.graphs import load_graph, stored_bytes
from stencil_service.store.jobs import get_job
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms

_EDGE_BYTES = 36  # a weight and an index, as stored and for walking either way
_NODE_BYTES = 200  # an id and a name as Python strings, and an entry in the index of ids
_LARGEST_WITH_FEATURES = 2**27


@dataclass(frozen=True)
class LoadedGraph:
    adjacency: Adjacency
    views: WeightedMetapaths
    view_names: list[str]
    transforms: Transforms


def loaded_graph_of(store: Store, session: Session, job_id: str) -> LoadedGraph:
    session.close()  # no connection is held while a graph loads, or is waited for; the session can still be used
    return store.cache.get(("loaded", job_id), lambda: isolated(store.settings, _load, job_id))


def _load(store: Store, job_id: str) -> tuple[LoadedGraph, int]:
    with store.database.read() as session:
        job = get_job(session, job_id)
        weights: dict[str, float] = job.metrics["metapath_weights"]
    size = stored_bytes(store, job.graph_id)
    has_features = size <= _LARGEST_WITH_FEATURES
    graph = load_graph(store, job.graph_id, features=has_features).without_labels()
    hops = {metapath.name: metapath.hops for metapath in resolve_metapaths(graph, job.metapath_specs)}
    views = {hops[name]: weights[name] for name in job.metapaths}
    loaded = LoadedGraph(Adjacency(graph), views, job.metapaths, load_transforms(store, job.graph_id))
    return loaded, _EDGE_BYTES * graph.edge_count + _NODE_BYTES * graph.node_count + has_features * size
