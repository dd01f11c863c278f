"""Labels from a PyG `y`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import GraphError
from stencil_core.graph.io.pyg.attributes import CLASSES, as_array
from stencil_core.graph.labels import Label, read_labels


class NoClassesError(Exception):
    """`y` is sound, but holds something else, such as the targets of a regression. Training does not need it."""


def read_y(store: Any, place: str, count: int) -> Sequence[Label]:
    """From class numbers or names of `[nodes]` or `[nodes, 1]`, or 0s and 1s of `[nodes, classes]`.

    NaN and negative numbers are no label.
    """
    y = as_array(store["y"])
    if y.ndim not in (1, 2) or len(y) != count or not y.size:
        raise NoClassesError(f"its shape is {list(y.shape)}, and there are {count} nodes")
    y = y.reshape(count, -1)
    if y.dtype.kind not in "biuf":
        return read_labels(y[:, 0] if y.shape[1] == 1 else y, f"{place}.y")
    members = _class_numbers(y[:, 0]) if y.shape[1] == 1 else _marked_columns(y)
    names = as_array(store[CLASSES]).tolist() if CLASSES in store else None
    try:
        named = [[number if names is None else names[number] for number in row] for row in members]
    except IndexError:
        raise GraphError(f"{place}.y has a class that {CLASSES} does not name. Add it, or delete {CLASSES}.") from None
    are_lists = any(len(row) > 1 for row in named)
    return read_labels(named if are_lists else [row[0] if row else None for row in named], f"{place}.y")


def _class_numbers(y: NDArray[Any]) -> list[list[int]]:
    if y.dtype.kind == "f" and (is_odd := np.isinf(y) | (y > np.floor(y))).any():
        raise NoClassesError(f"{y[is_odd][0]:g} is not the number of a class")
    return [[int(number)] if number >= 0 else [] for number in y.tolist()]


def _marked_columns(y: NDArray[Any]) -> list[list[int]]:
    if not (np.isin(y, (-1, 0, 1)) | np.isnan(y)).all():
        raise NoClassesError(f"it has {y.shape[1]} columns, which hold more than 0 and 1")
    return [np.flatnonzero(row).tolist() for row in y == 1]
