"""Chooses, from a graph's schema, the paths through side relations that may tell of a link."""

from collections.abc import Iterator
from typing import Literal, NamedTuple, TypeAlias

from stencil_core.errors import quote
from stencil_core.evaluation.restatements import Restatements
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, name_of, undirected_hops
from stencil_core.linalg.sparse import product_work
from stencil_core.tuning import links as tuned

Role: TypeAlias = Literal["item_shares", "item_joins", "source_shares", "source_joins", "direct"]
"""Two items, or two sources, share what the hops lead to, or are joined by them. Or they lead from source to item."""


class SidePath(NamedTuple):
    role: Role
    hops: tuple[Hop, ...]

    @property
    def edges(self) -> int:
        return min(int(hop.relation.matrix.nnz) for hop in self.hops)


def choose_side_paths(graph: Graph, predicted: Hop, restatements: Restatements) -> tuple[list[SidePath], list[str]]:
    """The paths, and a warning for each that is left out because it only says the links again."""
    source_type, item_type = predicted.step[:2]
    unused = {predicted.relation}
    warnings = []
    for copy in restatements.copies:
        last = copy.hops[-1].relation
        if copy.recall >= tuned.COPY_RECALL and last not in unused:
            unused.add(last)
            warnings.append(_left_out(graph, copy.hops, "joins nearly the same pairs as the links that are predicted"))
    hops = [hop for hop in undirected_hops(graph) if hop.relation not in unused and hop.relation.matrix.nnz]

    direct = []
    for path in _largest(_direct(hops, source_type, item_type)):
        if restatements.is_doubly_derived(path.hops):
            warnings.append(_left_out(graph, path.hops, "seems to come from the same rows as the predicted links"))
        else:
            direct.append(path)
    about_items = _largest(_around(hops, item_type, "item_shares", "item_joins"))
    about_sources = _largest(_around(hops, source_type, "source_shares", "source_joins"))
    return [*about_items, *about_sources, *direct], warnings


def _left_out(graph: Graph, hops: tuple[Hop, ...], cause: str) -> str:
    name = quote(name_of(graph, hops))
    return f"{name} {cause}, so recommendations leave it out: it would give the held-out links away."


def _largest(paths: Iterator[SidePath]) -> list[SidePath]:
    return sorted(paths, key=lambda path: (len(path.hops), -path.edges))[: tuned.MOST_SIDE_PATHS]


def _around(hops: list[Hop], node_type: str, shares: Role, joins: Role) -> Iterator[SidePath]:
    for first in _leaving(hops, node_type):
        yield SidePath(shares, (first,))
        if first.step.target_type == node_type:
            yield SidePath(joins, (first,))
            continue
        for second in _leaving(hops, first.step.target_type):
            if second.step.target_type not in first.step[:2] and _is_small_product(first, second):
                yield SidePath(shares, (first, second))


def _direct(hops: list[Hop], source_type: str, item_type: str) -> Iterator[SidePath]:
    for first in _leaving(hops, source_type):
        middle = first.step.target_type
        if middle == item_type:
            yield SidePath("direct", (first,))
        elif middle != source_type:
            arriving = (hop for hop in _leaving(hops, middle) if hop.step.target_type == item_type)
            yield from (SidePath("direct", (first, second)) for second in arriving)


def _leaving(hops: list[Hop], node_type: str) -> Iterator[Hop]:
    return (hop for hop in hops if hop.step.source_type == node_type)


def _is_small_product(first: Hop, second: Hop) -> bool:
    left = first.matrix()
    right = second.matrix()
    return bool(product_work(left, right).sum() <= tuned.LARGEST_PRODUCT * (left.nnz + right.nnz))
