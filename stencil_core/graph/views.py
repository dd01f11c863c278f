"""Views: what a metapath shows of a graph, kept as one sparse matrix a hop and never multiplied out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import MetapathError, listing, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import Hop, Metapath, resolve_metapaths
from stencil_core.graph.relations import Matrix


@dataclass(frozen=True, eq=False)
class View:
    metapath: Metapath
    transitions: list[Matrix]
    """For each hop, the probability of each move. Moves into a dead end are left out."""
    degrees: NDArray[np.float64]
    """The weight of each target node's first hop."""
    linked: NDArray[np.bool_]
    """Whether each target node reaches a node other than itself."""

    @property
    def name(self) -> str:
        return self.metapath.name

    @property
    def coverage(self) -> float:
        return float(self.linked.mean()) if len(self.linked) else 0.0

    def hear(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each target node, the mean of `values` over the ends of its walks."""
        for hop in reversed(self.transitions):
            values = hop @ values
        return values


def build_view(metapath: Metapath) -> View:
    matrices = _without_dead_ends(metapath.hops)
    degrees: NDArray[np.float64] = matrices[0].sum(axis=1)
    # The lowest and highest target that each node can reach tell whether it reaches any but itself.
    own = lowest = highest = np.arange(len(degrees))
    for matrix in reversed(matrices):
        lowest, highest = _reduce_rows(np.minimum, matrix, lowest), _reduce_rows(np.maximum, matrix, highest)
    linked = (highest >= 0) & ((lowest != own) | (highest != own))
    return View(metapath, list(map(_normalised, matrices)), degrees, linked)


def transitions_along(hops: Sequence[Hop]) -> list[Matrix]:
    """As `View.transitions`, for hops that may end at any type."""
    return list(map(_normalised, _without_dead_ends(hops)))


def select_views(graph: Graph, specs: Sequence[MetapathSpec]) -> tuple[dict[int, View], list[str]]:
    """The views worth training on, by their place in `specs`, and a warning for each one left out."""
    metapaths = resolve_metapaths(graph, specs)
    views, warnings = {}, []
    for number, metapath in enumerate(metapaths):
        if metapath in metapaths[:number]:
            warnings.append(f"The metapath {quote(metapath.name)} is listed more than once; it is used once.")
        elif (view := build_view(metapath)).linked.any():
            views[number] = view
        else:
            warnings.append(
                f"The metapath {quote(metapath.name)} joins no pairs of nodes, so it is left out. Check its edges."
            )
    if not views:
        raise MetapathError(
            f"No metapath joins any pair of different nodes: {listing([path.name for path in metapaths])}. "
            "Choose metapaths through nodes that are shared, or add edges."
        )
    return views, warnings


def _without_dead_ends(hops: Sequence[Hop]) -> list[Matrix]:
    matrices = [hop.matrix().copy() for hop in hops]
    for later, earlier in pairwise(reversed(matrices)):
        earlier.data[(np.diff(later.indptr) == 0)[earlier.indices]] = 0
        earlier.eliminate_zeros()
    return matrices


def _normalised(matrix: Matrix) -> Matrix:
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return matrix


def _reduce_rows(reduction: np.ufunc, matrix: Matrix, values: NDArray[np.int64]) -> NDArray[np.int64]:
    """Reduce `values` over the columns of each row; -1 for an empty row."""
    filled = np.diff(matrix.indptr) > 0
    reduced = np.full(matrix.shape[0], -1)
    reduced[filled] = reduction.reduceat(values[matrix.indices], matrix.indptr[:-1][filled])
    return reduced
