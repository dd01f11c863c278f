"""Fits the `paper` preset: scale the inputs, train the encoder, then freeze β and the centre over all nodes."""

import torch
from torch import nn

from stencil_core.config import Config
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.group import LEADER
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.baselines import Baselines
from stencil_core.model.method import Fitted, Network, fuse
from stencil_core.model.paper.inputs import Scaling, structural_features, varies
from stencil_core.model.paper.network import PaperNetwork, digest
from stencil_core.model.paper.training import PaperTrainer
from stencil_core.model.training import Trainer, shapes_of
from stencil_core.tuning.model import Recipe


class PaperFitting:
    def __init__(self, graph: Graph, views: list[View], config: Config, device: torch.device, _: Recipe) -> None:
        self._views = views
        self._config = config
        self.warnings: list[str] = []
        target = graph.nodes[views[0].metapath.target_type]
        features = target.features
        ids_digest = None
        if features is None or not varies(features):
            if features is not None:
                self.warnings.append("Every node has the same features, so the graph's structure is used instead.")
            features = structural_features(views, config.seed, device)
            ids_digest = digest(target.ids)
        self._network = PaperNetwork(config, len(views), Scaling.fit(features), ids_digest).to(device)
        self._x = self._network.scaling.apply(features, device)

    def start_from(self, previous: Network) -> bool:
        if not isinstance(previous, PaperNetwork) or previous.ids_digest != self._network.ids_digest:
            return False
        if shapes_of(previous.state_dict()) != shapes_of(self._network.state_dict()):
            return False
        self._network.load_state_dict(previous.state_dict())
        return True

    def trainer(self) -> Trainer:
        return PaperTrainer(self._network.encoder, self._x, self._views, self._config)

    @torch.no_grad()
    def finish(self, trained: nn.Module | None, _: Baselines | None = None) -> Fitted | None:
        network = self._network.requires_grad_(False)
        network.zero_grad()
        if trained:
            network.encoder.load_state_dict(trained.state_dict())
        encoding = network(self._x, self._views)
        shard = Shard(len(self._x), self._x.device)
        if not shard.is_whole:
            encoding = encoding.collected(shard)
        if shard.rank != LEADER:
            return None
        weights = network.encoder.semantic_attention(encoding.views)
        return Fitted(network, encoding, weights, centre=fuse(encoding.views.mean(dim=1), weights))
