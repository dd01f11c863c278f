"""Label sets that come after training: giving, listing and deleting them.

Writes to one set take turns. Each is fitted with no lock held, and starts over if another has been saved meanwhile.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from stencil_core.errors import choices, listing, quote
from stencil_core.graph.labels import LABEL_KINDS, as_label, as_number, read_labels
from stencil_core.graph.values import as_column, as_text
from stencil_service.errors import ConflictError, InvalidError, NotFoundError
from stencil_service.forecasts.stored import delete_forecast, forecasts_of
from stencil_service.labels.fitting import SetFitter
from stencil_service.labels.job_nodes import JobNodes
from stencil_service.labels.named import adopt_labels, labels_in, moments_in, refresh_name, set_labels
from stencil_service.labels.served_sets import ServedSet
from stencil_service.names.forgotten import forgotten_of
from stencil_service.names.history import Counts, counts_of_labels
from stencil_service.names.log import Kind, State
from stencil_service.names.stored_log import open_log, read_log
from stencil_service.store.jobs import get_job, require_results
from stencil_service.store.label_sets import (
    GRAPH_LABELS,
    get_label_set,
    labels_by_id,
    list_label_sets,
    new_label_set,
    replace_label_set,
)
from stencil_service.store.models import NamedLabels, StoredLabelSet, utc_now
from stencil_service.store.results.collections import get_collection
from stencil_service.store.store import Store


class _Content(NamedTuple):
    labels: dict[str, Any]
    kind: str
    moments: Mapping[str, float] = {}
    """Those that the name knows."""
    copied_set: str | None = None
    """The job's set that the labels were read from."""


def fit_label_set(store: Store, job_id: str, node_type: str | None, name: str, given: Any, kind: Any = "class") -> None:
    """`given` is the user's object of labels by node id. Only the linear model is fitted here."""
    require_own_name(name)
    content = _Content(_read(given, kind), kind)
    label_set = _OneSet(store, job_id, node_type, name)
    while not label_set.write(label_set.version(), content, given_ids=list(content.labels)):
        pass


def amend_label_set(
    store: Store, job_id: str, node_type: str | None, name: str, given: Any, start_from: Any = None, kind: Any = None
) -> None:
    """As `fit_label_set`, over the labels of that set, or while there is none, of the set `start_from`."""
    require_own_name(name)
    label_set = _OneSet(store, job_id, node_type, name)
    label_set.require_no_forecast()
    while True:
        version = label_set.version()
        earlier = label_set.content()
        if earlier is None and start_from is not None:
            earlier = label_set.content_in_job(as_text(start_from, "start_from"))
        earlier = earlier or _Content({}, kind or "class")
        if kind not in (None, earlier.kind):
            raise InvalidError(f"kind is {quote(kind)}, but the set's is {quote(earlier.kind)}. Leave kind out.")
        labels = _read(earlier.labels | given if isinstance(given, dict) else given, earlier.kind)
        if label_set.write(version, earlier._replace(labels=labels), [node for node in given if node in labels]):
            return


def delete_label_set(store: Store, job_id: str, node_type: str | None, name: str) -> None:
    require_own_name(name)
    _OneSet(store, job_id, node_type, name).delete()


def make_way_for_forecast(store: Store, job_id: str, node_type: str, name: str) -> None:
    """Delete any ordinary set of that name. An earlier forecast stays until the new one replaces it."""
    one_set = _OneSet(store, job_id, node_type, name)
    if one_set.content() is not None:
        with suppress(NotFoundError):  # it was deleted meanwhile
            one_set.delete()


def note_labels(session: Session, owner: str, set_name: str, counts: Counts) -> None:
    """An entry in the name's log."""
    with open_log(session, owner) as opened:
        entry = opened.row(opened.log.append(Kind.LABELS, State.APPLIED))
        entry.label_set = set_name
        entry.counts = counts


def require_remembered(session: Session, owner: str, node_type: str, ids: Iterable[str]) -> None:
    forgotten = forgotten_of(session, owner)
    if refused := [node for node in ids if forgotten.has(node_type, node)]:
        raise InvalidError(f"The name {quote(owner)} has forgotten {listing(refused)}. Leave them out.")


class _OneSet:
    """A set of the job's name; or, where the job has no name, of the job alone."""

    def __init__(self, store: Store, job_id: str, node_type: str | None, name: str) -> None:
        self._store = store
        self._job_id = job_id
        self._name = name
        with store.database.read() as session:
            self._collection = get_collection(store, session, job_id, node_type)
            self._owner = get_job(session, job_id).name
        self._type = self._collection.node_type
        self._key = {"job_id": job_id, "node_type": self._type, "name": name}
        if self._owner:
            adopt_labels(store, self._owner)

    def version(self) -> str | None:
        with self._store.database.read() as session:
            return self._version(session)

    def content(self) -> _Content | None:
        """None while there is no such set."""
        with self._store.database.read() as session:
            named = self._named(session)
            if named:
                return None if named.content is None else _Content(labels_in(named), named.kind, moments_in(named))
            stored = session.scalar(select(StoredLabelSet).filter_by(**self._key))
            return None if stored is None else _Content(labels_by_id(session, self._collection, stored), stored.kind)

    def content_in_job(self, name: str) -> _Content:
        with self._store.database.read() as session:
            stored = get_label_set(session, self._collection, name)
            return _Content(labels_by_id(session, self._collection, stored), stored.kind, copied_set=name)

    def write(self, version: str | None, content: _Content, given_ids: list[str]) -> bool:
        """False if the set is no longer at `version`."""
        nodes = JobNodes.of_stored(self._store, self._job_id)
        self._require_known(nodes, given_ids)
        moments = dict(content.moments)
        if nodes.now is not None:
            moments |= dict.fromkeys(given_ids, nodes.now)
        fitter = SetFitter(self._store, self._job_id, nodes, self._type, self._name, version, content.copied_set)
        fitted, earlier, found_moments = fitter.fit(content.kind, content.labels, moments)
        content = content._replace(moments=found_moments | moments)
        stored = new_label_set(self._job_id, self._type, self._name, fitted, earlier)
        with self._store.database.write(exclusive=True) as session:
            job = get_job(session, self._job_id)  # it may have been deleted meanwhile
            if self._version(session) != version:
                return False
            delete_forecast(session, job, self._type, self._name)
            stored.version = self._give_to_name(session, content)
            replace_label_set(session, stored, len(fitted.rows))
        self._refresh_others()
        return True

    def require_no_forecast(self) -> None:
        with self._store.database.read() as session:
            forecasts = forecasts_of(session, get_job(session, self._job_id))
        if any((one.node_type, one.set_name) == (self._type, self._name) for one in forecasts):
            raise ConflictError(
                f"The label set {quote(self._name)} is about the future, so its labels have times. PUT all its "
                "examples again, or give these labels to a set of another name."
            )

    def delete(self) -> None:
        with self._store.database.write(exclusive=True) as session:
            if delete_forecast(session, get_job(session, self._job_id), self._type, self._name):
                if self._owner:
                    note_labels(session, self._owner, self._name, {})
                return
            named = self._named(session)
            if named is None or named.content is None:
                get_label_set(session, self._collection, self._name)  # which says what sets there are
            self._give_to_name(session, None)
            session.execute(delete(StoredLabelSet).filter_by(**self._key))
        self._refresh_others()

    def _named(self, session: Session) -> NamedLabels | None:
        return session.get(NamedLabels, (self._owner, self._type, self._name)) if self._owner else None

    def _version(self, session: Session) -> str | None:
        named = self._named(session)
        return named.version if named else session.scalar(select(StoredLabelSet.id).filter_by(**self._key))

    def _require_known(self, nodes: JobNodes, ids: list[str]) -> None:
        """To the job; or to its name's head, since that may have replaced it just now."""
        found = nodes.rows_of(self._type, ids)
        unknown = [node for node in ids if node not in found]
        if unknown and self._owner:
            with self._store.database.read() as session:
                head_id = read_log(session, self._owner).head_job
            found = JobNodes.of_stored(self._store, head_id).rows_of(self._type, unknown) if head_id else {}
            unknown = [node for node in unknown if node not in found]
        if unknown:
            raise InvalidError(
                f"Job {self._job_id} has no {quote(self._type)} with these ids: {listing(unknown)}. "
                "Give ids, not names; and for another type than the target, give the type."
            )

    def _give_to_name(self, session: Session, content: _Content | None) -> str | None:
        """With an entry in its log. Gives the labels' version."""
        if self._owner is None:
            return None
        labels = content.labels if content else {}
        require_remembered(session, self._owner, self._type, labels)
        named = self._named(session) or NamedLabels(name=self._owner, node_type=self._type, set_name=self._name)
        note_labels(session, self._owner, self._name, counts_of_labels(labels_in(named), labels))
        named.kind = content.kind if content else named.kind or "class"
        named.created_at = utc_now()
        set_labels(named, labels if content else None, content.moments if content else {})
        session.add(named)
        return named.version

    def _refresh_others(self) -> None:
        if self._owner:
            refresh_name(self._store, self._owner)


def all_label_sets(store: Store, job_id: str) -> Iterator[ServedSet]:
    """Newest first."""
    with store.database.read() as session:
        for stored in list_label_sets(session, require_results(get_job(session, job_id)).id):
            yield ServedSet(store, session, stored)


def require_own_name(name: str) -> None:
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
