"""The two levels of attention from Wang et al., "Heterogeneous Graph Attention Network" (HAN, arXiv:1903.07293).

Every node has the same number of sampled neighbours, so they come as a `[nodes, count]` table. Training stands on PyG's
message passing. Inference does not, since there it takes several times as long (docs/method.md).
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import softmax

NEGATIVE_SLOPE = 0.2


def glorot(generator: torch.Generator, *shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape), generator=generator))


def edges_of(neighbours: Tensor) -> Tensor:
    """The `edge_index` from each entry of a `[nodes, count]` table to the number of its row."""
    targets = torch.arange(neighbours.numel(), device=neighbours.device) // neighbours.shape[1]
    return torch.stack([neighbours.flatten(), targets])


class AttentionConv(MessagePassing):  # type: ignore[misc]
    """`h_i = ‖_k Σ_j α_ij^k z_j^k`: the message passing of multi-head attention, given its coefficients.

    Shapes: `z` is `[rows, dimensions]`, `neighbours` is `[nodes, count]` and holds rows of `z`, `alpha` is
    `[nodes, count, heads]`, and the result is `[nodes, dimensions]`.
    """

    def __init__(self) -> None:
        super().__init__(aggr="sum", node_dim=0)

    def forward(self, z: Tensor, neighbours: Tensor, alpha: Tensor) -> Tensor:
        by_head = z.view(len(z), alpha.shape[2], -1)
        size = (len(z), len(neighbours))
        h = self.propagate(edges_of(neighbours), size, z=(by_head, None), alpha=alpha.flatten(0, 1))
        return h.flatten(1)

    def message(self, z_j: Tensor, alpha: Tensor) -> Tensor:
        return alpha[..., None] * z_j

    def propagate(self, edge_index: Tensor, size: tuple[int, int], **arguments: Any) -> Tensor:
        # Unless this is overridden, PyG compiles it to a temporary file that it never removes: one for every job.
        h: Tensor = super().propagate(edge_index, size, **arguments)
        return h

    def fused(self, z: Tensor, neighbours: Tensor, alpha: Tensor) -> Tensor:
        """As `forward`, with no message ever in memory, which with many neighbours is several times as fast."""
        nodes, count, heads = alpha.shape
        rows = (neighbours[:, None] * heads + torch.arange(heads, device=z.device)[:, None]).view(-1, count)
        weights = alpha.transpose(1, 2).reshape(-1, count)
        by_head = z.view(len(z) * heads, -1)  # a row for each node and head, which `rows` number
        h = F.embedding_bag(rows, by_head, mode="sum", per_sample_weights=weights)
        return h.view(nodes, -1)


class NodeAttention(nn.Module):
    """GAT (arXiv:1710.10903) within one view, with its heads concatenated. In each head:

        α_ij = softmax_j LeakyReLU(aᵀ [z_i ‖ z_j])
        h_i = ELU(Σ_j α_ij z_j)

    Shapes: `z` is `[rows, dimensions]`, and the result `[nodes, dimensions]`. `neighbours` is `[nodes, count]` and
    holds rows of `z`, with the node itself in its first column.
    """

    def __init__(self, dimensions: int, heads: int, generator: torch.Generator) -> None:
        super().__init__()
        self.heads = heads
        self.att_dst = glorot(generator, heads, dimensions // heads)
        self.att_src = glorot(generator, heads, dimensions // heads)
        self.conv = AttentionConv()

    def forward(self, z: Tensor, neighbours: Tensor) -> Tensor:
        e = self._logits(self.scores(z), neighbours)
        alpha = softmax(e.flatten(0, 1), edges_of(neighbours)[1], num_nodes=len(neighbours))
        return F.elu(self.conv(z, neighbours, alpha.view_as(e)))

    def infer(self, z: Tensor, neighbours: Tensor, scores: tuple[Tensor, Tensor]) -> Tensor:
        """As `forward`, for many neighbours, and for batches that share the `scores` of one `z`."""
        # Along the last dimension, where torch vectorises it.
        alpha = self._logits(scores, neighbours).transpose(1, 2).softmax(-1).transpose(1, 2)
        return F.elu(self.conv.fused(z, neighbours, alpha))

    def scores(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """The two halves of `aᵀ [z_i ‖ z_j]`, each `[rows, heads]`."""
        by_head = z.view(len(z), self.heads, -1)
        return (by_head * self.att_dst).sum(-1), (by_head * self.att_src).sum(-1)

    def _logits(self, scores: tuple[Tensor, Tensor], neighbours: Tensor) -> Tensor:
        # `embedding`, not indexing, whose backward pass is not deterministic on the CPU.
        e = F.embedding(neighbours[:, :1], scores[0]) + F.embedding(neighbours, scores[1])
        return F.leaky_relu(e, NEGATIVE_SLOPE)


class SemanticAttention(nn.Module):
    """`β = softmax_p w_p`, where `w_p = mean_i qᵀ tanh(W h_i^p + b)`: `[views, nodes, dimensions]` to `[views]`."""

    def __init__(self, dimensions: int, generator: torch.Generator) -> None:
        super().__init__()
        self.weight = glorot(generator, dimensions, dimensions)
        self.bias = nn.Parameter(torch.zeros(dimensions))
        self.query = glorot(generator, 1, dimensions)

    def forward(self, views: Tensor) -> Tensor:
        return self.importance(views).softmax(0)

    def importance(self, views: Tensor) -> Tensor:
        """Each `w_p`."""
        importances = []
        for h in views:
            keys = F.linear(h, self.weight, self.bias).tanh()
            importances.append(F.linear(keys, self.query).mean())
            del keys  # before the next are made, since they have a row for each node
        return torch.stack(importances)
