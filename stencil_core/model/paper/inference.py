"""Encodes every node, a batch at a time."""

import torch
from torch import Tensor

from stencil_core.graph.views import View
from stencil_core.linalg.tensors.memory import empty
from stencil_core.linalg.tensors.shards import Shard
from stencil_core.model.devices import is_asynchronous
from stencil_core.model.paper.encoder import Encoder
from stencil_core.model.paper.inputs import Inputs
from stencil_core.model.sampling import Walker
from stencil_core.tuning import model as tuning


def encode_all(encoder: Encoder, inputs: Inputs, views: list[View], walks: int, seed: int) -> Tensor:
    """Each `h^p`, `[views, nodes, dimensions]`, over walks from one Sobol sequence that all nodes share."""
    device = encoder.projections[0].device
    dimensions = encoder.projections[0].shape[1]
    own = Shard(len(views[0].linked), device).rows
    nodes = torch.arange(own.start, own.stop, device=device)
    walks = max(walks, tuning.INFERENCE_WALKS)
    coefficients_at_once = tuning.ATTENTION_AT_ONCE
    if is_asynchronous(device):
        coefficients_at_once *= tuning.GPU_ATTENTION_FACTOR

    encoded = empty(len(views), len(nodes), dimensions, device=device)
    for number, view in enumerate(views):
        walker = Walker(view, device)
        attention = encoder.attention(number)
        z = inputs @ encoder.projections[number]
        draws = walker.even_draws(seed, walks)
        scores = attention.scores(z)
        batch_size = max(1, coefficients_at_once // (walks * attention.heads))
        for batch in torch.split(nodes, batch_size):
            encoded[number, batch - own.start] = attention.infer(z, walker.neighbours(batch, draws), scores)
    return encoded
