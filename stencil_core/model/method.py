"""What the presets' two methods have in common."""

from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.archive import Arrays
from stencil_core.graph.graph import Graph
from stencil_core.graph.views import View
from stencil_core.model.training import Trainer

_SHORTEST = 1e-6


class Encoding(NamedTuple):
    views: Tensor
    """`[views, nodes, dimensions]`"""
    own: Tensor
    """`[nodes, dimensions]`: what a node's own features add, apart from any view."""


class Network(Protocol):
    """A fitted model, with every mean and scale frozen."""

    weights: Tensor
    centre: Tensor

    @property
    def reads_features(self) -> bool: ...

    def can_place(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        """For each target node, whether `encode` takes its neighbours into account."""

    def encode(self, graph: Graph, views: list[View]) -> Encoding: ...

    def state(self) -> tuple[dict[str, Any], Arrays]: ...


class Fitting(Protocol):
    """A model in the making: prepared when created, then trained, then finished."""

    warnings: list[str]

    def start_from(self, previous: Network) -> bool:
        """Take over what an earlier model learned, if it fits this one."""

    def trainer(self) -> Trainer: ...

    def finish(self, trainer: Trainer | None) -> tuple[Network, Encoding]: ...


def fuse(views: Tensor, weights: Tensor) -> Tensor:
    """`h_i = Σ_p β_p h_i^p`, from `[views, nodes, dimensions]` and `[views]`."""
    return torch.einsum("v,v...->...", weights, views)


def unit_rows(vectors: Tensor) -> Tensor:
    """Rows of length 1. Those with no direction all get the same one."""
    has_direction = vectors.norm(dim=1, keepdim=True) > _SHORTEST
    return F.normalize(torch.where(has_direction, vectors, 1), dim=1)
