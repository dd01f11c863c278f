"""Sparse matrices on a device, and products of them."""

import warnings
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from stencil_core.linalg.sparse import column_slice, compact, row_slice, transposed
from stencil_core.linalg.tensors import group
from stencil_core.linalg.tensors.memory import contiguous, empty, row_blocks
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.tuning import model as tuning


class SparseRows:
    """A CSR matrix, whose width is the height of whatever it multiplies.

    On the CPU its product is `embedding_bag`, which is the fastest that torch has there, and is differentiable. On a
    GPU that gives a row to one thread, so that a hub holds up all the rest; there it is torch's CSR product.
    """

    ENTRY_BYTES = 8

    def __init__(self, offsets: Tensor, columns: Tensor, values: Tensor) -> None:
        self.offsets = offsets
        self.columns = columns
        self.values = values

    @classmethod
    def from_scipy(cls, matrix: Any, device: torch.device) -> Self:
        """On the CPU it shares the indices of `matrix`."""
        matrix = compact(matrix)
        rows = cls(*(torch.as_tensor(part, device=device) for part in (matrix.indptr, matrix.indices, matrix.data)))
        rows.host_offsets = matrix.indptr
        return rows

    def to_scipy(self, width: int) -> Any:
        offsets, columns, values = (part.cpu().numpy() for part in self._parts())
        return sparse.csr_array((values, columns, offsets), shape=(len(self), width))

    @property
    def device(self) -> torch.device:
        return self.values.device

    @cached_property
    def host_offsets(self) -> NDArray[Any]:
        """A copy of `offsets`, so that no slice has to ask the device."""
        return self.offsets.cpu().numpy()

    @cached_property
    def longest(self) -> int:
        """The most entries in a row."""
        return int(np.diff(self.host_offsets).max(initial=0))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def to(self, device: torch.device, *, non_blocking: bool = False) -> "SparseRows":
        return SparseRows(*(part.to(device, non_blocking=non_blocking) for part in self._parts()))

    def pin_memory(self) -> "SparseRows":
        return SparseRows(*(part.pin_memory() for part in self._parts()))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.times(dense)

    def times(self, dense: Tensor, spare: Tensor | None = None) -> Tensor:
        """The product. It may be written over `spare`, an earlier one, which costs less than fresh memory."""
        if dense.requires_grad:
            return self.bags(dense)
        if self.device.type != "cpu" and len(self.values) and dense.numel():
            return self._as_csr(width=len(dense)) @ dense
        if len(self._blocks(dense.shape[1])) == 1:
            return self.bags(dense)
        result = empty(len(self), dense.shape[1], device=self.device) if spare is None else spare
        self.blend(dense, result, keep=0)
        return result

    def blend(self, dense: Tensor, out: Tensor, keep: float) -> None:
        """`out ← keep · out + (1 − keep) A dense`, with each row block finished while it is in the cache."""
        for rows in self._blocks(dense.shape[1]):
            block = self[rows].bags(dense) if self.device.type == "cpu" else self[rows] @ dense
            if keep:
                out[rows].lerp_(block, 1 - keep)
            else:
                out[rows] = block

    def transposed(self, width: int) -> "SparseRows":
        """On the device. SciPy's is four times as fast as torch's on the CPU."""
        if self.device.type == "cpu" or not len(self.values):
            return SparseRows.from_scipy(transposed(self.to_scipy(width)), self.device)
        by_column = self._as_csr(width).to_sparse_csc()
        return SparseRows(by_column.ccol_indices(), by_column.row_indices(), by_column.values())

    def __getitem__(self, rows: Tensor | slice) -> "SparseRows":
        """The size of some chosen rows depends on which they are, so on a GPU choosing them waits for the device."""
        if isinstance(rows, slice):
            first = int(self.host_offsets[rows.start])
            last = int(self.host_offsets[rows.stop])
            offsets = self.offsets[rows.start : rows.stop + 1] - first
            return SparseRows(offsets, self.columns[first:last], self.values[first:last])
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = F.pad(lengths.cumsum(0), (1, 0))
        entries = (starts - offsets[:-1]).repeat_interleave(lengths)
        entries += torch.arange(len(entries), device=rows.device)
        offsets = offsets.to(self.columns.dtype)
        return SparseRows(offsets, self.columns.index_select(0, entries), self.values.index_select(0, entries))

    def padded(self, rows: Tensor) -> "SparseRows":
        """The same matrix as `self[rows]`, with zeros that make every row the longest, so that its size is known."""
        entries = self.offsets[rows, None] + torch.arange(self.longest, device=self.device)
        is_entry = entries < self.offsets[rows + 1, None]
        entries = entries.flatten() % len(self.values)
        offsets = torch.arange(len(rows) + 1, device=self.device) * self.longest
        values = torch.where(is_entry.flatten(), self.values[entries], 0)
        return SparseRows(offsets, self.columns[entries], values)

    def bags(self, dense: Tensor) -> Tensor:
        return F.embedding_bag(
            self.columns, dense, self.offsets, mode="sum", per_sample_weights=self.values, include_last_offset=True
        )

    def _blocks(self, width: int) -> list[slice]:
        """On the CPU they are bounded in entries too. Threads get as many rows each, so a block's should be alike."""
        blocks = row_blocks(len(self), width, self.device)
        if self.device.type != "cpu" or len(self.values) <= tuning.CPU_BLOCK_ENTRIES:
            return blocks
        entry_counts = np.arange(0, len(self.values), tuning.CPU_BLOCK_ENTRIES, dtype=self.host_offsets.dtype)
        cuts = {len(self), *np.searchsorted(self.host_offsets, entry_counts).tolist()}
        cuts.update(block.start for block in blocks)
        return [slice(start, stop) for start, stop in pairwise(sorted(cuts))]

    def _as_csr(self, width: int) -> Tensor:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
            # Checking the indices would wait for the device.
            return torch.sparse_csr_tensor(*self._parts(), size=(len(self), width), check_invariants=False)

    def _parts(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.offsets, self.columns, self.values


class SparseColumns(SparseRows):
    """A shard's columns of a matrix. Its product with the shard's rows of another is summed over the group."""

    @classmethod
    def of(cls, matrix: SparseRows) -> Self:
        return cls(matrix.offsets, matrix.columns, matrix.values)

    def times(self, dense: Tensor, spare: Tensor | None = None) -> Tensor:
        return group.all_reduce(super().times(dense, spare))


class _Gather(NamedTuple):
    """A factor of a `SparseChain` that only brings every process's rows together."""

    shard: Shard

    def times(self, dense: Tensor, spare: Tensor | None = None) -> Tensor:
        return self.shard.whole(dense)


class SparseChain:
    """`P = T₁ T₂ ⋯ T_k`, or its transpose, held as its factors: `P Z` costs their entries, however dense `P` is.

    If it `is_divided`, `Z` and `P Z` are shards. Each process then has its rows of `T₁`, its columns of `T₂`, and so on
    in turn, so that the group exchanges one matrix for every two hops.
    """

    def __init__(
        self, transitions: list[Any], device: torch.device, *, transpose: bool = False, is_divided: bool = False
    ) -> None:
        matrices = [transposed(matrix) for matrix in reversed(transitions)] if transpose else transitions
        self.factors: list[Any] = []
        """In the order in which they are applied."""
        if not is_divided or group.size() == 1:
            self.factors += [SparseRows.from_scipy(matrix, device) for matrix in matrices[::-1]]
            return
        if len(matrices) % 2 == 1:  # the last is then divided by rows, and reads all of `Z`
            self.factors.append(_Gather(Shard(matrices[-1].shape[1], device)))
        for number, matrix in reversed(list(enumerate(matrices))):
            if number % 2 == 0:
                own_rows = Shard(matrix.shape[0], device).rows
                self.factors.append(SparseRows.from_scipy(row_slice(matrix, own_rows), device))
            else:
                own_columns = Shard(matrix.shape[1], device).rows
                self.factors.append(SparseColumns.from_scipy(column_slice(matrix, own_columns), device))

    def __matmul__(self, dense: Tensor) -> Tensor:
        for factor in self.factors:
            dense = factor.times(contiguous(dense))
        return dense


def torch_product(matrix: Any, values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of a SciPy matrix and an array, on the CPU. It is several times as fast as SciPy's own."""
    dense = torch.from_numpy(np.ascontiguousarray(values))
    return (SparseRows.from_scipy(matrix, dense.device) @ dense).numpy()
