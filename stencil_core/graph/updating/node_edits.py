"""The part of an update that gives earlier nodes other features, names, labels and attributes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.errors import GraphError, quote
from stencil_core.graph.attributes import Attribute
from stencil_core.graph.columns import rows_of, take
from stencil_core.graph.features import LazyRows, dense
from stencil_core.graph.labels import classes_in
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.updating.update import Given
from stencil_core.linalg.sparse import row_lengths

Indices = NDArray[np.intp]


class Edited(NamedTuple):
    nodes: Nodes
    features_changed: Indices
    """The rows whose features differ now."""
    metadata_changed: Indices
    """Those whose name or label does."""


def edited(kind: str, nodes: Nodes, earlier: int, listed: Nodes, given: Sequence[Given]) -> Edited:
    """`nodes` has all that are `listed`. Those after the first `earlier` are new, and have their values already."""
    known = rows_of(nodes.ids, listed.ids)
    places = np.array([known[node] for node in listed.ids], dtype=np.intp)
    touched = np.unique(places[places < earlier])
    before = after = nodes.take(touched)
    for one in given:
        rows = np.array(one.rows, dtype=np.intp)
        if len(rows := rows[places[rows] < earlier]):
            after = _given(kind, after, np.searchsorted(touched, places[rows]), listed.take(rows), one)

    has_new_features = np.zeros(len(touched), dtype=bool)
    if after.features is not before.features:
        both: list[Any] = [before.features, after.features]
        has_new_features = row_lengths(sparse.csr_array(both[0]) != sparse.csr_array(both[1])) > 0
        nodes = _with_features(nodes, touched[has_new_features], after.take(np.flatnonzero(has_new_features)).features)
    differs = np.zeros(len(touched), dtype=bool)
    for key, values in ("names", _names), ("labels", _labels):
        if any(pairs := [old != new for old, new in zip(values(before), values(after), strict=True)]):
            nodes, differs = _given(kind, nodes, touched, after, Given(kind, [], key)), differs | pairs
    for name in dict.fromkeys(one.part for one in given if one.field == "attributes" and len(touched)):
        nodes = _given(kind, nodes, touched, after, Given(kind, [], "attributes", name))
    if listed.times is not None:
        times = np.full(len(nodes), np.nan) if nodes.times is None else nodes.times.copy()
        is_known = ~np.isnan(listed.times)
        times[places[is_known]] = listed.times[is_known]
        nodes = replace(nodes, times=times)
    return Edited(nodes, touched[has_new_features], touched[differs])


def _given(kind: str, nodes: Nodes, rows: Indices, source: Nodes, given: Given) -> Nodes:
    """With one field of these rows taken from `source`."""
    index = _replacing(len(nodes), rows)
    if given.field == "features":
        return _with_features(nodes, rows, _feature_rows(kind, nodes, rows, source, given.part))
    if given.field == "attributes":
        if (name := given.part) not in nodes.attributes | source.attributes:
            return nodes
        parts = [part.attributes.get(name, len(part)) for part in (nodes, source)]
        return replace(nodes, attributes=nodes.attributes | {name: Attribute.joined(name, parts).take(index)})
    if given.field == "names":
        names = Nodes.joined_column([nodes, source], "names")
        return replace(nodes, names=names and take(names, index))
    labels, numbers = Nodes.joined_labels([nodes, source])
    return replace(nodes, labels=labels and take(labels, index), numbers=None if numbers is None else numbers[index])


def _feature_rows(kind: str, nodes: Nodes, rows: Indices, source: Nodes, columns: Sequence[int] | None) -> Any:
    wanted, found = (0 if one.features is None else one.features.shape[1] for one in (nodes, source))
    if nodes.features is None or source.features is None or found != wanted:
        mend = "Give all of them, or none." if wanted else "To add features, train a new job."
        raise GraphError(f"The {quote(kind)} nodes are given {found} feature columns, but have {wanted}. {mend}")
    if columns is None:
        return source.features
    old, new, (start, stop) = sparse.csr_array(nodes.features[rows]), sparse.csr_array(source.features), columns
    return sparse.hstack([old[:, :start], new[:, start:stop], old[:, stop:]], format="csr")


def _with_features(nodes: Nodes, rows: Indices, given: Any) -> Nodes:
    features: Any = nodes.features
    if not len(rows):
        return nodes
    index = _replacing(len(nodes), rows)
    if isinstance(features, LazyRows):
        features = features.followed_by(dense(given)).taken(index)
    elif isinstance(features, np.ndarray):
        features = np.concatenate([features, dense(given)])[index]
    else:
        features = sparse.vstack([features, sparse.csr_array(given)], format="csr", dtype=np.float32)[index]
    return replace(nodes, features=features)


def _replacing(count: int, rows: Indices) -> Indices:
    """What to take from a column that is followed by the new values of `rows`."""
    index = np.arange(count)
    index[rows] = count + np.arange(len(rows))
    return index


def _names(nodes: Nodes) -> Sequence[Any]:
    return nodes.names or [None] * len(nodes)


def _labels(nodes: Nodes) -> Sequence[Any]:
    if nodes.numbers is not None:
        return [[] if np.isnan(number) else number for number in nodes.numbers]
    return list(map(classes_in, nodes.labels or [None] * len(nodes)))
