"""Equations 1 to 5 on one batch."""

from functools import partial

import torch
from torch import Tensor

from stencil_core.config import Config
from stencil_core.graph.views import View
from stencil_core.model.loss import contrastive_loss
from stencil_core.model.method import fuse
from stencil_core.model.optimizer import AdamW, Group
from stencil_core.model.paper.encoder import Encoder
from stencil_core.model.paper.inputs import Inputs, drop_out, rows_for
from stencil_core.model.training import Trainer

_FEATURE_DROPOUT = 0.7
_WEIGHT_DECAY = 0.3


class PaperTrainer(Trainer):
    def __init__(self, encoder: Encoder, inputs: Inputs, views: list[View], config: Config) -> None:
        self.encoder, self.inputs = encoder, inputs
        optimizer = AdamW(Group(list(encoder.parameters()), config.learning_rate, _WEIGHT_DECAY))
        super().__init__(encoder, optimizer, views, config)

    def loss(self, anchors: Tensor, generator: torch.Generator) -> Tensor:
        encoders = [partial(self._encode, view, generator) for view in range(len(self.walkers))]
        views = torch.stack([encode(anchors) for encode in encoders])
        fused = fuse(views, self.encoder.semantic_attention(views))
        losses = [
            contrastive_loss(
                views[view], fused, self.config.temperature, self.negatives(view, anchors, encode, generator)
            )
            for view, encode in enumerate(encoders)
        ]
        return torch.stack(losses).mean()

    def _encode(self, view: int, generator: torch.Generator, nodes: Tensor) -> Tensor:
        walker = self.walkers[view]
        neighbours = walker.neighbours(nodes, walker.random_draws(generator, len(nodes), self.config.walks))
        rows, places = rows_for(self.inputs, neighbours)
        z = drop_out(rows, _FEATURE_DROPOUT, generator) @ self.encoder.projections[view]
        vectors: Tensor = self.encoder.attention(view)(z, places)
        return vectors
