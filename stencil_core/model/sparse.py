"""Sparse matrices on a device, and products through a view's hops."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.graph.relations import Matrix


class SparseRows:
    """A CSR matrix. Its product is `embedding_bag`: fused, differentiable, and the same on CPU and CUDA."""

    def __init__(self, offsets: Tensor, columns: Tensor, values: Tensor) -> None:
        self.offsets, self.columns, self.values = offsets, columns, values

    @classmethod
    def from_scipy(cls, matrix: Any, device: torch.device) -> "SparseRows":
        matrix = matrix.tocsr()
        return cls(
            torch.as_tensor(matrix.indptr, dtype=torch.int64, device=device),
            torch.as_tensor(matrix.indices, dtype=torch.int64, device=device),
            torch.as_tensor(matrix.data, dtype=torch.float32, device=device),
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        return F.embedding_bag(
            self.columns, dense, self.offsets, mode="sum", per_sample_weights=self.values, include_last_offset=True
        )

    def __getitem__(self, rows: Tensor) -> "SparseRows":
        starts = self.offsets[rows]
        lengths = self.offsets[rows + 1] - starts
        offsets = F.pad(lengths.cumsum(0), (1, 0))
        entries = (starts - offsets[:-1]).repeat_interleave(lengths)
        entries += torch.arange(len(entries), device=rows.device)
        return SparseRows(offsets, self.columns[entries], self.values[entries])


class Propagator:
    """Multiplies by the walk matrix P of some hops, or by its transpose, one hop at a time."""

    def __init__(self, transitions: list[Matrix], device: torch.device, *, transpose: bool = False) -> None:
        matrices = [hop.T for hop in transitions] if transpose else transitions[::-1]
        self.factors = [SparseRows.from_scipy(matrix, device) for matrix in matrices]

    def __matmul__(self, dense: Tensor) -> Tensor:
        for factor in self.factors:
            dense = factor @ dense.contiguous()
        return dense
