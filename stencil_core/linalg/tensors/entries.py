"""A sparse matrix's entries on a device, a block of rows at a time, to be filtered, scaled and joined there."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from stencil_core.linalg.sparse import Sparse, entry_blocks, row_slice
from stencil_core.linalg.tensors.memory import empty
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.tuning import model as tuning


class Entries(NamedTuple):
    """Some rows in coordinate (COO) form, with rising row numbers that start at 0."""

    rows: Tensor
    columns: Tensor
    values: Tensor
    """In 64 bits, since weights may be of any size until they are normalised."""
    row_count: int

    @classmethod
    def of(cls, matrix: Sparse, rows: slice, device: torch.device) -> "Entries":
        """Some rows of a matrix on the host."""
        part = row_slice(matrix, rows)
        arrays = (torch.as_tensor(array, device=device) for array in (part.indptr, part.indices, part.data))
        return cls.of_rows(SparseRows(*arrays))

    @classmethod
    def of_rows(cls, matrix: SparseRows) -> "Entries":
        rows = torch.repeat_interleave(matrix.offsets.diff().long(), output_size=len(matrix.values))
        return cls(rows, matrix.columns, matrix.values.double(), len(matrix))

    def where(self, is_kept: Tensor) -> "Entries":
        if is_kept.all():
            return self
        kept = is_kept.nonzero()[:, 0]
        return Entries(self.rows[kept], self.columns[kept], self.values[kept], self.row_count)

    def with_values(self, values: Tensor) -> "Entries":
        return self._replace(values=values)

    def row_lengths(self) -> Tensor:
        return torch.bincount(self.rows, minlength=self.row_count)

    def row_sums(self) -> Tensor:
        return self.values.new_zeros(self.row_count).index_add_(0, self.rows, self.values)

    def at_rows(self, by_row: Tensor) -> Tensor:
        """For each entry, its row's value."""
        return by_row.index_select(0, self.rows)

    def at_columns(self, by_column: Tensor) -> Tensor:
        return by_column.index_select(0, self.columns)


def device_blocks(matrices: Sequence[Sparse], device: torch.device) -> list[slice]:
    """Row blocks in which the matrices together have as many entries as suits the device."""
    return entry_blocks(*matrices, size=0 if device.type == "cpu" else tuning.GPU_BLOCK_ENTRIES)


def side_by_side(parts: Sequence[Entries], widths: Sequence[int]) -> Entries:
    """`[A ‖ B ‖ …]`"""
    if len(parts) == 1:
        return parts[0]
    starts = [sum(widths[:number]) for number in range(len(parts))]
    rows, order = torch.cat([part.rows for part in parts]).sort(stable=True)
    columns = torch.cat([part.columns + start for part, start in zip(parts, starts, strict=True)])
    values = torch.cat([part.values for part in parts])
    return Entries(rows, columns.index_select(0, order), values.index_select(0, order), parts[0].row_count)


def added(parts: Sequence[Entries], width: int) -> Entries:
    """`A + B + …`"""
    if len(parts) == 1:
        return parts[0]
    keys = torch.cat([part.rows * width + part.columns for part in parts])
    distinct, numbers = torch.unique(keys, return_inverse=True)
    values = torch.cat([part.values for part in parts])
    sums = values.new_zeros(len(distinct)).index_add_(0, numbers, values)
    return Entries(distinct // width, distinct % width, sums, parts[0].row_count)


class RowWriter:
    """Stacks blocks of rows into a CSR matrix, so that only one block's temporaries are held at a time."""

    def __init__(self, shape: tuple[int, int], most_entries: int, device: torch.device) -> None:
        index = torch.int32 if max(most_entries, *shape) < 2**31 else torch.int64
        self._offsets = empty(shape[0] + 1, device=device, dtype=index).zero_()
        self._columns = empty(most_entries, device=device, dtype=index)
        self._values = empty(most_entries, device=device)
        self._row = 0
        self._entry = 0

    def append(self, block: Entries) -> None:
        last_row = self._row + block.row_count
        last_entry = self._entry + len(block.values)
        self._offsets[self._row + 1 : last_row + 1] = block.row_lengths().cumsum(0) + self._entry
        self._columns[self._entry : last_entry] = block.columns
        self._values[self._entry : last_entry] = block.values
        self._row = last_row
        self._entry = last_entry

    def matrix(self) -> SparseRows:
        return SparseRows(self._offsets, self._columns[: self._entry], self._values[: self._entry])
