"""Gradient-boosted trees, from scikit-learn: a candidate, and on a node's own columns the baseline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from stencil_core.labels.examples import Examples, Inputs, Model
from stencil_core.labels.targets import Targets
from stencil_core.tuning import labels as tuned

_LEAST_PROBABILITY = 1e-4


def fit_trees(
    targets: Targets,
    training: Examples,
    validation: Examples,
    log_prior: NDArray[np.float32],
    columns: NDArray[np.intp],
    *,
    with_labels: bool,
) -> Model:
    """For exclusive classes or numbers. They stop when `validation` no longer improves."""

    def x_of(inputs: Inputs) -> NDArray[np.float32]:
        features = inputs.features[:, columns].float().numpy()
        return np.column_stack([features, inputs.labels.flatten(1).numpy()]) if with_labels else features

    def y_of(examples: Examples) -> NDArray[Any]:
        y = targets.y[examples.indices]
        return np.asarray(y.toarray()[:, 0] if targets.task == "regression" else y.indices)

    training = training.sample(targets, tuned.MOST_TREE_ROWS)
    if targets.task == "multiclass":
        seen_classes = np.unique(y_of(training))
        validation = validation.take(np.flatnonzero(np.isin(y_of(validation), seen_classes)))
        if len(seen_classes) < 2 or not len(validation.indices):
            return lambda inputs: np.zeros((len(inputs.vectors), targets.width), dtype=np.float32)

    are_weights_equal = np.ptp(training.weights) == 0  # scikit-learn is faster without any
    trees = _estimator(targets).fit(
        x_of(training.inputs),
        y_of(training),
        sample_weight=None if are_weights_equal else training.weights / training.weights.mean(),
        X_val=x_of(validation.inputs),
        y_val=y_of(validation),
        sample_weight_val=validation.weights,
    )

    def model(inputs: Inputs) -> NDArray[np.float32]:
        if targets.task == "regression":
            return np.asarray(trees.predict(x_of(inputs))[:, None], dtype=np.float32)
        probabilities = np.zeros((len(inputs.vectors), targets.width), dtype=np.float32)
        probabilities[:, trees.classes_] = trees.predict_proba(x_of(inputs))
        return np.asarray(np.log(probabilities + _LEAST_PROBABILITY) - log_prior)

    return model


def _estimator(targets: Targets) -> Any:
    estimator = HistGradientBoostingRegressor if targets.task == "regression" else HistGradientBoostingClassifier
    rounds = min(tuned.MOST_ROUNDS, tuned.MOST_TREES // targets.width)
    return estimator(
        learning_rate=max(0.08, min(0.3, 6 / rounds)),  # fewer rounds take longer steps
        max_iter=rounds,
        max_leaf_nodes=15,
        max_features=0.3,
        max_bins=63,
        l2_regularization=3,
        early_stopping=True,
        random_state=0,
    )
