"""The truncated singular value decomposition, without torch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class TruncatedSVD(NamedTuple):
    values: NDArray[np.float64]
    """`[rank]`, the largest first."""
    axes: NDArray[np.float64]
    """`[width, rank]`: the right singular vectors, each with its largest entry positive."""


def truncated_svd(
    matrix: Any,
    rank: int,
    *,
    centre: bool = False,
    rounds: int = 7,
    oversampling: int = 10,
    seed: int | np.random.Generator = 0,
) -> TruncatedSVD:
    """`X ≈ U diag(values) axesᵀ` for a dense or sparse `X` of `[rows, width]`. The rank is at most the width.

    It finds a basis `Q` of `rank + oversampling` columns by `leading_subspace`, and diagonalises `(XQ)ᵀ XQ`. With
    `centre`, `X` is the matrix less its column means, which makes this PCA.
    """
    basis = leading_subspace(matrix, rank + oversampling, centre=centre, rounds=rounds, seed=seed)
    projected = matrix @ basis
    if centre:
        projected -= projected.mean(axis=0)
    squares, rotation = np.linalg.eigh(projected.T @ projected)
    axes = basis @ rotation[:, ::-1][:, :rank]
    if axes.size:
        largest_entries = axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])]
        axes *= np.sign(largest_entries)
    top_squares = squares[::-1][:rank].clip(min=0)
    return TruncatedSVD(np.sqrt(top_squares), axes)


def leading_subspace(
    matrix: Any, rank: int, *, centre: bool, rounds: int, seed: int | np.random.Generator
) -> NDArray[np.float64]:
    """`[width, rank]`: an orthonormal basis that spans about the top right singular vectors, in no order.

    By randomised subspace iteration (Halko, Martinsson and Tropp, 2011): from a Gaussian `Q`, repeat `Q ← qr(XᵀX Q)`.
    A centred `X` is never formed, so a sparse matrix stays sparse. scikit-learn has this too, but the API lacks it.
    """
    mean = matrix.mean(axis=0) if centre else np.zeros(matrix.shape[1])
    basis = np.random.default_rng(seed).standard_normal((matrix.shape[1], rank))
    for _ in range(rounds):
        # The columns of a centred product sum to 0, so the transpose needs no centring.
        basis = np.linalg.qr(matrix.T @ (matrix @ basis - mean @ basis)).Q
    return basis
