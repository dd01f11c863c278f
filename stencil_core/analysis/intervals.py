"""Prediction intervals from held-out errors: split conformal prediction, in bands of the predicted value."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.tuning import labels as tuned


class Intervals(NamedTuple):
    edges: NDArray[np.float64]
    """`[bands − 1]`"""
    errors: NDArray[np.float64]
    """`[bands, 2]`: the low and the high quantile of the truth less the prediction."""
    grows_from: float = np.inf
    """Above this prediction, the errors are taken to grow in proportion to it."""

    @classmethod
    def fit(cls, predicted: NDArray[Any], truth: NDArray[Any], *, are_amounts: bool = False) -> Self:
        """The errors of amounts grow within the highest band too, and past the values that it was fitted on."""
        band_count = int(np.clip(len(truth) // tuned.ROWS_A_BAND, 1, tuned.MOST_BANDS))
        bands = np.array_split(np.argsort(predicted, kind="stable"), band_count)
        # The errors of skewed amounts grow fastest among the few highest, which are also the ones that people act on.
        while len(bands[-1]) >= 2 * tuned.ROWS_IN_TOP_BAND:
            bands[-1:] = np.array_split(bands[-1], 2)
        edges = [predicted[band[0]] for band in bands[1:]]
        usual_at_top = float(np.median(predicted[bands[-1]]))
        grows_from = usual_at_top if are_amounts and usual_at_top > 0 else np.inf
        scaled_errors = (truth - predicted) / _growth(predicted, grows_from)
        errors = [_conformal_quantiles(scaled_errors[band]) for band in bands]
        return cls(np.array(edges, dtype=np.float64), np.array(errors, dtype=np.float64), grows_from)

    def around(self, predicted: NDArray[Any]) -> NDArray[np.float64]:
        """`[n, 3]`: the value, and the interval's ends."""
        bands = np.searchsorted(self.edges, predicted)
        ends = predicted[:, None] + self.errors[bands] * _growth(predicted, self.grows_from)[:, None]
        return np.column_stack([predicted, ends])


def _growth(predicted: NDArray[Any], grows_from: float) -> NDArray[Any]:
    return np.asarray(np.maximum(predicted / grows_from, 1))


def _conformal_quantiles(errors: NDArray[Any]) -> tuple[float, float]:
    """The ends within which a new error falls at least as often as is promised. They always enclose 0."""
    tail = (1 - tuned.COVERAGE) / 2
    left_out = max(0, int(tail * (len(errors) + 1) + 1e-9) - 1)
    ordered = np.sort(errors)
    return min(0, ordered[left_out]), max(0, ordered[-1 - left_out])
