"""Scores of held-out predictions of classes and numbers, and their evaluation beside baselines."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.comparison import Evaluation

Floats: TypeAlias = NDArray[np.floating[Any]]

_MOST_CONFUSED = 100
_CALIBRATION_BINS = 10


def predicted_classes(probabilities: Floats, *, are_independent: bool) -> NDArray[np.bool_]:
    """`[n, c]`: the likeliest class; and where a node may have several, every one that is likelier than not."""
    predicted = (probabilities >= 0.5) & are_independent
    predicted[np.arange(len(predicted)), probabilities.argmax(axis=1)] = True
    return predicted


def class_scores(
    classes: list[str], probabilities: Floats, members: NDArray[np.bool_], weights: Floats, *, are_independent: bool
) -> dict[str, Any]:
    """F1, and the expected calibration error `Σ_bins |Σ_i (confidence_i − is_right_i)| / n`.

    Both are weighted, so they speak of all labelled nodes. The confusion matrix counts the examples themselves. Two
    classes also get the AUC, and the average precision of the rarer.
    """
    predicted = predicted_classes(probabilities, are_independent=are_independent)
    hits, sizes = weights @ (predicted & members), weights @ predicted + weights @ members
    confidence, is_right, counts = probabilities[predicted], members[predicted], weights[predicted.nonzero()[0]]
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    has_matrix, f1 = not are_independent and len(hits) <= _MOST_CONFUSED, 2 * hits / sizes.clip(min=1e-12)
    scores = {
        "scored_nodes": len(members),
        "micro_f1": float(2 * hits.sum() / sizes.sum()),
        "macro_f1": float(f1.mean()),
        "calibration_error": float(np.abs(np.bincount(bins, counts * (confidence - is_right))).sum() / counts.sum()),
        "classes": classes,
        "f1": f1.tolist(),
        "confusion": (members.T.astype(np.int64) @ predicted).tolist() if has_matrix else None,
    }
    if (rarer := _rarer_of_two(members, weights)) is not None:
        ranked = probabilities[:, rarer], members[:, rarer]
        scores |= {"auc": float(_placements(*ranked).mean()), "average_precision": _average_precision(*ranked, weights)}
    return scores


def evaluate_classes(
    held_out: str, probabilities: Mapping[str, Floats], members: NDArray[np.bool_], weights: Floats
) -> Evaluation:
    """`probabilities` has `score`, and each baseline's. Two classes are judged by AUC, and more by the likeliest."""
    shares = np.broadcast_to(weights @ members, members.shape)
    every = {**probabilities, "commonest_class": shares}
    hits = {name: members[np.arange(len(p)), p.argmax(axis=1)] * weights / weights.mean() for name, p in every.items()}
    if (rarer := _rarer_of_two(members, weights)) is None:
        return Evaluation.of(held_out, "accuracy", hits.pop("score"), hits)
    aucs = {name: _placements(p[:, rarer], members[:, rarer]) for name, p in every.items()}
    others = {
        "accuracy": {name: float(one.mean()) for name, one in hits.items()},
        "average_precision": {n: _average_precision(p[:, rarer], members[:, rarer], weights) for n, p in every.items()},
    }
    return replace(Evaluation.of(held_out, "auc", aucs.pop("score"), aucs, others), cases=len(members))


def number_scores(estimates: Floats, truth: Floats) -> dict[str, Any]:
    """`estimates` are `[n, 3]`: the value, and the interval's ends."""
    value, low, high = estimates.T
    return {
        "scored_nodes": len(truth),
        "mae": float(np.abs(value - truth).mean()),
        "rmse": float(np.sqrt(np.square(value - truth).mean())),
        "coverage": float(((low <= truth) & (truth <= high)).mean()),
    }


def evaluate_numbers(held_out: str, values: Mapping[str, Floats], truth: Floats) -> Evaluation:
    """By R², the share of the variance that is explained. One that does worse than the mean gets 0."""
    errors = {name: predicted - truth for name, predicted in {**values, "mean": truth.mean()}.items()}
    explained = {name: 1 - np.square(one) / max(truth.var(), 1e-300) for name, one in errors.items()}
    others = {
        "mae": {name: float(np.abs(one).mean()) for name, one in errors.items()},
        "rmse": {name: float(np.sqrt(np.square(one).mean())) for name, one in errors.items()},
    }
    found = Evaluation.of(held_out, "r2", explained.pop("score"), explained, others)
    return replace(found, score=max(0, found.score), baselines={n: max(0, one) for n, one in found.baselines.items()})


def _rarer_of_two(members: NDArray[np.bool_], weights: Floats) -> int | None:
    is_two = members.shape[1] == 2 and members.any(axis=0).all() and (members.sum(axis=1) == 1).all()
    return int((weights @ members).argmin()) if is_two else None


def _placements(scores: Floats, is_positive: NDArray[np.bool_]) -> Floats:
    """For each positive, the share of the negatives that it outscores. Their mean is the AUC."""
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    below, up_to = np.searchsorted(negatives, positives), np.searchsorted(negatives, positives, side="right")
    return (below + up_to) / (2 * len(negatives))


def _average_precision(scores: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> float:
    _, levels = np.unique(-scores, return_inverse=True)
    found, taken = np.bincount(levels, weights * is_positive), np.bincount(levels, weights)
    return float(found @ (found.cumsum() / taken.cumsum()) / found.sum())
