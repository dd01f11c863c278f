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

    @classmethod
    def fit(cls, predicted: NDArray[Any], truth: NDArray[Any]) -> Self:
        band_count = int(np.clip(len(truth) // tuned.ROWS_A_BAND, 1, tuned.MOST_BANDS))
        bands = np.array_split(np.argsort(predicted, kind="stable"), band_count)
        edges = [predicted[band[0]] for band in bands[1:]]
        errors = [_conformal_quantiles(truth[band] - predicted[band]) for band in bands]
        return cls(np.array(edges, dtype=np.float64), np.array(errors, dtype=np.float64))

    def around(self, predicted: NDArray[Any]) -> NDArray[np.float64]:
        """`[n, 3]`: the value, and the interval's ends."""
        bands = np.searchsorted(self.edges, predicted)
        ends = predicted[:, None] + self.errors[bands]
        return np.column_stack([predicted, ends])


def _conformal_quantiles(errors: NDArray[Any]) -> tuple[float, float]:
    """The ends within which a new error falls at least as often as is promised. They always enclose 0."""
    tail = (1 - tuned.COVERAGE) / 2
    left_out = max(0, int(tail * (len(errors) + 1) + 1e-9) - 1)
    ordered = np.sort(errors)
    return min(0, ordered[left_out]), max(0, ordered[-1 - left_out])
