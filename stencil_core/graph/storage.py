"""A graph as one file."""

from typing import Any

import numpy as np
from scipy import sparse

from stencil_core.archive import Arrays, File, read_archive, write_archive
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import Relation

FORMAT_VERSION = 1


def save_graph(file: File, nodes: dict[str, Nodes], relations: list[Relation], warnings: list[str]) -> None:
    arrays: Arrays = {}
    for number, group in enumerate(nodes.values()):
        if group.features is not None:
            arrays |= _pack(f"features{number}", group.features)
    for number, relation in enumerate(relations):
        arrays |= _pack(f"relation{number}", relation.matrix)
    header = {
        "nodes": {kind: {"ids": n.ids, "names": n.names, "labels": n.labels} for kind, n in nodes.items()},
        "relations": [
            {"source_type": r.source_type, "name": r.name, "target_type": r.target_type, "reverse_name": r.reverse_name}
            for r in relations
        ],
        "warnings": warnings,
    }
    write_archive(file, "graph", FORMAT_VERSION, header, arrays)


def load_graph(file: File) -> tuple[dict[str, Nodes], list[Relation], list[str]]:
    header, arrays = read_archive(file, "graph", FORMAT_VERSION)
    nodes = {
        kind: Nodes(**fields, features=_unpack(f"features{number}", arrays))
        for number, (kind, fields) in enumerate(header["nodes"].items())
    }
    relations = [
        Relation(**fields, matrix=_unpack(f"relation{number}", arrays))
        for number, fields in enumerate(header["relations"])
    ]
    return nodes, relations, header["warnings"]


def _pack(name: str, matrix: Any) -> Arrays:
    if isinstance(matrix, np.ndarray):
        return {name: matrix}
    return {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in ("data", "indices", "indptr", "shape")}


def _unpack(name: str, arrays: Arrays) -> Any:
    if f"{name}.shape" not in arrays:
        return arrays.get(name)
    data, indices, indptr, shape = (arrays[f"{name}.{part}"] for part in ("data", "indices", "indptr", "shape"))
    return sparse.csr_array((data, indices, indptr), shape=(int(shape[0]), int(shape[1])))
