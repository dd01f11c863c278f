"""Scaling and summing node matrices. `std(Z)` stands for `Z` with centred columns, divided by their joint RMS."""

from collections.abc import Iterable
from functools import reduce

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.linalg.tensors.memory import row_blocks
from stencil_core.linalg.tensors.sampling import sample

_ROUNDING_ERROR = 1e-5
_SHORTEST = 1e-6


def inverse_rms(z: Tensor, *, exact: bool = False) -> Tensor:
    """`1 / sqrt(mean((Z − column means)²))`, or 0 if they are only rounding errors. From a sample, unless `exact`."""
    rows = z if exact else sample(z)
    mean = rows.mean(dim=0)
    blocks = row_blocks(len(rows), rows.shape[1], rows.device)
    squares = torch.stack([(rows[block] - mean).square_().sum() for block in blocks])
    rms = (squares.sum() / rows.numel()).sqrt()
    return torch.where(rms > _ROUNDING_ERROR, 1 / rms, 0)


def total_variance(rows: Tensor) -> float:
    """The mean squared distance of the rows from their mean."""
    return float((rows - rows.mean(dim=0)).square_().sum()) / len(rows)


def sum_in_place(parts: Iterable[Tensor]) -> Tensor:
    """`Σ_p Z_p`, written over the first part."""
    return reduce(Tensor.add_, parts)


def weighted_sum(parts: Iterable[Tensor], weights: Tensor) -> Tensor:
    """`Σ_p w_p Z_p`, with one part in memory at a time."""
    terms = zip(parts, weights, strict=True)
    part, weight = next(terms)
    total = torch.mul(part, weight)
    for part, weight in terms:
        total.addcmul_(part, weight)
    return total


def unit_rows(vectors: Tensor) -> Tensor:
    """`z_i / ‖z_i‖₂`. Rows with no direction all get the same one."""
    has_direction = vectors.norm(dim=1, keepdim=True) > _SHORTEST
    return F.normalize(torch.where(has_direction, vectors, 1), dim=1)
