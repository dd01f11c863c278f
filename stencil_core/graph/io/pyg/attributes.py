"""The attributes of a PyG store, and their values as NumPy arrays, by duck typing so that torch is not imported."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# What PyG has no place for. The prefix keeps a user's own `ids` or `names` from being taken for them.
IDS, NAMES, CLASSES = "stencil_ids", "stencil_names", "stencil_classes"


class Entries(NamedTuple):
    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    values: NDArray[Any] | None
    shape: tuple[int, ...]


def is_sparse(value: Any) -> bool:
    """Whether it is a sparse matrix of torch, torch_sparse or SciPy."""
    return hasattr(value, "coo") or hasattr(value, "tocoo") or "sparse" in str(getattr(value, "layout", ""))


def as_array(value: Any) -> NDArray[Any]:
    """A dense array, from any matrix, tensor or list."""
    if hasattr(value, "toarray"):
        return np.asarray(value.toarray())
    if not hasattr(value, "detach"):
        return np.asarray(value)
    tensor = (value.to_dense() if is_sparse(value) else value).detach().cpu()
    # NumPy has no bfloat16.
    return np.asarray((tensor.float() if tensor.is_floating_point() else tensor).numpy())


def shape_of(value: Any) -> tuple[int, ...]:
    return tuple(value.sizes() if hasattr(value, "coo") else np.shape(value))


def entries_of(matrix: Any) -> Entries:
    """What a matrix of any layout stores. An entry's value may be a vector, and torch_sparse may have none."""
    if hasattr(matrix, "coo"):
        rows, columns, values = matrix.coo()
    elif hasattr(matrix, "tocoo"):
        coo = matrix.tocoo()
        rows, columns, values = coo.row, coo.col, coo.data
    elif is_sparse(matrix) and (coo := matrix.to_sparse_coo().coalesce()).sparse_dim() == 2:
        (rows, columns), values = coo.indices(), coo.values()
    else:
        whole = as_array(matrix)
        rows, columns = np.nonzero(whole.any(axis=tuple(range(2, whole.ndim))))
        values = whole[rows, columns]
    places = as_array(rows).astype(np.int64), as_array(columns).astype(np.int64)
    return Entries(*places, None if values is None else as_array(values), shape_of(matrix))
