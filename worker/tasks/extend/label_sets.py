"""Carries a job's label sets over to the graph that an extension or an update makes."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from stencil_core import StencilError
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.analysis.search import Rows, Vectors
from stencil_core.errors import listing, quote
from stencil_core.graph.columns import take
from stencil_core.graph.labels import all_classes
from stencil_core.graph.nodes import Nodes, labelled
from stencil_core.graph.updating import Change
from stencil_core.tuning.analysis import MOST_CLASSES_OF_A_JOB, REFITTED_SHARE
from stencil_service.store.label_sets import GRAPH_LABELS, Labels, list_label_sets, load_label_set, new_label_set
from stencil_service.store.models import Job, JobKind, StoredLabelSet, StoredPredictor
from stencil_service.store.predictors import predictor_of, predictors_for
from stencil_service.store.store import Store

ReadVectors = Callable[[str, Rows], Vectors]
"""Gives the vectors of a node type's rows in the changed graph."""

_NO_ROWS = np.empty(0, dtype=np.intp)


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


def relabel(store: Store, job: Job, change: Change, earlier_counts: dict[str, int], read: ReadVectors) -> Relabelling:
    """`earlier_counts` has the parent's number of nodes, for each type with vectors."""
    with store.database.read() as session:
        label_sets = [(stored, load_label_set(store, session, stored)) for stored in list_label_sets(session, job.id)]
    relabelling = Relabelling()
    for stored, earlier in label_sets:
        kept = change.kept[stored.node_type]
        has_removals = len(kept) < earlier_counts[stored.node_type]
        # A change brings labels only to the graph's own set. The others just follow their nodes to their new rows.
        given_rows = _rows_with_new_metadata(change, stored.node_type) if stored.name == GRAPH_LABELS else _NO_ROWS
        has_new_vectors = len(change.reembedded.get(stored.node_type, _NO_ROWS)) > 0
        may_relabel_earlier_nodes = (given_rows < len(kept)).any()
        if has_removals or has_new_vectors or may_relabel_earlier_nodes:
            relabelling.outdated.append(stored.id)
        if has_removals or len(given_rows):
            _carry_over(relabelling, job, change, stored, earlier, given_rows, read)

    if job.kind == JobKind.UPDATE:
        labelled_types = {stored.node_type for stored, _ in label_sets if stored.name == GRAPH_LABELS}
        for node_type in earlier_counts:
            if node_type not in labelled_types:
                _add_graph_labels(relabelling, job, change, node_type, read)
    return relabelling


def _carry_over(
    relabelling: Relabelling,
    job: Job,
    change: Change,
    stored: StoredLabelSet,
    earlier: Labels,
    given_rows: Rows,
    read: ReadVectors,
) -> None:
    """Replace a set by one without the removed nodes, in which `given_rows` have the changed graph's labels."""
    node_type = stored.node_type
    kept = change.kept[node_type]
    given = _labels_at(change.graph.nodes[node_type], given_rows)
    carried = earlier.relabelled(kept, given_rows, given)  # which keeps the linear model as it was fitted
    labels: Labels | None = carried
    if job.kind == JobKind.UPDATE and _is_due_a_fit(earlier, carried, kept, given_rows):
        labels = _fitted(carried.rows, carried.known(carried.rows), node_type, read)
    if labels is None or len(labels.rows) == 0:
        relabelling.emptied.append(stored.id)
        relabelling.warnings.append(
            f"The label set {quote(stored.name)} is left behind, since too few of its labels remain."
        )
        return

    if isinstance(labels, LabelSet):
        new_classes = set(all_classes(given)) - set(labels.classifier.classes)
        if new_classes:
            relabelling.warnings.append(
                "These classes are new, and the linear model does not predict them until you retrain: "
                f"{listing(sorted(new_classes))}."
            )
    replacement = new_label_set(job.id, node_type, stored.name, labels)
    replacement.id = stored.id  # which is safe, since the API has not yet cached anything under it
    replacement.version = stored.version
    relabelling.replacements.append((replacement, len(labels.rows)))


def _add_graph_labels(relabelling: Relabelling, job: Job, change: Change, node_type: str, read: ReadVectors) -> None:
    """For a type that has no set of the graph's own labels: fit one, if the update gives it any."""
    nodes = change.graph.nodes[node_type]
    given = _labels_at(nodes, _rows_with_new_metadata(change, node_type))
    if all(label is None for label in given):
        return
    rows, values = labelled(nodes)
    if nodes.numbers is None and len(all_classes(values)) > MOST_CLASSES_OF_A_JOB:
        return
    labels = _fitted(rows, values, node_type, read)
    if labels is not None:
        relabelling.replacements.append((new_label_set(job.id, node_type, GRAPH_LABELS, labels), len(rows)))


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


def _is_due_a_fit(earlier: Labels, labels: Labels, kept: Rows, given_rows: Rows) -> bool:
    """Whether many labels have changed, or the linear model knows a class or an extreme that no node has any more."""
    if len(labels.rows) == 0:
        return False
    if isinstance(labels, LabelSet):
        lost_classes = set(labels.classifier.classes) - set(all_classes(labels.distinct))
        if lost_classes:
            return True
    elif isinstance(earlier, NumberSet) and np.ptp(labels.values) < np.ptp(earlier.values):
        return True  # the widest interval would tell the number that went
    staying_rows = given_rows[given_rows < len(kept)]
    labels_before = earlier.known(kept[staying_rows])
    labels_now = labels.known(staying_rows)
    altered = [before for before, now in zip(labels_before, labels_now, strict=True) if before != now]
    added_or_removed = abs(len(earlier.rows) - len(labels.rows))
    return len(altered) + added_or_removed > REFITTED_SHARE * len(labels.rows)


def _fitted(rows: Rows, labels: Sequence[Any], node_type: str, read: ReadVectors) -> Labels | None:
    """None where the labels are too few, or all alike."""
    read_vectors = partial(read, node_type)
    with suppress(StencilError):
        if isinstance(labels[0], float):
            return NumberSet.fit(rows, np.array(labels), read_vectors)
        if len(all_classes(labels)) > 1:
            return LabelSet.fit(rows, labels, read_vectors)
    return None
