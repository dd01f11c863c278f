"""How labels are dealt into folds. It goes by their count alone, so no label has a say in its own fold."""

import numpy as np
from numpy.typing import NDArray

from stencil_core.tuning.analysis import FOLDS

NO_FOLD = -1
"""The fold of a node that no model has seen. As an index it picks the last model, which has seen every fold."""


def draw_folds(count: int, folds: int = FOLDS) -> NDArray[np.intp]:
    """The fold of each of `count` labels, as in a shuffled `KFold`. Every call gives the same."""
    return _shuffled(count, seed=0) % folds


def draw_half_folds(count: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The predictor's folds: each label's fold, and its half of one. Fold `f` has the halves `2f` and `2f + 1`."""
    halves = draw_folds(count, 2 * FOLDS)
    return halves // 2, halves


def train_test_split(count: int, train_size: int, seed: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The indices of `train_size` labels drawn at random, and those of the rest."""
    order = _shuffled(count, seed)
    return order[:train_size], order[train_size:]


def _shuffled(count: int, seed: int) -> NDArray[np.intp]:
    return np.random.default_rng(seed).permutation(count)
