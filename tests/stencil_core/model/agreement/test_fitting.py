"""What the `fast` and `default` presets promise, on generated graphs with planted classes."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from stencil_core import GraphError, Stencil
from stencil_core.tuning import model as tuning
from stencil_core.tuning.model import Recipe
from tests.stencil_core.graphs import PAP, PVP, edges, graph_of
from tests.stencil_core.helpers import refused, written
from tests.stencil_core.models import assert_unit_rows

COUNT = 400
CLASSES = np.arange(COUNT) % 4
PRP = "paper-random-paper"

both_presets = pytest.mark.parametrize("options", [{"preset": "fast"}, {"steps": 20}], ids=["fast", "default"])


def links(kind, each, groups, fidelity):
    """Each paper links to nodes of its own class with the chance `fidelity`, and otherwise to any."""
    rng = np.random.default_rng(groups)
    classes = np.where(rng.random((COUNT, each)) < fidelity, CLASSES[:, None], rng.integers(4, size=(COUNT, each)))
    targets = classes + 4 * rng.integers(groups // 4, size=(COUNT, each))
    return edges("paper", kind, [(paper, target) for paper, row in enumerate(targets.tolist()) for target in set(row)])


def features(width, signal, classes=CLASSES):
    rng = np.random.default_rng(0)
    return signal * rng.normal(size=(4, width))[classes] + rng.normal(size=(len(classes), width))


LINKS = links("author", 4, 120, 0.8), links("venue", 2, 16, 0.7), links("random", 2, 100, 0), links("chance", 3, 80, 0)
WEAK = features(80, 0.2)


def planted(x=WEAK, **nodes):
    return graph_of(*LINKS, paper={"ids": range(COUNT), "features": x}, **nodes)


def fitted(graph, metapaths=(PAP, PVP), **options):
    return Stencil(metapaths, device="cpu", **options).fit(graph)


def accuracy(vectors):
    return cross_val_score(KNeighborsClassifier(), vectors, CLASSES).mean()


@both_presets
def test_neighbours_lift_weak_features(options):
    assert accuracy(WEAK) < 0.7 < 0.93 < accuracy(fitted(planted(), **options).embed())


@both_presets
@pytest.mark.parametrize("x", [None, features(1, 0.3), features(200, 0)], ids=["none", "one column", "noise"])
def test_structure_makes_up_for_features_that_say_little(options, x):
    assert accuracy(fitted(planted(x), **options).embed()) > 0.9


@both_presets
@pytest.mark.parametrize("x", [WEAK, None], ids=["features", "none"])
def test_a_view_of_random_links_gets_little_weight_and_does_no_harm(options, x):
    clean, noisy = (fitted(planted(x), metapaths, **options) for metapaths in ([PAP, PVP], [PAP, PVP, PRP]))
    assert noisy.metapath_weights[PRP] < noisy.metapath_weights[PAP] / 2
    assert accuracy(noisy.embed()) > accuracy(clean.embed()) - 0.02


def test_columns_of_any_scale_and_offset_give_the_same_neighbours():
    scales = np.logspace(-20, 20, 80)
    plain, scaled = (fitted(planted(x), preset="fast").embed() for x in (WEAK, (WEAK + 30) * scales))
    np.testing.assert_allclose(scaled @ scaled.T, plain @ plain.T, atol=0.01)


def test_an_outlier_does_not_swamp_its_column():
    clean, spoilt = features(8, 1), features(8, 1)
    spoilt[0] = 1e30
    before, after = (accuracy(fitted(planted(x), preset="fast").embed_own()) for x in (clean, spoilt))
    assert after > before - 0.03


@both_presets
@pytest.mark.parametrize("x", [features(8, 2), features(80, 0.5)], ids=["narrow", "wide"])
@pytest.mark.parametrize("metapaths", [[PRP], [PRP, "paper-chance-paper"]], ids=["one", "two"])
def test_good_features_outlast_views_of_random_links(options, x, metapaths):
    model = fitted(planted(x), metapaths, **options)
    assert accuracy(model.embed()) > accuracy(x) - 0.05
    assert "no more alike than random nodes" in model.warnings[0]


def test_numbers_with_many_gaps_keep_their_sizes():
    is_filled = np.arange(COUNT) % 5 < 2
    own = fitted(planted(features(2, 1) * is_filled[:, None]), preset="fast").embed_own()
    assert len(np.unique(own[is_filled], axis=0)) == is_filled.sum()


@pytest.mark.parametrize("seed", range(4))
def test_a_useless_column_does_not_decide_the_weights(seed):
    coin = np.random.default_rng(seed).integers(2, size=(COUNT, 1))
    weights = fitted(planted(coin), [PAP, PVP, PRP], preset="fast").metapath_weights
    assert weights[PRP] < min(weights[PAP], weights[PVP]) / 2


def test_with_no_features_a_coarse_view_leaves_fine_groups_apart():
    groups = np.arange(COUNT) % 20
    rng = np.random.default_rng(0)
    authors = [
        (paper, group + 20 * k) for paper, group in enumerate(groups.tolist()) for k in rng.choice(6, 3, False).tolist()
    ]
    graph = graph_of(
        edges("paper", "author", authors),
        edges("paper", "venue", list(enumerate((groups % 2).tolist()))),
        paper={"ids": range(COUNT)},
    )
    assert cross_val_score(KNeighborsClassifier(), fitted(graph, preset="fast").embed(), groups).mean() > 0.95


def test_with_no_features_directed_edges_do_not_drain_the_signal():
    rng = np.random.default_rng(0)
    earlier = [
        (paper, 4 * k + paper % 4) for paper in range(24, COUNT) for k in rng.choice(paper // 4, 4, False).tolist()
    ]
    graph = graph_of(edges("paper", "paper", earlier, relation="cites"), paper={"ids": range(COUNT)})
    assert accuracy(fitted(graph, ["paper-[cites]->paper"], preset="fast").embed()) > 0.9


def test_with_no_features_isolated_nodes_leave_the_others_apart():
    graph = graph_of(*LINKS, paper={"ids": range(10 * COUNT)})
    assert accuracy(fitted(graph, preset="fast").embed()[:COUNT]) > 0.9


@pytest.mark.parametrize("own", [None, np.ones((COUNT, 1)), np.eye(COUNT)], ids=["none", "ones", "identity"])
@pytest.mark.parametrize("metapath", [PAP, PVP], ids=["on the metapath", "off it"])
def test_features_on_another_type_reach_the_target(metapath, own):
    authors = {"ids": range(120), "features": features(80, 3, np.arange(120) % 4)}
    model = fitted(planted(own, author=authors), [metapath], preset="fast")
    assert accuracy(model.embed_own()) > 0.9


@pytest.mark.parametrize(
    "x",
    [features(1100, 0.1), sparse.random_array((COUNT, 10**6), density=1e-4, rng=0), np.hstack([WEAK, WEAK > 1])],
    ids=["wide and dense", "wide and sparse", "numbers and words"],
)
def test_a_loaded_model_reads_features_of_every_kind_as_they_were_fitted(x):
    model = fitted(graph := planted(x), preset="fast")
    np.testing.assert_allclose(Stencil.load(written(model.save)).embed(graph), model.embed(), atol=1e-4)


@both_presets
@pytest.mark.parametrize("dimensions", [2, 300])
def test_vectors_have_the_width_that_is_asked_for(options, dimensions):
    assert_unit_rows(vectors := fitted(planted(), dimensions=dimensions, **options).embed(), COUNT)
    assert vectors.shape == (COUNT, dimensions)


def test_a_hub_alone_leaves_the_features_as_the_signal():
    hub = edges("paper", "author", [(paper, "hub") for paper in range(COUNT)])
    model = fitted(graph_of(hub, paper={"ids": range(COUNT), "features": features(8, 2)}), [PAP], steps=3)
    assert (model.metapath_weights, len(model.losses)) == ({PAP: 1}, 3)
    assert accuracy(model.embed()) > 0.95


def test_training_lowers_the_loss_from_a_poor_start():
    model = Stencil([PAP, PVP], steps=30)
    model.recipe = Recipe(sharpening=0)  # which leaves the noise as loud as the signal
    losses = model.fit(planted()).losses
    assert max(losses[-5:]) < min(losses[:5])


def test_training_stops_by_itself_and_three_times_as_long_does_no_harm():
    stopped = fitted(planted())
    longer = fitted(planted(), steps=3 * len(stopped.losses))
    assert len(stopped.losses) < stopped.config.steps
    assert accuracy(longer.embed()) >= accuracy(stopped.embed()) - 0.01


def test_statistics_from_a_sample_serve_as_well(monkeypatch):
    monkeypatch.setattr(tuning, "SAMPLE_ROWS", COUNT // 4)  # a stride of 4 would see one class alone
    assert accuracy(fitted(planted(), steps=5).embed()) > 0.93


@pytest.mark.parametrize("has_features", [True, False])
def test_new_nodes_land_among_their_class(has_features):
    def first(count):
        pairs = [[pair for pair in zip(e["source"], e["target"], strict=True) if pair[0] < count] for e in LINKS]
        blocks = [edges("paper", block["target_type"], kept) for block, kept in zip(LINKS, pairs, strict=True)]
        return graph_of(*blocks, paper={"ids": range(count), "features": WEAK[:count] if has_features else None})

    vectors = fitted(first(320), preset="fast").embed(first(COUNT))
    assert KNeighborsClassifier().fit(vectors[:320], CLASSES[:320]).score(vectors[320:], CLASSES[320:]) > 0.9


def test_a_graph_of_strangers_is_refused():
    strangers = graph_of(edges("paper", "author", [("x", "a"), ("y", "a")]))
    with refused(GraphError, "none of the nodes"):
        fitted(planted(None), [PAP], preset="fast").embed(strangers)
