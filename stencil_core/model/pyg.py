"""A fitted model as a module for PyTorch Geometric."""

import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from torch import Tensor, nn

from stencil_core.errors import GraphError
from stencil_core.graph.graph import Graph
from stencil_core.graph.io.pyg.attributes import IDS
from stencil_core.graph.metapaths import resolve_metapaths
from stencil_core.graph.views import build_views
from stencil_core.model.stencil import Stencil

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData


class StencilEncoder(nn.Module):
    """From a `HeteroData` or a `Data` to `[target nodes, out_channels]`: `model.embed(data)`, with gradients.

        encoder = StencilEncoder(Stencil(["PAP"]).fit(data))
        logits = torch.nn.Linear(encoder.out_channels, classes)(encoder(data))

    Args:
        model: A fitted model. Its weights are copied, so fine-tuning leaves it as it was.
        cached: Whether to build the views and inputs only once, for as long as the same `data` object is passed. Later
            changes to that object are then not seen.
    """

    def __init__(self, model: Stencil, *, cached: bool = False) -> None:
        super().__init__()
        self.metapaths = model.used_metapaths
        self.out_channels = model.config.dimensions
        self.cached = cached
        self.network = copy.deepcopy(model.network)
        self.readout = copy.deepcopy(model.readout)
        self.network.unfreeze()
        self.readout.requires_grad_()
        self._cache: tuple[object, object, tuple[Any, ...]] | None = None

    def forward(self, data: "HeteroData | Data") -> Tensor:
        vectors: Tensor = self.readout(self.network(*self._prepared(data)))
        return vectors

    def _prepared(self, data: "HeteroData | Data") -> tuple[Any, ...]:
        device = self.readout.centre.device
        if self._cache is not None:
            cached_data, cached_device, cached_arguments = self._cache
            if cached_data is data and cached_device == device:
                return cached_arguments
        graph = _read(data)
        views = build_views(resolve_metapaths(graph, self.metapaths))
        prepared = self.network.prepare(graph, views)
        self._cache = (data, device, prepared) if self.cached else None
        return prepared


def _read(data: "HeteroData | Data") -> Graph:
    """The graph. In a subgraph, `n_id` tells which nodes of the whole these are."""
    graph = Graph.from_pyg(data)
    stores = dict(data.node_items()) if hasattr(data, "node_items") else dict.fromkeys(graph.nodes, data)
    nodes = dict(graph.nodes)
    for kind, store in stores.items():
        if "x" in store and getattr(store["x"], "requires_grad", False):
            raise GraphError("StencilEncoder reads x as a constant, so no gradient would reach it. Pass x.detach().")
        if "n_id" in store and IDS not in store:
            nodes[kind] = replace(nodes[kind], ids=[str(row) for row in store["n_id"].tolist()])
    return replace(graph, nodes=nodes)
