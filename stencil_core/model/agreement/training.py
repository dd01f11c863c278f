"""Contrasts each view, and a node's own features, with all the rest."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn

from stencil_core.config import Config
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.group import share_of, whole_batch
from stencil_core.linalg.tensors.scaling import inverse_rms
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.agreement.cca import Basis
from stencil_core.model.agreement.encoder import Encoder
from stencil_core.model.agreement.mixing import Mixing
from stencil_core.model.feature_store import FeatureStore, HostFeatureStore, rows_of_all
from stencil_core.model.formats import CheckpointKeys
from stencil_core.model.loss import info_nce
from stencil_core.model.method import fuse
from stencil_core.model.training import ParameterGroup, Trainer
from stencil_core.tuning import model as tuning


class _Projected(NamedTuple):
    """`Z[nodes] = rows[indices]`"""

    rows: Tensor
    indices: Tensor


Project: TypeAlias = Callable[[list[Tensor]], list[_Projected]]
"""Gives the rows of `Z` for each of several arrays of nodes."""


class _Batch(NamedTuple):
    z: Tensor
    """`[nodes, dimensions]`: the nodes' own rows of `Z`."""
    views: list[Tensor]
    """Each `h^p`, of the same shape."""
    has_neighbour: Tensor
    """`[nodes, views]`: whether any of a node's walks in a view counts."""


class AgreementTrainer(Trainer):
    def __init__(
        self,
        encoder: Encoder,
        x: FeatureStore[Tensor],
        basis: Basis,
        views: list[View],
        mixing: Mixing,
        config: Config,
        recipe: tuning.Recipe,
    ) -> None:
        self.encoder = encoder
        self._x = x
        self._basis = basis
        self._mixing = mixing
        self._recipe = recipe
        self._shard = Shard(len(views[0].linked), x.device)

        # Where neighbours agree only by chance, the projection could learn nothing but that noise.
        projection_rate = config.learning_rate if basis.is_above_chance else 0.0
        attention_rate = config.learning_rate * tuning.ATTENTION_RATE if recipe.attention else 0.0
        attention = [encoder.node_attention, *encoder.semantic_attention.parameters()]
        groups = [
            _parameter_group([encoder.correction], projection_rate, tuning.PROJECTION_DECAY),
            _parameter_group(attention, attention_rate, tuning.ATTENTION_DECAY),
        ]
        super().__init__(encoder, groups, CheckpointKeys.AGREEMENT_WEIGHTS, views, config, recipe.mixed_precision)

    def loss(self, anchors: Tensor, generator: torch.Generator) -> Tensor:
        """`L = InfoNCE(z, h) + Σ_p prior_p · InfoNCE(h^p, h − β_p h^p + α z)`, where `h = Σ_p β_p h^p`.

        `z` and each `h^p` are `[anchors, dimensions]`, with an RMS of 1. An anchor counts where it has a neighbour.
        """
        temperature = self.config.temperature
        prior = self._mixing.views
        project = self._projector()

        # z and each h^p
        share = self._attend(range(len(self.walkers)), project, generator, share_of(anchors))
        batch = _of_all_workers(share, len(anchors))
        views = torch.stack([_unit_rms(h) for h in batch.views])
        z = _unit_rms(batch.z)

        # β and h
        beta = self.encoder.view_weights(views, prior)
        fused = fuse(views, beta)

        loss = info_nce(z, fused, batch.has_neighbour.any(dim=1), temperature)
        for view, h in enumerate(views):
            encode = partial(self._encode, view, project, generator)
            negatives = self.negatives(view, anchors, encode, generator)
            rest = fused - beta[view] * h + self._mixing.own * z
            loss = loss + prior[view] * info_nce(h, rest, batch.has_neighbour[:, view], temperature, negatives)
        return loss

    def _projector(self) -> Project:
        """`Z = X B (I + Δ)`, for all nodes or just for those asked for, whichever is less work."""
        projection = self._basis.matrix @ self.encoder.projection()
        walks_in_step = self.batch_size * self.config.walks * len(self.walkers)
        is_at_hand = self._shard.is_whole and not isinstance(self._x, HostFeatureStore)
        if is_at_hand and len(self._x) <= walks_in_step:
            z = self._x.values @ projection
            return lambda arrays: [_Projected(z, nodes) for nodes in arrays]
        return partial(self._project_only, projection)

    def _project_only(self, projection: Tensor, arrays: list[Tensor]) -> list[_Projected]:
        """The rows of `X` are fetched at once, since they may be on the host or with other workers."""
        fetched = rows_of_all(self._x, self._shard, torch.cat([nodes.flatten() for nodes in arrays]))
        sizes = [nodes.numel() for nodes in arrays]
        projected = []
        for x, nodes in zip(torch.split(fetched, sizes), arrays, strict=True):
            indices = torch.arange(len(x), device=x.device).view_as(nodes)
            projected.append(_Projected(x @ projection, indices))
        return projected

    def _attend(self, views: Sequence[int], project: Project, generator: torch.Generator, nodes: Tensor) -> _Batch:
        """Encode the nodes in these views, over fresh walks."""
        neighbours = [self._sample_neighbours(view, nodes, generator) for view in views]
        masks = [self._counted_walks(nodes, ends) for ends in neighbours]
        of_nodes, *of_neighbours = project([nodes, *neighbours])
        z = of_nodes.rows.index_select(0, of_nodes.indices)
        attended = [
            self.encoder(view, z, reached.rows, reached.indices, mask)
            for view, reached, mask in zip(views, of_neighbours, masks, strict=True)
        ]
        has_neighbour = torch.stack([mask.any(dim=1) for mask in masks], dim=1)
        return _Batch(z, attended, has_neighbour)

    def _sample_neighbours(self, view: int, nodes: Tensor, generator: torch.Generator) -> Tensor:
        """`[nodes, walks]`: where random walks along the view end."""
        walker = self.walkers[view]
        draws = walker.random_draws(generator, len(nodes), self.config.walks)
        return walker.walk(nodes[:, None], draws)

    def _counted_walks(self, nodes: Tensor, ends: Tensor) -> Tensor:
        if self._recipe.remove_self_loops:
            return ends != nodes[:, None]
        return torch.ones_like(ends, dtype=torch.bool)

    def _encode(self, view: int, project: Project, generator: torch.Generator, nodes: Tensor) -> Tensor:
        """`h^p`, for the nodes that hard negatives are mixed from."""
        return self._attend([view], project, generator, nodes).views[0]


def _of_all_workers(share: _Batch, anchor_count: int) -> _Batch:
    """From each process's share of the anchors to them all. The parts go side by side, to take a single exchange."""
    parts = [share.z, *share.views, share.has_neighbour.to(share.z.dtype)]
    widths = [part.shape[1] for part in parts]
    joined = whole_batch(torch.cat(parts, dim=1), anchor_count)
    z, *views, has_neighbour = torch.split(joined, widths, dim=1)
    return _Batch(z, views, has_neighbour > 0)


def _unit_rms(z: Tensor) -> Tensor:
    return z * inverse_rms(z.detach(), exact=True)  # a sample is drawn on the host, which would stall a GPU


def _parameter_group(parameters: list[nn.Parameter], rate: float, decay: float) -> ParameterGroup:
    if rate == 0:
        return {"params": parameters, "lr": rate, "weight_decay": 0}
    # A step shrinks a weight by rate times decay, which past 1 would flip it and past 2 blow it up.
    return {"params": parameters, "lr": rate, "weight_decay": min(decay, 1 / rate)}
