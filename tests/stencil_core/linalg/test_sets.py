import numpy as np
import pytest

from stencil_core.linalg.sets import sorted_unique


@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
@pytest.mark.parametrize("values", [[], [7], [3, 0, 3, 3, 9, 0], [[2, 1], [1, 5]]])
def test_it_gives_what_numpy_does(values, dtype):
    integers = np.array(values, dtype=dtype)
    np.testing.assert_array_equal(sorted_unique(integers), np.unique(integers), strict=True)
