"""A whole fit: choose coordinates, find a start, and run the stages of the plan."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxlogreg.fitting.solver.control import branch, namespace, when
from jaxlogreg.fitting.solver.descent import Descent, Outcome
from jaxlogreg.fitting.solver.frame import N_TYPICAL_ROWS, choose_frame, pack
from jaxlogreg.fitting.solver.plan import Plan, Stage
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.fitting.solver.progress import HAND_OVER, Goal
from jaxlogreg.fitting.solver.sampling import balanced_sample, draw_rows
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.passes.rows import Rows

NEVER = -1e30
"""The intercept of a class without weight: finite, but its probability is exactly 0."""

# In the tail a step adds about 1 to a logit: a larger move than this, until exp underflows.
_CALM_MOVES = (5e-4, 1e-2)
_WARM_UP_STEPS = 30
_WARM_UP_RIDGE = 0.02


class Fit(NamedTuple):
    """The result of `solve`, as a pytree.

    Attributes:
        params: The optimum if the fit converged, else the best point reached.
        status: How the fit ended: a `Status`, or its number in traced code.
        objective: The value of `loss` at ``params``.
        gap: An estimate of how far ``objective`` is above the least possible.
        steps: The points tried. Each is one pass over all rows.
    """

    params: Params
    status: Array
    objective: Array
    gap: Array
    steps: Array

    @property
    def converged(self) -> Array:
        """Whether ``params`` is the optimum, to the tolerance."""
        return self.status == Status.CONVERGED


class Settings(NamedTuple):
    """The numbers that control a fit. Changing them compiles nothing."""

    alpha: Array
    tol: Array
    max_steps: Array


def find_optimum(
    rows: Rows,
    labels: Data,
    settings: Settings,
    init: Params | None,
    plan: Plan,
    n_classes: int,
    fit_intercept: bool,
) -> Fit:
    """Minimise the objective over ``rows``, whose labels, weights and offsets are ``labels``."""
    y, weight = labels.y, labels.weight
    xp = namespace(weight)
    totals = _class_totals(y, weight, n_classes)
    problem = _pose(rows, weight, totals, settings.alpha, fit_intercept)
    goal = _goal(labels, settings)
    null, null_value = _null_model(problem, labels, totals)

    start = None if init is None else _from_params(problem, init, null)
    sample = problem
    if plan.sample_size:
        sample = replace(
            problem, rows=rows.take(*balanced_sample(y, weight, totals, plan.sample_size))
        )
        if start is None and plan.warm_up is not None:
            problem.anticipate(null)
            start = _warm_up(sample, plan.warm_up, plan.sample_size, null)

    first, *later = (
        Descent(problem, sample if stage.sampled else problem, stage, goal) for stage in plan.stages
    )
    outcome = first.run(
        first.init(null if start is None else _better(problem, start, null, null_value))
    )
    for descent in later:
        outcome = when(outcome.status == HAND_OVER, partial(_take_over, descent), outcome)

    one_class = (xp.sum(totals > 0) < 2) & fit_intercept & (outcome.status != Status.INVALID_INPUT)
    status = xp.where(one_class, Status.ONE_CLASS, outcome.status)
    status = xp.where(problem.total_weight > 0, status, Status.INVALID_INPUT)
    return _conclude(problem, outcome._replace(status=status.astype(np.int32)))


def _take_over(descent: Descent, outcome: Outcome) -> Outcome:
    return descent.run(descent.init(outcome.point), outcome.steps)


def _class_totals(y: Array, weight: Array, n_classes: int) -> Array:
    xp = namespace(weight)
    if n_classes == 2:
        return xp.stack([xp.einsum("i,i", weight, 1 - y), xp.einsum("i,i", weight, y)])
    if xp is np:
        return np.bincount(y.astype(int, copy=False), weight, minlength=n_classes)
    return jnp.bincount(y.astype(int), weight, length=n_classes)


def _pose(rows: Rows, weight: Array, totals: Array, alpha: Array, fit_intercept: bool) -> Problem:
    xp = namespace(weight)
    total = totals.sum()
    typical = rows.features(draw_rows(weight, N_TYPICAL_ROWS))
    frame = choose_frame(typical, xp.sqrt(alpha / total), fit_intercept)
    ridge = pack(Params(alpha * frame.scale * frame.scale, xp.zeros((), weight.dtype)))
    present = (totals > 0) | (not fit_intercept)
    return Problem(
        rows, frame, ridge, present if class_shape(len(totals)) else present.all(), total
    )


def _goal(labels: Data, settings: Settings) -> Goal:
    xp = namespace(labels.weight)
    least_weight = xp.min(labels.weight, where=labels.weight > 0, initial=np.inf)
    unpenalised = xp.equal(settings.alpha, 0)
    # A row on the wrong side costs at least log 2, unless offsets or proportions blur the sides.
    has_sides = unpenalised & (labels.offset is None)
    if labels.y.dtype.kind == "f":
        has_sides &= xp.all(labels.y == xp.round(labels.y))
    return Goal(
        tol=settings.tol,
        final_decrement=settings.tol**2 * least_weight,
        calm_move=xp.clip(settings.tol, *_CALM_MOVES),
        least_weight=least_weight,
        unpenalised=unpenalised,
        separated_below=has_sides * least_weight * 0.01,
        max_steps=settings.max_steps,
    )


def _null_model(problem: Problem, labels: Data, totals: Array) -> tuple[Array, Array]:
    """Return the model that predicts the class shares, and its objective apart from offsets."""
    xp = namespace(totals)
    log_shares = xp.where(totals > 0, xp.log(totals) - xp.log(problem.total_weight), NEVER)
    intercept = log_shares[1] - log_shares[0] if problem.present.ndim == 0 else log_shares
    if labels.offset is not None:
        intercept -= xp.einsum("i,i...", labels.weight, labels.offset) / problem.total_weight
    coef = xp.zeros((*intercept.shape, len(problem.frame.scale)), totals.dtype)
    theta = pack(Params(coef, intercept * problem.frame.constant))
    if theta.ndim == 2:
        theta = xp.where(problem.present[:, None], problem.project(theta), theta)
    return theta, -xp.sum(totals * log_shares)


def _from_params(problem: Problem, params: Params, null: Array) -> Array:
    """Express ``params`` as ``theta``, with absent classes as in the null model."""
    return null + problem.project(problem.frame.to_theta(params) - null)


def _warm_up(sample: Problem, stage: Stage, size: int, null: Array) -> Array:
    """Fit the sample as closely as it resembles the whole.

    A little ridge keeps the answer finite where the sample is separated and the whole is not.
    """
    xp = namespace(null)
    row_weight = sample.total_weight / size
    extra = _WARM_UP_RIDGE * row_weight * (np.arange(len(sample.ridge)) > 0)
    steadied = replace(sample, ridge=sample.ridge + extra)
    rough = Goal(
        tol=0 * row_weight,
        final_decrement=row_weight * null.size / 4,
        calm_move=xp.ones_like(row_weight),
        least_weight=row_weight,
        unpenalised=xp.asarray(False),
        separated_below=0 * row_weight,
        max_steps=xp.asarray(_WARM_UP_STEPS, np.int32),
    )
    descent = Descent(steadied, steadied, stage, rough)
    return descent.run(descent.init(null)).point.theta


def _better(problem: Problem, start: Array, null: Array, null_value: Array) -> Point:
    """Evaluate ``start``, and fall back on the null model if that is better."""

    def compare(point: Point) -> Point:
        fallback = problem.point_at(null)
        return branch(point.value <= fallback.value, lambda: point, lambda: fallback)

    point = problem.point_at(start)
    return when(~(point.value <= null_value), compare, point)


def _conclude(problem: Problem, outcome: Outcome) -> Fit:
    xp = namespace(outcome.decrement)
    theta = outcome.point.theta + outcome.last_step
    theta = xp.where(outcome.status == Status.INVALID_INPUT, np.nan, theta)
    return Fit(
        problem.frame.to_params(theta),
        outcome.status,
        outcome.point.value,
        outcome.decrement / 2,
        outcome.steps,
    )
