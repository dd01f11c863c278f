"""TIFU-KNN (Hu, He, Gao and Zhang, SIGIR 2020), a method for the next basket."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from stencil_core.evaluation.purchases import Purchases
from stencil_core.links.interactions import Rows

NEIGHBOURS, BASKET_DECAY, GROUP_DECAY, GROUPS = 300, 0.9, 0.7, 3
OWN_SHARES = 0.2, 0.5, 0.9
"""The benchmark reports the best of these on the test itself, which favours this peer."""


def recommend(purchases: Purchases, sources: Rows, k: int, own_share: float, *, exclude_linked: bool) -> list[Rows]:
    """A source's decayed item frequencies, blended with the mean of its nearest neighbours'."""
    frequencies = sparse.csr_array(purchases.matrix(_weights(purchases)))
    products = (frequencies @ frequencies.T).toarray()
    distances = np.diag(products)[None] - 2 * products
    np.fill_diagonal(distances, np.inf)
    lists = []
    for source in sources:
        nearest = np.argsort(distances[source])[: min(NEIGHBOURS, len(distances) - 1)]
        own = frequencies[[source]].toarray()[0]
        scores = own_share * own + (1 - own_share) * frequencies[nearest].mean(axis=0)
        if exclude_linked:
            scores[own > 0] = -np.inf
        lists.append(np.argsort(-scores)[:k])
    return lists


def _weights(purchases: Purchases) -> np.ndarray:
    """Each source's baskets are cut into groups of equal size. Later baskets, and later groups, weigh more."""
    weights = np.empty(len(purchases))
    starts = np.searchsorted(purchases.sources, np.arange(purchases.shape[0] + 1))
    for start, stop in pairwise(starts):
        moments, baskets = np.unique(purchases.times[start:stop], return_inverse=True)
        groups = [group for group in np.array_split(np.arange(len(moments)), GROUPS) if len(group)]
        of_baskets = np.empty(len(moments))
        for later_groups, group in enumerate(reversed(groups)):
            within = BASKET_DECAY ** (group[-1] - group) / len(group)
            of_baskets[group] = within * GROUP_DECAY**later_groups / len(groups)
        weights[start:stop] = of_baskets[baskets]
    return weights
