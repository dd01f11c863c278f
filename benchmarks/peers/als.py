"""Implicit ALS (Hu, Koren and Volinsky, 2008), from the `implicit` package, with one setting for every graph."""

import time

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from stencil_core.evaluation.links import Links
from stencil_core.links.interactions import Rows

FACTORS, ITERATIONS, ALPHA, REGULARIZATION = 128, 15, 10, 50


def recommend(
    links: Links, sources: Rows, k: int, *, is_within_type: bool, exclude_linked: bool = True
) -> tuple[list[Rows], float]:
    """Each source's best items, and the seconds that the fit took on all cores."""
    matrix = sparse.csr_matrix(links.binary)
    with threadpool_limits(1, "blas"):  # as the package asks, since it has threads of its own
        model = AlternatingLeastSquares(FACTORS, REGULARIZATION, ALPHA, iterations=ITERATIONS, random_state=0)
        start = time.perf_counter()
        model.fit(matrix, show_progress=False)
        seconds = time.perf_counter() - start
        found, _ = model.recommend(sources, matrix[sources], N=k + 1, filter_already_liked_items=exclude_linked)
    lists = [items[items != source] if is_within_type else items for source, items in zip(sources, found, strict=True)]
    return [np.asarray(items[:k]) for items in lists], seconds
