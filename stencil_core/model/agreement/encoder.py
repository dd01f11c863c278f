"""STENCIL's encoder as a correction to the `fast` preset: untrained, it changes nothing."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stencil_core.linalg.tensors.memory import empty, empty_like, row_blocks
from stencil_core.model.attention import NEGATIVE_SLOPE, AttentionConv, SemanticAttention
from stencil_core.propagation.metapath import LazyProduct, MetapathOperator
from stencil_core.tuning import model as tuning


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
        v = self._scores(view, 1, z).index_select(0, neighbours.flatten()).view(*neighbours.shape, -1)
        e = self._scores(view, 0, z_i)[:, None] + v
        # A dense softmax: with PyG's too, a step takes a tenth longer than on plain torch (docs/method.md).
        alpha = torch.logaddexp(e, NEGATIVE_SLOPE * e).softmax(dim=1) * mask[..., None]
        h: Tensor = self.conv(z, neighbours, alpha)
        return h

    @torch.no_grad()
    def attend_to_all(self, view: int, z: Tensor, operator: MetapathOperator) -> Tensor:
        """What `forward` tends to as the walks grow many, in two propagations. With `e_ij = u_i + v_j`:

        `h^p = Σ_s exp(s u) ⊙ Â (exp(s v) ⊙ Z) / Σ_s exp(s u) ⊙ P exp(s v)`, over the slopes `s` of 1 and 0.2.
        """
        numerator, weighted = empty_like(z).zero_(), empty_like(z)
        denominator, exp_v = (empty(len(z), self.heads, device=z.device).zero_() for _ in range(2))
        blocks = row_blocks(len(z), z.shape[1], z.device)
        for slope in 1, NEGATIVE_SLOPE:
            for rows in blocks:
                torch.exp(slope * self._scores(view, 1, z[rows]), out=exp_v[rows])
                torch.mul(self._by_column(exp_v[rows], z), z[rows], out=weighted[rows])
            moved, totals = operator.lazy(weighted), LazyProduct(operator).of(exp_v)
            for rows in blocks:
                exp_u = (slope * self._scores(view, 0, z[rows])).exp_()
                numerator[rows].addcmul_(self._by_column(exp_u, z), moved[rows])
                denominator[rows].addcmul_(exp_u, totals[rows])
            del moved, totals
        for rows in blocks:
            numerator[rows].div_(self._by_column(denominator[rows].clamp(min=1e-12), z))
        return numerator

    def view_weights(self, views: Tensor, prior: Tensor) -> Tensor:
        """`β_p ∝ prior_p · exp(r · tanh w_p)`, where `w_p` is HAN's importance of a view in `[views, nodes, width]`."""
        tilt = tuning.SEMANTIC_RANGE * self.semantic_attention.importance(views).tanh()
        return F.normalize(prior * tilt.exp(), p=1, dim=0)

    def _scores(self, view: int, end: int, z: Tensor) -> Tensor:
        """`[rows, heads]`: `u` for the end 0, and `v` for the end 1."""
        scores: Tensor = z @ torch.block_diag(*self.node_attention[view, end]).T  # type: ignore[no-untyped-call]
        return scores.clamp(-tuning.LARGEST_ATTENTION_SCORE, tuning.LARGEST_ATTENTION_SCORE)

    def _by_column(self, by_head: Tensor, z: Tensor) -> Tensor:
        """For each of the columns of `z`. By a product, since broadcasting over a few columns is not vectorised."""
        return by_head @ torch.eye(self.heads, device=z.device).repeat_interleave(z.shape[1] // self.heads, dim=1)
