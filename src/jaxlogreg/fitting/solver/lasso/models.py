"""Quadratic models of the objective's smooth part: a curvature, corrected by the L-BFGS pairs.

A model acts on flat vectors. Unlike a curvature it can multiply, and can solve on a *face*, a set
of entries that are free while the others are held.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import jax
import numpy as np

from jaxlogreg.fitting.solver.curvature.base import damped_cholesky, rounding
from jaxlogreg.fitting.solver.curvature.dense import assemble_hessian, hessian_blocks
from jaxlogreg.fitting.solver.curvature.wide import Diagonal
from jaxlogreg.fitting.solver.frame import like
from jaxlogreg.fitting.solver.linear_algebra import inverse, solve_lower, with_diagonal
from jaxlogreg.fitting.solver.memory import Memory
from jaxlogreg.fitting.solver.problem import Point, Problem
from jaxlogreg.model.arrays import Array, namespace


class Model(Protocol):
    """A positive semi-definite matrix B."""

    @property
    def diagonal(self) -> Array:
        """A positive stand-in for the diagonal of B."""

    @property
    def most_rounds(self) -> int:
        """How many faces it is worth trying for one direction."""

    def times(self, vector: Array) -> Array:
        """Return ``B @ vector``."""

    def solve_on(self, face: Array, vector: Array) -> Array:
        """Solve with the rows and columns of ``face``, and return 0 elsewhere."""


def _removed_by(memory: Memory, images: Array) -> Array:
    """Return the A for which BFGS turns B into ``B + changes.T @ changes - A.T @ A``.

    ``images`` is ``steps @ B``. This is the unrolled form of Nocedal and Wright (2006, 7.2).
    """
    xp = namespace(images)
    earlier = xp.tril(memory.steps @ memory.changes.T, -1)
    squares = images @ memory.steps.T + earlier @ earlier.T
    lengths = xp.diagonal(squares)
    unit = (lengths > 0) / xp.sqrt(xp.where(lengths > 0, lengths, 1))
    factor, _ = damped_cholesky(squares, unit)
    whiten = solve_lower(factor, xp.diag(unit))
    return whiten @ images + (whiten @ earlier) @ memory.changes


class DenseModel(NamedTuple):
    """The whole Hessian, both as a curvature and as a `Model`."""

    matrix: Array
    diagonal: Array
    movable: Array
    damping: Array
    blocks: Array

    @classmethod
    def measure(cls, problem: Problem, theta: Array) -> Self:
        """Build the matrix at ``theta``, in one pass."""
        return cls.assemble(problem, hessian_blocks(problem, theta))

    @classmethod
    def assemble(cls, problem: Problem, blocks: Array) -> Self:
        """Build the matrix from the loss's blocks."""
        xp = namespace(blocks)
        matrix, diagonal, movable = assemble_hessian(problem, blocks)
        matrix = with_diagonal(matrix.copy(), diagonal)
        if problem.present.ndim:
            matrix += _shift_stiffness(problem, diagonal)
            diagonal = matrix.diagonal()
        damping = rounding(matrix) * diagonal.reshape(*problem.present.shape, -1)
        return cls(matrix, diagonal, movable, damping, blocks if xp is np else None)

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""
        return self.solve_on(self.movable, vector.reshape(-1)).reshape(vector.shape)

    def face_decrement(self, problem: Problem, point: Point) -> Array:
        """Return Newton's decrement among the free entries, less what rounding explains."""
        xp, lasso = namespace(point.theta), like(point.theta, problem.lasso)
        face = ((point.theta != 0) | (lasso == 0)).reshape(-1)
        slope = problem.project(point.gradient + lasso * xp.sign(point.theta)).reshape(-1)
        decrement = xp.vdot(slope, self.solve_on(face, xp.where(face, slope, 0)))
        return decrement - float(np.finfo(slope.dtype).eps) * point.value

    def corrected(self, memory: Memory) -> Self:
        """Return the model that the pairs make of this one."""
        if memory.is_known_empty:
            return self
        removed = _removed_by(memory, memory.steps @ self.matrix)
        xp = namespace(removed)
        left, right = (xp.concatenate([memory.changes, sign * removed]) for sign in (1, -1))
        matrix = self.matrix + left.T @ right
        diagonal = xp.maximum(xp.diagonal(matrix), 1e-3 * self.diagonal)
        return self._replace(matrix=matrix, diagonal=diagonal)

    @property
    def most_rounds(self) -> int:
        """See `Model`. Enough to end on the model's minimum."""
        return 100

    def times(self, vector: Array) -> Array:
        """See `Model`."""
        return self.matrix @ vector

    def solve_on(self, face: Array, vector: Array) -> Array:
        """See `Model`."""
        xp, face = namespace(vector), face & self.movable
        unit = face / xp.sqrt(self.diagonal)
        if xp is not np:
            return _solve_damped(self.matrix, unit, vector)
        solution, index = np.zeros_like(vector), np.flatnonzero(face)
        if len(index):
            matrix = self.matrix.take(index, axis=0).take(index, axis=1)
            solution[index] = _solve_damped(matrix, unit[index], vector[index])
        return solution


def _shift_stiffness(problem: Problem, diagonal: Array) -> Array:
    """Return a little curvature for each L1 column's common shift, which may have none.

    Without it, rounding in the gradient would send the solves far along that shift.
    """
    xp, present = namespace(diagonal), problem.present[:, None]
    least = xp.where(present, diagonal.reshape(len(present), -1), np.inf).min(axis=0)
    stiffness = rounding(diagonal) ** 0.5 * least * ~problem.is_smooth
    return xp.kron((present & present.T).astype(diagonal.dtype), xp.diag(stiffness))


def _solve_damped(matrix: Array, unit: Array, vector: Array) -> Array:
    factor, _ = damped_cholesky(matrix, unit)
    return unit * solve_lower(factor, solve_lower(factor, unit * vector), transposed=True)


class LimitedModel(NamedTuple):
    """A `Diagonal` curvature, plus ``vectors.T @ diag(signs) @ vectors``."""

    base: Diagonal
    vectors: Array
    signs: Array

    @classmethod
    def of(cls, base: Diagonal, memory: Memory) -> Self:
        """Return the model that the pairs make of ``base``."""
        xp, shape = namespace(memory.steps), base.variances.shape
        # The curvature is off by a factor, of which the newest pair gives two estimates. The better
        # is ruined by an entry that has next to no curvature, so the other bounds it.
        images = _each(base.times, memory.steps, shape)
        change = xp.where(memory.steps[-1] != 0, memory.changes[-1], 0).reshape(shape)
        upper, lower = (
            xp.vdot(change, base.solve(change)),
            1 / xp.vdot(memory.steps[-1], images[-1]),
        )
        factor = xp.where((upper > 0) & xp.isfinite(lower), xp.minimum(upper, 10 * lower), 1)
        base, images = base._replace(variances=base.variances * factor), images * factor
        vectors = xp.concatenate([memory.changes, _removed_by(memory, images)])
        return cls(base, vectors, xp.asarray(np.repeat([1, -1], len(images)), images.dtype))

    @property
    def diagonal(self) -> Array:
        """See `Model`."""
        return self.base.variances.reshape(-1)

    @property
    def most_rounds(self) -> int:
        """See `Model`. The model is rough, so a pass does more good than its exact minimum."""
        return 2

    def times(self, vector: Array) -> Array:
        """See `Model`."""
        image = self.base.times(vector.reshape(self.base.means.shape)).reshape(-1)
        return image + (self.signs * (self.vectors @ vector)) @ self.vectors

    def solve_on(self, face: Array, vector: Array) -> Array:
        """See `Model`. It uses Woodbury's identity."""
        xp, shape = namespace(vector), self.base.variances.shape
        free = face.reshape(shape)
        base = Diagonal(self.base.means * free, xp.where(free, self.base.variances, np.inf), None)
        plain = base.solve(vector.reshape(shape)).reshape(-1)
        images = _each(base.solve, self.vectors, shape)
        middle = inverse(xp.diag(self.signs) + images @ self.vectors.T)
        return plain - (middle @ (self.vectors @ plain)) @ images


def _each(operator: Callable[[Array], Array], vectors: Array, shape: tuple[int, ...]) -> Array:
    """Apply an operator on arrays of ``shape`` to a stack of flat vectors."""
    with jax.numpy_rank_promotion("allow"):
        return operator(vectors.reshape(-1, *shape)).reshape(vectors.shape)
