"""Views: what a metapath shows of a graph, kept as one sparse matrix a hop and never multiplied out."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import MetapathError, listing, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import MetapathSpec
from stencil_core.graph.metapaths import Alone, Hop, Metapath, resolve_metapaths
from stencil_core.graph.relations import Matrix
from stencil_core.linalg import scratch
from stencil_core.linalg.rows import reduce_rows, row_stochastic
from stencil_core.linalg.sparse import column_lengths, entry_blocks, kept_entries, row_slice, stacked
from stencil_core.propagation.products import propagate
from stencil_core.tuning.ranking import VIEW_CACHE_BYTES


@dataclass(frozen=True, eq=False)
class View:
    """A metapath's random walk, `P = T₁ T₂ ⋯ T_k` of `[targets, targets]`, where `T_h = D_h⁻¹ A_h` is one hop.

    `P` may be nearly dense where every `T_h` is sparse, so only its factors are held. Views share them: never write
    to one.
    """

    metapath: Metapath
    transitions: list[Matrix]
    """Each `T_h`: the probability of each step. Steps into a dead end are left out."""
    degrees: NDArray[np.float64]
    """`[targets]`: the weight of each node's first hop."""
    linked: NDArray[np.bool_]
    """`[targets]`: whether each node reaches a node other than itself."""

    @property
    def name(self) -> str:
        return self.metapath.name

    @property
    def coverage(self) -> float:
        return float(self.linked.mean()) if len(self.linked) else 0.0

    def propagate(self, values: NDArray[Any]) -> NDArray[Any]:
        """`P X`: for each target node, the mean of `values` over the ends of its walks."""
        return propagate(self.transitions, values)


class _Transition(NamedTuple):
    matrix: Matrix
    degrees: NDArray[np.float64]

    @classmethod
    def of(cls, adjacency: Matrix) -> Self:
        return cls(row_stochastic(adjacency), scratch.kept(adjacency.sum(axis=1)))


class ViewCache:
    """Builds each view of a job once, for the ranking, the forecast, the fit, the warnings and the other types.

    Views that walk the same hop share its matrix, so many candidates take little more memory than their relations.
    What does not fit in `budget_bytes` is built again when it is next asked for. Entries are keyed by the graph's own
    relation objects, so another graph never gets them, and no label can be reached from here.
    """

    def __init__(self, budget_bytes: int = VIEW_CACHE_BYTES) -> None:
        self._budget_bytes = budget_bytes
        self._views: dict[Metapath, View] = {}
        self._hops: dict[Hop, _Transition] = {}

    def view(self, metapath: Metapath) -> View:
        if metapath in self._views:
            return self._views[metapath]
        view = self._build(metapath)
        self._views[metapath] = view
        if self.nbytes > self._budget_bytes:
            del self._views[metapath]
        return view

    def transitions(self, hops: Sequence[Hop]) -> list[Matrix]:
        """As `View.transitions`, for hops that may end at any type."""
        return [transition.matrix for transition in self._along(hops)]

    def keep_only(self, metapaths: Iterable[Metapath]) -> dict[Metapath, View]:
        """Their views, and all else is dropped. These stay whatever their size, since the job holds them anyway."""
        budget_bytes = self._budget_bytes
        self._budget_bytes = sys.maxsize
        self._views = {metapath: self.view(metapath) for metapath in metapaths}
        self._budget_bytes = budget_bytes
        used = {id(matrix) for view in self._views.values() for matrix in view.transitions}
        self._hops = {hop: transition for hop, transition in self._hops.items() if id(transition.matrix) in used}
        return dict(self._views)

    @property
    def nbytes(self) -> int:
        """An array that several views share counts once."""
        matrices: list[Matrix] = []
        arrays: list[NDArray[Any]] = []
        for view in self._views.values():
            matrices += view.transitions
            arrays += [view.degrees, view.linked]
        for transition in self._hops.values():
            matrices.append(transition.matrix)
            arrays.append(transition.degrees)
        for matrix in matrices:
            arrays += [matrix.data, matrix.indices, matrix.indptr]
        sizes = {id(array): array.nbytes for array in arrays}
        return sum(sizes.values())

    def _build(self, metapath: Metapath) -> View:
        if isinstance(metapath, Alone):  # whose `P` is the identity, and has no factors
            return View(metapath, [], np.zeros(metapath.node_count), linked=np.zeros(metapath.node_count, dtype=bool))
        transitions = self._along(metapath.hops)
        matrices = [transition.matrix for transition in transitions]
        return View(metapath, matrices, transitions[0].degrees, linked=_reaches_another(matrices))

    def _along(self, hops: Sequence[Hop]) -> list[_Transition]:
        """From the last hop back, since a node is a dead end if the hops after it lead nowhere."""
        transitions: list[_Transition] = []
        for hop in reversed(hops):
            transition = self._of_hop(hop)
            if transitions:
                is_dead_end = transitions[0].degrees == 0
                if is_dead_end.any() and column_lengths(transition.matrix)[is_dead_end].any():
                    transition = _Transition.of(_without_columns(hop.matrix(), is_dead_end))
            transitions.insert(0, transition)
        return transitions

    def _of_hop(self, hop: Hop) -> _Transition:
        if hop in self._hops:
            return self._hops[hop]
        transition = _Transition.of(hop.matrix())
        self._hops[hop] = transition
        if self.nbytes > self._budget_bytes:
            del self._hops[hop]
        return transition


def _warning_of_alone(node_type: str) -> str:
    return (
        f"No metapath joins two {quote(node_type)} nodes, so each one's vector is made from its own features and the "
        "rows that are linked to it, with no training. Forecasts lose nothing by that. For vectors that reflect the "
        "graph too, add links to something that the nodes share."
    )


def _reaches_another(transitions: list[Matrix]) -> NDArray[np.bool_]:
    """The lowest and the highest row that each node can reach tell whether it reaches any but its own."""
    own = np.arange(transitions[0].shape[0], dtype=transitions[0].indices.dtype)
    lowest = own
    highest = own
    for transition in reversed(transitions):
        lowest = reduce_rows(np.minimum, transition, lowest, empty=-1)
        highest = reduce_rows(np.maximum, transition, highest, empty=-1)
    reaches_any = highest >= 0
    return np.asarray(reaches_any & ((lowest != own) | (highest != own)))


def _without_columns(matrix: Matrix, is_dropped: NDArray[np.bool_]) -> Matrix:
    parts = (row_slice(matrix, rows) for rows in entry_blocks(matrix))
    kept = (kept_entries(part, ~is_dropped[part.indices]) for part in parts)
    whole: Matrix = stacked(kept, matrix.shape, matrix.nnz, matrix.dtype)
    return whole


def build_view(metapath: Metapath) -> View:
    """One view, for a caller that has no `ViewCache`."""
    return ViewCache().view(metapath)


def build_views(metapaths: Iterable[Metapath]) -> list[View]:
    """Several views that share their hops, for a caller that has no `ViewCache`."""
    cache = ViewCache()
    return [cache.view(metapath) for metapath in metapaths]


def transitions_along(hops: Sequence[Hop]) -> list[Matrix]:
    """As `ViewCache.transitions`, for a caller that has none."""
    return ViewCache().transitions(hops)


def select_views(
    graph: Graph, specs: Sequence[MetapathSpec], cache: ViewCache | None = None
) -> tuple[dict[int, View], list[str]]:
    """The views worth training on, by their index in `specs`, and a warning for each one left out.

    From then on, `cache` holds the views of `specs` and no others.
    """
    cache = cache or ViewCache()
    metapaths = resolve_metapaths(graph, specs)
    built = cache.keep_only(metapaths)
    if metapaths[0].is_alone:
        return {0: built[metapaths[0]]}, [_warning_of_alone(metapaths[0].target_type)]
    views = {}
    warnings = []
    for number, metapath in enumerate(metapaths):
        if metapath in metapaths[:number]:
            warnings.append(f"The metapath {quote(metapath.name)} is listed more than once; it is used once.")
        elif built[metapath].linked.any():
            views[number] = built[metapath]
        else:
            warnings.append(
                f"The metapath {quote(metapath.name)} joins no pairs of nodes, so it is left out. Check its edges."
            )
    if not views:
        raise MetapathError(
            f"No metapath joins any pair of different nodes: {listing([path.name for path in metapaths])}. "
            "Choose metapaths through nodes that are shared, or add edges. "
            "A job that gives only a target trains without them."
        )
    return views, warnings
