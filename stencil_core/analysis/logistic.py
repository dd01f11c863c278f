"""Logistic regression and its loss, for exclusive classes (softmax) or independent ones (a sigmoid each)."""

from typing import Any

import numpy as np
import scipy  # which loads its `optimize` on first use
from numpy.typing import NDArray
from scipy.special import expit, log_softmax


def with_intercept(x: NDArray[np.float32]) -> NDArray[np.float32]:
    """With a last column of ones."""
    return np.pad(x, [(0, 0), (0, 1)], constant_values=1)


# Not scikit-learn's, which fits independent classes one at a time: 1.7 s against 0.2 s for a set of 1,000 nodes with
# 20 tags. Importing it would also add 1 s and 50 MB to each upload of labels, and 60 MB to the API's image.
def fit_logistic(
    x: NDArray[np.float32], y: NDArray[np.float32], sample_weights: NDArray[np.float32], *, are_independent: bool
) -> NDArray[np.float64]:
    """The `W` of scikit-learn's default `LogisticRegression`, by L-BFGS:

        argmin_W  Σ_i s_i · cross_entropy(x_i W, y_i) + ½ ‖W without its last row‖²

    `x` is `[n, d + 1]` and ends in a column of ones, `y` is `[n, c]`, and `W` is `[d + 1, c]`. The `sample_weights`
    `s` are `[n, 1]`.
    """
    shape = x.shape[1], y.shape[1]
    penalty = np.ones((shape[0], 1))
    penalty[-1] = 0
    if shape[1] == 2 and not are_independent:
        penalty *= 2  # they have the columns w / 2 and -w / 2, where scikit-learn has the one column w

    y = np.asfortranarray(y)  # and the logits too, since NumPy is slow to reduce short rows

    def objective(flat: Any) -> tuple[float, Any]:
        w = flat.reshape(shape)
        logits = (w.astype(np.float32).T @ x.T).T
        loss, errors = cross_entropy(logits, y, sample_weights, are_independent=are_independent)
        loss += (penalty * w**2).sum() / 2
        gradient = x.T @ errors + penalty * w
        return loss / len(x), gradient.ravel() / len(x)

    start = np.zeros(shape).ravel()
    best = scipy.optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 100, "gtol": 1e-4}
    )
    return best.x.reshape(shape)


def cross_entropy(logits: Any, targets: Any, sample_weights: Any, *, are_independent: bool) -> tuple[float, Any]:
    """The weighted sum of the losses, and its gradient in the `[n, c]` logits."""
    if are_independent:
        losses = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - targets * logits
        probabilities = expit(logits)
        loss = (sample_weights * losses).sum(dtype=np.float64)
    else:
        log_probabilities = log_softmax(logits, axis=1)
        probabilities = np.exp(log_probabilities)
        loss = -(sample_weights * targets * log_probabilities).sum(dtype=np.float64)
    return float(loss), sample_weights * (probabilities - targets)
