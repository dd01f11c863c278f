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
from stencil_core.linalg.sets import sorted_unique
from stencil_core.linalg.sparse import row_lengths

Indices = NDArray[np.intp]


class Edited(NamedTuple):
    nodes: Nodes
    features_changed: Indices
    """The rows whose features differ now."""
    metadata_changed: Indices
    """Those whose name or label does."""
    attributes_changed: Indices


def edited(kind: str, nodes: Nodes, earlier_count: int, listed: Nodes, given: Sequence[Given]) -> Edited:
    """Give the nodes what an update says of them, and find those that differ for it.

    `nodes` has all that the update has `listed`. Those after the first `earlier_count` are new, and have their values.
    """
    row_of = rows_of(nodes.ids, listed.ids)
    listed_rows = np.array([row_of[node] for node in listed.ids], dtype=np.intp)
    touched = sorted_unique(listed_rows[listed_rows < earlier_count])

    # The edits are first made on a copy of the touched nodes alone, so that only real changes reach a large type.
    before = nodes.take(touched)
    after = before
    for one in given:
        own_rows = np.array(one.rows, dtype=np.intp)
        own_rows = own_rows[listed_rows[own_rows] < earlier_count]
        if one.field == "times":
            nodes = _without_times(nodes, listed_rows[own_rows])
        elif len(own_rows):
            places = np.searchsorted(touched, listed_rows[own_rows])
            after = _with_field(kind, after, places, listed.take(own_rows), one.field, one.part)

    has_new_features = np.zeros(len(touched), dtype=bool)
    if after.features is not before.features:
        has_new_features = features_differ(before.features, after.features)
    if has_new_features.any():
        new_features = after.take(np.flatnonzero(has_new_features)).features
        nodes = _with_features(nodes, touched[has_new_features], new_features)

    has_new_metadata = np.zeros(len(touched), dtype=bool)
    for field, values_of in ("names", _names), ("labels", _labels):
        differs = [old != new for old, new in zip(values_of(before), values_of(after), strict=True)]
        if any(differs):
            nodes = _with_field(kind, nodes, touched, after, field)
            has_new_metadata |= differs
    has_new_attributes = np.zeros(len(touched), dtype=bool)
    if len(touched):
        for name in dict.fromkeys(one.part for one in given if one.field == "attributes"):
            nodes = _with_field(kind, nodes, touched, after, "attributes", name)
            pairs = zip(_attribute(before, name), _attribute(after, name), strict=True)
            has_new_attributes |= [old != new for old, new in pairs]
    nodes = _with_times(nodes, listed_rows, listed.times)
    return Edited(nodes, touched[has_new_features], touched[has_new_metadata], touched[has_new_attributes])


def features_differ(before: Any, after: Any) -> NDArray[np.bool_]:
    """For each row of two matrices, dense or sparse."""
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        return np.asarray((before != after).any(axis=1))
    differences = sparse.csr_array(before) != sparse.csr_array(after)
    return np.asarray(row_lengths(differences) > 0)


def _without_times(nodes: Nodes, rows: Indices) -> Nodes:
    if nodes.times is None:
        return nodes
    times = nodes.times.copy()
    times[rows] = np.nan
    return replace(nodes, times=times)


def _with_times(nodes: Nodes, rows: Indices, given: NDArray[np.float64] | None) -> Nodes:
    """A node that is given no time keeps its own."""
    if given is None:
        return nodes
    times = np.full(len(nodes), np.nan) if nodes.times is None else nodes.times.copy()
    is_known = ~np.isnan(given)
    times[rows[is_known]] = given[is_known]
    return replace(nodes, times=times)


def _with_field(kind: str, nodes: Nodes, rows: Indices, source: Nodes, field: str, part: Any = None) -> Nodes:
    """With one field of these rows taken from `source`. `field` and `part` are as in `Given`."""
    if field == "features":
        return _with_features(nodes, rows, _feature_rows(kind, nodes, rows, source, part))
    # Each column is joined by the new values, and then picked from, which also works for packed ones.
    index = _replacing(len(nodes), rows)
    if field == "attributes":
        if part not in nodes.attributes | source.attributes:
            return nodes
        joined = Attribute.joined(part, [one.attributes.get(part, len(one)) for one in (nodes, source)])
        return replace(nodes, attributes=nodes.attributes | {part: joined.take(index)})
    if field == "names":
        names = Nodes.joined_column([nodes, source], "names")
        return replace(nodes, names=take(names, index) if names else None)
    labels, numbers = Nodes.joined_labels([nodes, source])
    return replace(
        nodes,
        labels=take(labels, index) if labels else None,
        numbers=None if numbers is None else numbers[index],
    )


def _feature_rows(kind: str, nodes: Nodes, rows: Indices, source: Nodes, columns: Sequence[int] | None) -> Any:
    wanted = nodes.feature_width
    found = source.feature_width
    if nodes.features is None or source.features is None or found != wanted:
        mend = "Give all of them, or none." if wanted else "To add features, train a new job."
        raise GraphError(f"The {quote(kind)} nodes are given {found} feature columns, but have {wanted}. {mend}")
    if columns is None:
        return source.features
    start, stop = columns
    old = sparse.csr_array(nodes.features[rows])
    new = sparse.csr_array(source.features)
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


def _attribute(nodes: Nodes, name: str) -> Sequence[Any]:
    return nodes.attributes[name].tolist() if name in nodes.attributes else [None] * len(nodes)


def _labels(nodes: Nodes) -> Sequence[Any]:
    if nodes.numbers is not None:
        return [[] if np.isnan(number) else number for number in nodes.numbers.tolist()]
    return list(map(classes_in, nodes.labels or [None] * len(nodes)))
