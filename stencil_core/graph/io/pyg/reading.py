"""Reads a `Data` or a `HeteroData`. The client, which installs alone, has its own reader; a test keeps them alike."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from stencil_core.errors import GraphError
from stencil_core.graph.features import read_features
from stencil_core.graph.io.dicts import read_weights
from stencil_core.graph.io.pyg.attributes import IDS, NAMES, as_array, entries_of, is_sparse, shape_of
from stencil_core.graph.io.pyg.labels import NoClassesError, read_y
from stencil_core.graph.nodes import Nodes, read_nodes
from stencil_core.graph.relations import UNNAMED, EdgeList, EdgeType
from stencil_core.graph.values import require_length

_ONLY_TYPE = "node"


def read_pyg(data: Any) -> tuple[dict[str, Nodes], dict[EdgeType, list[EdgeList]], list[str]]:
    """The nodes, the edges, and a warning for each `y` that holds no classes."""
    if is_typed := hasattr(data, "edge_items"):
        node_stores, edge_stores = dict(data.node_items()), dict(data.edge_items())
    elif hasattr(data, "edge_stores"):
        node_stores, edge_stores = {_ONLY_TYPE: data.stores[0]}, {(_ONLY_TYPE, UNNAMED, _ONLY_TYPE): data.stores[0]}
    else:
        raise GraphError(
            f"Expected a Graph, a Data or a HeteroData, not {type(data).__name__}. For a dict, use Graph.from_dict."
        )

    edges, needed = {}, dict.fromkeys(node_stores, 0)
    for key, store in edge_stores.items():
        edge_list, sizes = _read_edges(store, f"data[{key}]" if is_typed else "data")
        edges[EdgeType(*key)] = [edge_list]
        for kind, size in zip((key[0], key[2]), sizes, strict=True):
            needed[kind] = max(needed.get(kind, 0), size)

    nodes, warnings = {}, []
    for kind, fewest in needed.items():
        store, place = node_stores.get(kind, {}), f"data[{kind!r}]" if is_typed else "data"
        nodes[kind] = _read_nodes(store, place, fewest)
        try:
            if "y" in store and any(labels := read_y(store, place, len(nodes[kind]))):
                nodes[kind] = replace(nodes[kind], labels=labels)
        except NoClassesError as cause:
            warnings.append(f"{place}.y gives no labels: {cause}. Give a class for each node, or one-hot rows.")
    return nodes, edges, warnings


def _read_edges(store: Any, place: str) -> tuple[EdgeList, tuple[int, ...]]:
    """The edges, and the fewest source and target nodes that there can be."""
    key = next((key for key in ("edge_index", "adj_t", "adj") if key in store), None)
    if key is None:
        raise GraphError(f"{place} has no edge_index or adj_t. Give the edges as a tensor of shape [2, edges].")
    edges, sizes = (_read_index if key == "edge_index" else _read_adjacency)(store[key], f"{place}.{key}")
    if key == "adj_t":
        edges, sizes = EdgeList(edges.target, edges.source, edges.weights), sizes[::-1]
    weights = edges.weights
    if "edge_weight" in store:
        key, weights = "edge_weight", as_array(store["edge_weight"])
    if weights is not None:
        column = weights[:, 0] if weights.shape[1:] == (1,) else weights
        edges = edges._replace(weights=read_weights(column, f"{place}.{key}", len(edges.source)))
    return edges, sizes


def _read_index(value: Any, place: str) -> tuple[EdgeList, tuple[int, ...]]:
    if is_sparse(value):
        raise GraphError(f"{place} is a sparse matrix. Name it adj_t if its rows are the targets, or else adj.")
    index = as_array(value)
    if index.ndim != 2 or len(index) != 2 or index.dtype.kind not in "iu" or (index < 0).any():
        raise GraphError(f"{place} must hold row numbers of 0 or more, in shape [2, edges].")
    source, target = index.astype(np.int64)
    return EdgeList(source, target), (int(source.max(initial=-1)) + 1, int(target.max(initial=-1)) + 1)


def _read_adjacency(value: Any, place: str) -> tuple[EdgeList, tuple[int, ...]]:
    if len(shape_of(value)) < 2:
        raise GraphError(f"{place} must be a matrix, with an entry for each edge.")
    rows, columns, values, shape = entries_of(value)
    # Several values for an edge are its `edge_attr`, which is not read.
    are_weights = values is not None and values.size == len(rows)
    return EdgeList(rows, columns, values if are_weights else None), shape[:2]


def _read_nodes(store: Any, place: str, fewest: int) -> Nodes:
    if (count := store.get("num_nodes")) is None:
        # A `y` with too few rows describes the whole graph.
        rows = {key: (*shape_of(store[key]), 0)[0] for key in ("x", "y") if key in store}
        count = rows["x"] if "x" in rows else max(fewest, rows.get("y", 0))
    if count < fewest:
        raise GraphError(f"{place} has {count} nodes, but an edge names row {fewest - 1}. Add it, or drop the edge.")
    ids = as_array(store[IDS]) if IDS in store else range(count)
    require_length(len(ids), f"{place}.{IDS}", int(count), "num_nodes")
    nodes = read_nodes({"ids": ids, "names": store.get(NAMES)}, place) or Nodes([])
    if "x" not in store:
        return nodes
    return replace(nodes, features=read_features(_matrix(store["x"]), f"{place}.x", len(nodes)))


def _matrix(x: Any) -> Any:
    if not is_sparse(x) or len(shape_of(x)) != 2:
        array = as_array(x)
        return array[:, None] if array.ndim == 1 else array
    rows, columns, values, (count, width) = entries_of(x)
    return sparse.coo_array((np.ones(len(rows)) if values is None else values, (rows, columns)), shape=(count, width))
