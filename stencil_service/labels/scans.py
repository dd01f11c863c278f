"""Questions to a label set that read every node's prediction."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stencil_core.analysis.classifier import memberships
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.analysis.search import Rows
from stencil_core.errors import choices, quote
from stencil_core.evaluation.label_metrics import predicted_classes
from stencil_core.graph.labels import classes_in
from stencil_service.errors import NotFoundError
from stencil_service.labels.classes import MOST_CLASSES_LISTED, Prediction, predictions
from stencil_service.labels.numbers import Estimate, estimates
from stencil_service.labels.served_sets import ServedSet, Table
from stencil_service.search.type_index import QueryVectors, TypeIndex
from stencil_service.store.label_sets import get_label_set
from stencil_service.store.results.collections import Collection


class Scan:
    def __init__(self, index: TypeIndex, name: str) -> None:
        self._index, self._collection = index, index.collection
        self._served = ServedSet(index.store, index.session, get_label_set(index.session, index.collection, name))
        index.session.close()  # a scan takes its own connections

    def uncertain(self, limit: int) -> list[Prediction] | list[Estimate]:
        """The unlabelled nodes whose labels would teach most: by the margin, or the interval's width."""
        served = self._served

        def certainty(table: Table, _: Rows) -> Table:
            if not served.classes:
                return table[:, 1] - table[:, 2]
            if served.are_independent:
                return np.asarray(np.abs(2 * table - 1).min(axis=1))
            second, first = np.partition(table, -2, axis=1)[:, -2:].T
            return np.asarray(first - second)

        return self._answers(served.lowest(self._collection, self._unlabelled(), certainty, limit))

    def likely(self, label: str, limit: int) -> list[Prediction] | list[Estimate]:
        """The unlabelled nodes that are likeliest to have a class."""
        if label not in (classes := self._served.classes):
            mend = choices(label, classes) if classes else "It holds numbers."
            raise NotFoundError(f"The label set {quote(self._served.stored.name)} has no class {quote(label)}. {mend}")
        column = classes.index(label)
        return self._answers(
            self._served.lowest(self._collection, self._unlabelled(), lambda t, _: -t[:, column], limit)
        )

    def suspect(self, limit: int) -> list[Prediction] | list[Estimate]:
        """The labelled nodes whose own label is least likely, by models that never saw it."""
        served, labels = self._served, self._served.labels

        def likelihood(table: Table, rows: Rows) -> Table:
            if isinstance(labels, NumberSet):
                return np.asarray(
                    -np.abs(np.array(labels.known(rows)) - table[:, 0]) / (table[:, 2] - table[:, 1]).clip(min=1e-300)
                )
            known = set(served.classes)
            members = memberships(
                [[name for name in classes_in(one) if name in known] for one in labels.known(rows)], served.classes
            )
            shares = (
                np.where(members, table, 1 - table).min(axis=1)
                if served.are_independent
                else (members * table).sum(axis=1)
            )
            return np.asarray(shares)

        return self._answers(served.lowest(self._collection, labels.rows, likelihood, limit))

    def everyone(self, *, with_model: bool) -> Iterator[list[dict[str, Any]]]:
        """Batches of rows, which need no open session."""
        return (_rows(self._collection, self._served, span, with_model) for span in self._collection.spans())

    def _unlabelled(self) -> Rows:
        return np.setdiff1d(np.arange(self._collection.count), self._served.labels.rows, assume_unique=True)

    def _answers(self, positions: Rows) -> list[Prediction] | list[Estimate]:
        index = self._index
        rows = self._collection.by_position(index.session, positions)
        queries = QueryVectors(self._collection.vectors(index.session, positions), [rows[row] for row in positions], [])
        return (
            predictions(index, self._served, queries)
            if self._served.classes
            else estimates(index, self._served, queries)
        )


def _rows(collection: Collection, served: ServedSet, span: range, with_model: bool) -> list[dict[str, Any]]:
    classes, positions = served.classes, np.array(span)
    table, known = served.stream_table(collection, positions), served.labels.known(positions)
    columns: dict[str, Any] = {"node": collection.stream_ids(span), "type": [collection.node_type] * len(span)}
    if isinstance(served.labels, LabelSet):
        columns["label"] = [classes[number] for number in table.argmax(axis=1)]
        columns["probability"] = table.max(axis=1).tolist()
        columns["known_labels" if served.are_independent else "known_label"] = known
        if served.are_independent:
            columns["labels"] = [
                [classes[n] for n in np.flatnonzero(row)] for row in predicted_classes(table, are_independent=True)
            ]
        if len(classes) <= MOST_CLASSES_LISTED:
            columns["probabilities"] = [dict(zip(classes, row, strict=True)) for row in table.tolist()]
    else:
        columns |= {**dict(zip(("value", "low", "high"), table.T.tolist(), strict=True)), "known_value": known}
    if with_model:
        columns["model"] = list(map(served.model_of, span))
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
