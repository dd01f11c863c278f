"""STENCIL's encoder as a correction to the `fast` preset: untrained, it changes nothing."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stencil_core.linalg.tensors.memory import empty, empty_like, row_blocks
from stencil_core.model.attention import NEGATIVE_SLOPE, AttentionConv, SemanticAttention
from stencil_core.propagation.metapath import LazyProduct, MetapathOperator
from stencil_core.tuning import model as tuning

# The two ends of a path, each of which has its half of `a_p`.
_NODE = 0
_NEIGHBOUR = 1


class Encoder(nn.Module):
    """HAN's node and semantic attention (arXiv:1903.07293), with one projection `Z = X B (I + Δ)` for all views.

    In each head, with `e_ij = a_pᵀ [z_i ‖ z_j]` and `j` among the ends of the walks from `i` in view `p`:

        α_ij = softmax_j log(exp(e_ij) + exp(0.2 e_ij))
        h_i^p = Σ_{j≠i} α_ij z_j

    That is LeakyReLU made smooth. It splits into a factor for each end of a path, which `attend_to_all` rests on.
    """

    def __init__(self, views: int, width: int, dimensions: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        self.heads = heads
        self.correction = nn.Parameter(torch.zeros(width, dimensions))
        """`Δ`"""
        self.node_attention = nn.Parameter(torch.zeros(views, 2, heads, dimensions // heads))
        """Each `a_p`: the half for `z_i`, then the half for `z_j`."""
        self.conv = AttentionConv()
        self.semantic_attention = SemanticAttention(dimensions, generator)
        nn.init.zeros_(self.semantic_attention.query)

    def projection(self) -> Tensor:
        """`I + Δ`, of `[width, dimensions]`."""
        return torch.eye(*self.correction.shape, device=self.correction.device) + self.correction

    def forward(self, view: int, z_i: Tensor, z: Tensor, neighbours: Tensor, mask: Tensor) -> Tensor:
        """`h^p`, of `[nodes, dimensions]`, for the nodes whose own rows are `z_i`.

        `neighbours` is `[nodes, walks]`, and holds rows of `z`. `mask` is false for a walk that does not count.
        """
        # e_ij = u_i + v_j, of [nodes, walks, heads]
        v = self._scores(view, _NEIGHBOUR, z)
        v_j = v.index_select(0, neighbours.flatten()).view(*neighbours.shape, -1)
        u_i = self._scores(view, _NODE, z_i)
        e = u_i[:, None] + v_j

        # A dense softmax: with PyG's too, a step takes a tenth longer than on plain torch (docs/method.md).
        alpha = torch.logaddexp(e, NEGATIVE_SLOPE * e).softmax(dim=1)
        alpha = torch.where(mask[..., None], alpha, 0)
        h: Tensor = self.conv(z, neighbours, alpha)
        return h

    @torch.no_grad()
    def attend_to_all(self, view: int, z: Tensor, operator: MetapathOperator) -> Tensor:
        """What `forward` tends to as the walks grow many, in two propagations. With `e_ij = u_i + v_j`:

        `h^p = Σ_s exp(s u) ⊙ Â (exp(s v) ⊙ Z) / Σ_s exp(s u) ⊙ P exp(s v)`, over the slopes `s` of 1 and 0.2.
        """
        numerator = empty_like(z).zero_()
        weighted_z = empty_like(z)
        denominator = empty(len(z), self.heads, device=z.device).zero_()
        exp_v = empty(len(z), self.heads, device=z.device)
        blocks = row_blocks(len(z), z.shape[1], z.device)
        for slope in 1, NEGATIVE_SLOPE:
            # What each neighbour sends: exp(s v) ⊙ Z, and exp(s v)
            for rows in blocks:
                torch.exp(slope * self._scores(view, _NEIGHBOUR, z[rows]), out=exp_v[rows])
                torch.mul(self._by_column(exp_v[rows], z), z[rows], out=weighted_z[rows])
            received = operator.lazy(weighted_z)
            received_weights = LazyProduct(operator).of(exp_v)

            # What each node makes of it
            for rows in blocks:
                exp_u = (slope * self._scores(view, _NODE, z[rows])).exp_()
                numerator[rows].addcmul_(self._by_column(exp_u, z), received[rows])
                denominator[rows].addcmul_(exp_u, received_weights[rows])
            del received, received_weights  # before the next are made

        for rows in blocks:
            numerator[rows].div_(self._by_column(denominator[rows].clamp(min=1e-12), z))
        return numerator

    def view_weights(self, views: Tensor, prior: Tensor) -> Tensor:
        """`β_p ∝ prior_p · exp(r · tanh w_p)`, where `w_p` is HAN's importance of a view in `[views, nodes, width]`."""
        importance = self.semantic_attention.importance(views)
        tilt = tuning.SEMANTIC_RANGE * importance.tanh()
        return F.normalize(prior * tilt.exp(), p=1, dim=0)

    def _scores(self, view: int, end: int, z: Tensor) -> Tensor:
        """`[rows, heads]`: `u` at a node's own end of a path, and `v` at its neighbour's."""
        # Each head reads only its own columns of `z`.
        by_head = torch.block_diag(*self.node_attention[view, end])  # type: ignore[no-untyped-call]
        scores: Tensor = z @ by_head.T
        return scores.clamp(-tuning.LARGEST_ATTENTION_SCORE, tuning.LARGEST_ATTENTION_SCORE)

    def _by_column(self, by_head: Tensor, z: Tensor) -> Tensor:
        """Each head's value, repeated for its columns of `z`. By a product, which is faster than broadcasting."""
        columns_per_head = z.shape[1] // self.heads
        repeater = torch.eye(self.heads, device=z.device).repeat_interleave(columns_per_head, dim=1)
        return by_head @ repeater
