"""The paper's equations, dense and one node at a time. Nothing here comes from the library."""

import numpy as np
import torch
from scipy import linalg


def walk_matrix(*hops):
    """Where a walk ends, if each move follows the weights among the edges from which it can be finished."""
    walk = np.eye(hops[-1].shape[1])
    for hop in reversed(hops):
        usable = hop * (walk.sum(axis=1) > 0)
        totals = usable.sum(axis=1, keepdims=True)
        walk = usable / np.where(totals > 0, totals, 1) @ walk
    return walk


def staying_put(walk):
    return walk + np.diag(walk.sum(axis=1) == 0)


def node_attention(z, own, other, counts):
    """Equation 1, where node `j` is a neighbour of `i` `counts[i, j]` times."""
    heads = []
    for z_head, a in zip(z.chunk(len(own), dim=1), torch.cat([own, other], dim=1), strict=True):
        rows = []
        for z_i, count in zip(z_head, counts, strict=True):
            logits = torch.stack([a @ torch.cat([z_i, z_j]) for z_j in z_head])
            shares = count * torch.where(logits > 0, logits, 0.2 * logits).exp()
            rows.append(shares / shares.sum() @ z_head)
        heads.append(torch.stack(rows))
    summed = torch.cat(heads, dim=1)
    return torch.where(summed > 0, summed, summed.exp() - 1)


def semantic_attention(views, weight, bias, query):
    """Equation 2: β, and the fused vectors."""
    w = torch.stack([sum(query @ torch.tanh(weight @ h + bias) for h in view) / len(view) for view in views])
    beta = w.exp() / w.exp().sum()
    return beta, sum(share * view for share, view in zip(beta, views, strict=True))


def contrastive_loss(view, fused, temperature, mixed=None):
    """Equation 3 in both directions. `mixed[i]` holds the negatives that equation 5 adds for anchor `i`."""

    def e(u, v):
        return torch.exp(u @ v / (u.norm() * v.norm()) / temperature)

    losses = []
    for first, second in (view, fused), (fused, view):
        for i, anchor in enumerate(first):
            positive = e(anchor, second[i])
            others = sum(e(anchor, second[j]) + e(anchor, first[j]) for j in range(len(first)) if j != i)
            hard = 0 if mixed is None else sum(e(anchor, negative) for negative in mixed[i])
            losses.append(-torch.log(positive / (positive + others + hard)))
    return sum(losses) / len(losses)


def page_rank(walk, restart=0.15):
    """Equation 4. Row `i` is personalised to node `i`."""
    return restart * linalg.inv(np.eye(len(walk)) - (1 - restart) * walk)


def laplacian_positions(adjacency, count):
    """Equation 4: the lowest non-trivial eigenvectors of the normalised Laplacian."""
    scale = np.diag(adjacency.sum(axis=1) ** -0.5)
    return linalg.eigh(np.eye(len(adjacency)) - scale @ adjacency @ scale)[1][:, 1 : count + 1]
