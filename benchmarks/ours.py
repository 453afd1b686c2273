"""Our two entrants: with their defaults, or with ``tol`` to find the reference optimum."""

import warnings
from typing import NamedTuple

from judge import Coefficients, unpack_paths
from sklearn.exceptions import ConvergenceWarning
from workloads import FOLDS, Workload

import jaxlogreg as jlr


class Result(NamedTuple):
    """A fit. ``steps`` is summed over a path."""

    coefficients: Coefficients
    steps: int
    converged: bool


def solve(work: Workload, **settings: float) -> Result:
    """Fit through the function."""
    fit = jlr.solve(work.X, work.y, work.n_classes, work.alpha, work.l1_ratio, **settings)
    return Result(fit.params, fit.steps, fit.converged)


def estimator(work: Workload, **settings: float) -> Result:
    """Fit through the estimators."""
    with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as seen:
        if work.alphas is None:
            model = jlr.LogisticRegression(alpha=work.alpha, l1_ratio=work.l1_ratio, **settings)
            found = model.fit(work.given, work.y).coef_, model.intercept_
        else:
            model = jlr.LogisticRegressionCV(
                alphas=work.alphas, l1_ratios=[work.l1_ratio], cv=FOLDS, **settings
            )
            found = unpack_paths(model.fit(work.X, work.y).coefs_paths_)
    return Result(found, int(model.n_iter_.sum()), not seen)
