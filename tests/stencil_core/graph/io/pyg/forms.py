"""The forms in which PyG's users hold one small graph."""

import numpy as np
import torch
from scipy import sparse
from torch import nan, tensor
from torch_geometric import EdgeIndex
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import ToSparseTensor

BY = "paper", "by", "author"
X = tensor([[1.0, 0], [0, 2], [3, 0]])


def hetero(paper=None, **by):
    data = HeteroData()
    data["paper"].update({"x": X, **(paper or {})})
    data[BY].update({"edge_index": tensor([[2, 0], [1, 1]]), **by})
    return data


def plain():
    return Data(x=X, y=tensor([0, 1, 0]), edge_index=tensor([[0, 0], [1, 2]]))


class SparseTensor:
    """The two methods that are read of torch_sparse's class, which must be compiled for each build of torch."""

    def __init__(self, matrix):
        self._matrix = matrix.to_sparse_coo().coalesce()

    def coo(self):
        values = self._matrix.values()
        return *self._matrix.indices(), None if (values == 1).all() else values

    def sizes(self):
        return list(self._matrix.shape)


def _counted(data):
    data["author"].num_nodes = 2
    return data


def _adjacency(key, convert):
    def transform(data):
        data = ToSparseTensor()(_counted(data))
        data[BY][key] = convert(data[BY].pop("adj_t").to_dense())
        return data

    return transform


def _edge_index(data):
    data[BY].edge_index = EdgeIndex(data[BY].edge_index)
    return data


EDGE_FORMS = {
    "csr": lambda data: ToSparseTensor()(_counted(data)),
    "coo": lambda data: ToSparseTensor(layout=torch.sparse_coo)(_counted(data)),
    "weights apart": lambda data: ToSparseTensor(attr=None)(_counted(data)),
    "both kept": lambda data: ToSparseTensor(remove_edge_index=False)(_counted(data)),
    "csc": _adjacency("adj_t", torch.Tensor.to_sparse_csc),
    "torch_sparse": _adjacency("adj_t", SparseTensor),
    "scipy": _adjacency("adj_t", lambda matrix: sparse.csr_array(matrix.numpy())),
    "dense adj": _adjacency("adj", torch.t),
    "sparse adj": _adjacency("adj", lambda matrix: matrix.T.to_sparse()),
    "EdgeIndex": _edge_index,
}
X_FORMS = {
    "coo": torch.Tensor.to_sparse_coo,
    "csr": torch.Tensor.to_sparse_csr,
    "csc": torch.Tensor.to_sparse_csc,
    "sparse rows": lambda x: x.to_sparse(1),
    "torch_sparse": SparseTensor,
    "bfloat16": torch.Tensor.bfloat16,
    "integers": torch.Tensor.long,
    "parameter": torch.nn.Parameter,
    "numpy": torch.Tensor.numpy,
    "scipy": lambda x: sparse.csc_array(x.numpy()),
}
_GAP = ["1", None, "0"]
LABELS = {
    "integers": (tensor([1, -1, 0]), _GAP),
    "floats": (tensor([1.0, nan, 0.0]), _GAP),
    "a column": (tensor([[1.0], [-1], [0]]), _GAP),
    "booleans": (tensor([True, False, True]), ["1", "0", "1"]),
    "one-hot": (tensor([[0, 1], [0, 0], [1, 0]]), _GAP),
    "sparse one-hot": (tensor([[0, 1], [0, 0], [1, 0]]).to_sparse(), _GAP),
    "multi-hot": (tensor([[1, 1], [nan, nan], [1, 0]]), [["0", "1"], None, ["0"]]),
    "names": (np.array(["a", "", "b"]), ["a", None, "b"]),
    "all unknown": (tensor([nan, nan, nan]), None),
}
NO_CLASSES = {
    "regression": (tensor([1, 0.5, 2]), "0.5 is not"),
    "negative regression": (tensor([1, -0.5, 0]), "-0.5 is not"),
    "infinite": (tensor([1, torch.inf, 2]), "inf is not"),
    "probabilities": (tensor([[0.3, 0.7]] * 3), "it has 2 columns"),
    "of the graph": (tensor(1), "its shape is []"),
}
