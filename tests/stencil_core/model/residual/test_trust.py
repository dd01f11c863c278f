"""Vectors are no worse than good features, whatever the links; and links that tell something are still used."""

from io import BytesIO

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from stencil_core import Graph, Stencil
from stencil_core.graph.ranking import choose_metapaths
from stencil_core.graph.views import select_views
from stencil_core.model.baselines import Baselines
from stencil_core.model.extension import embed_new
from tests.shops import edges

COUNT = 600
CLASSES = np.arange(COUNT) % 4
SOURCES = np.arange(COUNT).repeat(4)
FAST = {"preset": "fast"}


def numbers(rng, signal=0.4):
    return rng.normal(size=(COUNT, 32)) + signal * rng.normal(size=(4, 32))[CLASSES]


def words(rng):
    chances = 0.75 * rng.dirichlet(np.full(120, 0.5)) + 0.25 * rng.dirichlet(np.full(120, 0.1), 4)
    return (rng.random((COUNT, 120)) < 12 * chances[CLASSES]).astype(float)


def links_to(ends, far_type="n"):
    return edges("n", far_type, zip(SOURCES.tolist(), ends.tolist(), strict=True))


def links_to_classes(rng, shifts):
    """Each link ends at any node of the class that is so many on from its source's."""
    return links_to((SOURCES + shifts) % 4 + 4 * rng.integers(COUNT // 4, size=len(SOURCES)))


def random_links(rng):
    return links_to(rng.integers(COUNT, size=len(SOURCES)))


def random_hubs(rng):
    popularity = rng.pareto(1.1, COUNT)
    return links_to(rng.choice(COUNT, len(SOURCES), p=popularity / popularity.sum()))


def random_groups(rng):
    return edges("n", "group", enumerate(rng.integers(12, size=COUNT).tolist()))


def any_other_class(rng):
    return links_to_classes(rng, rng.integers(1, 4, size=len(SOURCES)))


def next_class(rng):
    return links_to_classes(rng, 1)


def fitted(features, links, **options):
    graph = Graph.from_dict({"nodes": {"n": {"ids": range(len(features)), "features": features}}, "edges": [links]})
    return graph, Stencil(choose_metapaths(graph, "n"), **options).fit(graph)


def scores(vectors):
    """Of a linear model and of the nearest neighbours, with each half of the nodes scored by the other."""
    first, second = np.split(np.arange(COUNT), 2)
    found = [
        [
            model.fit(vectors[known], CLASSES[known]).score(vectors[hidden], CLASSES[hidden])
            for model in (LogisticRegression(C=3), KNeighborsClassifier(15, weights="distance"))
        ]
        for known, hidden in [(first, second), (second, first)]
    ]
    return np.mean(found, axis=0)


def gains_over_features(features, links, seed, **options):
    rng = np.random.default_rng(seed)
    graph, model = fitted(features(rng), links(rng), **options)
    views, _ = select_views(graph, model.metapaths)
    alone = Baselines(np.arange(COUNT)).of(graph, list(views.values()))["features"]
    return scores(model.embed()) - scores(alone)


@pytest.mark.parametrize(
    ("features", "links", "options"),
    [
        (numbers, random_links, FAST),
        (numbers, random_links, {"steps": 3}),
        (numbers, random_hubs, FAST),
        (numbers, random_groups, FAST),
        (numbers, any_other_class, FAST),
        (words, random_links, FAST),
        (words, any_other_class, {"steps": 3}),
    ],
)
def test_good_features_are_not_spoilt_by_links(features, links, options):
    gains = [gains_over_features(features, links, seed, **options) for seed in range(3)]
    assert np.mean(gains, axis=0).min() >= -0.005


def test_links_to_unlike_nodes_are_used_where_they_tell_the_class():
    assert gains_over_features(numbers, next_class, seed=0, **FAST).min() > 0.05


@pytest.mark.parametrize(("signal", "fidelity", "least"), [(0, 0.85, 0.9), (0.17, 0.45, 0.65)], ids=["noise", "weak"])
def test_communities_count_beside_features_that_say_little(signal, fidelity, least):
    rng = np.random.default_rng(0)
    shifts = np.where(rng.random(len(SOURCES)) < fidelity, 0, rng.integers(4, size=len(SOURCES)))
    _, model = fitted(numbers(rng, signal), links_to_classes(rng, shifts), **FAST)
    assert scores(model.embed()).min() > least


@pytest.mark.parametrize("signal", [0, 0.2], ids=["noise", "weak"])
def test_links_are_trusted_that_meet_only_two_hops_out(signal):
    rng = np.random.default_rng(0)
    products = SOURCES % 4 + 4 * rng.integers(30, size=len(SOURCES))
    blocks = [links_to(np.arange(len(SOURCES)), "order"), edges("order", "product", enumerate(products.tolist()))]
    graph = Graph.from_dict({"nodes": {"n": {"ids": range(COUNT), "features": numbers(rng, signal)}}, "edges": blocks})
    assert scores(Stencil(["n-order-product-order-n"], **FAST).fit(graph).embed()).min() > 0.9


@pytest.mark.parametrize("links", [random_links, next_class])
def test_a_model_that_doubts_its_links_is_stored_and_extended(links):
    rng = np.random.default_rng(0)
    features = numbers(rng)
    block = links(rng)
    graph, model = fitted(features, block, **FAST)
    model.save(file := BytesIO())
    loaded = Stencil.load(BytesIO(file.getvalue()))
    vectors = model.embed()
    np.testing.assert_allclose(loaded.embed(graph), vectors, atol=1e-4)

    # A twin of node 0, with its features and the links that leave it
    twin_links = edges("n", "n", [(COUNT, end) for end in block["target"][:4]])
    nodes = {"ids": range(COUNT + 1), "features": np.vstack([features, features[:1]])}
    grown = Graph.from_dict({"nodes": {"n": nodes}, "edges": [block, twin_links]})
    (twin,) = embed_new(loaded, grown, COUNT, vectors.__getitem__).vectors
    assert (vectors @ twin).argmax() == 0
