"""Calibrated class probabilities from a few labelled vectors, or many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import scipy  # which loads its `optimize` on first use
from numpy.typing import NDArray
from scipy.special import expit, softmax

from stencil_core.analysis.logistic import cross_entropy, fit_logistic, with_intercept
from stencil_core.errors import StencilError
from stencil_core.evaluation.folds import NO_FOLD, draw_folds
from stencil_core.graph.labels import Label, all_classes, are_lists, classes_in
from stencil_core.tuning import analysis as tuned

Floats: TypeAlias = NDArray[np.float32]

MOST_CLASSES = 1000

_UNSEEN = -1e4
"""The logit of a class that a model has no example of."""


def linear_folds(count: int) -> NDArray[np.intp]:
    """The folds of a linear model. Among few labels, each is a fold of its own."""
    return draw_folds(count, count if count <= tuned.FEW_EXAMPLES else tuned.FOLDS)


@dataclass(frozen=True)
class Classifier:
    """Class-balanced logistic regression, with temperature scaling (Guo et al., ICML 2017) and the classes' priors:

        p(· | x) = softmax((x W + b) / T + log π)

    `W` and `b` are fitted as if all classes were equally common, so the penalty on `W` does not erase a rare one, and
    the result does not depend on how the examples were sampled. By Bayes' rule, `log π` puts the true shares back.
    `T` minimises the cross-validated loss. Independent classes have `sigmoid((x W + b) / T)`, fitted at their true
    shares: balancing made them worse at a few hundred labels.

    It is cross-fitted: a labelled node is judged by the model that never saw its fold, and any other by that of all.
    """

    classes: list[str]
    are_independent: bool
    """Whether a node may have several classes."""
    weights: NDArray[np.float32]
    """`[folds + 1, d + 1, c]`, with `T` and `π` folded in. The last model has seen all; the last row is the bias."""

    @classmethod
    def fit(
        cls, vectors: Floats, folds: NDArray[np.intp], labels: Sequence[Label], sample_weights: NDArray[np.float64]
    ) -> Self:
        """`vectors` is `[n, d]`. `sample_weights` says how many labelled nodes each of them stands for."""
        classes = all_classes(labels)
        if not 2 <= len(classes) <= MOST_CLASSES:
            noun = "class" if len(classes) == 1 else "classes"
            raise StencilError(f"The labels have {len(classes):,} {noun}. Give from 2 to {MOST_CLASSES:,}.")
        are_independent = are_lists(labels)
        fits = _CrossFit(vectors, memberships(labels, classes), sample_weights, folds, are_independent=are_independent)
        weights = [fits.calibrated(fold) for fold in [*range(folds.max() + 1), NO_FOLD]]
        return cls(classes, are_independent, np.stack(weights))

    def probabilities(self, vectors: Floats, folds: NDArray[np.intp]) -> NDArray[np.float64]:
        """`[n, c]`. A vector that was no example has `NO_FOLD`."""
        logits = np.empty((len(vectors), len(self.classes)))
        for fold in np.unique(folds):
            is_in_fold = folds == fold
            logits[is_in_fold] = vectors[is_in_fold] @ self.weights[fold, :-1] + self.weights[fold, -1]
        return np.asarray(expit(logits) if self.are_independent else softmax(logits, axis=1))


def memberships(labels: Sequence[Label], classes: Sequence[str]) -> NDArray[np.bool_]:
    """`[n, c]`: whether each node has each class."""
    columns = {name: column for column, name in enumerate(classes)}
    members = np.zeros((len(labels), len(classes)), dtype=bool)
    for row, label in enumerate(labels):
        members[row, [columns[name] for name in classes_in(label)]] = True
    return members


class _CrossFit:
    """The regressions on all but some folds. Each is fitted once, since nested cross-validation asks for it twice."""

    def __init__(
        self,
        vectors: Floats,
        members: NDArray[np.bool_],
        sample_weights: NDArray[np.float64],
        folds: NDArray[np.intp],
        *,
        are_independent: bool,
    ) -> None:
        self._x = with_intercept(vectors)
        self._y = members
        self._sample_weights = sample_weights[:, None]
        self._folds = folds
        self._are_independent = are_independent
        self._fitted: dict[frozenset[int], Floats] = {}

    def calibrated(self, fold: int) -> Floats:
        """The `[d + 1, c]` weights, in which no label of `fold` has any part."""
        is_seen = self._folds != fold
        log_prior = self._log_prior(is_seen)
        inverse_temperature = self._inverse_temperature(self._calibration_logits(fold), log_prior, is_seen)
        weights = self._without(fold) * inverse_temperature
        weights[-1] += log_prior
        return weights

    def _calibration_logits(self, fold: int) -> Floats:
        """Each example's logits, by a model that has not seen `fold`, nor, unless examples are ample, the example."""
        count, width = self._x.shape
        smallest_class = self._y[self._folds != fold].sum(axis=0).min()
        if count >= tuned.AMPLE_EXAMPLES * width and smallest_class >= tuned.AMPLE_EXAMPLES:
            return self._x @ self._without(fold)
        logits = np.empty(self._y.shape, dtype=self._x.dtype)
        for inner_fold in range(tuned.FOLDS):
            is_hidden = self._folds % tuned.FOLDS == inner_fold
            logits[is_hidden] = self._x[is_hidden] @ self._without(fold, *self._folds[is_hidden].tolist())
        return logits

    def _without(self, *folds: int) -> Floats:
        left_out = frozenset(folds) - {NO_FOLD}
        if left_out not in self._fitted:
            self._fitted[left_out] = self._fit(~np.isin(self._folds, list(left_out)))
        return self._fitted[left_out]

    def _fit(self, is_seen: NDArray[np.bool_]) -> Floats:
        weights = np.zeros((self._x.shape[1], self._y.shape[1]), dtype=np.float32)
        has_examples = self._y[is_seen].any(axis=0)
        if not has_examples.any():
            return weights
        y = self._y[is_seen][:, has_examples].astype(np.float32)
        sample_weights = self._sample_weights[is_seen]

        # The weights get a mean of 1, and exclusive classes an equal share each.
        if self._are_independent:
            totals = sample_weights.sum()
        else:
            class_sizes = (sample_weights * y).sum(axis=0)
            totals = len(class_sizes) * (y @ class_sizes)[:, None]
        balanced = (len(y) * sample_weights / totals).astype(np.float32)

        weights[-1] = _UNSEEN
        weights[:, has_examples] = fit_logistic(self._x[is_seen], y, balanced, are_independent=self._are_independent)
        return weights

    def _log_prior(self, is_seen: NDArray[np.bool_]) -> NDArray[np.float64]:
        # Among few examples, leaving one out would tip the balance against its class.
        if self._are_independent or len(self._x) <= tuned.FEW_EXAMPLES:
            return np.zeros(self._y.shape[1])
        counts = np.where(self._y[is_seen], self._sample_weights[is_seen], 0).sum(axis=0) + 0.5
        return np.asarray(np.log(counts / counts.sum()))

    def _inverse_temperature(self, logits: Floats, log_prior: NDArray[np.float64], is_seen: NDArray[np.bool_]) -> float:
        """The factor on the logits that gives the least loss, over the examples whose loss it can change."""
        is_possible = logits > _UNSEEN / 2
        if self._are_independent:
            is_usable = is_seen & is_possible.any(axis=1)
        else:
            has_rivals = is_possible.sum(axis=1) > 1
            can_be_right = (is_possible & self._y).any(axis=1)
            is_usable = is_seen & has_rivals & can_be_right
        if not is_usable.any():
            return 1
        usable_logits = logits[is_usable].astype(np.float64)
        is_possible = is_possible[is_usable]
        sample_weights = self._sample_weights[is_usable]

        # Smoothed targets, as in Platt scaling, so that a few labels that happen to separate do not give certainty.
        smoothing = 2 / (sample_weights.sum() + 2)
        uniform = 0.5 if self._are_independent else 1 / is_possible.sum(axis=1, keepdims=True)
        smoothed = self._y[is_usable].astype(np.float64) * (1 - smoothing) + smoothing * uniform
        targets = np.where(is_possible, smoothed, 0)

        def loss(factor: float) -> float:
            scaled = factor * usable_logits + log_prior
            total, _ = cross_entropy(scaled, targets, sample_weights, are_independent=self._are_independent)
            return total

        best = scipy.optimize.minimize_scalar(loss, bounds=tuned.INVERSE_TEMPERATURES, options={"xatol": 0.02})
        return float(best.x)
