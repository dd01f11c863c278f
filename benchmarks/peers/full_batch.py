"""The `paper` preset's model, written the usual way: `GATConv` over each metapath's adjacency, and an all-pairs loss.

Inputs, width, heads, loss, temperature, dropout and optimiser are the preset's. It mixes no hard negatives, which only
saves it time, and keeps no moving average of the weights, since it has no sampling noise to even out.
"""

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor, nn
from torch_geometric.nn import GATConv

from benchmarks.datasets import Dataset
from benchmarks.peers.base import Vectors, centred_unit
from stencil_core import Config
from stencil_core.graph.features import dense
from stencil_core.graph.relations import Matrix
from stencil_core.graph.views import View
from stencil_core.model.paper.inputs import Scaling

FEATURE_DROPOUT = 0.7
WEIGHT_DECAY = 0.3


class FullBatch:
    """Creating it builds the views."""

    def __init__(self, dataset: Dataset, seed: int = 0) -> None:
        torch.manual_seed(seed)
        self._config = config = Config.create(preset="paper")
        self._x = _inputs(dataset)
        self.edge_indices = [edge_index(view) for view in dataset.views()]
        self._encoder = _Encoder(len(self.edge_indices), self._x.shape[1], config)
        self._optimizer = torch.optim.AdamW(self._encoder.parameters(), config.learning_rate, weight_decay=WEIGHT_DECAY)

    def step(self) -> float:
        views, fused = self._encoder.train()(self._x, self.edge_indices)
        loss = torch.stack([contrastive_loss(view, fused, self._config.temperature) for view in views]).mean()
        self._optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self._optimizer.step()
        return loss.item()

    @torch.no_grad()
    def embed(self) -> Vectors:
        _, fused = self._encoder.eval()(self._x, self.edge_indices)
        return centred_unit(fused.numpy())


class _Encoder(nn.Module):
    def __init__(self, views: int, width: int, config: Config) -> None:
        super().__init__()
        size, heads = config.dimensions, config.heads
        layers = [GATConv(width, size // heads, heads, add_self_loops=False, bias=False) for _ in range(views)]
        for layer in layers[1:]:  # one start for every W_p, as in the preset
            layer.lin.load_state_dict(layers[0].lin.state_dict())
        self.layers = nn.ModuleList(layers)
        self.importance = nn.Sequential(nn.Linear(size, size), nn.Tanh(), nn.Linear(size, 1, bias=False))

    def forward(self, x: Tensor, edge_indices: list[Tensor]) -> tuple[Tensor, Tensor]:
        """`[views, nodes, dimensions]`, and their weighted sum."""
        pairs = zip(self.layers, edge_indices, strict=True)
        views = torch.stack([F.elu(gat(F.dropout(x, FEATURE_DROPOUT, self.training), edges)) for gat, edges in pairs])
        weights = self.importance(views).mean(dim=1, keepdim=True).softmax(dim=0)
        return views, (weights * views).sum(dim=0)


def contrastive_loss(view: Tensor, fused: Tensor, temperature: float) -> Tensor:
    """Equation 3 over all nodes, in both directions."""
    view, fused = F.normalize(view), F.normalize(fused)
    between = (view / temperature @ fused.T).exp()
    losses = []
    for anchors, across in (view, between.sum(dim=1)), (fused, between.sum(dim=0)):
        within = (anchors / temperature @ anchors.T).exp()
        losses.append(-(between.diagonal() / (across + within.sum(dim=1) - within.diagonal())).log())
    return torch.stack(losses).mean()


def edge_index(view: View) -> Tensor:
    """`[2, pairs]`: each neighbour, and the node that reaches it. A node is its own neighbour."""
    nodes, neighbours = (_product(view.transitions) + sparse.eye_array(len(view.linked))).nonzero()
    return torch.from_numpy(np.array([neighbours, nodes], dtype=np.int64))


def _product(matrices: list[Matrix]) -> Matrix:
    """By halves: from left to right, the partial products of a long metapath are far larger than the result."""
    middle = len(matrices) // 2
    return _product(matrices[:middle]) @ _product(matrices[middle:]) if middle else matrices[0]


def _inputs(dataset: Dataset) -> Tensor:
    features = dataset.targets.features
    if features is None:
        raise ValueError("The full-batch peer needs features on the target type.")
    scaling = Scaling.fit(features)
    shift = 0 if scaling.shift is None else scaling.shift
    return torch.as_tensor((dense(features) - shift) * scaling.scale, dtype=torch.float32)
