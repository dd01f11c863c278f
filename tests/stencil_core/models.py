import numpy as np
import torch

from stencil_core import Stencil
from tests.stencil_core.graphs import PAP, PVP

CPU = torch.device("cpu")
HARDNESS = ["ppr", "pe", "de", "none"]
SMALL = {"preset": "paper", "steps": 3, "dimensions": 8, "heads": 2, "device": "cpu"}


def seeded(seed=0, device="cpu"):
    return torch.Generator(device).manual_seed(seed)


def normal(*shape, seed=0):
    return torch.randn(shape, generator=seeded(seed))


def small_model(metapaths=(PAP, PVP), **options):
    return Stencil(metapaths, **SMALL | options)


def vectors_of(graph, metapaths=(PAP, PVP), **options):
    return small_model(metapaths, **options).fit(graph).embed()


def assert_unit_rows(vectors, count):
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), np.ones(count, np.float32), atol=1e-5, strict=True)
