"""The direction of a step on a smooth objective: L-BFGS, with a curvature as its first Hessian."""

from typing import NamedTuple

import numpy as np

from jaxlogreg.fitting.solver.control import scalars
from jaxlogreg.fitting.solver.curvature.base import Curvature
from jaxlogreg.fitting.solver.curvature.dense import Dense
from jaxlogreg.fitting.solver.frame import like
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.model.arrays import Array, namespace


class Aim(NamedTuple):
    """A direction, the objective's slope along it, and twice the likely gap to the optimum."""

    direction: Array
    slope: Array
    decrement: Array


def nudged(problem: Problem, point: Point, aim: Aim, surprise: Array | None) -> Aim:
    """Correct the first step of a path's fit, which errs much as the last fit's first step did."""
    if surprise is None:
        return aim
    change, target = surprise * aim.decrement, point.theta + aim.direction
    keeps_sign = like(target, problem.is_smooth) | (target * (target + change) > 0)
    direction = aim.direction + problem.project(np.where(keeps_sign, change, 0))
    slope = problem.slope(point.theta, direction, point.gradient)
    return Aim(direction, slope, aim.decrement) if 0.5 < -slope / aim.decrement < 2 else aim


def quasi_newton_direction(
    problem: Problem, point: Point, curvature: Curvature, memory: Memory
) -> Aim:
    """Aim at the minimum of the quadratic model."""
    gradient, xp = point.gradient, namespace(point.gradient)

    def solve(vector: Array) -> Array:
        return problem.project(curvature.solve(vector))

    scale = 1.0
    if not isinstance(curvature, Dense):
        # A rough curvature is off by a factor, which the newest pair estimates.
        change = memory.changes[-1].reshape(gradient.shape)
        excess = (change * solve(change)).sum()
        scale = 1 / xp.where(excess > 0, excess, 1)
    plain = -solve(gradient)
    direction = (
        plain
        if memory.is_known_empty
        else -memory.solve(gradient, lambda vector: scale * solve(vector))
    )
    plain_slope, slope = xp.vdot(gradient, plain), xp.vdot(gradient, direction)
    where = scalars(slope).where
    direction, slope = where(slope < 0, direction, plain), where(slope < 0, slope, plain_slope)
    # The pairs can err either way, so believe them only when they say that more is left.
    return Aim(direction, slope, scalars(slope).maximum(-slope, abs(plain_slope)))
