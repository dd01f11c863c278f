"""The simplest strong vectors, to judge a job against. Neither is trained, or depends on the job's settings."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.config import Config
from stencil_core.graph.graph import Graph
from stencil_core.graph.ordering import in_order_of_ids
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.sampling import sample
from stencil_core.linalg.tensors.scaling import total_variance
from stencil_core.linalg.tensors.shards import Selection
from stencil_core.model.agreement.cca import components_for
from stencil_core.model.agreement.inputs import Inputs
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.residual.diffusion import diffused_at
from stencil_core.propagation.random_walk import RandomWalkOperator, typed_hops_of
from stencil_core.tuning import analysis as tuned
from stencil_core.tuning.model import Recipe

_SEED = 0


@dataclass
class Baselines:
    """Unit vectors of some target nodes, by name.

    `features` are the principal components of the scaled features, if there are any. `propagation`, after SIGN, has
    those of the features, their means over one and two rounds of every relation, the neighbour lists and the degrees.
    """

    rows: NDArray[np.intp]
    dimensions: int = tuned.BASELINE_DIMENSIONS
    vectors: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """A fit may fill them in from its own inputs, which saves making those again. It reads nothing back."""

    def can_use_inputs_of(self, config: Config) -> bool:
        """Whether a fit with these settings makes the very inputs that `of` would, and so may call `fill`."""
        has_same_width = components_for(config.dimensions) == components_for(self.dimensions)
        return has_same_width and config.seed == _SEED

    @torch.no_grad()
    def of(self, graph: Graph, views: list[View]) -> dict[str, NDArray[np.float32]]:
        """The vectors. Unless a fit has filled them in, their inputs are made as a fit with no settings makes them."""
        if self.vectors:
            return self.vectors
        graph, views, order = in_order_of_ids(graph, views)
        _, x, _ = Inputs.fit(graph, views, components_for(self.dimensions), _SEED, CPU)
        walk = RandomWalkOperator(typed_hops_of(graph, views[0].metapath.target_type), CPU)
        recipe = Recipe().for_graph(len(order))
        if not x.values.shape[1]:
            recipe = replace(recipe, spectral_columns=Recipe.spectral_columns)
        spectral = walk.spectral_coordinates(seeded(CPU, _SEED, Use.RESIDUAL), recipe)
        self.fill(x, walk, spectral, torch.from_numpy(order))
        return self.vectors

    def fill(self, x: FeatureStore[Tensor], walk: RandomWalkOperator, spectral: Tensor, order: Tensor) -> None:
        """From the scaled features and the spectral coordinates. `order` has each node's row in those matrices."""
        matrix_rows = order[torch.from_numpy(self.rows).to(x.device)].long()
        rising_rows, sorting = matrix_rows.sort()
        picked = Selection(walk.shard, rising_rows)
        as_given = sorting.argsort()
        blocks = [
            (picked(spectral), tuned.BASELINE_SPECTRAL_WEIGHT),
            (picked(walk.log_degrees), tuned.BASELINE_DEGREES_WEIGHT),
        ]
        if width := x.values.shape[1]:
            z = x.values
            if width > 2 * self.dimensions or not x.is_on_device:
                z = x @ principal_axes(walk.shard.sample(z).to(x.device), 2 * self.dimensions)
            own = (picked(z), 1.0)
            blocks.append(own)
            blocks += [(diffused, 1.0) for diffused in diffused_at(walk, [z], picked, (1, 2), laziness=0)]
            self.vectors["features"] = _reduced([own], self.dimensions)[as_given].cpu().numpy()
        self.vectors["propagation"] = _reduced(blocks, self.dimensions)[as_given].cpu().numpy()


def _reduced(blocks: list[tuple[Tensor, float]], dimensions: int) -> Tensor:
    parts = [(z - z.mean(dim=0)) * weight / max(total_variance(z), 1e-12) ** 0.5 for z, weight in blocks]
    joined = torch.cat(parts, dim=1)
    return F.normalize(joined @ principal_axes(sample(joined), dimensions))
