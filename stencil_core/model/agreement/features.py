"""Puts one node type's features on a common footing. Their values decide how, not the form they came in."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from stencil_core.graph.features import Features, dense
from stencil_core.linalg import sampling
from stencil_core.linalg.tensors.decompositions import leading_subspace
from stencil_core.linalg.tensors.memory import empty, row_blocks
from stencil_core.linalg.tensors.sampling import sample_rows
from stencil_core.linalg.tensors.scaling import inverse_rms
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.model.devices import CPU
from stencil_core.model.feature_store import storage_device
from stencil_core.tuning import model as tuning


@dataclass(frozen=True)
class RobustScaler:
    """For well-filled columns of varied values: `asinh((x − median) / scale)`, brought to a variance of 1.

    `scale` is a multiple of the median absolute deviation, so neither units nor outliers matter.
    """

    columns: NDArray[np.intp]
    median: NDArray[np.float64]
    scale: NDArray[np.float64]
    inverse_std: NDArray[np.float32]

    @classmethod
    def fit(cls, rows: Features) -> Self:
        is_filled: Any = rows != 0
        least = tuning.FILLED_IN_TABLE if rows.shape[1] <= tuning.WIDEST_TABLE else tuning.FILLED_OTHERWISE
        columns = np.flatnonzero(is_filled.sum(axis=0) > rows.shape[0] * least)
        values = dense(rows[:, columns])
        is_varied = ~((values == 0) | (values == values.max(axis=0))).all(axis=0)
        median, scale = np.array(list(map(_median_and_scale, values.T[is_varied]))).reshape(-1, 2).T.copy()
        unscaled = cls(columns[is_varied], median, scale, np.ones(len(scale), dtype=np.float32))
        std = _column_std(unscaled, rows)
        return cls(unscaled.columns, median, scale, (1 / np.where(std > 0, std, np.inf)).astype(np.float32))

    def __call__(self, features: Features, device: torch.device) -> Tensor:
        chosen = features if len(self.columns) == features.shape[1] else features[:, self.columns]
        offsets = torch.tensor(dense(chosen), device=device).double()
        offsets.sub_(torch.tensor(self.median, device=device)).div_(torch.tensor(self.scale, device=device))
        values = offsets.clamp_(-tuning.NUMERIC_CLIP, tuning.NUMERIC_CLIP).float()
        # By operations that torch vectorises, which its own asinh is not.
        asinh = values.square().add_(1).sqrt_().add_(values.abs()).log_().copysign_(values)
        return asinh.mul_(torch.tensor(self.inverse_std, device=device))


def _median_and_scale(column: NDArray[Any]) -> tuple[float, float]:
    ordered = np.sort(column).astype(np.float64)  # which is vectorised, where a partition about two ranks is not
    deviations = np.sort(np.abs(ordered - (median := _middle(ordered))))
    deviations = deviations[deviations > 0]
    return median, tuning.SCALE_IN_DEVIATIONS * _middle(deviations) if len(deviations) else 1


def _middle(ordered: NDArray[np.float64]) -> float:
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _column_std(scaler: RobustScaler, rows: Features) -> NDArray[np.float64]:
    blocks = (scaler(rows[block], CPU).double() for block in row_blocks(rows.shape[0], len(scaler.columns), CPU))
    mean, square = sum(torch.stack([part.sum(dim=0), part.square().sum(dim=0)]) for part in blocks) / rows.shape[0]
    return np.asarray((square - mean**2).clamp(min=0).sqrt())


@dataclass(frozen=True)
class TfIdf:
    """For the other columns, such as words, tags and categories: `log(1 + |x| / mean_count) · idf`, in unit rows.

    `idf = log((1 + nodes) / (1 + nodes that have the word)) + 1`, and each entry keeps its sign.
    """

    columns: NDArray[np.intp]
    mean_count: NDArray[np.float64]
    """Among the nodes that have the word."""
    idf: NDArray[np.float64]

    @classmethod
    def fit(cls, features: Features, numeric_columns: NDArray[np.intp]) -> Self:
        others = np.setdiff1d(np.arange(features.shape[1]), numeric_columns, assume_unique=True)
        counts = abs(sparse.csr_array(features[:, others])).astype(np.float64)
        frequency, nodes = np.bincount(counts.indices, minlength=len(others)), features.shape[0]
        # A word that one node has, or that all have, makes no two of them more alike.
        kept = (frequency > 1) & (frequency < nodes)
        idf = np.log((1 + nodes) / (1 + frequency[kept])) + 1
        return cls(others[kept], counts.sum(axis=0)[kept] / frequency[kept], idf)

    def __call__(self, features: Features) -> Any:
        rows = sparse.csr_array(features[:, self.columns]).astype(np.float64)
        weights = np.log1p(np.abs(rows.data) / self.mean_count[rows.indices]) * self.idf[rows.indices]
        rows.data = np.copysign(weights, rows.data)
        rows.data /= np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(rows.indptr))
        return rows


@dataclass(frozen=True)
class FeatureTransform:
    """`[scaler(X) V_numeric ‖ tfidf(X) V_words]`, from `[nodes, width]` to `[nodes, output_width]`.

    Each `V` is from a truncated SVD, which on TF-IDF is latent semantic analysis (LSA), and gives its part an RMS of 1.
    """

    width: int
    scaler: RobustScaler
    tfidf: TfIdf
    word_components: Tensor
    numeric_components: Tensor | None = None
    """None where the numeric columns are few enough to keep."""

    @classmethod
    def fit(cls, features: Features, rank: int, generator: torch.Generator, device: torch.device) -> Self:
        rows = features[sample_rows(features.shape[0], CPU).numpy()]
        scaler, numeric_components = RobustScaler.fit(rows), None
        if len(scaler.columns) == features.shape[1]:
            features = rows[:1]  # which has no words either
        elif features.shape[0] > tuning.WORD_SAMPLE_ROWS:
            features = features[sampling.sample_rows(features.shape[0], tuning.WORD_SAMPLE_ROWS)]
        tfidf = TfIdf.fit(features, scaler.columns)
        if len(scaler.columns) > max(rank, tuning.WIDEST_UNREDUCED):
            numeric = scaler(rows, device)
            numeric_components = _components(numeric, numeric.T, rank, generator)
        words = tfidf(features)
        storage = storage_device(2 * words.nnz * SparseRows.ENTRY_BYTES, device)
        both_ways = SparseRows.from_scipy(words, storage), SparseRows.from_scipy(words.T, storage)
        word_components = _components(*both_ways, rank, generator).to(device)
        return cls(features.shape[1], scaler, tfidf, word_components, numeric_components)

    @property
    def is_informative(self) -> bool:
        """False for placeholders, such as all ones or an identity matrix."""
        return bool(len(self.tfidf.columns) or self.scaler.inverse_std.any())

    @property
    def output_width(self) -> int:
        numeric = len(self.scaler.columns) if self.numeric_components is None else self.numeric_components.shape[1]
        return numeric + self.word_components.shape[1]

    def __call__(self, features: Features, storage: torch.device, own: slice = slice(None)) -> Tensor:
        """Of the rows `own`. Computed on the components' device a row block at a time, and kept on `storage`."""
        start, stop, _ = own.indices(features.shape[0])
        transformed = empty(stop - start, self.output_width, device=storage)
        widest = max(len(self.scaler.columns), self.output_width)
        for rows in row_blocks(len(transformed), 4 * widest, self.word_components.device):
            transformed[rows] = self._transform(features[start + rows.start : start + rows.stop])
        return transformed

    def to(self, device: torch.device) -> Self:
        numeric = None if self.numeric_components is None else self.numeric_components.to(device)
        return replace(self, word_components=self.word_components.to(device), numeric_components=numeric)

    def column_weights(self, factor: Tensor) -> NDArray[np.float32]:
        """`[width]`: how far a standard deviation of a number, or a word among ten, moves `self(X) @ factor`."""
        start = len(factor) - self.word_components.shape[1]
        numeric, words = factor.detach()[:start], factor.detach()[start:]
        numeric = numeric if self.numeric_components is None else self.numeric_components @ numeric
        weights = np.zeros(self.width, dtype=np.float32)
        weights[self.scaler.columns] = numeric.norm(dim=1).cpu().numpy()
        if len(self.tfidf.columns):
            lengths = (self.word_components @ words).norm(dim=1).cpu().numpy()
            weights[self.tfidf.columns] = lengths * self.tfidf.idf / np.median(self.tfidf.idf) / 10**0.5
        return weights

    def _transform(self, features: Features) -> Tensor:
        device = self.word_components.device
        numeric = self.scaler(features, device)
        if self.numeric_components is not None:
            numeric = numeric @ self.numeric_components
        if not len(self.tfidf.columns):
            return numeric
        return torch.cat([numeric, SparseRows.from_scipy(self.tfidf(features), device) @ self.word_components], dim=1)


def _components(
    matrix: Tensor | SparseRows, transpose: Tensor | SparseRows, rank: int, generator: torch.Generator
) -> Tensor:
    basis = leading_subspace(matrix, transpose, rank, generator)
    return basis * inverse_rms(matrix @ basis) if len(basis) else basis
