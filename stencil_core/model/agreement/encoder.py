"""STENCIL's encoder as a correction to the `fast` preset: untrained, it changes nothing."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stencil_core.model.agreement.neighbourhood import Neighbourhood
from stencil_core.model.attention import NEGATIVE_SLOPE, SemanticAttention
from stencil_core.model.tall import empty_like

_LARGEST_SCORE = 5
_SEMANTIC_REACH = 0.2


class Encoder(nn.Module):
    """Equations 1 and 2 with one `W` for all views, and with LeakyReLU smoothed to `log(eˣ + e^0.2x)`.

    The smoothed form splits into a factor for each end of a path, so attention over all paths takes two propagations.
    """

    def __init__(self, views: int, width: int, dimensions: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        self.heads = heads
        self.correction = nn.Parameter(torch.zeros(width, dimensions))
        self.node_attention = nn.Parameter(torch.zeros(views, 2, heads, dimensions // heads))
        self.semantic_attention = SemanticAttention(dimensions, generator)
        nn.init.zeros_(self.semantic_attention.query)

    def projection(self) -> Tensor:
        return torch.eye(*self.correction.shape, device=self.correction.device) + self.correction

    def weights(self, views: Tensor, prior: Tensor) -> Tensor:
        """β. Attention only tilts the prior: left free, it gives everything to the view that is easiest to predict."""
        tilt = _SEMANTIC_REACH * self.semantic_attention.importance(views).tanh()
        return F.normalize(prior * tilt.exp(), p=1, dim=0)

    def attend_to_walks(self, view: int, own: Tensor, others: Tensor, counted: Tensor) -> Tensor:
        """From `[nodes, dimensions]`, `[nodes, walks, dimensions]` and `[nodes, walks]` to `[nodes, dimensions]`."""
        logits = self._scores(view, 0, own)[:, None] + self._scores(view, 1, others)
        alpha = torch.logaddexp(logits, NEGATIVE_SLOPE * logits).softmax(dim=1) * counted[..., None]
        return (alpha[..., None] * self._by_head(others)).sum(dim=1).flatten(1)

    @torch.no_grad()
    def attend_to_all(self, view: int, z: Tensor, neighbourhood: Neighbourhood) -> Tensor:
        """What `attend_to_walks` tends to, as the walks grow many."""
        own, other = self._scores(view, 0, z), self._scores(view, 1, z)
        total, told, mass = self._by_head(empty_like(z).zero_()), self._by_head(empty_like(z)), torch.zeros_like(own)
        for slope in 1, NEGATIVE_SLOPE:
            here, there = (slope * own).exp_(), (slope * other).exp_()
            torch.mul(there[..., None], self._by_head(z), out=told)
            total.addcmul_(here[..., None], self._by_head(neighbourhood(told.flatten(1))))
            mass.addcmul_(here, neighbourhood.walk @ there)
        return total.div_(mass[..., None].clamp(min=1e-12)).flatten(1)

    def _scores(self, view: int, end: int, z: Tensor) -> Tensor:
        scores: Tensor = z @ torch.block_diag(*self.node_attention[view, end]).T  # type: ignore[no-untyped-call]
        return scores.clamp(-_LARGEST_SCORE, _LARGEST_SCORE)

    def _by_head(self, z: Tensor) -> Tensor:
        return z.view(*z.shape[:-1], self.heads, -1)
