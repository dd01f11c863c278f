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
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.agreement.network import AgreementNetwork
from stencil_core.model.devices import CPU
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.fitted_ids import FittedIds
from stencil_core.model.formats import ModelKeys, arrays_of, fields_in, tensors_in, values_of
from stencil_core.model.method import Encoding, Network, fuse
from stencil_core.model.residual.ranks import with_normal_scores
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.propagation.random_walk import RandomWalkOperator, degrees_in

SHORTEST = 1e-4
"""A shorter row is only rounding error, and is not blown up to unit length."""


class Maps(NamedTuple):
    """What `ResidualNetwork` has learned, with `k` columns in the head and `r` in the residual."""

    view_weights: Tensor
    """`β`"""
    view_means: Tensor
    """`[views, k]`: the mean of each view's part of the head."""
    own_mean: Tensor
    """`[k]`: the mean of the head's part from a node's own features."""
    quantiles: Tensor
    """Of a narrow `X`, which is then joined by its normal scores."""
    features: Tensor
    """`W_x`, of `[width of X, r]`."""
    unlinked_features: Tensor
    """Likewise, added for a new node with no fitted neighbour: what its features would have diffused to."""
    degrees: Tensor
    """`W_d`, of `[degree columns, r]`."""
    messages: Tensor
    """`M`, of `[fitted nodes, r]`: what each node passes to those that reach it."""
    head: Tensor
    """`B`, of `[k, r]`: what the head explains."""
    shift: Tensor
    """`[r]`: what centres the residual."""
    weight: Tensor
    """`w`: the residual's length, beside 1 for the head."""


class ResidualNetwork(Network):
    """`[u ‖ w v]`, where `u` is the head's vector and `v ∝ X W_x + D W_d + Q M − u B`, each of unit length.

    `D` are the log degrees and `Q` is the walk over all relations. As in the head, nodes are matched by id.
    """

    def __init__(self, head: AgreementNetwork, steps: list[Step], maps: Maps) -> None:
        super().__init__()
        self.head = head
        self.steps = steps
        """The relations that `Q` walks."""
        self.maps = nn.ParameterDict(
            {name: nn.Parameter(value, requires_grad=False) for name, value in maps._asdict().items()}
        )

    def forward(
        self,
        x: FeatureStore[Tensor],
        fitted_rows: Tensor,
        operators: list[MetapathOperator],
        walk: RandomWalkOperator,
        is_blank: Tensor,
        sorted_rows: Tensor,
    ) -> Encoding:
        """The arguments are from `prepare`, and in the order of ids. The result is in the order of the graph."""
        fitted_mask = (fitted_rows >= 0).float()[:, None]
        lacks_neighbours = None
        if not fitted_mask.all():
            lacks_neighbours = walk(fitted_mask) == 0
        feature_term = self.feature_term(x, lacks_neighbours)
        messages = self.maps["messages"][fitted_rows.clamp(min=0)] * fitted_mask  # a new node passes on nothing
        head = self.head(x, fitted_rows, operators)
        encoding = self.with_residual(head, feature_term, messages, walk, given_rows_of(sorted_rows))
        return encoding._replace(is_blank=is_blank[sorted_rows])

    def prepare(self, graph: Graph, views: list[View]) -> tuple[Any, ...]:
        graph, views, sorted_rows = in_order_of_ids(graph, views)
        x, fitted_rows, operators = self.head.prepare(graph, views)
        is_fitted = (fitted_rows >= 0).cpu().numpy()
        walk = RandomWalkOperator(resolve_hops(graph, self.steps), x.device, is_fitted)
        is_blank = blank_nodes(graph, views[0].metapath.target_type, walk.hops, x.device)
        return x, fitted_rows, operators, walk, is_blank, torch.from_numpy(sorted_rows).to(x.device)

    def feature_term(self, x: FeatureStore[Tensor], lacks_neighbours: Tensor | None = None) -> Tensor:
        """`X W_x`. A node that `lacks_neighbours` has its own features stand in for theirs."""
        x = with_normal_scores(x, self.maps["quantiles"])
        term: Tensor = x @ self.maps["features"]
        if lacks_neighbours is None:
            return term
        return term + torch.where(lacks_neighbours, x @ self.maps["unlinked_features"], 0)

    def with_residual(
        self,
        head: Encoding,
        feature_term: Tensor,
        messages: Tensor,
        walk: RandomWalkOperator,
        given_rows: Tensor | None,
    ) -> Encoding:
        """`[u ‖ w v]`, in parts. The arguments are in the order of ids, and each row goes to its `given_rows`."""
        maps = self.maps
        node_count = len(messages)
        device = messages.device
        head_width, residual_width = maps["head"].shape
        dimensions = head_width + residual_width

        diffused_rows = walk.rows_of_product(messages)
        view_parts = empty(*head.views.shape, device=device)
        own_part = empty(node_count, dimensions, device=device)
        relations_part = empty(node_count, dimensions, device=device)
        blocks = row_blocks(node_count, dimensions, device)
        if torch.is_grad_enabled():  # a gradient would pass through the whole matrix once for every block
            blocks = [slice(0, node_count)]

        for rows in blocks:
            # u = head_scale · (Σ_p β_p h^p + own), centred
            head_views = head.views[:, rows] - maps["view_means"][:, None]
            head_own = head.own[rows] - maps["own_mean"]
            head_sum = fuse(head_views, maps["view_weights"]) + head_own
            head_scale = 1 / _lengths(head_sum)

            # w v = residual_scale · (X W_x + Q M + D W_d − u B − shift)
            from_features = feature_term[rows]
            from_relations = diffused_rows(rows) + walk.log_degrees[rows] @ maps["degrees"]
            from_relations = from_relations - (head_sum * head_scale) @ maps["head"] - maps["shift"]
            residual_scale = maps["weight"] / _lengths(from_features + from_relations)

            out_rows = rows if given_rows is None else given_rows[rows]
            view_parts[:, out_rows] = head_views * head_scale
            own_part[out_rows] = torch.cat([head_own * head_scale, from_features * residual_scale], dim=1)
            relations_part[out_rows] = F.pad(from_relations * residual_scale, (head_width, 0))
        return Encoding(view_parts, own_part, relations_part)

    def collect(self, shard: Shard) -> None:
        """After a shared fit, bring to the leader what each worker has stored for its own nodes."""
        for stored in self.head.hidden, self.maps["messages"]:
            stored.data = shard.collect(stored.data)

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
        # `W_x` has rows for the columns of `X`, and then as many for any normal scores of them.
        residual_map = sum(self.maps["features"].split(len(self.head.own_map)))
        own_map = torch.cat([self.head.own_map, residual_map * self.maps["weight"]], dim=1)
        return self.head.inputs.column_weights(node_type, own_map)

    def feature_paths(self, graph: Graph, metapaths: list[Metapath]) -> list[tuple[Hop, ...]]:
        paths = self.head.feature_paths(graph, metapaths)
        for hop in resolve_hops(graph, self.steps):
            is_within_type = hop.direction == "both"
            paths.append((hop,) if is_within_type else (hop, hop.reverse))
        return paths

    @property
    def fitted_ids(self) -> FittedIds:
        return self.head.fitted_ids

    def erase(self, rows: NDArray[np.intp]) -> None:
        self.head.erase(rows)
        self.maps["messages"].data[rows] = 0

    def erase_values(self, graph: Graph, target_type: str) -> bool:
        has_changed = self.head.erase_values(graph, target_type)
        fitted = self.maps["quantiles"].data
        if not len(fitted) or not self.head.inputs.transforms:
            return has_changed
        self.maps["quantiles"].data = self.head.inputs.quantiles_within(fitted, graph, target_type)
        return has_changed or not torch.equal(self.maps["quantiles"].data, fitted)

    def uses_neighbours(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        is_fitted = self.head.fitted_rows(graph, views[0].metapath.target_type) >= 0
        is_linked = RandomWalkOperator(resolve_hops(graph, self.steps), CPU, is_fitted).is_linked
        return np.asarray(self.head.uses_neighbours(graph, views) | is_linked)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = self.head.state()
        header |= values_of(self, ModelKeys.RESIDUAL_HEADER)
        arrays |= arrays_of(Maps(**self.maps), ModelKeys.RESIDUAL)
        return header, arrays

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, config: Config, views: int, device: torch.device) -> Self:
        steps = [Step(*step) for step in fields_in(header, ModelKeys.RESIDUAL_HEADER)["steps"]]
        head = AgreementNetwork.restore(header, arrays, config, views, device)
        return cls(head, steps, Maps(**tensors_in(arrays, ModelKeys.RESIDUAL, device)))


def resolve_hops(graph: Graph, steps: list[Step]) -> list[Hop]:
    try:
        return [resolve_step(graph, step) for step in steps]
    except MetapathError as error:
        raise GraphError(f"The model reads every relation that its target type was fitted with. {error}") from None


def _lengths(vectors: Tensor) -> Tensor:
    lengths: Tensor = vectors.norm(dim=1, keepdim=True)
    return lengths.clamp(min=SHORTEST)


def given_rows_of(sorted_rows: Tensor) -> Tensor | None:
    """The inverse permutation: for each node in the order of ids, its row as given. None if that is the same."""
    if bool((sorted_rows.diff() > 0).all()):
        return None
    rows = torch.arange(len(sorted_rows), device=sorted_rows.device)
    return torch.empty_like(rows).index_put_((sorted_rows,), rows)


def blank_nodes(graph: Graph, target_type: str, hops: list[Hop], device: torch.device) -> Tensor:
    """Whether each node has no edge, and no feature other than 0."""
    is_blank = np.asarray(sum(degrees_in(hops))) == 0
    features = graph.nodes[target_type].features
    if features is not None:
        unlinked = np.flatnonzero(is_blank)
        their_features = features[unlinked]
        if isinstance(their_features, np.ndarray):
            is_blank[unlinked] = ~their_features.any(axis=1)
        else:
            is_blank[unlinked] = row_lengths(their_features) == 0
    return torch.as_tensor(is_blank, device=device)
