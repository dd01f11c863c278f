"""Numbers for some of a type's nodes, with the ridge regression on their vectors that they give."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.classifier import linear_folds
from stencil_core.analysis.intervals import Intervals
from stencil_core.analysis.label_sets import entries_after, find_rows, folds_of
from stencil_core.analysis.regression import NumberScale, fit_ridge
from stencil_core.archive import Arrays, File, read_archive, write_archive
from stencil_core.errors import StencilError
from stencil_core.evaluation.folds import NO_FOLD
from stencil_core.evaluation.label_metrics import evaluate_numbers, number_scores
from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning import analysis as tuned

FORMAT_VERSION = 2
"""The stored keys, which `save` and `load` spell out, so that they never follow from a field's name:

    header   scores              as from `number_scores`, with the `evaluation`
             scale               `floor`, `log_shift` and `ceiling`. Version 1 has none: its numbers are as they came
    arrays   rows                [n], rising
             values              float64 [n], in the labels' own unit
             folds               int8 [n], or -1
             weights             float64 [folds + 1, d + 1], on the scale
             edgesN, errorsN     the intervals of model N, on the scale
"""


@dataclass(frozen=True)
class NumberSet:
    """Numbers for some nodes, with a ridge regression on their vectors: the set's linear model.

    As a `LabelSet` is, it is cross-fitted: a labelled node is judged by the model that never saw its fold.
    """

    rows: NDArray[np.intp]
    """The labelled nodes, in rising order."""
    values: NDArray[np.float64]
    folds: NDArray[np.int8]
    """Each one's fold, or `NO_FOLD` if the regression has not seen it."""
    scale: NumberScale
    weights: NDArray[np.float64]
    """`[folds + 1, d + 1]`. The last model has seen all; the last column is the intercept."""
    intervals: list[Intervals]
    """Of each model."""
    scores: dict[str, Any]
    """Cross-validated."""

    @classmethod
    def fit(
        cls,
        rows: NDArray[np.intp],
        values: NDArray[np.float64],
        read: Callable[[NDArray[np.intp]], NDArray[np.float32]],
    ) -> Self:
        """Fits a ridge regression with 90% intervals to the labelled nodes' vectors, and cross-validates it.

        If no value is negative, no prediction is. Skewed amounts, such as prices, are fitted as logarithms, and their
        predictions are then medians. Of more than 10,000 values, a sample is drawn.

        Args:
            rows: The rows of the labelled nodes, in rising order.
            values: For each of them, its number.
            read: Gives the vectors of some rows, as `vectors.__getitem__` does. Only the sample's are read.

        Returns:
            The set. Its `estimates` predict any node, and `fit_predictor` can improve on them.

        Raises:
            StencilError: If there are fewer than 10 values, or all are equal.
        """
        if len(rows) < tuned.FEWEST_NUMBERS or values.min() == values.max():
            raise StencilError(
                f"There are {len(rows)} numbers, {len(np.unique(values))} distinct. An interval needs "
                f"{tuned.FEWEST_NUMBERS} or more, and they must differ."
            )
        sample = sample_rows(len(rows), tuned.MOST_EXAMPLES)
        vectors = read(rows[sample])
        scale = NumberScale.choose(values, sample, vectors)
        y = scale.transform(values[sample])

        sample_folds = linear_folds(len(sample))
        weights = []
        intervals = []
        for fold in [*range(sample_folds.max() + 1), NO_FOLD]:
            is_seen = sample_folds != fold
            ridge = fit_ridge(vectors[is_seen], y[is_seen])
            weights.append(ridge.weights)
            intervals.append(Intervals.fit(scale.bounded(ridge.held_out), y[is_seen]))

        folds = np.full(len(rows), NO_FOLD, dtype=np.int8)
        folds[sample] = sample_folds
        fitted = cls(rows, values, folds, scale, np.stack(weights), intervals, scores={})

        held_out = fitted.estimates(vectors, rows[sample])
        description = f"{len(sample):,} labels, by cross-validation"
        evaluation = evaluate_numbers(description, {"score": held_out[:, 0]}, values[sample], scale.log_shift)
        return replace(fitted, scores=number_scores(held_out, values[sample]) | {"evaluation": asdict(evaluation)})

    def estimates(self, vectors: NDArray[np.float32], rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """`[n, 3]`: the value, and the ends of its interval. A vector that is no node's has the row -1."""
        folds = folds_of(self.rows, self.folds, rows)
        scaled = np.empty((len(rows), 3))
        for fold in np.unique(folds):
            is_in_fold = folds == fold
            predicted = vectors[is_in_fold] @ self.weights[fold, :-1] + self.weights[fold, -1]
            scaled[is_in_fold] = self.intervals[fold].around(self.scale.bounded(predicted))
        return self.scale.inverse_transform(scaled)

    def known(self, rows: NDArray[np.intp]) -> list[float | None]:
        """Each row's number, or None."""
        indices, is_labelled = find_rows(self.rows, rows)
        pairs = zip(self.values[indices].tolist(), is_labelled.tolist(), strict=True)
        return [value if has_value else None for value, has_value in pairs]

    def relabelled(self, kept: NDArray[np.intp], rows: NDArray[np.intp], values: Sequence[float | None]) -> Self:
        """As `LabelSet.relabelled`. The regression stays as it is."""
        given = np.array(values, dtype=np.float64)
        with_value = np.flatnonzero(~np.isnan(given))
        entries = entries_after(self.rows, self.folds, kept, rows, with_value)
        old_and_new = np.append(self.values, given[with_value])
        return replace(self, rows=entries.rows, values=old_and_new[entries.sources], folds=entries.folds)

    def save(self, file: File) -> None:
        scale = {"floor": self.scale.floor, "log_shift": self.scale.log_shift, "ceiling": self.scale.ceiling}
        arrays: Arrays = {"rows": self.rows, "values": self.values, "folds": self.folds, "weights": self.weights}
        for model, intervals in enumerate(self.intervals):
            arrays[f"edges{model}"] = intervals.edges
            arrays[f"errors{model}"] = intervals.errors
        write_archive(file, "number set", FORMAT_VERSION, {"scores": self.scores, "scale": scale}, arrays)

    @classmethod
    def load(cls, file: File) -> Self:
        header, arrays = read_archive(file, "number set", FORMAT_VERSION)
        stored_scale = header.get("scale", {})
        scale = NumberScale(stored_scale.get("floor"), stored_scale.get("log_shift"), stored_scale.get("ceiling"))
        weights = arrays["weights"]
        intervals = [Intervals(arrays[f"edges{model}"], arrays[f"errors{model}"]) for model in range(len(weights))]
        return cls(arrays["rows"], arrays["values"], arrays["folds"], scale, weights, intervals, header["scores"])
