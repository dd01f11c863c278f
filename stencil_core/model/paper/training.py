"""STENCIL's loss on one batch."""

from functools import partial

import torch
from torch import Tensor

from stencil_core.config import Config
from stencil_core.graph.views import View
from stencil_core.linalg.tensors.group import share_of, whole_batch
from stencil_core.model.formats import CheckpointKeys
from stencil_core.model.loss import contrastive_loss
from stencil_core.model.method import fuse
from stencil_core.model.paper.encoder import Encoder
from stencil_core.model.paper.inputs import Inputs, drop_out, rows_for
from stencil_core.model.training import Trainer
from stencil_core.tuning import model as tuning


class PaperTrainer(Trainer):
    def __init__(self, encoder: Encoder, inputs: Inputs, views: list[View], config: Config) -> None:
        self.encoder = encoder
        self.inputs = inputs
        group = {"params": encoder.parameters(), "lr": config.learning_rate, "weight_decay": tuning.PAPER_WEIGHT_DECAY}
        super().__init__(encoder, [group], CheckpointKeys.paper_weights(len(views)), views, config)

    def loss(self, anchors: Tensor, generator: torch.Generator) -> Tensor:
        """`mean_p contrastive_loss(h^p, Σ_q β_q h^q)`, with hard negatives mixed within view `p`."""
        encoders = [partial(self._encode, view, generator) for view in range(len(self.walkers))]
        views = torch.stack([whole_batch(encode(share_of(anchors)), len(anchors)) for encode in encoders])
        fused = fuse(views, self.encoder.semantic_attention(views))
        losses = []
        for view, encode in enumerate(encoders):
            negatives = self.negatives(view, anchors, encode, generator)
            losses.append(contrastive_loss(views[view], fused, self.config.temperature, negatives))
        return torch.stack(losses).mean()

    def _encode(self, view: int, generator: torch.Generator, nodes: Tensor) -> Tensor:
        walker = self.walkers[view]
        draws = walker.random_draws(generator, len(nodes), self.config.walks)
        neighbours = walker.neighbours(nodes, draws)
        rows, index = rows_for(self.inputs, neighbours)
        h: Tensor = self.encoder(view, drop_out(rows, tuning.PAPER_DROPOUT, generator), index)
        return h
