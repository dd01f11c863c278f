"""A label set as it answers now: by its predictor, if that is fitted and no worse, or else by its linear model."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.search import Rows, Vectors
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.labels.predictions import ESTIMATE_WIDTH
from stencil_core.linalg.blocks import row_blocks
from stencil_core.outcomes import Forecaster
from stencil_core.tuning.labels import FEWEST_LABELS
from stencil_service.store.label_sets import load_label_set
from stencil_service.store.models import UNFINISHED, Status, StoredLabelSet
from stencil_service.store.predictors import (
    BLOCK_NODES,
    answering_predictor,
    predictor_of,
    read_explainer,
    read_predictions,
)
from stencil_service.store.results.collections import Collection
from stencil_service.store.store import Store

ModelName: TypeAlias = Literal["graph", "linear", "forecast"]
Table: TypeAlias = NDArray[np.float64]
"""`[nodes, classes]` of probabilities; or `[nodes, 3]` of values and the ends of their intervals."""

_AT_CHANCE = (
    "That may be chance: the graph says little about these labels. "
    "Check that they belong to these ids, or add features or relations."
)
_NOT_COMPARED = (
    "The predictor answers. An earlier release fitted it, and did not compare it with the linear model. "
    "Give the labels again to have that done."
)


class AsOf(NamedTuple):
    """The moment of a forecast's answer."""

    moment: str
    is_before_fit: bool
    """Whether its model was fitted on outcomes that came later."""


class ServedSet:
    def __init__(self, store: Store, session: Session, stored: StoredLabelSet) -> None:
        self._store = store
        self.stored = stored
        self.labels = load_label_set(store, session, stored)

        task = predictor_of(session, stored.id)
        self.is_fitting = task is not None and task.status in UNFINISHED
        self._error = task.error if task and task.status == Status.FAILED else None

        predictor = answering_predictor(session, task)
        result = predictor.result if predictor else {}
        self._predictor_id = predictor.id if predictor else ""
        self._predicted_nodes: int = result.get("nodes", 0)
        self.model: ModelName = result.get("model", "graph") if predictor else "linear"
        """The one that made the stored predictions, if there are any, and that `scores` are of."""
        self._comparison: str | None = result.get("model_reason")
        self._linear_classes = self.labels.classifier.classes if isinstance(self.labels, LabelSet) else []
        self.classes: list[str] = result.get("classes", self._linear_classes)
        self.scores: dict[str, Any] = result.get("scores", self.labels.scores)
        self._fit_warnings: list[str] = result.get("warnings", [])
        self._has_explainer: bool = result.get("has_explainer", False)
        self.blend: dict[str, float] | None = result.get("blend")

    @property
    def model_reason(self) -> str:
        if self._comparison:
            return self._comparison
        if self.model == "graph":
            return _NOT_COMPARED
        if self.is_fitting:
            return "The linear model answers until a worker has fitted the predictor. Then the better of them does."
        if len(self.labels.rows) < FEWEST_LABELS:
            return f"The linear model answers, since a predictor needs {FEWEST_LABELS} labels or more."
        return "The linear model answers, since no predictor was fitted."

    @property
    def are_independent(self) -> bool:
        return isinstance(self.labels, LabelSet) and self.labels.classifier.are_independent

    @property
    def warnings(self) -> list[str]:
        warnings = list(self._fit_warnings)
        if self._error:
            warnings.append(f"No better model than the linear one could be fitted. {self._error}")
        if "evaluation" in self.scores:
            evaluation = Evaluation(**self.scores["evaluation"])
            is_chance = not {"commonest_class", "mean"}.isdisjoint(evaluation.not_ahead_of)
            mend = _AT_CHANCE if is_chance else "The graph adds little to those."
            warnings += evaluation.warnings("The predictions", mend)
        return warnings

    def explainer(self, session: Session) -> Forecaster | None:
        """Where the aggregates of dated rows have a part in the predictor's answers."""
        return read_explainer(self._store, session, self._predictor_id) if self._has_explainer else None

    def model_of(self, position: int) -> ModelName:
        """A raw vector has the position -1."""
        return self.model if 0 <= position < self._predicted_nodes else "linear"

    def table(self, session: Session, positions: Rows, read: Callable[[NDArray[np.bool_]], Vectors]) -> Table:
        """`read` gives the vectors of the positions that a mask picks."""
        labels = self.labels
        is_linear = (positions < 0) | (positions >= self._predicted_nodes)
        table = np.zeros((len(positions), len(self.classes) or ESTIMATE_WIDTH))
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
