"""Matrices with a row for each node: where their memory comes from, and the blocks that they are worked in."""

import numpy as np
import torch
from torch import Tensor

_CACHED_VALUES = 2**20  # on the CPU, a block's temporaries stay in the cache and their memory is used again
_DEVICE_VALUES = 2**26  # on a GPU, a block is large enough to outlast its kernels' launches
_ALIGNMENT = 64


def empty(*shape: int, device: torch.device) -> Tensor:
    """As `torch.empty`. On the CPU, NumPy asks for huge pages, whose first touch costs a fraction of small ones'."""
    size = int(np.prod(shape))
    if device.type != "cpu" or size <= _CACHED_VALUES:
        return torch.empty(shape, device=device)
    memory = np.empty(size + _ALIGNMENT, dtype=np.float32)
    start = -memory.ctypes.data % _ALIGNMENT // memory.itemsize  # BLAS rounds differently at each alignment
    return torch.from_numpy(memory[start : start + size]).view(shape)


def empty_like(matrix: Tensor) -> Tensor:
    return empty(*matrix.shape, device=matrix.device)


def copy_of(matrix: Tensor) -> Tensor:
    return empty_like(matrix).copy_(matrix)


def product(matrix: Tensor, factor: Tensor) -> Tensor:
    """`matrix @ factor`, with no gradient."""
    return torch.mm(matrix, factor.detach(), out=empty(len(matrix), factor.shape[1], device=matrix.device))


def row_blocks(rows: int, width: int, device: torch.device) -> list[slice]:
    size = max(1, (_CACHED_VALUES if device.type == "cpu" else _DEVICE_VALUES) // max(1, width))
    return [slice(start, min(start + size, rows)) for start in range(0, max(1, rows), size)]
