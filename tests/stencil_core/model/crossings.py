"""The library from end to end on a second device, beside the CPU. test_crossings.py runs it, in a process of its own.

The device is the simulated one, unless `STENCIL_TEST_DEVICE` names another. Only the library's dependencies are needed.
"""

import os
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from stencil_core import Stencil, archive, config
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.graph.forecast.triples import FactorisationSize
from stencil_core.labels.fitting import fit_predictor
from stencil_core.model import feature_store, sampling
from stencil_core.model.devices import is_asynchronous
from stencil_core.model.evaluation import evaluate, probed_nodes
from stencil_core.model.extension import embed_new
from stencil_core.model.paper import inputs as paper_inputs
from stencil_core.model.pyg import StencilEncoder
from stencil_core.propagation.transitions import transpose_relations
from stencil_core.triples.index import TripleIndex
from stencil_core.triples.training import ComplEx, Run
from stencil_core.tuning import labels as tuned_labels
from stencil_core.tuning import model as tuning
from tests.stencil_core import simulated_device
from tests.stencil_core.graphs import PAP, PVP, edges, graph_of
from tests.stencil_core.model import test_release as release

DEVICE = os.environ.get("STENCIL_TEST_DEVICE", simulated_device.NAME)
IS_SIMULATED = DEVICE == simulated_device.NAME
if IS_SIMULATED:
    simulated_device.install()
    config.DEVICE_PATTERN += f"|{DEVICE}"

PAPERS, GROWN, AUTHORS = 120, 126, 30
KINDS = ["dense", "sparse", "none", "on_authors", "citing", "shuffled"]

both_methods = pytest.mark.parametrize("preset", ["default", "paper"])
both_ways = pytest.mark.parametrize(("first", "second"), [("cpu", DEVICE), (DEVICE, "cpu")])


def papers(kind="dense", count=PAPERS, *, has_labels=False):
    """Three planted classes. A larger `count` adds papers to the same graph."""
    rng, classes = np.random.default_rng(0), np.arange(GROWN) % 3

    def links(target_type, each, targets):
        is_faithful = rng.random((GROWN, each)) < 0.8
        groups = np.where(is_faithful, classes[:, None], rng.integers(3, size=(GROWN, each)))
        ends = groups + 3 * rng.integers(targets // 3, size=(GROWN, each))
        pairs = [(paper, end) for paper in range(count) for end in set(ends[paper].tolist())]
        return edges("paper", target_type, pairs)

    numbers = 2 * np.eye(3, 5)[classes] + rng.normal(size=(GROWN, 5))
    words = 1.0 * (rng.random((GROWN, 30)) < np.where(np.arange(30) % 3 == classes[:, None], 0.4, 0.05))
    blocks = [links("author", 3, AUTHORS), links("venue", 1, 9)]
    order = np.arange(count)[::-1] if kind == "shuffled" else np.arange(count)
    paper, author = {"ids": order.tolist()}, {"ids": range(AUTHORS)}
    if kind == "citing":
        blocks.append(links("paper", 2, PAPERS))
    if kind == "on_authors":
        author["features"] = np.hstack([numbers, words])[:AUTHORS]
    elif kind != "none":
        paper["features"] = (words if kind == "sparse" else numbers)[order]
    if has_labels:
        paper["labels"] = [f"c{number}" for number in classes[order]]
    return graph_of(*blocks, paper=paper, author=author)


def model_on(device, preset, **options):
    steps = {} if preset == "fast" else {"steps": 2, "batch_size": 32}
    return Stencil([PAP, PVP], preset=preset, dimensions=8, heads=2, device=device, **steps | options)


def assert_same_cosines(found, expected):
    """An axis may have either sign. CUDA also draws other walks, so its training ends elsewhere."""
    differences = np.abs(found @ found.T - expected @ expected.T)
    if IS_SIMULATED:
        assert differences.max() < 0.01
    else:
        assert differences.mean() < 0.3


def assert_fits_alike(graph, preset, **options):
    found, expected = (model_on(device, preset, **options).fit(graph) for device in (DEVICE, "cpu"))
    assert {weight.device.type for weight in found.network.parameters()} == {torch.device(DEVICE).type}
    assert_same_cosines(found.embed(), expected.embed())
    assert_allclose(found.embed(graph), found.embed(), atol=2e-3)


def outputs(model, graph):
    weights = model.network.feature_weights("paper")
    parts = [model.embed(graph), model.embed(graph, raw=True), model.embed_own(graph), model.embed_parts(graph)]
    return [*parts, *model.embed_views(graph).values(), [] if weights is None else weights]


def assert_all_close(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert_allclose(one, other, atol=3e-3, rtol=1e-3)


def moved(model, device, folder, **options):
    model.save(file := folder / f"{device}.npz")
    return Stencil.load(file, device=device, **options)


@pytest.fixture
def same_draws(monkeypatch):
    """The CPU then trains on the same walks, and drops out the same rows."""
    monkeypatch.setattr(simulated_device.Generator, "draws_as_the_cpu", True)
    for module in sampling, paper_inputs:
        monkeypatch.setattr(module, "is_asynchronous", lambda _: True)


@pytest.fixture(params=["resident", "streamed"])
def storage(request, monkeypatch, same_draws):
    """Whether the features are kept on the device, or on the host."""
    if request.param == "streamed":
        monkeypatch.setattr(feature_store, "fits", lambda *_: False)
        monkeypatch.setattr(paper_inputs, "is_asynchronous", is_asynchronous)  # by which it tells where they are


@pytest.fixture
def large(monkeypatch):
    lowered = {"LARGE_GRAPH": 20, "SAMPLE_ROWS": 100, "WORD_SAMPLE_ROWS": 100, "SMALL_GRAPH": 50}
    for name, value in (lowered | {"GPU_BLOCK_VALUES": 2048, "CPU_BLOCK_VALUES": 2048}).items():
        monkeypatch.setattr(tuning, name, value)


@pytest.mark.parametrize(
    "crossing",
    [
        lambda x: x + torch.ones(3),
        lambda x: x @ torch.ones(3),
        lambda x: torch.cat([x, torch.ones(3)]),
        lambda x: torch.tensor(1.0).add_(x.sum()),
        lambda x: torch.ones(3)[x.long()],
        lambda x: x.index_select(0, torch.tensor([0])),
        lambda x: x.__setitem__(torch.tensor([0, 1]), torch.ones(2)),
        lambda x: x.numpy(),
        np.asarray,
        lambda x: x.normal_(generator=torch.Generator()),
        lambda x: torch.rand(3, generator=torch.Generator(DEVICE)),
        lambda x: torch.asarray(np.ones(3), device=DEVICE, copy=False),
    ],
)
def test_the_device_refuses_what_cuda_does(crossing):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=r"device|generator"):
        crossing(torch.ones(3, device=DEVICE))


def test_the_device_allows_what_cuda_does():
    x = torch.arange(3.0, device=DEVICE) * torch.tensor(2.0)
    x[:1] = torch.ones(1)
    x[np.array([1])] = 3
    assert torch.empty(2).copy_(x[torch.tensor([0, 1])]).tolist() == [1, 3]
    assert x.cpu().numpy().tolist() == [1, 3, 4]


@pytest.mark.filterwarnings("ignore:Sparse")
def test_the_device_multiplies_and_transposes_a_csr_matrix():
    parts = [torch.tensor(part, device=DEVICE) for part in ([0, 1, 2], [1, 0], [2.0, 3.0])]
    matrix, x = torch.sparse_csr_tensor(*parts, (2, 2)), torch.eye(2, device=DEVICE)
    assert (matrix @ x).tolist() == [[0, 2], [3, 0]]
    assert torch.addmm(x, matrix, x).tolist() == [[1, 2], [3, 1]]
    assert matrix.to_sparse_csc().values().tolist() == [3, 2]
    with pytest.raises(RuntimeError, match="device"):
        matrix @ x.cpu()


def test_relations_are_transposed_on_the_device_as_on_the_host(monkeypatch):
    monkeypatch.setattr(tuning, "FEWEST_TRANSPOSED_ON_GPU", 1)
    relations = papers("citing").relations
    transpose_relations(relations, torch.device(DEVICE))
    for relation in relations:
        assert relation.has_transpose
        assert relation.transposed.has_canonical_format
        np.testing.assert_array_equal(relation.transposed.toarray(), relation.matrix.T.toarray())


@pytest.mark.parametrize(
    ("preset", "kind"),
    [("fast", "dense"), *(("default", kind) for kind in KINDS), *(("paper", kind) for kind in KINDS[:3])],
)
def test_a_fit_is_as_on_the_cpu(storage, preset, kind):
    assert_fits_alike(papers(kind), preset)


@pytest.mark.parametrize("hardness", ["ppr", "pe", "de"])
def test_hard_negatives_are_as_on_the_cpu(same_draws, hardness):
    assert_fits_alike(papers(), "default", hardness=hardness, steps=1)


@pytest.mark.parametrize("kind", ["none", "on_authors", "citing"])
def test_a_large_fit_is_as_on_the_cpu(storage, large, kind):
    assert_fits_alike(papers(kind), "default")


def test_wide_features_are_narrowed_as_on_the_cpu(monkeypatch, storage):
    for name in "WIDEST_UNREDUCED", "DIFFUSED_COLUMNS", "FEWEST_COMPONENTS", "WIDE_FOR_RANK":
        monkeypatch.setattr(tuning, name, 2)
    graph, noise = papers(), np.random.default_rng(0).normal(size=(PAPERS, 60))
    wide = replace(graph.nodes["paper"], features=np.hstack([graph.nodes["paper"].features, noise], dtype=np.float32))
    assert_fits_alike(replace(graph, nodes=graph.nodes | {"paper": wide}), "default")


@both_ways
@both_methods
@pytest.mark.parametrize("kind", ["sparse", "none"])
def test_a_model_loads_onto_the_other_device(monkeypatch, tmp_path, first, second, preset, kind):
    monkeypatch.setattr(archive, "_FEWEST_MAPPED_BYTES", 0)
    graph = papers(kind)
    model = model_on(first, preset).fit(graph)
    model.align(np.arange(PAPERS), model.embed()[:, ::-1].copy())
    expected = outputs(model, graph)
    assert_all_close(outputs(moved(model, second, tmp_path), graph), expected)
    for access in "map", "again", "lazy":
        loaded = Stencil.load(tmp_path / f"{second}.npz", device=second, access=access)
        assert_allclose(loaded.embed(graph), expected[0], atol=2e-3)


@pytest.mark.parametrize("run", release.RUNS)
def test_a_model_of_the_first_release_gives_the_recorded_vectors(run):
    unit, parts = release.outputs(Stencil.load(release.FOLDER / f"{run}.model.npz", device=DEVICE), run)
    for name, found in (unit | parts).items():
        assert_allclose(found, release.recorded(run)[name], atol=3e-3, err_msg=name)


@pytest.mark.parametrize("run", release.CHECKPOINTS)
def test_a_checkpoint_of_the_first_release_resumes(same_draws, run):
    stored, graph, vectors = release.stored_model(run), release.graph_of(run), []
    for device in DEVICE, "cpu":
        model = Stencil(stored.metapaths, **asdict(stored.config) | {"device": device})
        vectors.append(model.fit(graph, resume=release.FOLDER / f"{run}.checkpoint.npz").embed())
    assert_same_cosines(*vectors)


@both_ways
@both_methods
def test_a_checkpoint_resumes_on_the_other_device(monkeypatch, same_draws, tmp_path, first, second, preset):
    monkeypatch.setattr(tuning, "STOPPING_WINDOW", 2)  # a device reports once a window
    unbroken, file = model_on(first, preset, steps=4), tmp_path / "checkpoint.npz"
    unbroken.fit(papers(), on_progress=lambda progress: progress.step == 2 and unbroken.save_checkpoint(file))
    resumed = model_on(second, preset, steps=4).fit(papers(), resume=file)
    assert resumed.losses[:2] == pytest.approx(unbroken.losses[:2])
    assert_same_cosines(resumed.embed(), unbroken.embed())


@both_methods
@pytest.mark.parametrize(("first", "second"), [("cpu", DEVICE), (DEVICE, "cpu"), (DEVICE, DEVICE)])
def test_training_starts_from_a_model_on_either_device(same_draws, tmp_path, first, second, preset):
    earlier, grown = model_on("cpu", preset).fit(papers()), papers(count=GROWN)
    found = model_on(second, preset).fit(grown, start_from=moved(earlier, first, tmp_path))
    assert not any("afresh" in warning for warning in found.warnings)
    assert_same_cosines(found.embed(), model_on("cpu", preset).fit(grown, start_from=earlier).embed())


@pytest.mark.parametrize(("preset", "kind"), [*(("fast", kind) for kind in KINDS), ("paper", "dense")])
def test_a_model_is_erased_and_extended_as_on_the_cpu(tmp_path, preset, kind):
    model, grown, results = model_on("cpu", preset).fit(papers(kind)), papers(kind, GROWN), []
    vectors = model.embed()
    for one in moved(model, DEVICE, tmp_path), model:
        if one.network.fitted_ids:
            one.network.erase(np.array([0, 5]))
        extension = embed_new(one, grown, PAPERS, vectors.__getitem__)
        results.append([extension.vectors, extension.parts, one.embed(grown)])
    assert_all_close(*results)


@pytest.mark.parametrize("preset", ["fast", "paper"])
@pytest.mark.parametrize("has_labels", [True, False])
def test_vectors_are_evaluated_as_on_the_cpu(storage, preset, has_labels):
    graph, evaluations = papers(has_labels=has_labels), []
    for device in DEVICE, "cpu":
        probed = probed_nodes(graph.nodes["paper"])
        evaluations.append(evaluate(model_on(device, preset).fit(graph, baselines=probed), graph, probed=probed))
    assert evaluations[0].baselines == pytest.approx(evaluations[1].baselines, abs=0.1)


@both_ways
@both_methods
@pytest.mark.parametrize("kind", ["sparse", "none"])
def test_an_encoder_moves_to_the_other_device(first, second, preset, kind):
    graph = papers(kind)
    model, data = model_on(first, preset).fit(graph), graph.to_pyg()
    encoder = StencilEncoder(model, cached=True)
    encoder(data)
    vectors = encoder.to(second)(data.to(second))
    assert vectors.device.type == torch.device(second).type
    assert_allclose(vectors.detach().cpu(), model.embed(), atol=2e-3)
    vectors[:, 0].sum().backward()
    assert any(weight.grad is not None and weight.grad.any() for weight in encoder.network.parameters())
    if preset == "default" and kind == "sparse":
        assert_allclose(encoder.network.feature_weights("paper"), model.network.feature_weights("paper"), atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "target", "storage"),
    [("citing", "classes", "resident"), ("sparse", "lists", "streamed"), ("on_authors", "number", "resident")],
    indirect=["storage"],
)
def test_a_predictor_is_as_on_the_cpu(monkeypatch, kind, target, storage):
    shortened = {
        "FEWEST_STEPS": 3,
        "CHECKS": 1,
        "FEWEST_FOR_RIVALS": 30,
        "MOST_TREES": 2,
        "FEWEST_ROUNDS": 2,
        "SMALL_SET": 0,
    }
    for name, value in shortened.items():
        monkeypatch.setattr(tuned_labels, name, value)
    graph, rows = papers(kind), np.arange(100)
    vectors = model_on("cpu", "fast").fit(graph).embed()
    if target == "number":
        labels = NumberSet.fit(rows, rows % 3 + rows / 100, vectors.__getitem__)
    else:
        names = [f"c{row % 3}" if target == "classes" else [f"c{row % 3}", f"d{row % 2}"] for row in rows]
        labels = LabelSet.fit(rows, names, vectors.__getitem__)
    paths = ["paper-author-paper-venue-paper"]
    found, expected = (fit_predictor(graph, "paper", vectors, labels, paths, device) for device in (DEVICE, "cpu"))
    assert np.abs(found.table(np.arange(PAPERS)) - expected.table(np.arange(PAPERS))).mean() < 0.05


def test_a_factorisation_is_as_on_the_cpu():
    index = TripleIndex(papers())
    size = replace(FactorisationSize.of(index.graph, on_gpu=False), rank=8, negatives=50)
    features = np.random.default_rng(0).normal(size=(index.entity_count, 3)).astype(np.float32)
    on_cpu, on_device = (ComplEx(size, len(index.hops), features, torch.device(name), 0) for name in ("cpu", DEVICE))
    on_device.restore(on_cpu.state())
    for model in on_cpu, on_device:
        list(model.train(Run(index, penalty=0.05, steps=2, seed=0)))
    assert np.median(np.abs(on_device.factors().entities - on_cpu.factors().entities)) < 0.02
