"""The fitted model of `fast` and `default`."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.errors import GraphError, MetapathError
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import Step
from stencil_core.graph.metapaths import Hop, Metapath, resolve_step
from stencil_core.graph.ordering import in_order_of_ids
from stencil_core.graph.views import View
from stencil_core.linalg.sparse import row_lengths
from stencil_core.linalg.tensors.memory import empty, row_blocks
from stencil_core.model.agreement.network import AgreementNetwork
from stencil_core.model.devices import CPU
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.fitted_ids import FittedIds
from stencil_core.model.formats import ModelKeys, arrays_of, fields_in, tensors_in, values_of
from stencil_core.model.method import Encoding, Network, fuse
from stencil_core.model.residual.ranks import with_normal_scores
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.propagation.random_walk import RandomWalkOperator, degrees_in

_SHORTEST = 1e-4


class Maps(NamedTuple):
    """With `k` columns in the head, and `r` in the residual."""

    view_weights: Tensor
    """`β`"""
    view_means: Tensor
    """`[views, k]`"""
    own_mean: Tensor
    """`[k]`"""
    quantiles: Tensor
    """Of a narrow `X`, which is then joined by its normal scores."""
    features: Tensor
    """`W_x`, of `[width of X, r]`."""
    unlinked_features: Tensor
    """Likewise, added for a new node with no fitted neighbour: what its features would have diffused to."""
    degrees: Tensor
    """`W_d`, of `[degree columns, r]`."""
    messages: Tensor
    """`M`, of `[fitted nodes, r]`."""
    head: Tensor
    """`B`, of `[k, r]`: what the head explains."""
    shift: Tensor
    """`[r]`"""
    weight: Tensor
    """`w`"""


class ResidualNetwork(Network):
    """`[u ‖ w v]`, where `u` is the head's vector and `v ∝ X W_x + D W_d + Q M − u B`, each of unit length.

    `D` are the log degrees and `Q` is the walk over all relations. As in the head, nodes are matched by id.
    """

    def __init__(self, head: AgreementNetwork, steps: list[Step], maps: Maps) -> None:
        super().__init__()
        self.head, self.steps = head, steps
        self.maps = nn.ParameterDict(
            {key: nn.Parameter(one, requires_grad=False) for key, one in maps._asdict().items()}
        )

    def forward(
        self,
        x: FeatureStore[Tensor],
        fitted_rows: Tensor,
        operators: list[MetapathOperator],
        relations: RandomWalkOperator,
        is_blank: Tensor,
        order: Tensor,
    ) -> Encoding:
        is_fitted = (fitted_rows >= 0).float()[:, None]
        own = self.of_features(x, None if is_fitted.all() else relations(is_fitted) == 0)
        messages = self.maps["messages"][fitted_rows.clamp(min=0)] * is_fitted
        whole = self.with_residual(self.head(x, fitted_rows, operators), own, messages, relations, places_of(order))
        return whole._replace(is_blank=is_blank[order])

    def prepare(self, graph: Graph, views: list[View]) -> tuple[Any, ...]:
        graph, views, order = in_order_of_ids(graph, views)
        x, fitted_rows, operators = self.head.prepare(graph, views)
        relations = RandomWalkOperator(self._hops(graph), x.device, (fitted_rows >= 0).cpu().numpy())
        is_blank = blank_nodes(graph, views[0].metapath.target_type, relations.hops, x.device)
        return x, fitted_rows, operators, relations, is_blank, torch.from_numpy(order).to(x.device)

    def of_features(self, x: FeatureStore[Tensor], lacks_neighbours: Tensor | None = None) -> Tensor:
        """`X W_x`"""
        own: Tensor = (x := with_normal_scores(x, self.maps["quantiles"])) @ self.maps["features"]
        return own if lacks_neighbours is None else own + (x @ self.maps["unlinked_features"]) * lacks_neighbours

    def with_residual(
        self,
        head: Encoding,
        of_features: Tensor,
        messages: Tensor,
        relations: RandomWalkOperator,
        places: Tensor | None,
    ) -> Encoding:
        """All arguments are in the order of ids, and each row goes to its place."""
        maps, count, device = self.maps, len(messages), messages.device
        diffused = relations.rows_of_product(messages)
        k, r = maps["head"].shape
        whole = Encoding(
            empty(*head.views.shape, device=device),
            empty(count, k + r, device=device),
            rest := empty(count, k + r, device=device),
        )
        # A gradient would pass through every block's whole matrix.
        for rows in [slice(0, count)] if torch.is_grad_enabled() else row_blocks(count, k + r, device):
            views, head_own = head.views[:, rows] - maps["view_means"][:, None], head.own[rows] - maps["own_mean"]
            raw = fuse(views, maps["view_weights"]) + head_own
            head_scale = 1 / raw.norm(dim=1, keepdim=True).clamp(min=_SHORTEST)
            own = of_features[rows]
            others = diffused(rows) + relations.log_degrees[rows] @ maps["degrees"]
            others = others - (raw * head_scale) @ maps["head"] - maps["shift"]
            scale = maps["weight"] / (own + others).norm(dim=1, keepdim=True).clamp(min=_SHORTEST)
            at = rows if places is None else places[rows]
            whole.views[:, at] = views * head_scale
            whole.own[at] = torch.cat([head_own * head_scale, own * scale], dim=1)
            rest[at] = F.pad(others * scale, (k, 0))
        return whole

    def unfreeze(self) -> None:
        self.requires_grad_()
        for name in "quantiles", "unlinked_features":
            self.maps[name].requires_grad_(False)

    @property
    def reads_features(self) -> bool:
        return self.head.reads_features

    @property
    def has_own_part(self) -> bool:
        return self.head.has_own_part

    def feature_weights(self, node_type: str) -> NDArray[np.float32] | None:
        if not self.reads_features:
            return None
        of_values_and_scores = self.maps["features"].split(len(self.head.own_map))
        own_map = torch.cat([self.head.own_map, sum(of_values_and_scores) * self.maps["weight"]], dim=1)
        return self.head.inputs.column_weights(node_type, own_map)

    def feature_paths(self, graph: Graph, metapaths: list[Metapath]) -> list[tuple[Hop, ...]]:
        walks = [(hop,) if hop.direction == "both" else (hop, hop.reverse) for hop in self._hops(graph)]
        return [*self.head.feature_paths(graph, metapaths), *walks]

    @property
    def fitted_ids(self) -> FittedIds:
        return self.head.fitted_ids

    def erase(self, rows: NDArray[np.intp]) -> None:
        self.head.erase(rows)
        self.maps["messages"].data[rows] = 0

    def uses_neighbours(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        is_fitted = self.head.fitted_rows(graph, views[0].metapath.target_type) >= 0
        is_linked = RandomWalkOperator(self._hops(graph), CPU, is_fitted).is_linked
        return np.asarray(self.head.uses_neighbours(graph, views) | is_linked)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = self.head.state()
        maps = Maps(**self.maps)
        return header | values_of(self, ModelKeys.RESIDUAL_HEADER), arrays | arrays_of(maps, ModelKeys.RESIDUAL)

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, config: Config, views: int, device: torch.device) -> Self:
        steps = [Step(*step) for step in fields_in(header, ModelKeys.RESIDUAL_HEADER)["steps"]]
        head = AgreementNetwork.restore(header, arrays, config, views, device)
        return cls(head, steps, Maps(**tensors_in(arrays, ModelKeys.RESIDUAL, device)))

    def _hops(self, graph: Graph) -> list[Hop]:
        try:
            return [resolve_step(graph, step) for step in self.steps]
        except MetapathError as error:
            raise GraphError(f"The model reads every relation that its target type was fitted with. {error}") from None


def places_of(order: Tensor) -> Tensor | None:
    """For each node in the order of ids, its row as it was given; or None, if that is the same."""
    if bool((order.diff() > 0).all()):
        return None
    rows = torch.arange(len(order), device=order.device)
    return torch.empty_like(rows).index_put_((order,), rows)


def blank_nodes(graph: Graph, target_type: str, hops: list[Hop], device: torch.device) -> Tensor:
    """Those with no edge and no feature other than 0."""
    is_blank, features = np.asarray(sum(degrees_in(hops))) == 0, graph.nodes[target_type].features
    if features is not None:
        unlinked = features[np.flatnonzero(is_blank)]
        is_blank[is_blank] = ~unlinked.any(axis=1) if isinstance(unlinked, np.ndarray) else row_lengths(unlinked) == 0
    return torch.as_tensor(is_blank, device=device)
