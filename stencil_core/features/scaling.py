"""Puts numeric columns on one scale, so that neither their units nor their outliers matter."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.features.kinds import Columns, FeatureMatrix, dense_columns
from stencil_core.tuning import features as tuned

_WITHIN_ONE_DEVIATION = 0.16, 0.5, 0.84
"""The quantiles of a normal distribution at its mean, and one standard deviation to either side."""


@dataclass(frozen=True)
class RobustScaler:
    """`(x − median) / scale`, for some columns."""

    columns: Columns
    median: NDArray[np.float64]
    scale: NDArray[np.float64]

    @classmethod
    def fit(cls, sample: FeatureMatrix, columns: Columns) -> Self:
        """`scale` is a multiple of the median absolute deviation, among the values that differ from the median."""
        median = np.empty(len(columns))
        scale = np.ones(len(columns))
        # Medians are read from sorted values, since NumPy vectorises a sort, and not the partition of `np.median`.
        for index, column in enumerate(dense_columns(sample, columns).T):
            values = np.sort(column).astype(np.float64)
            median[index] = _middle(values)
            deviations = np.sort(np.abs(values - median[index]))
            deviations = deviations[deviations > 0]
            if len(deviations):
                scale[index] = tuned.SCALE_IN_DEVIATIONS * _middle(deviations)
        return cls(columns, median, scale)

    @classmethod
    def fit_by_quantiles(cls, sample: FeatureMatrix, columns: Columns) -> Self:
        """`scale` is the standard deviation that the quantiles imply. Stored jobs are searched by content with it."""
        values = dense_columns(sample, columns).astype(np.float64)
        low, median, high = np.quantile(values, _WITHIN_ONE_DEVIATION, axis=0)
        scale = np.where(high > low, (high - low) / 2, values.std(axis=0))
        return cls(columns, median, scale)

    def transform(self, features: FeatureMatrix, limit: float) -> NDArray[np.float64]:
        """`[nodes, columns]`, clipped to `±limit`."""
        offsets: NDArray[np.float64] = dense_columns(features, self.columns) - self.median
        offsets /= self.scale
        return offsets.clip(-limit, limit, out=offsets)


@dataclass(frozen=True)
class QuantileScaler:
    """A value's rank in its column, from −1 to 1. Equal values share the middle of their ranks."""

    columns: Columns
    quantiles: NDArray[np.float64]
    """`[columns, steps + 1]`, from each column's lowest value to its highest."""

    @classmethod
    def fit(cls, sample: FeatureMatrix, columns: Columns, steps: int) -> Self:
        values = dense_columns(sample, columns).astype(np.float64)
        return cls(columns, np.quantile(values, np.linspace(0, 1, steps + 1), axis=0).T)

    def transform(self, features: FeatureMatrix) -> NDArray[np.float32]:
        """`[nodes, columns]`"""
        values = dense_columns(features, self.columns)
        levels = np.linspace(-1, 1, self.quantiles.shape[1])
        ranks = np.empty(values.shape, dtype=np.float32)
        for index, quantiles in enumerate(self.quantiles):
            distinct, groups = np.unique(quantiles, return_inverse=True)
            mean_levels = np.bincount(groups, levels) / np.bincount(groups)
            ranks[:, index] = np.interp(values[:, index], distinct, mean_levels)
        return ranks


def _middle(ordered: NDArray[np.float64]) -> float:
    lower = ordered[(len(ordered) - 1) // 2]
    upper = ordered[len(ordered) // 2]
    return float(lower + upper) / 2
