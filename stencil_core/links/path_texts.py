"""Says what a path to an item shows. Each text is true of the graph, and names no customer and nothing of one."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stencil_core.analysis.paths import Node, Path, PathNode, reversed_hops
from stencil_core.evaluation.links import is_within_type
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.graph.relations import UNNAMED
from stencil_core.linalg.sparse import row_lengths, row_of
from stencil_core.links.interactions import Rows
from stencil_core.links.wording import Wording, counted, is_friendship, is_maker, is_person, plain, plural


class PathTexts:
    def __init__(self, graph: Graph, hop: Hop, wording: Wording) -> None:
        self._graph = graph
        self._hop = hop
        self._wording = wording

    def of(self, path: Path, source: int, starts: Rows) -> str:
        """`path` leads to the item from one of `starts`, which are the source itself or its items."""
        hops = tuple(path.hops)
        is_from_item = path.nodes[0] != Node(self._hop.step.source_type, source)
        if hops[-1] == self._hop and (is_from_item or len(hops) > 1):
            return self._through_other_sources(path, source, starts, is_from_item)
        if is_from_item and len(hops) % 2 == 0 and hops == reversed_hops(hops):
            return self._through_shared_node(path, source)
        if hops == (self._hop.reverse,) and hops != (self._hop,) and not is_from_item:
            return "Linked already, the other way round"
        if len(hops) == 1 and not is_from_item:
            return f"Linked already{_relation_note(hops[0])}"
        return self._by_last_hop(path)

    def title(self, node: Node) -> str:
        """Its name or its id; or only its type, if it is private."""
        if node.type in self._private_types:
            return f"a related {plain(node.type)}"
        shown = PathNode.of(self._graph, node)
        return shown.name or shown.node

    def _through_other_sources(self, path: Path, source: int, starts: Rows, is_from_item: bool) -> str:
        hop, wording = self._hop, self._wording
        first, item = path.nodes[0], path.nodes[-1]
        to_others = tuple(path.hops[:-1])
        if is_from_item and to_others == (hop.reverse,) and first.type not in self._private_types:
            count = self._count_before(item, path.hops, np.array([first.row]), source)
            return wording.also_chose(count, self.title(first))

        count = self._count_before(item, path.hops, starts, source)
        is_one_link_away = to_others == (() if is_from_item else (hop,))
        if is_one_link_away and hop.direction == "both":
            others = counted(count, "friend") if is_friendship(hop) else wording.sources(count)
            return f"{others} in common"
        if len(to_others) + is_from_item == 1:
            tie = hop if is_from_item else to_others[0]
            if is_friendship(tie):
                return f"{counted(count, 'friend')} {wording.did(count)} this"
            return f"{wording.sources(count)} with a direct link{_relation_note(tie)} {wording.did(count)} this"
        if to_others[-1] == hop.reverse and not is_within_type(hop):
            return wording.also_chose(count, f"related {plural(item.type)}")
        return f"{wording.sources(count)} {self._likeness(to_others, is_from_item)} {wording.did(count)} this"

    def _likeness(self, to_others: tuple[Hop, ...], is_from_item: bool) -> str:
        """What the counted sources have to do with the one that is asked about."""
        hops = (self._hop, *to_others) if is_from_item else to_others
        if len(hops) % 2 or hops != reversed_hops(hops):
            return "a few links away"
        to_shared = hops[len(hops) // 2 - 1]
        if to_shared.step.target_type != self._wording.source_type:
            return f"with the same {plain(to_shared.step.target_type)}"
        if len(hops) > 2:
            return "a few links away"
        return "with a friend in common" if is_friendship(to_shared) else "with a link in common"

    def _through_shared_node(self, path: Path, source: int) -> str:
        """For a path from one of the source's items, to a node that this one has too, and back the same way."""
        first, shared, item = path.nodes[0], path.nodes[len(path.hops) // 2], path.nodes[-1]
        other, noun = self.title(first), plain(shared.type)
        is_direct = len(path.hops) == 2
        if shared.type == item.type and shared.type not in self._private_types:
            return f"Linked to {self.title(shared)}{_relation_note(path.hops[-1])}, as is {other}"
        if not self._is_nameable(shared):
            count = self._count_before(item, path.hops, np.array([first.row]), source) if is_direct else 1
            if count == 1 and shared.type != item.type:
                return f"Same {noun} as {other}"
            return f"Shares {counted(count, shared.type)} with {other}"
        if is_direct and is_maker(path.hops[0]):
            return f"Also by {self.title(shared)}"
        return f"Same {noun} as {other}: {self.title(shared)}"

    def _by_last_hop(self, path: Path) -> str:
        last, item = path.nodes[-2:]
        hop = path.hops[-1]
        if last.type == item.type:
            return f"Linked to {self.title(last)}{_relation_note(hop)}"
        if not self._is_nameable(last):
            return f"Same {plain(last.type)}"
        if is_maker(hop.reverse):
            return f"By {self.title(last)}"
        return f"Linked to the {plain(last.type)} {self.title(last)}"

    def _count_before(self, item: Node, hops: Sequence[Hop], starts: Rows, source: int) -> int:
        """How many nodes lie just before the item, on the paths from `starts`. The source itself is not counted."""
        reached = starts
        for hop in hops[:-1]:
            reached = np.unique(hop.matrix()[reached].indices)
        counted_rows = np.intersect1d(reached, row_of(hops[-1].reverse.matrix(), item.row)[0])
        counted_type = hops[-1].step.source_type
        if counted_type == self._wording.source_type:
            counted_rows = counted_rows[counted_rows != source]
        if counted_type == item.type:
            counted_rows = counted_rows[counted_rows != item.row]
        return len(counted_rows)

    def _is_nameable(self, node: Node) -> bool:
        """A bare number, or the id of an event, tells a reader nothing."""
        nodes = self._graph.nodes[node.type]
        is_event = nodes.times is not None and not nodes.names
        return not (node.type in self._private_types or is_event or self.title(node).isdigit())

    @cached_property
    def _private_types(self) -> set[str]:
        """Sources and people; and what belongs to one of them, such as a wish list, whose name may be its owner's."""
        owners = {self._wording.source_type, *filter(is_person, self._graph.nodes)}
        owned = {
            hop.step.source_type
            for hop in undirected_hops(self._graph)
            if hop.step.target_type in owners and row_lengths(hop.matrix()).max(initial=0) == 1
        }
        return owners | (owned - {self._hop.step.target_type})


def _relation_note(hop: Hop) -> str:
    return "" if hop.relation.name == UNNAMED else f" ({plain(hop.relation.name)})"
