"""Neighbours drawn by random walks along a metapath."""

import numpy as np
import torch
from torch import Tensor

from stencil_core.graph.relations import Matrix
from stencil_core.graph.views import View
from stencil_core.linalg import scratch
from stencil_core.linalg.sparse import entry_blocks, row_lengths, row_slice, with_narrow_indices
from stencil_core.model.devices import is_asynchronous, uniform


def distinct(nodes: Tensor) -> tuple[Tensor, Tensor]:
    """Rows, and an index that makes `rows[index]` equal `nodes`. A node has one row, however often it is named.

    On a GPU the repeats stay among the rows, unused, so that the number of rows is known without asking the device.
    """
    if not is_asynchronous(nodes.device):
        rows, index = torch.unique(nodes, return_inverse=True)
        return rows, index
    rows = nodes.flatten().sort().values
    return rows, torch.searchsorted(rows, nodes.contiguous())


class _Hop:
    def __init__(self, transitions: Matrix, device: torch.device) -> None:
        narrow = with_narrow_indices(transitions)
        self.offsets = torch.as_tensor(narrow.indptr, device=device)
        self.targets = torch.as_tensor(narrow.indices, device=device)
        self.totals = None
        if not all(_is_even(row_slice(transitions, rows)) for rows in entry_blocks(transitions)):
            # Each row sums to 1, so one running total serves a binary search in every row.
            totals = scratch.zeros(transitions.nnz + 1, np.float64)
            np.cumsum(transitions.data, out=totals[1:])
            self.totals = torch.as_tensor(totals, device=device)

    def degrees(self, nodes: Tensor) -> Tensor:
        return self.offsets[nodes + 1] - self.offsets[nodes]

    def move(self, nodes: Tensor, draws: Tensor) -> Tensor:
        """Where a step from each node leads, given a draw in [0, 1) for it."""
        starts = self.offsets[nodes]
        degrees = self.offsets[nodes + 1] - starts
        if self.totals is None:
            edges = starts + (draws.double() * degrees).long()
        else:
            edges = torch.searchsorted(self.totals, self.totals[starts] + draws, right=True) - 1
        # A node with no edge reads some other node's, and `Walker.walk` discards the result.
        return self.targets[edges.minimum(starts + degrees - 1)].long()


def _is_even(transitions: Matrix) -> bool:
    """Whether all of a node's steps are equally likely."""
    degrees = row_lengths(transitions)
    return bool(np.abs(transitions.data * np.repeat(degrees, degrees) - 1).max(initial=0) <= 1e-9)


class Walker:
    """Walks a view one sparse hop at a time, following edges in proportion to their weights."""

    def __init__(self, view: View, device: torch.device) -> None:
        self.hops = [_Hop(transitions, device) for transitions in view.transitions]
        self.node_count = len(view.linked)

    def walk(self, starts: Tensor, draws: Tensor) -> Tensor:
        """The ends of walks from `starts`, given `draws[hop]` in [0, 1). A node with no path stays put."""
        if not len(self.hops[0].targets):
            return starts.expand(torch.broadcast_shapes(starts.shape, draws.shape[1:]))  # type: ignore[no-untyped-call]
        nodes = starts
        for hop, hop_draws in zip(self.hops, draws, strict=True):
            nodes = hop.move(nodes, hop_draws)
        return torch.where(self.hops[0].degrees(starts) > 0, nodes, starts)

    def random_draws(self, generator: torch.Generator, nodes: int, walks: int) -> Tensor:
        """Independent draws, `[hops, nodes, walks]`."""
        return uniform(generator, len(self.hops), nodes, walks)

    def even_draws(self, seed: int, walks: int) -> Tensor:
        """Evenly spread draws, `[hops, 1, walks]`. All nodes share them, so no vector depends on its batch."""
        engine = torch.quasirandom.SobolEngine(len(self.hops), scramble=True, seed=seed)  # type: ignore[no-untyped-call]
        return engine.draw(walks).T.unsqueeze(1).to(self.hops[0].offsets.device)

    def neighbours(self, nodes: Tensor, draws: Tensor) -> Tensor:
        """`[nodes, 1 + walks]`: each node itself, then the ends of its walks."""
        return torch.cat([nodes[:, None], self.walk(nodes[:, None], draws)], dim=1)
