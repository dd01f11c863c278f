"""A pair's latest rating, and its sales less its returns, however the rows arrive."""

import io

import pytest

from stencil_core.evaluation.purchases import Purchases
from stencil_core.graph.graph import Graph
from stencil_core.graph.growth import grown
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.graph.updating import update_graph

HEADER = "a,b,w,at\n"
ROWS = [
    "ann,tea,2,2024-03-01\n",
    "bob,tea,5,2024-03-05\n",
    "bob,tea,3,2024-03-02\n",
    "cy,jam,0.1,2024-03-01\n",
    "cy,jam,0.2,2024-03-01\n",
    "ann,tea,-2,2024-03-09\n",
    "cy,jam,-0.3,2024-02-01\n",
    "bob,jam,4,2024-03-01\n",
    "bob,jam,0,2024-03-02\n",
]
WEIGHTS = {
    "sum": {("ann", "tea"): 2, ("bob", "tea"): 8, ("cy", "jam"): pytest.approx(0.3), ("bob", "jam"): 4},
    "net": {("bob", "tea"): 8, ("bob", "jam"): 4},
    "latest": {("bob", "tea"): 5, ("cy", "jam"): 0.2},
}


def weights_of(graph):
    sources, targets = graph.nodes["a"].ids, graph.nodes["b"].ids
    return {(sources[row], targets[column]): one for (row, column), one in graph.relations[0].matrix.todok().items()}


@pytest.fixture
def reading(read):
    def reading(rows, rule, **options):
        return read(HEADER + "".join(rows), f"source: a, target: b, weight: w, time: at, repeats: {rule}", **options)

    return reading


@pytest.mark.parametrize("rule", WEIGHTS)
def test_a_rule_gives_one_graph_at_once_or_in_parts_and_from_a_file(reading, rule):
    whole = reading(ROWS, rule)
    assert weights_of(whole.graph) == WEIGHTS[rule]
    assert whole.counts[0]["edges"] == len(WEIGHTS[rule])

    first = reading(ROWS[:2], rule)
    graph = first.graph
    for row in ROWS[2:]:
        file = io.BytesIO()
        graph.save(file)
        graph = Graph.load(io.BytesIO(file.getvalue()))
        graph = grown(graph, reading([row], rule, transforms=first.transforms, earlier=graph).graph)
    assert weights_of(graph) == WEIGHTS[rule]


@pytest.mark.parametrize("rule", ["net", "latest"])
def test_an_update_undoes_a_link_and_changes_nothing_when_sent_again(reading, rule):
    first = reading(ROWS[:2], rule)
    graph = first.graph
    for _ in range(2):
        later = reading([ROWS[5]], rule, transforms=first.transforms, earlier=graph, is_update=True)
        graph = update_graph(graph, later.as_update()).graph
        assert (weights_of(graph), graph.events[0].count) == ({("bob", "tea"): 5}, 3)


def test_a_sale_is_a_link_until_its_return(reading):
    graph = reading(ROWS, "net").graph
    assert weights_of(graph.as_of("2024-03-08"))["ann", "tea"] == 2
    assert "leave 2 pairs at a weight of 0 or less" in " ".join(graph.warnings)
    assert Purchases.of(graph, resolve_hop(graph, "a-b")).matrix().nnz == 2


def test_a_rule_needs_a_weight(refusal):
    assert "has 'repeats: net' but no 'weight'" in refusal("a,b\n1,2\n", "source: a, target: b, repeats: net")
