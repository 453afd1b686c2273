"""Independent answers, in plain NumPy."""

import numpy as np
from scipy.special import expit, log_softmax, softmax


def probabilities(coef, intercept, X, offset=None):
    """Return P(y = 1) for one row of coefficients, else every class's probability."""
    scores = np.asarray(X, float) @ np.atleast_2d(np.asarray(coef, float)).T + np.asarray(intercept)
    if offset is not None:
        scores = scores + offset.reshape(scores.shape)
    return expit(scores[:, 0]) if scores.shape[1] == 1 else softmax(scores, axis=1)


def newton(X, y, n_classes=2, alpha=0.0, sample_weight=None, offset=None, fit_intercept=True):
    """Return the optimum's probabilities, by Newton's method with step halving."""
    X, weight = np.asarray(X, float), np.ones(len(y)) if sample_weight is None else sample_weight
    if X.shape[1] > len(X):  # A ridge optimum lies in the span of the rows.
        X = np.linalg.qr(X.T, mode="r").T
    design = np.c_[np.ones(len(X)), X - np.median(X, axis=0)] if fit_intercept else X
    ridge = alpha * np.r_[np.zeros(int(fit_intercept)), np.ones(X.shape[1])]
    # Orthonormal contrasts of the classes leave the penalty as it is.
    contrasts = np.eye(2)[1:] if n_classes == 2 else np.linalg.svd(np.ones((1, n_classes)))[2][1:]
    shift = 0 if offset is None else np.c_[0 * offset, offset] if n_classes == 2 else offset
    target = np.eye(n_classes)[y]

    def evaluate(theta):
        logs = log_softmax(design @ theta.T @ contrasts + shift, axis=1)
        return -weight @ (logs * target).sum(axis=1) + (ridge * theta**2).sum() / 2, np.exp(logs)

    theta = np.zeros((n_classes - 1, design.shape[1]))
    for _ in range(200):
        value, p = evaluate(theta)
        gradient = contrasts @ (weight[:, None] * (p - target)).T @ design + ridge * theta
        mean = p @ contrasts.T
        hessian = np.block(
            [
                [
                    (design.T * (weight * (p @ (first * second) - mean[:, k] * mean[:, j])))
                    @ design
                    for j, second in enumerate(contrasts)
                ]
                for k, first in enumerate(contrasts)
            ]
        ) + np.diag(np.tile(ridge, n_classes - 1))
        unit = np.diag(hessian) ** -0.5
        step = unit * np.linalg.solve(hessian * np.outer(unit, unit), unit * gradient.ravel())
        step = step.reshape(theta.shape)
        scores = np.abs(design @ theta.T)
        if np.max(np.abs(design @ step.T) / (1 + scores)) < 1e-9:
            return p[:, 1] if n_classes == 2 else p
        while evaluate(theta - step)[0] > value * (1 + 1e-12):
            step /= 2
        theta = theta - step
    raise AssertionError("the oracle did not converge")


def assert_optimal(fit, X, y, atol=1e-6, **settings):
    assert int(fit.status) == 0, fit.status
    found = probabilities(*fit.params, X, settings.get("offset"))
    np.testing.assert_allclose(found, newton(X, y, **settings), rtol=0, atol=atol)
