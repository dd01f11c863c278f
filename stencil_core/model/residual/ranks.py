"""Normal scores of a table's columns. They tell 0 from a little and much from most, which no linear map of them can."""

import torch
from torch import Tensor

from stencil_core.linalg.tensors.memory import empty, row_blocks
from stencil_core.model.feature_store import FeatureStore
from stencil_core.tuning import model as tuning
from stencil_core.tuning.features import WIDEST_TABLE

_ROUNDING_ERROR = 1e-4


def quantiles_of(sample: Tensor) -> Tensor:
    """`[width, quantiles]`, from some rows of `X`; or of no width, where it is too wide to be a table."""
    levels = (torch.arange(tuning.QUANTILES) + 0.5) / tuning.QUANTILES
    rows = sample if sample.shape[1] <= WIDEST_TABLE else sample[:, :0]
    return rows.sort(dim=0).values[(levels * len(rows)).long().to(rows.device)].T.contiguous()


def with_normal_scores(x: FeatureStore[Tensor], quantiles: Tensor) -> FeatureStore[Tensor]:
    """`[X ‖ Φ⁻¹(rank of X)]`, in which equal values share the middle of their ranks."""
    if not len(quantiles):
        return x
    both = empty(len(x), 2 * len(quantiles), device=x.device)
    for rows in row_blocks(len(both), both.shape[1], x.device):
        values = x.values[rows].to(x.device)
        below, within = (torch.searchsorted(quantiles, values.T.contiguous() + s * _ROUNDING_ERROR) for s in (-1, 1))
        scores = torch.special.ndtri((below + within + 1) / (2 * quantiles.shape[1] + 2))
        both[rows] = torch.cat([values, scores.T], dim=1)
    return FeatureStore(both, x.device)
