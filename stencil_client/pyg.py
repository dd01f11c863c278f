"""A PyTorch Geometric `HeteroData` as the API's graph, read through its attributes so that torch is not imported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_client.errors import ClientError


def graph_of(data: Any) -> dict[str, Any]:
    """Ids are row numbers, and `y = -1` is no label."""
    edges, counts = [], dict.fromkeys(data.node_types, 0)
    for (source_type, relation, target_type), store in data.edge_items():
        if "edge_index" not in store:
            raise ClientError(f"The relation {relation!r} has no edge_index. Give a tensor of shape [2, edges].")
        source, target = _array(store["edge_index"])
        for node_type, rows in (source_type, source), (target_type, target):
            counts[node_type] = max(counts.get(node_type, 0), int(rows.max(initial=-1)) + 1)
        ends = {"source_type": source_type, "target_type": target_type, "source": source, "target": target}
        weights = {"weights": _array(store["edge_weight"])} if "edge_weight" in store else {}
        edges.append({"relation": relation, **ends, **weights})
    stores = dict(data.node_items())
    return {"nodes": {kind: _nodes(stores.get(kind, {}), count) for kind, count in counts.items()}, "edges": edges}


def _nodes(store: Any, linked: int) -> dict[str, Any]:
    count = store.get("num_nodes", next((len(store[key]) for key in ("x", "y") if key in store), linked))
    nodes: dict[str, Any] = {"ids": np.arange(count)}
    if "x" in store:
        nodes["features"] = _features(store["x"])
    if "y" in store and (y := _array(store["y"])).dtype.kind in "biu" and y.size == count:
        nodes["labels"] = [None if label < 0 else label for label in y.flatten().tolist()]
    return nodes


def _features(x: Any) -> Any:
    if not str(getattr(x, "layout", "")).startswith("torch.sparse"):
        return _array(x).astype(np.float32)
    rows = x.to_sparse_csr()
    parts = {"indptr": rows.crow_indices(), "indices": rows.col_indices(), "values": rows.values()}
    return {"width": x.shape[1], **{key: _array(part) for key, part in parts.items()}}


def _array(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        value = (value.float() if value.is_floating_point() else value).detach().cpu()  # NumPy has no bfloat16
    return np.ascontiguousarray(value)
