"""HAN's encoder (arXiv:1903.07293): a projection and node attention for each view, and semantic attention over them."""

from typing import cast

import torch
from torch import Tensor, nn

from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.model.attention import NodeAttention, SemanticAttention, glorot


class Encoder(nn.Module):
    """`h^p = GAT_p(X W_p)`, over each node's neighbours in view `p`.

    Shapes: `x` is `[rows, width]`, and the result `[nodes, dimensions]`. `neighbours` is as for `NodeAttention`.
    """

    def __init__(self, views: int, width: int, dimensions: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        # One start for every W_p, so that the views begin in a common space.
        start = glorot(generator, width, dimensions).detach()
        self.projections = nn.ParameterList(nn.Parameter(start.clone()) for _ in range(views))
        self.node_attention = nn.ModuleList(NodeAttention(dimensions, heads, generator) for _ in range(views))
        self.semantic_attention = SemanticAttention(dimensions, generator)

    def forward(self, view: int, x: Tensor | SparseRows, neighbours: Tensor) -> Tensor:
        projection = self.projections[view]
        # A step's sparse rows may repeat a column, which the CSR product does not allow.
        z = x @ projection if isinstance(x, Tensor) else x.bags(projection)
        h: Tensor = self.node_attention[view](z, neighbours)
        return h

    def attention(self, view: int) -> NodeAttention:
        return cast(NodeAttention, self.node_attention[view])
