"""The metapaths worth trying for a target type, from the schema alone."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, permutations
from typing import TypeAlias

from stencil_core.errors import MetapathError, choices, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import write_steps
from stencil_core.graph.metapaths import Hop, Metapath, all_hops, resolve_metapath
from stencil_core.tuning.ranking import MOST_CANDIDATES

_Hops: TypeAlias = tuple[Hop, ...]


def candidate_metapaths(graph: Graph, target: str) -> list[Metapath]:
    """Up to a fixed number: the simplest shapes first, and within a shape the largest relations."""
    if target not in graph.nodes:
        raise MetapathError(f"The target {quote(target)} is not a node type. {choices(target, graph.nodes)}")
    paths = list(islice(_paths(graph, target), MOST_CANDIDATES))
    if not paths and graph.nodes[target].features is None:
        raise MetapathError(
            f"No metapath starts at {quote(target)}, since it has no edges, and it has no features to use instead. "
            "Add either, or choose another target."
        )
    return [resolve_metapath(graph, write_steps([hop.step for hop in hops], graph.nodes)) for hops in paths]


def _paths(graph: Graph, target: str) -> Iterator[_Hops]:
    # By the type that they leave: hops both ways within it, and hops that go one way.
    within: dict[str, list[Hop]] = defaultdict(list)
    leaving: dict[str, list[Hop]] = defaultdict(list)
    for hop in sorted(all_hops(graph), key=lambda hop: -hop.relation.matrix.nnz):
        if not hop.relation.matrix.nnz:
            continue
        if hop.direction == "both":
            within[hop.step.source_type].append(hop)
        else:
            leaving[hop.step.source_type].append(hop)
    outward = [hop for hop in leaving[target] if _end(hop) != target]

    direct = [(hop,) for hop in within[target]]
    through_others = [(hop, hop.reverse) for hop in outward]
    through_own = [(hop, hop.reverse) for hop in leaving[target] if _end(hop) == target]
    short: list[_Hops] = [*direct, *through_others, *through_own]
    # Where even these are too many, the largest relations have every shape tried, and the smallest none.
    largest = sorted(short, key=lambda hops: -hops[0].relation.matrix.nnz)[:MOST_CANDIDATES]
    yield from (hops for hops in short if hops in largest)
    for first in outward:
        yield from ((first, middle, first.reverse) for middle in within[_end(first)])
    # A path that passes through the target again only chains shorter ones, which the model does by itself.
    for first in outward:
        onward = (hop for hop in leaving[_end(first)] if _end(hop) != target)
        yield from ((first, second, second.reverse, first.reverse) for second in onward)
    # Where a node stands for a link, as a payment does for its two accounts, only a change of relation leads on.
    for first, other in permutations(outward, 2):
        if _end(first) == _end(other):
            yield first, other.reverse


def _end(hop: Hop) -> str:
    return hop.step.target_type
