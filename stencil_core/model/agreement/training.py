"""Contrasts each view, and a node's own features, with all the rest."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from stencil_core.config import Config
from stencil_core.graph.views import View
from stencil_core.model.agreement.algebra import gain
from stencil_core.model.agreement.balance import Balance
from stencil_core.model.agreement.basis import Basis
from stencil_core.model.agreement.encoder import Encoder
from stencil_core.model.agreement.recipe import Recipe
from stencil_core.model.loss import Negatives
from stencil_core.model.method import fuse
from stencil_core.model.optimizer import AdamW, Group
from stencil_core.model.table import HostTable, Table
from stencil_core.model.training import Trainer

# Decay pulls every weight towards the untrained model, so that long training settles and does not drift.
_PROJECTION_DECAY, _ATTENTION_DECAY = 2.5, 25.0
_ATTENTION_PACE = 0.2
_MASKED = -1e4


class AgreementTrainer(Trainer):
    def __init__(
        self,
        encoder: Encoder,
        x: Table[Tensor],
        basis: Basis,
        views: list[View],
        balance: Balance,
        config: Config,
        recipe: Recipe,
    ) -> None:
        self.encoder, self._x, self._basis, self._balance, self._recipe = encoder, x, basis, balance, recipe
        attention = [encoder.node_attention, *encoder.semantic_attention.parameters()]
        rate = config.learning_rate
        groups = [
            # Where neighbours agree only by chance, the projection could learn nothing but that noise.
            _group([encoder.correction], rate * basis.is_above_chance, _PROJECTION_DECAY),
            _group(attention, rate * _ATTENTION_PACE * recipe.attention, _ATTENTION_DECAY),
        ]
        super().__init__(encoder, AdamW(*groups), views, config, recipe.mixed_precision)

    def loss(self, anchors: Tensor, generator: torch.Generator) -> Tensor:
        project = self._projector()
        attended = [self._attend(view, project, generator, anchors) for view in range(len(self.walkers))]
        reached = torch.stack([counted.any(dim=1) for _, counted in attended])
        views = torch.stack([vectors * gain(vectors.detach()) for vectors, _ in attended])
        own = project(anchors)
        own = own * gain(own.detach())
        prior = self._balance.weights
        weights = self.encoder.weights(views, prior)
        fused = fuse(views, weights)
        loss = self._contrast(own, fused, reached.any(dim=0), None)
        for view, vectors in enumerate(views):
            negatives = self.negatives(view, anchors, partial(self._encode, view, project, generator), generator)
            rest = fused - weights[view] * vectors + self._balance.own * own
            loss = loss + prior[view] * self._contrast(vectors, rest, reached[view], negatives)
        return loss

    def _projector(self) -> Callable[[Tensor], Tensor]:
        """From node numbers to `z`, by projecting all nodes or just those asked for, whichever is less work."""
        projection = self._basis.matrix @ self.encoder.projection()
        is_few = len(self._x) <= self.batch_size * self.config.walks * len(self.walkers)
        if is_few and not isinstance(self._x, HostTable):
            return partial(F.embedding, weight=self._x.values @ projection)
        return lambda nodes: self._x[nodes] @ projection

    def _attend(
        self, view: int, project: Callable[[Tensor], Tensor], generator: torch.Generator, nodes: Tensor
    ) -> tuple[Tensor, Tensor]:
        walker = self.walkers[view]
        ends = walker.walk(nodes[:, None], walker.random_draws(generator, len(nodes), self.config.walks))
        counted = ends != nodes[:, None] if self._recipe.drop_own_share else torch.ones_like(ends, dtype=torch.bool)
        return self.encoder.attend_to_walks(view, project(nodes), project(ends), counted), counted

    def _encode(
        self, view: int, project: Callable[[Tensor], Tensor], generator: torch.Generator, nodes: Tensor
    ) -> Tensor:
        return self._attend(view, project, generator, nodes)[0]

    def _contrast(self, anchors: Tensor, targets: Tensor, present: Tensor, negatives: Negatives | None) -> Tensor:
        """InfoNCE over the rows that are present: each anchor must pick out its own target."""
        anchors = F.normalize(anchors, dim=1, eps=1e-3) / self.config.temperature
        logits = torch.addmm(_MASKED * ~present, anchors, F.normalize(targets, dim=1, eps=1e-3).T)
        if negatives is not None:
            mixed = torch.einsum("ad,amd->am", anchors, F.normalize(negatives.vectors, dim=-1, eps=1e-3))
            logits = torch.cat([logits, mixed.masked_fill(~negatives.present[:, None], _MASKED)], dim=1)
        losses = F.cross_entropy(logits, torch.arange(len(anchors), device=anchors.device), reduction="none")
        return (losses * present).sum() / present.sum().clamp(min=1)


def _group(parameters: list[nn.Parameter], rate: float, decay: float) -> Group:
    # A step shrinks a weight by rate times decay, which past 1 would flip it and past 2 blow it up.
    return Group(parameters, rate, min(decay, 1 / rate) if rate else 0)
