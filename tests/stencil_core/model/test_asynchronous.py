"""The GPU's way through training, checked with no GPU.

A CPU-only torch can neither index nor differentiate fake CUDA tensors, so steps run on the `meta` device, which takes
the same branches as CUDA. Its tensors hold no values, so whatever would wait for the device raises.
"""

from importlib import import_module

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from stencil_core import Config, StencilError
from stencil_core.linalg.tensors.sparse import SparseRows
from stencil_core.model import sampling, training
from stencil_core.model.agreement.cca import Basis
from stencil_core.model.agreement.encoder import Encoder
from stencil_core.model.agreement.mixing import Mixing
from stencil_core.model.agreement.training import AgreementTrainer
from stencil_core.model.feature_store import FeatureStore
from stencil_core.model.paper import inputs
from stencil_core.model.paper.fitting import PaperFitting
from stencil_core.tuning.model import Recipe
from tests.stencil_core.graphs import DENSE, PAP, PVP, SPARSE, library, view_of
from tests.stencil_core.helpers import refused, written
from tests.stencil_core.models import CPU, HARDNESS, SMALL, normal, small_model

META = torch.device("meta")

# With few walks a step gathers its rows; with many it projects them all.
every_batch = pytest.mark.parametrize("batch", [{"batch_size": 2, "walks": 1}, {}], ids=["gathered", "whole"])
every_hardness = pytest.mark.parametrize("hardness", HARDNESS)


class MetaGenerator(torch.Generator):
    device = META


class OnlyOnTheDevice(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        tensors = [leaf for leaf in tree_leaves((args, kwargs, result)) if torch.is_tensor(leaf)]
        assert all(tensor.is_meta or not tensor.ndim for tensor in tensors), f"{function} touches the host"
        return result


@pytest.fixture
def on_meta(monkeypatch):
    monkeypatch.setattr(training, "seeded", lambda *_: MetaGenerator())
    monkeypatch.setattr(import_module("torch.optim.adam"), "_device_dtype_check_for_fused", lambda _: None)
    # `meta` has no CSR product, which finding the eigenvectors needs before the first step.
    monkeypatch.setattr(SparseRows, "_as_csr", lambda rows, width: torch.empty(len(rows), width, device=META))


@pytest.fixture
def in_runs(monkeypatch):
    monkeypatch.setattr(training, "is_asynchronous", lambda _: True)


def views_of(graph):
    return [view_of(graph, PAP), view_of(graph, PVP)]


def loss_of_a_step(trainer):
    with OnlyOnTheDevice():
        return trainer.step(0)


@pytest.mark.parametrize(
    "wait", [torch.Tensor.tolist, torch.unique, lambda x: x.repeat_interleave(x), lambda x: x[torch.tensor([0])]]
)
def test_waiting_for_the_device_is_noticed(wait):
    with pytest.raises((RuntimeError, AssertionError)), OnlyOnTheDevice():
        wait(torch.arange(3, device=META))


@every_batch
@every_hardness
@pytest.mark.parametrize("features", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_a_paper_step_stays_on_the_device_and_never_waits_for_it(on_meta, features, hardness, batch):
    graph, config = library(features=features), Config.create(**SMALL, **batch, hardness=hardness)
    assert loss_of_a_step(PaperFitting(graph, views_of(graph), config, META, Recipe()).trainer()).is_meta


@every_batch
@every_hardness
def test_a_default_step_stays_on_the_device_and_never_waits_for_it(on_meta, hardness, batch):
    trainer = AgreementTrainer(
        Encoder(2, 8, 8, 2, torch.Generator()).to(META),
        FeatureStore(torch.empty(12, 5, device=META), META),
        Basis(torch.empty(5, 8, device=META), lead=2),
        views_of(library()),
        Mixing(torch.empty(2, device=META), own=1, position=0.3, is_homophilous=True, best_correlation=0.5),
        Config.create(dimensions=8, heads=2, hardness=hardness, **batch),
        Recipe(),
    )
    assert loss_of_a_step(trainer).is_meta


@pytest.mark.parametrize("nodes", [[[7, 3], [3, 11]], [list(range(12))] * 2], ids=["gathered", "whole"])
@pytest.mark.parametrize("features", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_rows_of_fixed_shape_are_the_nodes_own_and_shared_by_repeats(monkeypatch, features, nodes):
    for module in inputs, sampling:
        monkeypatch.setattr(module, "is_asynchronous", lambda _: True)
    table, nodes, weight = inputs.Scaling.fit(features).apply(features, CPU), torch.tensor(nodes), normal(20, 3)
    weight = weight[: features.shape[1]]
    rows, index = inputs.rows_for(table, nodes)
    assert isinstance(rows, SparseRows) == (features is SPARSE)
    torch.testing.assert_close((rows @ weight)[index], (table @ weight)[nodes])
    assert len(index.unique()) == len(nodes.unique())


@pytest.mark.parametrize("options", [{"steps": 45}, {"steps": 400, "early_stopping": True}], ids=["fixed", "stopped"])
def test_steps_taken_in_runs_end_as_those_taken_singly(request, options):
    singly, seen = small_model(**options).fit(library()), []
    request.getfixturevalue("in_runs")
    model = small_model(**options).fit(library(), on_progress=seen.append)
    last = len(singly.losses)
    assert [progress.step for progress in seen if progress.phase == "training"] == [*range(20, last, 20), last]
    assert model.losses == singly.losses
    np.testing.assert_array_equal(model.embed(), singly.embed())


def test_runs_resume_from_any_step(request):
    unbroken, files, seen = small_model(steps=25), [], []
    unbroken.fit(library(), on_progress=lambda p: p.step == 7 and files.append(written(unbroken.save_checkpoint)))
    request.getfixturevalue("in_runs")
    resumed = small_model(steps=25).fit(library(), resume=files[0], on_progress=seen.append)
    assert [progress.step for progress in seen if progress.phase == "training"] == [20, 25]
    np.testing.assert_array_equal(resumed.embed(), unbroken.embed())


def test_a_run_names_the_step_that_diverged(in_runs, monkeypatch):
    monkeypatch.setattr(training.Trainer, "step", lambda _, number: torch.tensor(np.nan if number >= 4 else 1.0))
    with refused(StencilError, "diverged at step 5."):
        small_model(steps=30).fit(library())
