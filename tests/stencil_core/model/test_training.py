import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from stencil_core import Config
from stencil_core.model import training
from stencil_core.model.encoder import Encoder
from stencil_core.model.training import Trainer
from tests.stencil_core import reference
from tests.stencil_core.graphs import PAP, chain_view, edges, graph_of
from tests.stencil_core.models import HARDNESS, normal, seeded, small_model


@pytest.mark.parametrize("hardness", ["none", "ppr"])
def test_a_batchs_loss_equals_the_dense_equations(monkeypatch, hardness):
    monkeypatch.setattr(training, "_FEATURE_DROPOUT", 0)
    # In each view a node has one partner, so that its walks and its hardest node are certain.
    partners = [[1, 0, 3, 2, 5, 4], [5, 2, 1, 4, 3, 0]]
    x, encoder, anchors = normal(6, 3), Encoder(2, 3, 4, 2, seeded()), torch.tensor([4, 0, 3])
    encoder.projections[1].data = normal(3, 4, seed=1)
    config = Config.create(hardness=hardness, walks=3, mixed_negatives=2, temperature=0.5)
    trainer = Trainer(encoder, x, [chain_view(np.eye(6)[partner]) for partner in partners], config)

    views = [
        reference.node_attention(x @ weight, attention.own, attention.other, torch.eye(6) + 3 * torch.eye(6)[partner])
        for weight, attention, partner in zip(encoder.projections, encoder.node_attention, partners, strict=True)
    ]
    semantic = encoder.semantic_attention
    _, fused = reference.semantic_attention(
        [h[anchors] for h in views], semantic.weight, semantic.bias, semantic.query[0]
    )
    expected = 0
    for h, partner in zip(views, partners, strict=True):
        mixed = [[h[partner[anchor]].detach()] * 2 for anchor in anchors] if hardness == "ppr" else None
        expected += reference.contrastive_loss(h[anchors], fused, 0.5, mixed) / 2

    found, parameters = trainer.loss(anchors, seeded()), list(encoder.parameters())
    assert_close((found, torch.autograd.grad(found, parameters)), (expected, torch.autograd.grad(expected, parameters)))


class LargestTensor(TorchDispatchMode):
    size = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.size = max([self.size, *(leaf.numel() for leaf in tree_leaves(result) if torch.is_tensor(leaf))])
        return result


@pytest.mark.parametrize(("hardness", "width"), [*((name, 4) for name in HARDNESS), ("none", None)])
def test_no_tensor_grows_with_the_square_of_the_nodes(hardness, width):
    count = 30_000
    features = width and normal(count, width).numpy()
    hub = edges("paper", "author", [(paper, "hub") for paper in range(count)])
    graph = graph_of(hub, paper={"ids": range(count), "features": features})
    with LargestTensor() as largest:
        small_model([PAP], hardness=hardness, steps=1, heads=1).fit(graph).embed()
    assert count < largest.size <= 256 * count
