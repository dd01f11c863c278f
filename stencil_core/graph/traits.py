"""A few columns that describe each node: from its features, or from where it lies in one view."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.graph.features import Features, dense
from stencil_core.graph.relations import Matrix
from stencil_core.graph.views import View

Traits: TypeAlias = NDArray[np.float32]

COLUMNS = 32
_SAMPLE = 4000
_SVD_ROUNDS = 3
_SMOOTHING_ROUNDS = 4
_ROUNDING = 1e-5


def feature_traits(features: Features, rng: np.random.Generator) -> Traits:
    """The leading principal components, found on a sample, whatever the columns' units."""
    count = features.shape[0]
    if not isinstance(features, np.ndarray):
        used, columns = np.unique(features.indices, return_inverse=True)  # a hashed vocabulary is mostly unused
        features = sparse.csr_array((features.data, columns, features.indptr), shape=(count, len(used)))
    sample: Any = features[rng.permutation(count)[:_SAMPLE]]
    filled = np.asarray((sample != 0).sum(axis=0))
    numbers = np.flatnonzero(filled > sample.shape[0] / 2)
    words = np.setdiff1d(np.flatnonzero(filled > 1), numbers)
    rarity = np.log(sample.shape[0] / filled[words])
    values = dense(sample[:, numbers]).astype(np.float64)
    median = np.median(values, axis=0)
    scale = np.array([np.median(gap[gap > 0]) if gap.any() else 1 for gap in np.abs(values - median).T])

    def prepared(rows: Features) -> tuple[NDArray[np.float64], Any]:
        present = sparse.csr_array(rows[:, words]).sign().multiply(rarity).tocsr()
        return np.clip((dense(rows[:, numbers]) - median) / (3 * scale), -1, 1), present

    axes = [_leading_axes(part, rng) for part in prepared(sample)]
    traits = np.empty((count, COLUMNS), dtype=np.float32)
    for start in range(0, count, _SAMPLE):
        parts = prepared(features[start : start + _SAMPLE])
        traits[start : start + _SAMPLE] = sum(part @ basis for part, basis in zip(parts, axes, strict=True))
    return _unit_rows(traits, np.ones(count, dtype=bool))


def position_traits(view: View, noise: Traits) -> Traits:
    """Random columns, smoothed until nodes that are close in the view have similar rows."""
    if not view.linked.any():
        return np.zeros_like(noise)
    traits = noise
    for _ in range(_SMOOTHING_ROUNDS):
        traits = _unit_rows(spread(view.transitions, traits), view.linked)
    return traits


def spread(hops: Sequence[Matrix], traits: Traits) -> Traits:
    """For each node, the mean over the ends of its walks."""
    for hop in reversed(hops):
        single: Any = sparse.csr_array((hop.data.astype(np.float32), hop.indices, hop.indptr), shape=hop.shape)
        traits = single @ traits
    return traits


def _leading_axes(rows: Any, rng: np.random.Generator) -> NDArray[np.float64]:
    """`[width, COLUMNS]`, by subspace iteration, at a scale that gives the rows a variance of 1."""
    mean = rows.mean(axis=0)
    axes = rng.standard_normal((rows.shape[1], COLUMNS))
    for _ in range(_SVD_ROUNDS):
        axes = np.linalg.qr(rows.T @ (rows @ axes - mean @ axes)).Q
    # Turned at random, so that the components of numbers and of words can share the columns.
    axes = axes @ np.linalg.qr(rng.standard_normal((COLUMNS, COLUMNS))).Q[: axes.shape[1]]
    size = float(np.sqrt((rows @ axes).var(axis=0).sum()))
    return np.asarray(axes / size) if size > _ROUNDING else np.zeros(axes.shape)


def _unit_rows(traits: Traits, known: NDArray[np.bool_]) -> Traits:
    """Centred, then of length 1, in place. Rows that are not known, or are just the mean, become 0."""
    traits -= traits.mean(axis=0, where=known[:, None], dtype=np.float64).astype(np.float32)
    lengths = np.sqrt(np.einsum("nc,nc->n", traits, traits))
    traits /= np.where(known & (lengths > _ROUNDING), lengths, np.inf)[:, None]
    return traits
