"""One node type's features as a dense matrix on the model's device: scaled numbers, and the LSA of its words."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.features.kinds import ColumnKinds, Columns, dense_columns, numeric_columns, word_columns
from stencil_core.features.scaling import RobustScaler
from stencil_core.features.tfidf import TfIdf
from stencil_core.graph.features import Features
from stencil_core.linalg import sampling
from stencil_core.linalg.tensors.decompositions import leading_subspace
from stencil_core.linalg.tensors.memory import empty, row_blocks
from stencil_core.linalg.tensors.sampling import sample_rows
from stencil_core.linalg.tensors.scaling import inverse_rms
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.model.devices import CPU
from stencil_core.model.feature_store import storage_device
from stencil_core.tuning import model as tuning

_WORDS_A_NODE = 10


@dataclass(frozen=True)
class AsinhScaler:
    """`asinh((x − median) / scale)`, brought to a variance of 1. `median` and `scale` are a `RobustScaler`'s.

    asinh is linear near 0 and logarithmic far from it, so outliers keep their order and lose their weight.
    """

    columns: Columns
    median: NDArray[np.float64]
    scale: NDArray[np.float64]
    inverse_std: NDArray[np.float32]
    """0 for a column that does not vary."""

    @classmethod
    def fit(cls, sample: Features, columns: Columns) -> Self:
        robust = RobustScaler.fit(sample, columns)
        scaler = cls(columns, robust.median, robust.scale, inverse_std=np.ones(len(columns), dtype=np.float32))
        std = scaler._column_std(sample)
        inverse_std = 1 / np.where(std > 0, std, np.inf)
        return replace(scaler, inverse_std=inverse_std.astype(np.float32))

    def __call__(self, features: Features, device: torch.device) -> Tensor:
        offsets = torch.tensor(dense_columns(features, self.columns), device=device).double()
        offsets -= torch.tensor(self.median, device=device)
        offsets /= torch.tensor(self.scale, device=device)
        values = offsets.clamp_(-tuning.NUMERIC_CLIP, tuning.NUMERIC_CLIP).float()
        # `sign(x) · log(|x| + √(x² + 1))`, since torch vectorises these operations, and not its own asinh.
        root = values.square().add_(1).sqrt_()
        asinh = root.add_(values.abs()).log_().copysign_(values)
        return asinh.mul_(torch.tensor(self.inverse_std, device=device))

    def _column_std(self, sample: Features) -> NDArray[np.float64]:
        count = sample.shape[0]
        sums = torch.zeros(len(self.columns), dtype=torch.float64, device=CPU)
        squares = torch.zeros_like(sums)
        for block in row_blocks(count, len(self.columns), CPU):
            values = self(sample[block], CPU).double()
            sums += values.sum(dim=0)
            squares += values.square().sum(dim=0)
        variance = squares / count - (sums / count) ** 2
        return np.asarray(variance.clamp(min=0).sqrt())


@dataclass(frozen=True)
class FeatureTransform:
    """`[scaler(X) V_numeric ‖ tfidf(X) V_words]`, from `[nodes, width]` to `[nodes, output_width]`.

    Each `V` is from a truncated SVD, which on TF-IDF is latent semantic analysis (LSA), and gives its part an RMS of 1.
    """

    width: int
    scaler: AsinhScaler
    tfidf: TfIdf
    word_components: Tensor
    numeric_components: Tensor | None = None
    """None where the numeric columns are few enough to keep."""

    @classmethod
    def fit(
        cls,
        features: Features,
        rank: int,
        generator: torch.Generator,
        device: torch.device,
        column_kinds: ColumnKinds | None = None,
    ) -> Self:
        """`rank` is that of each SVD. Without `column_kinds`, the values decide which columns are numbers."""
        count, width = features.shape
        sample = features[sample_rows(count, CPU).numpy()]
        scaler = AsinhScaler.fit(sample, numeric_columns(sample, column_kinds))
        numeric_components = None
        if len(scaler.columns) > max(rank, tuning.WIDEST_UNREDUCED):
            numbers = scaler(sample, device)
            numeric_components = _components(numbers, numbers.T, rank, generator)

        if len(scaler.columns) == width:
            word_sample = sample[:1]  # there are no words, so no rows need be copied
        elif count > tuning.WORD_SAMPLE_ROWS:
            word_sample = features[sampling.sample_rows(count, tuning.WORD_SAMPLE_ROWS)]
        else:
            word_sample = features
        tfidf = TfIdf.fit(word_sample, word_columns(width, scaler.columns))
        words = tfidf.transform(word_sample)
        storage = storage_device(2 * words.nnz * SparseRows.ENTRY_BYTES, device)
        by_node = SparseRows.from_scipy(words, storage)
        by_word = SparseRows.from_scipy(words.T, storage)
        word_components = _components(by_node, by_word, rank, generator).to(device)
        return cls(width, scaler, tfidf, word_components, numeric_components)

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

    def with_numbers_weighted(self, weight: float) -> Self:
        """The weight becomes part of the scaler, and is stored with it."""
        inverse_std = self.scaler.inverse_std * np.float32(weight)
        return replace(self, scaler=replace(self.scaler, inverse_std=inverse_std))

    def to(self, device: torch.device) -> Self:
        numeric = None if self.numeric_components is None else self.numeric_components.to(device)
        return replace(self, word_components=self.word_components.to(device), numeric_components=numeric)

    def column_weights(self, factor: Tensor) -> NDArray[np.float32]:
        """`[width]`: how far a standard deviation of a number, or a word among ten, moves `self(X) @ factor`."""
        first_word = len(factor) - self.word_components.shape[1]
        numeric_factor = factor.detach()[:first_word]
        word_factor = factor.detach()[first_word:]
        if self.numeric_components is not None:
            numeric_factor = self.numeric_components @ numeric_factor
        weights = np.zeros(self.width, dtype=np.float32)
        weights[self.scaler.columns] = numeric_factor.norm(dim=1).cpu().numpy()
        if len(self.tfidf.columns):
            lengths = (self.word_components @ word_factor).norm(dim=1).cpu().numpy()
            entry_in_unit_row = self.tfidf.idf / np.median(self.tfidf.idf) / _WORDS_A_NODE**0.5
            weights[self.tfidf.columns] = lengths * entry_in_unit_row
        return weights

    def _transform(self, features: Features) -> Tensor:
        device = self.word_components.device
        numeric = self.scaler(features, device)
        if self.numeric_components is not None:
            numeric = numeric @ self.numeric_components
        if not len(self.tfidf.columns):
            return numeric
        words = SparseRows.from_scipy(self.tfidf.transform(features), device)
        return torch.cat([numeric, words @ self.word_components], dim=1)


def _components(
    matrix: Tensor | SparseRows, transpose: Tensor | SparseRows, rank: int, generator: torch.Generator
) -> Tensor:
    """A basis of the leading right singular vectors, at a scale that gives `matrix @ basis` an RMS of 1."""
    basis = leading_subspace(matrix, transpose, rank, generator)
    return basis * inverse_rms(matrix @ basis) if len(basis) else basis
