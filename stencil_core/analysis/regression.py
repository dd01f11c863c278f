"""Ridge regression, and the scale on which numbers are fitted: as they are, or as logarithms."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.tuning import analysis as tuned


class Ridge(NamedTuple):
    weights: NDArray[np.float64]
    """`[d + 1]`. The last is the intercept."""
    held_out: NDArray[np.float64]
    """Each example's leave-one-out prediction."""


def fit_ridge(x: NDArray[Any], y: NDArray[Any]) -> Ridge:
    """Under the penalty of least leave-one-out error, as scikit-learn's `RidgeCV`. One SVD serves every penalty."""
    x_mean = x.mean(axis=0, dtype=np.float64)
    y_mean = y.mean()
    u, singular_values, vt = np.linalg.svd(x - x_mean, full_matrices=False)
    projected = u.T @ (y - y_mean)

    def leave_one_out_errors(penalty: float) -> NDArray[np.float64]:
        shrinkage = singular_values**2 / (singular_values**2 + penalty)
        residuals = y - y_mean - u @ (shrinkage * projected)
        leverages = u**2 @ shrinkage + 1 / len(y)
        return np.asarray(residuals / (1 - leverages).clip(min=1e-9))

    errors = {penalty: leave_one_out_errors(penalty) for penalty in tuned.RIDGE_PENALTIES}
    best = min(errors, key=lambda penalty: errors[penalty] @ errors[penalty])
    slopes = vt.T @ (singular_values / (singular_values**2 + best) * projected)
    intercept = y_mean - x_mean @ slopes
    return Ridge(np.append(slopes, intercept), y - errors[best])


@dataclass(frozen=True)
class NumberScale:
    """The scale on which models and intervals are fitted, as in scikit-learn's `TransformedTargetRegressor`.

    Its own numbers are powers of two, so that a single label seldom moves them, and none can be read from them.
    """

    floor: float | None = None
    """No prediction, and no end of an interval, lies below it."""
    log_shift: float | None = None
    """If it is given, `log(y + log_shift)` is fitted. It is 0 unless some labels are."""
    ceiling: float | None = None
    """No prediction lies above it, since a small step too far in a logarithm is a huge amount."""

    @classmethod
    def choose(cls, labels: NDArray[np.float64], sample: NDArray[np.intp], vectors: NDArray[np.float32]) -> Self:
        """The scale for these labels. `vectors` are those of `labels[sample]`."""
        if labels.min() < 0:
            return cls()
        plain = cls(floor=0.0)
        y = labels[sample]
        if np.mean(labels == 0) > tuned.LOG_SCALE_ZEROS:
            return plain

        log_shift = 0.0 if labels.min() > 0 else _power_of_two_below(labels[labels > 0].min())
        logarithmic = cls(floor=0.0, log_shift=log_shift, ceiling=2 * _power_of_two_below(labels.max()))
        logs = logarithmic.transform(y)
        # Box and Cox's test: times the geometric mean, an error in logarithms is in the labels' own unit.
        log_error = _ridge_error(vectors, logs) * np.exp(logs.mean())
        return logarithmic if log_error < tuned.LOG_SCALE_ERROR * _ridge_error(vectors, y) else plain

    def transform(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """From the labels' own unit to this scale."""
        if self.log_shift is None:
            return values
        return np.log(values + self.log_shift)

    def bounded(self, predicted: NDArray[np.float64]) -> NDArray[np.float64]:
        """Predictions on this scale, moved to within its bounds."""
        if self.ceiling is not None:
            return np.minimum(predicted, self.transform(np.array(self.ceiling)))
        if self.floor is not None:
            return np.maximum(predicted, self.floor)
        return predicted

    def inverse_transform(self, scaled: NDArray[np.float64]) -> NDArray[np.float64]:
        """From this scale to the labels' own unit."""
        values = scaled if self.log_shift is None else np.exp(scaled) - self.log_shift
        return values if self.floor is None else np.maximum(values, self.floor)


def _ridge_error(x: NDArray[np.float32], y: NDArray[np.float64]) -> float:
    """The root mean square of the leave-one-out errors."""
    return float(np.sqrt(np.square(y - fit_ridge(x, y).held_out).mean()))


def _power_of_two_below(number: float) -> float:
    return float(2.0 ** np.floor(np.log2(number)))
