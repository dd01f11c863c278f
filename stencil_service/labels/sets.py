"""Label sets that come after training: giving, listing and deleting them."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from sqlalchemy import delete

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.errors import choices, listing, quote
from stencil_core.graph.labels import LABEL_KINDS, as_label, as_number, read_labels
from stencil_core.graph.values import as_column, as_text
from stencil_service.errors import ConflictError, InvalidError
from stencil_service.labels.served_sets import ServedSet
from stencil_service.search.type_index import open_job
from stencil_service.store.jobs import get_job, require_results
from stencil_service.store.label_sets import GRAPH_LABELS, get_label_set, labels_by_id, list_label_sets, put_label_set
from stencil_service.store.models import StoredLabelSet
from stencil_service.store.store import Store


def fit_label_set(store: Store, job_id: str, node_type: str | None, name: str, given: Any, kind: Any = "class") -> None:
    """`given` is the user's object of labels by node id. Only the linear model is fitted here."""
    _require_own_name(name)
    labels = _read(given, kind)
    with open_job(store, job_id, node_type) as index:
        found = index.collection.by_id(index.session, labels)
    if unknown := [node for node in labels if node not in found]:
        raise InvalidError(
            f"Job {job_id} has no {quote(index.type)} with these ids: {listing(unknown)}. "
            "Give ids, not names; and for another type than the target, give the type."
        )
    nodes = sorted(found.values())
    read = index.collection.stream_vectors
    rows = np.array([node.position for node in nodes], dtype=np.intp)
    values = [labels[node.id] for node in nodes]
    fitted = NumberSet.fit(rows, np.array(values), read) if kind == "number" else LabelSet.fit(rows, values, read)
    put_label_set(index.collection, name, fitted)


def amend_label_set(
    store: Store, job_id: str, node_type: str | None, name: str, given: Any, start_from: Any = None
) -> None:
    """As `fit_label_set`, over the labels of that set, or while there is none, of the set `start_from`."""
    _require_own_name(name)
    labels = dict[str, Any]()
    kind = "class"
    with open_job(store, job_id, node_type) as index:
        exists = any((one.node_type, one.name) == (index.type, name) for one in list_label_sets(index.session, job_id))
        if exists or start_from is not None:
            stored = get_label_set(
                index.session, index.collection, name if exists else as_text(start_from, "start_from")
            )
            labels = labels_by_id(index.session, index.collection, stored)
            kind = stored.kind
    fit_label_set(store, job_id, node_type, name, labels | given if isinstance(given, dict) else given, kind)


def delete_label_set(store: Store, job_id: str, node_type: str | None, name: str) -> None:
    _require_own_name(name)
    with open_job(store, job_id, node_type) as index:
        same = StoredLabelSet.id == get_label_set(index.session, index.collection, name).id
    with store.database.write() as session:
        session.execute(delete(StoredLabelSet).where(same))


def all_label_sets(store: Store, job_id: str) -> Iterator[ServedSet]:
    """Newest first."""
    with store.database.read() as session:
        for stored in list_label_sets(session, require_results(get_job(session, job_id)).id):
            yield ServedSet(store, session, stored)


def _require_own_name(name: str) -> None:
    if name == GRAPH_LABELS:
        raise ConflictError(
            f"The set {quote(name)} is for the labels that come with a graph, and cannot be changed. "
            "Add a set of another name."
        )


def _read(given: Any, kind: Any) -> dict[str, Any]:
    if kind not in LABEL_KINDS:
        raise InvalidError(f"kind is {quote(kind)}. {choices(kind, LABEL_KINDS)}")
    if not isinstance(given, dict):
        raise InvalidError(f"labels must be an object with a label for each node's id, not {quote(given)}.")
    nodes = as_column(list(given), "The keys of labels", as_text)
    if kind == "number":
        numbers = {node: as_number(value, f"labels.{node[:100]}") for node, value in given.items()}
        return {node: number for node, number in numbers.items() if not np.isnan(number)}
    if fraction := next(
        (node for node, one in given.items() if isinstance(one, Real) and not isinstance(one, int)), None
    ):
        raise InvalidError(
            f"labels.{fraction[:100]} is {quote(given[fraction])}. Give text or an integer; or to predict numbers, add "
            '"kind": "number".'
        )
    labels = [as_label(label, f"labels.{node[:100]}") for node, label in given.items()]
    pairs = zip(nodes, read_labels(labels, "labels"), strict=True)
    return {node: label for node, label in pairs if label is not None}
