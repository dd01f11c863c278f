"""From a network's encoding to the vectors that users get."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from stencil_core.analysis.search import blank_value
from stencil_core.archive import Blocks
from stencil_core.linalg.tensors.memory import empty, row_blocks
from stencil_core.linalg.tensors.scaling import unit_rows
from stencil_core.model.devices import CPU
from stencil_core.model.method import Encoding, fuse

_ALL = slice(None)


class Readout(nn.Module):
    """`h_i = own_i + Σ_p β_p h_i^p`, and the vector is `(h_i − centre) R / ‖h_i − centre‖`: `[nodes, dimensions]`."""

    centre: Tensor
    view_means: Tensor
    """`[views, dimensions]`: the mean of each `h^p` over the fitted nodes; and then any of the relations' part."""
    rotation: Tensor | None
    """`R`, once the model has been aligned."""

    def __init__(self, weights: Tensor, centre: Tensor, view_means: Tensor, rotation: Tensor | None = None) -> None:
        super().__init__()
        self.weights = nn.Parameter(weights, requires_grad=False)
        self.register_buffer("centre", centre)
        self.register_buffer("view_means", view_means)
        self.register_buffer("rotation", rotation)

    def forward(self, encoding: Encoding, rows: Tensor | slice = _ALL) -> Tensor:
        centred = self.raw(encoding, rows).sub_(self.centre)
        vectors = self._rotated(unit_rows(centred))
        if encoding.is_blank is None:
            return vectors
        # Nodes of which nothing is known all get one vector, which searches recognise.
        return torch.where(encoding.is_blank[rows, None], blank_value(vectors.shape[1]), vectors)

    def raw(self, encoding: Encoding, rows: Tensor | slice) -> Tensor:
        """`h_i`, in new memory."""
        own = encoding.own[rows]
        h = own.clone() if encoding.relations is None else own + encoding.relations[rows]
        view_width = encoding.views.shape[2]  # the views fill only the first columns
        h[:, :view_width] += fuse(encoding.views[:, rows], self.weights)
        return h

    def vectors(self, encoding: Encoding, *, raw: bool = False) -> NDArray[np.float32]:
        """Every node's, brought to the host a row block at a time."""
        vectors = empty(*encoding.own.shape, device=CPU)
        for rows in row_blocks(len(vectors), vectors.shape[1], self.centre.device):
            vectors[rows] = self.raw(encoding, rows) if raw else self(encoding, rows)
        return vectors.numpy()

    def parts(self, encoding: Encoding) -> NDArray[np.float16]:
        """`β_p (h_i^p − mean h^p) R / ‖h_i − centre‖`, of `[nodes, views, dimensions]`.

        Where the encoding has a part from the relations, that follows the views'.
        """
        return np.concatenate(list(self.part_blocks(encoding).rows))

    def part_blocks(self, encoding: Encoding) -> Blocks:
        """`parts`, made a row block at a time as they are written."""
        blocks = row_blocks(len(encoding.own), self.view_means.numel(), self.centre.device)
        shape = (len(encoding.own), *self.view_means.shape)
        parts = (self._parts_of(encoding, rows) for rows in blocks)
        return Blocks(shape, np.dtype(np.float16), parts)

    def _parts_of(self, encoding: Encoding, rows: slice) -> NDArray[np.float16]:
        view_count, _, view_width = encoding.views.shape
        centred = self.raw(encoding, rows).sub_(self.centre)
        lengths = centred.norm(dim=1, keepdim=True).clamp_(min=1e-3)
        del centred
        parts = torch.zeros(len(lengths), *self.view_means.shape, dtype=torch.float16, device=lengths.device)
        for view in range(view_count):
            centred = encoding.views[view, rows] - self.view_means[view, :view_width]
            part = centred.mul_(self.weights[view] / lengths)
            if self.rotation is None:
                parts[:, view, :view_width] = part
            else:
                parts[:, view] = part @ self.rotation[:view_width]
        if encoding.relations is not None:
            centred = encoding.relations[rows] - self.view_means[view_count]
            parts[:, view_count] = self._rotated(centred.div_(lengths))
        return parts.cpu().numpy()

    def _rotated(self, vectors: Tensor) -> Tensor:
        return vectors if self.rotation is None else vectors @ self.rotation
