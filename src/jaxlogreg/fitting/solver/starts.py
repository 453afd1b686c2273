"""Where a descent begins."""

from dataclasses import replace

import numpy as np

from jaxlogreg.fitting.solver.control import branch, when
from jaxlogreg.fitting.solver.descent import Descent
from jaxlogreg.fitting.solver.frame import pack, to_theta
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.plan import Stage
from jaxlogreg.fitting.solver.problem import Point, Problem, project
from jaxlogreg.fitting.solver.shortcut.steps import Shortcut
from jaxlogreg.fitting.solver.task import Task
from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty

NEVER = -1e30
"""The intercept of a class without weight: finite, but its probability is exactly 0."""

_WARM_UP_STEPS = 30
_WARM_UP_RIDGE = 0.02


def null_model(task: Task) -> tuple[Array, Array]:
    """Return the model that predicts the class shares, and its objective apart from offsets."""
    totals = task.totals
    total, present = totals.sum(), task.present
    xp = namespace(totals)
    log_shares = xp.where(totals > 0, xp.log(totals) - xp.log(total), NEVER)
    intercept = log_shares[1] - log_shares[0] if present.ndim == 0 else log_shares
    intercept -= task.census.offset / total
    coef = xp.zeros((*intercept.shape, len(task.frame.scale)), totals.dtype)
    theta = pack(Params(coef, intercept * task.frame.constant))
    if theta.ndim == 2:
        theta = xp.where(present[:, None], project(theta, present), theta)
    return theta, -(totals * log_shares).sum()


def from_params(task: Task, penalty: Penalty, params: Params, null: Array) -> Array:
    """Express ``params`` as ``theta``, with absent classes as in the null model."""
    shifts = (np.arange(null.shape[-1]) == 0) | (penalty.l1 == 0)
    return null + project(to_theta(task.frame, params) - null, task.present, shifts)


def warm_up(sample: Problem, stage: Stage, size: int, goal: Goal, null: Array) -> Array:
    """Fit the sample as closely as it resembles the whole.

    A little ridge keeps the answer finite where the sample is separated and the whole is not.
    """
    row_weight = sample.total_weight / size
    extra = _WARM_UP_RIDGE * row_weight * (np.arange(len(sample.ridge)) > 0)
    steadied = replace(sample, ridge=sample.ridge + extra)
    rough = goal._replace(least_weight=row_weight).rough(row_weight * null.size / 4, _WARM_UP_STEPS)
    if (shortcut := Shortcut.of(steadied, [stage], rough)) is not None:
        return shortcut.run(shortcut.begin(null), 0).point.theta
    descent = Descent(steadied, steadied, stage, rough)
    return descent.run(descent.init(null)).point.theta


def better_point(problem: Problem, start: Array, null: Array, null_value: Array) -> Point:
    """Evaluate ``start``, and fall back on the null model if that is better."""

    def compare(point: Point) -> Point:
        fallback = problem.point_at(null)
        return branch(point.value <= fallback.value, lambda: point, lambda: fallback)

    point = problem.point_at(start)
    return when(~(point.value <= null_value), compare, point)
