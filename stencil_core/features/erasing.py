"""Takes removed values out of order statistics. A median or a quantile is a node's value, or lies between two."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.features.kinds import Columns, FeatureMatrix, dense_columns
from stencil_core.linalg.sampling import sample_rows

_SAMPLE_ROWS = 50_000
_ROUNDING_ERROR = 1e-6


def sample_of(features: FeatureMatrix) -> FeatureMatrix:
    """Enough rows to draw values from. Where there are more, the nearest value in the sample is very near."""
    return features[sample_rows(features.shape[0], _SAMPLE_ROWS)]


def medians_within(medians: NDArray[Any], sample: FeatureMatrix, columns: Columns) -> NDArray[Any]:
    """As `quantiles_within`, for one median of each column."""
    return quantiles_within(medians[:, None], dense_columns(sample, columns), steps=2)[:, 0]


def quantiles_within(quantiles: NDArray[Any], values: NDArray[Any], steps: int) -> NDArray[Any]:
    """`quantiles`, with each that the remaining values could not have given moved to the nearest of them.

    Args:
        quantiles: `[columns, quantiles]`, as they were fitted.
        values: `[nodes, columns]`, of the nodes that remain.
        steps: The quantiles' levels are multiples of `1 / steps`, so one that is interpolated lies at such a share
            of the way from one value to the next. It is 1 where none is interpolated.
    """
    result = quantiles.copy()
    for column, fitted in enumerate(quantiles):
        remaining = np.unique(values[:, column]).astype(np.float64)
        above = np.searchsorted(remaining, fitted)
        low = remaining[(above - 1).clip(min=0)]
        high = remaining[above.clip(max=len(remaining) - 1)]
        step = np.where(high > low, (high - low) / steps, np.inf)
        steps_from_low = np.round((fitted - low) / step)
        explained = low + steps_from_low * (high - low) / steps
        is_explained = np.isclose(fitted, explained, rtol=_ROUNDING_ERROR, atol=0)
        nearest = np.where(fitted - low <= high - fitted, low, high)
        result[column] = np.where(is_explained, fitted, nearest)
    return result
