"""The fitted ranker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from stencil_core.links.candidates import Candidates
from stencil_core.links.collaborative import POPULARITY
from stencil_core.links.signals import Values
from stencil_core.tuning import links as tuned


@dataclass(frozen=True)
class Ranker:
    """`s(x) = x · w + MLP(x)`, from `[..., inputs]` to `[...]`. The MLP has ReLUs, and may have no layers."""

    linear: Values
    weights: list[Values]
    biases: list[Values]

    @classmethod
    def prior(cls, candidates: Candidates) -> Self:
        """An even blend of the signals, which training starts from."""
        share = tuned.PRIOR_WEIGHT / np.count_nonzero(candidates.is_relative)
        linear = np.where(candidates.is_relative, share, 0.0)
        names = [signal.name for signal in candidates.owners]
        linear[names.index(POPULARITY)] = tuned.PRIOR_POPULARITY
        return cls(linear.astype(np.float32), [], [])

    @classmethod
    def mean(cls, members: Sequence[Self]) -> Self:
        """One ranker that gives the mean of their scores, with their MLPs side by side."""
        linear = np.mean([member.linear for member in members], axis=0)
        with_layers = [member for member in members if member.weights]
        if not with_layers:
            return cls(linear, [], [])
        first, *middle, last = zip(*(member.weights for member in with_layers), strict=True)
        *hidden_biases, last_biases = zip(*(member.biases for member in with_layers), strict=True)
        weights = [np.hstack(first), *(block_diag(*layer) for layer in middle), np.vstack(last) / len(members)]
        biases = [*map(np.concatenate, hidden_biases), np.sum(last_biases, axis=0) / len(members)]
        return cls(linear, weights, biases)

    def __call__(self, inputs: Values) -> Values:
        # A product for each source stays in the cache, and is too small for BLAS to start threads of its own.
        scores: Values = inputs @ self.linear
        if self.weights:
            hidden = inputs @ self.weights[0]
            hidden += self.biases[0]
            for weight, bias in zip(self.weights[1:], self.biases[1:], strict=True):
                hidden = np.maximum(hidden, 0, out=hidden) @ weight
                hidden += bias
            scores += hidden[..., 0]
        return scores
