"""Latent semantic analysis (LSA): the leading principal components of TF-IDF rows, here with scaled numbers too.

A model finds its components on its own device, in `model/agreement/features.py`, from the same weights.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.kinds import ColumnKinds, FeatureMatrix, numeric_columns, word_columns
from stencil_core.features.scaling import RobustScaler
from stencil_core.features.tfidf import TfIdf
from stencil_core.features.weights import WeightedFeatures
from stencil_core.linalg.blocks import row_blocks
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.svd import leading_subspace, truncated_svd
from stencil_core.tuning import features as tuned

_ROUNDING = 1e-5


def lsa_vectors(features: WeightedFeatures, rank: int) -> NDArray[np.float32]:
    """`[words ‖ numbers] V`, where `V` has up to `rank` principal axes, found on a sample."""
    words, numbers = features
    rows = sample_rows(len(numbers), tuned.CONTENT_SAMPLE)
    sample = sparse.hstack([words[rows], sparse.csr_array(numbers[rows])], format="csr")
    axes = truncated_svd(sample, rank, centre=True).axes.astype(np.float32)
    word_axes, number_axes = np.split(axes, [words.shape[1]])
    return np.asarray(words @ word_axes + numbers @ number_axes)


def lsa_sketch(
    features: FeatureMatrix, kinds: ColumnKinds | None, width: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """`N V_N + W V_W`, of `[nodes, width]`: a rougher LSA, which never holds more than a block of weighted rows.

    `N` has the scaled numbers and `W` the words' TF-IDF. Each `V` spans that part's leading axes, and gives it a total
    variance of 1, so that both count alike.
    """
    if not isinstance(features, np.ndarray) and features.nnz < features.shape[1]:
        # A hashed vocabulary is mostly unused, and may be too wide for an array with an entry for each column.
        used, columns = np.unique(features.indices, return_inverse=True)
        features = sparse.csr_array((features.data, columns, features.indptr), shape=(features.shape[0], len(used)))
        kinds = None if kinds is None else kinds[used]

    count = features.shape[0]
    sample = features[sample_rows(count, tuned.SKETCH_ROWS, rng)]
    scaler = RobustScaler.fit(sample, numeric_columns(sample, kinds))
    tfidf = TfIdf.fit(sample, word_columns(sample.shape[1], scaler.columns))
    number_axes = _sketch_axes(scaler.transform(sample, limit=1), width, rng)
    word_axes = _sketch_axes(tfidf.transform(sample), width, rng)

    sketch = np.empty((count, width), dtype=np.float32)
    for block in row_blocks(count, tuned.SKETCH_ROWS):
        rows = features[block]
        sketch[block] = scaler.transform(rows, limit=1) @ number_axes + tfidf.transform(rows) @ word_axes
    return sketch


def _sketch_axes(rows: Any, width: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """`[columns, width]`, at a scale that gives the rows a total variance of 1."""
    axes = leading_subspace(rows, width, centre=True, rounds=tuned.SUBSPACE_ROUNDS, seed=rng)
    # Turned at random, so that the components of numbers and of words can share the sketch's columns.
    rotation = np.linalg.qr(rng.standard_normal((width, width))).Q
    axes = axes @ rotation[: axes.shape[1]]
    deviation = float(np.sqrt((rows @ axes).var(axis=0).sum()))
    return axes / deviation if deviation > _ROUNDING else np.zeros(axes.shape)
