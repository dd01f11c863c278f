"""A label set as it answers now: by its predictor where that has been fitted, and otherwise by its linear model."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.search import Rows, Vectors
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.linalg.blocks import row_blocks
from stencil_service.store.label_sets import load_label_set
from stencil_service.store.models import UNFINISHED, Status, StoredLabelSet
from stencil_service.store.predictors import BLOCK_NODES, answering_predictor, predictor_of, read_predictions
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store

ModelName: TypeAlias = Literal["graph", "linear"]
Table: TypeAlias = NDArray[np.float64]
"""`[nodes, classes]` of probabilities; or `[nodes, 3]` of values and the ends of their intervals."""

_MEND = "The graph tells little of these labels. Check that they belong to these ids, or add features or relations."


class ServedSet:
    def __init__(self, store: Store, session: Session, stored: StoredLabelSet) -> None:
        self.stored, self.labels, self._store = stored, load_label_set(store, session, stored), store
        task = predictor_of(session, stored.id)
        self.is_fitting = task is not None and task.status in UNFINISHED
        self._error = task.error if task and task.status == Status.FAILED else None
        predictor = answering_predictor(session, task)
        self._predictor_id, result = (predictor.id, predictor.result) if predictor else ("", {})
        self._predicted_nodes: int = result.get("nodes", 0)
        self._linear_classes = self.labels.classifier.classes if isinstance(self.labels, LabelSet) else []
        self.classes: list[str] = result.get("classes", self._linear_classes)
        self.scores: dict[str, Any] = result.get("scores", self.labels.scores)
        self.blend: dict[str, float] | None = result.get("blend")

    @property
    def are_independent(self) -> bool:
        return isinstance(self.labels, LabelSet) and self.labels.classifier.are_independent

    @property
    def warnings(self) -> list[str]:
        failed = [f"No better model than the linear one could be fitted. {self._error}"] if self._error else []
        if (evaluation := self.scores.get("evaluation")) is None:
            return failed
        found = Evaluation(**evaluation)
        is_chance = {"commonest_class", "mean"} & set(found.not_ahead_of)
        return failed + found.warnings("The predictions", _MEND if is_chance else "The graph adds little to those.")

    def model_of(self, position: int) -> ModelName:
        """A raw vector has the position -1."""
        return "graph" if 0 <= position < self._predicted_nodes else "linear"

    def table(self, session: Session, positions: Rows, read: Callable[[NDArray[np.bool_]], Vectors]) -> Table:
        """`read` gives the vectors of the positions that a mask picks."""
        is_linear, labels = (positions < 0) | (positions >= self._predicted_nodes), self.labels
        table = np.zeros((len(positions), len(self.classes) or 3))
        table[~is_linear] = read_predictions(
            self._store, session, self._predictor_id, positions[~is_linear], table.shape[1]
        )
        if not is_linear.any():
            return table
        if isinstance(labels, LabelSet):
            columns = np.flatnonzero(np.isin(self.classes, self._linear_classes))
            table[np.ix_(is_linear, columns)] = labels.probabilities(read(is_linear), positions[is_linear])
        else:
            table[is_linear] = labels.estimates(read(is_linear), positions[is_linear])
        return table

    def stream_table(self, collection: Collection, positions: Rows) -> Table:
        """It opens a session of its own, so a slow download holds no connection."""
        with self._store.database.read() as session:
            return self.table(session, positions, lambda mask: collection.vectors(session, positions[mask]))

    def lowest(self, collection: Collection, among: Rows, key: Callable[[Table, Rows], Table], limit: int) -> Rows:
        """The positions whose `key` is lowest, from a scan that holds one block at a time."""
        rows, keys = among[:0], np.empty(0)
        for some in blocks_of(among):
            rows, keys = np.append(rows, some), np.append(keys, key(self.stream_table(collection, some), some))
            kept = np.argsort(keys, kind="stable")[:limit]
            rows, keys = rows[kept], keys[kept]
        return rows


def blocks_of(positions: Rows) -> Iterator[Rows]:
    return (positions[block] for block in row_blocks(len(positions), BLOCK_NODES) if len(positions))
