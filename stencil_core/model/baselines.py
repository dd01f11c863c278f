"""The simplest strong vectors, which a job is judged against. Neither is trained."""

from dataclasses import dataclass, field

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.sampling import sample
from stencil_core.linalg.tensors.scaling import total_variance
from stencil_core.linalg.tensors.shards import Selection
from stencil_core.model.agreement.inputs import Inputs
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.residual.diffusion import diffused_at
from stencil_core.propagation.random_walk import RandomWalkOperator, hops_of
from stencil_core.tuning import analysis as tuned
from stencil_core.tuning.model import Recipe


@dataclass
class Baselines:
    """Unit vectors of some target nodes, by name.

    `features` are the principal components of the scaled features, if there are any. `propagation`, after SIGN, has
    those of the features, their means over one and two rounds of every relation, the neighbour lists and the degrees.
    """

    rows: NDArray[np.intp]
    dimensions: int
    vectors: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """A fit may fill them in from its own inputs, which saves making those again. It reads nothing back."""

    @torch.no_grad()
    def of(self, graph: Graph, views: list[View]) -> dict[str, NDArray[np.float32]]:
        if not self.vectors:
            relations = RandomWalkOperator(hops_of(graph, views[0].metapath.target_type), CPU)
            _, x, _ = Inputs.fit(graph, views, 2 * self.dimensions, 0, CPU)
            self.fill(x, relations, relations.spectral_coordinates(seeded(CPU, 0, Use.RESIDUAL), Recipe()))
        return self.vectors

    def fill(
        self, x: FeatureStore[Tensor], relations: RandomWalkOperator, spectral: Tensor, order: Tensor | None = None
    ) -> None:
        """`order` has each node's row in the matrices, if that is not its own."""
        shard, rows = relations.shard, torch.from_numpy(self.rows).to(x.device)
        rising, places = (rows if order is None else order[rows].long()).sort()
        picked, as_given = Selection(shard, rising), places.argsort()
        blocks = [
            (picked(spectral), tuned.BASELINE_SPECTRAL_WEIGHT),
            (picked(relations.log_degrees), tuned.BASELINE_DEGREES_WEIGHT),
        ]
        if width := x.values.shape[1]:
            z = x.values
            if width > 2 * self.dimensions or not x.is_on_device:
                z = x @ principal_axes(shard.sample(z).to(x.device), 2 * self.dimensions)
            blocks += [(one, 1.0) for one in (picked(z), *diffused_at(relations, [z], picked, (1, 2), laziness=0))]
            self.vectors["features"] = _reduced([(picked(z), 1.0)], self.dimensions)[as_given].cpu().numpy()
        self.vectors["propagation"] = _reduced(blocks, self.dimensions)[as_given].cpu().numpy()


def _reduced(blocks: list[tuple[Tensor, float]], dimensions: int) -> Tensor:
    parts = [(z - z.mean(dim=0)) * weight / max(total_variance(z), 1e-12) ** 0.5 for z, weight in blocks]
    joined = torch.cat(parts, dim=1)
    return F.normalize(joined @ principal_axes(sample(joined), dimensions))
