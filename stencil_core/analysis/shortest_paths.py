"""The shortest paths between two nodes through any relations, by a bidirectional search with bounded work."""

import numpy as np

from stencil_core.analysis.paths import Adjacency, Frontier, Node, Path, reversed_hops, strongest
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.tuning import analysis as tuned


def shortest_paths(adjacency: Adjacency, source: Node, target: Node, limit: int) -> tuple[list[Path], bool]:
    """The strongest of them; and whether all were searched."""
    outward = _Search(adjacency, source)
    inward = _Search(adjacency, target)
    paths: list[Path] = []
    for _ in range(tuned.LONGEST_PATH):
        smaller = inward if inward.size < outward.size else outward
        if not smaller.size:
            break
        smaller.advance()
        if paths := outward.paths_to(inward, limit):
            break
    return strongest(paths, limit), outward.is_complete and inward.is_complete


class _Search:
    """A breadth-first search from one end."""

    def __init__(self, adjacency: Adjacency, start: Node) -> None:
        self._adjacency = adjacency
        self._hops = undirected_hops(adjacency.graph)
        self._start_type = start.type
        self._seen = {start.type: np.array([start.row])}
        self._frontiers: dict[tuple[Hop, ...], Frontier] = {(): Frontier.at(np.array([start.row]), np.ones(1))}
        """The nodes at the present distance, by the route that led there."""
        self.is_complete = True

    @property
    def size(self) -> int:
        return sum(len(frontier.rows) for frontier in self._frontiers.values())

    def advance(self) -> None:
        """Go one hop further along every relation, and keep the routes that have the strongest paths."""
        reached = {}
        for route, frontier in self._frontiers.items():
            for hop in self._hops:
                if hop.step.source_type != self._end_type(route):
                    continue
                onward = self._to_unseen(frontier, hop)
                if len(onward.rows):
                    reached[*route, hop] = onward
        routes = sorted(reached, key=lambda route: -reached[route].strengths.max())
        if len(routes) > tuned.MOST_ROUTES:
            self.is_complete = False
        self._frontiers = {route: reached[route] for route in routes[: tuned.MOST_ROUTES]}

    def paths_to(self, other: "_Search", limit: int) -> list[Path]:
        """From this search's start to the other's, through the nodes where their frontiers meet."""
        paths = []
        for route, frontier in self._frontiers.items():
            for other_route, other_frontier in other._frontiers.items():
                if self._end_type(route) == other._end_type(other_route):
                    paths += frontier.meeting(other_frontier, route + reversed_hops(other_route), limit)
        return paths

    def _to_unseen(self, frontier: Frontier, hop: Hop) -> Frontier:
        onward, was_complete = self._adjacency.advance(frontier, hop)
        self.is_complete &= was_complete
        seen = self._seen.get(hop.step.target_type, np.empty(0, dtype=np.intp))
        is_new = ~np.isin(onward.rows, seen)
        self._seen[hop.step.target_type] = np.concatenate([seen, onward.rows[is_new]])
        return Frontier(onward.rows[is_new], onward.strengths[is_new], onward.walks[is_new])

    def _end_type(self, route: tuple[Hop, ...]) -> str:
        return route[-1].step.target_type if route else self._start_type
