"""Propagation on SciPy's sparse products. It needs neither torch nor a `Graph`, so every part may use it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stencil_core.linalg import scratch
from stencil_core.linalg.sparse import Sparse, entry_blocks, row_slice

Product: TypeAlias = Callable[[Sparse, NDArray[np.float32]], NDArray[np.float32]]
"""`T X`, in 32 bits. Code that must run without torch takes one, so that a job can give it torch's, which is faster."""


def propagate(transitions: Sequence[Sparse], values: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """`T₁ (T₂ (⋯ (T_k X)))`, in time linear in the hops' edges. `dtype` is the precision that the hops are used in."""
    for transition in reversed(transitions):
        shape = (transition.shape[0], *values.shape[1:])
        result = scratch.empty(shape, np.result_type(dtype, values.dtype))
        values = np.ascontiguousarray(values, dtype=result.dtype)
        for rows in entry_blocks(transition):
            result[rows] = row_slice(transition, rows).astype(dtype, copy=False) @ values
        values = result
    return values


def scipy_product(transition: Sparse, values: NDArray[np.float32]) -> NDArray[np.float32]:
    return propagate([transition], values, np.float32)
