"""Norms, scaling and reductions of a matrix's rows."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.linalg import scratch
from stencil_core.linalg.sparse import entries_of, entry_blocks, row_lengths, row_slice

Float = TypeVar("Float", bound=np.floating[Any])


def row_norms(matrix: NDArray[Float]) -> NDArray[Float]:
    """`‖x_i‖₂`: `[rows, width]` to `[rows]`, with no temporary of the matrix's size."""
    norms: NDArray[Float] = np.sqrt(np.einsum("nd,nd->n", matrix, matrix))
    return norms


def normalise_rows(matrix: NDArray[Float], shortest: float = 1e-6) -> NDArray[Float]:
    """`x_i / ‖x_i‖₂`, in place. A row no longer than `shortest` is only rounding error, and becomes 0."""
    norms = row_norms(matrix)
    matrix /= np.where(norms > shortest, norms, np.inf)[:, None]
    return matrix


def row_stochastic(matrix: "sparse.csr_array[Float, tuple[int, int]]") -> "sparse.csr_array[Float, tuple[int, int]]":
    """`D⁻¹A`, whose rows sum to 1 or are empty, for positive entries. It shares the index arrays of `matrix`."""
    shares = scratch.empty(matrix.nnz, matrix.dtype)
    sums: Any = matrix.sum(axis=1)
    for rows in entry_blocks(matrix):
        span = entries_of(matrix, rows)
        lengths = np.diff(matrix.indptr[rows.start : rows.stop + 1])
        np.divide(matrix.data[span], np.repeat(sums[rows], lengths), out=shares[span])
    return sparse.csr_array((shares, matrix.indices, matrix.indptr), shape=matrix.shape)


def reduce_rows(reduction: np.ufunc, matrix: Any, values: NDArray[Any], empty: int) -> NDArray[Any]:
    """For each row of a CSR matrix, `reduction` over the `values` of its columns; `empty` where it has none."""
    reduced = np.full(matrix.shape[0], empty, dtype=values.dtype)
    for rows in entry_blocks(matrix):
        part = row_slice(matrix, rows)
        is_filled = row_lengths(part) > 0
        starts = part.indptr[:-1][is_filled]
        reduced[rows][is_filled] = reduction.reduceat(values.take(part.indices), starts)
    return reduced
