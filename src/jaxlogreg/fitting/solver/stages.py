"""A whole fit: choose coordinates, find a start, and run the stages of the plan."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxlogreg.fitting.solver.control import namespace, when
from jaxlogreg.fitting.solver.descent import Descent, Outcome
from jaxlogreg.fitting.solver.frame import N_TYPICAL_ROWS, choose_frame, pack
from jaxlogreg.fitting.solver.goal import choose_goal
from jaxlogreg.fitting.solver.plan import Plan
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.fitting.solver.progress import HAND_OVER
from jaxlogreg.fitting.solver.sampling import balanced_sample, draw_rows
from jaxlogreg.fitting.solver.starts import better_point, from_params, null_model, warm_up
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.passes.rows import Rows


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
    goal = choose_goal(labels, *settings)
    null, null_value = null_model(problem, labels, totals)

    start = None if init is None else from_params(problem, init, null)
    sample = problem
    if plan.sample_size:
        sample = replace(
            problem, rows=rows.take(*balanced_sample(y, weight, totals, plan.sample_size))
        )
        if start is None and plan.warm_up is not None:
            problem.anticipate(null)
            start = warm_up(sample, plan.warm_up, plan.sample_size, null)

    first, *later = (
        Descent(problem, sample if stage.sampled else problem, stage, goal) for stage in plan.stages
    )
    outcome = first.run(
        first.init(null if start is None else better_point(problem, start, null, null_value))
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
