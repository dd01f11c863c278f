"""An encoder, with every mean and scale that is frozen beside it."""

import hashlib
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.errors import GraphError
from stencil_core.graph.features import Features
from stencil_core.graph.views import View
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.encoder import Encoder, fuse
from stencil_core.model.inference import encode_all
from stencil_core.model.inputs import Inputs, Scaling, structural_features, varies
from stencil_core.model.state import arrays_of, tensors_in


@dataclass
class Network:
    config: Config
    encoder: Encoder
    scaling: Scaling
    ids_digest: str | None
    """Set where the inputs come from structure, and so mean something for the same nodes only."""
    weights: Tensor
    centre: Tensor

    @classmethod
    def create(
        cls, ids: list[str], features: "Features | None", views: list[View], config: Config, device: torch.device
    ) -> tuple[Self, Inputs, list[str]]:
        """An untrained network, its inputs, and any warnings."""
        warnings, digest = [], None
        if features is None or not varies(features):
            if features is not None:
                warnings.append("Every node has the same features, so the graph's structure is used in their place.")
            features, digest = structural_features(views, config.seed, device), _digest(ids)
        scaling = Scaling.fit(features)
        encoder = _encoder(len(views), scaling, config).to(device)
        weights, centre = torch.zeros(len(views), device=device), torch.zeros(config.dimensions, device=device)
        return cls(config, encoder, scaling, digest, weights, centre), scaling.apply(features, device), warnings

    @torch.no_grad()
    def freeze(self, trained: Encoder, inputs: Inputs, views: list[View]) -> Tensor:
        """Fix the encoder and the means over all nodes, and return each view's vectors."""
        self.encoder = trained
        encoded = encode_all(trained, inputs, views, self.config.walks, self.config.seed)
        self.weights = trained.semantic_attention(encoded)
        self.centre = fuse(encoded.mean(dim=1), self.weights)
        return encoded

    def encode(self, ids: list[str], features: "Features | None", views: list[View]) -> Tensor:
        device, width = self.centre.device, len(self.scaling.scale)
        if self.ids_digest is not None:
            if _digest(ids) != self.ids_digest:
                raise GraphError("This model was trained with no features, so it embeds the same nodes only. Refit it.")
            features = structural_features(views, self.config.seed, device)
        if features is None or features.shape[1] != width:
            found = 0 if features is None else features.shape[1]
            raise GraphError(f"The model was trained on {width} feature columns, but the graph has {found}.")
        return encode_all(
            self.encoder, self.scaling.apply(features, device), views, self.config.walks, self.config.seed
        )

    def state(self) -> tuple[dict[str, Any], Arrays]:
        arrays = arrays_of("encoder", self.encoder.state_dict())
        arrays |= arrays_of("frozen", {"weights": self.weights, "centre": self.centre})
        arrays["scale"] = self.scaling.scale
        if self.scaling.shift is not None:
            arrays["shift"] = self.scaling.shift
        return {"ids_digest": self.ids_digest}, arrays

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, config: Config, device: torch.device) -> Self:
        frozen = {name: tensor.to(device) for name, tensor in tensors_in("frozen", arrays).items()}
        scaling = Scaling(arrays["scale"], arrays.get("shift"))
        encoder = _encoder(len(frozen["weights"]), scaling, config)
        encoder.load_state_dict(tensors_in("encoder", arrays))
        return cls(config, encoder.to(device), scaling, header["ids_digest"], **frozen)


def _encoder(views: int, scaling: Scaling, config: Config) -> Encoder:
    return Encoder(views, len(scaling.scale), config.dimensions, config.heads, seeded(CPU, config.seed, Use.WEIGHTS))


def _digest(ids: list[str]) -> str:
    return hashlib.sha256("\0".join(ids).encode()).hexdigest()
