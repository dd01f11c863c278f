"""The network: a projection and node attention for each view, and semantic attention over the views."""

from typing import cast

import torch
from torch import nn

from stencil_core.model.attention import NodeAttention, SemanticAttention, glorot


class Encoder(nn.Module):
    def __init__(self, views: int, width: int, dimensions: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        # One start for every W_p, so that the views begin in a common space.
        start = glorot(generator, width, dimensions).detach()
        self.projections = nn.ParameterList(nn.Parameter(start.clone()) for _ in range(views))
        self.node_attention = nn.ModuleList(NodeAttention(dimensions, heads, generator) for _ in range(views))
        self.semantic_attention = SemanticAttention(dimensions, generator)

    def attention(self, view: int) -> NodeAttention:
        return cast(NodeAttention, self.node_attention[view])
