import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToSparseTensor, ToUndirected

from stencil_core import Graph, GraphError
from stencil_core.graph.metapaths import resolve_metapath
from tests.stencil_core.graph.io.pyg.forms import BY, EDGE_FORMS, LABELS, NO_CLASSES, X_FORMS, X, hetero, plain
from tests.stencil_core.graphs import DENSE, PAP, contents, library
from tests.stencil_core.helpers import refused
from tests.stencil_core.models import vectors_of


def test_ids_are_row_numbers_in_row_order():
    graph = Graph.from_pyg(hetero())
    assert {kind: nodes.ids for kind, nodes in graph.nodes.items()} == {"paper": ["0", "1", "2"], "author": ["0", "1"]}


def test_num_nodes_adds_isolated_nodes():
    data = hetero()
    data["author"].num_nodes = 5
    assert len(Graph.from_pyg(data).nodes["author"]) == 5


@pytest.mark.parametrize(("y", "labels"), LABELS.values(), ids=LABELS)
def test_classes_are_read_from_every_form_of_y(y, labels):
    graph = Graph.from_pyg(hetero({"y": y}))
    assert (graph.nodes["paper"].labels, graph.warnings) == (labels, [])


@pytest.mark.parametrize(("y", "cause"), NO_CLASSES.values(), ids=NO_CLASSES)
def test_a_y_without_classes_is_never_dropped_in_silence(y, cause):
    graph = Graph.from_pyg(hetero({"y": y}))
    assert graph.nodes["paper"].labels is None
    assert graph.warnings[0].startswith(f"data['paper'].y gives no labels: {cause}")


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("form", EDGE_FORMS)
@pytest.mark.parametrize("by", [{}, {"edge_weight": torch.tensor([0.5, 3])}], ids=["plain", "weighted"])
def test_every_form_of_edges_reads_the_same(form, by):
    assert contents(Graph.from_pyg(EDGE_FORMS[form](hetero(**by)))) == contents(Graph.from_pyg(hetero(**by)))


def test_vectors_on_the_edges_of_adj_t_are_not_weights():
    data = hetero(edge_attr=-torch.ones(2, 4))
    data["author"].num_nodes = 2
    assert contents(Graph.from_pyg(ToSparseTensor(attr="edge_attr")(data))) == contents(Graph.from_pyg(hetero()))


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("transform", [lambda data: data, ToSparseTensor()], ids=["edge_index", "adj_t"])
def test_a_plain_data_is_one_type_and_trains(transform):
    data = transform(plain())
    graph = Graph.from_pyg(data)
    assert {kind: nodes.labels for kind, nodes in graph.nodes.items()} == {"node": ["0", "1", "0"]}
    assert graph.relations[0].matrix.toarray().tolist() == [[0, 1, 1], [0, 0, 0], [0, 0, 0]]
    np.testing.assert_array_equal(vectors_of(data, ["node-node"]), vectors_of(graph, ["node-node"]))


def test_the_class_of_a_whole_graph_does_not_count_its_nodes():
    graph = Graph.from_pyg(Data(edge_index=plain().edge_index, y=torch.tensor([1])))
    assert (graph.node_count, len(graph.warnings)) == (3, 1)


def test_an_added_reverse_is_merged():
    graph = Graph.from_pyg(ToUndirected()(hetero(edge_weight=torch.tensor([1.0, 2]))))
    assert resolve_metapath(graph, [BY, ("author", "rev_by", "paper")]) == resolve_metapath(graph, PAP)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize("convert", X_FORMS.values(), ids=X_FORMS)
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
        (Data(), ["data has no edge_index or adj_t"]),
        (hetero(edge_index=torch.eye(2).long().to_sparse()), ["is a sparse matrix", "adj_t"]),
        (Data(adj_t=-torch.eye(2)), ["data.adj_t[0] is negative"]),
        (Data(adj=torch.ones(2)), ["data.adj must be a matrix"]),
        (hetero({"y": torch.arange(3), "stencil_classes": ["a"]}), ["stencil_classes does not name"]),
        (hetero({"stencil_ids": ["a"]}), ["stencil_ids has length 1"]),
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
