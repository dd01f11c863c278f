"""Where a node matrix's memory comes from, and the row blocks that it is worked in."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from stencil_core.linalg import blocks, scratch
from stencil_core.tuning import model as tuning


def empty(*shape: int, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
    """As `torch.empty`. On the CPU, a large one is from `scratch`."""
    if device.type != "cpu" or math.prod(shape) * dtype.itemsize < scratch.FEWEST_BYTES:
        return torch.empty(shape, device=device, dtype=dtype)
    kind = "f" if dtype.is_floating_point else "i"
    return torch.from_numpy(scratch.empty(shape, f"{kind}{dtype.itemsize}"))


def side_by_side(parts: Sequence[Tensor]) -> Tensor:
    """`[A ‖ B ‖ …]`, in new memory."""
    widths = [part.shape[1] for part in parts]
    whole = empty(len(parts[0]), sum(widths), device=parts[0].device, dtype=parts[0].dtype)
    for rows in row_blocks(len(whole), whole.shape[1], whole.device):
        for part, columns in zip(parts, torch.split(whole[rows], widths, dim=1), strict=True):
            columns.copy_(part[rows])
    return whole


def rows_at(matrix: Tensor, rows: Tensor) -> Tensor:
    return torch.index_select(matrix, 0, rows, out=empty(len(rows), matrix.shape[1], device=matrix.device))


def empty_like(matrix: Tensor) -> Tensor:
    return empty(*matrix.shape, device=matrix.device, dtype=matrix.dtype)


def copy_of(matrix: Tensor) -> Tensor:
    return empty_like(matrix).copy_(matrix)


def contiguous(matrix: Tensor) -> Tensor:
    return matrix.contiguous() if matrix.is_contiguous() or matrix.requires_grad else copy_of(matrix)


def product(matrix: Tensor, factor: Tensor) -> Tensor:
    """`matrix @ factor`, in memory from `empty` unless a gradient is wanted, which `out=` cannot give."""
    if torch.is_grad_enabled() and (matrix.requires_grad or factor.requires_grad):
        return matrix @ factor
    return torch.mm(matrix, factor, out=empty(len(matrix), factor.shape[1], device=matrix.device))


def row_blocks(rows: int, width: int, device: torch.device) -> list[slice]:
    """Blocks of a `[rows, width]` matrix, of the size that suits the device."""
    values = tuning.CPU_BLOCK_VALUES if device.type == "cpu" else tuning.GPU_BLOCK_VALUES
    return blocks.row_blocks(rows, values // max(1, width))
