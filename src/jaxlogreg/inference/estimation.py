"""From a sample to its estimate and the information there, or to the reason why there is none."""

from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.baseline import against_first
from jaxlogreg.fitting.firth import Firth, best_along_ray
from jaxlogreg.fitting.newton import Minimum, Objective, inverse_root, minimise
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.fits import Fit
from jaxlogreg.fitting.solver.frame import pack, to_theta
from jaxlogreg.fitting.status import Status
from jaxlogreg.inference.basis import Basis
from jaxlogreg.inference.existence.aliasing import find_aliased
from jaxlogreg.inference.existence.separation import FLAT_OPTIMUM, SeparationError, explain
from jaxlogreg.inference.likelihood import Likelihood, scores_of, slopes_and_curvatures
from jaxlogreg.inference.sample import Sample
from jaxlogreg.inputs.advice import ADVICE
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data, require_finite
from jaxlogreg.model.row_calls import map_rows

_MOST_INFLATION = 1e5  # A variance loses about this factor to rounding, unless columns are rotated.


class ConvergenceError(ValueError):
    """The fit did not reach its optimum, so it has no standard errors."""


class Estimate(NamedTuple):
    """An optimum, in the coordinates of ``basis``.

    Attributes:
        sample: The rows.
        basis: The coordinates.
        objective: What was minimised.
        optimum: Where.
        root: Times its transpose, the inverse of the information.
        loss: The loss there, without Firth's penalty.
    """

    sample: Sample
    basis: Basis
    objective: Objective
    optimum: Minimum
    root: Array
    loss: float

    @property
    def is_firth(self) -> bool:
        """Whether the objective is Firth's."""
        return isinstance(self.objective, Firth)

    def in_terms(self, array: Array) -> Array:
        """Turn a first axis like ``theta`` into axes of later classes and of all 1 + features."""
        per_class = array.reshape(self.sample.n_classes - 1, self.basis.width, -1)
        terms = self.basis.to_terms @ per_class
        return terms.reshape(*terms.shape[:2], *array.shape[1:])

    def per_term(self, values: Array) -> Array:
        """Lay out the axes of `in_terms` as users see them, with NaN for what is not estimable."""
        values = np.array(values, np.float64)
        values[:, ~self.basis.estimable] = np.nan
        values = values[:, int(not self.sample.fit_intercept) :]
        return values[0] if len(values) == 1 else values


def _basis(sample: Sample) -> Basis:
    data = sample.data
    aliased = find_aliased(data.X, None, sample.fit_intercept)
    if aliased.all() and not sample.fit_intercept:
        raise ValueError(
            "every column of X is 0 and there is no intercept, so nothing can be fitted"
        )
    return Basis.choose(data, aliased, sample.fit_intercept)


def estimate_firth(sample: Sample) -> Estimate:
    """Minimise Firth's objective."""
    data = sample.data
    require_finite(data.X)
    basis = _basis(sample).orthogonal(data.X, data.weight)
    data = data._replace(X=basis.design(data.X))
    offset = 0 if data.offset is None else data.offset
    objective = Firth(data)
    optimum = _polished(objective, -(data.weight * offset) @ data.X / data.weight.sum())
    optimum = best_along_ray(objective, optimum)
    root = inverse_root(objective.information(optimum.theta))
    return Estimate(sample, basis, objective, optimum, root, objective.loss(optimum.theta))


def estimate_mle(sample: Sample) -> Estimate:
    """Minimise the loss."""
    data, n_classes, basis = sample.data, sample.n_classes, _basis(sample)
    fit = _solve_estimable(sample, basis.estimable[1:])
    if fit.status == Status.ONE_CLASS:
        raise ValueError("the trials are all successes or all failures; a fit needs both")
    if separation := explain(data, n_classes, fit, sample.fit_intercept):
        raise SeparationError(separation, sample.columns)

    if fit.converged:
        theta = _flat(to_theta(basis.frame, fit.params)[..., basis.estimable], n_classes)
        objective = Likelihood.of(data, n_classes, basis)
        information = objective.information(theta)
        inflation = (inverse_root(information) ** 2).sum(axis=1) * information.diagonal()
        if np.all((inflation > 0.5) & (inflation < _MOST_INFLATION)):
            return _conclude(sample, basis, objective, _polished(objective, theta, information))
        basis = basis.orthogonal(data.X, _row_information(data, basis, theta))
    else:
        basis = basis.orthogonal(data.X, data.weight)

    # Nearly dependent columns can hide a direction from the solver, or stall it.
    fit = _solve(data._replace(X=basis.design(data.X)), n_classes, fit_intercept=False)
    if not fit.converged:
        raise _no_table(FLAT_OPTIMUM if fit.status == Status.SEPARATED else ADVICE[fit.status])
    objective = Likelihood.of(data, n_classes, basis)
    optimum = _polished(objective, _flat(pack(fit.params)[..., 1:], n_classes))
    return _conclude(sample, basis, objective, optimum)


def _solve(data: Data, n_classes: int, fit_intercept: bool) -> Fit:
    X, y, weight, offset = data
    return solve(
        X, y, n_classes, sample_weight=weight, offset=offset, fit_intercept=fit_intercept, tol=1e-6
    )


def _solve_estimable(sample: Sample, kept: Array) -> Fit:
    """Fit some columns, and give the rest a coefficient of 0."""
    data = sample.data
    if kept.all():
        return _solve(data, sample.n_classes, sample.fit_intercept)
    require_finite(data.X)
    fit = _solve(data._replace(X=data.X[:, kept]), sample.n_classes, sample.fit_intercept)
    coef = np.zeros((*fit.params.intercept.shape, len(kept)))
    coef[..., kept] = fit.params.coef
    return fit._replace(params=fit.params._replace(coef=coef))


def _flat(per_logit: Array, n_classes: int) -> Array:
    return against_first(per_logit.T, n_classes).T.ravel()


def _row_information(data: Data, basis: Basis, theta: Array) -> Array:
    """Return how much each row weighs in the information; never exactly nothing."""
    curvatures = []
    for rows, design in basis.chunks(data.X):
        scores = scores_of(design, theta, data.offset, rows)
        curvatures.append(map_rows(slopes_and_curvatures, scores, data.y[rows])[1])
    return data.weight * np.maximum(np.concatenate(curvatures), 1e-100)


def _polished(objective: Objective, start: Array, curvature: Array | None = None) -> Minimum:
    optimum = minimise(objective, start, curvature)
    if not optimum.converged:
        raise _no_table(ADVICE[Status.STALLED])
    return optimum


def _conclude(sample: Sample, basis: Basis, objective: Objective, optimum: Minimum) -> Estimate:
    root = inverse_root(optimum.curvature)
    return Estimate(sample, basis, objective, optimum, root, optimum.value)


def _no_table(reason: str) -> ConvergenceError:
    return ConvergenceError(f"the fit did not converge, so it has no standard errors: {reason}")
