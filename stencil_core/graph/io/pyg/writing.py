"""Writes a `HeteroData`. Torch is imported only when one is asked for, since the API has none."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.graph.io.pyg.attributes import CLASSES, IDS, NAMES
from stencil_core.graph.labels import Label, all_classes, classes_in
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import Relation

if TYPE_CHECKING:
    from torch_geometric.data import HeteroData


def write_pyg(nodes: Mapping[str, Nodes], relations: Sequence[Relation]) -> "HeteroData":
    import torch
    from torch_geometric.data import HeteroData

    data = HeteroData()
    for kind, group in nodes.items():
        store = data[kind]
        # Arrays and not lists, which PyG's loaders cannot take rows of.
        store.num_nodes, store[IDS] = len(group), np.array(group.ids, dtype=object)
        if group.names:
            store[NAMES] = np.array(group.names, dtype=object)
        if isinstance(group.features, np.ndarray):
            store.x = torch.tensor(group.features)
        elif group.features is not None:
            coo = group.features.tocoo()
            index, values = torch.tensor(np.array(coo.coords)), torch.tensor(coo.data)
            store.x = torch.sparse_coo_tensor(index, values, coo.shape, check_invariants=True).coalesce()
        if group.labels:
            y, classes = _as_y(group.labels)
            store.y, store[CLASSES] = torch.from_numpy(y), np.array(classes, dtype=object)
    for relation in relations:
        edges, source, target = relation.matrix.tocoo(), relation.source_type, relation.target_type
        directions = {(source, relation.name, target): (edges.row, edges.col)}
        if relation.reverse_name:
            directions[target, relation.reverse_name, source] = edges.col, edges.row
        for edge_type, ends in directions.items():
            data[edge_type].edge_index = torch.from_numpy(np.array(ends, dtype=np.int64))
            if (edges.data != 1).any():
                data[edge_type].edge_weight = torch.tensor(edges.data, dtype=torch.float32)
    return data


def _as_y(labels: Sequence[Label]) -> tuple[NDArray[Any], list[str]]:
    """Class numbers with -1 for none, or multi-hot rows if any node has several; and the classes' names."""
    classes = all_classes(labels)
    if all(map(str.isdecimal, classes)):
        classes.sort(key=len)  # 10 after 9, so that a `y` that came from PyG keeps its numbers
    numbers = {name: number for number, name in enumerate(classes)}
    members = [[numbers[name] for name in classes_in(label)] for label in labels]
    if all(len(row) <= 1 for row in members):
        return np.array([row[0] if row else -1 for row in members], dtype=np.int64), classes
    y = np.zeros((len(labels), len(classes)), dtype=np.float32)
    for node, row in enumerate(members):
        y[node, row] = 1
    return y, classes
