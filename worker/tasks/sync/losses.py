"""Refuses a source that has lost most of its rows, which more often means a failed load than a real change."""

from collections import Counter

import numpy as np

from stencil_core import Graph, GraphError
from stencil_core.errors import quote
from stencil_tables import Transforms
from stencil_tables.nodes import are_described

_LOSSES_SHOWN = 4


def require_most_rows(old: Graph, new: Graph, transforms: Transforms | None) -> None:
    """`transforms` are those that both graphs were read with, if there are such."""
    before = _sizes(old, new, transforms)
    now = _sizes(new, old, transforms)
    lost: dict[tuple[int, int], str] = {}
    for what, count in before.items():
        if now[what] < count / 2:
            lost.setdefault((count, now[what]), what)  # a part and its whole may be one loss, which is told once
    losses = [f"{what} from {count:,} to {left:,}" for (count, left), what in lost.items()]
    if losses:
        raise GraphError(
            f"The source has lost most of its rows: {'; '.join(losses[:_LOSSES_SHOWN])}. Nothing was changed. "
            "If that is right, sync with --force, or force=true."
        )


def _sizes(graph: Graph, other: Graph, transforms: Transforms | None) -> Counter[str]:
    """Of the parts that both graphs have, since the others come of a change to the mapping, and of the whole."""
    sizes = Counter[str]()
    other_tables = {table.name for table in other.events}
    for table in graph.events:
        if table.name in other_tables:
            sizes[f"the rows of {quote(table.name)}"] += table.count

    for node_type in (node_type for node_type in graph.nodes if node_type in other.nodes):
        nodes = graph.nodes[node_type]
        sizes[f"the {quote(node_type)} nodes"] = len(nodes)
        if transforms:  # other tables' edges keep a type's nodes, even when its own table is empty
            described = are_described(nodes, transforms.encoders.get(node_type, []))
            sizes[f"the {quote(node_type)} nodes that have values"] = int(np.count_nonzero(described))

    other_relations = {relation.edge_type for relation in other.relations}
    for relation in graph.relations:
        if relation.edge_type in other_relations:
            sizes[f"the edges of {relation.edge_type}"] = relation.matrix.nnz
        ends = sorted([relation.source_type, relation.target_type])
        if set(ends) <= set(other.nodes):  # a relation that a column names is gone with its last row
            sizes[f"all edges between {quote(ends[0])} and {quote(ends[1])}"] += relation.matrix.nnz
    sizes["all edges"] = graph.edge_count
    return sizes
