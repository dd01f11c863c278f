"""Exact nearest neighbours, with NumPy, and how near an index comes to them."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.search import ExactIndex, Match, Rows
from stencil_core.linalg.rows import normalise_rows
from stencil_core.linalg.sampling import sample_rows
from stencil_service.store.results.vectors.base import Classes, Vectors

_PROBES = 300
_SAME_VECTOR = 0.9999


def nearest_exactly(
    vectors: Vectors, class_numbers: NDArray[np.int32], queries: Vectors, k: int, classes: Classes
) -> list[list[Match]]:
    allowed = None if classes is None else np.flatnonzero(np.isin(class_numbers, classes))
    return ExactIndex(vectors, allowed).nearest(queries, k)


def nearest_of(vectors: Vectors, rows: Rows, queries: Vectors, k: int) -> list[list[Match]]:
    """`vectors` are those of some `rows`."""
    found = ExactIndex(vectors).nearest(queries, k) if len(rows) else [[] for _ in queries]
    return [[Match(int(rows[place]), score) for place, score in matches] for matches in found]


def exact_where_unsure(
    matches: list[list[Match]], queries: Vectors, k: int, search_exactly: Callable[[Vectors], list[list[Match]]]
) -> list[list[Match]]:
    """An index's `matches` stand only where they are `k`, and the first is the query itself.

    Otherwise its search went astray, or the query is none of its vectors, for which recall can be far lower.
    """
    unsure = [number for number, found in enumerate(matches) if len(found) < k or found[0].score < _SAME_VECTOR]
    exact = dict(zip(unsure, search_exactly(queries[unsure]), strict=True)) if unsure else {}
    return [exact.get(number, found) for number, found in enumerate(matches)]


def probe_queries(vectors: Vectors, count: int = _PROBES) -> Vectors:
    return vectors[sample_rows(len(vectors), count)]


def outside_probes(vectors: Vectors) -> list[Vectors]:
    """Queries that are none of the vectors, and whose nearest lie farther apart: between two, and in any direction."""
    rng = np.random.default_rng(0)
    between = vectors[rng.integers(len(vectors), size=(2, _PROBES))].sum(axis=0)
    anywhere = rng.standard_normal(between.shape, dtype=np.float32)
    return [normalise_rows(between), normalise_rows(anywhere)]


def recall_of(found: list[list[Match]], exact: list[list[Match]], tolerance: float) -> float:
    """By scores, since ties fall either way: the share of the true nearest that a match of its own is as close as."""
    hits = 0
    for some, nearest in zip(found, exact, strict=True):
        met = 0
        for best in nearest:  # a miss puts every later match a place forward, and must count only once
            if met < len(some) and some[met].score >= best.score - tolerance:
                met += 1
        hits += met
    return hits / sum(map(len, exact))
