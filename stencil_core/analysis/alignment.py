"""Rotates one set of vectors to match another, and says how far apart they stay."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes

from stencil_core.linalg.sampling import sample_rows
from stencil_core.tuning import analysis as tuned

_NEIGHBOURS = 10


@dataclass(frozen=True)
class Drift:
    shared_nodes: int
    mean_cosine: float
    """Between a node's earlier vector and its aligned one."""
    lowest_cosine: float
    """The 5th percentile of the same."""
    neighbors_kept: float
    """The share of a node's ten nearest that still are."""


def shared_rows(ids: Iterable[str], earlier_ids: Iterable[str]) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    """The rows in each of a sample of the nodes that both have, and how many those are in all.

    Ids are matched by their 64-bit hashes, which take a tenth of the memory of a dict.
    """
    hashes = np.fromiter(map(hash, ids), np.int64)
    earlier_hashes = np.fromiter(map(hash, earlier_ids), np.int64)
    _, rows, earlier_rows = np.intersect1d(hashes, earlier_hashes, return_indices=True)
    # Sampled in the order of the rows, since that of the hashes differs from process to process.
    sample = np.argsort(rows)[sample_rows(len(rows), tuned.ALIGNMENT_SAMPLE)]
    return rows[sample], earlier_rows[sample], len(rows)


def rotation_onto(vectors: NDArray[np.float32], earlier: NDArray[np.float32]) -> NDArray[np.float32]:
    """Orthogonal Procrustes (Schönemann, 1966), which leaves every cosine among the vectors as it is:

        R = argmin ‖Z R − Z'‖ over RᵀR = I,  so  R = U Vᵀ  where  Zᵀ Z' = U Σ Vᵀ

    The `vectors` `Z` and the `earlier` `Z'` are `[n, d]`, and `R` is `[d, d]`.
    """
    rotation, _ = orthogonal_procrustes(vectors.astype(np.float64), earlier.astype(np.float64))
    return np.asarray(rotation, dtype=np.float32)


def measure_drift(vectors: NDArray[np.float32], earlier: NDArray[np.float32], shared_nodes: int) -> Drift:
    """Between aligned unit vectors of the same nodes, both `[n, d]`."""
    cosines = np.einsum("nd,nd->n", vectors, earlier).clip(-1, 1)
    queries = sample_rows(len(vectors), tuned.DRIFT_QUERIES)
    k = min(_NEIGHBOURS, len(vectors) - 1)

    def nearest(among: NDArray[np.float32]) -> list[list[int]]:
        scores = among[queries] @ among.T
        scores[np.arange(len(queries)), queries] = -np.inf
        return list(np.argpartition(-scores, k)[:, :k].tolist())

    kept = [len(set(now) & set(before)) for now, before in zip(nearest(vectors), nearest(earlier), strict=True)]
    return Drift(
        shared_nodes=shared_nodes,
        mean_cosine=float(cosines.mean()),
        lowest_cosine=float(np.quantile(cosines, 0.05)),
        neighbors_kept=float(np.mean(kept) / max(k, 1)),
    )
