"""The two levels of attention from Wang et al., "Heterogeneous Graph Attention Network" (WWW 2019)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

NEGATIVE_SLOPE = 0.2


def glorot(generator: torch.Generator, *shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape), generator=generator))


class NodeAttention(nn.Module):
    """Equation 1: `h_i = ELU(Σ_j α_ij z_j)`, with `α_ij = softmax_j LeakyReLU(aᵀ [z_i ‖ z_j])` in each head."""

    def __init__(self, dimensions: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        self.heads = heads
        self.own = glorot(generator, heads, dimensions // heads)
        self.other = glorot(generator, heads, dimensions // heads)

    def forward(self, z: Tensor, neighbours: Tensor) -> Tensor:
        """From `z` `[rows, dimensions]` and `neighbours` `[nodes, count]` to `[nodes, dimensions]`.

        `neighbours` holds rows of `z`, and its first column is the node itself.
        """
        return self.aggregate(z, self.scores(z), neighbours)

    def scores(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The two halves of `aᵀ [z_i ‖ z_j]`, each `[rows, heads]`. Batches over one `z` can share them."""
        by_head = z.view(len(z), self.heads, -1)
        return (by_head * self.own).sum(-1), (by_head * self.other).sum(-1)

    def aggregate(self, z: Tensor, scores: tuple[Tensor, Tensor], neighbours: Tensor) -> Tensor:
        (nodes, count), (heads, width) = neighbours.shape, self.own.shape
        # `embedding`, not indexing, whose backward pass is not deterministic on the CPU.
        logits = F.embedding(neighbours[:, :1], scores[0]) + F.embedding(neighbours, scores[1])
        alpha = F.leaky_relu(logits, NEGATIVE_SLOPE).transpose(1, 2).softmax(-1)
        rows = neighbours[:, None] * heads + torch.arange(heads, device=z.device)[:, None]
        summed = F.embedding_bag(
            rows.view(-1, count), z.view(-1, width), mode="sum", per_sample_weights=alpha.reshape(-1, count)
        )
        return F.elu(summed.view(nodes, heads * width))


class SemanticAttention(nn.Module):
    """Equation 2: `β = softmax_p mean_i qᵀ tanh(W h_i^p + b)`."""

    def __init__(self, dimensions: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = glorot(generator, dimensions, dimensions)
        self.bias = nn.Parameter(torch.zeros(dimensions))
        self.query = glorot(generator, 1, dimensions)

    def forward(self, views: Tensor) -> Tensor:
        """From `[views, nodes, dimensions]` to the weights `[views]`."""
        return self.importance(views).softmax(0)

    def importance(self, views: Tensor) -> Tensor:
        return torch.stack(
            [F.linear(F.linear(view, self.weight, self.bias).tanh(), self.query).mean() for view in views]
        )
