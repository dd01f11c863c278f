"""Stacking: the candidates' outputs, summed by the weights that do best on validation labels."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, softmax

from stencil_core.analysis.logistic import cross_entropy
from stencil_core.labels.targets import Indices, Targets
from stencil_core.tuning import labels as tuned


class ValidationOutputs(NamedTuple):
    """What the candidates say of labels that they were not trained on."""

    outputs: NDArray[np.float32]
    """`[candidates, rows, outputs]`. The first is the well-regularised linear model."""
    indices: Indices
    weights: NDArray[np.float64]

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        outputs, indices, weights = zip(*parts, strict=True)
        return cls(np.concatenate(outputs, axis=1), np.concatenate(indices), np.concatenate(weights))


class Blend(NamedTuple):
    """`Σ_m w_m o_m + log_prior`. The weights need not add up to 1, so for classes they are temperature scaling too."""

    targets: Targets
    weights: NDArray[np.float32]
    log_prior: NDArray[np.float32]

    @classmethod
    def fit(cls, targets: Targets, validation: ValidationOutputs, log_prior: NDArray[np.float32]) -> Self:
        """All weights but the linear model's are penalised, so that with few labels it prevails."""
        outputs = validation.outputs
        candidate_count = len(outputs)
        label_count = len(np.unique(validation.indices))  # one may have been validated on more than once
        sample_weights = (validation.weights * label_count / validation.weights.sum()).astype(np.float32)[:, None]
        y = _smoothed(targets, validation.indices, label_count)
        penalties = np.full(candidate_count, tuned.BLEND_PENALTY)
        penalties[0] = 0

        def objective(weights: Any) -> tuple[float, Any]:
            summed = np.tensordot(weights.astype(np.float32), outputs, 1) + log_prior
            loss, output_gradient = _loss(targets, summed, y, sample_weights)
            loss += penalties @ (weights + weights**2)
            gradient = outputs.reshape(candidate_count, -1) @ output_gradient.ravel() + penalties * (1 + 2 * weights)
            return loss / label_count, gradient / label_count

        start = np.full(candidate_count, 1 / candidate_count)
        bounds = [(0.0, tuned.LARGEST_WEIGHT)] * candidate_count
        bounds[0] = tuned.LEAST_LINEAR_WEIGHT, tuned.LARGEST_WEIGHT
        best = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 30})
        return cls(targets, best.x.astype(np.float32), log_prior)

    def __call__(self, outputs: NDArray[np.float32]) -> NDArray[np.float64]:
        """`[rows, outputs]`: probabilities, or numbers on the targets' scale."""
        targets = self.targets
        summed = (np.tensordot(self.weights, outputs, 1) + self.log_prior).astype(np.float64)
        if targets.task == "regression":
            return targets.scale.bounded(summed * targets.spread + targets.centre)
        return np.asarray(expit(summed) if targets.task == "multilabel" else softmax(summed, axis=1))


def _smoothed(targets: Targets, indices: Indices, label_count: int) -> NDArray[np.float32]:
    """Classes are smoothed as in Platt scaling, so that a few labels that happen to separate do not give certainty."""
    y = targets.dense(indices)
    if targets.task == "regression":
        return y
    uniform = 0.5 if targets.task == "multilabel" else 1 / targets.width
    smoothing = 2 / (label_count + 2)
    return y + smoothing * (uniform - y)


def _loss(targets: Targets, outputs: Any, y: Any, sample_weights: Any) -> tuple[float, Any]:
    """The weighted sum of the losses, and its gradient in the outputs."""
    if targets.task == "regression":
        errors = outputs - y
        return float((sample_weights * errors**2).sum()), 2 * sample_weights * errors
    return cross_entropy(outputs, y, sample_weights, are_independent=targets.task == "multilabel")
