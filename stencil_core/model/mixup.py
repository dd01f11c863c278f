"""STENCIL's mixup: hard negatives, mixed from pairs of an anchor's hardest nodes."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.model.devices import uniform
from stencil_core.model.hardness import Candidates
from stencil_core.model.loss import Negatives
from stencil_core.model.sampling import distinct


def mix_negatives(
    hardest: Candidates, count: int, encode: Callable[[Tensor], Tensor], generator: torch.Generator
) -> Negatives:
    """`λ h_a + (1 − λ) h_b` with λ from Beta(1, 1). `hardest` is sorted; `encode` gives nodes' vectors in the view."""
    anchors = len(hardest.nodes)
    # The candidates that score above 0 come first.
    available = (hardest.scores > 0).count_nonzero(dim=1)[:, None]
    slots = (uniform(generator, anchors, 2 * count) * available).long()
    pairs = hardest.nodes.gather(1, slots)

    nodes, index = distinct(pairs)
    first, second = F.embedding(index, encode(nodes)).chunk(2, dim=1)
    shares = uniform(generator, anchors, count, 1)
    return Negatives(torch.lerp(first, second, shares), present=available[:, 0] > 0)
