"""Where a descent begins."""

from dataclasses import replace

import numpy as np

from jaxlogreg.fitting.solver.control import branch, namespace, when
from jaxlogreg.fitting.solver.descent import Descent
from jaxlogreg.fitting.solver.frame import pack
from jaxlogreg.fitting.solver.goal import Goal
from jaxlogreg.fitting.solver.plan import Stage
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.params import Params

NEVER = -1e30
"""The intercept of a class without weight: finite, but its probability is exactly 0."""

_WARM_UP_STEPS = 30
_WARM_UP_RIDGE = 0.02


def null_model(problem: Problem, labels: Data, totals: Array) -> tuple[Array, Array]:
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


def from_params(problem: Problem, params: Params, null: Array) -> Array:
    """Express ``params`` as ``theta``, with absent classes as in the null model."""
    return null + problem.project(problem.frame.to_theta(params) - null)


def warm_up(sample: Problem, stage: Stage, size: int, null: Array) -> Array:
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


def better_point(problem: Problem, start: Array, null: Array, null_value: Array) -> Point:
    """Evaluate ``start``, and fall back on the null model if that is better."""

    def compare(point: Point) -> Point:
        fallback = problem.point_at(null)
        return branch(point.value <= fallback.value, lambda: point, lambda: fallback)

    point = problem.point_at(start)
    return when(~(point.value <= null_value), compare, point)
