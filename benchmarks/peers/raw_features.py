"""The features alone, with no graph."""

from benchmarks.datasets import Dataset
from benchmarks.peers.base import DIMENSIONS, Budget, Vectors, centred_unit, svd, tfidf


def embed(dataset: Dataset, seed: int, budget: Budget) -> Vectors | None:
    """TF-IDF, then SVD. None if the nodes have no features."""
    features = dataset.targets.features
    return None if features is None else centred_unit(svd(tfidf(features), DIMENSIONS, seed))
