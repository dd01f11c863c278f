"""The random walk over all the relations of a node type, whichever metapaths were chosen."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop, undirected_hops
from stencil_core.linalg.sparse import row_lengths
from stencil_core.linalg.tensors.decompositions import leading_subspace, principal_axes, shared_eigh
from stencil_core.linalg.tensors.group import all_reduce
from stencil_core.linalg.tensors.memory import contiguous, copy_of, empty, empty_like, product, row_blocks
from stencil_core.linalg.tensors.scaling import sum_in_place
from stencil_core.linalg.tensors.shards import Selection, Shard
from stencil_core.linalg.tensors.sparse import SparseColumns
from stencil_core.propagation.transitions import transition_matrices, transpose_relations, unit_lists
from stencil_core.tuning import model as tuning


def hops_of(graph: Graph, target_type: str) -> list[Hop]:
    """One hop from the type along each of its relations that has edges. Within the type, it goes both ways."""
    leaving = [hop for hop in undirected_hops(graph) if hop.step.source_type == target_type]
    return [hop for hop in leaving if hop.relation.matrix.nnz > 0]


def typed_hops_of(graph: Graph, target_type: str) -> list[Hop]:
    """`hops_of`, and where several relations lie within the type, a way out and back along each of them.

    One hop within the type cannot tell those relations apart. Out and back, a node meets those that have the same far
    end in the same relation and direction: the people born in a city, and not those who died there.
    """
    hops = hops_of(graph, target_type)
    relations = [hop.relation for hop in hops if hop.direction == "both"]
    if len(relations) < 2:
        return hops
    for relation in relations:
        one_way = [Hop(relation, "forward")]
        is_symmetric = relation.symmetrised.nnz == relation.matrix.nnz
        if not is_symmetric:
            one_way.append(Hop(relation, "backward"))
        hops += filter(_has_shared_ends, one_way)
    return hops


def _has_shared_ends(hop: Hop) -> bool:
    """Whether the far end of an average edge has enough edges for the way back to lead somewhere new."""
    degrees = row_lengths(hop.reverse.matrix()).astype(np.float64)
    return bool(degrees @ degrees / degrees.sum() >= tuning.SHARED_END_DEGREE)


def degrees_in(hops: list[Hop]) -> list[NDArray[Any]]:
    """Each node's degree in each relation, and within one type in each direction."""
    one_way = []
    for hop in hops:
        if hop.direction != "backward":
            one_way.append(Hop(hop.relation, "forward"))
        if hop.direction != "forward":
            one_way.append(Hop(hop.relation, "backward"))
    return [row_lengths(hop.matrix()) for hop in dict.fromkeys(one_way)]


class RandomWalkOperator:
    """The walk `Q`, of `[nodes, nodes]`: one hop within the type, or out along a relation and back. It is never formed:

        Q = within + out · back + diag(stays)

    A node picks a relation by the root of its degree in it, so that a large one does not drown the rest. It does not go
    where no other node leads, and if it can go nowhere it stays. Given `is_fitted`, a walk ends only at those nodes, so
    that new ones change nothing for the others.
    """

    def __init__(self, hops: list[Hop], device: torch.device, is_fitted: NDArray[np.bool_] | None = None) -> None:
        self.hops = hops
        self._device = device
        self.shard = Shard(hops[0].matrix().shape[0], device)
        """The rows that every node matrix here has."""
        transpose_relations([hop.relation for hop in hops], device)
        is_end = None if is_fitted is None else torch.as_tensor(is_fitted, device=device)
        self._within, self._out, self._back = transition_matrices(hops, self.shard.rows, is_end, device)
        self._first_hops = [matrix for matrix in (self._within, self._out) if matrix is not None]

        ways_out = sum(np.diff(matrix.host_offsets) for matrix in self._first_hops)
        self.is_linked = np.asarray(ways_out) > 0
        """Whether a node can go anywhere."""
        self._staying_rows = torch.as_tensor(np.flatnonzero(~self.is_linked), device=device)
        self._stays = None
        if len(self._staying_rows) > 0:
            self._stays = torch.as_tensor(~self.is_linked, device=device)[:, None]

    def __call__(self, z: Tensor) -> Tensor:
        """`Q Z`"""
        rows_of = self.rows_of_product(z)
        if z.requires_grad:
            return rows_of(slice(0, len(z)))
        result = empty_like(z)
        for rows in row_blocks(len(z), z.shape[1], z.device):
            result[rows] = rows_of(rows)
        return result

    def at(self, rows: Selection, z: Tensor) -> Tensor:
        """`(Q Z)[rows]`, which spares the last hop of all the others."""
        rows_of = self.rows_of_product(z)
        own_rows = rows_of(rows.local)
        del rows_of  # which holds `back · Z`
        return rows.join(own_rows)

    def lazy_step(self, z: Tensor, laziness: float) -> None:
        """`Z ← λ Z + (1 − λ) Q Z`, with each row block finished while it is in the cache."""
        if self._within is None and self._out is not None and self._back is not None:
            # Once `back · Z` is taken, no row of `Z` is read by another, so it needs no copy.
            staying = z[self._staying_rows]
            self._out.blend(self._back @ z, z, keep=laziness)
            z[self._staying_rows] = staying
            return
        # Several workers gather `Z` from one another, which is a copy already.
        before = copy_of(z) if self.shard.is_whole else z
        rows_of = self.rows_of_product(before)
        for rows in row_blocks(len(z), z.shape[1], z.device):
            z[rows].lerp_(rows_of(rows), 1 - laziness)

    def rows_of_product(self, z: Tensor) -> Callable[[Tensor | slice], Tensor]:
        """A function that gives any rows of `Q Z`. All but the last hop is taken here, once."""
        z = contiguous(z)
        last_hops = []  # each with what it multiplies
        if self._within is not None:
            last_hops.append((self._within, self.shard.whole(z)))
        if self._out is not None and self._back is not None:
            last_hops.append((self._out, self._back @ z))

        def rows_of(rows: Tensor | slice) -> Tensor:
            block = sum_in_place(hop[rows] @ reached for hop, reached in last_hops)
            if self._stays is not None:
                block.addcmul_(self._stays[rows], z[rows])
            return block

        return rows_of

    @property
    def is_typed(self) -> bool:
        """Whether it tells relations within the type apart, as by `typed_hops_of`."""
        return any(hop.direction != "both" and hop.step.source_type == hop.step.target_type for hop in self.hops)

    @cached_property
    def log_degrees(self) -> Tensor:
        """`ln(1 + degree)`, with a column for each of `degrees_in`."""
        columns = degrees_in(self.hops)
        logs = empty(len(self.shard), len(columns), device=self._device)
        for number, degrees in enumerate(columns):
            logs[:, number] = torch.from_numpy(np.log1p(degrees[self.shard.rows], dtype=np.float32))
        return logs

    def spectral_coordinates(self, generator: torch.Generator, recipe: tuning.Recipe) -> Tensor:
        """`U Σ`, of `[nodes, columns]`: a truncated SVD of `A`, whose unit rows mark each node's neighbours.

        With no IDF, which would sink a coarse relation under the noise of the fine ones; but for a typed walk, where
        the few commonest facts would take all the columns.
        """
        shard = self.shard
        rank = recipe.spectral_columns
        iterations = recipe.spectral_iterations
        widths = []
        if self._within is not None:
            widths.append(shard.count)
        if self._back is not None:
            widths.append(len(self._back))
        a = unit_lists(self._first_hops, widths, favour_rare=self.is_typed)
        a_transposed = SparseColumns.of(a.transposed(sum(widths)))

        # Where the nodes are many and their neighbours fewer, `V` is found among the neighbours, and `U Σ = A V`.
        if shard.count > max(len(a_transposed), tuning.LARGE_GRAPH):
            basis = leading_subspace(a, a_transposed, rank, generator, row_count=shard.count, iterations=iterations)
            axes = principal_axes(shard.sample.join(a[shard.sample.local] @ basis), rank)
            return a @ product(basis, axes)

        # Otherwise the basis spans `U`. Then `Aᵀ basis` spans `V`, and the whitener makes it orthonormal.
        basis = leading_subspace(a_transposed, a, rank, generator, shard=shard, iterations=iterations)
        smoothed = a @ (a_transposed @ basis)
        gram = all_reduce(basis.T @ smoothed)
        values, rotation = shared_eigh(gram.double())
        whitener = (rotation * values.clamp(min=1e-6) ** -0.5).float()
        axes = principal_axes(shard.sample(smoothed) @ whitener, rank)
        return product(smoothed, whitener @ axes)
