"""Fits a job's linear model to labels, each matched with the vector that its node had when the label was given.

Where the job has later rows than a label, that vector comes from a *donor*: a set, of this job or another, that has
kept it or was fitted then. Another model's vectors are rotated into the job's space. A rotation changes no distance
among them, so it brings in nothing of the later rows.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, or_, select
from sqlalchemy.orm import Session

from stencil_core.analysis.alignment import rotation_onto
from stencil_core.analysis.search import Rows, Vectors
from stencil_core.features.windows import Floats
from stencil_core.graph.labels import classes_in
from stencil_core.labels.moments import EarlierLabels, fit_linear_model
from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning.analysis import ALIGNMENT_SAMPLE
from stencil_core.tuning.labels import MOST_KEPT_VECTORS
from stencil_service.errors import NotFoundError
from stencil_service.labels.job_nodes import JobNodes
from stencil_service.store.graphs import get_graph
from stencil_service.store.jobs import ancestors_of, get_job
from stencil_service.store.label_sets import GRAPH_LABELS, Labels, load_earlier, load_label_set
from stencil_service.store.models import Job, Status, StoredGraph, StoredLabelSet
from stencil_service.store.results.collections import get_collection
from stencil_service.store.store import Store

_MOST_DONORS = 3
_NO_DONOR = -1


class FittedSet(NamedTuple):
    labels: Labels
    earlier: EarlierLabels
    moments: dict[str, float]
    """By id, of the labels that the job has nodes for. Empty if its graph has no times."""


@dataclass(frozen=True)
class SetFitter:
    """For one set of one job."""

    store: Store
    job_id: str
    nodes: JobNodes
    node_type: str
    set_name: str
    version: str | None = None
    """Of the name's labels. The sets that were fitted to it are the best donors."""
    copied_set: str | None = None
    """Another set of the job, from which labels were taken."""

    def fit(self, kind: str, labels: Mapping[str, Any], moments: Mapping[str, float]) -> FittedSet:
        """On those of the labelled nodes that the job has. `moments` has those that are known, as in `recall`."""
        row_of = self.nodes.rows_of(self.node_type, labels)
        ids = sorted(row_of, key=row_of.__getitem__)
        rows = np.array([row_of[node] for node in ids], dtype=np.intp)
        values = [labels[node] for node in ids]
        earlier = self.recall(ids, rows, values, moments)
        fitted = self.fit_rows(rows, values, earlier, are_numbers=kind == "number")
        if self.nodes.now is None:
            return FittedSet(fitted, earlier, {})
        return FittedSet(
            fitted, earlier, dict(zip(ids, earlier.moments_of(rows, self.nodes.now).tolist(), strict=True))
        )

    def fit_rows(self, rows: Rows, labels: Sequence[Any], earlier: EarlierLabels, *, are_numbers: bool) -> Labels:
        read = partial(self.nodes.read, self.node_type)
        is_dated = self.nodes.now is not None
        return fit_linear_model(rows, labels, read, earlier, is_dated=is_dated, are_numbers=are_numbers)

    def recall(
        self, ids: Sequence[str], rows: Rows, labels: Sequence[Any], known: Mapping[str, float]
    ) -> EarlierLabels:
        """A label whose moment is not `known` has that of the same label in a donor, or else is of the present."""
        now = self.nodes.now
        if now is None or not len(rows) or all(known.get(node, -np.inf) >= now for node in ids):
            return EarlierLabels()
        for _ in range(_MOST_DONORS):
            with suppress(NotFoundError):  # a donor was deleted just now
                return self._recall(ids, rows, labels, known, now)
        return self._recall(ids, rows, labels, known, now)

    def _recall(
        self, ids: Sequence[str], rows: Rows, labels: Sequence[Any], known: Mapping[str, float], now: float
    ) -> EarlierLabels:
        donors = self._donors(ids)
        moments = np.array([known.get(node, np.nan) for node in ids])
        for donor in donors:
            if np.isnan(moments).any():
                moments = np.where(np.isnan(moments) & donor.has_same(labels), donor.moments, moments)
        is_earlier = moments < now
        if not is_earlier.any():
            return EarlierLabels()

        # Each label takes the latest vector that is no later than itself.
        chosen = np.full(len(rows), _NO_DONOR)
        latest = np.full(len(rows), -np.inf)
        for number, donor in enumerate(donors):
            is_better = donor.has_vector & (donor.moments <= moments) & (donor.moments > latest)
            chosen[is_better] = number
            latest[is_better] = donor.moments[is_better]
        width = self.nodes.read(self.node_type, rows[:1]).shape[1]

        def read(some_rows: Rows) -> Vectors:
            """A label that no donor has a vector for gets zeros, which say nothing."""
            indices = np.searchsorted(rows, some_rows)
            vectors = np.zeros((len(indices), width), dtype=np.float32)
            for number, donor in enumerate(donors):
                is_its = chosen[indices] == number
                if is_its.any():
                    vectors[is_its] = donor.vectors_for(self.nodes, indices[is_its], width)
            return vectors

        has_donor = chosen[is_earlier] != _NO_DONOR
        is_sampled = len(has_donor) > MOST_KEPT_VECTORS and has_donor.any()
        return EarlierLabels.of(rows[is_earlier], moments[is_earlier], read, has_donor if is_sampled else None)

    def _donors(self, ids: Sequence[str]) -> list["_Donor"]:
        with self.store.database.read() as session:
            job = get_job(session, self.job_id)
            best_first = (
                select(StoredLabelSet)
                .join(Job, Job.id == StoredLabelSet.job_id)
                .where(Job.status == Status.SUCCEEDED, StoredLabelSet.node_type == self.node_type)
                .where(self._may_donate(session, job))
                .order_by(
                    (Job.graph_id == job.graph_id).desc(),
                    (StoredLabelSet.version.is_not_distinct_from(self.version)).desc(),
                    Job.number.desc(),
                )
            )
            found = session.scalars(best_first.limit(_MOST_DONORS)).all()
            model_id = _trained_job(session, job.id)
            share_model = [_trained_job(session, stored.job_id) == model_id for stored in found]
        return [
            _Donor(self.store, stored, ids, is_shared) for stored, is_shared in zip(found, share_model, strict=True)
        ]

    def _may_donate(self, session: Session, job: Job) -> ColumnElement[bool]:
        relatives = [Job.id == job.id, Job.id == job.extends]
        if job.name:
            relatives.append(Job.name == job.name)
        if self.set_name != GRAPH_LABELS:
            relatives.append(Job.id == job.start_from)
        elif not job.extends:  # a training. If its graph is a fresh upload, that has brought all its labels anew
            origin_id = get_graph(session, job.graph_id).origin_id
            relatives = [Job.graph_id.in_(select(StoredGraph.id).where(StoredGraph.origin_id == origin_id))]
        is_same_set = (StoredLabelSet.name == self.set_name) & or_(*relatives)
        return is_same_set | ((StoredLabelSet.name == self.copied_set) & (Job.id == job.id))


class _Donor:
    """What a stored set knows of some nodes. Its arrays have an entry for each of them."""

    def __init__(self, store: Store, stored: StoredLabelSet, ids: Sequence[str], shares_model: bool) -> None:
        self._store = store
        self._stored = stored
        self._ids = ids
        self._shares_model = shares_model
        self._nodes = JobNodes.of_stored(store, stored.job_id)
        with store.database.read() as session:
            self._labels = load_label_set(store, session, stored)
            self._earlier = load_earlier(session, stored)

    @cached_property
    def _rows(self) -> Rows:
        """-1 for a node that its job lacks."""
        row_of = self._nodes.rows_of(self._stored.node_type, self._ids)
        return np.array([row_of.get(node, -1) for node in self._ids], dtype=np.intp)

    @cached_property
    def moments(self) -> Floats:
        """Those of its labels, which no vector of it is later than. NaN is none."""
        now = np.nan if self._nodes.now is None else self._nodes.now
        return np.where(self._rows < 0, np.nan, self._earlier.moments_of(self._rows, now))

    @property
    def is_dated(self) -> bool:
        return self._nodes.now is not None

    @property
    def has_vector(self) -> NDArray[np.bool_]:
        return self._earlier.can_read(self._rows)

    def has_same(self, labels: Sequence[Any]) -> NDArray[np.bool_]:
        pairs = zip(self._labels.known(self._rows), labels, strict=True)
        return np.array([are_same_label(own, other) for own, other in pairs], dtype=bool)

    def vectors_for(self, nodes: JobNodes, indices: Rows, width: int) -> Vectors:
        """Those of its labels' moments, in the space of `nodes`."""
        node_type = self._stored.node_type
        vectors = self._earlier.reader(partial(self._nodes.read, node_type))(self._rows[indices])
        if self._shares_model:
            return vectors
        with self._store.database.read() as session:
            collection = get_collection(self._store, session, self._stored.job_id, node_type)
            sample = np.union1d(sample_rows(collection.count, ALIGNMENT_SAMPLE), self._rows[indices[:1]])
            own_row_of = {node.id: row for row, node in collection.by_position(session, sample).items()}
        row_of = nodes.rows_of(node_type, own_row_of)
        own = self._nodes.read(node_type, np.array([own_row_of[node] for node in row_of], dtype=np.intp))
        theirs = nodes.read(node_type, np.array(list(row_of.values()), dtype=np.intp))
        own_width = own.shape[1]
        widest = max(width, own_width)
        rotation = rotation_onto(_padded(own, widest), _padded(theirs, widest))
        return vectors @ rotation[:own_width, :width]


def moments_by_id(store: Store, stored: StoredLabelSet, ids: Sequence[str]) -> dict[str, float]:
    """Of some labels of a succeeded job's set. Empty if its graph has no times."""
    donor = _Donor(store, stored, ids, shares_model=True)
    return dict(zip(ids, donor.moments.tolist(), strict=True)) if donor.is_dated else {}


def are_same_label(first: Any, second: Any) -> bool:
    """A class is the same as a list of it alone."""
    if first is None or isinstance(first, float) or isinstance(second, float):
        return bool(first == second)
    return set(classes_in(first)) == set(classes_in(second))


def _padded(vectors: Vectors, width: int) -> Vectors:
    return np.pad(vectors, ((0, 0), (0, width - vectors.shape[1])))


def _trained_job(session: Session, job_id: str) -> str:
    ancestors = ancestors_of(session, job_id)
    return ancestors[0].ancestor_id if ancestors else job_id
