"""The linear candidates, on the vectors alone."""

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.logistic import fit_logistic, with_intercept
from stencil_core.analysis.regression import fit_ridge
from stencil_core.labels.examples import Examples, Model
from stencil_core.labels.targets import Targets
from stencil_core.tuning.analysis import MOST_EXAMPLES

_UNSEEN = -10
"""The logit of a class that a model has no example of."""


def fit_linear(targets: Targets, examples: Examples, scale: float) -> Model:
    """`scale` multiplies the vectors, and so weakens the penalty. A ridge regression finds its own."""
    examples = examples.sample(targets, MOST_EXAMPLES)
    if targets.task == "regression":
        y = targets.dense(examples.indices)[:, 0]
        weights = fit_ridge(examples.inputs.vectors, y).weights[:, None].astype(np.float32)
    else:
        weights = _logistic_weights(targets, examples, scale)
    return lambda inputs: inputs.vectors @ weights[:-1] + weights[-1]


def _logistic_weights(targets: Targets, examples: Examples, scale: float) -> NDArray[np.float32]:
    """`[d + 1, classes]`. Exclusive classes are balanced."""
    x = with_intercept(scale * examples.inputs.vectors)
    y = targets.dense(examples.indices)
    sample_weights = examples.weights
    if targets.task == "multiclass":
        class_sizes = sample_weights @ y
        sample_weights = sample_weights / (y @ class_sizes)
    normalised = (sample_weights / sample_weights.mean()).astype(np.float32)[:, None]

    has_examples = y.any(axis=0)
    are_independent = targets.task == "multilabel"
    weights = np.zeros((x.shape[1], y.shape[1]))
    weights[-1] = _UNSEEN
    weights[:, has_examples] = fit_logistic(x, y[:, has_examples], normalised, are_independent=are_independent)
    weights[:-1] *= scale
    return weights.astype(np.float32)
