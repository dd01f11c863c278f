"""What happens when a graph outgrows a block, a sample or the device."""

import numpy as np
import pytest
import torch

from stencil_core import Graph, Stencil, StencilError
from stencil_core.graph.example import example_job
from stencil_core.linalg.tensors.sampling import sample
from stencil_core.model import feature_store
from stencil_core.model.agreement.fitting import AgreementFitting
from stencil_core.model.agreement.positions import positional_encoding
from stencil_core.model.paper.training import PaperTrainer
from stencil_core.propagation.metapath import MetapathOperator
from stencil_core.tuning import model as tuning
from tests.stencil_core.graphs import AUTHORS, DENSE, SPARSE, chain_view, library, random_weights
from tests.stencil_core.helpers import refused, written
from tests.stencil_core.models import CPU, normal, seeded, small_model

JOB = example_job()
GRAPH = Graph.from_dict(JOB["graph"])
VIEWS = chain_view(random_weights(12, 12)), chain_view(AUTHORS, AUTHORS.T)

every_preset = pytest.mark.parametrize("preset", ["paper", "default", "fast"])
every_input = pytest.mark.parametrize("features", [DENSE, SPARSE, None], ids=["dense", "sparse", "none"])


def cosines(vectors):
    return vectors @ vectors.T


def small_cosines(preset, features):
    return cosines(
        small_model(preset=preset, steps=0 if preset == "fast" else 3).fit(library(features=features)).embed()
    )


@every_preset
@every_input
def test_the_size_of_a_block_changes_no_vector(monkeypatch, preset, features):
    whole = small_cosines(preset, features)
    monkeypatch.setattr(tuning, "CPU_BLOCK_VALUES", 40)
    np.testing.assert_allclose(small_cosines(preset, features), whole, atol=1e-3)


@every_preset
@pytest.mark.parametrize("features", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_features_streamed_from_the_host_give_the_same_vectors(monkeypatch, preset, features):
    resident = small_cosines(preset, features)
    monkeypatch.setattr(tuning, "CPU_BLOCK_VALUES", 40)
    monkeypatch.setattr(feature_store.FeatureStore, "of", feature_store.HostFeatureStore)
    np.testing.assert_allclose(small_cosines(preset, features), resident, atol=1e-3)


@pytest.mark.parametrize(("size", "home"), [(300, "cuda"), (301, "cpu")])
def test_features_may_take_a_quarter_of_the_free_and_cached_device_memory(monkeypatch, size, home):
    for name, value in ("mem_get_info", (1000, 8000)), ("memory_reserved", 700), ("memory_allocated", 500):
        monkeypatch.setattr(torch.cuda, name, lambda _, value=value: value)
    assert feature_store.storage_device(size, torch.device("cuda")).type == home


def test_what_is_read_from_a_store_on_the_host_arrives_on_the_device():
    hosted = feature_store.FeatureStore.of(normal(12, 5), torch.device("meta"))
    read = [hosted[torch.tensor([3, 1])], hosted @ torch.empty(5, 2, device="meta"), next(hosted.blocks())[1]]
    assert (hosted.values.device, {part.device.type for part in read}) == (CPU, {"meta"})


@pytest.mark.parametrize("view", VIEWS, ids=["one hop", "two hops"])
def test_the_sample_blocks_and_mean_of_a_lazy_product_are_those_of_the_whole(monkeypatch, view):
    monkeypatch.setattr(tuning, "SAMPLE_ROWS", 5)
    operator, z = MetapathOperator(view, seeded(), CPU), normal(12, 3)
    lazy, whole = operator.lazy(z), operator(z)
    expected = sample(whole), whole[4:9], whole.mean(dim=0)
    torch.testing.assert_close((lazy.sample, lazy[4:9], lazy.mean()), expected)


@pytest.mark.parametrize("view", VIEWS, ids=["one hop", "two hops"])
def test_smoothing_in_blocks_reads_no_row_that_it_has_overwritten(monkeypatch, view):
    def encoded():
        return cosines(
            positional_encoding([MetapathOperator(view, seeded(), CPU)], torch.ones(1), 8, tuning.Recipe(), seeded())
        )

    monkeypatch.setattr(tuning, "SAMPLE_ROWS", 10)
    whole = encoded()
    monkeypatch.setattr(tuning, "CPU_BLOCK_VALUES", 256)
    torch.testing.assert_close(encoded(), whole, atol=0.01, rtol=0.01)


def paper_model():
    return Stencil(JOB["metapaths"], preset="paper", steps=4, batch_size=128, device="cpu")


def allow_batches(monkeypatch, largest):
    """Gives the list of the sizes that are tried."""
    loss, tried = PaperTrainer.loss, []

    def limited(trainer, anchors, generator):
        tried.append(len(anchors))
        if len(anchors) > largest:
            raise torch.OutOfMemoryError
        return loss(trainer, anchors, generator)

    monkeypatch.setattr(PaperTrainer, "loss", limited)
    return tried


def test_a_step_that_runs_out_of_memory_is_taken_again_with_half_the_batch(monkeypatch):
    expected = Stencil(JOB["metapaths"], preset="paper", steps=4, batch_size=32, device="cpu").fit(GRAPH)
    tried = allow_batches(monkeypatch, 40)
    model = paper_model().fit(GRAPH)
    assert tried == [128, 64, 32, 32, 32, 32]
    assert any("out of device memory" in warning and "128 nodes to 32" in warning for warning in model.warnings)
    np.testing.assert_array_equal(model.embed(), expected.embed())


def test_a_resumed_run_keeps_the_smaller_batch(monkeypatch):
    model, files, tried = paper_model(), [], allow_batches(monkeypatch, 40)
    model.fit(GRAPH, on_progress=lambda p: p.step == 2 and files.append(written(model.save_checkpoint)))
    tried.clear()
    assert paper_model().fit(GRAPH, resume=files[0]).warnings == model.warnings
    assert tried == [32, 32]


def test_when_no_batch_fits_the_error_names_the_cause_and_the_mend(monkeypatch):
    allow_batches(monkeypatch, 0)
    with refused(StencilError, "ran out of memory", "batch of 16", "config.dimensions", "'cpu'"):
        paper_model().fit(GRAPH)


def test_running_out_of_memory_outside_training_names_the_cause_and_the_mend(monkeypatch):
    def finish(*_, width):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(AgreementFitting, "finish", finish)
    with refused(StencilError, "ran out of memory", "config.dimensions", "'cpu'"):
        small_model(preset="default").fit(library())
