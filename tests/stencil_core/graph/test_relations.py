import pytest

from stencil_core import Graph
from stencil_core.graph import relations
from tests.stencil_core.graphs import edges, graph_of, weights_of
from tests.stencil_core.helpers import written

REPEATED = [("p", "a"), ("p", "a"), ("p", "a"), ("q", "a")]
WROTE = edges("author", "paper", [("a", "p"), ("a", "q")], relation="wrote")
WRITTEN_BY = edges("paper", "author", [("q", "a"), ("p", "a")], relation="written_by")


@pytest.mark.parametrize(("weights", "expected"), [(None, 1), ([1, 2, 4, 1], 7)])
def test_a_repeated_edge_counts_once_unless_it_has_weights(weights, expected):
    graph = graph_of(edges("paper", "author", REPEATED, weights=weights))
    assert weights_of(graph, graph.relations[0]) == {("p", "a"): expected, ("q", "a"): 1}


@pytest.mark.parametrize(("weights", "outcome"), [(None, "each counts once"), ([1] * 4, "their weights were summed")])
def test_repeated_edges_are_counted_in_a_warning(weights, outcome):
    graph = graph_of(edges("paper", "author", REPEATED, weights=weights))
    assert graph.warnings == [f"paper-[to]->author has 2 repeated edges; {outcome}."]


def test_an_edge_of_no_weight_is_no_edge():
    assert graph_of(WROTE | {"weights": [0, 1]}).edge_count == 1


def test_a_self_loop_is_kept():
    graph = graph_of(edges("paper", "paper", [("p", "p")]))
    assert weights_of(graph, graph.relations[0]) == {("p", "p"): 1}


def test_an_exact_reverse_is_merged_and_keeps_its_name_when_saved():
    graph = Graph.load(written(graph_of(WROTE, WRITTEN_BY).save))
    assert [(relation.name, relation.reverse_name) for relation in graph.relations] == [("wrote", "written_by")]


@pytest.mark.parametrize("change", [{"weights": [1, 2]}, {"source": ["q", "r"]}])
def test_a_near_reverse_stays_a_relation_of_its_own(change):
    assert [relation.name for relation in graph_of(WROTE, WRITTEN_BY | change).relations] == ["wrote", "written_by"]


def test_a_relation_is_compared_only_with_one_that_may_reverse_it(monkeypatch):
    compared = []
    merge = relations._merge
    monkeypatch.setattr(relations, "_merge", lambda *pair: compared.append(pair) or merge(*pair))
    chain = [edges("n", "n", [(f"n{number}", f"n{number + 1}")], relation=f"r{number}") for number in range(100)]
    graph = graph_of(*chain, edges("n", "n", [("n8", "n7")], relation="back"))
    assert [(one.name, one.reverse_name) for one in graph.relations if one.reverse_name] == [("r7", "back")]
    assert len(compared) == 1
