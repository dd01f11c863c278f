"""64-bit hashes of whole arrays. Stored events are known by them, so no result here may ever change."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Hashes: TypeAlias = NDArray[np.uint64]
"""0 stands for an empty cell."""

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def mixed(values: Hashes) -> Hashes:
    """SplitMix64's last step, in which each bit that goes in changes half of those that come out. It keeps 0."""
    result = values ^ (values >> np.uint64(30))
    result *= np.uint64(0xBF58476D1CE4E5B9)
    result ^= result >> np.uint64(27)
    result *= np.uint64(0x94D049BB133111EB)
    result ^= result >> np.uint64(31)
    return result


def hash_numbers(numbers: NDArray[np.float64]) -> Hashes:
    unsigned_zeros = numbers + 0.0
    hashes = mixed(unsigned_zeros.view(np.uint64) + GOLDEN_RATIO)
    hashes[np.isnan(numbers)] = 0
    return hashes
