import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from stencil_core.model.training import has_settled
from tests.stencil_core.graphs import PAP, edges, graph_of
from tests.stencil_core.models import HARDNESS, normal, small_model


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.size = max([self.size, *(leaf.numel() for leaf in tree_leaves(result) if torch.is_tensor(leaf))])
        return result


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize(("hardness", "width"), [*((name, 4) for name in HARDNESS), ("none", None)])
def test_no_tensor_grows_with_the_square_of_the_nodes(preset, hardness, width):
    count = 30_000
    features = width and normal(count, width).numpy()
    hub = edges("paper", "author", [(paper, "hub") for paper in range(count)])
    graph = graph_of(hub, paper={"ids": range(count), "features": features})
    with LargestTensor() as largest:
        small_model([PAP], preset=preset, hardness=hardness, steps=1, heads=1).fit(graph).embed()
    assert count < largest.size <= 256 * count


def stops_at(curve):
    return next((step for step in range(1, len(curve)) if has_settled(curve[:step].tolist())), None)


@pytest.mark.parametrize("seed", range(5))
def test_a_noisy_loss_stops_training_only_once_it_is_level(seed):
    steps = np.arange(600)
    # Each step's noise is far larger than its gain, so about half of the steps make the loss worse.
    curve = np.maximum(200 - steps, 0) * 0.01 + np.random.default_rng(seed).normal(0, 0.1, 600)
    assert 200 <= stops_at(curve) <= 320


def test_a_constant_loss_stops_training():
    assert stops_at(np.zeros(100)) == 60
