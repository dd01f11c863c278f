"""The real paths between two nodes, found from both ends with bounded work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.graph.relations import Matrix

_EDGES_A_STEP = 100_000
_MOST_ROUTES = 12


class Place(NamedTuple):
    type: str
    row: int


@dataclass(frozen=True)
class Path:
    hops: Sequence[Hop]
    places: list[Place]
    strength: float
    """The geometric mean of the chances that a walk takes it from either end, so a hub on it counts for little."""


class _Front(NamedTuple):
    """The nodes that one end has reached, in rising order, each by its strongest path."""

    rows: NDArray[np.intp]
    strengths: NDArray[np.float64]
    trails: NDArray[np.intp]


class Links:
    """A graph's edges, ready to be walked either way. Safe to share between threads."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._matrices: dict[Hop, tuple[Matrix, NDArray[np.float64]]] = {}
        self._popularity: dict[tuple[str, str], tuple[NDArray[np.float64], NDArray[np.intp]]] = {}

    def linked(self, node: Place, node_type: str) -> NDArray[np.intp]:
        """The nodes of a type that an edge joins to this one."""
        found: list[Any] = [np.empty(0, dtype=np.intp)]
        for (hop,) in self.routes(node.type, node_type, 1):
            matrix, _ = self._walkable(hop)
            found.append(matrix.indices[matrix.indptr[node.row] : matrix.indptr[node.row + 1]])
        return np.unique(np.concatenate(found))

    def popularity(self, node_type: str, other_type: str) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """For each node of a type, ln(1 + its edges to another); and the nodes in falling order of that."""
        if (key := (node_type, other_type)) not in self._popularity:
            counts = np.zeros(len(self.graph.nodes[node_type]))
            for (hop,) in self.routes(node_type, other_type, 1):
                counts += np.diff(self._walkable(hop)[0].indptr)
            self._popularity[key] = np.log1p(counts), np.argsort(-counts, kind="stable")
        return self._popularity[key]

    def routes(self, source_type: str, target_type: str, length: int) -> list[tuple[Hop, ...]]:
        """The ways between two types in so many hops. Only the first few, unless they are single hops."""
        hops = undirected_hops(self.graph)
        routes: list[tuple[Hop, ...]] = [(hop,) for hop in hops if hop.step.source_type == source_type]
        for _ in range(length - 1):
            starts = routes[: _MOST_ROUTES**2]
            routes = [(*way, hop) for way in starts for hop in hops if hop.step.source_type == way[-1].step.target_type]
        arriving = [route for route in routes if route[-1].step.target_type == target_type]
        return arriving if length == 1 else arriving[:_MOST_ROUTES]

    def paths(self, hops: Sequence[Hop], source: int, target: int, limit: int) -> tuple[list[Path], bool]:
        """The strongest paths along `hops`, each through a middle node of its own; and whether all were searched."""
        out, back = (_Front(np.array([row]), np.ones(1), np.array([[row]])) for row in (source, target))
        left, is_whole = list(hops), True
        while left:
            lead = out.trails.shape[1] - back.trails.shape[1]
            if lead < 0 or (not lead and self._cost(out, left[0]) <= self._cost(back, left[-1].reverse)):
                out, was_whole = self._advance(out, left.pop(0))
            else:
                back, was_whole = self._advance(back, left.pop().reverse)
            is_whole &= was_whole
        _, here, there = np.intersect1d(out.rows, back.rows, assume_unique=True, return_indices=True)
        strengths = out.strengths[here] * back.strengths[there]
        types = [hops[0].step.source_type, *(hop.step.target_type for hop in hops)]

        def path(meeting: int) -> Path:
            rows = [*out.trails[here[meeting]].tolist(), *back.trails[there[meeting], -2::-1].tolist()]
            return Path(hops, list(map(Place, types, rows[: len(types)])), float(strengths[meeting]))

        return list(map(path, np.argsort(-strengths, kind="stable")[:limit])), is_whole

    def _cost(self, front: _Front, hop: Hop) -> int:
        offsets = self._walkable(hop)[0].indptr
        return int((offsets[front.rows + 1] - offsets[front.rows]).sum())

    def _advance(self, front: _Front, hop: Hop) -> tuple[_Front, bool]:
        (matrix, leaving), (_, arriving) = self._walkable(hop), self._walkable(hop.reverse)
        starts, degrees = matrix.indptr[front.rows], matrix.indptr[front.rows + 1] - matrix.indptr[front.rows]
        # Where not all edges can be followed, those of weak paths and of hubs are the ones left out.
        order = np.argsort(-front.strengths / np.sqrt(np.maximum(degrees, 1)), kind="stable")
        ends = np.minimum(np.cumsum(degrees[order]), _EDGES_A_STEP)
        taken = np.diff(ends, prepend=0)
        parents = np.repeat(order, taken)
        edges = starts[parents] + np.arange(len(parents)) - np.repeat(ends - taken, taken)
        rows = matrix.indices[edges].astype(np.intp)
        strengths = (
            front.strengths[parents] * matrix.data[edges] / np.sqrt(leaving[front.rows[parents]] * arriving[rows])
        )
        strongest_first = np.argsort(-strengths, kind="stable")
        reached, first = np.unique(rows[strongest_first], return_index=True)
        best = strongest_first[first]
        trails = np.column_stack([front.trails[parents[best]], reached])
        return _Front(reached, strengths[best], trails), len(parents) == degrees.sum()

    def _walkable(self, hop: Hop) -> tuple[Matrix, NDArray[np.float64]]:
        if hop not in self._matrices:
            matrix = hop.matrix()
            self._matrices[hop] = matrix, matrix.sum(axis=1)
        return self._matrices[hop]
