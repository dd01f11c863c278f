"""Lists of items, one for each source of a batch, as the rows of an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.sparse import Sparse, row_lengths
from stencil_core.links.interactions import Rows

NO_ITEM = -1
"""It fills up a short list."""


def padded(matrix: Sparse, least_width: int) -> tuple[Rows, NDArray[np.float32]]:
    """Each row's columns and its values."""
    lengths = row_lengths(matrix)
    is_entry = np.arange(max(least_width, lengths.max())) < lengths[:, None]
    items = np.full(is_entry.shape, NO_ITEM)
    values = np.zeros(is_entry.shape, dtype=np.float32)
    items[is_entry] = matrix.indices
    values[is_entry] = matrix.data
    return items, values


def best_first(items: Rows, scores: NDArray[np.float32]) -> Rows:
    """Each list by falling score, with ties left in order. An item with no positive score becomes `NO_ITEM`."""
    is_scored = scores > 0
    # Positive floats are ordered as their bits are, and NumPy sorts plain integers ten times as fast as `argsort`.
    bits = np.where(is_scored, scores, 0).view(np.int32).astype(np.int64)
    keys = (-bits << 32) + np.arange(scores.shape[-1])
    keys.sort()
    return np.take_along_axis(np.where(is_scored, items, NO_ITEM), keys & 0xFFFFFFFF, axis=-1)


def are_repeated(items: Rows) -> NDArray[np.bool_]:
    """Whether each item also stands earlier in its list."""
    width = items.shape[1]
    ordered, places = np.divmod(np.sort(items * width + np.arange(width)), width)
    is_repeated = np.zeros(items.shape, dtype=bool)
    np.put_along_axis(is_repeated, places[:, 1:], ordered[:, 1:] == ordered[:, :-1], axis=1)
    return is_repeated


def are_listed(items: Rows, lists: Sequence[NDArray[Any]]) -> NDArray[np.bool_]:
    """Whether each row's items are in the list of the same number."""
    offsets = np.arange(len(items)) << 32
    listed = np.concatenate(lists) + np.repeat(offsets, list(map(len, lists)))
    listed = np.sort(np.append(listed, np.iinfo(np.int64).max))  # so that every search ends on an entry
    asked = items + offsets[:, None]
    return np.asarray(listed[np.searchsorted(listed, asked)] == asked)
