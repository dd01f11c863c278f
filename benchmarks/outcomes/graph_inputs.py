"""Two designs for inputs that only a graph has. Neither beat the aggregates, so the product has neither."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import orthogonal_procrustes
from sklearn.preprocessing import normalize

from stencil_core.features.windows import Floats, Indices, ratio
from stencil_core.linalg.svd import truncated_svd
from stencil_core.outcomes import History
from stencil_core.outcomes.history import NO_NODE
from stencil_core.outcomes.sources import Schema, ancestors

_RANK = 8
_HALF_LIFE_IN_HORIZONS = 12


class SharedNodes:
    """The nodes that each node of a type could share with others: its parents, and those that its rows name."""

    def __init__(self, history: History, node_type: str, horizon: float) -> None:
        self._half_life = _HALF_LIFE_IN_HORIZONS * horizon
        entries = []
        width = 0
        for end_type, nodes, others, times in _links(history, node_type):
            is_linked = others != NO_NODE
            entries.append(np.column_stack([nodes, others + width, times])[is_linked])
            width += len(history.graph.nodes[end_type])
        nodes, others, self._times = np.vstack([np.empty((0, 3)), *entries]).T
        self._places = nodes.astype(np.intp), others.astype(np.intp)
        self._shape = len(history.graph.nodes[node_type]), width

    @property
    def has_any(self) -> bool:
        return self._shape[1] > _RANK

    def as_of(self, moment: float) -> Any:
        """Decayed counts, damped, in rows of length 1."""
        is_known = self._times <= moment
        ages = np.nan_to_num(moment - self._times[is_known], posinf=0)
        places = self._places[0][is_known], self._places[1][is_known]
        counts = sparse.csr_array((0.5 ** (ages / self._half_life), places), shape=self._shape)
        return normalize(counts.log1p())


def vectors(shared: SharedNodes, rows: Indices, moments: Floats) -> Floats:
    """An SVD as of each moment, turned so that its axes lie closest to those of the moment before."""
    found = np.empty((len(rows), _RANK))
    earlier_axes = None
    for moment in np.unique(moments):
        matrix = shared.as_of(moment)
        axes = truncated_svd(matrix, _RANK, rounds=3).axes
        if earlier_axes is not None:
            axes = axes @ orthogonal_procrustes(axes, earlier_axes)[0]
        found[moments == moment] = matrix[rows[moments == moment]] @ axes
        earlier_axes = axes
    return found


def neighbours_outcomes(
    shared: SharedNodes, latest_outcomes: Callable[[float], Floats], rows: Indices, moments: Floats
) -> Floats:
    """The mean of the other nodes' latest known outcomes, weighted by the cosine of what they share with the node."""
    found = np.empty((len(rows), 1))
    for moment in np.unique(moments):
        matrix, outcomes = shared.as_of(moment), latest_outcomes(moment)
        known = np.column_stack([np.nan_to_num(outcomes), ~np.isnan(outcomes)])
        own = np.asarray(matrix.power(2).sum(axis=1)).reshape(-1, 1) * known
        sums, weights = (matrix @ (matrix.T @ known) - own).round(9).T
        found[moments == moment, 0] = ratio(sums, weights)[rows[moments == moment]]
    return found


def _links(history: History, node_type: str) -> Iterator[tuple[str, Indices, Indices, Floats]]:
    schema = Schema(history, history.now)
    nodes = np.arange(len(history.graph.nodes[node_type]))
    for parents in schema.parent_paths(node_type):
        others = ancestors(history, node_type, parents, nodes, np.full(len(nodes), history.now))
        yield parents[-1].end_type, nodes, others, history.node_times(node_type, nodes)
    for route in schema.routes_to(node_type, 1):
        table, timeline = history.table(route.table), history.timeline(route)
        owners, ranks = schema.known_entries(route)
        for key in schema.keys_of(table):
            if key != route.keys[0]:
                others = history.node_of_rows(table, key)[timeline.rows[ranks]]
                yield key.end_type, owners, others, timeline.times[ranks]
