"""Feature paths as a model keeps them: as steps, which name their relations."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import GraphError, MetapathError, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import Step
from stencil_core.graph.metapaths import Hop, resolve_step, undirected_hops
from stencil_core.graph.views import transitions_along

Path: TypeAlias = tuple[Hop, ...]

_MOST_TRIED = 1000
_MOST_CANDIDATES = 16
_CLEARLY_NEARER = 0.5


def resolve_path(graph: Graph, node_type: str, steps: list[Step]) -> Path:
    try:
        return tuple(resolve_step(graph, step) for step in steps)
    except MetapathError as error:
        raise GraphError(f"The model reads the features of {quote(node_type)} along a fixed path. {error}") from None


def recover_path(
    graph: Graph, by_rule: Path, is_fitted: NDArray[np.bool_], features: NDArray[np.float32], mean: NDArray[np.float32]
) -> Path:
    """The path that a model of version 3 was fitted along. It stored none, and the rule's choice may have changed.

    It did store `mean`, that of the transformed `features` as they reached its nodes, which the right path gives again.
    """

    def distance(path: Path) -> float:
        """Between the stored mean and that which this path gives."""
        weights: Any = is_fitted.astype(np.float64) / np.count_nonzero(is_fitted)
        for transition in transitions_along(path):
            weights = weights @ transition
        return float(np.linalg.norm(weights.astype(np.float32) @ features - mean))

    nearest = min(candidates(graph, by_rule), key=distance, default=by_rule)
    return nearest if distance(nearest) < _CLEARLY_NEARER * distance(by_rule) else by_rule


def candidates(graph: Graph, path: Path) -> list[Path]:
    """Other paths between the same two types, the shortest first."""
    start = path[0].step.source_type
    end = path[-1].step.target_type
    tried = islice(_simple_paths(graph, start), _MOST_TRIED)
    others = [other for other in tried if other != path and other[-1].step.target_type == end]
    return others[:_MOST_CANDIDATES]


def _simple_paths(graph: Graph, start: str) -> Iterator[Path]:
    """Those that visit no type twice, by a breadth-first search."""
    hops = undirected_hops(graph)
    waiting: deque[Path] = deque([()])
    while waiting:
        path = waiting.popleft()
        visited = [start, *(hop.step.target_type for hop in path)]
        for hop in hops:
            if hop.step.source_type == visited[-1] and hop.step.target_type not in visited:
                waiting.append((*path, hop))
                yield waiting[-1]
