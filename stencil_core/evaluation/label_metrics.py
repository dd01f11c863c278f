"""Metrics of held-out predictions of classes and numbers, and their evaluation beside baselines.

`members` is `[n, c]`, and says whether each node has each class. `weights` are sampling weights: how many labelled
nodes each of the `n` stands for.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.evaluation.comparison import Evaluation

Floats: TypeAlias = NDArray[np.floating[Any]]
Mask: TypeAlias = NDArray[np.bool_]

_MOST_CONFUSED = 100
_CALIBRATION_BINS = 10


def predicted_classes(probabilities: Floats, *, are_independent: bool) -> Mask:
    """`[n, c]`: the likeliest class; and where a node may have several, every one that is likelier than not."""
    predicted = probabilities >= 0.5 if are_independent else np.zeros(probabilities.shape, dtype=bool)
    predicted[np.arange(len(predicted)), probabilities.argmax(axis=1)] = True
    return predicted


def class_scores(
    classes: list[str], probabilities: Floats, members: Mask, weights: Floats, *, are_independent: bool
) -> dict[str, Any]:
    """F1 and the calibration error, which are weighted, and the confusion matrix, which counts the `n` themselves.

    Two classes also get the AUC, and the average precision of the rarer.
    """
    predicted = predicted_classes(probabilities, are_independent=are_independent)
    true_positives = weights @ (predicted & members)
    predicted_and_true = weights @ predicted + weights @ members
    f1 = 2 * true_positives / predicted_and_true.clip(min=1e-12)

    confusion = None
    if not are_independent and len(classes) <= _MOST_CONFUSED:
        confusion = (members.T.astype(np.int64) @ predicted).tolist()

    scores = {
        "scored_nodes": len(members),
        "micro_f1": float(2 * true_positives.sum() / predicted_and_true.sum()),
        "macro_f1": float(f1.mean()),
        "calibration_error": _calibration_error(probabilities, predicted, members, weights),
        "classes": classes,
        "f1": f1.tolist(),
        "confusion": confusion,
    }
    rarer = _rarer_of_two(members, weights)
    if rarer is not None:
        scores["auc"] = float(_placements(probabilities[:, rarer], members[:, rarer]).mean())
        scores["average_precision"] = _average_precision(probabilities[:, rarer], members[:, rarer], weights)
    return scores


def evaluate_classes(held_out: str, probabilities: Mapping[str, Floats], members: Mask, weights: Floats) -> Evaluation:
    """`probabilities` has `score`, and each baseline's. Two classes are judged by AUC, and more by the likeliest."""
    class_sizes = np.broadcast_to(weights @ members, members.shape)
    tables = {**probabilities, "commonest_class": class_sizes}
    hits = {name: _weighted_hits(table, members, weights) for name, table in tables.items()}
    rarer = _rarer_of_two(members, weights)
    if rarer is None:
        has_several = (members.sum(axis=1) > 1).any()
        return _evaluation(held_out, "precision@1" if has_several else "accuracy", hits)

    is_positive = members[:, rarer]
    aucs = {name: _auc_cases(table[:, rarer], is_positive) for name, table in tables.items()}
    precisions = {name: _average_precision(table[:, rarer], is_positive, weights) for name, table in tables.items()}
    other_metrics = {"accuracy": _means(hits), "average_precision": precisions}
    evaluation = _evaluation(held_out, "auc", aucs)
    not_ahead_of = evaluation.not_ahead_of
    if "commonest_class" not in not_ahead_of and not _is_above_chance(aucs["score"]):
        not_ahead_of = [*not_ahead_of, "commonest_class"]
    return replace(evaluation, not_ahead_of=not_ahead_of, cases=len(members), other_metrics=other_metrics)


def number_scores(estimates: Floats, truth: Floats) -> dict[str, Any]:
    """`estimates` are `[n, 3]`: the value, and the interval's ends."""
    value, low, high = estimates.T
    return {
        "scored_nodes": len(truth),
        "mae": _mae(value, truth),
        "rmse": _rmse(value, truth),
        "coverage": float(((low <= truth) & (truth <= high)).mean()),
    }


def evaluate_numbers(
    held_out: str, values: Mapping[str, Floats], truth: Floats, log_shift: float | None = None
) -> Evaluation:
    """By R², the share of the variance that is explained. It is negative for a model that does worse than the mean.

    `values` has `score`, and each baseline's. Amounts that are fitted as `log(y + log_shift)` also get `log_r2`.
    """
    evaluation = _evaluation(held_out, "r2", _r2_cases(values, truth))
    evaluation = replace(evaluation, baselines=evaluation.baselines | {"mean": 0.0})  # or rounding gives "-0.0%"
    with_mean = {**values, "mean": np.full(len(truth), truth.mean())}
    other_metrics = {
        "mae": {name: _mae(predicted, truth) for name, predicted in with_mean.items()},
        "rmse": {name: _rmse(predicted, truth) for name, predicted in with_mean.items()},
    }
    if log_shift is None:
        return replace(evaluation, other_metrics=other_metrics)

    # A model that was not fitted on logarithms may give a value that has none.
    logs = {name: np.log(predicted.clip(min=truth.min()) + log_shift) for name, predicted in values.items()}
    log_cases = _r2_cases(logs, np.log(truth + log_shift))
    other_metrics["log_r2"] = _means(log_cases)
    # A few large amounts hold nearly all the variance, so that even a perfect model's lead in R² could be luck.
    close_in_logs = _evaluation(held_out, "log_r2", log_cases).not_ahead_of
    not_ahead_of = [
        name
        for name in evaluation.not_ahead_of
        if name in close_in_logs or evaluation.score <= evaluation.baselines[name]
    ]
    return replace(evaluation, not_ahead_of=not_ahead_of, other_metrics=other_metrics)


def _evaluation(held_out: str, metric: str, cases: Mapping[str, Floats]) -> Evaluation:
    baselines = {name: values for name, values in cases.items() if name != "score"}
    return Evaluation.of(held_out, metric, cases["score"], baselines)


def _means(cases: Mapping[str, Floats]) -> dict[str, float]:
    return {name: float(values.mean()) for name, values in cases.items()}


def _weighted_hits(probabilities: Floats, members: Mask, weights: Floats) -> Floats:
    """Their mean is the share of the labelled nodes that have their likeliest class."""
    is_right = members[np.arange(len(members)), probabilities.argmax(axis=1)]
    return np.where(is_right, weights / weights.mean(), 0.0)


def _calibration_error(probabilities: Floats, predicted: Mask, members: Mask, weights: Floats) -> float:
    """The expected calibration error of the predicted classes: `Σ_bins |Σ_i (confidence_i − outcome_i)| / n`."""
    nodes, classes = predicted.nonzero()
    confidences = probabilities[nodes, classes]
    outcomes = members[nodes, classes].astype(np.float64)
    bins = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    gaps = np.bincount(bins, weights[nodes] * (confidences - outcomes))
    return float(np.abs(gaps).sum() / weights[nodes].sum())


def _rarer_of_two(members: Mask, weights: Floats) -> int | None:
    """None unless there are two exclusive classes, and both occur."""
    if members.shape[1] != 2 or not members.any(axis=0).all() or (members.sum(axis=1) != 1).any():
        return None
    return int((weights @ members).argmin())


def _placements(scores: Floats, is_positive: Mask) -> Floats:
    """For each positive, the share of the negatives that it outscores. Their mean is the AUC."""
    positives = scores[is_positive]
    negatives = np.sort(scores[~is_positive])
    below = np.searchsorted(negatives, positives, side="left")
    below_or_tied = np.searchsorted(negatives, positives, side="right")
    return (below + below_or_tied) / (2 * len(negatives))


def _auc_cases(scores: Floats, is_positive: Mask) -> Floats:
    """A case for each positive. Their mean is the AUC, and its standard error is DeLong's (Biometrics, 1988).

    The negatives are a sample too. So each positive takes a share of them, and adds how far those lie from the mean.
    """
    of_positives = _placements(scores, is_positive)
    of_negatives = _placements(-scores, ~is_positive)
    partners = np.arange(len(of_negatives)) % len(of_positives)
    deviations = np.bincount(partners, of_negatives - of_negatives.mean(), minlength=len(of_positives))
    return of_positives + deviations * len(of_positives) / len(of_negatives)


def _is_above_chance(auc_cases: Floats) -> bool:
    """In cross-validation, two labels that happen to agree each help to predict the other.

    So luck counts twice, and on random labels the AUC has twice the variance that its cases show.
    """
    auc = auc_cases.mean()
    widened = auc + 2**0.5 * (auc_cases - auc)
    chance = np.full(len(widened), 0.5)
    return not _evaluation("", "auc", {"score": widened, "chance": chance}).not_ahead_of


def _average_precision(scores: Floats, is_positive: Mask, weights: Floats) -> float:
    _, thresholds = np.unique(-scores, return_inverse=True)
    positives = np.bincount(thresholds, np.where(is_positive, weights, 0))
    everyone = np.bincount(thresholds, weights)
    precisions = positives.cumsum() / everyone.cumsum()
    return float(positives @ precisions / positives.sum())


def _r2_cases(values: Mapping[str, Floats], truth: Floats) -> dict[str, Floats]:
    """For each model, and for the mean: a case for each node. Their mean is R²."""
    variance = max(truth.var(), 1e-300)
    with_mean = {**values, "mean": truth.mean()}
    return {name: 1 - np.square(predicted - truth) / variance for name, predicted in with_mean.items()}


def _mae(predicted: Floats, truth: Floats) -> float:
    return float(np.abs(predicted - truth).mean())


def _rmse(predicted: Floats, truth: Floats) -> float:
    return float(np.sqrt(np.square(predicted - truth).mean()))
