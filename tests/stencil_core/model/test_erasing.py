import numpy as np
import pytest

from stencil_core import Graph, Stencil
from stencil_core.features.erasing import quantiles_within
from stencil_core.graph.example import example_job
from stencil_core.graph.updating import update_graph


def graphs(features, node_type="paper"):
    """With the first node of the type, and without it."""
    body = example_job(60)["graph"]
    ids = list(Graph.from_dict(body).nodes[node_type].ids)
    del body["nodes"]["paper"]["features"]
    body["nodes"][node_type] = {"ids": ids, "features": features[: len(ids)].tolist()}
    graph = Graph.from_dict(body)
    return graph, update_graph(graph, {"remove": {"nodes": {node_type: ids[:1]}}}).graph


def test_only_the_quantiles_that_drew_on_a_removed_value_move():
    values = np.random.default_rng(0).normal(size=(40, 1)).astype(np.float32).astype(np.float64)
    values[0] = 1234.5
    fitted = np.quantile(values, np.linspace(0, 1, 65), axis=0).T
    assert np.array_equal(quantiles_within(fitted, values, steps=64), fitted)
    assert np.array_equal(quantiles_within(fitted, values[1:], steps=64), fitted.clip(max=values[1:].max()))


@pytest.mark.parametrize("node_type", ["paper", "author"])
def test_a_model_changes_only_once_it_has_lost_a_value(node_type):
    features = np.random.default_rng(0).normal(size=(1000, 3))
    features[0] = 1e6
    graph, remaining = graphs(features, node_type)
    network = Stencil(["paper-author-paper"], preset="fast", device="cpu").fit(graph).network
    assert not network.erase_values(graph, "paper")
    assert network.erase_values(remaining, "paper")
    assert not network.erase_values(remaining, "paper")


def test_the_papers_method_loses_a_largest_value_and_moves_no_vector():
    features = np.eye(20)[np.arange(1000) % 20]
    features[0, 0] = 1234.5
    graph, remaining = graphs(features)
    model = Stencil(["paper-author-paper"], preset="paper", steps=2, hardness="none", device="cpu").fit(graph)
    before = model.embed(remaining)
    assert model.network.scaling.scale[0] == pytest.approx(1 / 1234.5)
    assert model.network.erase_values(remaining, "paper")
    assert model.network.scaling.scale[0] == 1
    np.testing.assert_allclose(model.embed(remaining), before, atol=1e-5)
