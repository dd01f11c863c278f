"""Scales, samples and eigenvectors of tall matrices."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.model.table import Table
from stencil_core.model.tall import empty, row_blocks

_SAMPLE = 50_000
_SCATTERING_PRIME = 1_000_000_007
_ROUNDING_ERROR = 1e-5


def sample_rows(count: int, device: torch.device) -> Tensor:
    """Enough rows for a mean or a median. They are scattered, since a stride could fall in step with the data."""
    rows = torch.arange(min(count, _SAMPLE), device=device)
    return rows if count <= _SAMPLE else (rows * _SCATTERING_PRIME % count).sort().values


def sample(z: Tensor) -> Tensor:
    return z if len(z) <= _SAMPLE else z.index_select(0, sample_rows(len(z), z.device))


def sample_of(table: Table[Tensor]) -> Tensor:
    return sample(table.values).to(table.device)


def normal_rows(count: int, width: int, generator: torch.Generator, device: torch.device) -> Tensor:
    """Random rows, the same on any device. Many are picked from a pool, so that the CPU draws one number for each."""
    pool = torch.randn(min(count, _SAMPLE), width, generator=generator).to(device)
    if count <= _SAMPLE:
        return pool
    picks = torch.randint(_SAMPLE, (count,), generator=generator).to(device)
    return torch.index_select(pool, 0, picks, out=empty(count, width, device=device))


def gain(z: Tensor) -> Tensor:
    """What brings the centred entries to a mean square of 1; 0 if they are only rounding errors."""
    rows = sample(z)
    mean, blocks = rows.mean(dim=0), row_blocks(len(rows), rows.shape[1], rows.device)
    spread = (torch.stack([(rows[block] - mean).square_().sum() for block in blocks]).sum() / rows.numel()).sqrt()
    return torch.where(spread > _ROUNDING_ERROR, 1 / spread, 0)


def standardise(z: Tensor) -> Tensor:
    """Centre and scale `z` in place."""
    scale = gain(z)
    return z.sub_(z.mean(dim=0)).mul_(scale)


def blend(parts: Iterable[Tensor], weights: Tensor) -> Tensor:
    """The weighted sum of the parts, each brought to one scale, and centred. The first part is overwritten."""
    scaled = ((part, weight * gain(part)) for part, weight in zip(parts, weights, strict=True))
    total = Tensor.mul_(*next(scaled))
    for part, scale in scaled:
        total.addcmul_(part, scale)
    return total.sub_(total.mean(dim=0))


def weighted_sum(parts: Iterable[Tensor], weights: Tensor) -> Tensor:
    terms = zip(parts, weights, strict=True)
    total = torch.mul(*next(terms))
    for part, weight in terms:
        total.addcmul_(part, weight)
    return total


def top_eigenpairs(matrix: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The top eigenvalues of the symmetrised matrix, as shares of the largest in size, and their vectors."""
    values, vectors = torch.linalg.eigh((matrix + matrix.T).double())
    shares = values / values.abs().max().clamp(min=1e-30)
    vectors = vectors.flip(1)[:, :count]
    # Solvers differ in the signs that they pick, and a checkpoint may be resumed on another device.
    signs = vectors.gather(0, vectors.abs().argmax(dim=0, keepdim=True)).sign()
    return shares.flip(0)[:count].float(), (vectors * signs).float()


def widened(matrix: Tensor, columns: int) -> Tensor:
    """The matrix, with columns of zeros added if it has too few."""
    return F.pad(matrix, (0, max(0, columns - matrix.shape[1])))
