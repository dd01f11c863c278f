"""k-means over unit vectors, and a layout of them in the plane."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.rows import row_norms
from stencil_core.linalg.sampling import sample_rows
from stencil_core.linalg.svd import truncated_svd
from stencil_core.tuning import analysis as tuned

_PERPLEXITY = 30
_BARNES_HUT_ANGLE = 0.8  # it keeps as many neighbours together as the usual 0.5, in two thirds of the time
_FEWEST_FOR_TSNE = 10
_FEWEST_A_CLUSTER = 4
_PLACED_AMONG = 5


def choose_k(vectors: NDArray[np.float32]) -> int:
    """The cut of Ward's tree that has the highest mean silhouette (Rousseeuw, 1987), on a sample.

    Where no cut shows clear groups, the silhouette only falls as `k` grows. Then `k` is the best for an overview.
    """
    from scipy.cluster.hierarchy import fcluster, linkage  # here, since few processes need them
    from scipy.spatial.distance import pdist, squareform

    vectors = vectors[sample_rows(len(vectors), tuned.CHOOSING_SAMPLE)]
    most = min(tuned.MOST_CHOSEN_CLUSTERS, len(vectors) // _FEWEST_A_CLUSTER, len(np.unique(vectors, axis=0)))
    if most <= 2:
        return min(2, len(vectors))
    pair_distances = pdist(vectors)
    tree = linkage(pair_distances, "ward")
    distances = squareform(pair_distances)

    def silhouette(k: int) -> float:
        clusters = fcluster(tree, k, "maxclust") - 1
        return _mean_silhouette(distances, clusters, k)

    silhouettes = {k: silhouette(k) for k in range(2, most + 1)}
    choices = range(2, most + 1)
    if max(silhouettes.values()) < tuned.CLEAR_SILHOUETTE:
        fewest, many = tuned.OVERVIEW_CLUSTERS
        choices = range(min(fewest, most), min(many, most) + 1)
    silhouettes[2] /= tuned.LEAD_OF_TWO_CLUSTERS
    return max(choices, key=silhouettes.__getitem__)


def _mean_silhouette(distances: NDArray[Any], clusters: NDArray[Any], k: int) -> float:
    """Of `(b − a) / max(a, b)`: `a` is a node's mean distance to its own cluster, and `b` that to the next nearest."""
    one_hot = np.eye(k)[clusters]
    is_own = one_hot > 0
    sizes = one_hot.sum(axis=0)
    summed_distances = distances @ one_hot
    within = summed_distances[is_own] / (sizes[clusters] - 1).clip(min=1)
    mean_distances = summed_distances / sizes.clip(min=1)
    between = np.where(is_own | (sizes == 0), distances.max(), mean_distances).min(axis=1)
    silhouettes = (between - within) / np.maximum(within, between).clip(min=1e-12)
    silhouettes[sizes[clusters] == 1] = 0
    return float(silhouettes.mean())


def find_centres(vectors: NDArray[np.float32], k: int) -> NDArray[np.float32]:
    """k-means: the `[k, d]` centres that minimise `Σ_i min_j ‖z_i − c_j‖²`."""
    from sklearn.cluster import KMeans  # here, since the API assigns nodes to centres without scikit-learn
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        means = KMeans(k, n_init=10 if k <= 20 else 1, random_state=0).fit(vectors)
    return np.asarray(means.cluster_centers_, dtype=np.float32)


def assign(vectors: NDArray[np.float32], centres: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Each vector's nearest centre, `argmax_j z · c_j − ‖c_j‖² / 2`, and its cosine to that."""
    # In double precision, so that the answer does not depend on the batch that a vector comes in.
    products = vectors.astype(np.float64) @ centres.T
    lengths = row_norms(centres.astype(np.float64))
    nearest = (products - lengths**2 / 2).argmax(axis=1)
    cosines = products[np.arange(len(vectors)), nearest] / np.maximum(lengths[nearest], 1e-12)
    return nearest, cosines.clip(-1, 1)


def lay_out(vectors: NDArray[np.float32]) -> NDArray[np.float64]:
    """`[n, 2]` within ±1, by t-SNE (van der Maaten and Hinton, 2008); by PCA, where there are too few for that."""
    from sklearn.manifold import TSNE

    centred = vectors - vectors.mean(axis=0)
    points = centred @ truncated_svd(centred, 2).axes
    distinct = len(np.unique(vectors, axis=0))
    if distinct >= _FEWEST_FOR_TSNE:
        start = points / points[:, 0].std() * 1e-4  # the scale at which scikit-learn starts from a PCA
        perplexity = min(_PERPLEXITY, distinct / 4)
        tsne = TSNE(perplexity=perplexity, init=start, max_iter=500, angle=_BARNES_HUT_ANGLE, random_state=0)
        points = tsne.fit_transform(vectors)
    points = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return np.asarray(points / max(np.abs(points).max(), 1e-12), dtype=np.float64)


def place_among(
    vectors: NDArray[np.float32], sample: NDArray[np.float32], places: NDArray[np.float64]
) -> NDArray[np.float64]:
    """`[n, 2]` in the layout of a sample: most of the way from the median of its nearest there to the very nearest."""
    nearest = places[np.argsort(-(vectors @ sample.T), axis=1)[:, :_PLACED_AMONG]]
    return np.asarray(0.75 * nearest[:, 0] + 0.25 * np.median(nearest, axis=1))
