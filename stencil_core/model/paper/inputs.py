"""The encoder's inputs: a type's features on a common scale, or its structure where it has none."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from stencil_core.graph.features import Features, dense
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.memory import empty, empty_like, row_blocks
from stencil_core.linalg.tensors.sparse import SparseChain, SparseRows
from stencil_core.model.devices import CPU, Use, is_asynchronous, seeded, uniform
from stencil_core.model.feature_store import FeatureStore, storage_device
from stencil_core.model.sampling import distinct
from stencil_core.tuning import model as tuning

Inputs = FeatureStore[Tensor] | FeatureStore[SparseRows]


@dataclass(frozen=True)
class Scaling:
    """`(x − shift) · scale`. Frozen when fitted, so that a node's input does not depend on the other nodes."""

    scale: NDArray[np.float64]
    shift: NDArray[np.float64] | None = None
    """None where the features are mostly zeros, which they then stay."""

    @classmethod
    def fit(cls, features: Features) -> Self:
        """Standardise dense columns, and divide sparse ones by their largest size. How they were sent is no matter."""
        rows, width = features.shape
        filled = np.count_nonzero(features) if isinstance(features, np.ndarray) else features.nnz
        if filled < tuning.DENSE_SHARE * rows * width:
            return cls.by_largest(features)
        blocks = row_blocks(rows, width, CPU)
        mean = np.sum([dense(features[block]).sum(axis=0, dtype=np.float64) for block in blocks], axis=0) / rows
        squares = np.sum([np.square(dense(features[block]) - mean).sum(axis=0) for block in blocks], axis=0)
        return cls(scale=_reciprocal(np.sqrt(squares / rows)), shift=mean)

    @classmethod
    def by_largest(cls, features: Features) -> Self:
        largest = abs(sparse.csr_array(features)).max(axis=0).toarray()
        return cls(scale=_reciprocal(largest), shift=None)

    def apply(self, features: Features, device: torch.device) -> Inputs:
        if self.shift is None:
            scaled: Any = sparse.csr_array(features) @ sparse.diags_array(self.scale)
            storage = storage_device(scaled.nnz * SparseRows.ENTRY_BYTES, device)
            return FeatureStore.of(SparseRows.from_scipy(scaled, storage), device)
        count, width = features.shape
        values = empty(count, width, device=storage_device(count * width * torch.float32.itemsize, device))
        shift = torch.tensor(self.shift, device=device)
        scale = torch.tensor(self.scale, device=device)
        for rows in row_blocks(count, width, device):
            values[rows] = torch.tensor(dense(features[rows]), device=device).double().sub_(shift).mul_(scale).float()
        return FeatureStore.of(values, device)


def varies(features: Features) -> bool:
    """Whether any two nodes differ."""
    return bool(dense(features.max(axis=0) != features.min(axis=0)).any())


def structural_features(views: list[View], seed: int, device: torch.device) -> Features:
    """As in FastRP (arXiv:1908.11512): from a Gaussian `X`, repeat `X ← the unit rows of the centred Σ_p P_p X`."""
    walks = [SparseChain(view.transitions, device) for view in views]
    # Drawn on the CPU, so that a saved model meets the same columns on any device.
    generator = seeded(CPU, seed, Use.FEATURES)
    x = torch.randn(len(views[0].linked), tuning.STRUCTURE_COLUMNS, generator=generator).to(device)
    is_linked = torch.as_tensor(np.any([view.linked for view in views], axis=0), device=device)
    smoothed = empty_like(x)
    for _ in range(tuning.STRUCTURE_ROUNDS):
        smoothed.copy_(x).masked_fill_(is_linked[:, None], 0)  # a node with no neighbour keeps its own row
        for walk in walks:
            smoothed += walk @ x
        F.normalize(smoothed.sub_(smoothed.mean(dim=0)), dim=1, out=x)
    return x.cpu().numpy()


def rows_for(inputs: Inputs, nodes: Tensor) -> tuple[Tensor | SparseRows, Tensor]:
    """Rows of the inputs, and each node's index among them. On a GPU, their shapes depend only on that of `nodes`."""
    values = inputs.values
    if not is_asynchronous(values.device):
        rows, index = distinct(nodes)
        return inputs[rows], index
    if isinstance(values, Tensor):
        are_all_fewer = len(values) <= nodes.numel()
    else:
        are_all_fewer = len(values.values) <= nodes.numel() * values.longest
    if are_all_fewer:  # than those that would be gathered
        return values, nodes
    rows, index = distinct(nodes)
    return inputs[rows] if isinstance(values, Tensor) else values.padded(rows), index


def drop_out(rows: Tensor | SparseRows, rate: float, generator: torch.Generator) -> Tensor | SparseRows:
    values = rows if isinstance(rows, Tensor) else rows.values
    kept = uniform(generator, *values.shape).ge_(rate).mul_(values).div_(1 - rate)
    return kept if isinstance(rows, Tensor) else SparseRows(rows.offsets, rows.columns, kept)


def _reciprocal(sizes: NDArray[Any]) -> NDArray[np.float64]:
    return 1 / np.where(sizes > 0, sizes, np.inf).astype(np.float64)
