"""Exact nearest neighbours, with NumPy."""

import numpy as np
from numpy.typing import NDArray

from app.store.vectors.base import Match, Vectors

_SCORES_AT_ONCE = 2**24


def nearest_exactly(
    vectors: Vectors, class_numbers: NDArray[np.int32], queries: Vectors, k: int, classes: range | None
) -> list[list[Match]]:
    allowed = None
    if classes is not None:
        allowed = np.flatnonzero((class_numbers >= classes.start) & (class_numbers < classes.stop))
    matches = []
    batch = max(1, _SCORES_AT_ONCE // len(vectors))
    for start in range(0, len(queries), batch):
        for scores in queries[start : start + batch] @ vectors.T:
            best = _best(scores, k) if allowed is None else allowed[_best(scores[allowed], k)]
            matches.append(list(map(Match, best.tolist(), scores[best].tolist(), class_numbers[best].tolist())))
    return matches


def _best(scores: Vectors, k: int) -> NDArray[np.intp]:
    """The places of the `k` highest scores, in order; the earlier place wins a tie."""
    places = np.flatnonzero(scores >= np.partition(scores, -k)[-k]) if k < len(scores) else np.arange(len(scores))
    return places[np.argsort(-scores[places], kind="stable")[:k]]
