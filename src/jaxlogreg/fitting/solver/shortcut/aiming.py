"""The shortcut's direction: Newton's, corrected by the steps since the Hessian was measured."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack

from jaxlogreg.fitting.solver.curvature.base import positive, rounding
from jaxlogreg.fitting.solver.curvature.dense import join_pairs
from jaxlogreg.fitting.solver.direction import Aim
from jaxlogreg.fitting.solver.lasso.direction import proximal_direction
from jaxlogreg.fitting.solver.lasso.models import DenseModel
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.model.arrays import Array

_LEAST_PIVOT = 100  # In dampings. Along a dependent column, steps would follow the rounding.
_NO_MEMORY = Memory.empty(1, np.zeros(1))


class Factored(NamedTuple):
    """A damped Hessian: `Dense`, less its care for rounding and absent classes."""

    factor: Array
    damping: Array

    @classmethod
    def assemble(cls, problem: Problem, blocks: Array) -> Self:
        """Build a smooth objective's matrix from the loss's blocks."""
        n_logits, width = problem.present.size, len(problem.ridge)
        matrix = blocks[0].copy() if n_logits == 1 else join_pairs(blocks, n_logits)
        own = matrix.diagonal().reshape(*problem.present.shape, width)
        diagonal = positive(own + problem.ridge, problem)
        if n_logits > 1:  # Give curvature to the shift that a softmax ignores; no gradient has it.
            stiffness = diagonal.min(axis=0)
            by_class = matrix.reshape(n_logits, width, n_logits, width)
            np.einsum("kjlj->klj", by_class)[...] += stiffness
            diagonal += stiffness
        return cls.of(matrix, diagonal)

    @classmethod
    def of(cls, matrix: Array, diagonal: Array) -> Self:
        """Factor ``matrix`` in place, with another diagonal. If singular, `solve` gives NaN."""
        damping = rounding(matrix) * diagonal
        matrix.flat[:: len(matrix) + 1] = diagonal + damping
        factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=False, overwrite_a=True)
        failed = failed or (factor.diagonal() ** 2 < _LEAST_PIVOT * damping.ravel()).any()
        return cls(factor * np.nan if failed else factor, damping)

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""
        return lapack.dpotrs(self.factor, vector.ravel(), lower=True)[0].reshape(vector.shape)


Prepared = Factored | DenseModel


def assemble(problem: Problem, blocks: Array) -> Prepared:
    """Return what `take_aim` needs of the loss's Hessian."""
    return (Factored if problem.lasso is None else DenseModel).assemble(problem, blocks)


def take_aim(problem: Problem, point: Point, model: Prepared, memory: Memory | None) -> Aim:
    """Aim at the minimum of the quadratic model, plus any L1 part.

    The decrement is never less than that of ``model`` alone, on which the proof rests.
    """
    if isinstance(model, DenseModel):
        aim = _on_face(problem, point, model, memory)
        return aim or proximal_direction(problem, point, model, _NO_MEMORY)
    direction, slope, decrement = _newton(point.gradient, model.solve, memory)
    return Aim(problem.project(direction), slope, decrement)


def _newton(gradient: Array, solve: Callable[[Array], Array], memory: Memory | None) -> Aim:
    direction = solve(-gradient)
    slope = plain_slope = gradient.ravel() @ direction.ravel()
    if memory is not None:
        direction = memory.solve(-gradient, solve)
        slope = gradient.ravel() @ direction.ravel()
    return Aim(direction, slope, max(-plain_slope, -slope))


def _on_face(
    problem: Problem, point: Point, model: DenseModel, memory: Memory | None
) -> Aim | None:
    """Guess the signs at the minimum, which makes the penalty linear. Return None if wrong."""
    (theta, _, gradient), lasso = point, problem.lasso
    signs = np.sign(np.where(theta != 0, theta, -gradient * (abs(gradient) > lasso)))
    is_free = (signs != 0) | (lasso == 0)
    (face,) = is_free.nonzero()
    factored = Factored.of(model.matrix.take(face, 0).take(face, 1), model.diagonal[face])

    def solve(vector: Array) -> Array:
        solution = np.zeros(len(theta))
        solution[face] = factored.solve(vector[face])
        return solution

    direction, slope, decrement = _newton((gradient + lasso * signs) * is_free, solve, memory)
    direction *= is_free
    keeps_sign = (signs * (theta + direction) > 0) | (lasso == 0)
    stays_zero = abs(gradient + model.times(direction)) <= lasso
    is_right = slope <= 0 and np.where(is_free, keeps_sign, stays_zero).all()
    return Aim(direction, slope, decrement) if is_right else None
