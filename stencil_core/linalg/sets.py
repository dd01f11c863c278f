"""Sets of integers, as arrays in rising order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sorted_unique(integers: NDArray[Any]) -> NDArray[Any]:
    """As `np.unique`, for many distinct values. Since NumPy 2.3 that hashes them, in thirty times a sort's time."""
    rising = np.sort(integers, axis=None)
    is_first = np.ones(len(rising), dtype=bool)
    is_first[1:] = rising[1:] != rising[:-1]
    return rising[is_first]
