"""A graph as triples: its nodes of all types in one numbering, and each relation as two hops, one each way."""

from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.paths import Node
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.linalg.sparse import concatenated_ranges, entry_rows

Integers: TypeAlias = NDArray[np.int64]


def reverse_of(hops: Any) -> Any:
    """Hop `2r` walks relation `r` forwards, and hop `2r + 1` walks it backwards."""
    return hops ^ 1


class Triples(NamedTuple):
    """Entry `i` of each array says that a hop leads from one entity to another."""

    sources: Integers
    hops: Integers
    targets: Integers

    @property
    def size(self) -> int:
        return len(self.sources)

    def take(self, chosen: NDArray[Any]) -> "Triples":
        return Triples(self.sources[chosen], self.hops[chosen], self.targets[chosen])

    def both_ways(self) -> "Triples":
        """These, and then the reverse of each."""
        return Triples(
            np.concatenate([self.sources, self.targets]),
            np.concatenate([self.hops, reverse_of(self.hops)]),
            np.concatenate([self.targets, self.sources]),
        )


class TripleIndex:
    """Finds where a hop leads from an entity. An entity is a node's row, plus the sizes of the types before its own.

    Attributes:
        hops: By their numbers.
        edges: Every triple in both directions, sorted by source, hop and target.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.hops = [Hop(relation, way) for relation in graph.relations for way in ("forward", "backward")]
        self.entity_count = graph.node_count
        self._types = list(graph.nodes)
        self._type_starts = np.cumsum([0, *map(len, graph.nodes.values())])

        edges = self._read_triples().both_ways()
        keys = self._keys(edges.sources, edges.hops)
        order = np.lexsort((edges.targets, keys))
        self.edges = edges.take(order)
        self._distinct_keys, key_starts = np.unique(keys[order], return_index=True)
        self._key_starts = np.append(key_starts, edges.size)
        self.total_degrees = np.bincount(edges.sources, minlength=self.entity_count)
        self._entity_starts = self.total_degrees.cumsum() - self.total_degrees

    @property
    def triples(self) -> Triples:
        """Each one once, from its head to its tail."""
        return self.edges.take(self.edges.hops % 2 == 0)

    def entities_of(self, node_type: str) -> slice:
        number = self._types.index(node_type)
        return slice(int(self._type_starts[number]), int(self._type_starts[number + 1]))

    def possible_sources(self, hop: int) -> slice:
        return self.entities_of(self.hops[hop].step.source_type)

    def possible_targets(self, hop: int) -> slice:
        return self.entities_of(self.hops[hop].step.target_type)

    def node_of(self, entity: int) -> Node:
        number = int(np.searchsorted(self._type_starts, entity, side="right")) - 1
        return Node(self._types[number], entity - int(self._type_starts[number]))

    def spans(self, sources: Integers, hops: Integers | int) -> tuple[Integers, Integers]:
        """Where in `edges` each source's edges along its hop start, and how many there are."""
        keys = self._keys(sources, hops)
        if not len(self._distinct_keys):
            return np.zeros_like(keys), np.zeros_like(keys)
        places = np.searchsorted(self._distinct_keys, keys).clip(max=len(self._distinct_keys) - 1)
        starts = self._key_starts[places]
        lengths = self._key_starts[places + 1] - starts
        return starts, np.where(self._distinct_keys[places] == keys, lengths, 0)

    def degrees(self, sources: Integers, hops: Integers | int) -> Integers:
        return self.spans(sources, hops)[1]

    def follow(self, sources: Integers, hops: Integers | int) -> tuple[Integers, Integers]:
        """For each edge along a source's hop: that source's place in `sources`, and the edge's target."""
        starts, lengths = self.spans(sources, hops)
        owners = np.repeat(np.arange(len(sources)), lengths)
        return owners, self.edges.targets[concatenated_ranges(starts, lengths)]

    def target_mask(self, sources: Integers, hop: int) -> NDArray[np.bool_]:
        """`[sources, rows of the hop's target type]`: whether the graph has each triple."""
        possible = self.possible_targets(hop)
        mask = np.zeros((len(sources), possible.stop - possible.start), dtype=bool)
        owners, targets = self.follow(sources, hop)
        mask[owners, targets - possible.start] = True
        return mask

    def edges_from(self, sources: Integers) -> tuple[Integers, Triples]:
        """Their edges along every hop, each with its source's place in `sources`."""
        lengths = self.total_degrees[sources]
        owners = np.repeat(np.arange(len(sources)), lengths)
        return owners, self.edges.take(concatenated_ranges(self._entity_starts[sources], lengths))

    def sample_edges(self, sources: Integers, most: int, rng: np.random.Generator) -> tuple[Integers, Triples]:
        """As `edges_from`, but of a source that has over `most` edges, that many are drawn."""
        degrees = self.total_degrees[sources]
        lengths = degrees.clip(max=most)
        owners = np.repeat(np.arange(len(sources)), lengths)
        in_order = concatenated_ranges(np.zeros_like(lengths), lengths)
        places = np.where(degrees[owners] > most, rng.integers(degrees[owners]), in_order)
        return owners, self.edges.take(self._entity_starts[sources[owners]] + places)

    def has(self, triples: Triples) -> NDArray[np.bool_]:
        pairs, hops = self.hops_between(triples.sources, triples.targets)
        return np.bincount(pairs[hops == triples.hops[pairs]], minlength=triples.size) > 0

    def hops_between(self, sources: Integers, targets: Integers) -> tuple[Integers, Integers]:
        """For each edge that joins one of the pairs: that pair's place, and the edge's hop."""
        pair_keys, hops = self._by_pair
        keys = sources * self.entity_count + targets
        starts = np.searchsorted(pair_keys, keys)
        lengths = np.searchsorted(pair_keys, keys, side="right") - starts
        return np.repeat(np.arange(len(keys)), lengths), hops[concatenated_ranges(starts, lengths)]

    @cached_property
    def hop_sizes(self) -> Integers:
        return np.bincount(self.edges.hops, minlength=len(self.hops))

    @cached_property
    def hop_source_counts(self) -> Integers:
        """For each hop, how many entities it leads from."""
        return np.bincount(self._distinct_keys % len(self.hops), minlength=len(self.hops))

    @cached_property
    def has_loops(self) -> NDArray[np.bool_]:
        """For each hop, whether it leads from any entity to itself."""
        loops = self.edges.hops[self.edges.sources == self.edges.targets]
        return np.bincount(loops, minlength=len(self.hops)) > 0

    def triples_of(self, hop: int) -> Triples:
        order, starts = self._by_hop
        return self.edges.take(order[starts[hop] : starts[hop] + self.hop_sizes[hop]])

    @cached_property
    def _by_hop(self) -> tuple[Integers, Integers]:
        return np.argsort(self.edges.hops, kind="stable"), self.hop_sizes.cumsum() - self.hop_sizes

    @cached_property
    def _by_pair(self) -> tuple[Integers, Integers]:
        keys = self.edges.sources * self.entity_count + self.edges.targets
        order = np.argsort(keys, kind="stable")
        return keys[order], self.edges.hops[order]

    def _keys(self, sources: Integers, hops: Integers | int) -> Integers:
        return sources * len(self.hops) + hops

    def _read_triples(self) -> Triples:
        sources, hops, targets = [], [], []
        for number, relation in enumerate(self.graph.relations):
            matrix = relation.matrix
            sources.append(entry_rows(matrix) + self.entities_of(relation.source_type).start)
            hops.append(np.full(matrix.nnz, 2 * number))
            targets.append(matrix.indices.astype(np.int64) + self.entities_of(relation.target_type).start)
        return Triples(np.concatenate(sources), np.concatenate(hops), np.concatenate(targets))
