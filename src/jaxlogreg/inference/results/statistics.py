"""How well a model fits, and whether it fits better than one nested in it."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.special import chdtrc, gammaln, xlogy

from jaxlogreg.fitting.baseline import against_first
from jaxlogreg.fitting.newton import Restricted, minimise
from jaxlogreg.fitting.solve import solve
from jaxlogreg.inference.basis import Basis
from jaxlogreg.inference.estimation import ConvergenceError, Estimate
from jaxlogreg.inference.likelihood import Likelihood
from jaxlogreg.inference.sample import Sample
from jaxlogreg.model.arrays import Array

_NESTING_ERROR = 1e-6


class FitStatistics(NamedTuple):
    """Measures of fit, as R's ``glm`` defines them. Firth's penalty is in the last only.

    Attributes:
        n_observations: The rows, each as often as its weight says. A row of counts is one.
        n_coefficients: Those that are estimable, with the intercepts.
        df_residual: The first less the second.
        log_likelihood: For counts, it includes the binomial coefficients.
        deviance: Twice the log-likelihood's distance from that of a model that fits every row.
        null_deviance: The same with only the intercept and the offset, where there are any.
        aic: Akaike's information criterion.
        bic: The Bayesian one, with ``n_observations``.
        mcfadden_r2: The share of the null model's loss that the columns remove.
        penalised_log_likelihood: What Firth's method maximises; None for other fits.
    """

    n_observations: float
    n_coefficients: int
    df_residual: float
    log_likelihood: float
    deviance: float
    null_deviance: float
    aic: float
    bic: float
    mcfadden_r2: float
    penalised_log_likelihood: float | None


class LikelihoodRatio(NamedTuple):
    """A test of a model against one nested in it: chi-squared, with ``df`` degrees of freedom."""

    statistic: float
    df: int
    p_value: float


def fit_statistics(estimate: Estimate) -> FitStatistics:
    """Measure the fit."""
    sample, loss, size = estimate.sample, float(estimate.loss), len(estimate.root)
    _, y, weight, _ = sample.data
    least_loss = orderings = 0.0
    if (trials := sample.trials) is not None:
        least_loss = -float(weight @ (xlogy(y, y) + xlogy(1 - y, 1 - y)))
        ways = gammaln(trials + 1) - gammaln(trials * y + 1) - gammaln(trials * (1 - y) + 1)
        orderings = float(sample.frequency @ ways)
    penalised = None
    if estimate.is_firth:
        # The determinant depends on the coordinates, and their map is triangular.
        stretch = estimate.basis.to_terms[estimate.basis.estimable].diagonal()
        penalised = float(orderings - estimate.optimum.value - np.log(abs(stretch)).sum())
    count, null = float(sample.frequency.sum()), _null_loss(sample)
    log_likelihood = orderings - loss
    return FitStatistics(
        n_observations=count,
        n_coefficients=size,
        df_residual=count - size,
        log_likelihood=log_likelihood,
        deviance=2 * max(loss - least_loss, 0.0),
        null_deviance=2 * max(null - least_loss, 0.0),
        aic=2 * size - 2 * log_likelihood,
        bic=float(np.log(count)) * size - 2 * log_likelihood,
        mcfadden_r2=1 - loss / null if null else np.nan,
        penalised_log_likelihood=penalised,
    )


def _null_loss(sample: Sample) -> float:
    X, y, weight, offset = sample.data
    n_classes, fit_intercept = sample.n_classes, sample.fit_intercept
    if not fit_intercept:
        empty = sample.data._replace(X=X[:, :0])
        nothing = Basis.choose(empty, np.zeros(0, bool), fit_intercept=True)
        return float(
            Likelihood.of(empty, n_classes, nothing).point_at(np.zeros(n_classes - 1)).value
        )
    totals = np.array([weight @ (1 - y), weight @ y]) if n_classes == 2 else np.bincount(y, weight)
    if offset is None or not totals.all():
        return -float(xlogy(totals, totals / totals.sum()).sum())
    fit = solve(X[:, :0], y, n_classes, sample_weight=weight, offset=offset)
    return float(fit.objective) if fit.converged else np.nan


def likelihood_ratio(first: Estimate, second: Estimate) -> LikelihoodRatio:
    """Test the larger model against the smaller. Firth's keeps the larger one's determinant."""
    small, large = sorted((first, second), key=lambda each: len(each.root))
    if small.is_firth != large.is_firth:
        raise ValueError("the two models must be fitted by the same method")
    _require_same_rows(small.sample, large.sample)
    df = len(large.root) - len(small.root)
    if not df:
        raise ValueError(
            "the two models have as many coefficients, so neither is nested in the other"
        )
    origin, directions = _embed(small, large)
    value = small.optimum.value
    if large.is_firth:
        least = minimise(Restricted(large.objective, origin, directions), small.optimum.theta)
        if not least.converged:
            raise ConvergenceError("the smaller model did not converge under the larger's penalty")
        value = least.value
    statistic = 2 * max(float(value - large.optimum.value), 0.0)
    return LikelihoodRatio(statistic, df, float(chdtrc(df, statistic)))


def _require_same_rows(first: Sample, second: Sample) -> None:
    (_, y, weight, _), (_, other_y, other_weight, _) = first.data, second.data
    if len(y) != len(other_y):
        raise ValueError(
            f"the two models must be fitted to the same rows, but have {len(y):,} and "
            f"{len(other_y):,}"
        )
    if not (np.array_equal(y, other_y) and np.array_equal(weight, other_weight)):
        raise ValueError(
            "the two models must be fitted to the same rows, but their outcomes, weights or "
            "trials differ"
        )


def _embed(small: Estimate, large: Estimate) -> tuple[Array, Array]:
    """Return the plane of the larger model's ``theta`` on which it is the smaller model."""
    X, _, weight, _ = large.sample.data
    n_logits, width = large.sample.n_classes - 1, small.basis.width
    shift = np.zeros((len(X), n_logits))
    for sign, model in ((1, small), (-1, large)):
        if (offset := model.sample.data.offset) is not None:
            shift += sign * against_first(offset, n_logits + 1)
    even = large.basis.orthogonal(X, np.ones(len(weight)))
    wanted = np.column_stack([small.basis.design(small.sample.data.X), shift])
    design = even.design(X)
    recipes = np.linalg.solve(design.T @ design, design.T @ wanted)
    errors = np.linalg.norm(wanted - design @ recipes, axis=0)
    if np.any(errors > _NESTING_ERROR * np.linalg.norm(wanted, axis=0)):
        raise ValueError(
            "the models are not nested: the larger one's columns cannot make the smaller one's "
            "columns and offset, row for row"
        )
    recipes = even.rotation @ recipes
    if large.basis.rotation is not None:
        recipes = np.linalg.solve(large.basis.rotation, recipes)
    return recipes[:, width:].T.ravel(), block_diag(*[recipes[:, :width]] * n_logits)
