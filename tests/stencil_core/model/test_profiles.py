"""A target with no metapath."""

import io

import numpy as np
import pytest

from stencil_core import Config, Graph, MetapathError, Stencil
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.graph.forecast import forecast
from stencil_core.graph.ranking import choose_metapaths
from stencil_core.graph.updating import update_graph
from stencil_core.labels.fitting import fit_predictor
from stencil_core.model.extension import embed_changed
from tests.shops import HABITS, customers_with_orders, edges
from tests.stencil_core.helpers import refused

ALONE = ["customer alone"]


def share_of_like_neighbours(vectors):
    cosines = vectors @ vectors.T - 2 * np.eye(len(vectors))
    return np.mean(cosines.argmax(axis=1) % len(HABITS) == np.arange(len(vectors)) % len(HABITS))


def without_edges(width):
    rng = np.random.default_rng(0)
    centres = np.arange(len(HABITS))[:, None] * rng.uniform(1, 3, width)
    features = centres[np.arange(80) % len(HABITS)] + 0.02 * rng.normal(size=(80, width))
    nodes = {"customer": {"ids": list(range(80)), "features": features.tolist()}}
    return Graph.from_dict({"nodes": nodes, "edges": [edges("shop", "city", [(0, 0)])]})


@pytest.mark.parametrize("preset", ["default", "fast", "paper"])
def test_neighbours_order_as_often_and_as_much(preset):
    graph = Graph.from_dict(customers_with_orders())
    assert choose_metapaths(graph, "customer") == ALONE
    model = Stencil(ALONE, preset=preset).fit(graph)
    assert share_of_like_neighbours(model.embed()) == 1
    (warning,) = model.warnings
    assert "No metapath joins two 'customer' nodes" in warning
    assert model.losses == []


@pytest.mark.parametrize("width", [1, 100])
def test_features_are_enough_without_any_edge(width):
    graph = without_edges(width)
    vectors = Stencil(choose_metapaths(graph, "customer"), dimensions=8).fit(graph).embed()
    assert vectors.shape == (80, 8)
    assert share_of_like_neighbours(vectors) == 1


@pytest.mark.parametrize("graph", [without_edges(3), Graph.from_dict(customers_with_orders())])
def test_labels_get_a_predictor(graph):
    vectors = Stencil(ALONE).fit(graph).embed()
    rows = np.arange(60)
    labels = LabelSet.fit(rows, [f"habit {row % len(HABITS)}" for row in rows], vectors.__getitem__)
    predictor = fit_predictor(graph, "customer", vectors, labels, ALONE, "cpu")
    likeliest = predictor.predictions.table(np.arange(60, 80), len(HABITS)).argmax(axis=1)
    assert likeliest.tolist() == [row % len(HABITS) for row in range(60, 80)]


def test_a_loaded_model_embeds_a_change_as_it_would_the_whole_graph():
    graph = Graph.from_dict(customers_with_orders())
    fitted = Stencil(ALONE).fit(graph)
    file = io.BytesIO()
    fitted.save(file)
    model = Stencil.load(io.BytesIO(file.getvalue()))
    np.testing.assert_allclose(model.embed(graph), fitted.embed(), atol=1e-6)

    orders = {
        "order": {"ids": ["x", "y"], "features": [[900.0], [9.0]]},
        "customer": {"ids": ["new"], "features": [[40]]},
    }
    links = {"source_type": "order", "target_type": "customer", "source": ["x", "y"], "target": ["c0", "new"]}
    change = update_graph(graph, {"graph": {"nodes": orders, "edges": [links]}})
    vectors = embed_changed(model, change, fitted.embed())
    np.testing.assert_allclose(vectors, model.embed(change.graph), atol=1e-5)
    assert vectors[0] @ fitted.embed()[0] < 0.9


def test_a_named_metapath_that_joins_nothing_is_still_refused():
    graph = Graph.from_dict(customers_with_orders())
    with refused(MetapathError, "No metapath joins any pair", "only a target"):
        Stencil(["customer-order-customer"]).fit(graph)
    with refused(MetapathError, "metapaths[1]", "by itself"):
        Stencil(["customer-order-customer", *ALONE]).fit(graph)


def test_the_forecast_counts_no_training():
    graph = Graph.from_dict(customers_with_orders())
    assert forecast(graph, ALONE, Config.create(steps=10**6)) == forecast(graph, ALONE, Config.create(preset="fast"))
