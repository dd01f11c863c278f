"""Finds the hop that a relation's name means."""

from collections import Counter
from collections.abc import Collection

from stencil_core.errors import MetapathError, StencilError, choices, listing, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.graph.relations import UNNAMED
from stencil_core.triples.index import TripleIndex, reverse_of


def relation_names(graph: Graph) -> list[str]:
    """Each relation's own name, or where that does not tell it from the others, `head-[name]->tail`."""
    counts = Counter(relation.name for relation in graph.relations)
    return [
        relation.name if counts[relation.name] == 1 and relation.name != UNNAMED else str(relation.edge_type)
        for relation in graph.relations
    ]


def find_hop(index: TripleIndex, relation: str | None, *, reverse: bool, source_types: Collection[str] = ()) -> int:
    """Where several relations have the name, it is the one that starts at one of `source_types`."""
    hops = [reverse_of(hop) if reverse else hop for hop in hops_named(index, relation)]
    fitting = [hop for hop in hops if index.hops[hop].step.source_type in source_types] or hops
    if len(fitting) > 1:
        names = relation_names(index.graph)
        known = listing([names[hop // 2] for hop in fitting])
        if relation is None:
            raise StencilError(f"Say which relation to ask about. Give one of these as 'relation': {known}.")
        raise StencilError(f"{len(fitting)} relations are called {quote(relation)}. Write one of: {known}.")
    return fitting[0]


def hops_named(index: TripleIndex, name: str | None) -> list[int]:
    """With no name, every relation, forwards. The name of an inverse that was merged into one walks it backwards."""
    hops = []
    for number, relation in enumerate(index.graph.relations):
        if name in (None, relation.name, str(relation.edge_type)):
            hops.append(2 * number)
        elif name == relation.reverse_name:
            hops.append(2 * number + 1)
    if hops:
        return hops
    try:
        relation, direction = resolve_hop(index.graph, name or "")  # such as "user-item"
    except MetapathError:
        known = choices(name, relation_names(index.graph))
        raise StencilError(f"The graph has no relation {quote(name)}. {known}") from None
    return [2 * index.graph.relations.index(relation) + (direction == "backward")]


def wrong_type(index: TripleIndex, hop: int, node: str, node_type: str, needed: str) -> StencilError:
    """The error for a node that cannot stand at its end of the hop."""
    names = relation_names(index.graph)
    as_head = [name for name, one in zip(names, index.graph.relations, strict=True) if one.source_type == node_type]
    as_tail = [name for name, one in zip(names, index.graph.relations, strict=True) if one.target_type == node_type]
    return StencilError(
        f"{quote(node)} has the type {quote(node_type)}, where {quote(names[hop // 2])} needs {quote(needed)}. "
        f"Its type's relations are: {listing(as_head)}. With 'reverse', they are: {listing(as_tail)}."
    )
