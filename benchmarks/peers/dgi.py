"""Veličković et al., "Deep Graph Infomax" (ICLR 2019)."""

import time

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch_geometric.nn import DeepGraphInfomax, GCNConv
from torch_geometric.utils import to_undirected

from benchmarks.datasets import Dataset
from benchmarks.peers.base import DIMENSIONS, Budget, Vectors, centred_unit, svd, tfidf, until
from stencil_core.graph.views import View

_WALKS = 5


class _Encoder(nn.Module):
    def __init__(self, columns: int) -> None:
        super().__init__()
        self.convolution = GCNConv(columns, DIMENSIONS, cached=True)
        self.activation = nn.PReLU(DIMENSIONS)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        hidden: Tensor = self.activation(self.convolution(x, edge_index))
        return hidden


def embed(dataset: Dataset, seed: int, budget: Budget) -> Vectors:
    """PyG's model with one GCN layer, on TF-IDF features, or on one-hot ids if there are none.

    Each metapath gets its own model and an equal share of the cap, and SVD joins their vectors: on one merged graph,
    a coarse metapath swamps the rest. A metapath's full graph can have millions of edges, which would allow only a
    few steps, so each node is joined to the ends of five random walks, drawn once.
    """
    start = time.process_time()
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    features, views = dataset.targets.features, dataset.views()
    x = torch.eye(len(dataset.targets)) if features is None else torch.from_numpy(tfidf(features).toarray())
    parts = []
    for number, view in enumerate(views, start=1):
        edge_index = to_undirected(torch.from_numpy(_walk(view, rng)), num_nodes=len(x))
        parts.append(_train(x, edge_index, deadline=start + budget.cap * number / len(views)))
    return centred_unit(svd(np.hstack(parts), DIMENSIONS, seed))


def _train(x: Tensor, edge_index: Tensor, deadline: float) -> Vectors:
    model = DeepGraphInfomax(
        DIMENSIONS,
        _Encoder(x.shape[1]),
        summary=lambda z, *_: z.mean(dim=0).sigmoid(),
        corruption=lambda x, edge_index: (x[torch.randperm(len(x))], edge_index),
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.001)
    for _ in until(deadline):
        optimizer.zero_grad()
        model.loss(*model(x, edge_index)).backward()
        optimizer.step()
    return centred_unit(model.encoder(x, edge_index).detach().numpy())


def _walk(view: View, rng: np.random.Generator) -> NDArray[np.int64]:
    """`[2, walks]`: where each walk starts and ends. Moves are uniform, since the public graphs have no weights."""
    starts = np.repeat(np.flatnonzero(view.linked), _WALKS)
    ends: NDArray[np.integer] = starts
    for transition in view.transitions:
        ends = transition.indices[rng.integers(transition.indptr[ends], transition.indptr[ends + 1])]
    return np.array([starts, ends], dtype=np.int64)
