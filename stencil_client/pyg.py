"""A PyTorch Geometric `Data` or `HeteroData` as the API's graph, by duck typing so that torch is not imported.

It reads what the library's `Graph.from_pyg` reads, which the client cannot import, and leaves the checks to the API.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_client.errors import ClientError


def graph_of(data: Any) -> dict[str, Any]:
    """Ids are row numbers, unless `Graph.to_pyg` gave others. A `Data` has the one type `node`."""
    if hasattr(data, "edge_items"):
        stores, relations = dict(data.node_items()), data.edge_items()
    else:
        stores, relations = {"node": data.stores[0]}, [(("node", "to", "node"), data.stores[0])]
    edges, counts = [], dict.fromkeys(stores, 0)
    for (source_type, relation, target_type), store in relations:
        edge_list, sizes = _edges(store, relation)
        counts[source_type] = max(counts.get(source_type, 0), sizes[0])
        counts[target_type] = max(counts.get(target_type, 0), sizes[1])
        edges.append({"relation": relation, "source_type": source_type, "target_type": target_type, **edge_list})
    nodes = {kind: _nodes(stores.get(kind, {}), kind, count) for kind, count in counts.items()}
    for edge_list in edges:
        for end in "source", "target":
            edge_list[end] = _sendable(nodes[edge_list[f"{end}_type"]]["ids"][edge_list[end]])
    return {"nodes": {kind: group | {"ids": _sendable(group["ids"])} for kind, group in nodes.items()}, "edges": edges}


def _edges(store: Any, relation: str) -> tuple[dict[str, Any], tuple[int, ...]]:
    """The edges by row, and the fewest source and target nodes that there can be."""
    if "edge_index" in store:
        index = np.empty(0) if _is_sparse(store["edge_index"]) else _array(store["edge_index"])
        if index.shape[:-1] != (2,) or index.dtype.kind not in "iu" or (index < 0).any():
            raise ClientError(
                f"The edge_index of {relation!r} must hold row numbers of 0 or more, in shape [2, edges]."
            )
        (source, target), weights, sizes = index, None, tuple((index.astype(int).max(axis=1, initial=-1) + 1).tolist())
    elif "adj_t" in store:
        (target, source, weights), sizes = _entries(store["adj_t"]), _shape(store["adj_t"])[1::-1]
    elif "adj" in store:
        (source, target, weights), sizes = _entries(store["adj"]), _shape(store["adj"])[:2]
    else:
        raise ClientError(f"The relation {relation!r} has no edge_index or adj_t. Give a tensor of shape [2, edges].")
    edges = {"source": source, "target": target}
    if "edge_weight" in store:
        edges["weights"] = _array(store["edge_weight"]).ravel()
    elif weights is not None and weights.size == source.size:  # more values are an `edge_attr`
        edges["weights"] = weights.ravel()
    return edges, sizes


def _nodes(store: Any, kind: str, fewest: int) -> dict[str, Any]:
    y_rows = max(_shape(store.get("y"))[:1], default=0)
    count = int(store.get("num_nodes", _shape(store["x"])[0] if "x" in store else max(fewest, y_rows)))
    nodes: dict[str, Any] = {"ids": np.asarray(store.get("stencil_ids", np.arange(count)))}
    if (count := len(nodes["ids"])) < fewest:
        raise ClientError(f"There are {count} {kind!r} nodes, but an edge names row {fewest - 1}. Add it, or drop it.")
    if "stencil_names" in store:
        nodes["names"] = list(store["stencil_names"])
    if "x" in store:
        nodes["features"] = _features(store["x"])
    if "y" in store:
        if (labels := _labels(_array(store["y"]), count, store.get("stencil_classes"))) is None:
            warnings.warn(
                f"The y of {kind!r} gives no labels. Give a class for each node, or one-hot rows.", stacklevel=1
            )
        nodes["labels"] = labels
    return nodes


def _labels(y: NDArray[Any], count: int, names: Any) -> list[Any] | None:
    """None if `y` holds no classes. NaN and negative numbers are no label."""
    if y.shape[:1] != (count,) or y.ndim > 2 or not y.size:
        return None
    y = y.reshape(count, -1)
    if y.dtype.kind not in "biuf":
        return list((y[:, 0] if y.shape[1] == 1 else y).tolist())
    given = y[~np.isnan(y)]
    if y.shape[1] == 1 and np.isfinite(given).all() and not (given % 1).any():
        members = [[int(number)] if number >= 0 else [] for (number,) in y.tolist()]
    elif np.isin(given, (-1, 0, 1)).all():
        members = [np.flatnonzero(row == 1).tolist() for row in y]
    else:
        return None
    if names is not None:
        if any(number >= len(names) for row in members for number in row):
            raise ClientError("y has a class that stencil_classes does not name. Add it, or delete stencil_classes.")
        members = [[names[number] for number in row] for row in members]
    return members if max(map(len, members)) > 1 else [row[0] if row else None for row in members]


def _features(x: Any) -> Any:
    if not _is_sparse(x) or len(_shape(x)) != 2:
        matrix = _array(x).astype(np.float32)
        return matrix[:, None] if matrix.ndim == 1 else matrix
    (rows, columns, values), (count, width) = _entries(x), _shape(x)
    order = np.argsort(rows, kind="stable")
    values = np.ones(len(rows)) if values is None else values[order].astype(np.float32)
    indptr = np.searchsorted(rows[order], np.arange(count + 1))
    return {"width": width, "indptr": indptr, "indices": columns[order], "values": values}


def _entries(matrix: Any) -> tuple[Any, ...]:
    """The rows, columns and values (or None) of a matrix of torch_sparse, SciPy or torch, or of a dense one."""
    if hasattr(matrix, "coo"):
        parts = matrix.coo()
    elif hasattr(matrix, "tocoo"):
        parts = (coo := matrix.tocoo()).row, coo.col, coo.data
    elif _is_sparse(matrix) and (coo := matrix.to_sparse_coo().coalesce()).sparse_dim() == 2:
        parts = *coo.indices(), coo.values()
    else:
        places = np.nonzero((whole := _array(matrix)).reshape(*whole.shape[:2], -1).any(axis=2))
        parts = *places, whole[places]
    return tuple(None if part is None else _array(part) for part in parts)


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "coo") or hasattr(value, "tocoo") or "sparse" in str(getattr(value, "layout", ""))


def _shape(value: Any) -> tuple[int, ...]:
    return tuple(value.sizes() if hasattr(value, "coo") else np.shape(value))


def _array(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        value = (value.to_dense() if _is_sparse(value) else value).detach().cpu()
        value = (value.float() if value.is_floating_point() else value).numpy()  # NumPy has no bfloat16
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value, order="C")


def _sendable(ids: NDArray[Any]) -> Any:
    """The JSON writer takes arrays of numbers as they are, but not arrays of text."""
    return ids if ids.dtype.kind in "iu" else ids.tolist()
