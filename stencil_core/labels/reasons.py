"""The evidence for a prediction: labelled nodes nearby that agree with it, and the node's most telling columns."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.paths import Adjacency, Frontier, Node, Path
from stencil_core.analysis.search import Rows
from stencil_core.graph.features import Features, dense
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning import labels as tuned


def labelled_paths(adjacency: Adjacency, node: Node, metapaths: Iterable[tuple[Hop, ...]], voters: Rows) -> list[Path]:
    """The strongest path to each of the `voters` that a walk most likely brings a label from. Their rows must rise.

    It walks the metapaths and all relations, and goes further only if that finds none.
    """
    own_metapaths = [hops for hops in metapaths if hops[0].step.source_type == node.type]
    one_hop = adjacency.schema_paths(node.type, node.type, 1)
    two_hops = adjacency.schema_paths(node.type, node.type, 2)
    routes = list(dict.fromkeys([*one_hop, *two_hops, *own_metapaths]))

    walks = [_Walk((), Frontier.at(np.array([node.row]), np.ones(1)))]
    for _ in range(tuned.REASON_ROUNDS):
        walks = [walk.along(route, adjacency) for walk in walks for route in routes]
        paths = [path for walk in walks for path in walk.paths_to(voters, node)]
        strongest: dict[Node, Path] = {}
        for path in sorted(paths, key=lambda path: -path.strength):
            strongest.setdefault(path.nodes[-1], path)
        if strongest:
            return list(strongest.values())[: tuned.MOST_REASONS]
        walks.sort(key=lambda walk: -walk.frontier.strengths.sum())
        walks = walks[: tuned.REASON_ROUTES]
    return []


def telling_columns(features: Features, row: int, labelled: Rows, agreement: NDArray[Any]) -> list[int]:
    """The node's filled columns that most support its prediction.

    A column's evidence is the node's z-score in it, times its correlation with `agreement`, which says for each
    labelled node how far it is on the prediction's side.
    """
    own = dense(features[[row]])[0]
    columns = np.flatnonzero(own)[: tuned.REASON_COLUMNS]
    sample = sample_rows(len(labelled), tuned.REASON_SAMPLE)
    values = dense(features[labelled[sample]][:, columns]).astype(np.float64)

    means = values.mean(axis=0)
    covariances = (agreement[sample] - agreement[sample].mean()) @ (values - means)
    evidence = (own[columns] - means) * covariances / values.var(axis=0).clip(min=1e-30)
    best = np.argsort(-evidence, kind="stable")[: tuned.MOST_REASONS]
    return list(columns[best[evidence[best] > 0]].tolist())


class _Walk(NamedTuple):
    """The nodes that a random walk reaches by some hops."""

    hops: tuple[Hop, ...]
    frontier: Frontier

    def along(self, route: tuple[Hop, ...], adjacency: Adjacency) -> "_Walk":
        frontier = self.frontier
        for hop in route:
            if len(frontier.rows):
                frontier = adjacency.advance(frontier, hop)[0]
        return _Walk((*self.hops, *route), frontier)

    def paths_to(self, voters: Rows, start: Node) -> Iterator[Path]:
        """The strongest few, but for those that pass a node twice."""
        frontier = self.frontier
        types = [start.type, *(hop.step.target_type for hop in self.hops)]
        reached = np.flatnonzero(np.isin(frontier.rows, voters))
        strongest = reached[np.argsort(-frontier.strengths[reached], kind="stable")[: tuned.MOST_REASONS]]
        for end in strongest:
            nodes = list(map(Node, types, frontier.walks[end].tolist()))
            if len(set(nodes)) == len(nodes):
                yield Path(self.hops, nodes, float(frontier.strengths[end]))
