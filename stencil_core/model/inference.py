"""Encodes every node, a batch at a time."""

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.graph.views import View
from stencil_core.model.encoder import Encoder
from stencil_core.model.inputs import Inputs
from stencil_core.model.sampling import Walker

_FEWEST_WALKS = 128
_ATTENTION_AT_ONCE = 2**21
_SHORTEST = 1e-6


@torch.no_grad()
def encode_all(encoder: Encoder, inputs: Inputs, views: list[View], walks: int, seed: int) -> Tensor:
    """Each view's vectors: `[views, nodes, dimensions]`."""
    first = encoder.projections[0]
    nodes = torch.arange(len(views[0].linked), device=first.device)
    walks = max(walks, _FEWEST_WALKS)
    encoded = torch.empty(len(views), len(nodes), first.shape[1], device=first.device)
    for number, view in enumerate(views):
        walker, attention = Walker(view, first.device), encoder.attention(number)
        z = inputs @ encoder.projections[number]
        draws = walker.even_draws(seed, walks)
        scores = attention.scores(z)
        for batch in torch.split(nodes, max(1, _ATTENTION_AT_ONCE // (walks * attention.heads))):
            encoded[number, batch] = attention.aggregate(z, scores, walker.neighbours(batch, draws))
    return encoded


def unit_rows(vectors: Tensor) -> Tensor:
    """Rows of length 1. Those with no direction all get the same one."""
    has_direction = vectors.norm(dim=1, keepdim=True) > _SHORTEST
    return F.normalize(torch.where(has_direction, vectors, 1), dim=1)
