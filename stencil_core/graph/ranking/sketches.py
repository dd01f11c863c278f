"""Sketches: a few columns that describe each node, from its features or from where it lies in one view."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.graph.features import Features, dense
from stencil_core.graph.views import View
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.rows import normalise_rows
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.svd import leading_subspace
from stencil_core.propagation.products import propagate
from stencil_core.tuning.ranking import SKETCH_COLUMNS, SKETCH_ROWS, SMOOTHING_ROUNDS, SUBSPACE_ROUNDS

Sketch: TypeAlias = NDArray[np.float32]
"""`[nodes, SKETCH_COLUMNS]`. Rows are centred and then of length 1, or are 0 where nothing is known."""

_ROUNDING = 1e-5


def feature_sketch(features: Features, rng: np.random.Generator) -> Sketch:
    """The leading principal components, found on a sample, whatever the columns' units: `S = N V_N + W V_W`.

    `N` has the columns that most nodes fill, as `clip((x - median) / 3 MAD, -1, 1)`. `W` has the others, as presence
    times inverse document frequency, which makes its part latent semantic analysis. Each `V` has that part's axes.
    """
    count = features.shape[0]
    if not isinstance(features, np.ndarray):
        used, columns = np.unique(features.indices, return_inverse=True)  # a hashed vocabulary is mostly unused
        features = sparse.csr_array((features.data, columns, features.indptr), shape=(count, len(used)))
    sample: Any = features[sample_rows(count, SKETCH_ROWS, rng)]
    filled = np.asarray((sample != 0).sum(axis=0))
    numbers = np.flatnonzero(filled > sample.shape[0] / 2)
    words = np.setdiff1d(np.flatnonzero(filled > 1), numbers)
    idf = np.log(sample.shape[0] / filled[words])
    values = dense(sample[:, numbers]).astype(np.float64)
    median = np.median(values, axis=0)
    scale = np.array([np.median(gap[gap > 0]) if gap.any() else 1 for gap in np.abs(values - median).T])

    def prepared(rows: Features) -> tuple[NDArray[np.float64], Any]:
        present = sparse.csr_array(rows[:, words]).sign().multiply(idf).tocsr()
        return np.clip((dense(rows[:, numbers]) - median) / (3 * scale), -1, 1), present

    axes = [_principal_axes(part, rng) for part in prepared(sample)]
    sketch = np.empty((count, SKETCH_COLUMNS), dtype=np.float32)
    for rows in row_blocks(count, SKETCH_ROWS):
        sketch[rows] = sum(part @ basis for part, basis in zip(prepared(features[rows]), axes, strict=True))
    return _centred_unit_rows(sketch, np.ones(count, dtype=bool))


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


def _principal_axes(rows: Any, rng: np.random.Generator) -> NDArray[np.float64]:
    """`[width, SKETCH_COLUMNS]`, at a scale that gives the rows a total variance of 1."""
    axes = leading_subspace(rows, SKETCH_COLUMNS, centre=True, rounds=SUBSPACE_ROUNDS, seed=rng)
    # Turned at random, so that the components of numbers and of words can share the columns.
    axes = axes @ np.linalg.qr(rng.standard_normal((SKETCH_COLUMNS, SKETCH_COLUMNS))).Q[: axes.shape[1]]
    deviation = float(np.sqrt((rows @ axes).var(axis=0).sum()))
    return axes / deviation if deviation > _ROUNDING else np.zeros(axes.shape)


def _centred_unit_rows(sketch: Sketch, known: NDArray[np.bool_]) -> Sketch:
    """In place. Rows that are not known, or are just the mean, become 0."""
    sketch -= sketch.mean(axis=0, where=known[:, None], dtype=np.float64).astype(np.float32)
    sketch[~known] = 0
    return normalise_rows(sketch, _ROUNDING)
