"""Judges the predictor and the set's linear model on the same held-out labels, and says which of them answers."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.label_sets import LabelSet
from stencil_core.evaluation.label_metrics import class_scores, evaluate_classes, evaluate_numbers, number_scores
from stencil_core.labels.predictions import Table
from stencil_core.labels.targets import Indices, Targets

_TIE = 1e-9
"""Scores that are closer differ only by rounding."""
_METRIC_NAMES = {"auc": "AUC", "r2": "R²", "log_r2": "the R² of the logarithms"}


class Choice(NamedTuple):
    model: Literal["graph", "linear"]
    """`graph` is the predictor."""
    reason: str
    scores: dict[str, Any]
    """Of that model, with an `evaluation` beside the baselines."""


@dataclass(frozen=True)
class HeldOutLabels:
    """The labels on which models are judged. Each table must come from models that never saw its row's label."""

    targets: Targets
    indices: Indices
    weights: NDArray[np.float64]
    baselines: Mapping[str, Table]

    @property
    def rows(self) -> NDArray[np.intp]:
        return self.targets.rows[self.indices]

    def scores(self, table: Table) -> dict[str, Any]:
        targets = self.targets
        tables = {"score": table, **self.baselines}
        description = f"{len(self.indices):,} labels, by nested cross-validation"
        if targets.task == "regression":
            truth = targets.numbers(self.indices)
            values = {name: estimates[:, 0] for name, estimates in tables.items()}
            scores = number_scores(table, truth)
            evaluation = evaluate_numbers(description, values, truth, targets.scale.log_shift)
        else:
            members = targets.dense(self.indices) > 0
            are_independent = targets.task == "multilabel"
            scores = class_scores(targets.classes, table, members, self.weights, are_independent=are_independent)
            evaluation = evaluate_classes(description, tables, members, self.weights)
        return scores | {"evaluation": asdict(evaluation)}


def choose_model(held_out: HeldOutLabels, predictor_table: Table, vectors: NDArray[np.float32]) -> Choice:
    """The one that scores higher. A tie goes to the predictor. `vectors` are those of the held-out nodes."""
    targets = held_out.targets
    predictor_scores = held_out.scores(predictor_table)
    if isinstance(targets.labels, LabelSet) and targets.labels.classifier.classes != targets.classes:
        return Choice("graph", "The predictor answers, since the linear model has other classes.", predictor_scores)

    linear_scores = held_out.scores(linear_table(targets, vectors, held_out.rows))
    metric, predictor = _deciding_score(predictor_scores["evaluation"])
    _, linear = _deciding_score(linear_scores["evaluation"])
    figures = (
        f"On the same {len(held_out.indices):,} held-out labels, the predictor scores {predictor:.1%} in "
        f"{_METRIC_NAMES.get(metric, metric)}, and the linear model {linear:.1%}."
    )
    if linear > predictor + _TIE:
        return Choice("linear", f"The linear model answers. {figures}", linear_scores)
    return Choice("graph", f"The predictor answers. {figures}", predictor_scores)


def linear_table(targets: Targets, vectors: NDArray[np.float32], rows: NDArray[np.intp]) -> Table:
    """What the set's linear model says of these nodes' vectors. It is cross-fitted, so their labels have no part."""
    if isinstance(targets.labels, LabelSet):
        return targets.labels.probabilities(vectors, rows)
    return targets.labels.estimates(vectors, rows)


def _deciding_score(evaluation: Mapping[str, Any]) -> tuple[str, float]:
    """Skewed amounts are compared as logarithms, or the few largest would decide."""
    if "log_r2" in evaluation["other_metrics"]:
        return "log_r2", evaluation["other_metrics"]["log_r2"]["score"]
    return evaluation["metric"], evaluation["score"]
