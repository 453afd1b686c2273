"""The nonparametric bootstrap. A resample is a set of weights, so the rows are never copied."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np

from jaxlogreg.fitting.baseline import against_first, with_baseline
from jaxlogreg.fitting.firth import Firth
from jaxlogreg.fitting.newton import minimise
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.status import Status
from jaxlogreg.inference.estimation import Estimate
from jaxlogreg.inference.existence.aliasing import find_aliased, is_clearly_full_rank
from jaxlogreg.inference.results.normal import critical_value, length
from jaxlogreg.inference.sample import Sample
from jaxlogreg.model.arrays import Array, to_numpy
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params

MOST_RESAMPLES = 1_000_000
_BATCH_CELLS = 1 << 23


class Bootstrap(NamedTuple):
    """The estimates of resamples. Summaries leave out those that failed.

    Attributes:
        coef: A first axis of resamples, and then as in the table; NaN where a resample failed.
        status: For each resample "converged", or why it has no estimate, such as "separated".
        unit: What was resampled: "rows", "trials" or "clusters".
    """

    coef: Array
    status: Array
    unit: str

    @property
    def converged(self) -> Array:
        """Whether each resample has an estimate."""
        return self.status == str(Status.CONVERGED)

    @property
    def failures(self) -> dict[str, int]:
        """The number of resamples that failed, for each cause."""
        return dict(Counter(self.status[~self.converged].tolist()))

    @property
    def std_err(self) -> Array:
        """The standard deviation of each coefficient."""
        coef = self._valid()
        return length(np.moveaxis(coef - coef.mean(axis=0), 0, -1)) / np.sqrt(len(coef) - 1)

    def conf_int(self, *, level: float = 0.95) -> Array:
        """Return percentile intervals, with a last axis of lower and upper limits."""
        critical_value(level)
        limits = np.quantile(self._valid(), [(1 - level) / 2, (1 + level) / 2], axis=0)
        return np.moveaxis(limits, 0, -1)

    def _valid(self) -> Array:
        if self.converged.sum() < 2:
            raise ValueError(f"fewer than two resamples have an estimate: {self.failures}")
        return self.coef[self.converged]


def bootstrap(estimate: Estimate, n_resamples: int, seed: int, whole_rows: bool) -> Bootstrap:
    """Refit resamples. Counts are resampled trial by trial, unless ``whole_rows``."""
    sample, rng = estimate.sample, np.random.default_rng(seed)
    data = sample.data._replace(X=estimate.basis.design(sample.data.X))
    unit, draw = _resampler(sample, whole_rows, rng)
    fit_batch = _fit_firth if estimate.is_firth else _fit_mle
    size = max(_BATCH_CELLS // len(data.y), 1)
    thetas, statuses = [], []
    for first in range(0, n_resamples, size):
        draws = [draw() for _ in range(min(size, n_resamples - first))]
        y, weight = (np.array(each, np.float64) for each in zip(*draws, strict=True))
        theta, status = fit_batch(data, y, weight, estimate.optimum.theta)
        thetas.append(theta)
        statuses += [
            str(Status.DEPENDENT if _loses_rank(estimate, data.X, each) else Status(code))
            for each, code in zip(weight, status, strict=True)
        ]
    status = np.array(statuses)
    coef = np.moveaxis(estimate.per_term(estimate.in_terms(np.concatenate(thetas).T)), -1, 0)
    coef[status != str(Status.CONVERGED)] = np.nan
    return Bootstrap(coef, status, unit)


def _resampler(
    sample: Sample, whole_rows: bool, rng: np.random.Generator
) -> tuple[str, Callable[[], tuple[Array, Array]]]:
    """Return the unit's name, and a function that draws the labels and weights of a resample."""
    (_, y, weight, _), clusters, frequency = sample.data, sample.clusters, sample.frequency

    def counts(sizes: Array) -> Array:
        total = sizes.sum()
        if not 2 <= round(total) < 2**62:
            raise ValueError(
                f"the weights add up to {total:g}, but a bootstrap reads them as numbers of rows"
            )
        return rng.multinomial(round(total), sizes / total) * (total / round(total))

    def draw_trials() -> tuple[Array, Array]:
        successes, failures = counts(np.r_[weight * y, weight * (1 - y)]).reshape(2, -1)
        trials = successes + failures
        return successes / np.where(trials > 0, trials, 1), trials

    if clusters is not None:
        return "clusters", lambda: (y, weight * counts(np.ones(clusters.max() + 1))[clusters])
    if sample.trials is not None and not whole_rows:
        return "trials", draw_trials
    return "rows", lambda: (y, weight / frequency * counts(frequency))


def _loses_rank(estimate: Estimate, design: Array, weight: Array) -> bool:
    """Tell whether a resample makes another column dependent, as by missing a rare level."""
    drawn = design[weight > 0]
    if is_clearly_full_rank(drawn.T @ drawn) and estimate.basis.rotation is None:
        return False
    aliased = find_aliased(estimate.sample.data.X, weight, estimate.sample.fit_intercept)
    return bool(np.any(aliased & estimate.basis.estimable[1:]))


def _fit_mle(data: Data, y: Array, weight: Array, theta: Array) -> tuple[Array, Array]:
    later = theta.reshape(-1, data.X.shape[1])
    n_classes = len(later) + 1
    coef = theta if n_classes == 2 else with_baseline(later.T).T
    init = Params(coef, np.zeros(coef.shape[:-1]))

    def fit(y: Array, weight: Array) -> tuple[Array, Array]:
        fit = solve(data.X, y, n_classes, 0.0, 0.0, weight, data.offset, False, init)
        return fit.params.coef, fit.status

    coefs, status = to_numpy(jax.vmap(fit)(y, weight))
    later = against_first(coefs.swapaxes(1, -1), n_classes).swapaxes(1, -1)
    return later.reshape(len(y), -1), status


def _fit_firth(data: Data, y: Array, weight: Array, theta: Array) -> tuple[Array, Array]:
    fits = [
        minimise(Firth(data._replace(y=labels, weight=counts)), theta)
        for labels, counts in zip(y, weight, strict=True)
    ]
    status = [Status.CONVERGED if each.converged else Status.STALLED for each in fits]
    return np.array([each.theta for each in fits]), np.array(status)
