"""The fitted model of `paper`: its encoder, and the scaling of its inputs."""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.errors import GraphError
from stencil_core.graph.features import require_width
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.model.devices import CPU, Use, seeded
from stencil_core.model.formats import ModelKeys, arrays_of, fields_in, tensors_in, values_of
from stencil_core.model.method import Encoding, Network
from stencil_core.model.paper.encoder import Encoder
from stencil_core.model.paper.inference import encode_all
from stencil_core.model.paper.inputs import Inputs, Scaling, structural_features


class PaperNetwork(Network):
    """`h^p = GAT_p(X W_p)`. A node is its own neighbour in every view, so its features have no part apart from them."""

    def __init__(self, config: Config, views: int, scaling: Scaling, ids_digest: str | None) -> None:
        super().__init__()
        self.config = config
        self.scaling = scaling
        self.ids_digest = ids_digest
        """Set where the inputs come from structure, and so mean something for the same nodes only."""
        generator = seeded(CPU, config.seed, Use.WEIGHTS)
        self.encoder = Encoder(views, len(scaling.scale), config.dimensions, config.heads, generator)

    def forward(self, x: Inputs, views: list[View]) -> Encoding:
        h = encode_all(self.encoder, x, views, self.config.walks, self.config.seed)
        return Encoding(views=h, own=h.new_zeros(()).expand(h.shape[1:]))

    def prepare(self, graph: Graph, views: list[View]) -> tuple[Inputs, list[View]]:
        target_type = views[0].metapath.target_type
        device = self.encoder.projections[0].device
        target = graph.nodes[target_type]
        if self.ids_digest is None:
            features = require_width(target.features, len(self.scaling.scale), target_type)
        elif digest(target.ids) == self.ids_digest:
            features = structural_features(views, self.config.seed, device)
        else:
            raise GraphError("This model was trained with no features, so it embeds the same nodes only. Refit it.")
        return self.scaling.apply(features, device), views

    def unfreeze(self) -> None:
        """Semantic attention has given its β to the readout, and is kept only for a warm start."""
        self.requires_grad_()
        self.encoder.semantic_attention.requires_grad_(False)

    @property
    def reads_features(self) -> bool:
        return self.ids_digest is None

    def erase_values(self, graph: Graph, target_type: str) -> bool:
        """A sparse column is divided by its largest size. The projections make up for a new one, so no vector moves."""
        if not self.reads_features or self.scaling.shift is not None:
            return False
        fitted = self.scaling.scale
        remaining = Scaling.by_largest(require_width(graph.nodes[target_type].features, len(fitted), target_type)).scale
        is_lost = (fitted > 0) & ((remaining > fitted) | (remaining == 0))
        scale = np.where(is_lost, np.where(remaining > 0, remaining, 1), fitted)
        if np.array_equal(scale, fitted):
            return False
        factors = torch.from_numpy(np.divide(fitted, scale, out=np.ones_like(scale), where=is_lost))
        for projection in self.encoder.projections:
            projection.data = projection.data * factors[:, None].to(projection)
        self.scaling = Scaling(scale)
        return True

    def uses_neighbours(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        return np.full(len(views[0].linked), self.reads_features)

    def state(self) -> tuple[dict[str, Any], Arrays]:
        weights = arrays_of(self.encoder, ModelKeys.paper_encoder(len(self.encoder.projections)))
        return values_of(self, ModelKeys.PAPER_HEADER), weights | arrays_of(self.scaling, ModelKeys.PAPER_SCALING)

    @classmethod
    def restore(cls, header: dict[str, Any], arrays: Arrays, config: Config, views: int, device: torch.device) -> Self:
        scaling = Scaling(**fields_in(arrays, ModelKeys.PAPER_SCALING))
        network = cls(config, views, scaling, **fields_in(header, ModelKeys.PAPER_HEADER))
        network.encoder.load_state_dict(tensors_in(arrays, ModelKeys.paper_encoder(views), CPU))
        return network.requires_grad_(False).to(device)


def digest(ids: Sequence[str]) -> str:
    return hashlib.sha256("\0".join(ids).encode()).hexdigest()
