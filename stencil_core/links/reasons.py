"""Why an item is recommended: real paths, along the signals that raised its score most."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stencil_core.analysis.explanations import shared_columns
from stencil_core.analysis.paths import Adjacency, Node, Path, PathNode
from stencil_core.graph.metapaths import Hop, name_of
from stencil_core.linalg.sparse import Sparse, row_of
from stencil_core.links.collaborative import POPULARITY
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.links.path_texts import PathTexts
from stencil_core.links.ranking import Ranking
from stencil_core.links.repeats.ranking import RepeatRanker
from stencil_core.links.repeats.signals import HABIT
from stencil_core.links.signals import SharedAttributes, Signal, Values, Walk
from stencil_core.links.wording import Wording
from stencil_core.tuning import links as tuned

MOST_REASONS = 3
_MOST_SEARCHES = 6
_PRIOR_DEGREE = 10  # or an item that two people have would speak for all that they have


class Reason(NamedTuple):
    signal: str
    text: str
    metapath: str | None
    nodes: list[PathNode]
    """A path of the graph, from the source or an item of the basket to the item. Features may bridge either end."""
    feature_columns: list[int]
    """Those that the path's last node shares with the item."""
    is_through_hub: bool = False
    cases: int | None = None
    """For a rule of a knowledge graph: how many pairs its path was seen to join."""
    true_cases: int | None = None
    """How many of those have the relation."""


class Explainer:
    def __init__(self, adjacency: Adjacency, hop: Hop, ranking: Ranking, wording: Wording) -> None:
        self._adjacency = adjacency
        self._graph = adjacency.graph
        self._hop = hop
        self._ranking = ranking
        self._wording = wording
        self._texts = PathTexts(self._graph, hop, wording)

    def reasons(self, queries: Queries, row: int, item: int, inputs: Values) -> list[Reason]:
        """The source's own habit first, and then the strongest, except that paths through a hub go last."""
        found: dict[str, Reason] = {}
        for reason in self._possible_reasons(queries, row, item, inputs):
            if reason is not None:
                found.setdefault(reason.text, reason)
            if sum(not one.is_through_hub for one in found.values()) == MOST_REASONS:
                break
        best = sorted(found.values(), key=lambda one: one.is_through_hub)[:MOST_REASONS]
        return best or [self._by_popularity(item)]

    def _possible_reasons(self, queries: Queries, row: int, item: int, inputs: Values) -> Iterator[Reason | None]:
        yield self._by_habit(queries, row, item, inputs)
        for signal in self._strongest(inputs)[:_MOST_SEARCHES]:
            if signal.hops:
                yield self._by_path(signal, queries, row, item)
            elif signal.start == "source":
                yield self._by_source_features(signal, queries, row, item)
            else:
                yield self._by_item_features(signal, queries, row, item)

    def _by_popularity(self, item: int) -> Reason:
        count = int(self._ranking.candidates.item_degrees[item])
        text = f"{self._wording.sources(count)} {self._wording.did(count)} this" if count else "New, and untried so far"
        return Reason(POPULARITY, text, None, [], [])

    def _by_habit(self, queries: Queries, row: int, item: int, inputs: Values) -> Reason | None:
        ranker = self._ranking.ranker
        if not isinstance(ranker, RepeatRanker):
            return None
        count, age, gap = inputs[:3].tolist()  # the first signal is the habit
        if not count:
            return None
        if queries.sources[row] == NO_NODE:
            text = "In the basket"
        else:
            text = self._wording.habit(int(count), age * ranker.horizon, gap * ranker.horizon)
        return self._ending_at_own_item(HABIT, text, queries, row, item)

    def _strongest(self, inputs: Values) -> list[Signal]:
        """One signal for each way to the item, by how far the score falls without those that go that way."""
        candidates = self._ranking.candidates
        columns_by_way: dict[tuple[bool, tuple[Hop, ...]], list[int]] = {}
        for column in np.flatnonzero(candidates.is_relative & (inputs > 0)).tolist():
            signal = candidates.owners[column]
            is_from_source = signal.start == "source"
            if signal.hops or is_from_source or isinstance(signal, SharedAttributes):
                columns_by_way.setdefault((is_from_source, signal.hops), []).append(column)

        ways = list(columns_by_way.values())
        inputs_without = np.tile(inputs, (len(ways), 1))
        for way, columns in enumerate(ways):
            inputs_without[way, columns] = 0
        order = np.argsort(self._ranking.ranker(inputs_without), kind="stable")
        return [candidates.owners[max(ways[way], key=inputs.__getitem__)] for way in order]

    def _by_path(self, signal: Signal, queries: Queries, row: int, item: int) -> Reason | None:
        source = int(queries.sources[row])
        starts, weights = row_of(queries.start(signal.start), row)
        if signal.hops[0].step.source_type == self._hop.step.target_type:
            is_other = starts != item  # an item is no reason for itself
            starts, weights = starts[is_other], weights[is_other]
        if not len(starts):
            return None
        searched = starts, weights
        if signal.hops == (self._hop.reverse, self._hop):
            searched = self._most_telling(starts, weights, item, source)

        paths, _ = self._adjacency.paths_from_any(signal.hops, *searched, item, MOST_REASONS)
        for path in paths:
            hops, nodes = (path.hops, path.nodes) if signal.start == "source" else self._from_source(source, path)
            if len(set(nodes)) == len(nodes):
                text = self._texts.of(path, source, starts)
                metapath = name_of(self._graph, hops)
                is_through_hub = any(map(self._is_hub, nodes[1:], hops[1:]))
                return Reason(signal.name, text, metapath, self._path_nodes(nodes), [], is_through_hub)
        return None

    def _most_telling(self, starts: Rows, weights: Values, item: int, source: int) -> tuple[Rows, Values]:
        """Of the source's items, the one that most others have together with this one, for how common it is."""
        others = self._other_sources(item, source)[: tuned.WIDEST_STEP]
        degrees = self._ranking.candidates.item_degrees
        together = np.bincount(self._hop.matrix()[others].indices, minlength=len(degrees))[starts]
        best = np.argmax(together / np.sqrt(degrees[starts] + _PRIOR_DEGREE) * weights**0.25, keepdims=True)
        return starts[best], weights[best]

    def _is_hub(self, node: Node, onward: Hop) -> bool:
        most = max(tuned.HUB_DEGREE, tuned.HUB_SHARE * len(self._graph.nodes[onward.step.target_type]))
        return self._adjacency.degree(node.row, onward) > most

    def _by_item_features(self, signal: Signal, queries: Queries, row: int, item: int) -> Reason | None:
        assert isinstance(signal, SharedAttributes)
        item_type = self._hop.step.target_type
        features = self._graph.nodes[item_type].features
        own_items = np.setdiff1d(row_of(queries.start(signal.start), row)[0], [item])
        likeness = _likeness(signal.attributes.matrix, own_items, item)
        if features is None or not likeness.any():
            return None
        closest = int(own_items[likeness.argmax()])
        text = f"Similar to {self._texts.title(Node(item_type, closest))}"
        reason = self._ending_at_own_item(signal.name, text, queries, row, closest)
        return reason._replace(feature_columns=shared_columns(features, closest, item, MOST_REASONS))

    def _by_source_features(self, signal: Signal, queries: Queries, row: int, item: int) -> Reason | None:
        assert isinstance(signal, Walk)
        source_type, item_type = self._hop.step[:2]
        source = int(queries.sources[row])
        others = self._other_sources(item, source)
        likeness = _likeness(signal.steps[0].matrix, others, source)
        if not likeness.any():
            return None
        nodes = [Node(source_type, int(others[likeness.argmax()])), Node(item_type, item)]
        count = int(np.count_nonzero(likeness >= likeness.max() / 2))
        text = f"{self._wording.sources(count)} with a similar profile {self._wording.did(count)} this"
        return Reason(signal.name, text, name_of(self._graph, [self._hop]), self._path_nodes(nodes), [])

    def _other_sources(self, item: int, source: int) -> Rows:
        """Those that have the item, but for this one."""
        return np.setdiff1d(row_of(self._hop.reverse.matrix(), item)[0], [source])

    def _ending_at_own_item(self, signal: str, text: str, queries: Queries, row: int, own_item: int) -> Reason:
        path = Path([], [Node(self._hop.step.target_type, own_item)], 1)
        hops, nodes = self._from_source(int(queries.sources[row]), path)
        metapath = name_of(self._graph, hops) if hops else None
        return Reason(signal, text, metapath, self._path_nodes(nodes), [])

    def _from_source(self, source: int, path: Path) -> tuple[list[Hop], list[Node]]:
        """A path from one of the source's items, with the source before it. A basket has no source."""
        if source == NO_NODE:
            return list(path.hops), path.nodes
        return [self._hop, *path.hops], [Node(self._hop.step.source_type, source), *path.nodes]

    def _path_nodes(self, nodes: Sequence[Node]) -> list[PathNode]:
        return [PathNode.of(self._graph, node) for node in nodes]


def _likeness(attributes: Sparse, rows: Rows, row: int) -> Values:
    return np.asarray((attributes[rows] @ attributes[[row]].T).toarray()).ravel()
