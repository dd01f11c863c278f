"""Contrastive losses: forms of InfoNCE (arXiv:1807.03748), with `e(u, v) = exp(cos(u, v) / τ)`."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

_MASKED = -1e4


class Negatives(NamedTuple):
    vectors: Tensor
    """`[anchors, M, dimensions]`"""
    present: Tensor
    """`[anchors]`: false where an anchor has no hard node to mix."""


def info_nce(
    anchors: Tensor, targets: Tensor, mask: Tensor, temperature: float, negatives: Negatives | None = None
) -> Tensor:
    """`mean_i −log e(u_i, v_i) / (Σ_j e(u_i, v_j) + Σ_m e(u_i, n_im))`, with `i` and `j` where `mask` is true.

    `anchors` and `targets` are `u` and `v`, each `[anchors, dimensions]`, and `n` are the hard negatives.
    """
    anchors = F.normalize(anchors, dim=1, eps=1e-3) / temperature
    targets = F.normalize(targets, dim=1, eps=1e-3)
    penalties = torch.where(mask, 0.0, _MASKED)
    logits = torch.addmm(penalties, anchors, targets.T)
    if negatives is not None:
        mixed = torch.einsum("ad,amd->am", anchors, F.normalize(negatives.vectors, dim=-1, eps=1e-3))
        logits = torch.cat([logits, mixed.masked_fill(~negatives.present[:, None], _MASKED)], dim=1)
    positives = torch.arange(len(anchors), device=anchors.device)
    losses = F.cross_entropy(logits, positives, reduction="none")
    return torch.where(mask, losses, 0).sum() / mask.count_nonzero().clamp(min=1)


def contrastive_loss(view: Tensor, fused: Tensor, temperature: float, negatives: Negatives | None = None) -> Tensor:
    """STENCIL's multiview loss for one view, averaged over the anchors and both directions.

        L_i = −log e(h_i^p, h_i) / (Σ_j e(h_i^p, h_j) + Σ_{j≠i} e(h_i^p, h_j^p) + Σ_m e(h_i^p, n_im))

    `view` and `fused` are `h^p` and `h`, each `[anchors, dimensions]`, and `n` are the hard negatives.
    """
    view = F.normalize(view, dim=-1)
    fused = F.normalize(fused, dim=-1)
    positives = torch.arange(len(view), device=view.device)
    itself = torch.eye(len(view), dtype=torch.bool, device=view.device)
    between = view @ fused.T / temperature
    losses = []
    for anchors, across in (view, between), (fused, between.T):
        within = (anchors @ anchors.T / temperature).masked_fill(itself, -torch.inf)
        logits = [across, within]
        if negatives is not None:
            mixed = torch.einsum("ad,amd->am", anchors, F.normalize(negatives.vectors, dim=-1)) / temperature
            logits.append(mixed.masked_fill(~negatives.present[:, None], -torch.inf))
        losses.append(F.cross_entropy(torch.cat(logits, dim=1), positives))
    return torch.stack(losses).mean()
