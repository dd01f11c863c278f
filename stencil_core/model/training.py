"""Mini-batch training. A step touches only its anchors and the nodes that their walks reach."""

import copy
from functools import partial

import torch
from torch import Tensor

from stencil_core.archive import Arrays
from stencil_core.config import Config
from stencil_core.errors import StencilError
from stencil_core.graph.views import View
from stencil_core.model.devices import Use, choose, seeded
from stencil_core.model.encoder import Encoder, fuse
from stencil_core.model.hardness import create_measure
from stencil_core.model.inputs import Inputs, drop_out
from stencil_core.model.loss import Negatives, contrastive_loss
from stencil_core.model.mixup import mix_negatives
from stencil_core.model.sampling import Walker
from stencil_core.model.state import arrays_of, tensors_in

_FEATURE_DROPOUT = 0.7
_WEIGHT_DECAY = 0.3
_AVERAGE_DECAY = 0.97


class Trainer:
    def __init__(self, encoder: Encoder, inputs: Inputs, views: list[View], config: Config) -> None:
        self.encoder, self.inputs, self.config = encoder, inputs, config
        self.device = encoder.projections[0].device
        self.walkers = [Walker(view, self.device) for view in views]
        hardness = config.hardness if config.mixed_negatives else "none"
        generator = seeded(self.device, config.seed, Use.HARDNESS)
        self.measures = [create_measure(hardness, *pair, generator) for pair in zip(views, self.walkers, strict=True)]
        self.optimizer = torch.optim.AdamW(
            encoder.parameters(), lr=config.learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )
        self.average = copy.deepcopy(encoder).requires_grad_(False)
        """A moving average of the weights, which evens out the noise of sampling. It is the trained model."""
        self.losses: list[float] = []

    def step(self) -> None:
        generator = seeded(self.device, self.config.seed, Use.STEP, len(self.losses))
        loss = self.loss(choose(self.walkers[0].node_count, self.config.batch_size, generator), generator)
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimizer.step()
        self.losses.append(loss.item())
        share = (1 - _AVERAGE_DECAY) / (1 - _AVERAGE_DECAY ** len(self.losses))
        for averaged, latest in zip(self.average.parameters(), self.encoder.parameters(), strict=True):
            averaged.lerp_(latest.detach(), share)

    def loss(self, anchors: Tensor, generator: torch.Generator) -> Tensor:
        numbers = range(len(self.walkers))
        views = torch.stack([self._encode(view, anchors, generator) for view in numbers])
        fused = fuse(views, self.encoder.semantic_attention(views))
        losses = [
            contrastive_loss(views[view], fused, self.config.temperature, self._negatives(view, anchors, generator))
            for view in numbers
        ]
        return torch.stack(losses).mean()

    def state(self) -> Arrays:
        """All that a resumed run needs to take the same steps as an unbroken one."""
        arrays = arrays_of("encoder", self.encoder.state_dict()) | arrays_of("average", self.average.state_dict())
        for number, moments in self.optimizer.state_dict()["state"].items():
            arrays |= arrays_of(f"optimizer{number}", moments)
        return arrays | {"losses": torch.tensor(self.losses).numpy()}

    def restore(self, arrays: Arrays) -> None:
        saved = tensors_in("encoder", arrays)
        if _shapes(saved) != _shapes(self.encoder.state_dict()):
            raise StencilError("The checkpoint is from another graph: its features or views differ. Use the same one.")
        self.encoder.load_state_dict(saved)
        self.average.load_state_dict(tensors_in("average", arrays))
        (group,) = self.optimizer.state_dict()["param_groups"]
        moments = {number: tensors_in(f"optimizer{number}", arrays) for number in group["params"]}
        self.optimizer.load_state_dict({"state": moments, "param_groups": [group]})
        self.losses = arrays["losses"].tolist()

    def _encode(self, view: int, nodes: Tensor, generator: torch.Generator) -> Tensor:
        walker = self.walkers[view]
        neighbours = walker.neighbours(nodes, walker.random_draws(generator, len(nodes), self.config.walks))
        rows, places = torch.unique(neighbours, return_inverse=True)
        z = drop_out(self.inputs[rows], _FEATURE_DROPOUT, generator) @ self.encoder.projections[view]
        vectors: Tensor = self.encoder.node_attention[view](z, places)
        return vectors

    @torch.no_grad()
    def _negatives(self, view: int, anchors: Tensor, generator: torch.Generator) -> Negatives | None:
        if (measure := self.measures[view]) is None:
            return None
        hardest = measure(anchors, generator).hardest(self.config.hard_candidates)
        encode = partial(self._encode, view, generator=generator)
        return mix_negatives(hardest, self.config.mixed_negatives, encode, generator)


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
