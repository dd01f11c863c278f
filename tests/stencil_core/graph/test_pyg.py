import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToUndirected

from stencil_core import Graph, GraphError
from stencil_core.graph.metapaths import resolve_metapath
from tests.stencil_core.graphs import DENSE, PAP, contents, library
from tests.stencil_core.helpers import refused
from tests.stencil_core.models import vectors_of

BY = "paper", "by", "author"
X = torch.tensor([[1.0, 0], [0, 2], [3, 0]])


def hetero(paper=None, **by):
    data = HeteroData()
    data["paper"].update({"x": X, **(paper or {})})
    data[BY].update({"edge_index": torch.tensor([[2, 0], [1, 1]]), **by})
    return data


def test_ids_are_row_numbers_in_row_order():
    graph = Graph.from_pyg(hetero())
    assert {kind: nodes.ids for kind, nodes in graph.nodes.items()} == {"paper": ["0", "1", "2"], "author": ["0", "1"]}


def test_num_nodes_adds_isolated_nodes():
    data = hetero()
    data["author"].num_nodes = 5
    assert len(Graph.from_pyg(data).nodes["author"]) == 5


@pytest.mark.parametrize(
    ("y", "labels"),
    [([1, -1, 0], ["1", None, "0"]), ([[1], [2], [0]], ["1", "2", "0"]), ([0.5, 1, 2], None), ([[0, 1]] * 3, None)],
)
def test_only_classes_of_0_or_more_are_labels(y, labels):
    assert Graph.from_pyg(hetero({"y": torch.tensor(y)})).nodes["paper"].labels == labels


def test_an_added_reverse_is_merged():
    graph = Graph.from_pyg(ToUndirected()(hetero(edge_weight=torch.tensor([1.0, 2]))))
    assert resolve_metapath(graph, [BY, ("author", "rev_by", "paper")]) == resolve_metapath(graph, PAP)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "convert",
    [
        torch.Tensor.to_sparse_coo,
        torch.Tensor.to_sparse_csr,
        torch.Tensor.to_sparse_csc,
        lambda x: x.to_sparse(1),
        torch.Tensor.bfloat16,
        torch.Tensor.long,
        torch.nn.Parameter,
        torch.Tensor.numpy,
        lambda x: sparse.csr_array(x.numpy()),
    ],
    ids=["coo", "csr", "csc", "sparse rows", "bfloat16", "integers", "parameter", "numpy", "scipy"],
)
def test_every_form_of_x_reads_the_same(convert):
    assert contents(Graph.from_pyg(hetero({"x": convert(X)}))) == contents(Graph.from_pyg(hetero()))


def test_numpy_labels_and_edges_read_as_tensors_do():
    y, index = np.array([1, -1, 0]), np.array([[2, 0], [1, 1]])
    graph = Graph.from_pyg(hetero({"y": y}, edge_index=index))
    assert contents(graph) == contents(Graph.from_pyg(hetero({"y": torch.tensor(y)})))


@pytest.mark.parametrize(
    ("data", "parts"),
    [
        (hetero(edge_index=torch.tensor([[3], [0]])), ["data['paper'] has 3 nodes", "row 3"]),
        (hetero(edge_index=torch.tensor([[-1], [0]])), [f"data[{BY}].edge_index", "0 or more"]),
        (hetero(edge_index=torch.zeros(2, 1)), [f"data[{BY}].edge_index", "row numbers"]),
        (hetero(edge_index=torch.zeros(3, 2).long()), [f"data[{BY}].edge_index", "[2, edges]"]),
        (hetero(edge_weight=torch.tensor([1, -1])), [f"data[{BY}].edge_weight[1] is negative"]),
        (hetero({"x": X / 0}), ["data['paper'].x[0][0] is inf"]),
        (hetero({"num_nodes": 4}), ["data['paper'].x has length 3"]),
        (HeteroData(), ["graph is empty"]),
        (Data(), ["HeteroData, not Data"]),
        ({}, ["not dict", "Graph.from_dict"]),
    ],
)
def test_bad_data_is_refused_with_cause_and_place(data, parts):
    with refused(GraphError, *parts):
        Graph.from_pyg(data)


def test_hetero_data_trains_to_the_vectors_of_the_same_graph_row_for_row():
    graph = library()
    (matrix,) = (relation.matrix.tocoo() for relation in graph.relations if relation.target_type == "author")
    index, weights = torch.tensor(np.array(matrix.coords)).flip(1), torch.tensor(matrix.data).flip(0)
    data = ToUndirected()(hetero({"x": torch.tensor(DENSE)}, edge_index=index, edge_weight=weights))
    np.testing.assert_array_equal(vectors_of(data, [PAP]), vectors_of(graph, [PAP]))
