"""A linear probe: how well a logistic regression reads labels off vectors, by cross-validation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.classifier import memberships
from stencil_core.analysis.logistic import fit_logistic
from stencil_core.evaluation.folds import draw_folds
from stencil_core.graph.labels import Label, all_classes, classes_in
from stencil_core.tuning import analysis as tuned


def probe_hits(vectors: NDArray[np.float32], labels: Sequence[Label]) -> NDArray[np.bool_]:
    """For each node, whether the likeliest class is its own, or one of its own. All calls use the same folds."""
    members, hits = _members(labels), np.empty(len(labels), dtype=bool)
    x = np.column_stack([tuned.PROBE_SCALE * vectors, np.ones(len(vectors))]).astype(np.float32)
    shares = (members / members.sum(axis=1, keepdims=True)).astype(np.float32)
    folds = draw_folds(len(labels), tuned.PROBE_FOLDS)
    for fold in range(tuned.PROBE_FOLDS):
        is_held = folds == fold
        weights = fit_logistic(x[~is_held], shares[~is_held], np.ones((1, 1), np.float32), are_independent=False)
        hits[is_held] = members[np.flatnonzero(is_held), (x[is_held] @ weights).argmax(axis=1)]
    return hits


def commonest_hits(labels: Sequence[Label]) -> NDArray[np.bool_]:
    members = _members(labels)
    return np.asarray(members[:, members.sum(axis=0).argmax()])


def _members(labels: Sequence[Label]) -> NDArray[np.bool_]:
    return memberships(list(map(classes_in, labels)), all_classes(labels))
