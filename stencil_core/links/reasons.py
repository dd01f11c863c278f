"""Why an item is recommended: real paths, along the signals that raised its score most."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stencil_core.analysis.explanations import shared_columns
from stencil_core.analysis.paths import Adjacency, Node, Path, PathNode
from stencil_core.graph.metapaths import Hop, name_of
from stencil_core.graph.relations import UNNAMED
from stencil_core.linalg.sparse import row_of
from stencil_core.links.collaborative import POPULARITY
from stencil_core.links.interactions import NO_NODE, Queries
from stencil_core.links.ranking import Ranking
from stencil_core.links.signals import SharedAttributes, Signal, Values, Walk
from stencil_core.tuning import links as tuned

MOST_REASONS = 3
_MOST_SEARCHES = 6


class Reason(NamedTuple):
    signal: str
    text: str
    metapath: str | None
    nodes: list[PathNode]
    """A path of the graph, from the source or an item of the basket to the item. Features may bridge either end."""
    feature_columns: list[int]
    """Those that the path's last node shares with the item."""
    is_through_hub: bool = False


class Explainer:
    def __init__(self, adjacency: Adjacency, hop: Hop, ranking: Ranking) -> None:
        self._adjacency, self._graph, self._hop, self._ranking = adjacency, adjacency.graph, hop, ranking

    def reasons(self, queries: Queries, row: int, item: int, inputs: Values) -> list[Reason]:
        """The strongest first, except that paths through a hub go last."""
        found: dict[str, Reason] = {}
        for signal in self._strongest(inputs)[:_MOST_SEARCHES]:
            by_features = self._by_source_features if signal.start == "source" else self._by_features
            if reason := (self._by_path if signal.hops else by_features)(signal, queries, row, item):
                found.setdefault(reason.text, reason)
            if sum(not one.is_through_hub for one in found.values()) == MOST_REASONS:
                break
        count = int(self._ranking.candidates.item_degrees[item])
        text = f"It is linked to {count:,} {self._hop.step.source_type} node{'s' * (count != 1)}."
        text = text if count else "It has no links yet, and no path to it was found."
        best = sorted(found.values(), key=lambda one: one.is_through_hub)[:MOST_REASONS]
        return best or [Reason(POPULARITY, text, None, [], [])]

    def _strongest(self, inputs: Values) -> list[Signal]:
        """One signal for each way to the item, by how far the score falls without those that go that way."""
        candidates, ways = self._ranking.candidates, dict[object, list[int]]()
        for column in np.flatnonzero(candidates.is_relative & (inputs > 0)).tolist():
            signal = candidates.owners[column]
            if signal.hops or signal.start == "source" or isinstance(signal, SharedAttributes):
                ways.setdefault((signal.start == "source", signal.hops), []).append(column)
        groups, without = list(ways.values()), np.tile(inputs, (len(ways), 1))
        for row, columns in enumerate(groups):
            without[row, columns] = 0
        order = np.argsort(self._ranking.ranker(without), kind="stable")
        return [candidates.owners[max(groups[n], key=inputs.__getitem__)] for n in order]

    def _by_path(self, signal: Signal, queries: Queries, row: int, item: int) -> Reason | None:
        starts, weights = row_of(queries.start(signal.start), row)
        is_other = (starts != item) | (signal.hops[0].step.source_type != self._hop.step.target_type)
        paths, _ = self._adjacency.paths_from_any(signal.hops, starts[is_other], weights[is_other], item, MOST_REASONS)
        for path in paths:
            hops, nodes = (path.hops, path.nodes) if signal.start == "source" else self._from_source(queries, row, path)
            if len(set(nodes)) == len(nodes):
                text = "".join(self._clauses(hops, nodes, is_basket=queries.sources[row] == NO_NODE))
                path_nodes = self._path_nodes(nodes)
                is_through_hub = any(map(self._is_hub, nodes[1:], hops[1:]))
                return Reason(signal.name, f"{text}.", name_of(self._graph, hops), path_nodes, [], is_through_hub)
        return None

    def _is_hub(self, node: Node, onward: Hop) -> bool:
        most = max(tuned.HUB_DEGREE, tuned.HUB_SHARE * len(self._graph.nodes[onward.step.target_type]))
        return self._adjacency.degree(node.row, onward) > most

    def _by_features(self, signal: Signal, queries: Queries, row: int, item: int) -> Reason | None:
        assert isinstance(signal, SharedAttributes)
        kind, attributes = self._hop.step.target_type, signal.attributes.matrix
        starts = np.setdiff1d(row_of(queries.start(signal.start), row)[0], [item])
        if not len(starts) or (features := self._graph.nodes[kind].features) is None:
            return None
        closest = int(starts[(attributes[starts] @ attributes[[item]].T).toarray().argmax()])
        hops, nodes = self._from_source(queries, row, Path([], [Node(kind, closest)], 1))
        text = "".join(self._clauses(hops, nodes, is_basket=not hops))
        columns = shared_columns(features, closest, item, MOST_REASONS)
        metapath = name_of(self._graph, hops) if hops else None
        path_nodes = self._path_nodes(nodes)
        return Reason(signal.name, f"{text}, which has similar features.", metapath, path_nodes, columns)

    def _by_source_features(self, signal: Signal, queries: Queries, row: int, item: int) -> Reason | None:
        assert isinstance(signal, Walk)
        kind, source, attributes = self._hop.step.source_type, int(queries.sources[row]), signal.steps[0].matrix
        others = np.setdiff1d(row_of(self._hop.reverse.matrix(), item)[0], [source])
        if not (likeness := (attributes[others] @ attributes[[source]].T).toarray()).any():
            return None
        nodes = [Node(kind, int(others[likeness.argmax()])), Node(self._hop.step.target_type, item)]
        asking, like = self._title(Node(kind, source)), self._title(nodes[0])
        text = f"Because {asking} has features like those of {like}, which is linked to it."
        return Reason(signal.name, text, name_of(self._graph, [self._hop]), self._path_nodes(nodes), [])

    def _from_source(self, queries: Queries, row: int, path: Path) -> tuple[list[Hop], list[Node]]:
        if (source := int(queries.sources[row])) == NO_NODE:
            return list(path.hops), path.nodes
        return [self._hop, *path.hops], [Node(self._hop.step.source_type, source), *path.nodes]

    def _clauses(self, hops: Sequence[Hop], nodes: list[Node], is_basket: bool) -> Iterator[str]:
        """Such as: Because ann is linked to item X, which shares the tag Y with it."""
        yield f"Because the basket has {self._title(nodes[0])}" if is_basket else f"Because {self._title(nodes[0])}"
        place = 0
        while place < len(hops):
            hop, shares = hops[place], hops[place].reverse in hops[place + 1 : place + 2]
            by = "" if hop.relation.name == UNNAMED else f" ({hop.relation.name})"
            yield ", which " if place or is_basket else " "
            # The first link of a source is its own, even where the path then turns back.
            shares &= hop != self._hop or bool(place) or is_basket
            yield f"shares the {self._title(nodes[place + 1])}{by} with " if shares else f"is linked{by} to "
            place += 1 + shares
            yield "it" if place == len(hops) and len(nodes) > 2 else self._title(nodes[place])

    def _title(self, node: Node) -> str:
        shown = PathNode.of(self._graph, node)
        return f"{shown.type} {shown.name or shown.node}"

    def _path_nodes(self, nodes: Sequence[Node]) -> list[PathNode]:
        return [PathNode.of(self._graph, node) for node in nodes]
