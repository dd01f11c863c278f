"""Why two nodes are close, in ids, names and words."""

from dataclasses import dataclass, field

import numpy as np

from stencil_core.analysis.explanations import (
    FoundPaths,
    joining_paths,
    shared_features,
    shared_neighbours,
    shares_of,
)
from stencil_core.analysis.paths import Node, Path, PathNode
from stencil_core.analysis.search import are_blank
from stencil_core.graph.metapaths import name_of
from stencil_service.errors import InvalidError
from stencil_service.graphs.loaded import LoadedGraph, loaded_graph_of
from stencil_service.search.type_index import TypeIndex
from stencil_service.store.results.parts import Parts, read_parts
from stencil_service.store.results.vectors.base import Vectors

BLANK_NOTE = "The node has no edge and no feature, so it has no nearest neighbours. Give it some, and retrain."


@dataclass(frozen=True)
class NamedPath:
    metapath: str
    nodes: list[PathNode]
    strength: float


@dataclass
class Explanation:
    job: str
    source: PathNode
    target: PathNode
    score: float
    shares: dict[str, float] | None
    """Only between nodes of the target type."""
    paths: list[NamedPath]
    note: str | None
    shared_neighbors: list[PathNode] = field(default_factory=list)
    shared_features: list[str] = field(default_factory=list)


def explain(index: TypeIndex, source_id: str, target_index: TypeIndex, target_id: str, limit: int) -> Explanation:
    """Each node is looked up in the index before it."""
    first = index.node(source_id)
    second = target_index.node(target_id)
    source = Node(index.type, int(first.positions[0]))
    target = Node(target_index.type, int(second.positions[0]))
    if source == target:
        raise InvalidError("source and target are the same node. Give two different ones.")
    vectors = np.concatenate([first.vectors, second.vectors])
    loaded = loaded_graph_of(index.store, index.session, index.job_id)
    are_targets = source.type == target.type == loaded.target_type
    parts = [read_parts(index.collection, node.row) for node in (source, target)] if are_targets else []
    found = joining_paths(loaded.adjacency, loaded.views, source, target, limit)
    answer = Explanation(
        job=index.job_id,
        source=PathNode.of(loaded.graph, source),
        target=PathNode.of(loaded.graph, target),
        score=float(np.clip(vectors[0] @ vectors[1], -1, 1)),
        shares=_shares(loaded, parts, vectors) if parts else None,
        paths=[named_path(loaded, path) for path in found.paths],
        note=BLANK_NOTE if are_blank(vectors).any() else _note(found, are_targets),
        shared_features=_shared_features(loaded, source, target, limit, parts[0].feature_weights if parts else None),
    )
    if found.are_shortest:
        shared = shared_neighbours(loaded.adjacency, loaded.views, source, target, limit)
        answer.shared_neighbors = [PathNode.of(loaded.graph, node) for node in shared]
    return answer


class NeighborExplainer:
    """The best path and the shared features, between a node and each of its neighbours."""

    def __init__(self, index: TypeIndex) -> None:
        self._loaded = loaded_graph_of(index.store, index.session, index.job_id)
        is_target = index.type == self._loaded.target_type
        self._weights = read_parts(index.collection, 0).feature_weights if is_target else None

    def __call__(self, source: Node, target: Node) -> tuple[NamedPath | None, list[str]]:
        loaded = self._loaded
        paths = joining_paths(loaded.adjacency, loaded.views, source, target, limit=3).paths
        best_path = named_path(loaded, paths[0]) if paths else None
        return best_path, _shared_features(loaded, source, target, limit=3, weights=self._weights)


def _note(found: FoundPaths, are_targets: bool) -> str | None:
    notes = []
    if not found.paths:
        notes.append("No path joins the two." if found.is_complete else "No path was found.")
    elif found.are_shortest and are_targets:
        notes.append("No single metapath joins the two, so these are the shortest paths through any relations.")
    if not found.is_complete:
        notes.append("Not every path through the largest hubs was searched.")
    return " ".join(notes) or None


def _shares(loaded: LoadedGraph, parts: list[Parts], vectors: Vectors) -> dict[str, float]:
    shares = shares_of(vectors, np.stack([part.views for part in parts]), has_own=parts[0].has_own)
    names = [*loaded.view_names, "relations"][: len(parts[0].views)]
    return dict(zip([*names, "features"], shares, strict=False))


def _shared_features(loaded: LoadedGraph, source: Node, target: Node, limit: int, weights: Vectors | None) -> list[str]:
    if source.type != target.type:
        return []
    names = loaded.transforms.column_names(source.type)
    return shared_features(loaded.graph.nodes[source.type], source.row, target.row, limit, names, weights)


def named_path(loaded: LoadedGraph, path: Path) -> NamedPath:
    nodes = [PathNode.of(loaded.graph, node) for node in path.nodes]
    return NamedPath(name_of(loaded.graph, path.hops), nodes, path.strength)
