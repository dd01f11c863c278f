"""Leading eigenvectors and singular vectors."""

import torch
from torch import Tensor

from stencil_core.linalg.tensors.group import all_reduce, broadcast
from stencil_core.linalg.tensors.memory import row_blocks
from stencil_core.linalg.tensors.sampling import normal_rows
from stencil_core.linalg.tensors.scaling import sum_in_place
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.tuning import model as tuning

_LEAST_SHARE = 1e-12  # of the largest square; what is smaller is rounding error


def shared_eigh(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """`torch.linalg.eigh`, with the leader's answer in every process of a group."""
    values, vectors = torch.linalg.eigh(matrix)
    return broadcast(values), broadcast(vectors)


def top_eigenpairs(matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Of `M + Mᵀ`: the top eigenvalues `[count]`, as shares of the largest in size, and their vectors `[n, count]`."""
    values, vectors = torch.linalg.eigh((matrix + matrix.T).double())
    shares = values / values.abs().max().clamp(min=1e-30)
    top_shares = shares.flip(0)[:count]
    top_vectors = vectors.flip(1)[:, :count]
    # Solvers differ in the signs that they pick, and a checkpoint may be resumed on another device.
    largest_entries = top_vectors.gather(0, top_vectors.abs().argmax(dim=0, keepdim=True))
    top_vectors = top_vectors * largest_entries.sign()
    return broadcast(top_shares.float()), broadcast(top_vectors.float())


def principal_axes(rows: Tensor, count: int) -> Tensor:
    """`[width, count or fewer]`: the directions in which the rows vary most, largest first."""
    if not rows.shape[1]:
        return rows.new_zeros(0, 0)
    centred = rows - rows.mean(dim=0)
    if min(centred.shape) < tuning.WIDE_FOR_RANK * (count + tuning.SVD_OVERSAMPLING):
        _, axes = top_eigenpairs(centred.T @ centred, count)
        return axes
    # Few axes of a wide matrix are found faster within a subspace that holds them.
    generator = torch.Generator().manual_seed(0)
    basis = leading_subspace(centred, centred.T, count, generator, iterations=tuning.PCA_ITERATIONS)
    projected = centred @ basis
    _, rotation = top_eigenpairs(projected.T @ projected, count)
    return basis @ rotation


def orthonormal(columns: Tensor, *, is_shard: bool = False) -> Tensor:
    """A basis of their span, which may be written over them.

    A tall matrix is whitened by its Gram matrix, in two passes, where Householder's QR would take one for each column.
    """
    if not is_shard:
        if len(columns) <= tuning.LARGE_GRAPH:
            return broadcast(torch.linalg.qr(columns).Q.contiguous())
        shard = Shard(len(columns), columns.device)
        if not shard.is_whole:  # every worker has all the rows, and they divide the work
            return shard.whole(orthonormal(columns[shard.rows], is_shard=True))

    blocks = row_blocks(len(columns), 4 * columns.shape[1], columns.device)  # each is held twice, in 64 bits
    doubles = (columns[rows].double() for rows in blocks)
    gram = sum_in_place(block.T @ block for block in doubles)
    if is_shard:
        gram = all_reduce(gram)
    values, vectors = shared_eigh(gram)
    whitener = vectors * values.clamp(min=_LEAST_SHARE * values[-1] + 1e-60).rsqrt()
    for rows in blocks:
        columns[rows] = columns[rows].double() @ whitener
    return columns


def leading_subspace(
    matrix: Tensor | SparseRows,
    transpose: Tensor | SparseRows,
    rank: int,
    generator: torch.Generator,
    *,
    row_count: int | None = None,
    shard: Shard | None = None,
    iterations: int = tuning.SVD_ITERATIONS,
    power: int = 1,
) -> Tensor:
    """The truncated SVD's subspace: an orthonormal `[width, rank or a few more]` about the top right singular vectors.

    By randomised subspace iteration (Halko et al., 2009, arXiv:0909.4061): from a Gaussian `Q`, repeat `Q ← qr(XᵀX Q)`.
    `torch.svd_lowrank` would draw from the global generator, and on the matrix's device. `power` raises `XᵀX`, which
    spares factorisations where the singular values fall slowly.

    Where the matrix is divided by rows, `row_count` is that of the whole; where by columns, the result is a `shard`.
    """
    width = len(transpose) if shard is None else shard.count
    own = slice(None) if shard is None else shard.rows
    is_shard = shard is not None and not shard.is_whole
    columns = rank + tuning.SVD_OVERSAMPLING
    if width <= columns:
        return torch.eye(width, device=matrix.device)[own]

    columns = min(columns, len(matrix) if row_count is None else row_count)
    if width > tuning.LARGE_GRAPH:
        basis = normal_rows(width, columns, generator, matrix.device, own)
    else:
        basis = torch.randn(width, columns, generator=generator)[own].to(matrix.device)
    for _ in range(iterations):
        for _ in range(power):
            basis = transpose @ (matrix @ basis)
        basis = orthonormal(basis, is_shard=is_shard)
    return basis
