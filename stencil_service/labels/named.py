"""Labels belong to a name, by node id. Each of its jobs has sets that are fitted to those, for the nodes that it has.

A set notes the version of the labels that it was fitted to. A job that the name may serve is kept up to date.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from stencil_core import StencilError
from stencil_core.errors import quote
from stencil_service.errors import NotFoundError
from stencil_service.forecasts.stored import drop_examples
from stencil_service.labels.fitting import SetFitter
from stencil_service.labels.job_nodes import JobNodes
from stencil_service.names.log import State
from stencil_service.names.stored_log import read_log
from stencil_service.store.jobs import get_job
from stencil_service.store.label_sets import (
    GRAPH_LABELS,
    labels_by_id,
    list_label_sets,
    new_label_set,
    replace_label_set,
)
from stencil_service.store.models import NamedLabels, StoredForecast, StoredLabelSet, new_id
from stencil_service.store.results.collections import collections_of
from stencil_service.store.store import Store

SetKey = tuple[str, str]
"""A node type, and the set's name."""


def labels_in(named: NamedLabels | None) -> dict[str, Any]:
    return {} if named is None or named.content is None else dict(orjson.loads(named.content))


def moments_in(named: NamedLabels) -> dict[str, float]:
    return {} if named.moments is None else dict(orjson.loads(named.moments))


def set_labels(named: NamedLabels, labels: Mapping[str, Any] | None, moments: Mapping[str, float]) -> None:
    """None deletes the set. Its row stays, so that the jobs which still have the set lose it."""
    named.content = None if labels is None else orjson.dumps(labels)
    kept_moments = {node: moment for node, moment in moments.items() if node in (labels or ())}
    named.moments = orjson.dumps(kept_moments) if kept_moments else None
    named.count = len(labels or ())
    named.version = new_id()


def named_sets(session: Session, name: str | None) -> dict[SetKey, NamedLabels]:
    rows = session.scalars(select(NamedLabels).where(NamedLabels.name == name).order_by(NamedLabels.created_at))
    return {(row.node_type, row.set_name): row for row in rows}


def drop_labels(session: Session, name: str, ids_by_type: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Of nodes that are forgotten. Gives the new version of each set that had any, by its earlier one."""
    drop_examples(session, StoredForecast.name == name, ids_by_type)
    versions = {}
    for (node_type, _), named in named_sets(session, name).items():
        labels = labels_in(named) if named.count and node_type in ids_by_type else {}
        dropped = labels.keys() & set(ids_by_type.get(node_type, ()))
        if dropped:
            earlier_version = named.version
            set_labels(named, {node: label for node, label in labels.items() if node not in dropped}, moments_in(named))
            versions[earlier_version] = named.version
    return versions


@dataclass
class Refit:
    """Brings one job's sets up to date with its name's labels. The fits are made before the transaction that saves."""

    store: Store
    name: str | None
    job_id: str
    nodes: JobNodes
    new_ids: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By type, the nodes that the job has gained since its sets were fitted. The name may have labels for them."""
    _fitted: dict[str, tuple[StoredLabelSet, int] | None] = field(default_factory=dict)
    """By version, each with its number of labels. None where the job is to have no such set."""
    _losses: dict[SetKey, str] = field(default_factory=dict)

    @property
    def warnings(self) -> list[str]:
        return [
            f"The label set {quote(name)} was not carried over. {cause}" for (_, name), cause in self._losses.items()
        ]

    def prepare(self) -> bool:
        """Gives whether there is anything to save."""
        with self.store.database.read() as session:
            due = [(named, labels_in(named), moments_in(named)) for named in self._due(session)]
        for named, labels, moments in due:
            self._fit(named, labels, moments)
        return bool(due)

    def save(self, session: Session) -> None:
        """In an exclusive transaction. Labels that came after `prepare` are fitted here, so none is missed."""
        for named in self._due(session):
            if named.version not in self._fitted:
                self._fit(named, labels_in(named), moments_in(named))
            if fitted := self._fitted[named.version]:
                replace_label_set(session, *fitted)
            else:
                key = {"job_id": self.job_id, "node_type": named.node_type, "name": named.set_name}
                session.execute(delete(StoredLabelSet).filter_by(**key))

    def _due(self, session: Session) -> list[NamedLabels]:
        versions = {(one.node_type, one.name): one.version for one in list_label_sets(session, self.job_id)}
        due = []
        for key, named in named_sets(session, self.name).items():
            is_current = versions.get(key) == named.version and not self._labels_new_nodes(named)
            is_gone = key not in versions and not named.count
            if not (is_current or is_gone):
                due.append(named)
        return due

    def _labels_new_nodes(self, named: NamedLabels) -> bool:
        new_ids = self.new_ids.get(named.node_type)
        return bool(new_ids) and not labels_in(named).keys().isdisjoint(new_ids or ())

    def _fit(self, named: NamedLabels, labels: dict[str, Any], moments: dict[str, float]) -> None:
        key = named.node_type, named.set_name
        self._fitted[named.version] = None
        self._losses.pop(key, None)
        if not labels:
            return
        fitter = SetFitter(self.store, self.job_id, self.nodes, named.node_type, named.set_name, named.version)
        try:
            fitted, earlier, _ = fitter.fit(named.kind, labels, moments)
        except StencilError:
            self._losses[key] = (
                "Too few of its nodes are in this graph. The name keeps its labels for when they return."
            )
            return
        stored = new_label_set(self.job_id, named.node_type, named.set_name, fitted, earlier)
        stored.version = named.version
        stored.created_at = named.created_at
        self._fitted[named.version] = stored, len(fitted.rows)


def refresh_labels(store: Store, name: str, job_id: str) -> None:
    """For a succeeded job of the name. One that is deleted meanwhile needs nothing."""
    with store.database.read() as session:
        if not named_sets(session, name):
            return
    with suppress(NotFoundError):
        refit = Refit(store, name, job_id, JobNodes.of_stored(store, job_id))
        if refit.prepare():
            with store.database.write(exclusive=True) as session:
                get_job(session, job_id)
                refit.save(session)


def refresh_name(store: Store, name: str) -> None:
    for job_id in servable_jobs(store, name):
        refresh_labels(store, name, job_id)


def servable_jobs(store: Store, name: str) -> list[str]:
    """The name's own jobs that it serves, or may come to serve with no worker's help. The head is first."""
    with store.database.read() as session:
        log = read_log(session, name)
    pinned = log.entry_of(log.pinned_job) if log.pinned_job else None
    numbers = [log.head, pinned.number if pinned else None, log.head_before_pin]
    numbers += [entry.number for entry in log.pending if entry.state == State.TRAINED]
    job_ids = [log.entries[number].job_id for number in dict.fromkeys(numbers) if number is not None]
    return [job_id for job_id in job_ids if job_id]


def adopt_labels(store: Store, name: str) -> None:
    """Make the name's own the sets that its jobs have brought: from another name, or from an earlier release."""
    for job_id in servable_jobs(store, name):
        with suppress(NotFoundError):
            _adopt(store, name, job_id)


def _adopt(store: Store, name: str, job_id: str) -> None:
    with store.database.read() as session:
        strays = _strays(session, name, list_label_sets(session, job_id))
        if not strays:
            return
        collections = collections_of(store, session, get_job(session, job_id))
        labels = {stray.id: labels_by_id(session, collections[stray.node_type], stray) for stray in strays}
    with store.database.write(exclusive=True) as session:
        for stray in _strays(session, name, list_label_sets(session, job_id)):
            if stray.id in labels:
                named = NamedLabels(name=name, node_type=stray.node_type, set_name=stray.name, kind=stray.kind)
                named.created_at = stray.created_at
                set_labels(named, labels[stray.id], moments={})
                stray.version = named.version
                session.add(named)


def _strays(session: Session, name: str, label_sets: Sequence[StoredLabelSet]) -> list[StoredLabelSet]:
    known = named_sets(session, name)
    return [one for one in label_sets if one.name != GRAPH_LABELS and (one.node_type, one.name) not in known]
