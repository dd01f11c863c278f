"""The multiview contrastive loss of Zhu et al., "Structure-Enhanced Heterogeneous Graph Contrastive Learning"."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


class Negatives(NamedTuple):
    vectors: Tensor
    """`[anchors, M, dimensions]`"""
    present: Tensor
    """`[anchors]`: false where an anchor has no hard node to mix."""


def contrastive_loss(view: Tensor, fused: Tensor, temperature: float, negatives: Negatives | None = None) -> Tensor:
    """Equation 3 for one view, averaged over the anchors and both directions.

    `view` and `fused` are `[anchors, dimensions]`. The other anchors, in both, are an anchor's negatives.
    """
    view, fused = F.normalize(view, dim=-1), F.normalize(fused, dim=-1)
    itself = torch.eye(len(view), dtype=torch.bool, device=view.device)
    between = view @ fused.T / temperature
    losses = []
    for anchors, across in (view, between), (fused, between.T):
        logits = [across, (anchors @ anchors.T / temperature).masked_fill(itself, -torch.inf)]
        if negatives is not None:
            mixed = torch.einsum("ad,amd->am", anchors, F.normalize(negatives.vectors, dim=-1)) / temperature
            logits.append(mixed.masked_fill(~negatives.present[:, None], -torch.inf))
        losses.append(F.cross_entropy(torch.cat(logits, dim=1), torch.arange(len(view), device=view.device)))
    return torch.stack(losses).mean()
