"""Scales, samples and eigenvectors of tall matrices."""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor

_SAMPLE = 50_000
_SCATTERING_PRIME = 1_000_000_007
_ROUNDING_ERROR = 1e-5


def sample_rows(count: int, device: torch.device) -> Tensor:
    """Enough rows for a mean or a median. They are scattered, since a stride could fall in step with the data."""
    rows = torch.arange(min(count, _SAMPLE), device=device)
    return rows if count <= _SAMPLE else (rows * _SCATTERING_PRIME % count).sort().values


def sample(z: Tensor) -> Tensor:
    return z if len(z) <= _SAMPLE else z[sample_rows(len(z), z.device)]


def gain(z: Tensor) -> Tensor:
    """What brings the centred entries to a mean square of 1; 0 if they are only rounding errors."""
    rows = sample(z)
    spread = (rows - rows.mean(dim=0)).square_().mean().sqrt()
    return torch.where(spread > _ROUNDING_ERROR, 1 / spread, 0)


def standardised(z: Tensor) -> Tensor:
    return (z - z.mean(dim=0)).mul_(gain(z))


def blend(parts: Iterable[Tensor], weights: Tensor) -> Tensor:
    """The weighted sum of the parts, each brought to one scale, and centred. The first part is overwritten."""
    scaled = ((part, weight * gain(part)) for part, weight in zip(parts, weights, strict=True))
    total = Tensor.mul_(*next(scaled))
    for part, scale in scaled:
        total.addcmul_(part, scale)
    return total.sub_(total.mean(dim=0))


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
