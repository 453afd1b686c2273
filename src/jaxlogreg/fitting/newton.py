"""Newton's method on the host, for fits whose exact Hessian is wanted in any case."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from jaxlogreg.fitting.solver.curvature.base import damped_cholesky
from jaxlogreg.fitting.solver.linear_algebra import cholesky, solve_lower
from jaxlogreg.fitting.solver.problem import Point
from jaxlogreg.model.arrays import Array

_MOST_STEPS = 500
_MOST_CUTS = 80
_MOST_IDLE = 40  # Steps that do not lower the value.
_VALUE_ROUNDING = 1e-13
_WORST_ROUNDING = 1e-7  # Of the log determinant of a nearly singular information.
_CALM_STEP = 1e-8
_LEAST_CURVATURE = 1e-150


class Objective(Protocol):
    """A smooth function of one flat NumPy vector."""

    def point_at(self, theta: Array) -> Point:
        """Return the value and the gradient."""

    def curvatures(self, theta: Array) -> Iterator[Array]:
        """Yield the Hessian and matrices that may stand for it, best first.

        The last is positive semidefinite. An earlier one may be so only on a plane.
        """


@dataclass(frozen=True)
class Restricted:
    """An objective on the plane of the points ``origin + directions @ theta``."""

    whole: Objective
    origin: Array
    directions: Array

    def lift(self, theta: Array) -> Array:
        """Return a point of the plane in the whole objective's coordinates."""
        return self.origin + self.directions @ theta

    def point_at(self, theta: Array) -> Point:
        """See `Objective`."""
        point = self.whole.point_at(self.lift(theta))
        return Point(theta, point.value, point.gradient @ self.directions)

    def curvatures(self, theta: Array) -> Iterator[Array]:
        """See `Objective`."""
        for matrix in self.whole.curvatures(self.lift(theta)):
            yield self.directions.T @ matrix @ self.directions


class Minimum(NamedTuple):
    """Where `minimise` ended. ``curvature`` was measured before the last, negligible step."""

    theta: Array
    value: float
    curvature: Array
    converged: bool


def inverse_root(matrix: Array) -> Array:
    """Return R such that ``R @ R.T`` is the inverse of ``matrix``, whatever its units."""
    unit = np.maximum(matrix.diagonal(), _LEAST_CURVATURE) ** -0.5
    factor, _ = damped_cholesky(matrix, unit)
    return unit[:, None] * solve_lower(factor, np.eye(len(unit)), transposed=True)


def minimise(
    objective: Objective, start: Array, curvature: Array | None = None, *, value_only: bool = False
) -> Minimum:
    """Take Newton steps, each cut until it descends, to the limit of float64.

    Args:
        objective: The function, in coordinates that are roughly scaled.
        start: The first point.
        curvature: The objective's curvature there, if it is known.
        value_only: Stop once the value has settled, though a flat direction may still move.
    """
    point, last_decrement, idle_steps = objective.point_at(start), np.inf, 0
    if not len(start):
        return Minimum(start, point.value, np.zeros((0, 0)), bool(np.isfinite(point.value)))
    for _ in range(_MOST_STEPS):
        curvature = _curvature(objective, point.theta) if curvature is None else curvature
        root = inverse_root(curvature)
        step = -root @ (point.gradient @ root)
        decrement, noise = -point.gradient @ step, _VALUE_ROUNDING * abs(point.value)
        if value_only and decrement >= 0.9 * last_decrement:
            noise = max(noise, _WORST_ROUNDING)
        calm = value_only or np.all(abs(step) <= _CALM_STEP * (1 + abs(point.theta)))
        # In a flat tail each step cuts the decrement by e; only rounding stops it from falling.
        if decrement <= noise and (calm or decrement >= 0.9 * last_decrement):
            return Minimum(point.theta + step, point.value - decrement / 2, curvature, True)
        trial = _descend(objective, point, step, noise) if np.isfinite(decrement) else None
        if trial is None or (idle_steps := idle_steps + (trial.value >= point.value)) > _MOST_IDLE:
            break
        point, last_decrement, curvature = trial, decrement, None
    return Minimum(point.theta, point.value, curvature, False)


def _curvature(objective: Objective, theta: Array) -> Array:
    """Return the first of the curvatures that is positive definite, or else the last."""
    for matrix in objective.curvatures(theta):
        if not np.isnan(cholesky(matrix.copy())[-1, -1]):
            break
    return matrix


def _descend(objective: Objective, point: Point, step: Array, noise: float) -> Point | None:
    for _ in range(_MOST_CUTS):
        trial = objective.point_at(point.theta + step)
        if trial.value <= point.value + 0.1 * (point.gradient @ step) + noise:
            return trial
        step = step / (2 if trial.value < 10 * abs(point.value) else 16)
    return None
