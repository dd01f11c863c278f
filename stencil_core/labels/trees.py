"""Gradient-boosted trees: a candidate, and on a node's own columns the baseline."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from stencil_core.analysis.boosting import Trees, Validation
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

    trees = Trees.fit(
        x_of(training.inputs),
        y_of(training),
        training.weights / training.weights.mean(),
        _settings(targets),
        validation=Validation(x_of(validation.inputs), y_of(validation), validation.weights),
    )

    def model(inputs: Inputs) -> NDArray[np.float32]:
        predicted = trees.predict(x_of(inputs)).astype(np.float32)
        if targets.task == "regression":
            return predicted[:, None]
        probabilities = np.column_stack([1 - predicted, predicted]) if targets.width == 2 else predicted
        return np.asarray(np.log(probabilities + _LEAST_PROBABILITY) - log_prior)

    return model


def _settings(targets: Targets) -> dict[str, Any]:
    objective: dict[str, Any] = {"objective": "multiclass", "num_class": targets.width}
    if targets.task == "regression":
        objective = {"objective": "regression"}
    elif targets.width == 2:
        objective = {"objective": "binary"}
    trees_a_round = objective.get("num_class", 1)
    rounds = max(tuned.FEWEST_ROUNDS, tuned.MOST_TREES // trees_a_round)
    return {
        **tuned.TREES,
        **objective,
        "num_iterations": rounds,
        "learning_rate": min(tuned.LARGEST_TREE_RATE, tuned.TREE_RATE * trees_a_round),  # fewer rounds, longer steps
        "num_threads": torch.get_num_threads(),
    }
