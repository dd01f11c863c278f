"""A graph as one file. It may come from anyone, so all of it is checked as it is read."""

import operator
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.archive import Access, Arrays, File, damaged, read_archive, write_archive
from stencil_core.errors import StencilError
from stencil_core.features.kinds import ColumnKind
from stencil_core.graph.attributes import PLURALS, Attribute, Attributes, Kind, read_attribute
from stencil_core.graph.columns import Coded, Ids, Names, order_of
from stencil_core.graph.events import DAMPINGS, REPEATS, EventLinks, EventTable
from stencil_core.graph.features import LazyRows
from stencil_core.graph.labels import Label, read_labels
from stencil_core.graph.nodes import Nodes, read_nodes
from stencil_core.graph.relations import EdgeType, Relation
from stencil_core.graph.values import as_column, as_text
from stencil_core.linalg.sparse import with_narrow_indices

FORMAT_VERSION = 4
"""4 added events, the times of nodes, the kinds of feature columns, and whether a relation was given weights.

3 added attributes, times and labels that are numbers, and moved ids, names and labels from the header to arrays.
"""

# The stored keys, each with the field that it holds. Fields may be renamed; keys may not.
_RELATION_KEYS = {
    "source_type": "source_type",
    "name": "name",
    "target_type": "target_type",
    "reverse_name": "reverse_name",
}
# Arrays are numbered in the header's order. A CSR matrix has one for each part, such as `relation0.indptr`.
_FEATURES, _RELATION, _TIMES, _NUMBERS = "features", "relation", "times", "numbers"
_IDS, _ID_ORDER, _NAMES, _LABELS = "ids", "id_order", "names", "labels"
_DISTINCT_LABELS = "distinct_labels"  # a key of a node type in the header; `labels` has places in it
_ATTRIBUTES = (
    "attributes"  # another: for each, its name, its kind and any distinct values; `attributes0.0` has the rest
)
_NODE_TIMES, _COLUMN_KINDS = "node_times", "column_kinds"
_WEIGHTED = "weighted_relations"  # a key of the header: their numbers
# The header lists the tables under `events`. `events0.times` and `events0.links1.source` are among their arrays.
_EVENTS = "events"
_LINK_ROWS = "events", "source", "target"
_CSR_PARTS = "data", "indices", "indptr", "shape"

_TRUSTING = "again", "lazy"


def save_graph(
    file: File,
    nodes: dict[str, Nodes],
    relations: list[Relation],
    warnings: list[str],
    events: list[EventTable],
    more: dict[str, Any] | None = None,
) -> None:
    arrays: Arrays = {}
    types = {kind: _pack_nodes(group, number, arrays) for number, (kind, group) in enumerate(nodes.items())}
    for number, relation in enumerate(relations):
        arrays |= pack_matrix(f"{_RELATION}{number}", with_narrow_indices(relation.matrix))
        if relation.times is not None:
            arrays[f"{_TIMES}{number}"] = relation.times
    header = {
        "nodes": types,
        "relations": [{key: getattr(one, field) for key, field in _RELATION_KEYS.items()} for one in relations],
        "warnings": warnings,
        _WEIGHTED: [number for number, relation in enumerate(relations) if relation.is_weighted],
        _EVENTS: [_pack_events(table, f"{_EVENTS}{number}", arrays) for number, table in enumerate(events)],
    }
    write_archive(file, "graph", FORMAT_VERSION, header | (more or {}), arrays)


def _pack_nodes(nodes: Nodes, number: int, arrays: Arrays) -> dict[str, Any]:
    """Adds their arrays, and gives their part of the header."""
    described: dict[str, Any] = {}
    arrays |= pack_ids(nodes.ids, number)
    if nodes.names:
        arrays[f"{_NAMES}{number}"] = Names.of(nodes.names).data
    if nodes.labels:
        labels = Coded.of(nodes.labels).without_unused()
        arrays[f"{_LABELS}{number}"] = labels.codes
        described[_DISTINCT_LABELS] = labels.distinct
    if nodes.features is not None:
        arrays |= pack_matrix(f"{_FEATURES}{number}", nodes.features)
    if nodes.numbers is not None:
        arrays[f"{_NUMBERS}{number}"] = nodes.numbers
    if nodes.times is not None:
        arrays[f"{_NODE_TIMES}{number}"] = nodes.times
    if nodes.column_kinds is not None:
        arrays[f"{_COLUMN_KINDS}{number}"] = nodes.column_kinds.astype(np.int8)
    if nodes.attributes:
        described[_ATTRIBUTES] = _pack_attributes(nodes.attributes, f"{_ATTRIBUTES}{number}", arrays)
    return described


def load_graph(
    file: File, *, features: bool, access: Access
) -> tuple[dict[str, Nodes], list[Relation], list[str], list[EventTable]]:
    header, arrays = read_archive(
        file, "graph", FORMAT_VERSION, lambda name: features or not name.startswith(_FEATURES), access
    )
    is_trusted = access in _TRUSTING
    try:
        nodes = {}
        for number, (kind, fields) in enumerate(header["nodes"].items()):
            described = (
                _columns(fields, arrays, number, access) if header["version"] > 2 else read_nodes(fields, "nodes")
            )
            matrix = unpack_matrix(f"{_FEATURES}{number}", arrays, is_trusted=is_trusted)
            valued = _with_values(described, matrix, arrays.get(f"{_NUMBERS}{number}"), access)
            nodes[as_text(kind, "A node type")] = _with_times_and_kinds(valued, arrays, number)
        relations = []
        for number, fields in enumerate(header["relations"]):
            relation = _relation(fields, arrays, number, nodes, is_trusted)
            relations.append(replace(relation, is_weighted=number in header.get(_WEIGHTED, ())))
        events = [
            _unpack_events(fields, f"{_EVENTS}{number}", arrays, access)
            for number, fields in enumerate(header.get(_EVENTS, ()))
        ]
        if not is_trusted:
            _require_fitting_events(events, relations)
        return nodes, relations, as_column(header["warnings"], "warnings", as_text), events
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError) as error:
        cause = f" {error}" if isinstance(error, StencilError) else ""
        raise StencilError(f"{damaged('graph')}{cause}") from error


def pack_ids(ids: Sequence[str], number: int = 0) -> Arrays:
    return {f"{_IDS}{number}": Ids.of(ids).data, f"{_ID_ORDER}{number}": order_of(ids)}


def unpack_ids(arrays: Arrays, number: int = 0) -> Ids:
    ids = Ids(_flat(arrays[f"{_IDS}{number}"], np.uint8))
    ids.order = _flat(arrays[f"{_ID_ORDER}{number}"], np.int32 if len(ids) < 2**31 else np.int64)
    return ids


def _flat(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    if array.ndim != 1 or array.dtype != dtype:
        raise ValueError("a column of the wrong kind")
    return array


def _columns(fields: Any, arrays: Arrays, number: int, access: Access) -> Nodes:
    ids, names, labels = unpack_ids(arrays, number), None, None
    if (packed := arrays.get(f"{_NAMES}{number}")) is not None:
        names = Names(_flat(packed, np.uint8))
    if (codes := arrays.get(f"{_LABELS}{number}")) is not None:
        labels = Coded(_flat(codes, np.int32), list(read_labels(fields[_DISTINCT_LABELS], "labels")))
    if access not in _TRUSTING:
        if not ids.is_in_strict_order() or any(len(column) != len(ids) for column in (names, labels) if column):
            raise ValueError("ids that repeat, or columns that do not fit them")
        names = names if names and sum(map(bool, names)) else None  # which decodes them all
        labels = labels if labels and _has_any(labels) else None
    attributes = _unpack_attributes(fields.get(_ATTRIBUTES, ()), f"{_ATTRIBUTES}{number}", arrays, len(ids), access)
    if access == "copy":
        return Nodes(list(ids), names and list(names), labels=labels and list(map(copy, labels)), attributes=attributes)
    return Nodes(ids, names, labels=labels, attributes=attributes)


def _with_times_and_kinds(nodes: Nodes, arrays: Arrays, number: int) -> Nodes:
    times = _optional(arrays, f"{_NODE_TIMES}{number}", np.float64, len(nodes))
    if times is not None and np.isinf(times).any():
        raise ValueError("a time out of range")
    kinds = None
    if nodes.features is not None:
        kinds = _optional(arrays, f"{_COLUMN_KINDS}{number}", np.int8, nodes.features.shape[1])
    if kinds is not None and not np.isin(kinds, list(ColumnKind)).all():
        raise ValueError("an unknown kind of column")
    return replace(nodes, times=times, column_kinds=kinds)


def _optional(arrays: Arrays, name: str, dtype: Any, count: int) -> NDArray[Any] | None:
    if name in arrays and len(_flat(arrays[name], dtype)) != count:
        raise ValueError("a column of the wrong length")
    return arrays.get(name)


def _pack_events(table: EventTable, prefix: str, arrays: Arrays) -> dict[str, Any]:
    """Adds its arrays, and gives its part of the header."""
    if table.times is not None:
        arrays[f"{prefix}.times"] = table.times
    if table.keys is not None:
        arrays[f"{prefix}.keys"] = table.keys
    for number, links in enumerate(table.links):
        for part in _LINK_ROWS:
            arrays[f"{prefix}.links{number}.{part}"] = getattr(links, part).astype(np.int32, copy=False)
        if links.weights is not None:
            arrays[f"{prefix}.links{number}.weights"] = links.weights.astype(np.float64, copy=False)
    return {
        "name": table.name,
        "count": table.count,
        "links": list(map(_described_links, table.links)),
        "columns": _pack_attributes(table.columns, f"{prefix}.columns", arrays),
    }


def _described_links(links: EventLinks) -> dict[str, Any]:
    described = {"type": links.edge_type, "damp": links.damp, "is_mirror": links.is_mirror}
    return described if links.repeats == "sum" else described | {"repeats": links.repeats}


def _unpack_events(fields: Any, prefix: str, arrays: Arrays, access: Access) -> EventTable:
    count = operator.index(fields["count"])
    links = []
    for number, described in enumerate(fields["links"]):
        events, source, target = (_flat(arrays[f"{prefix}.links{number}.{part}"], np.int32) for part in _LINK_ROWS)
        weights = _optional(arrays, f"{prefix}.links{number}.weights", np.float64, len(events))
        edge_type = EdgeType(*described["type"])
        merging = described["damp"], described["is_mirror"], described.get("repeats", "sum")
        links.append(EventLinks(edge_type, events, source, target, weights, *merging))
    return EventTable(
        name=as_text(fields["name"], "A table's name"),
        count=count,
        links=links,
        times=_optional(arrays, f"{prefix}.times", np.float64, count),
        keys=_optional(arrays, f"{prefix}.keys", np.uint64, count),
        columns=_unpack_attributes(fields["columns"], f"{prefix}.columns", arrays, count, access),
    )


def _require_fitting_events(tables: list[EventTable], relations: list[Relation]) -> None:
    shapes = {relation.edge_type: relation.matrix.shape for relation in relations}
    for table in tables:
        if not 0 <= table.count < 2**31 or (table.times is not None and np.isinf(table.times).any()):
            raise ValueError("a count or a time out of range")
        for links in table.links:
            counts = table.count, *shapes[links.edge_type]
            for rows, count in zip((links.events, links.source, links.target), counts, strict=True):
                if len(rows) != len(links) or rows.min(initial=0) < 0 or rows.max(initial=-1) >= count:
                    raise ValueError("events that do not fit their nodes")
            is_known = links.damp in (None, *DAMPINGS) and links.repeats in REPEATS
            if not is_known or not isinstance(links.is_mirror, bool):
                raise ValueError("an unknown way to merge edges")
            if links.weights is not None:
                below_zero = -np.finfo(np.float64).smallest_subnormal
                _require_within(links.weights, above=below_zero if links.repeats == "sum" else -np.inf)


def _pack_attributes(attributes: Attributes, prefix: str, arrays: Arrays) -> list[list[Any]]:
    """Adds their arrays, and gives each one's name, kind and any distinct values."""
    described: list[list[Any]] = []
    for place, (name, attribute) in enumerate(attributes.items()):
        if attribute.kind == "number":
            arrays[f"{prefix}.{place}"] = attribute.values
            described.append([name, attribute.kind, None])
        else:
            coded = attribute.values.without_unused()
            arrays[f"{prefix}.{place}"] = coded.codes
            described.append([name, attribute.kind, coded.distinct])
    return described


def _unpack_attributes(described: Any, prefix: str, arrays: Arrays, count: int, access: Access) -> Attributes:
    return {
        as_text(name, "An attribute"): _attribute(kind, distinct, arrays[f"{prefix}.{place}"], count, access)
        for place, (name, kind, distinct) in enumerate(described)
    }


def _attribute(kind: Kind, distinct: Any, values: NDArray[Any], count: int, access: Access) -> Attribute:
    is_number = kind == "number"
    attribute = Attribute(kind, _flat(values, np.float64) if is_number else Coded(_flat(values, np.int32), distinct))
    if access in _TRUSTING:
        return attribute
    if kind not in PLURALS or len(values) != count or np.isinf(values).any():
        raise ValueError("an attribute that does not fit its nodes")
    if count and not is_number:
        _has_any(attribute.values)
        read = read_attribute(distinct, "An attribute")
        # A table's cell may repeat an item, which reading drops.
        as_read = [list(dict.fromkeys(value)) if isinstance(value, list) else value for value in distinct]
        if read and (read.tolist() != as_read or (read.kind != kind and (kind, read.kind) != ("text", "date"))):
            raise ValueError("an attribute's values of another kind")
    return attribute


def _has_any(labels: Coded[Label]) -> bool:
    if not 0 <= labels.codes.min() <= labels.codes.max() < len(labels.distinct):
        raise ValueError("a code that has no label")
    return any(labels.used)


def _with_values(nodes: Nodes | None, features: Any, numbers: Any, access: Access) -> Nodes:
    if nodes is None:
        raise ValueError("no ids")
    if numbers is not None:
        if numbers.shape != (len(nodes),) or np.isinf(numbers).any() or nodes.labels:
            raise ValueError("numbers that do not fit their nodes")
        nodes = replace(nodes, numbers=numbers.astype(np.float64, casting="same_kind", copy=False))
    if features is None:
        return nodes
    count, width = features.shape
    if count != len(nodes) or not width:
        raise ValueError("features of the wrong shape")
    features = features.astype(np.float32, casting="same_kind", copy=False)
    if access not in _TRUSTING:
        _require_within(features if isinstance(features, np.ndarray) else features.data, above=-np.inf)
    elif access == "lazy" and isinstance(features, np.ndarray):
        features = LazyRows([features])
    return replace(nodes, features=features)


def _relation(fields: Any, arrays: Arrays, number: int, nodes: dict[str, Nodes], is_trusted: bool) -> Relation:
    matrix, times = (
        unpack_matrix(f"{_RELATION}{number}", arrays, is_trusted=is_trusted),
        arrays.get(f"{_TIMES}{number}"),
    )
    given = {key: name for key, name in fields.items() if name is not None}
    names: dict[str, Any] = {_RELATION_KEYS[key]: as_text(name, f"A relation's {key}") for key, name in given.items()}
    relation = Relation(**names, matrix=matrix.tocsr().astype(np.float64, casting="same_kind", copy=False))
    if matrix.shape != (len(nodes[relation.source_type]), len(nodes[relation.target_type])):
        raise ValueError("a relation of the wrong shape")
    if not is_trusted:
        _require_within(relation.matrix.data, above=0)
    if times is None:
        return relation
    if times.shape != (relation.matrix.nnz,) or np.isinf(times).any():
        raise ValueError("times that do not fit their edges")
    return replace(relation, times=times.astype(np.float64, casting="same_kind", copy=False))


def _require_within(values: Any, above: float) -> None:
    if values.size and not above < values.min() <= values.max() < np.inf:
        raise ValueError("a number out of range")


def pack_matrix(name: str, matrix: Any) -> Arrays:
    if isinstance(matrix, np.ndarray):
        return {name: matrix}
    return {f"{name}.{part}": np.asarray(getattr(matrix, part)) for part in _CSR_PARTS}


def unpack_matrix(name: str, arrays: Arrays, *, is_trusted: bool = False) -> Any:
    if f"{name}.shape" not in arrays:
        return arrays.get(name)
    data, indices, indptr, shape = (arrays[f"{name}.{part}"] for part in _CSR_PARTS)
    matrix = sparse.csr_array((data, indices, indptr), shape=(int(shape[0]), int(shape[1])))
    if is_trusted:
        return matrix
    # SciPy's compiled routines trust the indices, and its own check passes over a matrix that claims to be empty.
    if (np.diff(matrix.indptr) < 0).any():
        raise ValueError("falling offsets")
    matrix.check_format(full_check=True)
    matrix.sum_duplicates()
    return matrix
