"""The graphs that queries have asked about lately, kept in the API's memory: one copy for each job.

A job's first question loads only what it needs. From least to most, that is a type's attributes, the graph, or the
graph with its recommender. Whichever is at hand also answers for those before it. No copy holds labels or events.

Loading runs in a child process, since it would hold the interpreter's lock for seconds.
"""

from dataclasses import dataclass, replace

from sqlalchemy.orm import Session

from stencil_core import Graph
from stencil_core.analysis.explanations import WeightedMetapaths
from stencil_core.analysis.paths import Adjacency
from stencil_core.graph.attributes import Attributes
from stencil_core.graph.metapath_syntax import EVERY_RELATION
from stencil_core.graph.metapaths import resolve_metapaths
from stencil_core.graph.nodes import Nodes
from stencil_core.links.recommender import Recommender
from stencil_core.triples import Completer
from stencil_service.isolation import loaded_apart
from stencil_service.store.artifacts import COMPLETER_FILE, RECOMMENDER_FILE
from stencil_service.store.graphs import bytes_without_events, get_graph, load_graph
from stencil_service.store.jobs import get_job, trained_key
from stencil_service.store.models import Job
from stencil_service.store.results.collections import collections_of
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import Transforms

_EDGE_BYTES = 36  # a weight and an index, as stored and for walking either way
_NODE_BYTES = 200  # an id and a name as Python strings, and an entry in the index of ids
_ATTRIBUTE_BYTES = 16  # for each node, with what filters derive from it
_DISTINCT_VALUE_BYTES = 200
_RECOMMENDER_BYTES_PER_STORED = 3  # the links are held under several weightings, and the vectors at twice the precision
_TRIPLE_BYTES = 130  # in both directions, sorted in three ways
_LARGEST_WITH_FEATURES = 2**27  # a larger graph is explained without them

# The keys of the cache start with these.
_ATTRIBUTES = "attributes"
_GRAPH = "graph"
_GRAPH_AND_RECOMMENDER = "graph and recommender"


@dataclass(frozen=True)
class LoadedGraph:
    adjacency: Adjacency
    target_type: str
    views: WeightedMetapaths
    view_names: list[str]
    transforms: Transforms
    recommender: Recommender | Completer | None = None

    @property
    def graph(self) -> Graph:
        return self.adjacency.graph


def attributes_of(store: Store, session: Session, job_id: str, node_type: str) -> Attributes:
    """It may close the session, as `loaded_graph_of` does."""
    if loaded := _at_hand(store, job_id):
        return loaded.graph.nodes[node_type].attributes

    def load() -> tuple[Attributes, int]:
        stored = get_graph(session, get_job(session, job_id).graph_id)
        if not stored.summary["nodes"][node_type].get("attributes"):
            return {}, _DISTINCT_VALUE_BYTES
        graph_id = stored.id
        session.close()
        return loaded_apart(store, _load_attributes, graph_id, node_type)

    return store.cache.get((_ATTRIBUTES, job_id, node_type), load)


def loaded_graph_of(store: Store, session: Session, job_id: str) -> LoadedGraph:
    session.close()  # no connection is held while a graph loads, or is waited for; the session can still be used
    if loaded := _at_hand(store, job_id):
        return loaded
    loaded = store.cache.get((_GRAPH, job_id), lambda: loaded_apart(store, _load_graph, job_id))
    _discard_attributes(store, job_id, loaded)
    return loaded


def loaded_with_recommender(store: Store, job_id: str) -> LoadedGraph:
    """For a job that predicts links. Call it with no session open, since it may load a graph or wait for one."""
    key = (_GRAPH_AND_RECOMMENDER, job_id)
    loaded = store.cache.get(key, lambda: loaded_apart(store, _load_with_recommender, job_id))
    store.cache.discard((_GRAPH, job_id))
    _discard_attributes(store, job_id, loaded)
    return loaded


def _at_hand(store: Store, job_id: str) -> LoadedGraph | None:
    loaded: LoadedGraph | None = store.cache.find((_GRAPH_AND_RECOMMENDER, job_id))
    return loaded or store.cache.find((_GRAPH, job_id))


def _discard_attributes(store: Store, job_id: str, loaded: LoadedGraph) -> None:
    for node_type in loaded.graph.nodes:
        store.cache.discard((_ATTRIBUTES, job_id, node_type))


def _load_attributes(store: Store, graph_id: str, node_type: str) -> tuple[Attributes, int]:
    nodes = load_graph(store, graph_id, features=False, access="lazy").nodes[node_type]
    return nodes.attributes, _attribute_bytes(nodes)


def _load_graph(store: Store, job_id: str) -> tuple[LoadedGraph, int]:
    with store.database.read() as session:
        job = get_job(session, job_id)
        view_weights = job.metrics["metapath_weights"]
    stored_bytes = bytes_without_events(store, job.graph_id)
    has_features = stored_bytes <= _LARGEST_WITH_FEATURES
    graph = _bare(load_graph(store, job.graph_id, features=has_features))

    size = _EDGE_BYTES * graph.edge_count + _NODE_BYTES * graph.node_count
    if has_features:
        size += stored_bytes
    return _with_views(store, job, graph, view_weights), size


def _load_with_recommender(store: Store, job_id: str) -> tuple[LoadedGraph, int]:
    with store.database.read() as session:
        job = get_job(session, job_id)
        view_weights = job.metrics["metapath_weights"]
        is_completer = job.predict == EVERY_RELATION
        key = trained_key(session, job, COMPLETER_FILE if is_completer else RECOMMENDER_FILE)
        # A type's first segment is the training's, and so has the rows that the recommender was fitted on.
        collections = collections_of(store, session, job)
        kept = {node_type: collection.layout.kept_since(1) for node_type, collection in collections.items()}
    whole = load_graph(store, job.graph_id)
    graph = _bare(whole)
    with store.artifacts.open(key) as file:
        if is_completer:
            recommender: Recommender | Completer = Completer.load(file, whole, kept)
        else:
            recommender = Recommender.load(file, whole, kept, keep_events=False)

    stored_bytes = bytes_without_events(store, job.graph_id)
    if stored_bytes > _LARGEST_WITH_FEATURES:  # so that no explanation depends on which question came first
        featureless = {node_type: replace(nodes, features=None) for node_type, nodes in graph.nodes.items()}
        graph = replace(graph, nodes=featureless)
    size = _RECOMMENDER_BYTES_PER_STORED * (store.artifacts.size(key) + stored_bytes)
    if is_completer:
        size += _TRIPLE_BYTES * graph.edge_count
    return replace(_with_views(store, job, graph, view_weights), recommender=recommender), size


def _bare(graph: Graph) -> Graph:
    return replace(graph.without_labels(), events=[])


def _with_views(store: Store, job: Job, graph: Graph, view_weights: dict[str, float]) -> LoadedGraph:
    hops_by_name = {metapath.name: metapath.hops for metapath in resolve_metapaths(graph, job.metapath_specs)}
    views = {hops_by_name[name]: view_weights[name] for name in job.metapaths if hops_by_name[name]}
    return LoadedGraph(Adjacency(graph), job.target_type, views, job.metapaths, load_transforms(store, job.graph_id))


def _attribute_bytes(nodes: Nodes) -> int:
    coded = [attribute for attribute in nodes.attributes.values() if attribute.kind != "number"]
    distinct_count = sum(len(attribute.values.distinct) for attribute in coded)
    return _ATTRIBUTE_BYTES * len(nodes) * len(nodes.attributes) + _DISTINCT_VALUE_BYTES * distinct_count
