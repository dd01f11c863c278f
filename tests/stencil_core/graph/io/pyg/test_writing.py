import pytest
import torch
from torch_geometric.transforms import ToUndirected

from stencil_core import Graph
from stencil_core.graph.example import example_job
from tests.stencil_core.graph.io.pyg.forms import X, hetero
from tests.stencil_core.graphs import contents

GRAPHS = {
    "ids, names and classes": Graph.from_dict(example_job(12)["graph"]),
    "weights and a reverse": Graph.from_pyg(ToUndirected()(hetero(edge_weight=torch.tensor([0.5, 2])))),
    "sparse features": Graph.from_pyg(hetero({"x": X.to_sparse()})),
    "several classes": Graph.from_pyg(hetero({"y": torch.tensor([[1, 1], [0, 0], [0, 1]])})),
}


@pytest.mark.parametrize("graph", GRAPHS.values(), ids=GRAPHS)
def test_a_graph_comes_back_as_it_was(graph):
    data = graph.to_pyg()
    assert data.validate()
    assert contents(Graph.from_pyg(data)) == contents(graph)


def test_pygs_own_data_comes_back_as_it_was():
    data = ToUndirected()(hetero({"x": torch.randn(12, 2), "y": torch.arange(12) - 1}))
    again = Graph.from_pyg(data).to_pyg()
    assert again.edge_types == data.edge_types
    torch.testing.assert_close((again.x_dict, again.y_dict), (data.x_dict, data.y_dict))


def test_ids_follow_their_rows_into_a_subgraph():
    data = GRAPHS["ids, names and classes"].to_pyg().subgraph({"paper": torch.tensor([2, 5])})
    assert Graph.from_pyg(data).nodes["paper"].ids == ["p2", "p5"]
