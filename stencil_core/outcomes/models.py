"""Boosted trees and a linear model, whose answers are blended. Both are fitted to one matrix of inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from stencil_core.analysis.boosting import Trees
from stencil_core.features.windows import Floats, Indices
from stencil_core.outcomes.inputs import Matrix
from stencil_core.tuning import outcomes as tuned

_QUANTILES = np.linspace(0, 1, 33)
_TWEEDIE_ZEROS = 0.1
_LARGEST_DEVIATION = 50  # wide, since the few who spend most decide an amount's error


class Labelled(NamedTuple):
    inputs: Matrix
    values: Floats
    """Numbers, or the indices of classes."""
    times: Floats
    class_count: int
    """0 for numbers."""

    @property
    def weights(self) -> Floats:
        """Later examples weigh more, since the world drifts."""
        half_life = tuned.HALF_LIFE * max(float(np.ptp(self.times)), 1.0)
        weights = 0.5 ** ((self.times.max() - self.times) / half_life)
        return np.asarray(weights / weights.mean())

    def take(self, indices: NDArray[Any]) -> Self:
        return self._replace(inputs=self.inputs[indices], values=self.values[indices], times=self.times[indices])

    def sample(self, most: int) -> Self:
        if len(self.values) <= most:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self.values), most, replace=False)))

    def with_inputs(self, numbers: Indices) -> Self:
        return self._replace(inputs=np.ascontiguousarray(self.inputs[:, numbers]))


def fit_trees(examples: Labelled, settings: dict[str, Any]) -> Trees:
    settings = tuned.TREE_SETTINGS | _objective(examples) | settings
    # A small set's leaves must be small too, or its trees could hardly split.
    settings["min_data_in_leaf"] = int(np.clip(len(examples.values) // 40, 3, settings["min_data_in_leaf"]))
    return Trees.fit(examples.inputs, examples.values, examples.weights, settings)


@dataclass(frozen=True, eq=False)
class Linear:
    """It reads each input's rank among the examples. For amounts it also reads the input, since sums add up."""

    quantiles: Floats
    """`[inputs, 33]`"""
    scales: Floats
    """`[2, inputs]`: the means and deviations; or empty, if only ranks are read."""
    weights: Floats
    """`[columns + 1, outputs]`, with the intercepts last."""

    @classmethod
    def fit(cls, examples: Labelled) -> Self:
        from sklearn.linear_model import LogisticRegression, Ridge  # which answering does without

        examples = examples.sample(tuned.LINEAR_EXAMPLES)
        sample = examples.inputs.astype(np.float64)
        known = [column[~np.isnan(column)] if not np.isnan(column).all() else np.zeros(1) for column in sample.T]
        quantiles = np.array([np.quantile(column, _QUANTILES) for column in known])
        scales = np.array([[column.mean() for column in known], [column.std() or 1 for column in known]])
        unfitted = cls(quantiles, scales[: 0 if examples.class_count else 2], np.empty((0, 0)))
        columns = unfitted._columns(examples.inputs)

        if not examples.class_count:
            ridge = Ridge(tuned.LINEAR_PENALTY * 10).fit(columns, examples.values, examples.weights)
            return cls(quantiles, unfitted.scales, np.append(ridge.coef_, ridge.intercept_)[:, None].astype(np.float64))
        model = LogisticRegression(C=1 / tuned.LINEAR_PENALTY, max_iter=100, tol=1e-3)
        model.fit(columns, examples.values, examples.weights)
        fitted = np.vstack([model.coef_.T, model.intercept_])
        if len(model.classes_) == 2:
            fitted = np.column_stack([np.zeros(len(fitted)), fitted])
        weights = np.zeros((len(fitted), examples.class_count))
        weights[-1] = -30  # a class that the examples lack
        weights[:, model.classes_.astype(np.intp)] = fitted
        return cls(quantiles, unfitted.scales, weights)

    def predict(self, inputs: Matrix) -> Floats:
        outputs = self._columns(inputs).astype(np.float64) @ self.weights[:-1] + self.weights[-1]
        return np.asarray(softmax(outputs, axis=1) if outputs.shape[1] > 1 else outputs)

    def _columns(self, inputs: Matrix) -> Matrix:
        width = inputs.shape[1]
        columns = np.empty((len(inputs), width * (3 if len(self.scales) else 2)), dtype=np.float32, order="F")
        for number, (distinct, ranks) in enumerate(self._ranked_quantiles):
            columns[:, number] = 3.5 * (np.interp(inputs[:, number], distinct, ranks) - 0.5)
        columns[:, width : 2 * width] = np.isnan(inputs)
        if len(self.scales):
            # A line is not to be trusted past the values that it was fitted on.
            seen = inputs.clip(self.quantiles[:, 0], self.quantiles[:, -1])
            standard = (seen - self.scales[0]) / self.scales[1]
            columns[:, 2 * width :] = standard.clip(-_LARGEST_DEVIATION, _LARGEST_DEVIATION)
        return np.nan_to_num(columns, copy=False)

    @cached_property
    def _ranked_quantiles(self) -> list[tuple[Floats, Floats]]:
        """For each input, its distinct quantiles and their ranks. Tied quantiles share their mean rank."""
        ranked = []
        for quantiles in self.quantiles:
            distinct, places = np.unique(quantiles, return_inverse=True)
            ranked.append((distinct, np.bincount(places, _QUANTILES) / np.bincount(places)))
        return ranked


@dataclass(frozen=True, eq=False)
class Blend:
    trees: Trees
    linear: Linear
    bounds: tuple[float, float]
    """Of the examples' numbers, between which every answer stays."""

    @classmethod
    def fit(cls, examples: Labelled) -> Self:
        bounds = float(examples.values.min()), float(examples.values.max())
        settings = tuned.TREES_FOR_MANY if len(examples.values) >= tuned.MANY_EXAMPLES else tuned.TREES_FOR_FEW
        return cls(fit_trees(examples, settings), Linear.fit(examples), bounds)

    def predict(self, inputs: Matrix) -> Floats:
        """`[questions, classes]` of probabilities, or `[questions, 1]` of numbers."""
        linear = self.linear.predict(inputs)
        trees = self.trees.predict(inputs).reshape(len(inputs), -1)
        if linear.shape[1] == 1:
            linear, trees = linear.clip(*self.bounds), trees.clip(*self.bounds)
        elif trees.shape[1] == 1:
            trees = np.column_stack([1 - trees, trees])
        return np.asarray(tuned.TREE_WEIGHT * trees + (1 - tuned.TREE_WEIGHT) * linear)


class Screening(NamedTuple):
    kept: Indices
    """The inputs that quick trees found useful, in their first order."""
    held_out: Indices
    predicted: Floats
    """What those trees say of the examples that they did not see, if the labels are numbers."""


def screen_inputs(examples: Labelled, settings: dict[str, Any] | None = None) -> Screening:
    """Most candidates say nothing, and would slow the fit and every answer."""
    order = np.random.default_rng(0).permutation(len(examples.values))
    held_out_count = 0 if examples.class_count else min(len(order) // 4, tuned.SCREENING_EXAMPLES)
    held_out = order[:held_out_count]
    sample = examples.take(np.sort(order[held_out_count:][: tuned.SCREENING_EXAMPLES]))
    trees = fit_trees(sample, tuned.SCREENING_TREES | (settings or {}))
    gains = trees.gains
    best = np.argsort(-gains, kind="stable")[: tuned.KEPT_INPUTS]
    kept = np.sort(best[gains[best] > 0] if gains.any() else best)
    predicted = trees.predict(examples.inputs[held_out]) if held_out_count else np.empty(0)
    return Screening(kept, held_out, predicted)


def _objective(examples: Labelled) -> dict[str, Any]:
    if examples.class_count > 2:
        return {"objective": "multiclass", "num_class": examples.class_count}
    if examples.class_count:
        return {"objective": "binary"}
    values = examples.values
    is_often_zero = values.min() == 0 and values.max() > 0 and (values == 0).mean() >= _TWEEDIE_ZEROS
    return {"objective": "tweedie", "tweedie_variance_power": 1.2} if is_often_zero else {"objective": "regression"}
