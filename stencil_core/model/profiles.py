"""The method for a node type with no metapath, such as customers that have only their own orders.

No node has a neighbour to learn from, so nothing is trained, whatever the preset. A vector is the node's profile:

    h = [PCA(X_own ‖ X_linked ‖ D) ‖ 1]

`X_own` are its features, `X_linked` the mean features of what it is linked to, by type, and `D` its log degrees. Each
of these blocks has the same variance. Without the constant, a cosine would not tell a little more from much more.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import Step
from stencil_core.graph.metapaths import Hop, Metapath
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.decompositions import principal_axes
from stencil_core.linalg.tensors.group import LEADER, sharing
from stencil_core.linalg.tensors.sampling import sample_rows
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.agreement.cca import components_for
from stencil_core.model.agreement.inputs import Inputs
from stencil_core.model.baselines import Baselines
from stencil_core.model.devices import CPU
from stencil_core.model.formats import ModelKeys, arrays_of, fields_in, tensors_in, values_of
from stencil_core.model.method import Encoding, Fitted, Network
from stencil_core.model.residual.network import blank_nodes, resolve_hops
from stencil_core.propagation.random_walk import degrees_in, hops_of
from stencil_core.tuning import model as tuning


class _Columns(NamedTuple):
    """`[X_own ‖ X_linked ‖ D]`, before the blocks are scaled."""

    values: Tensor
    own_width: int
    is_blank: Tensor | None


class ProfileFitting:
    def __init__(self, graph: Graph, views: list[View], config: Config, device: torch.device, _: tuning.Recipe) -> None:
        self._graph = graph
        self._views = views
        self._config = config
        self._device = device
        self._is_leader = Shard(len(views[0].linked), device).rank == LEADER
        self.warnings: list[str] = []

    def start_from(self, previous: Network) -> bool:
        return True  # the result is the same from any start

    def trainer(self) -> None:
        return None

    @torch.no_grad()
    def finish(self, trained: nn.Module | None, _: Baselines | None = None) -> Fitted | None:
        """The work is too little to divide, so the leader does it all."""
        if not self._is_leader:
            return None
        with sharing(1):
            network = self._fit()
            encoding = network.encode(self._graph, self._views)
        weights = torch.ones(1, device=self._device)
        centre = torch.zeros(self._config.dimensions, device=self._device)  # the maps centre all but the constant
        return Fitted(network, encoding, weights, centre)

    def _fit(self) -> "ProfileNetwork":
        graph, views, config = self._graph, self._views, self._config
        rank = components_for(config.dimensions)
        inputs, x, _ = Inputs.fit(graph, views, rank, config.seed, self._device, of_every_type=True)
        hops = hops_of(graph, views[0].metapath.target_type)
        degrees = _log_degrees(hops, len(x))
        rows = sample_rows(len(x), CPU)
        sample = torch.cat([x.values[rows.to(x.values.device)].cpu(), degrees[rows]], dim=1)
        mean = sample.mean(dim=0)

        block_widths = [transform.output_width for transform in inputs.transforms.values()] + [degrees.shape[1]]
        scales = _balancing_scales(sample - mean, block_widths)
        width = config.dimensions - 1
        if len(scales) > width:
            projection = scales[:, None] * principal_axes((sample - mean) * scales, width)
        else:
            projection = torch.diag(scales)
        projection = F.pad(projection, (0, config.dimensions - projection.shape[1]))
        return ProfileNetwork(inputs, [hop.step for hop in hops], mean, projection).to(self._device)


class ProfileNetwork(Network):
    """It stores nothing of any one node, so a new node is embedded just as a fitted one is."""

    def __init__(self, inputs: Inputs, steps: list[Step], mean: Tensor, projection: Tensor) -> None:
        super().__init__()
        self.inputs = inputs
        self.steps = steps
        """The relations whose degrees are read."""
        self.mean = nn.Parameter(mean, requires_grad=False)
        self.projection = nn.Parameter(projection, requires_grad=False)
        """`[columns, dimensions]`. Its last column is zero, which leaves room for the constant."""

    def forward(self, columns: _Columns) -> Encoding:
        centred = columns.values - self.mean
        own_width = columns.own_width
        own = centred[:, :own_width] @ self.projection[:own_width]
        own[:, -1] = 1
        linked = centred[:, own_width:] @ self.projection[own_width:]
        no_views = own.new_zeros(1, len(own), 0)
        return Encoding(no_views, own, linked, columns.is_blank)

    def prepare(self, graph: Graph, views: list[View]) -> tuple[_Columns]:
        device = self.projection.device
        target_type = views[0].metapath.target_type
        hops = resolve_hops(graph, self.steps)
        x = self.inputs(graph, views, device)
        values = torch.cat([x.values.to(device), _log_degrees(hops, len(x)).to(device)], dim=1)
        own_transform = self.inputs.transforms.get(target_type)
        own_width = own_transform.output_width if own_transform else 0
        is_blank = blank_nodes(graph, target_type, hops, device) if hops else None
        return (_Columns(values, own_width, is_blank),)

    @property
    def reads_features(self) -> bool:
        return bool(self.inputs.transforms)

    @property
    def has_own_part(self) -> bool:
        return True

    def feature_weights(self, node_type: str) -> NDArray[np.float32] | None:
        return self.inputs.column_weights(node_type, self.projection)

    def feature_paths(self, graph: Graph, metapaths: list[Metapath]) -> list[tuple[Hop, ...]]:
        single_hops = [(hop,) for hop in resolve_hops(graph, self.steps)]
        return [*self.inputs.paths(graph, metapaths).values(), *single_hops]

    def erase_values(self, graph: Graph, target_type: str) -> bool:
        return self.inputs.erase_medians(graph)

    def uses_neighbours(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        return np.ones(len(views[0].linked), dtype=bool)  # a node needs no other of its type to be placed

    def state(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = self.inputs.state()
        return header | values_of(self, ModelKeys.PROFILE_HEADER), arrays | arrays_of(self, ModelKeys.PROFILE)

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, config: Config, views: int, device: torch.device) -> Self:
        steps = [Step(*step) for step in fields_in(header, ModelKeys.PROFILE_HEADER)["steps"]]
        return cls(Inputs.restore(header, arrays, device), steps, **tensors_in(arrays, ModelKeys.PROFILE, device))

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """`Module.to` comes through here, and would leave the inputs behind, since they are no module."""
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self.inputs = self.inputs.to(self.projection.device)
        return self


def _log_degrees(hops: list[Hop], node_count: int) -> Tensor:
    degrees = np.array(degrees_in(hops), dtype=np.float32).reshape(-1, node_count)
    return torch.from_numpy(np.log1p(degrees).T)


def _balancing_scales(centred: Tensor, block_widths: list[int]) -> Tensor:
    """For each column, the factor by which all blocks get the same variance, and 1 together. A constant one gets 0."""
    variances = [float(block.square().mean(dim=0).sum()) for block in torch.split(centred, block_widths, dim=1)]
    varying_count = sum(variance > tuning.LEAST_VARIANCE for variance in variances)
    scales = []
    for variance, width in zip(variances, block_widths, strict=True):
        scale = (variance * varying_count) ** -0.5 if variance > tuning.LEAST_VARIANCE else 0.0
        scales += [scale] * width
    return torch.tensor(scales, device=centred.device)
