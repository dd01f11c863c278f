"""Reads a PyTorch Geometric `HeteroData` through its attributes, so that torch is not imported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import GraphError
from stencil_core.graph.features import read_features
from stencil_core.graph.labels import Label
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
    index = _array(store["edge_index"])
    if index.ndim != 2 or len(index) != 2 or index.dtype.kind not in "iu" or (index < 0).any():
        raise GraphError(f"{place}.edge_index must hold row numbers of 0 or more, in shape [2, edges].")
    source, target = index.astype(np.int64)
    if "edge_weight" not in store:
        return EdgeList(source, target)
    return EdgeList(source, target, read_weights(store["edge_weight"], f"{place}.edge_weight", len(source)))


def _read_nodes(store: Any, place: str, needed: int) -> Nodes:
    sized = [np.shape(store[key])[0] for key in ("x", "y") if key in store]
    count = int(store.get("num_nodes", sized[0] if sized else needed))
    if count < needed:
        raise GraphError(f"{place} has {count} nodes, but an edge names row {needed - 1}. Add it, or drop the edge.")
    features = read_features(_matrix(store["x"]), f"{place}.x", count) if "x" in store else None
    return Nodes([str(row) for row in range(count)], features=features, labels=_labels(store.get("y"), count))


def _array(value: Any) -> NDArray[Any]:
    if not hasattr(value, "detach"):
        return np.asarray(value)
    tensor = value.detach().cpu()
    # NumPy has no bfloat16.
    return np.asarray((tensor.float() if tensor.is_floating_point() else tensor).numpy())


def _matrix(value: Any) -> Any:
    if not str(getattr(value, "layout", "")).startswith("torch.sparse"):
        return value if sparse.issparse(value) else _array(value)
    entries = value.to_sparse_coo().coalesce()
    if entries.dense_dim():
        return _array(entries.to_dense())
    return sparse.coo_array((_array(entries.values()), tuple(_array(entries.indices()))), shape=tuple(value.shape))


def _labels(value: Any, count: int) -> list[Label] | None:
    y = _array(value)
    # Regression and multi-label targets are no classes, and training does not need them.
    if y.dtype.kind not in "biu" or y.size != count:
        return None
    return [None if label < 0 else str(label) for label in y.flatten().tolist()]
