import numpy as np
import pytest

from stencil_core import Graph, GraphError
from stencil_core.graph.growth import grown, read_addition


def edges(source, target, source_type="paper", target_type="author", **more):
    return {"source_type": source_type, "target_type": target_type, "source": source, "target": target, **more}


@pytest.fixture
def graph():
    papers = {"ids": ["p1", "p2"], "features": [[1, 0], [0, 1]], "labels": ["db", None]}
    return Graph.from_dict({"nodes": {"paper": papers}, "edges": [edges(["p1", "p2"], ["ann", "bo"], relation="by")]})


def added(graph, *values):
    additions = []
    for value in values:
        additions.append(read_addition(grown(graph, *additions), value))
    return grown(graph, *additions)


def test_earlier_nodes_keep_their_rows_through_a_chain(graph):
    whole = added(
        graph,
        {
            "nodes": {"paper": {"ids": ["p3"], "names": ["Joins"], "features": [[2, 2]]}},
            "edges": [edges(["p3", "p1"], ["cy", "cy"])],
        },
        {"edges": [edges(["di", "ann"], ["p3", "p1"], "author", "paper")]},
    )
    papers = whole.nodes["paper"]
    assert (papers.ids, papers.names, papers.labels) == (["p1", "p2", "p3"], [None, None, "Joins"], ["db", None, None])
    assert (papers.features.tolist(), whole.nodes["author"].ids) == (
        [[1, 0], [0, 1], [2, 2]],
        ["ann", "bo", "cy", "di"],
    )
    assert whole.relations[0].matrix.toarray().tolist() == [[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 1, 1]]
    assert graph.relations[0].matrix.shape == (2, 2)


def test_weights_are_summed_but_an_edge_given_both_ways_counts_once(graph):
    both = [edges(["p1"], ["ann"], weights=[3]), edges(["ann", "bo"], ["p1", "p1"], "author", "paper", weights=[3, 2])]
    np.testing.assert_array_equal(added(graph, {"edges": both}).relations[0].matrix.toarray(), [[4, 2], [0, 1]])


def test_a_node_that_is_listed_again_stays_as_it_was(graph):
    whole = added(graph, {"nodes": {"paper": {"ids": ["p1"], "features": [[9, 9]], "labels": ["ml"]}}})
    assert (whole.nodes["paper"].features[0].tolist(), whole.nodes["paper"].labels[0]) == ([1, 0], "db")
    assert "were there already" in whole.warnings[0]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"edges": [edges(["p9"], ["ann"])]}, "The new 'paper' 'p9' has 0 feature columns"),
        ({"nodes": {"paper": {"ids": ["p3"], "features": [[1]]}}}, "has 1 feature columns, but the graph's have 2"),
        ({"nodes": {"author": {"ids": ["cy"], "features": [[1]]}}}, "Leave them out"),
        ({"nodes": {"author": {"ids": ["cy"]}}, "edges": [edges(["p1"], ["ci"])]}, "'ci', which is not among the ids"),
        ({"edges": [edges(["p1"], ["kdd"], target_type="venue")]}, "no node type 'venue'"),
        ({"edges": [edges(["p1"], ["ann"], relation="reviewed_by")]}, "no relation"),
    ],
)
def test_what_the_model_could_not_read_is_refused(graph, value, message):
    with pytest.raises(GraphError, match=message):
        added(graph, value)
