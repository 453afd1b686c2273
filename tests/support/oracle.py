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


def assert_lasso_optimal(
    fit, X, y, alpha, l1_ratio, n_classes=2, sample_weight=None, offset=None, fit_intercept=True
):
    """Polish a fit by Newton's method on its own signs, and check that this proves it optimal."""
    assert int(fit.status) == 0, fit.status
    X, weight = np.asarray(X, float), np.ones(len(y)) if sample_weight is None else sample_weight
    coef = np.atleast_2d(np.asarray(fit.params.coef, float))
    centre = np.median(X[weight > 0], axis=0) * fit_intercept
    design = np.c_[np.full(len(X), float(fit_intercept)), X - centre]
    theta = np.c_[np.asarray(fit.params.intercept) + coef @ centre, coef]
    penalised = np.arange(design.shape[1]) > 0
    l1, l2 = alpha * l1_ratio * penalised, alpha * (1 - l1_ratio) * penalised
    signs, free = np.sign(theta), (theta != 0) | (~penalised & fit_intercept)
    logit, column = np.nonzero(free)
    target = np.eye(n_classes)[y][:, -len(theta) :]
    found = probabilities(*fit.params, X, offset)
    for _ in range(4):
        p = probabilities(theta, 0, design, offset).reshape(len(X), -1)
        gradient = (weight[:, None] * (p - target)).T @ design + l2 * theta
        spread = design[:, column] * p[:, logit]
        same = (logit[:, None] == logit) * ((spread.T * weight) @ design[:, column])
        hessian = same - (spread.T * weight) @ spread + np.diag(l2[column])
        unit = (np.diag(same) + l2[column] + 1e-300) ** -0.5
        scaled = hessian * np.outer(unit, unit) + 1e-12 * np.eye(len(unit))
        theta[free] -= unit * np.linalg.solve(scaled, unit * (gradient + l1 * signs)[free])
    counted = weight > 0
    np.testing.assert_allclose(found[counted], p.reshape(found.shape)[counted], rtol=0, atol=1e-6)
    slack = 1e-9 * (weight @ np.abs(design) + l1)
    assert np.all(np.abs(gradient + l1 * signs) <= np.where(free, 0, l1) + slack)
    assert np.all((theta * signs * (weight @ np.abs(design)))[:, 1:] > -1e-6)
