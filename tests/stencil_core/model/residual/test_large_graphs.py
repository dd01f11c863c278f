"""The narrower recipe of a large graph, on a small one that counts as large."""

import numpy as np
import pytest
import torch

from benchmarks.generated import planted
from stencil_core import Stencil
from stencil_core.analysis.scores import score
from stencil_core.linalg.tensors.decompositions import orthonormal
from stencil_core.tuning import model as tuning
from tests.stencil_core.helpers import written
from tests.stencil_core.models import normal

PLANTED = planted(3000)


def fitted(**options):
    return Stencil(PLANTED.metapaths, **options or {"preset": "fast"}).fit(PLANTED.graph)


def micro_f1(model):
    return score(model.embed(), PLANTED.targets.labels).micro_f1


@pytest.mark.parametrize("options", [{"preset": "fast"}, {"steps": 5}], ids=["fast", "default"])
def test_it_scores_as_well_with_a_smaller_model_that_gives_its_vectors_again(monkeypatch, options):
    full = fitted(**options)
    monkeypatch.setattr(tuning, "LARGE_GRAPH", 1000)
    narrow = fitted(**options)
    assert micro_f1(narrow) > micro_f1(full) - 0.01
    assert len(written(narrow.save).read()) < 0.7 * len(written(full.save).read())
    np.testing.assert_allclose(Stencil.load(written(narrow.save)).embed(PLANTED.graph), narrow.embed(), atol=1e-4)


@pytest.mark.parametrize("dimensions", [2, 7, 24, 200])
def test_it_gives_any_dimensions(monkeypatch, dimensions):
    monkeypatch.setattr(tuning, "LARGE_GRAPH", 1000)
    vectors = fitted(dimensions=dimensions, steps=1).embed()
    assert vectors.shape == (3000, dimensions)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_a_residual_of_noise_does_not_grow_with_the_graph(monkeypatch):
    monkeypatch.setattr(tuning, "SMALL_GRAPH", 300)
    assert float(fitted().network.maps["weight"]) < 1.5 * tuning.Recipe.residual


@pytest.mark.parametrize("rank", [0, 3, 6])
def test_a_tall_basis_spans_its_columns_whatever_their_rank(monkeypatch, rank):
    monkeypatch.setattr(tuning, "LARGE_GRAPH", 10)
    columns = (normal(500, 6) * torch.logspace(0, -3, 6))[:, :rank] @ normal(6, 6)[:rank]
    basis = orthonormal(columns.clone())
    torch.testing.assert_close(basis @ (basis.T @ columns), columns, atol=1e-3, rtol=0)
    assert torch.linalg.matrix_norm(basis, 2) < 1.01


def test_late_rounds_that_are_kept_give_the_vectors_of_those_diffused_again(monkeypatch):
    monkeypatch.setattr(tuning, "LARGE_GRAPH", 1000)
    monkeypatch.setattr(tuning, "KEPT_COLUMNS", 10_000)
    kept = fitted().embed()
    monkeypatch.setattr(tuning, "KEPT_COLUMNS", 0)
    np.testing.assert_allclose(kept, fitted().embed(), atol=1e-3)
