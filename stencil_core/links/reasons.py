"""Why an item is recommended: real paths, along the signals that raised its score most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stencil_core.analysis.explanations import shared_columns
from stencil_core.analysis.paths import Adjacency, Node, Path, PathNode
from stencil_core.evaluation.links import is_within_type
from stencil_core.graph.metapaths import Hop, name_of
from stencil_core.graph.moments import duration_text
from stencil_core.graph.relations import UNNAMED
from stencil_core.linalg.sparse import row_of
from stencil_core.links.collaborative import POPULARITY
from stencil_core.links.interactions import NO_NODE, Queries, Rows
from stencil_core.links.ranking import Ranking
from stencil_core.links.repeats.ranking import RepeatRanker
from stencil_core.links.repeats.signals import HABIT
from stencil_core.links.signals import SharedAttributes, Signal, Values, Walk
from stencil_core.links.wording import Wording, counted, is_maker, plain
from stencil_core.tuning import links as tuned

MOST_REASONS = 3
_MOST_SEARCHES = 6
_MOST_COUNTED_HOPS = 5
_PRIOR_DEGREE = 10  # or an item that two people have would speak for all that they have
_ROUNDING = 30  # seconds, since an input has only 32 bits, and a length of time is rounded down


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
    def __init__(self, adjacency: Adjacency, hop: Hop, ranking: Ranking, wording: Wording) -> None:
        self._adjacency = adjacency
        self._graph = adjacency.graph
        self._hop = hop
        self._ranking = ranking
        self._wording = wording

    def reasons(self, queries: Queries, row: int, item: int, inputs: Values) -> list[Reason]:
        """The source's own habit first, and then the strongest, except that paths through a hub go last."""
        found: dict[str, Reason] = {}
        if habit := self._by_habit(queries, row, item, inputs):
            found[habit.text] = habit
        for signal in self._strongest(inputs)[:_MOST_SEARCHES]:
            by_features = self._by_source_features if signal.start == "source" else self._by_features
            if reason := (self._by_path if signal.hops else by_features)(signal, queries, row, item):
                found.setdefault(reason.text, reason)
            if sum(not one.is_through_hub for one in found.values()) == MOST_REASONS:
                break
        count = int(self._ranking.candidates.item_degrees[item])
        text = f"{self._wording.sources(count)} {self._wording.did(count)} this" if count else "New, and untried so far"
        best = sorted(found.values(), key=lambda one: one.is_through_hub)[:MOST_REASONS]
        return best or [Reason(POPULARITY, text, None, [], [])]

    def _by_habit(self, queries: Queries, row: int, item: int, inputs: Values) -> Reason | None:
        ranker = self._ranking.ranker
        if not isinstance(ranker, RepeatRanker) or not inputs[0]:
            return None
        count, age, gap = inputs[:3].tolist()  # the first signal is the habit
        if queries.sources[row] == NO_NODE:
            text = "In the basket"
        elif count == 1:
            text = f"{self._wording.participle} once, {duration_text(age * ranker.horizon + _ROUNDING)} ago"
        else:
            usual_gap = duration_text(gap * ranker.horizon + _ROUNDING)
            text = f"{self._wording.participle} {count:,.0f} times, about every {usual_gap}"
        hops, nodes = self._from_source(queries, row, Path([], [Node(self._hop.step.target_type, item)], 1))
        return Reason(HABIT, text, name_of(self._graph, hops) if hops else None, self._path_nodes(nodes), [])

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
        starts, weights = starts[is_other], weights[is_other]
        if signal.hops == (self._hop.reverse, self._hop) and len(starts):
            starts, weights = self._most_telling(starts, weights, item, int(queries.sources[row]))
        paths, _ = self._adjacency.paths_from_any(signal.hops, starts, weights, item, MOST_REASONS)
        for path in paths:
            hops, nodes = (path.hops, path.nodes) if signal.start == "source" else self._from_source(queries, row, path)
            if len(set(nodes)) == len(nodes):
                text = self._path_text(path, int(queries.sources[row]), row_of(queries.start(signal.start), row)[0])
                path_nodes = self._path_nodes(nodes)
                is_through_hub = any(map(self._is_hub, nodes[1:], hops[1:]))
                return Reason(signal.name, text, name_of(self._graph, hops), path_nodes, [], is_through_hub)
        return None

    def _most_telling(self, starts: Rows, weights: Values, item: int, source: int) -> tuple[Rows, Values]:
        """Of the source's items, the one that most others have together with this one, for how common it is."""
        others = np.setdiff1d(row_of(self._hop.reverse.matrix(), item)[0], [source])[: tuned.WIDEST_STEP]
        degrees = self._ranking.candidates.item_degrees
        together = np.bincount(self._hop.matrix()[others].indices, minlength=len(degrees))[starts]
        best = np.argmax(together / np.sqrt(degrees[starts] + _PRIOR_DEGREE) * weights**0.25, keepdims=True)
        return starts[best], weights[best]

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
        text = f"Similar to {self._item_title(nodes[-1])}"
        columns = shared_columns(features, closest, item, MOST_REASONS)
        metapath = name_of(self._graph, hops) if hops else None
        path_nodes = self._path_nodes(nodes)
        return Reason(signal.name, text, metapath, path_nodes, columns)

    def _by_source_features(self, signal: Signal, queries: Queries, row: int, item: int) -> Reason | None:
        assert isinstance(signal, Walk)
        kind, source, attributes = self._hop.step.source_type, int(queries.sources[row]), signal.steps[0].matrix
        others = np.setdiff1d(row_of(self._hop.reverse.matrix(), item)[0], [source])
        likeness = (attributes[others] @ attributes[[source]].T).toarray()
        if not likeness.any():
            return None
        nodes = [Node(kind, int(others[likeness.argmax()])), Node(self._hop.step.target_type, item)]
        count = int(np.count_nonzero(likeness >= likeness.max() / 2))
        text = f"{self._wording.sources(count)} with a similar profile {self._wording.did(count)} this"
        return Reason(signal.name, text, name_of(self._graph, [self._hop]), self._path_nodes(nodes), [])

    def _from_source(self, queries: Queries, row: int, path: Path) -> tuple[list[Hop], list[Node]]:
        if (source := int(queries.sources[row])) == NO_NODE:
            return list(path.hops), path.nodes
        return [self._hop, *path.hops], [Node(self._hop.step.source_type, source), *path.nodes]

    def _path_text(self, path: Path, source: int, starts: Rows) -> str:
        """`path` leads to the item from one of `starts`: the source itself, or its items."""
        wording, hop = self._wording, self._hop
        hops, nodes = list(path.hops), path.nodes
        is_from_item = nodes[0] != Node(hop.step.source_type, source)
        if is_from_item and hops == [hop.reverse, hop] and not is_within_type(hop):
            return wording.also_chose(
                self._count_between([nodes[0].row], hops, nodes[-1].row, source), self._title(nodes[0])
            )

        if hops[-1] == hop and len(hops) <= _MOST_COUNTED_HOPS and len(nodes) > 1 + (not is_from_item):
            count = self._count_between(starts.tolist(), hops, nodes[-1].row, source)
            return f"{wording.sources(count)} {self._tie(hops[:-1], nodes, is_from_item)} {wording.did(count)} this"

        # The last two hops leave an item for a node that it shares with this one.
        if len(hops) >= 2 and hops[-1] == hops[-2].reverse and nodes[-3].type == nodes[-1].type:
            return self._shared_text(hops[-2:], nodes[-3:], source)

        relation = "" if hops[-1].relation.name == UNNAMED else f" ({plain(hops[-1].relation.name)})"
        if len(hops) == 1 and not is_from_item:
            return f"Linked already{relation}"
        last = nodes[-2]
        if last.type == wording.source_type or self._graph.nodes[last.type].times is not None:
            return f"Linked to a related {plain(last.type)}{relation}"
        if last.type == nodes[-1].type:
            return f"Linked to {self._title(last)}{relation}"
        return (
            f"Also by {self._title(last)}"
            if is_maker(hops[-1].reverse)
            else f"Linked to the {plain(last.type)} {self._title(last)}"
        )

    def _shared_text(self, hops: list[Hop], nodes: list[Node], source: int) -> str:
        """For a path from one item, through a node that both have, to the other."""
        first, shared, item = nodes
        other = self._item_title(first)
        if shared.type == self._wording.source_type or self._graph.nodes[shared.type].times is not None:
            count = self._count_between([first.row], hops, item.row, source)
            return f"Shares {counted(count, shared.type)} with {other}"
        title = self._title(shared)
        if title.isdigit():  # a bare id tells a reader nothing
            return f"Same {plain(shared.type)} as {other}"
        return f"Also by {title}" if is_maker(hops[0]) else f"Same {plain(shared.type)} as {other}: {title}"

    def _tie(self, hops: list[Hop], nodes: list[Node], is_from_item: bool) -> str:
        """How the counted sources are tied to the one that is asked about."""
        if len(hops) == 1 and not is_from_item and hops[0].relation.name != UNNAMED:
            return f"with a direct link ({plain(hops[0].relation.name)})"
        if len(hops) + is_from_item == 1:
            return "with a direct link"
        if is_from_item:
            return "with similar links"
        return f"with the same {plain(nodes[len(hops) // 2].type)}" if len(hops) % 2 == 0 else "nearby"

    def _count_between(self, starts: list[int], hops: Sequence[Hop], item: int, source: int) -> int:
        """How many nodes lie just before the item, on the paths from these. The source itself is not counted."""
        reached = np.array(starts, dtype=np.intp)
        for hop in hops[:-1]:
            reached = np.unique(hop.matrix()[reached].indices)
        before_item, _ = row_of(hops[-1].reverse.matrix(), item)
        between = np.intersect1d(reached, before_item)
        is_source = (between == source) & (hops[-1].step.source_type == self._wording.source_type)
        return max(1, int(np.count_nonzero(~is_source)))

    def _item_title(self, node: Node) -> str:
        """Within one type, an item is another source."""
        return f"a linked {plain(node.type)}" if is_within_type(self._hop) else self._title(node)

    def _title(self, node: Node) -> str:
        shown = PathNode.of(self._graph, node)
        return shown.name or shown.node

    def _path_nodes(self, nodes: Sequence[Node]) -> list[PathNode]:
        return [PathNode.of(self._graph, node) for node in nodes]
