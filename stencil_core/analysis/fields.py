"""The texts that describe a type's nodes, wherever the graph keeps them: in attributes, features or linked nodes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from stencil_core.features.phrases import is_placeholder, phrase_key
from stencil_core.graph.attributes import Attribute
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import undirected_hops
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.sparse import Sparse, compact

_JUDGED_NAMES = 200


class Field(NamedTuple):
    """Values of one origin, each of which a node either has or lacks."""

    source: str
    """The attribute, the feature column, or the linked nodes' type."""
    values: Sequence[Any]
    matrix: Sparse
    """`[nodes, values]`, which is not 0 where a node has a value."""


def attribute_field(name: str, attribute: Attribute) -> Field:
    """Of any attribute but a number. A list gives each of its items."""
    codes_by_term = attribute.codes_by_term
    pairs = [(code, term) for term, codes in enumerate(codes_by_term.values()) for code in codes]
    codes, terms = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    shape = len(attribute.values.distinct), len(codes_by_term)
    terms_by_code = sparse.csr_array((np.ones(len(pairs), np.float32), (codes, terms)), shape)
    return Field(name, list(codes_by_term), terms_by_code[attribute.values.codes])


def text_attributes(nodes: Nodes) -> Iterator[Field]:
    for name, attribute in nodes.attributes.items():
        if attribute.kind in ("text", "list"):
            yield attribute_field(name, attribute)


def feature_fields(nodes: Nodes, names: Sequence[str] | None) -> Iterator[Field]:
    """The words and categories of each column of a table, whose features are named `column: value`."""
    if nodes.features is None:
        return
    values_by_source: dict[str, dict[int, str]] = {}
    for column, name in enumerate(names or ()):
        source, _, value = name.partition(": ")
        if value:
            values_by_source.setdefault(source, {})[column] = value
    for source, values in values_by_source.items():
        yield Field(source, list(values.values()), sparse.csr_array(nodes.features[:, list(values)]))


def linked_fields(graph: Graph, node_type: str) -> Iterator[Field]:
    """The names of the linked nodes of each other type. Ids stand in for names where they are words, not codes."""
    for hop in undirected_hops(graph):
        linked_type = hop.step.target_type
        if hop.step.source_type != node_type or linked_type == node_type:
            continue
        linked = graph.nodes[linked_type]
        if linked.names or _are_words(linked.ids):
            yield Field(linked_type, linked.names or linked.ids, hop.matrix())


def linked_tags(graph: Graph, node_type: str) -> list[Field]:
    """The linked nodes that are nothing but a name, as a keyword, a genre or a director is."""
    return [field for field in linked_fields(graph, node_type) if graph.nodes[field.source].features is None]


def tag_matrix(field: Field) -> Sparse:
    """`[nodes, tags]` of ones. Values that are spelt alike are one tag, and placeholders are none."""
    tags: dict[str, int] = {}
    pairs = [
        (column, tags.setdefault(phrase_key(value), len(tags)))
        for column, value in enumerate(field.values)
        if value and not is_placeholder(value)
    ]
    columns, tag_numbers = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    ones = np.ones(len(pairs), np.float32)
    tags_by_value = sparse.csr_array((ones, (columns, tag_numbers)), (len(field.values), len(tags)))
    return compact((abs(field.matrix) @ tags_by_value).sign())


def _are_words(ids: Sequence[str]) -> bool:
    judged = [ids[row] for row in sample_rows(len(ids), _JUDGED_NAMES).tolist()]
    codes = sum(any(map(str.isdigit, node)) for node in judged)
    return codes < len(judged) / 2
