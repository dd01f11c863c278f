"""The fitted head of `fast` and `default`."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.errors import GraphError
from stencil_core.graph.graph import Graph
from stencil_core.graph.io.files import pack_ids, unpack_ids
from stencil_core.graph.metapaths import Hop, Metapath
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.memory import empty, product
from stencil_core.model.agreement.inputs import Inputs
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.fitted_ids import FittedIds
from stencil_core.model.formats import ModelKeys, arrays_of, fields_in, tensors_in, values_of
from stencil_core.model.method import Encoding, Network
from stencil_core.propagation.metapath import MetapathOperator


class AgreementNetwork(Network):
    """`own = X W_own` and `h^p = Â_p [H ‖ S] W_p`: the second layer and the PCA, over a stored first layer.

    Nodes are matched by id. A new one has no row of `[H ‖ S]`, so the mean over neighbours is over the fitted ones.
    """

    def __init__(
        self,
        inputs: Inputs,
        seed: int,
        remove_self_loops: bool,
        ids: FittedIds,
        own_map: Tensor,
        hidden: Tensor,
        view_maps: Tensor,
    ) -> None:
        super().__init__()
        self.inputs = inputs
        self.seed = seed
        self.remove_self_loops = remove_self_loops
        self._ids = ids
        self.own_map = nn.Parameter(own_map, requires_grad=False)
        """`W_own`, of `[width of X, dimensions]`."""
        self.hidden = nn.Parameter(hidden, requires_grad=False)
        """`[H ‖ S]`, of `[ids, 2 · dimensions]`: each fitted node's first layer and positional encoding."""
        self.view_maps = nn.Parameter(view_maps, requires_grad=False)
        """Each `W_p`: `[views, 2 · dimensions, dimensions]`."""

    def forward(self, x: FeatureStore[Tensor], rows: Tensor, operators: list[MetapathOperator]) -> Encoding:
        return Encoding(views=self._aggregate_fitted(rows, operators), own=x @ self.own_map)

    def prepare(self, graph: Graph, views: list[View]) -> tuple[FeatureStore[Tensor], Tensor, list[MetapathOperator]]:
        rows = self._require_rows(graph, views)
        return self._x(graph, views), rows, self._operators(views)

    @torch.no_grad()
    def encode(self, graph: Graph, views: list[View]) -> Encoding:
        """As `forward`, but `X` is dropped before the operators are built."""
        rows = self._require_rows(graph, views)
        own = self._x(graph, views) @ self.own_map
        return Encoding(self._aggregate_fitted(rows, self._operators(views)), own)

    def aggregate(self, hidden: Tensor, operators: list[MetapathOperator]) -> Tensor:
        """Each `h^p`: `[views, nodes, dimensions]`."""
        h = empty(len(operators), len(hidden), self.view_maps.shape[2], device=hidden.device)
        for view, operator in enumerate(operators):
            h[view] = operator(product(hidden, self.view_maps[view]))
        return h

    def narrow(self, encoding: Encoding, width: int) -> Encoding:
        """Keep only the leading columns from now on. Gives those of an `encoding` that was made before."""
        self.own_map = nn.Parameter(self.own_map[:, :width].contiguous(), requires_grad=False)
        self.view_maps = nn.Parameter(self.view_maps[..., :width].contiguous(), requires_grad=False)
        return Encoding(encoding.views[..., :width], encoding.own[:, :width])

    @property
    def reads_features(self) -> bool:
        return bool(self.inputs.transforms)

    @property
    def has_own_part(self) -> bool:
        return self.reads_features

    def feature_weights(self, node_type: str) -> NDArray[np.float32] | None:
        return self.inputs.column_weights(node_type, self.own_map)

    def feature_paths(self, graph: Graph, metapaths: list[Metapath]) -> list[tuple[Hop, ...]]:
        self._recover_paths(graph, metapaths)
        return list(self.inputs.paths(graph, metapaths).values())

    @property
    def fitted_ids(self) -> FittedIds:
        return self._ids

    def erase(self, rows: NDArray[np.intp]) -> None:
        self._ids.erase(rows)
        self.hidden.data[rows] = 0

    def erase_values(self, graph: Graph, target_type: str) -> bool:
        return self.inputs.erase_medians(graph)

    def uses_neighbours(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        is_fitted = self.fitted_rows(graph, views[0].metapath.target_type) >= 0
        fitted_mask = is_fitted.astype(np.float64)
        fitted_shares = sum(view.propagate(fitted_mask) for view in views)
        return np.asarray(fitted_shares) > 0

    def state(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = self.inputs.state()
        arrays |= arrays_of(self, ModelKeys.AGREEMENT)
        arrays |= pack_ids(self._ids.ids)
        arrays[ModelKeys.RETIRED] = self._ids.retired
        return header | values_of(self, ModelKeys.AGREEMENT_HEADER), arrays

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, config: Config, views: int, device: torch.device) -> Self:
        stored = fields_in(header, ModelKeys.AGREEMENT_HEADER)
        stored |= tensors_in(arrays, ModelKeys.AGREEMENT, device)
        stored_ids = header.get(ModelKeys.IDS_OF_VERSION_3) or unpack_ids(arrays)
        ids = FittedIds(stored_ids, retired=arrays.get(ModelKeys.RETIRED))
        return cls(Inputs.restore(header, arrays, device), config.seed, ids=ids, **stored)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """`Module.to` comes through here, and would leave the inputs behind, since they are no module."""
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self.inputs = self.inputs.to(self.hidden.device)
        return self

    def _x(self, graph: Graph, views: list[View]) -> FeatureStore[Tensor]:
        self._recover_paths(graph, [view.metapath for view in views])
        return self.inputs(graph, views, self.hidden.device)

    def _recover_paths(self, graph: Graph, metapaths: list[Metapath]) -> None:
        """A model of version 3 stored no feature paths. They can be found in a graph that has all its nodes."""
        if self.inputs.steps is not None:
            return
        is_fitted = self.fitted_rows(graph, metapaths[0].target_type) >= 0
        live_count = len(self._ids.ids) - len(self._ids.retired)
        if live_count > 0 and np.count_nonzero(is_fitted) == live_count:
            self.inputs.recover_paths(graph, metapaths, is_fitted)

    def _aggregate_fitted(self, rows: Tensor, operators: list[MetapathOperator]) -> Tensor:
        """`aggregate`, for nodes that have these `rows` of `[H ‖ S]`. A new one has -1, and passes on nothing."""
        fitted_mask = (rows >= 0).float()[:, None]
        hidden = self.hidden.index_select(0, rows.clamp(min=0)).mul_(fitted_mask)
        h = self.aggregate(hidden, operators)
        del hidden
        if fitted_mask.all():
            return h
        for view, operator in enumerate(operators):
            # The share of a node's walks that end at no new node, over which its mean is to be taken.
            fitted_share = 1 - operator(1 - fitted_mask)
            h[view].div_(fitted_share.clamp(min=1e-3))
        return h

    def _operators(self, views: list[View]) -> list[MetapathOperator]:
        return operators_of(views, self.seed, self.hidden.device, remove_self_loops=self.remove_self_loops)

    def _require_rows(self, graph: Graph, views: list[View]) -> Tensor:
        rows = self.fitted_rows(graph, views[0].metapath.target_type)
        if (rows < 0).all() and len(self._ids.retired) == 0:
            raise GraphError("The graph has none of the nodes that the model was fitted on. Include them, or refit.")
        return torch.from_numpy(rows).to(self.hidden.device)

    def fitted_rows(self, graph: Graph, target_type: str) -> NDArray[np.int64]:
        """Each target node's row among the fitted ones, or -1."""
        return self._ids.rows(graph.nodes[target_type].ids)


def operators_of(
    views: list[View], seed: int, device: torch.device, *, remove_self_loops: bool
) -> list[MetapathOperator]:
    """Each `Â_p`. The same seed gives the same operators, in a fit and whenever its model is used."""
    return [
        MetapathOperator(view, seeded(CPU, seed, Use.PROBES), device, remove_self_loops=remove_self_loops)
        for view in views
    ]
