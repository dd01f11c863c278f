"""Calibrated class probabilities from a few labelled vectors, or many."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, softmax

from stencil_core.errors import StencilError
from stencil_core.graph.labels import Label, all_classes, are_lists, classes_in

Floats: TypeAlias = NDArray[np.float32]

NO_FOLD = -1
MOST_CLASSES = 1000

_FOLDS = 5
_FEW_EXAMPLES = 25
_ENOUGH_AN_INPUT = 30
_NEVER = -1e4


def draw_folds(count: int) -> NDArray[np.intp]:
    """No label has a say in them. Few examples get a fold each, or one fold could take a whole class."""
    return np.random.default_rng(0).permutation(count) % (count if count <= _FEW_EXAMPLES else _FOLDS)


@dataclass(frozen=True)
class Classifier:
    """Logistic regression, calibrated by cross-validation.

    A labelled node is judged by the model that never saw its fold, and any other by the model of all folds.
    """

    classes: list[str]
    are_independent: bool
    """Whether a node may have several classes."""
    weights: NDArray[np.float32]
    """`[folds + 1, dimensions + 1, classes]`: the last model has seen all, and the last row is the bias."""

    @classmethod
    def fit(cls, vectors: Floats, folds: NDArray[np.intp], labels: Sequence[Label]) -> Self:
        classes, are_independent = all_classes(labels), are_lists(labels)
        if not 2 <= len(classes) <= MOST_CLASSES:
            raise StencilError(f"The labels have {len(classes):,} classes. Give from 2 to {MOST_CLASSES:,}.")
        members, x = memberships(labels, classes), np.pad(vectors, [(0, 0), (0, 1)], constant_values=1)
        # A few labels say nothing of how common a class is, and leaving one out would tip the balance against it.
        is_balanced = len(x) <= _FEW_EXAMPLES and not are_independent

        @cache
        def without(left_out: frozenset[int]) -> Floats:
            seen = ~np.isin(folds, list(left_out))
            return _regress(x[seen], members[seen], are_independent, is_balanced)

        def calibrated(fold: int) -> Floats:
            logits = x @ (weights := without(frozenset({fold} - {NO_FOLD})))
            if len(x) < _ENOUGH_AN_INPUT * x.shape[1]:  # with more, it is hardly surer of its own examples
                for group in range(_FOLDS):
                    hidden = folds % _FOLDS == group
                    logits[hidden] = x[hidden] @ without(frozenset({fold, *folds[hidden].tolist()} - {NO_FOLD}))
            return weights * _sharpness(logits[folds != fold], members[folds != fold], are_independent)

        return cls(classes, are_independent, np.stack(list(map(calibrated, [*range(folds.max() + 1), NO_FOLD]))))

    def probabilities(self, vectors: NDArray[np.float32], folds: NDArray[np.intp]) -> NDArray[np.float64]:
        """`[vectors, classes]`. A vector that was no example has `NO_FOLD`."""
        logits = np.empty((len(vectors), len(self.classes)))
        for fold in np.unique(folds):
            logits[folds == fold] = vectors[folds == fold] @ self.weights[fold, :-1] + self.weights[fold, -1]
        return np.asarray(expit(logits) if self.are_independent else softmax(logits, axis=1))

    def guesses(self, probabilities: NDArray[np.float64]) -> NDArray[np.bool_]:
        """The likeliest class; and where a node may have several, every one that is likelier than not."""
        guessed = (probabilities >= 0.5) & self.are_independent
        guessed[np.arange(len(guessed)), probabilities.argmax(axis=1)] = True
        return guessed

    def certainty(self, probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
        """From 0 to 1: the lead of the likeliest class; or, among independent ones, that of the closest call."""
        if self.are_independent:
            return np.asarray(np.abs(2 * probabilities - 1).min(axis=1))
        second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
        return np.asarray(first - second)


def memberships(labels: Sequence[Label], classes: Sequence[str]) -> NDArray[np.bool_]:
    numbers = {name: number for number, name in enumerate(classes)}
    members = np.zeros((len(labels), len(classes)), dtype=bool)
    for row, label in enumerate(labels):
        members[row, [numbers[name] for name in classes_in(label)]] = True
    return members


def _regress(x: Floats, members: NDArray[np.bool_], are_independent: bool, is_balanced: bool) -> Floats:
    """The weights of scikit-learn's default logistic regression, which fits independent classes only one by one."""
    weights, is_known = np.zeros((x.shape[1], members.shape[1]), dtype=np.float32), members.any(axis=0)
    weights[-1] = _NEVER * is_known.any()
    targets = members[:, is_known].astype(np.float32)
    shares = targets @ (len(x) / targets.shape[1] / targets.sum(axis=0))[:, None] if is_balanced and len(x) else 1
    penalty = np.append(np.ones(x.shape[1] - 1), 0)[:, None] * (2 if is_known.sum() == 2 and not are_independent else 1)

    def loss_and_slope(flat: Any) -> tuple[float, Any]:
        tried = flat.reshape(len(weights), -1)
        loss, errors = _log_loss(x @ tried.astype(np.float32), targets, are_independent, shares)
        return (loss + (penalty * tried**2).sum() / 2) / len(x), ((x.T @ errors + penalty * tried) / len(x)).ravel()

    if is_known.any():
        start = np.zeros(len(weights) * is_known.sum())
        best = minimize(loss_and_slope, start, jac=True, method="L-BFGS-B", options={"maxiter": 100, "gtol": 1e-4})
        weights[:, is_known] = best.x.reshape(len(weights), -1)
    return weights


def _sharpness(logits: Floats, members: NDArray[np.bool_], are_independent: bool) -> float:
    """The factor that makes held-out logits honest. It changes no guess."""
    is_possible = logits > _NEVER / 2
    is_a_choice = (is_possible.sum(axis=1) > 1) & (is_possible & members).any(axis=1)
    usable = is_possible.any(axis=1) if are_independent else is_a_choice
    logits, members, is_possible = logits[usable].astype(np.float64), members[usable], is_possible[usable]
    if not len(logits):
        return 1
    # Platt's softened targets, so that a few labels that happen to separate do not give certainty.
    doubt, even = 2 / (len(logits) + 2), 0.5 if are_independent else 1 / is_possible.sum(axis=1, keepdims=True)
    targets = is_possible * (members * (1 - doubt) + doubt * even)
    best = minimize_scalar(
        lambda factor: _log_loss(factor * logits, targets, are_independent)[0],
        bounds=(0.1, 20),
        options={"xatol": 0.02},
    )
    return float(best.x)


def _log_loss(logits: Any, targets: Any, are_independent: bool, shares: Any = 1) -> tuple[float, Any]:
    """The summed loss, and its slope in each logit. `shares` weighs the rows of exclusive classes."""
    if are_independent:
        losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - targets * logits
        return float(losses.sum(dtype=np.float64)), expit(logits) - targets
    logs = log_softmax(logits, axis=1)
    return -float((shares * targets * logs).sum(dtype=np.float64)), shares * (np.exp(logs) - targets)
