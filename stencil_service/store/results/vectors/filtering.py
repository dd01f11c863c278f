"""The nearest among the rows that pass a filter, however few those are."""

import math

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from stencil_core.analysis.search import Match
from stencil_service.store.models import Segment
from stencil_service.store.results.vectors.base import Classes, Vectors, VectorStore

_DEVIATIONS = 2.5
_WIDENING = 8


def nearest_passing(
    store: VectorStore,
    session: Session,
    segment: Segment,
    queries: Vectors,
    k: int,
    classes: Classes,
    passes: NDArray[np.bool_] | None,
) -> list[list[Match]]:
    """Where many pass, an ordinary search goes deep enough to meet `k` of them. Otherwise they are all scored."""
    count = 0 if passes is None else int(np.count_nonzero(passes))
    if passes is None or count == len(passes):
        return store.nearest(session, segment, queries, k, classes)
    found: list[list[Match]] = [[] for _ in queries]
    if not count:
        return found
    short = list(range(len(queries)))
    share = count / len(passes)
    depth = math.ceil((k + _DEVIATIONS * math.sqrt(k * (1 - share))) / share)
    while short and (count > store.most_scored or share > 0.5) and depth <= max(store.deepest, 2 * k):
        for number, matches in zip(short, store.nearest(session, segment, queries[short], depth, classes), strict=True):
            found[number] = [match for match in matches if passes[match.position]][:k]
        short = [number for number in short if len(found[number]) < min(k, count)]
        depth = _WIDENING * depth
    if short:
        exact = store.nearest_among(session, segment, queries[short], k, classes, np.flatnonzero(passes))
        for number, matches in zip(short, exact, strict=True):
            found[number] = matches
    return found
