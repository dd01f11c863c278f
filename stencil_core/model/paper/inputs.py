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
from stencil_core.model.devices import CPU, Use, seeded, uniform
from stencil_core.model.sparse import Propagator, SparseRows

_DENSE_SHARE = 0.5
_STRUCTURE_WIDTH = 256
_SMOOTHINGS = 16

Inputs = Tensor | SparseRows


@dataclass(frozen=True)
class Scaling:
    """Frozen when fitted, so that a node's input does not depend on the nodes that come with it."""

    scale: NDArray[np.float64]
    shift: NDArray[np.float64] | None
    """None where the features are mostly zeros, which they then stay."""

    @classmethod
    def fit(cls, features: Features) -> Self:
        """Standardise dense columns, and divide sparse ones by their largest size. How they were sent is no matter."""
        rows, width = features.shape
        filled = np.count_nonzero(features) if isinstance(features, np.ndarray) else features.nnz
        if filled < _DENSE_SHARE * rows * width:
            return cls(_reciprocal(abs(sparse.csr_array(features)).max(axis=0).toarray()), None)
        values = dense(features)
        return cls(_reciprocal(values.std(axis=0, dtype=np.float64)), values.mean(axis=0, dtype=np.float64))

    def apply(self, features: Features, device: torch.device) -> Inputs:
        if self.shift is None:
            return SparseRows.from_scipy(sparse.csr_array(features) @ sparse.diags_array(self.scale), device)
        centred = dense(features) - self.shift
        centred *= self.scale
        return torch.as_tensor(centred, dtype=torch.float32, device=device)


def varies(features: Features) -> bool:
    """Whether any two nodes differ."""
    return bool(dense(features.max(axis=0) != features.min(axis=0)).any())


def structural_features(views: list[View], seed: int, device: torch.device) -> Features:
    """Random columns, smoothed through the views until nodes that are close in the graph are alike."""
    propagators = [Propagator(view.transitions, device) for view in views]
    # Drawn on the CPU, so that a saved model meets the same columns on any device.
    x = torch.randn(len(views[0].linked), _STRUCTURE_WIDTH, generator=seeded(CPU, seed, Use.FEATURES)).to(device)
    unreached = torch.as_tensor(~np.any([view.linked for view in views], axis=0), device=device)
    for _ in range(_SMOOTHINGS):
        smoothed = x * unreached[:, None]
        for propagator in propagators:
            smoothed += propagator @ x
        x = F.normalize(smoothed - smoothed.mean(dim=0), dim=1)
    return x.cpu().numpy()


def drop_out(inputs: Inputs, rate: float, generator: torch.Generator) -> Inputs:
    if isinstance(inputs, Tensor):
        return inputs * (uniform(generator, *inputs.shape) >= rate) / (1 - rate)
    values = inputs.values * (uniform(generator, len(inputs.values)) >= rate) / (1 - rate)
    return SparseRows(inputs.offsets, inputs.columns, values)


def _reciprocal(sizes: NDArray[Any]) -> NDArray[np.float64]:
    return 1 / np.where(sizes > 0, sizes, np.inf).astype(np.float64)
