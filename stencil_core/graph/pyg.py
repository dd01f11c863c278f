"""Reads a PyTorch Geometric `HeteroData` through its attributes, so that torch is not imported."""

from typing import Any

import numpy as np
from scipy import sparse

from stencil_core.errors import GraphError
from stencil_core.graph.features import read_features
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.reading import read_weights
from stencil_core.graph.relations import EdgeList, EdgeType


def read_hetero_data(data: Any) -> tuple[dict[str, Nodes], dict[EdgeType, list[EdgeList]]]:
    if not hasattr(data, "edge_items"):
        raise GraphError(
            f"Expected a Graph or a HeteroData, not {type(data).__name__}. For a dict, use Graph.from_dict."
        )
    edges = {EdgeType(*key): [_read_edges(store, f"data[{key}]")] for key, store in data.edge_items()}
    needed = dict.fromkeys(data.node_types, 0)
    for edge_type, (edge_list,) in edges.items():
        for node_type, rows in (edge_type.source_type, edge_list.source), (edge_type.target_type, edge_list.target):
            needed[node_type] = max(needed.get(node_type, 0), int(rows.max(initial=-1)) + 1)
    stores = dict(data.node_items())
    return {kind: _read_nodes(stores.get(kind, {}), f"data[{kind!r}]", needed[kind]) for kind in needed}, edges


def _read_edges(store: Any, place: str) -> EdgeList:
    if "edge_index" not in store:
        raise GraphError(f"{place} has no edge_index. Give the edges as a tensor of shape [2, edges].")
    index = store["edge_index"].cpu().numpy()
    if index.ndim != 2 or len(index) != 2 or index.dtype.kind not in "iu" or (index < 0).any():
        raise GraphError(f"{place}.edge_index must hold row numbers of 0 or more, in shape [2, edges].")
    source, target = index.astype(np.int64)
    if "edge_weight" not in store:
        return EdgeList(source, target)
    return EdgeList(source, target, read_weights(store["edge_weight"], f"{place}.edge_weight", len(source)))


def _read_nodes(store: Any, place: str, needed: int) -> Nodes:
    sized = [len(store[key]) for key in ("x", "y") if key in store]
    count = int(store.get("num_nodes", sized[0] if sized else needed))
    if count < needed:
        raise GraphError(f"{place} has {count} nodes, but an edge names row {needed - 1}. Add it, or drop the edge.")
    features = read_features(_matrix(store["x"]), f"{place}.x", count) if "x" in store else None
    return Nodes([str(row) for row in range(count)], features=features, labels=_labels(store.get("y"), count))


def _matrix(tensor: Any) -> Any:
    tensor = tensor.detach().cpu().float()
    if not (tensor.is_sparse or tensor.is_sparse_csr):
        return tensor.numpy()
    entries = tensor.to_sparse_coo().coalesce()
    return sparse.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), shape=tuple(tensor.shape))


def _labels(y: Any, count: int) -> list[str | None] | None:
    # Regression and multi-label targets are no classes, and training does not need them.
    if y is None or y.is_floating_point() or y.numel() != count:
        return None
    return [None if label < 0 else str(label) for label in y.flatten().tolist()]
