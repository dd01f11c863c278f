"""Starts training near an earlier model, which needs nodes in common but no feature columns."""

import torch
from torch import Tensor

from stencil_core.analysis.alignment import rotation_onto
from stencil_core.tuning import model as tuning


def ridge_correction(x: Tensor, earlier: Tensor) -> Tensor:
    """`Δ = argmin ‖X (I + Δ) − H R‖² + λ n ‖Δ‖²`, of `[width, dimensions]`: a ridge regression over `n` shared nodes.

    `X` is `[n, width]`, and `H` is the earlier model's first layer, `[n, dimensions]`. The rotation `R` is from
    orthogonal Procrustes, and brings `H` nearest to the untrained projection.
    """
    untrained = x[:, : earlier.shape[1]]
    rotation = torch.from_numpy(rotation_onto(earlier.numpy(), untrained.numpy()))
    target = earlier @ rotation
    ridge = tuning.WARM_START_RIDGE * len(x) * torch.eye(x.shape[1])
    correction: Tensor = torch.linalg.solve(x.T @ x + ridge, x.T @ (target - untrained))
    return correction
