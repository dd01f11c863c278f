"""What every candidate model is fitted on, and gives back."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from stencil_core.labels.targets import Indices, Targets


class Inputs(NamedTuple):
    vectors: NDArray[np.float32]
    features: Tensor
    """From `NodeInputs`."""
    labels: Tensor
    """From `LabelInputs`."""
    aggregates: NDArray[np.float32]
    """From `Aggregates`, or with no columns."""


class Examples(NamedTuple):
    inputs: Inputs
    indices: Indices
    """Of their labels."""
    weights: NDArray[np.float64]
    """Sampling weights: how many labelled nodes each stands for."""

    def take(self, chosen: NDArray[np.intp]) -> Self:
        vectors, features, labels, aggregates = self.inputs
        index = torch.tensor(chosen)  # `index_select` copies whole rows, several times as fast as indexing
        features, labels = features.index_select(0, index), labels.index_select(0, index)
        inputs = Inputs(vectors[chosen], features, labels, aggregates[chosen])
        return type(self)(inputs, self.indices[chosen], self.weights[chosen])

    def sample(self, targets: Targets, size: int) -> Self:
        """Up to `size` of them, weighted to stand for all. Their indices must rise."""
        if len(self.indices) <= size:
            return self
        indices, weights = targets.sample(self.indices, size)
        some = self.take(np.searchsorted(self.indices, indices))
        return some._replace(weights=weights * some.weights)


Model: TypeAlias = Callable[[Inputs], NDArray[np.float32]]
"""It gives `[rows, outputs]`: numbers, or logits. Those of exclusive classes are as if all were equally common."""
