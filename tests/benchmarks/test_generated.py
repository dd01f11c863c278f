import numpy as np
import pytest

from benchmarks.generated import planted
from stencil_core import Graph


@pytest.mark.parametrize("nodes", [30, 1000])
def test_an_item_has_six_edges_on_average_and_is_in_both_views(nodes):
    dataset = planted(nodes)
    assert dataset.graph.edge_count == 6 * nodes
    assert dataset.targets.features.shape == (nodes, 128)
    assert [bool(view.degrees.all()) for view in dataset.views()] == [True, True]


def test_degrees_are_skewed_on_both_sides():
    for relation in planted(5000).graph.relations:
        for degrees in relation.matrix.sum(axis=0), relation.matrix.sum(axis=1):
            assert degrees.max() > 5 * np.median(degrees)


def test_the_hub_touches_every_item_and_changes_nothing_else():
    plain, with_hub = planted(200), planted(200, hub=True)
    tags = with_hub.graph.relations[1].matrix.toarray()
    assert tags[:, -1].all()
    np.testing.assert_array_equal(tags[:, :-1], plain.graph.relations[1].matrix.toarray())
    np.testing.assert_array_equal(with_hub.targets.features, plain.targets.features)


def test_seeds_differ():
    assert planted(200, seed=1).targets.labels != planted(200).targets.labels


def test_the_graph_can_be_saved(tmp_path):
    planted(200, hub=True).graph.save(tmp_path / "graph")
    assert Graph.load(tmp_path / "graph").edge_count == 7 * 200
