"""What a metapath is judged on: a few columns that describe each node, and a sample of each node's neighbours."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.lsa import lsa_sketch
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import Matrix
from stencil_core.graph.views import View
from stencil_core.linalg.rows import normalise_rows
from stencil_core.propagation.products import propagate
from stencil_core.tuning.ranking import SAMPLED_NODES, SKETCH_COLUMNS, SMOOTHING_ROUNDS, WALKS_PER_NODE

Sketch: TypeAlias = NDArray[np.float32]
"""`[nodes, SKETCH_COLUMNS]`. Rows are centred and then of length 1, or are 0 where nothing is known."""

_ROUNDING = 1e-5


class Walks(NamedTuple):
    starts: NDArray[np.intp]
    """A sample of the nodes that have a neighbour."""
    ends: Matrix
    """`[starts, nodes]`: the mean over a start's walks that end elsewhere."""


def feature_sketch(nodes: Nodes, rng: np.random.Generator) -> Sketch:
    """The leading principal components of the nodes' features, whatever the columns' units."""
    sketch = lsa_sketch(nodes.features, nodes.column_kinds, SKETCH_COLUMNS, rng)
    return _centred_unit_rows(sketch, np.ones(len(sketch), dtype=bool))


def position_sketch(view: View, noise: Sketch) -> Sketch:
    """`S ← unit rows of centred P S`, from Gaussian noise: a random projection of the walk's powers, as in FastRP.

    Nodes that are close in the view get similar rows.
    """
    if not view.linked.any():
        return np.zeros_like(noise)
    sketch = noise
    for _ in range(SMOOTHING_ROUNDS):
        sketch = _centred_unit_rows(propagate(view.transitions, sketch, np.float32), view.linked)
    return sketch


def sample_walks(view: View, rng: np.random.Generator) -> Walks:
    """A Monte Carlo estimate of some rows of the view's `P`, without its diagonal."""
    linked = np.flatnonzero(view.linked)
    starts = np.sort(rng.choice(linked, min(len(linked), SAMPLED_NODES), replace=False))
    start_of_walk = np.repeat(np.arange(len(starts)), WALKS_PER_NODE)
    ends = starts[start_of_walk]
    for transition in view.transitions:
        ends = _random_step(transition, ends, rng)

    ends_elsewhere = ends != starts[start_of_walk]
    start_of_walk = start_of_walk[ends_elsewhere]
    ends = ends[ends_elsewhere]
    shares = 1 / np.bincount(start_of_walk)[start_of_walk]
    shape = len(starts), len(view.linked)
    return Walks(starts, sparse.coo_array((shares, (start_of_walk, ends)), shape=shape).tocsr())


def _random_step(transition: Matrix, rows: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.intp]:
    """A neighbour of each row, by inverse transform sampling. A row's entries sum to 1."""
    totals = np.concatenate([[0], np.cumsum(transition.data)])
    first_entry = transition.indptr[rows]
    last_entry = transition.indptr[rows + 1] - 1
    entries = np.searchsorted(totals, totals[first_entry] + rng.random(len(rows)), side="right") - 1
    return np.asarray(transition.indices[np.clip(entries, first_entry, last_entry)], dtype=np.intp)


def _centred_unit_rows(sketch: Sketch, is_known: NDArray[np.bool_]) -> Sketch:
    """In place. Rows that are not known, or are just the mean, become 0."""
    sketch -= sketch.mean(axis=0, where=is_known[:, None], dtype=np.float64).astype(np.float32)
    sketch[~is_known] = 0
    return normalise_rows(sketch, _ROUNDING)
