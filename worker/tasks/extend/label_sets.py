"""Carries a job's label sets over to the graph that an extension or an update makes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from stencil_core import StencilError
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.analysis.search import Rows
from stencil_core.errors import listing, quote
from stencil_core.graph.columns import take
from stencil_core.graph.labels import all_classes
from stencil_core.graph.nodes import Nodes, labelled
from stencil_core.graph.updating import Change
from stencil_core.labels.moments import EarlierLabels
from stencil_core.tuning.analysis import MOST_CLASSES_OF_A_JOB, REFITTED_SHARE
from stencil_service.labels.fitting import SetFitter, are_same_label
from stencil_service.labels.job_nodes import JobNodes
from stencil_service.store.graphs import latest_time
from stencil_service.store.label_sets import (
    GRAPH_LABELS,
    Labels,
    list_label_sets,
    load_earlier,
    load_label_set,
    new_label_set,
)
from stencil_service.store.models import Job, JobKind, StoredLabelSet, StoredPredictor
from stencil_service.store.predictors import predictor_of, predictors_for
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store
from worker.tasks.extend.layers import Applied

_NO_ROWS = np.empty(0, dtype=np.intp)


class _Copy(NamedTuple):
    """One of the job's sets, as its parent had it."""

    stored: StoredLabelSet
    labels: Labels
    earlier: EarlierLabels


@dataclass
class Relabelling:
    """What is to change in the job's label sets, which began as copies of its parent's."""

    replacements: list[tuple[StoredLabelSet, int]] = field(default_factory=list)
    """Each with its number of labels."""
    emptied: list[str] = field(default_factory=list)
    """The ids of the sets that have too few labels left."""
    outdated: list[str] = field(default_factory=list)
    """The ids of the sets for which the parent's predictions no longer hold."""
    warnings: list[str] = field(default_factory=list)

    def publish(self, session: Session) -> None:
        session.execute(delete(StoredLabelSet).where(StoredLabelSet.id.in_(self.emptied)))
        for stored, label_count in self.replacements:
            session.merge(stored)
            if predictor_of(session, stored.id) is None:
                session.add_all(predictors_for(stored, label_count))
        is_outdated = StoredPredictor.label_set_id.in_(self.outdated)
        session.execute(update(StoredPredictor).where(is_outdated).values(previous_id=None))


class Relabeller:
    """Works out a job's `Relabelling`."""

    def __init__(
        self,
        store: Store,
        job: Job,
        applied: Applied,
        nodes: JobNodes,
        parents: Mapping[str, Collection],
        *,
        is_catch_up: bool,
    ) -> None:
        """`nodes` are those of the changed graph. `parents` has the parent job's vectors, by type."""
        self._store = store
        self._job = job
        self._change = applied.change
        self._parents_now = latest_time(applied.earlier)
        self._nodes = nodes
        self._parents = parents
        self._is_catch_up = is_catch_up

    def relabel(self) -> Relabelling:
        change = self._change
        with self._store.database.read() as session:
            label_sets = [
                _Copy(stored, load_label_set(self._store, session, stored), load_earlier(session, stored))
                for stored in list_label_sets(session, self._job.id)
            ]
        relabelling = Relabelling()
        has_time_moved = self._parents_now != self._nodes.now
        for copy in label_sets:
            stored = copy.stored
            kept = change.kept[stored.node_type]
            has_removals = len(kept) < self._parents[stored.node_type].count
            # A change brings labels only to the graph's own set. The others just follow their nodes to their new rows.
            given_rows = _rows_with_new_metadata(change, stored.node_type) if stored.name == GRAPH_LABELS else _NO_ROWS
            has_new_vectors = len(change.reembedded.get(stored.node_type, _NO_ROWS)) > 0
            may_relabel_earlier_nodes = (given_rows < len(kept)).any()
            if has_removals or has_new_vectors or may_relabel_earlier_nodes:
                relabelling.outdated.append(stored.id)
            if has_removals or len(given_rows) or has_time_moved:
                self._carry_over(relabelling, copy, given_rows)

        if self._job.kind == JobKind.UPDATE:
            labelled_types = {copy.stored.node_type for copy in label_sets if copy.stored.name == GRAPH_LABELS}
            for node_type in self._parents:
                if node_type not in labelled_types:
                    self._add_graph_labels(relabelling, node_type)
        return relabelling

    def _carry_over(self, relabelling: Relabelling, copy: _Copy, given_rows: Rows) -> None:
        """Replace a set by one without the removed nodes, in which `given_rows` have the changed graph's labels."""
        stored = copy.stored
        node_type = stored.node_type
        kept = self._change.kept[node_type]
        given = _labels_at(self._change.graph.nodes[node_type], given_rows)
        carried = copy.labels.relabelled(kept, given_rows, given)  # which keeps the linear model as it was fitted
        new_rows = _rows_with_new_labels(copy.labels, carried, kept, given_rows)
        earlier = self._left_behind(copy, np.setdiff1d(carried.rows, new_rows, assume_unique=True))
        earlier = earlier.joined(self._replayed(node_type, new_rows))
        labels: Labels | None = carried
        if self._job.kind == JobKind.UPDATE and _is_due_a_fit(copy.labels, carried, kept, given_rows):
            labels = self._fitted(node_type, carried.rows, carried.known(carried.rows), earlier)
        if labels is None or len(labels.rows) == 0:
            relabelling.emptied.append(stored.id)
            relabelling.warnings.append(
                f"The label set {quote(stored.name)} was not carried over, since too few of its labels remain."
            )
            return

        if isinstance(labels, LabelSet):
            new_classes = set(all_classes(given)) - set(labels.classifier.classes)
            if new_classes:
                relabelling.warnings.append(
                    "These classes are new, and the linear model does not predict them until you retrain: "
                    f"{listing(sorted(new_classes))}."
                )
        replacement = new_label_set(self._job.id, node_type, stored.name, labels, earlier)
        replacement.id = stored.id  # which is safe, since the API has not yet cached anything under it
        replacement.version = stored.version
        relabelling.replacements.append((replacement, len(labels.rows)))

    def _add_graph_labels(self, relabelling: Relabelling, node_type: str) -> None:
        """For a type that has no set of the graph's own labels: fit one, if the update gives it any."""
        nodes = self._change.graph.nodes[node_type]
        given = _labels_at(nodes, _rows_with_new_metadata(self._change, node_type))
        if all(label is None for label in given):
            return
        rows, values = labelled(nodes)
        if nodes.numbers is None and len(all_classes(values)) > MOST_CLASSES_OF_A_JOB:
            return
        earlier = self._replayed(node_type, rows)
        labels = self._fitted(node_type, rows, values, earlier)
        if labels is not None:
            stored = new_label_set(self._job.id, node_type, GRAPH_LABELS, labels, earlier)
            relabelling.replacements.append((stored, len(rows)))

    def _left_behind(self, copy: _Copy, rows: Rows) -> EarlierLabels:
        """Of the parent's labels that stay at these rows, those that are older than the changed graph."""
        if self._parents_now is None or self._nodes.now is None:
            return EarlierLabels()
        kept = self._change.kept[copy.stored.node_type]
        moments = copy.earlier.moments_of(kept[rows], self._parents_now)
        is_earlier = moments < self._nodes.now
        read = copy.earlier.reader(self._parents[copy.stored.node_type].stream_vectors)
        can_read = copy.earlier.can_read(kept[rows[is_earlier]])
        return EarlierLabels.of(rows[is_earlier], moments[is_earlier], lambda some: read(kept[some]), can_read)

    def _replayed(self, node_type: str, rows: Rows) -> EarlierLabels:
        """A catch-up brings the labels of several changes, whose moments the name's other jobs know."""
        if not self._is_catch_up:
            return EarlierLabels()
        nodes = self._change.graph.nodes[node_type]
        return self._fitter(node_type).recall(take(nodes.ids, rows), rows, _labels_at(nodes, rows), known={})

    def _fitted(self, node_type: str, rows: Rows, labels: Sequence[Any], earlier: EarlierLabels) -> Labels | None:
        """None where the labels are too few, or all alike."""
        are_numbers = isinstance(labels[0], float)
        with suppress(StencilError):
            if are_numbers or len(all_classes(labels)) > 1:
                return self._fitter(node_type).fit_rows(rows, labels, earlier, are_numbers=are_numbers)
        return None

    def _fitter(self, node_type: str) -> SetFitter:
        return SetFitter(self._store, self._job.id, self._nodes, node_type, GRAPH_LABELS)


def _rows_with_new_labels(before: Labels, after: Labels, kept: Rows, given_rows: Rows) -> Rows:
    """A label that is only sent again is not new."""
    rows = np.intersect1d(given_rows, after.rows, assume_unique=True)
    staying_rows = rows[rows < len(kept)]
    pairs = zip(before.known(kept[staying_rows]), after.known(staying_rows), strict=True)
    is_same = np.array([are_same_label(old, new) for old, new in pairs], dtype=bool)
    return np.setdiff1d(rows, staying_rows[is_same])


def _rows_with_new_metadata(change: Change, node_type: str) -> Rows:
    """The nodes whose name or label has changed, and then the new ones."""
    return np.concatenate([change.metadata_changed.get(node_type, _NO_ROWS), change.new(node_type)])


def _labels_at(nodes: Nodes, rows: Rows) -> Sequence[Any]:
    """None for a node that has none."""
    if nodes.numbers is not None:
        return [None if np.isnan(number) else number for number in nodes.numbers[rows].tolist()]
    if nodes.labels:
        return list(take(nodes.labels, rows))
    return [None] * len(rows)


def _is_due_a_fit(before: Labels, labels: Labels, kept: Rows, given_rows: Rows) -> bool:
    """Whether many labels have changed, or the linear model knows a class or an extreme that no node has any more."""
    if len(labels.rows) == 0:
        return False
    if isinstance(labels, LabelSet):
        lost_classes = set(labels.classifier.classes) - set(all_classes(labels.distinct))
        if lost_classes:
            return True
    elif isinstance(before, NumberSet) and np.ptp(labels.values) < np.ptp(before.values):
        return True  # the widest interval would tell the number that went
    staying_rows = given_rows[given_rows < len(kept)]
    labels_before = before.known(kept[staying_rows])
    labels_now = labels.known(staying_rows)
    altered = [old for old, new in zip(labels_before, labels_now, strict=True) if old != new]
    added_or_removed = abs(len(before.rows) - len(labels.rows))
    return len(altered) + added_or_removed > REFITTED_SHARE * len(labels.rows)
