from itertools import cycle, product

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from stencil_core import Graph, GraphError, Stencil, StencilError
from stencil_core.graph.example import example_job
from stencil_core.graph.views import ViewCache, select_views
from stencil_core.model import formats
from tests.stencil_core.graphs import AUTHORS, DENSE, PAP, PVP, SPARSE, VENUES, contents, edges, graph_of, library
from tests.stencil_core.helpers import refused, written
from tests.stencil_core.models import HARDNESS, SMALL, assert_unit_rows, small_model, vectors_of

every_hardness = pytest.mark.parametrize("hardness", HARDNESS)
every_input = pytest.mark.parametrize("features", [DENSE, SPARSE, None], ids=["dense", "sparse", "none"])

INPUTS = "dense", "sparse", "none"
EACH_ONCE = list(zip(cycle(INPUTS), HARDNESS))
SHAPES = {
    "two nodes": ([(0, "a"), (1, "a")], 2),
    "one hub": ([(paper, "hub") for paper in range(12)], 12),
    "unreached nodes": ([(1, "a"), (2, "a"), (3, "b")], 6),
    "many pieces": ([(paper, paper // 2) for paper in range(12)], 12),
    "repeated edges": ([(0, "a"), (0, "a"), (1, "a"), (2, "a")], 3),
}


@pytest.fixture(scope="module", params=["paper", "default"], autouse=True)
def preset(request):
    """Every test here holds for both methods."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SMALL, "preset", request.param)
        yield request.param


@pytest.fixture(scope="module")
def model(preset):
    return small_model().fit(library())


@pytest.fixture(params=[1, 2])
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


def checkpoint(model, graph, step):
    files = {}

    def keep(progress):
        if progress.phase == "training":
            files[progress.step] = written(model.save_checkpoint)

    model.fit(graph, on_progress=keep)
    return files[step]


def test_vectors_are_one_float32_row_a_node(model):
    assert (model.embed().shape, model.embed().dtype) == ((12, 8), np.float32)


def test_vectors_are_the_raw_ones_centred_and_of_unit_length(model):
    centred = model.embed(raw=True) - model.embed(raw=True).mean(axis=0)
    assert_allclose(model.embed(), centred / np.linalg.norm(centred, axis=1, keepdims=True), atol=1e-5)


def test_the_weighted_views_and_the_own_part_sum_to_the_raw_vectors(model):
    views = model.embed_views()
    weighted = sum(model.metapath_weights[p] * views[p] for p in (PAP, PVP))
    assert_allclose(weighted + model.embed_own(), model.embed(raw=True), atol=1e-6)


def test_changing_an_answer_does_not_change_the_model():
    model = small_model([PAP]).fit(library())
    before = model.embed().copy()
    for answer in model.embed(), model.embed(raw=True), model.embed_views()[PAP], model.embed_own():
        answer[:] = 0
    assert_array_equal(model.embed(), before)


@every_input
def test_fitting_leaves_the_graph_as_it_was(features):
    graph = library(features=features)
    vectors_of(graph)
    assert contents(graph) == contents(library(features=features))


def test_progress_gives_each_phase_step_and_loss():
    seen = []
    model = small_model(steps=2).fit(library(), on_progress=seen.append)
    first, second = model.losses
    expected = [("preparing", 0, None), ("training", 1, first), ("training", 2, second), ("embedding", 2, second)]
    assert [(progress.phase, progress.step, progress.loss) for progress in seen] == expected


@every_hardness
@every_input
@pytest.mark.parametrize(("pairs", "count"), SHAPES.values(), ids=SHAPES)
def test_every_node_of_an_odd_graph_gets_a_unit_vector(pairs, count, features, hardness):
    paper = {"ids": range(count), "features": None if features is None else features[:count]}
    assert_unit_rows(
        vectors_of(graph_of(edges("paper", "author", pairs), paper=paper), [PAP], hardness=hardness), count
    )


@every_hardness
@pytest.mark.parametrize("metapath", ["paper-paper", "paper-[cites]->paper", "paper-[cites]->paper<-[cites]-paper"])
def test_self_loops_and_dead_ends_train(metapath, hardness):
    graph = graph_of(edges("paper", "paper", [(0, 0), (0, 1), (2, 1), (3, 3)], relation="cites"))
    assert_unit_rows(vectors_of(graph, [metapath], hardness=hardness), 4)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 2},
        {"mixed_negatives": 0},
        {"hard_candidates": 1, "mixed_negatives": 1, "walks": 1},
        {"dimensions": 2},
        {"temperature": 0.01, "learning_rate": 1},
        {"seed": 2**63 - 1},
    ],
    ids=str,
)
def test_settings_at_their_limits_train(options):
    assert_unit_rows(vectors_of(library(), **options), 12)


@pytest.mark.parametrize("features", [np.full((12, 2), 0.1), np.zeros((12, 2)), sparse.csr_array((12, 2))])
def test_constant_features_give_way_to_structure_with_a_warning(features):
    model = small_model().fit(library(features=features))
    assert_array_equal(model.embed(), vectors_of(library(features=None)))
    assert ["same features" in warning for warning in model.warnings] == [True]


def test_an_empty_view_is_warned_of_and_gets_no_weight():
    model = small_model([PVP, PAP]).fit(library(venues=np.eye(12)))
    assert (model.metapath_weights, [PVP in warning for warning in model.warnings]) == ({PAP: 1}, [True])


@pytest.mark.parametrize("features", [DENSE, SPARSE], ids=["dense", "sparse"])
def test_dense_and_csr_features_give_the_same_vectors(features):
    csr = sparse.csr_array(features)
    sent = {"indptr": csr.indptr, "indices": csr.indices, "values": csr.data, "width": csr.shape[1]}
    assert_array_equal(vectors_of(library(features=sent)), vectors_of(library(features=features.tolist())))


@pytest.mark.parametrize("features", [DENSE, SPARSE], ids=["dense", "sparse"])
@pytest.mark.parametrize("scale", [2.0**-110, 2.0**125])
def test_the_scale_of_features_does_not_matter(features, scale):
    assert_array_equal(vectors_of(library(features=features * scale)), vectors_of(library(features=features)))


@every_hardness
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**125])
def test_the_scale_of_weights_does_not_matter(scale, hardness):
    scaled = library(AUTHORS * scale, VENUES * scale)
    assert_array_equal(vectors_of(scaled, hardness=hardness), vectors_of(library(), hardness=hardness))


@every_hardness
@pytest.mark.parametrize("lowest", [-320, -38, -6])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_weights_of_wildly_mixed_sizes_train(lowest, hardness):
    assert_unit_rows(vectors_of(library(AUTHORS * np.logspace(lowest, 37, 12)[:, None]), hardness=hardness), 12)


@pytest.mark.parametrize(
    ("inputs", "hardness"),
    [
        pytest.param(inputs, hardness, marks=() if (inputs, hardness) in EACH_ONCE else pytest.mark.long)
        for inputs, hardness in product(INPUTS, HARDNESS)
    ],
)
@pytest.mark.usefixtures("threads")
def test_the_same_seed_gives_the_same_vectors(inputs, hardness):
    # Large enough for torch to share the work among its threads.
    job = example_job(papers=200)
    paper = job["graph"]["nodes"]["paper"]
    paper["features"] = {"dense": np.add(paper["features"], 1), "sparse": paper["features"], "none": None}[inputs]
    graph = Graph.from_dict(job["graph"])
    assert_array_equal(*(vectors_of(graph, hardness=hardness, dimensions=64, heads=8, steps=2) for _ in range(2)))


def test_another_seed_gives_other_vectors(preset):
    assert not np.allclose(*(vectors_of(library(features=None), seed=seed) for seed in (0, 1)), atol=0.1)


def test_fitting_again_starts_afresh(model):
    assert_array_equal(small_model().fit(library(features=SPARSE)).fit(library()).embed(), model.embed())


def test_training_leaves_the_global_random_state_alone():
    before = torch.get_rng_state()
    vectors_of(library(features=None), hardness="pe")
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("labels", [list("ab" * 6), list("aaaabbbbcccc"), ["a", None] * 6])
def test_labels_do_not_change_the_vectors(model, labels):
    assert_array_equal(vectors_of(library(labels=labels)), model.embed())


@every_input
def test_a_loaded_model_gives_the_same_vectors(features, tmp_path):
    graph = library(features=features)
    model = small_model().fit(graph)
    model.save(tmp_path / "model")
    assert_array_equal(Stencil.load(tmp_path / "model", device="cpu").embed(graph), model.embed())


def test_a_loaded_model_keeps_what_was_learnt_about_the_run():
    model = small_model([PVP, PAP]).fit(library(venues=np.eye(12)))
    loaded = Stencil.load(written(model.save), device="cpu")
    for name in "config", "losses", "warnings", "metapath_weights":
        assert getattr(loaded, name) == getattr(model, name)


def test_new_nodes_elsewhere_in_the_graph_do_not_move_a_vector(model):
    grown = [sparse.block_diag([hop, np.ones((2, 1))]).toarray() for hop in (AUTHORS, VENUES)]
    graph = library(*grown, features=np.vstack([DENSE, 50 * DENSE[:2]]))
    assert_allclose(model.embed(graph)[:12], model.embed(), atol=1e-5)


def test_a_graph_in_which_one_view_has_no_edges_is_embedded(model):
    assert_unit_rows(model.embed(library(venues=0 * VENUES)), 12)


@pytest.mark.parametrize(("features", "found"), [(SPARSE, "has 20"), (None, "has 0")])
def test_features_of_another_width_are_refused(model, features, found):
    with refused(GraphError, "5 feature columns", found):
        model.embed(library(features=features))


def test_an_untrained_model_asks_to_be_fitted():
    with refused(StencilError, "not trained", "fit"):
        small_model().embed()


def test_a_loaded_model_asks_for_a_graph(model):
    with refused(StencilError, "holds no graph"):
        Stencil.load(written(model.save)).embed()


def test_a_newer_model_asks_for_an_upgrade(model, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(formats, "VERSION", formats.VERSION + 1)
        file = written(model.save)
    with refused(StencilError, "model has format version", "Upgrade"):
        Stencil.load(file)


def test_a_model_cut_short_is_called_damaged(model):
    file = written(model.save)
    file.truncate(1000)
    with refused(StencilError, "model file", "damaged"):
        Stencil.load(file)


@every_hardness
@pytest.mark.parametrize("step", [1, 3, 4])
def test_a_resumed_run_equals_an_unbroken_one(hardness, step):
    unbroken, resumed = (small_model(hardness=hardness, steps=4, batch_size=5) for _ in range(2))
    resumed.fit(library(), resume=checkpoint(unbroken, library(), step))
    assert_array_equal(resumed.embed(), unbroken.embed())
    assert resumed.losses == unbroken.losses


def test_a_resumed_run_takes_only_the_steps_that_are_left():
    seen = []
    small_model().fit(library(), resume=checkpoint(small_model(), library(), 2), on_progress=seen.append)
    assert [progress.step for progress in seen if progress.phase == "training"] == [3]


@pytest.mark.parametrize(
    ("options", "graph", "cause"),
    [
        ({"seed": 1}, library(), "another config"),
        ({"metapaths": [PAP]}, library(), "other metapaths"),
        ({}, library(features=SPARSE), "another graph"),
        ({}, library(venues=np.eye(12)), "another graph"),
        ({}, library(authors=AUTHORS[::-1]), "another graph"),
        ({}, library(features=DENSE[::-1] + 1), "another graph"),
    ],
)
def test_a_checkpoint_from_another_run_is_refused(options, graph, cause):
    file = checkpoint(small_model(), library(), 1)
    with refused(StencilError, "checkpoint", cause):
        small_model(**options).fit(graph, resume=file)


def test_a_checkpoint_needs_a_run_under_way(model):
    with refused(StencilError, "No training is under way"):
        written(model.save_checkpoint)


def test_fit_builds_no_view_that_the_cache_holds(model, monkeypatch):
    select_views(graph := library(), [PAP, PVP], cache := ViewCache())
    monkeypatch.delattr(ViewCache, "_build")
    assert_array_equal(small_model().fit(graph, view_cache=cache).embed(), model.embed())
