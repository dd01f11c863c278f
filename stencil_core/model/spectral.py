"""The lowest eigenvectors of a view's normalised Laplacian, from products with its hops alone."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from stencil_core.graph.views import View
from stencil_core.linalg.tensors.decompositions import orthonormal
from stencil_core.linalg.tensors.memory import empty, empty_like, product
from stencil_core.linalg.tensors.sparse import SparseChain
from stencil_core.tuning import model as tuning


class _Adjacency:
    """`D^-1/2 A D^-1/2` less its trivial eigenvector, where A is the walk's flow between nodes, made symmetric."""

    def __init__(self, view: View, device: torch.device) -> None:
        self.forward = SparseChain(view.transitions, device)
        self.backward = SparseChain(view.transitions, device, transpose=True)
        outflow = view.degrees / view.degrees.max()
        self.outflow = torch.as_tensor(outflow[:, np.newaxis], dtype=torch.float32, device=device)
        root_degrees = self._flow(torch.ones_like(self.outflow)).sqrt()
        self.scale = torch.where(root_degrees > 0, 1 / root_degrees, 0)
        self.trivial = F.normalize(root_degrees, dim=0)

    def _flow(self, x: Tensor) -> Tensor:
        """`A X = Pᵀ diag(outflow) X + diag(outflow) P X`"""
        inward = self.backward @ torch.mul(x, self.outflow, out=empty_like(x))
        return inward.addcmul_(self.outflow, self.forward @ x)

    def __matmul__(self, x: Tensor) -> Tensor:
        flow = self._flow(torch.mul(x, self.scale, out=empty_like(x))).mul_(self.scale)
        # The trivial eigenvalue moves from 1, the top of the spectrum, to -1, the bottom.
        return flow.addmm_(self.trivial, self.trivial.T @ x, alpha=-2)


def laplacian_eigenvectors(view: View, count: int, generator: torch.Generator) -> Tensor:
    """`[nodes, count]`, lowest first and without the trivial one, by Chebyshev-filtered subspace iteration."""
    adjacency = _Adjacency(view, generator.device)
    nodes = len(view.degrees)
    basis = empty(nodes, min(count + tuning.EIGENVECTOR_OVERSAMPLING, nodes), device=generator.device)
    basis.normal_(generator=generator)
    cutoff = torch.zeros((), device=generator.device)
    for _ in range(tuning.EIGENVECTOR_ROUNDS):
        basis = orthonormal(_chebyshev_filter(adjacency, basis, cutoff))
        values, rotation = torch.linalg.eigh(basis.T @ (adjacency @ basis))
        basis = product(basis, rotation)
        # Capped, since a view in many pieces has more eigenvalues at 1 than there are vectors.
        cutoff = values[0].clamp(0, 0.95)
    # A node outside the view has no position; its rounding errors would pass for a likeness to others.
    lowest_first = basis.flip(1)[:, : min(count, nodes - 1)]
    return torch.where(adjacency.scale > 0, lowest_first, 0)


def _chebyshev_filter(adjacency: _Adjacency, basis: Tensor, cutoff: Tensor) -> Tensor:
    """Apply the Chebyshev polynomial that stays small on [-1, cutoff] and grows fast above it."""
    centre = (cutoff - 1) / 2
    radius = (cutoff + 1) / 2
    # With `Y = (A − centre) / radius`: `T₁ = Y`, and `T_{k+1} = 2 Y T_k − T_{k−1}`.
    previous = basis
    current = (adjacency @ basis).addcmul_(basis, -centre).div_(radius)
    for _ in range(tuning.CHEBYSHEV_DEGREE - 1):
        following = (adjacency @ current).addcmul_(current, -centre).mul_(2 / radius).sub_(previous)
        previous, current = current, following
    return current
