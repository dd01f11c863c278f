"""The candidate that judges a node by the dated rows that lead to it, as a forecaster does."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.search import Rows
from stencil_core.features.windows import Floats
from stencil_core.graph.moments import DAY
from stencil_core.labels.examples import Inputs
from stencil_core.labels.restatement import may_hold_label
from stencil_core.labels.targets import Indices, Targets
from stencil_core.outcomes.candidates import candidate_aggregates
from stencil_core.outcomes.forecaster import Forecaster
from stencil_core.outcomes.history import History
from stencil_core.outcomes.inputs import Input, Matrix, inputs_as_of
from stencil_core.outcomes.models import Blend, Labelled, Linear, fit_trees, screen_inputs
from stencil_core.outcomes.sources import Schema
from stencil_core.tuning import labels as tuned
from stencil_core.tuning import outcomes as tuned_outcomes

_LEAST_PROBABILITY = 1e-4
_LONGEST_HORIZON = 30 * DAY


class Aggregates:
    """The windowed aggregates of a set's labelled nodes, each as of its label's moment, and the models of them."""

    def __init__(
        self, history: History, node_type: str, inputs: list[Input], targets: Targets, usable: Indices, moments: Floats
    ) -> None:
        """Only a sample of the `usable` labels is trained on. `moments` has one for every label."""
        self._history = history
        self._node_type = node_type
        self._inputs = inputs
        self._targets = targets
        self._indices, _ = targets.sample(usable, tuned.MOST_AGGREGATED)
        self._moments = moments[self._indices]
        self._matrix = inputs_as_of(history, node_type, inputs, targets.rows[self._indices], self._moments)
        self._is_used = np.zeros(len(inputs), dtype=bool)

    @classmethod
    def of(cls, history: History, node_type: str, targets: Targets, usable: Indices, moments: Floats) -> Self | None:
        """None where no dated row leads to the type, or the labels do not suit trees."""
        if targets.task == "multilabel" or targets.width > tuned_outcomes.MOST_CLASSES:
            return None
        moment = float(moments.max())
        # A short history gets short windows, or they would all hold the same rows.
        horizon = min(_LONGEST_HORIZON, (moment - history.start) / tuned_outcomes.HORIZONS[-1]) or _LONGEST_HORIZON
        candidates = candidate_aggregates(Schema(history, moment), node_type, horizon)
        inputs = [one for one in candidates if not may_hold_label(one, node_type)]
        return cls(history, node_type, inputs, targets, usable, moments) if inputs else None

    def as_of(self, rows: Rows, moments: Floats | None = None) -> Matrix:
        """By default, as of now. Only the columns that some model reads so far are filled."""
        moments = np.full(len(rows), self._history.now) if moments is None else moments
        used = np.flatnonzero(self._is_used)
        matrix = np.empty((len(rows), len(self._inputs)), dtype=np.float32)
        places = np.searchsorted(self._targets.rows[self._indices], rows).clip(max=len(self._indices) - 1)
        is_at_hand = (self._targets.rows[self._indices[places]] == rows) & (self._moments[places] == moments)
        matrix[is_at_hand] = self._matrix[places[is_at_hand]]
        inputs = [self._inputs[number] for number in used]
        others = inputs_as_of(self._history, self._node_type, inputs, rows[~is_at_hand], moments[~is_at_hand])
        matrix[np.ix_(~is_at_hand, used)] = others
        return matrix

    def fit(self, indices: Indices) -> "AggregateModel":
        """On these labels alone, which also choose the columns."""
        targets = self._targets
        is_given = np.isin(self._indices, indices)
        y = targets.y[self._indices[is_given]]
        values = y.toarray()[:, 0] if targets.task == "regression" else y.indices
        log_prior = targets.log_prior(self._indices[is_given])  # the sample's own, which favours rare classes
        if len(np.unique(values)) < 2:
            return AggregateModel(None, np.empty(0, dtype=np.intp), log_prior)
        times = np.zeros(len(values))  # so that all weigh alike
        labelled = Labelled(self._matrix[is_given], values.astype(np.float64), times, len(targets.classes))

        # Each round grows a tree for each class, so many classes take fewer and longer steps.
        trees_a_round = targets.width if targets.width > 2 else 1
        screening_rounds = max(2, tuned.AGGREGATE_SCREENING_TREES // trees_a_round)
        columns = screen_inputs(labelled, {"num_iterations": screening_rounds}).kept
        labelled = labelled.with_inputs(columns)
        is_many = len(values) >= tuned_outcomes.MANY_EXAMPLES
        settings: dict[str, Any] = tuned_outcomes.TREES_FOR_MANY if is_many else tuned_outcomes.TREES_FOR_FEW
        rounds = max(tuned.FEWEST_AGGREGATE_ROUNDS, settings["num_iterations"] // trees_a_round)
        rate = min(tuned.LARGEST_AGGREGATE_RATE, settings["learning_rate"] * trees_a_round)
        trees = fit_trees(labelled, settings | {"num_iterations": rounds, "learning_rate": rate})
        self._is_used[columns] = True
        blend = Blend(trees, Linear.fit(labelled), (float(values.min()), float(values.max())))
        return AggregateModel(blend, columns, log_prior)

    def explainer(self, model: "AggregateModel") -> Forecaster | None:
        """The model in a form that can be stored, for its `reasons`."""
        if model.blend is None:
            return None
        return Forecaster(
            node_type=self._node_type,
            classes=self._targets.classes,
            inputs=[self._inputs[number] for number in model.columns],
            model=model.blend,
            intervals=None,
            scores={},
            warnings=[],
            example_count=len(self._indices),
            fitted_until=float(self._moments.max()),
        )


class AggregateModel:
    def __init__(self, blend: Blend | None, columns: Indices, log_prior: NDArray[np.float32]) -> None:
        """`blend` is None where its labels were all alike."""
        self.blend = blend
        self.columns = columns
        self._log_prior = log_prior

    def __call__(self, inputs: Inputs) -> NDArray[np.float32]:
        matrix = inputs.aggregates
        if self.blend is None:
            return np.zeros((len(matrix), len(self._log_prior)), dtype=np.float32)
        predicted = self.blend.predict(np.ascontiguousarray(matrix[:, self.columns]))
        if predicted.shape[1] > 1:
            predicted = np.log(predicted + _LEAST_PROBABILITY) - self._log_prior
        return predicted.astype(np.float32)
