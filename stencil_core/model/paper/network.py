"""Fits the paper's encoder, and keeps it with every mean and scale that is frozen beside it."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.errors import GraphError
from stencil_core.graph.features import require_width
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.method import Encoding, Network, fuse
from stencil_core.model.paper.encoder import Encoder
from stencil_core.model.paper.inference import encode_all
from stencil_core.model.paper.inputs import Scaling, structural_features, varies
from stencil_core.model.paper.training import PaperTrainer
from stencil_core.model.state import arrays_of, tensors_in
from stencil_core.model.training import Trainer


@dataclass
class PaperNetwork:
    config: Config
    encoder: Encoder
    scaling: Scaling
    ids_digest: str | None
    """Set where the inputs come from structure, and so mean something for the same nodes only."""
    weights: Tensor
    centre: Tensor

    @property
    def reads_features(self) -> bool:
        return self.ids_digest is None

    def can_place(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        return np.full(len(views[0].linked), self.reads_features)

    def encode(self, graph: Graph, views: list[View]) -> Encoding:
        target_type, device = views[0].metapath.target_type, self.centre.device
        target = graph.nodes[target_type]
        if self.ids_digest is None:
            features = require_width(target.features, len(self.scaling.scale), target_type)
        elif _digest(target.ids) == self.ids_digest:
            features = structural_features(views, self.config.seed, device)
        else:
            raise GraphError("This model was trained with no features, so it embeds the same nodes only. Refit it.")
        inputs = self.scaling.apply(features, device)
        return _encoding(encode_all(self.encoder, inputs, views, self.config.walks, self.config.seed))

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = arrays_of("encoder", self.encoder.state_dict())
        arrays |= arrays_of("frozen", {"weights": self.weights, "centre": self.centre})
        arrays["scale"] = self.scaling.scale
        if self.scaling.shift is not None:
            arrays["shift"] = self.scaling.shift
        return {"ids_digest": self.ids_digest}, arrays

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, config: Config, device: torch.device) -> Self:
        frozen = tensors_in("frozen", arrays, device)
        scaling = Scaling(arrays["scale"], arrays.get("shift"))
        encoder = _encoder(len(frozen["weights"]), scaling, config)
        encoder.load_state_dict(tensors_in("encoder", arrays))
        return cls(config, encoder.to(device), scaling, header["ids_digest"], **frozen)


class PaperFitting:
    def __init__(self, graph: Graph, views: list[View], config: Config, device: torch.device) -> None:
        self._views, self._config = views, config
        self.warnings: list[str] = []
        target = graph.nodes[views[0].metapath.target_type]
        features, self._digest = target.features, None
        if features is None or not varies(features):
            if features is not None:
                self.warnings.append("Every node has the same features, so the graph's structure is used instead.")
            features, self._digest = structural_features(views, config.seed, device), _digest(target.ids)
        self._scaling = Scaling.fit(features)
        self._inputs = self._scaling.apply(features, device)
        self._encoder = _encoder(len(views), self._scaling, config).to(device)

    def start_from(self, previous: Network) -> bool:
        def shapes(encoder: Encoder) -> list[torch.Size]:
            return [parameter.shape for parameter in encoder.parameters()]

        if not isinstance(previous, PaperNetwork) or previous.ids_digest != self._digest:
            return False
        if fits := shapes(previous.encoder) == shapes(self._encoder):
            self._encoder.load_state_dict(previous.encoder.state_dict())
        return fits

    def trainer(self) -> Trainer:
        return PaperTrainer(self._encoder, self._inputs, self._views, self._config)

    @torch.no_grad()
    def finish(self, trainer: Trainer | None) -> tuple[PaperNetwork, Encoding]:
        if trainer:
            self._encoder.load_state_dict(trainer.average.state_dict())
        encoded = encode_all(self._encoder, self._inputs, self._views, self._config.walks, self._config.seed)
        weights = self._encoder.semantic_attention(encoded)
        centre = fuse(encoded.mean(dim=1), weights)
        return PaperNetwork(self._config, self._encoder, self._scaling, self._digest, weights, centre), _encoding(
            encoded
        )


def _encoding(views: Tensor) -> Encoding:
    # A node is its own neighbour in every view, so its features have no part apart from them.
    return Encoding(views, own=views.new_zeros(()).expand(views.shape[1:]))


def _encoder(views: int, scaling: Scaling, config: Config) -> Encoder:
    return Encoder(views, len(scaling.scale), config.dimensions, config.heads, seeded(CPU, config.seed, Use.WEIGHTS))


def _digest(ids: list[str]) -> str:
    return hashlib.sha256("\0".join(ids).encode()).hexdigest()
