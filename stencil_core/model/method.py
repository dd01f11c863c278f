"""What a method gives the estimator: a `Fitting`, which ends in a `Network`.

To add one, write those two in a package of its own, and name it in `registry`, `Config.method` and `formats`.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, Metapath
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.group import LEADER
from stencil_core.linalg.tensors.memory import empty
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.baselines import Baselines
from stencil_core.model.fitted_ids import FittedIds
from stencil_core.model.training import Trainer


class Encoding(NamedTuple):
    views: Tensor
    """Each `h^p`: `[views, nodes, dimensions]`, less any last columns that are all zero."""
    own: Tensor
    """`[nodes, dimensions]`: what a node's own features add, apart from any view."""
    relations: Tensor | None = None
    """Likewise, what its degrees and all its relations add."""
    is_blank: Tensor | None = None
    """`[nodes]`: whether nothing is known of a node."""

    def padded(self, views: Tensor) -> Tensor:
        """`views`, or something made of them, with the columns of zeros that bring it to all the dimensions."""
        missing = self.own.shape[1] - views.shape[-1]
        return nn.functional.pad(views, (0, missing)) if missing else views

    def collected(self, shard: Shard, out_rows: Tensor | None = None) -> "Encoding":
        """From each process's rows to all of them, in the leader. Row `i` goes to `out_rows[i]`, if those are given."""
        view_count, _, width = self.views.shape
        node_count = shard.count if shard.rank == LEADER else 0
        views = empty(view_count, node_count, width, device=shard.device)
        for view, out in zip(self.views, views, strict=True):
            shard.collect(view, out_rows, out)
        relations = None if self.relations is None else shard.collect(self.relations, out_rows)
        return Encoding(views, shard.collect(self.own, out_rows), relations)

    def means(self) -> Tensor:
        """Over the nodes: of each view, and then of any part from the relations."""
        view_means = self.padded(self.views.mean(dim=1))
        if self.relations is None:
            return view_means
        return torch.cat([view_means, self.relations.mean(dim=0, keepdim=True)])


class Network(nn.Module, ABC):
    """A fitted model, with every mean and scale frozen. `forward(*prepare(graph, views))` gives an `Encoding`."""

    @abstractmethod
    def prepare(self, graph: Graph, views: list[View]) -> tuple[Any, ...]:
        """The arguments of `forward`: all that follows from the graph, and from no parameter."""

    @torch.no_grad()
    def encode(self, graph: Graph, views: list[View]) -> Encoding:
        encoding: Encoding = self(*self.prepare(graph, views))
        return encoding

    def unfreeze(self) -> None:
        """Ask for the gradient of each parameter that `forward` reads."""
        self.requires_grad_()

    @property
    @abstractmethod
    def reads_features(self) -> bool: ...

    @property
    def has_own_part(self) -> bool:
        """Whether `Encoding.own` is other than zero."""
        return False

    def feature_weights(self, node_type: str) -> NDArray[np.float32] | None:
        """How far each of a type's feature columns moves a vector, where the method can tell."""
        return None

    def feature_paths(self, graph: Graph, metapaths: list[Metapath]) -> list[tuple[Hop, ...]]:
        """The paths from the target type that are read, besides the metapaths."""
        return []

    @property
    def fitted_ids(self) -> FittedIds | None:
        """Of a method that stores something for each node."""
        return None

    def erase(self, rows: NDArray[np.intp]) -> None:
        """Retire these fitted rows for good, and wipe their ids and all that is stored for them."""

    def erase_values(self, graph: Graph, target_type: str) -> bool:
        """Take the values that `graph` has lost out of the fitted medians, quantiles and maxima. True if any went."""
        return False

    @abstractmethod
    def uses_neighbours(self, graph: Graph, views: list[View]) -> NDArray[np.bool_]:
        """For each target node, whether its encoding takes its neighbours into account."""

    @abstractmethod
    def state(self) -> tuple[dict[str, Any], Arrays]:
        """A JSON header and arrays, under the keys of `formats.ModelKeys`."""

    @classmethod
    @abstractmethod
    def restore(
        cls, header: dict[str, Any], arrays: Arrays, config: Config, views: int, device: torch.device
    ) -> Self: ...


class Fitted(NamedTuple):
    network: Network
    encoding: Encoding
    """Of the graph that was fitted."""
    weights: Tensor
    """`β`, of `[views]`."""
    centre: Tensor
    """`[dimensions]`: the mean of the raw vectors."""


class Fitting(Protocol):
    """A model in the making: prepared when created, then trained, then finished."""

    warnings: list[str]

    def start_from(self, previous: Network) -> bool:
        """Take over what an earlier model learned, if it fits this one."""

    def trainer(self) -> Trainer | None:
        """None for a method that takes no gradient steps."""

    def finish(self, trained: nn.Module | None, baselines: Baselines | None = None, /) -> Fitted | None:
        """`trained` is the trainer's `average`.

        None in all of a group but its leader. A method that holds the inputs of `baselines` fills them in.
        """


def fuse(views: Tensor, weights: Tensor) -> Tensor:
    """`h_i = Σ_p β_p h_i^p`, from `[views, nodes, dimensions]` and `[views]`."""
    return torch.einsum("v,v...->...", weights, views)
