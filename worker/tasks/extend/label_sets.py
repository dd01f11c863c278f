"""Carries a job's label sets over to the graph that an extension or an update makes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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
from stencil_service.store.models import Job, StoredLabelSet, StoredPredictor
from stencil_service.store.predictors import predictor_of, predictors_for
from stencil_service.store.store import Store

Reader = Callable[[str, Rows], Vectors]


@dataclass
class Relabelling:
    replacements: list[tuple[StoredLabelSet, int]] = field(default_factory=list)
    """Each with its number of labels."""
    emptied: list[str] = field(default_factory=list)
    outdated: list[str] = field(default_factory=list)
    """The ids of the sets for which the earlier job's predictions no longer hold."""
    warnings: list[str] = field(default_factory=list)

    def publish(self, session: Session) -> None:
        session.execute(delete(StoredLabelSet).where(StoredLabelSet.id.in_(self.emptied)))
        for stored, count in self.replacements:
            session.merge(stored)
            session.add_all([] if predictor_of(session, stored.id) else predictors_for(stored, count))
        is_outdated = StoredPredictor.label_set_id.in_(self.outdated)
        session.execute(update(StoredPredictor).where(is_outdated).values(previous_id=None))


def relabel(store: Store, job: Job, change: Change, counts: dict[str, int], read: Reader) -> Relabelling:
    """`counts` has the earlier job's nodes, for each type with vectors."""
    with store.database.read() as session:
        sets = {
            (one.node_type, one.name): (one, load_label_set(store, session, one))
            for one in list_label_sets(session, job.id)
        }
    found = Relabelling()
    for (kind, name), (stored, earlier) in sets.items():
        rows = _described(change, kind) if name == GRAPH_LABELS else np.empty(0, dtype=np.intp)
        is_shifted = len(change.kept[kind]) < counts[kind]
        if is_shifted or len(change.reembedded.get(kind, ())) or (rows < len(change.kept[kind])).any():
            found.outdated.append(stored.id)
        if not (is_shifted or len(rows)):
            continue
        labels: Labels | None = earlier.relabelled(
            change.kept[kind], rows, given := _labels_at(change.graph.nodes[kind], rows)
        )
        if job.is_update and labels and _is_due_a_fit(earlier, labels, change.kept[kind], rows):
            labels = _fitted(labels.rows, labels.known(labels.rows), kind, read)
        if labels is None or not len(labels.rows):
            found.emptied.append(stored.id)
            found.warnings.append(f"The label set {quote(name)} is left behind, since too few of its labels remain.")
            continue
        if isinstance(labels, LabelSet) and (unlearned := set(all_classes(given)) - set(labels.classifier.classes)):
            found.warnings.append(
                "These classes are new, and the linear model does not predict them until you retrain: "
                f"{listing(sorted(unlearned))}."
            )
        (replacement := new_label_set(job.id, kind, name, labels)).id = stored.id  # no cache has read it yet
        found.replacements.append((replacement, len(labels.rows)))
    for kind in counts if job.is_update else ():
        if (kind, GRAPH_LABELS) not in sets and any(
            one is not None for one in _labels_at(change.graph.nodes[kind], _described(change, kind))
        ):
            rows, given = labelled(nodes := change.graph.nodes[kind])
            is_fittable = nodes.numbers is not None or len(all_classes(given)) <= MOST_CLASSES_OF_A_JOB
            if is_fittable and (labels := _fitted(rows, given, kind, read)):
                found.replacements.append((new_label_set(job.id, kind, GRAPH_LABELS, labels), len(rows)))
    return found


def _described(change: Change, kind: str) -> Rows:
    return np.concatenate([change.metadata_changed.get(kind, change.kept[kind][:0]), change.new(kind)])


def _labels_at(nodes: Nodes, rows: Rows) -> Sequence[Any]:
    if nodes.numbers is not None:
        return [None if np.isnan(number) else number for number in nodes.numbers[rows].tolist()]
    return list(take(nodes.labels, rows)) if nodes.labels else [None] * len(rows)


def _is_due_a_fit(earlier: Labels, labels: Labels, kept: Rows, rows: Rows) -> bool:
    rows = rows[rows < len(kept)]
    pairs = zip(earlier.known(kept[rows]), labels.known(rows), strict=True) if len(labels.rows) else ()
    changes = sum(old != new for old, new in pairs) + abs(len(earlier.rows) - len(labels.rows))
    is_class_gone = isinstance(labels, LabelSet) and set(labels.classifier.classes) - set(all_classes(labels.distinct))
    return len(labels.rows) > 0 and (changes > REFITTED_SHARE * len(labels.rows) or bool(is_class_gone))


def _fitted(rows: Rows, labels: Sequence[Any], kind: str, read: Reader) -> Labels | None:
    """None where the labels are too few, or all alike."""
    try:
        if isinstance(labels[0], float):
            return NumberSet.fit(rows, np.array(labels), lambda some: read(kind, some))
        return LabelSet.fit(rows, labels, lambda some: read(kind, some)) if len(all_classes(labels)) > 1 else None
    except StencilError:
        return None
