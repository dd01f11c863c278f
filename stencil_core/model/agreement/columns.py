"""Puts one node type's features on a common footing. Their values decide how, not the form they came in."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from stencil_core.graph.features import Features, dense
from stencil_core.model.agreement.algebra import gain, sample_rows
from stencil_core.model.devices import CPU
from stencil_core.model.sparse import SparseRows
from stencil_core.model.table import home_for
from stencil_core.model.tall import empty, row_blocks

_SPARE_AXES = 16
_SVD_ROUNDS = 4
_WIDEST_UNREDUCED = 1024
_WIDEST_TABLE = 64  # no vocabulary is this small, so a mostly empty column here is a number with gaps
_SOME, _MOST = 0.05, 0.5
_TYPICAL_GAPS = 3
_FARTHEST = 1000  # scales from the median; a stand-in such as 1e30 must not flatten the rest of its column


@dataclass(frozen=True)
class Numbers:
    """Well-filled columns of varied values. Each is centred, has its tails drawn in, and is scaled."""

    columns: NDArray[np.intp]
    median: NDArray[np.float64]
    scale: NDArray[np.float64]
    gain: NDArray[np.float32]

    @classmethod
    def fit(cls, rows: Features) -> Self:
        is_filled: Any = rows != 0
        filled = is_filled.sum(axis=0)
        columns = np.flatnonzero(filled > rows.shape[0] * (_SOME if rows.shape[1] <= _WIDEST_TABLE else _MOST))
        values = dense(rows[:, columns]).astype(np.float64)
        is_varied = ~((values == 0) | (values == values.max(axis=0))).all(axis=0)
        by_column = np.ascontiguousarray(values[:, is_varied].T)
        median = np.median(by_column, axis=1)
        gaps = np.abs(by_column - median[:, np.newaxis])
        scale = np.array([_TYPICAL_GAPS * np.median(gap[gap > 0]) if gap.any() else 1 for gap in gaps])
        unscaled = cls(columns[is_varied], median, scale, np.ones(len(scale), dtype=np.float32))
        spread = unscaled(rows, CPU).numpy().std(axis=0, dtype=np.float64)
        return cls(unscaled.columns, median, scale, (1 / np.where(spread > 0, spread, np.inf)).astype(np.float32))

    def __call__(self, features: Features, device: torch.device) -> Tensor:
        chosen = features if len(self.columns) == features.shape[1] else features[:, self.columns]
        offsets = torch.tensor(dense(chosen), device=device).double()
        offsets.sub_(torch.tensor(self.median, device=device)).div_(torch.tensor(self.scale, device=device))
        values = offsets.clamp_(-_FARTHEST, _FARTHEST).float()
        # asinh, by operations that torch vectorises.
        drawn_in = values.square().add_(1).sqrt_().add_(values.abs()).log_().copysign_(values)
        return drawn_in.mul_(torch.tensor(self.gain, device=device))


@dataclass(frozen=True)
class Words:
    """The other columns, such as words, tags and categories, as TF-IDF rows of length 1."""

    columns: NDArray[np.intp]
    typical: NDArray[np.float64]
    rarity: NDArray[np.float64]

    @classmethod
    def fit(cls, features: Features, numbers: Numbers) -> Self:
        others = np.setdiff1d(np.arange(features.shape[1]), numbers.columns, assume_unique=True)
        sizes = abs(sparse.csr_array(features[:, others])).astype(np.float64)
        count, nodes = np.bincount(sizes.indices, minlength=len(others)), features.shape[0]
        # A word that one node has, or that all have, makes no two of them more alike.
        kept = (count > 1) & (count < nodes)
        return cls(others[kept], sizes.sum(axis=0)[kept] / count[kept], np.log((1 + nodes) / (1 + count[kept])) + 1)

    def __call__(self, features: Features) -> Any:
        rows = sparse.csr_array(features[:, self.columns]).astype(np.float64)
        damped = np.log1p(np.abs(rows.data) / self.typical[rows.indices]) * self.rarity[rows.indices]
        rows.data = np.copysign(damped, rows.data)
        rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
        return rows


@dataclass(frozen=True)
class Columns:
    """Frozen when fitted. The axes narrow each kind of column, and give both kinds one scale."""

    width: int
    numbers: Numbers
    words: Words
    number_axes: Tensor | None
    word_axes: Tensor

    @classmethod
    def fit(cls, features: Features, axes: int, generator: torch.Generator, device: torch.device) -> Self:
        rows = features[sample_rows(features.shape[0], CPU).numpy()]
        numbers, number_axes = Numbers.fit(rows), None
        words = Words.fit(features, numbers)
        if len(numbers.columns) > max(axes, _WIDEST_UNREDUCED):
            values = numbers(rows, device)
            number_axes = _leading_axes(values, values.T, values.shape, axes, generator, device)
        tfidf = words(features)
        home = home_for(2 * tfidf.nnz * SparseRows.ENTRY_BYTES, device)
        products = SparseRows.from_scipy(tfidf, home), SparseRows.from_scipy(tfidf.T, home)
        word_axes = _leading_axes(*products, tfidf.shape, axes, generator, home).to(device)
        return cls(features.shape[1], numbers, words, number_axes, word_axes)

    @property
    def prepared_width(self) -> int:
        numbers = len(self.numbers.columns) if self.number_axes is None else self.number_axes.shape[1]
        return numbers + self.word_axes.shape[1]

    def __call__(self, features: Features, home: torch.device) -> Tensor:
        """Computed on the axes' device a block at a time, and kept on `home`."""
        prepared = empty(features.shape[0], self.prepared_width, device=home)
        widest = max(len(self.numbers.columns), self.prepared_width)
        for rows in row_blocks(len(prepared), widest, self.word_axes.device):
            prepared[rows] = self._prepare(features[rows])
        return prepared

    def _prepare(self, features: Features) -> Tensor:
        device = self.word_axes.device
        numbers = self.numbers(features, device)
        if self.number_axes is not None:
            numbers = numbers @ self.number_axes
        if not len(self.words.columns):
            return numbers
        return torch.cat([numbers, SparseRows.from_scipy(self.words(features), device) @ self.word_axes], dim=1)


def _leading_axes(
    matrix: Tensor | SparseRows,
    transpose: Tensor | SparseRows,
    shape: tuple[int, ...],
    count: int,
    generator: torch.Generator,
    device: torch.device,
) -> Tensor:
    """A basis for the leading right singular vectors, by randomised subspace iteration."""
    if not shape[1]:
        return torch.empty(0, 0, device=device)
    if shape[1] <= count + _SPARE_AXES:
        axes = torch.eye(shape[1], device=device)
    else:
        axes = torch.randn(shape[1], min(count + _SPARE_AXES, shape[0]), generator=generator).to(device)
        for _ in range(_SVD_ROUNDS):
            axes = torch.linalg.qr(transpose @ (matrix @ axes)).Q.contiguous()
    return axes * gain(matrix @ axes)
