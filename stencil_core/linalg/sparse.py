"""Work on the rows and entries of CSR matrices."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.linalg import scratch
from stencil_core.linalg.blocks import row_blocks

Sparse: TypeAlias = Any
"""A `csr_array`. SciPy's stubs cannot follow its products."""

_PRODUCTS_AT_ONCE = 2**22
_ENTRIES_AT_ONCE = 2**19
_TRANSPOSED_AT_ONCE = 2**23
_CELLS_AT_ONCE = 2**19
_ENTRIES_A_LINE, _MOST_READ_WHOLE = 4, 2**18
_TURNED_AT_ONCE = 64  # rows of a dense matrix, which then stay in the cache


def compact(matrix: Sparse) -> Sparse:
    """With 32-bit values and indices. A product converts both factors to the wider of their types, at every call."""
    matrix = with_narrow_indices(matrix.tocsr())
    return with_values(matrix, matrix.data)


def with_narrow_indices(matrix: Sparse) -> Sparse:
    index = _index_type(matrix.nnz, matrix.shape)
    if matrix.indices.dtype == matrix.indptr.dtype == index:
        return matrix
    indices = scratch.as_type(matrix.indices, index)
    indptr = scratch.as_type(matrix.indptr, index)
    return sparse.csr_array((matrix.data, indices, indptr), shape=matrix.shape)


def _index_type(entries: int, shape: tuple[int, ...]) -> Any:
    return np.int32 if max(entries, *shape) < 2**31 else np.int64


def entry_blocks(*matrices: Sparse, size: int = 0) -> list[slice]:
    """Row blocks in which the matrices together have about `size` entries, which bounds a block's temporaries."""
    size = size or _ENTRIES_AT_ONCE
    row_count = matrices[0].shape[0]
    entry_count = sum(matrix.nnz for matrix in matrices)
    if entry_count <= size:
        return [slice(0, row_count)]
    entries_before_row = sum(matrix.indptr.astype(np.int64) for matrix in matrices)
    cuts = np.searchsorted(entries_before_row, np.arange(size, entry_count, size))
    bounds = np.unique([0, *cuts, row_count]).tolist()
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def entries_of(matrix: Sparse, rows: slice) -> slice:
    return slice(int(matrix.indptr[rows.start]), int(matrix.indptr[rows.stop]))


def row_slice(matrix: Sparse, rows: slice) -> Sparse:
    """`matrix[rows]`, which shares the entries of `matrix`."""
    if rows.stop - rows.start == matrix.shape[0]:
        return matrix
    span = entries_of(matrix, rows)
    indptr = matrix.indptr[rows.start : rows.stop + 1] - span.start
    shape = (len(indptr) - 1, matrix.shape[1])
    return _sharing(matrix.data[span], matrix.indices[span], indptr, shape)


def _sharing(data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any], shape: tuple[int, int]) -> Sparse:
    """The constructor would copy an array that is a small view of a large one."""
    matrix = sparse.csr_array(shape)
    matrix.data = data
    matrix.indices = indices
    matrix.indptr = indptr
    return matrix


def column_slice(matrix: Sparse, columns: slice) -> Sparse:
    width = columns.stop - columns.start
    if width == matrix.shape[1]:
        return matrix
    blocks = (row_slice(matrix, rows)[:, columns] for rows in entry_blocks(matrix))
    entry_count = int(column_lengths(matrix)[columns].sum())
    return stacked(blocks, (matrix.shape[0], width), entry_count)


def stacked(blocks: Iterable[Sparse], shape: tuple[int, int], most_entries: int, dtype: Any = np.float32) -> Sparse:
    """As `vstack`, with one block in memory at a time."""
    index = _index_type(most_entries, shape)
    data = scratch.empty(most_entries, dtype)
    indices = scratch.empty(most_entries, index)
    indptr = scratch.zeros(shape[0] + 1, index)
    row = 0
    entry = 0
    for block in blocks:
        data[entry : entry + block.nnz] = block.data
        indices[entry : entry + block.nnz] = block.indices
        indptr[row + 1 : row + 1 + block.shape[0]] = block.indptr[1:].astype(index) + entry
        row += block.shape[0]
        entry += block.nnz
    return _sharing(data[:entry], indices[:entry], indptr, shape)


def transposed(matrix: Sparse) -> Sparse:
    """`Mᵀ` in CSR form. A large one is dealt out a row block at a time."""
    shape = matrix.shape[::-1]
    blocks = entry_blocks(matrix, size=_TRANSPOSED_AT_ONCE)
    if len(blocks) == 1:
        whole = matrix.T.tocsr()
        arrays = (scratch.kept(whole.data), scratch.kept(whole.indices), scratch.kept(whole.indptr))
        return sparse.csr_array(arrays, shape=shape)

    index = _index_type(matrix.nnz, shape)
    data = scratch.empty(matrix.nnz, matrix.dtype)
    indices = scratch.empty(matrix.nnz, index)
    lengths = column_lengths(matrix)
    next_free = lengths.cumsum() - lengths  # for each row of the result, where its next entry goes
    for rows in blocks:
        part = row_slice(matrix, rows).T.tocsr()
        destinations = np.repeat(next_free - part.indptr[:-1], row_lengths(part))
        destinations += np.arange(part.nnz)
        data[destinations] = part.data
        indices[destinations] = part.indices + index(rows.start)
        next_free += row_lengths(part)
    indptr = np.append(0, next_free).astype(index)
    return sparse.csr_array((data, indices, indptr), shape=shape)


def row_lengths(matrix: Sparse) -> NDArray[Any]:
    return np.asarray(np.diff(matrix.indptr))


def column_lengths(matrix: Sparse) -> NDArray[np.intp]:
    lengths = np.zeros(matrix.shape[1], dtype=np.intp)
    for span in row_blocks(matrix.nnz, max(_ENTRIES_AT_ONCE, len(lengths))):  # `bincount` widens what it counts
        lengths += np.bincount(matrix.indices[span], minlength=len(lengths))
    return lengths


def entry_rows(matrix: Sparse) -> NDArray[np.intp]:
    return np.repeat(np.arange(matrix.shape[0]), row_lengths(matrix))


def entry_keys(matrix: Sparse) -> NDArray[np.int64]:
    """Each entry's index in the flattened matrix. They rise, if the indices are sorted."""
    keys: NDArray[np.int64] = entry_rows(matrix) * matrix.shape[1] + matrix.indices
    return keys


def row_of(matrix: Sparse, row: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Its columns and values, as views."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span]


def with_values(matrix: Sparse, values: NDArray[Any]) -> Sparse:
    """It shares the index arrays of `matrix`."""
    return _sharing(scratch.as_type(values, np.float32), matrix.indices, matrix.indptr, matrix.shape)


def scaled(matrix: Sparse, rows: NDArray[Any] | None = None, columns: NDArray[Any] | None = None) -> Sparse:
    """`diag(rows) M diag(columns)`"""
    values = scratch.empty(matrix.nnz, np.float32)
    for block in entry_blocks(matrix):
        part = row_slice(matrix, block)
        data = part.data if rows is None else part.data * np.repeat(rows[block], row_lengths(part))
        values[entries_of(matrix, block)] = data if columns is None else data * columns[part.indices]
    return with_values(matrix, values)


def kept_entries(matrix: Sparse, is_kept: NDArray[np.bool_]) -> Sparse:
    kept = np.flatnonzero(is_kept)
    indptr = np.searchsorted(kept, matrix.indptr).astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], indptr), shape=matrix.shape)


def largest_in_rows(matrix: Sparse, count: int, priority: NDArray[Any] | None = None) -> Sparse:
    """Each row's `count` largest entries, by value or by a `priority` for each entry."""
    long_rows = np.flatnonzero(row_lengths(matrix) > count)
    if len(long_rows) == 0:
        return matrix
    if priority is None:
        priority = matrix.data
    is_kept = np.ones(matrix.nnz, dtype=bool)
    starts = matrix.indptr[long_rows].tolist()
    stops = matrix.indptr[long_rows + 1].tolist()
    for start, stop in zip(starts, stops, strict=True):
        is_kept[start:stop] = False
        is_kept[start + np.argpartition(priority[start:stop], -count)[-count:]] = True
    return kept_entries(matrix, is_kept)


def product_work(left: Sparse, right: Sparse) -> NDArray[np.float64]:
    """For each row of `left @ right`, the multiplications that it takes."""
    return np.bincount(entry_rows(left), row_lengths(right)[left.indices], minlength=left.shape[0]).astype(np.float64)


def product_blocks(left: Sparse, right: Sparse) -> Iterator[slice]:
    """Row blocks of `left`, each of whose products with `right` takes bounded memory."""
    most_entries = np.minimum(product_work(left, right), right.shape[1])  # in each row of the product
    block_numbers = most_entries.cumsum() // _PRODUCTS_AT_ONCE
    cuts = np.flatnonzero(np.diff(block_numbers)) + 1
    bounds = [0, *cuts.tolist(), left.shape[0]]
    return (slice(start, stop) for start, stop in pairwise(bounds))


def suits_product_by_columns(right: Sparse) -> bool:
    """It must have few entries, and several for each row and column, since the dense arrays follow its shape."""
    return bool(_ENTRIES_A_LINE * max(right.shape) <= right.nnz <= _MOST_READ_WHOLE)


def product_by_columns(left: Sparse, right: Sparse) -> Sparse:
    """`left @ right`, with `left` made dense. That reads all of `right`, but for all rows of `left` at once."""
    by_column = right.T @ left.T.toarray(order="C")
    product = np.empty(by_column.shape[::-1], dtype=by_column.dtype)
    for block in row_blocks(len(by_column), _TURNED_AT_ONCE):
        product[:, block] = by_column[block].T
    row_starts = np.arange(len(product) + 1) * right.shape[1]
    cells = np.flatnonzero(product != 0)
    indptr = np.searchsorted(cells, row_starts)
    columns = cells - row_starts[:-1].repeat(np.diff(indptr))
    index = _index_type(len(cells), product.shape)
    return _sharing(product.take(cells), columns.astype(index), indptr.astype(index), product.shape)


def taken_by_row(rows: NDArray[Any], columns: NDArray[Any]) -> NDArray[Any]:
    """`rows[i, columns[i, j]]`, of a dense array. It is quicker than `take_along_axis`."""
    taken: NDArray[Any] = rows.take(columns + np.arange(len(rows))[:, None] * rows.shape[1])
    return taken


def values_at(matrix: Sparse, columns: NDArray[Any]) -> NDArray[np.float32]:
    """`M[i, columns[i, j]]`. SciPy would scan a whole unsorted row for each."""
    width = matrix.shape[1]
    if len(columns) * width <= _CELLS_AT_ONCE:
        return taken_by_row(matrix.toarray(), columns).astype(np.float32, copy=False)
    values = np.empty(columns.shape, dtype=np.float32)
    blocks = row_blocks(len(columns), _CELLS_AT_ONCE // max(1, width))
    dense_rows = np.zeros(blocks[0].stop * width, dtype=np.float32)
    starts = np.arange(blocks[0].stop) * width
    lengths = row_lengths(matrix)
    for rows in blocks:
        span = entries_of(matrix, rows)
        own_starts = starts[: rows.stop - rows.start]
        filled = own_starts.repeat(lengths[rows])
        filled += matrix.indices[span]
        dense_rows[filled] = matrix.data[span]
        values[rows] = dense_rows[own_starts[:, None] + columns[rows]]
        dense_rows[filled] = 0
    return values


def resized(matrix: Sparse, shape: tuple[int, int]) -> Sparse:
    """With empty rows and columns added. It shares the entries of `matrix`."""
    indptr = np.pad(matrix.indptr, (0, shape[0] - matrix.shape[0]), mode="edge")
    return sparse.csr_array((matrix.data, matrix.indices, indptr), shape=shape)


def concatenated_ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.intp]:
    """`range(start, start + length)` for each pair, end to end."""
    shifts = starts - (lengths.cumsum() - lengths)
    numbers: NDArray[np.intp] = np.repeat(shifts, lengths) + np.arange(lengths.sum())
    return numbers
