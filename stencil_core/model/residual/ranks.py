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
    if sample.shape[1] > WIDEST_TABLE:
        sample = sample[:, :0]
    levels = (torch.arange(tuning.QUANTILES) + 0.5) / tuning.QUANTILES
    ranks = (levels * len(sample)).long().to(sample.device)
    return sample.sort(dim=0).values[ranks].T.contiguous()


def with_normal_scores(x: FeatureStore[Tensor], quantiles: Tensor) -> FeatureStore[Tensor]:
    """`[X ‖ Φ⁻¹(rank of X)]`, as by scikit-learn's `QuantileTransformer`. With no quantiles, it is `X` alone."""
    width, quantile_count = quantiles.shape
    if width == 0:
        return x
    joined = empty(len(x), 2 * width, device=x.device)
    for rows in row_blocks(len(joined), joined.shape[1], x.device):
        values = x.values[rows].to(x.device)
        # Equal values share the middle of their ranks, which lies strictly between 0 and 1.
        first_rank = torch.searchsorted(quantiles, values.T.contiguous() - _ROUNDING_ERROR)
        last_rank = torch.searchsorted(quantiles, values.T.contiguous() + _ROUNDING_ERROR)
        scores = torch.special.ndtri((first_rank + last_rank + 1) / (2 * quantile_count + 2))
        joined[rows] = torch.cat([values, scores.T], dim=1)
    return FeatureStore(joined, x.device)
