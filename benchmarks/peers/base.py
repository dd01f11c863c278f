"""What the peers have in common."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from stencil_core.graph.features import Features

DIMENSIONS = 64

Vectors: TypeAlias = NDArray[np.float32]


@dataclass(frozen=True)
class Budget:
    cap: float
    """CPU seconds after which a trained peer stops."""
    threads: int


def until(deadline: float) -> Iterator[None]:
    """Yields once, then until the process has used `deadline` CPU seconds."""
    yield
    while time.process_time() < deadline:
        yield


def tfidf(features: Features) -> Any:
    return TfidfTransformer().fit_transform(sparse.csr_array(features))


def svd(matrix: Any, columns: int, seed: int) -> Vectors:
    """`[rows, columns]`: the leading components, padded with zeros if the matrix has too few."""
    left, values, _ = randomized_svd(matrix, min(columns, *matrix.shape), random_state=seed)
    return np.pad(left * values, [(0, 0), (0, columns - len(values))]).astype(np.float32)


def centred_unit(vectors: Vectors) -> Vectors:
    """The form in which Stencil gives its vectors, so that no peer loses by scale alone."""
    return np.asarray(normalize(vectors - vectors.mean(axis=0)), dtype=np.float32)
