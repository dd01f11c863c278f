"""What a fitted predictor says of a run of nodes."""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.archive import File, read_archive, write_archive
from stencil_core.linalg import scratch

Table: TypeAlias = NDArray[np.float64]
"""`[nodes, classes]` of probabilities; or `[nodes, 3]` of values and the ends of their intervals."""

ESTIMATE_WIDTH = 3

_FORMAT = "predictions", 1


class Predictions(NamedTuple):
    """Each node's likeliest classes, and the mean probability of the rest; or its value and interval."""

    columns: NDArray[np.int16]
    """`[nodes, kept]`"""
    values: NDArray[Any]
    """`[nodes, kept + 1]`"""

    @classmethod
    def empty(cls, nodes: int, kept: int, dtype: Any) -> Self:
        return cls(scratch.zeros((nodes, kept), np.int16), scratch.zeros((nodes, kept + 1), dtype))

    def put(self, rows: NDArray[np.intp], table: Table) -> None:
        kept = self.columns.shape[1]
        columns = np.argpartition(-table, kept - 1, axis=1)[:, :kept]
        values = np.take_along_axis(table, columns, axis=1)
        remainder = (table.sum(axis=1) - values.sum(axis=1)).clip(min=0)
        other_classes = max(1, table.shape[1] - kept)
        self.columns[rows] = columns
        self.values[rows] = np.column_stack([values, remainder / other_classes])

    def table(self, rows: NDArray[np.intp] | slice, width: int) -> Table:
        values = self.values[rows].astype(np.float64)
        table = np.repeat(values[:, -1:], width, axis=1)
        np.put_along_axis(table, self.columns[rows], values[:, :-1], axis=1)
        return table

    def part(self, rows: slice) -> Self:
        return type(self)(self.columns[rows], self.values[rows])

    def save(self, file: File) -> None:
        write_archive(file, *_FORMAT, {}, {"columns": self.columns, "values": self.values})

    @classmethod
    def load(cls, file: File) -> Self:
        _, arrays = read_archive(file, *_FORMAT)
        return cls(arrays["columns"], arrays["values"])
