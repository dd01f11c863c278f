"""Turns one set of vectors to match another, and says how far apart they stay."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

_MOST_SHARED = 20_000
_QUERIES, _NEIGHBOURS = 500, 10


@dataclass(frozen=True)
class Drift:
    shared_nodes: int
    mean_cosine: float
    """Between a node's earlier vector and its aligned one."""
    lowest_cosine: float
    """The 5th percentile of the same."""
    neighbors_kept: float
    """The share of a node's ten nearest that still are."""


def shared_rows(ids: Sequence[str], earlier_ids: Sequence[str]) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    """The rows in each of a sample of the nodes that both have, and how many those are in all."""
    earlier = {node: row for row, node in enumerate(earlier_ids)}
    pairs = np.array([(row, earlier[node]) for row, node in enumerate(ids) if node in earlier], dtype=np.intp)
    some = np.sort(np.random.default_rng(0).permutation(len(pairs))[:_MOST_SHARED])
    rows, earlier_rows = pairs.reshape(-1, 2)[some].T
    return rows, earlier_rows, len(pairs)


def rotation_onto(vectors: NDArray[np.float32], earlier: NDArray[np.float32]) -> NDArray[np.float32]:
    """Orthogonal Procrustes, which leaves every cosine among the vectors as it is."""
    rotation, _ = orthogonal_procrustes(vectors.astype(np.float64), earlier.astype(np.float64))
    return np.asarray(rotation, dtype=np.float32)


def measure_drift(vectors: NDArray[np.float32], earlier: NDArray[np.float32], shared_nodes: int) -> Drift:
    cosines = np.einsum("nd,nd->n", vectors, earlier).clip(-1, 1)
    queries = np.random.default_rng(0).permutation(len(vectors))[:_QUERIES]
    k = min(_NEIGHBOURS, len(vectors) - 1)

    def nearest(among: NDArray[np.float32]) -> list[list[int]]:
        scores = among[queries] @ among.T
        scores[np.arange(len(queries)), queries] = -np.inf
        return list(np.argpartition(-scores, k)[:, :k].tolist())

    kept = [len(set(now) & set(before)) for now, before in zip(nearest(vectors), nearest(earlier), strict=True)]
    return Drift(
        shared_nodes, float(cosines.mean()), float(np.quantile(cosines, 0.05)), float(np.mean(kept) / max(k, 1))
    )
