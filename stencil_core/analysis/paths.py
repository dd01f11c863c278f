"""Instances of a metapath between two nodes, by a bidirectional search with bounded work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.graph.relations import Matrix
from stencil_core.linalg.sets import sorted_unique
from stencil_core.linalg.sparse import row_lengths, row_of
from stencil_core.tuning import analysis as tuned


class Node(NamedTuple):
    type: str
    row: int


class PathNode(NamedTuple):
    """A node as a reason or an explanation shows it."""

    type: str
    node: str
    name: str | None

    @classmethod
    def of(cls, graph: Graph, node: Node) -> "PathNode":
        nodes = graph.nodes[node.type]
        name = nodes.names[node.row] if nodes.names else None
        return cls(node.type, nodes.ids[node.row], name)


@dataclass(frozen=True)
class Path:
    hops: Sequence[Hop]
    nodes: list[Node]
    strength: float
    """`Π w_uv / √(d_u d_v)` over its edges, with `d` the weighted degrees in each hop's relation.

    That is the geometric mean of the chances that a walk takes it from either end, so a hub on it counts for little.
    """


def strongest(paths: Iterable[Path], limit: int) -> list[Path]:
    return sorted(paths, key=lambda path: -path.strength)[:limit]


def reversed_hops(hops: Sequence[Hop]) -> tuple[Hop, ...]:
    """The same metapath, walked from its other end."""
    return tuple(hop.reverse for hop in reversed(hops))


class Popularity(NamedTuple):
    log_degrees: NDArray[np.float64]
    """`ln(1 + degree)`, by row."""
    order: NDArray[np.intp]
    """The rows, most linked first."""


class Frontier(NamedTuple):
    """The nodes that one end has reached, in rising order, each by its strongest path."""

    rows: NDArray[np.intp]
    strengths: NDArray[np.float64]
    walks: NDArray[np.intp]
    """`[rows, hops + 1]`: the nodes on each of those paths."""

    @classmethod
    def at(cls, rows: NDArray[np.intp], strengths: NDArray[Any]) -> "Frontier":
        return cls(rows, strengths, rows[:, None])

    def meeting(self, back: "Frontier", hops: Sequence[Hop], limit: int) -> list[Path]:
        """The strongest paths along `hops` through a node that the other end has reached too."""
        _, here, there = np.intersect1d(self.rows, back.rows, assume_unique=True, return_indices=True)
        strengths = self.strengths[here] * back.strengths[there]
        types = [hops[0].step.source_type, *(hop.step.target_type for hop in hops)]

        def path(meeting: int) -> Path:
            from_source = self.walks[here[meeting]].tolist()
            from_target = back.walks[there[meeting]].tolist()
            rows = from_source + from_target[-2::-1]  # both end at the node where they meet
            return Path(hops, list(map(Node, types, rows)), float(strengths[meeting]))

        return list(map(path, np.argsort(-strengths, kind="stable")[:limit]))


class _HopMatrix(NamedTuple):
    matrix: Matrix
    weighted_degrees: NDArray[np.float64]


class Adjacency:
    """A graph's adjacency matrices and degrees, either way, made on first use. Safe to share between threads."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._hops: dict[Hop, _HopMatrix] = {}
        self._popularity: dict[tuple[str, str], Popularity] = {}

    def linked(self, node: Node, node_type: str) -> NDArray[np.intp]:
        """The nodes of a type that an edge joins to this one."""
        found: list[Any] = [np.empty(0, dtype=np.intp)]
        for (hop,) in self.schema_paths(node.type, node_type, 1):
            neighbours, _ = row_of(self._of_hop(hop).matrix, node.row)
            found.append(neighbours)
        return sorted_unique(np.concatenate(found))

    def popularity(self, node_type: str, other_type: str) -> Popularity:
        """Of the nodes of a type, by their edges to another."""
        key = node_type, other_type
        if key not in self._popularity:
            counts = np.zeros(len(self.graph.nodes[node_type]))
            for (hop,) in self.schema_paths(node_type, other_type, 1):
                counts += row_lengths(self._of_hop(hop).matrix)
            self._popularity[key] = Popularity(np.log1p(counts), np.argsort(-counts, kind="stable"))
        return self._popularity[key]

    def schema_paths(self, source_type: str, target_type: str, length: int) -> list[tuple[Hop, ...]]:
        """The metapaths between two types in so many hops. Only the first few, unless they are single hops."""
        hops = undirected_hops(self.graph)
        metapaths: list[tuple[Hop, ...]] = [(hop,) for hop in hops if hop.step.source_type == source_type]
        for _ in range(length - 1):
            starts = metapaths[: tuned.MOST_SCHEMA_PATHS**2]
            metapaths = [
                (*part, hop) for part in starts for hop in hops if hop.step.source_type == part[-1].step.target_type
            ]
        arriving = [metapath for metapath in metapaths if metapath[-1].step.target_type == target_type]
        return arriving if length == 1 else arriving[: tuned.MOST_SCHEMA_PATHS]

    def paths(self, hops: Sequence[Hop], source: int, target: int, limit: int) -> tuple[list[Path], bool]:
        """The strongest paths along `hops`, each through a middle node of its own; and whether all were searched."""
        return self.paths_from_any(hops, np.array([source]), np.ones(1), target, limit)

    def paths_from_any(
        self, hops: Sequence[Hop], sources: NDArray[np.intp], weights: NDArray[Any], target: int, limit: int
    ) -> tuple[list[Path], bool]:
        """As `paths`, from any of `sources`, which rise. A path's strength is multiplied by its source's weight."""
        out = Frontier.at(sources, weights)
        back = Frontier.at(np.array([target]), np.ones(1))
        remaining = list(hops)
        is_complete = True
        while remaining:
            if self._is_outward_next(out, back, remaining):
                out, was_complete = self.advance(out, remaining.pop(0))
            else:
                back, was_complete = self.advance(back, remaining.pop().reverse)
            is_complete &= was_complete
        return out.meeting(back, hops, limit), is_complete

    def degree(self, row: int, hop: Hop) -> int:
        return int(self._edge_counts(np.array([row]), hop)[0])

    def advance(self, frontier: Frontier, hop: Hop) -> tuple[Frontier, bool]:
        """The frontier one hop further; and whether all its edges were followed."""
        matrix, source_degrees = self._of_hop(hop)
        target_degrees = self._of_hop(hop.reverse).weighted_degrees
        edge_counts = self._edge_counts(frontier.rows, hop)

        # Where not all edges can be followed, those of weak paths and of hubs are the ones left out.
        order = np.argsort(-frontier.strengths / np.sqrt(np.maximum(edge_counts, 1)), kind="stable")
        totals = np.minimum(np.cumsum(edge_counts[order]), tuned.EDGES_A_STEP)
        followed = np.diff(totals, prepend=0)

        # From here, each array has an entry for each edge that is followed. Its parent is an index into the frontier.
        parents = np.repeat(order, followed)
        sources = frontier.rows[parents]
        within_source = np.arange(len(parents)) - np.repeat(totals - followed, followed)
        edges = matrix.indptr[sources] + within_source
        targets = matrix.indices[edges].astype(np.intp)
        degree_norms = np.sqrt(source_degrees[sources] * target_degrees[targets])
        strengths = frontier.strengths[parents] * matrix.data[edges] / degree_norms

        strongest_first = np.argsort(-strengths, kind="stable")
        reached, first = np.unique(targets[strongest_first], return_index=True)
        best = strongest_first[first]
        walks = np.column_stack([frontier.walks[parents[best]], reached])
        return Frontier(reached, strengths[best], walks), len(parents) == edge_counts.sum()

    def _is_outward_next(self, out: Frontier, back: Frontier, remaining: list[Hop]) -> bool:
        """The end that has taken fewer hops goes next; if they are level, the one with fewer edges to follow."""
        lead: int = out.walks.shape[1] - back.walks.shape[1]
        if lead != 0:
            return lead < 0
        outward_edges = self._edge_counts(out.rows, remaining[0]).sum()
        backward_edges = self._edge_counts(back.rows, remaining[-1].reverse).sum()
        return bool(outward_edges <= backward_edges)

    def _edge_counts(self, rows: NDArray[np.intp], hop: Hop) -> NDArray[Any]:
        offsets = self._of_hop(hop).matrix.indptr
        return np.asarray(offsets[rows + 1] - offsets[rows])

    def _of_hop(self, hop: Hop) -> _HopMatrix:
        if hop not in self._hops:
            matrix = hop.matrix()
            self._hops[hop] = _HopMatrix(matrix, matrix.sum(axis=1))
        return self._hops[hop]
