"""The whole Hessian."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.curvature.base import (
    damped_cholesky,
    positive,
    sum_hessians,
)
from jaxlogreg.fitting.solver.linear_algebra import solve_lower
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.model.arrays import Array, namespace


@lru_cache(maxsize=8)
def class_pairs(n_logits: int) -> tuple[Array, Array, Array]:
    """Return the two logits of each of the Hessian's blocks, and the block of each two logits."""
    first, second = np.triu_indices(n_logits)
    place = np.zeros((n_logits, n_logits), int)
    place[first, second] = place[second, first] = np.arange(len(first))
    return first, second, place


def join_pairs(blocks: Array, n_logits: int) -> Array:
    """Lay out the block of each pair of logits, and its mirror image, as one new matrix."""
    place, width = class_pairs(n_logits)[2], blocks.shape[1]
    return blocks[place[:, None, :], np.arange(width)[None, :, None]].reshape(n_logits * width, -1)


def _join_classes(blocks: Array, problem: Problem) -> Array:
    """Assemble the blocks of each pair of classes into one matrix.

    Steps keep a smooth column's sum over the classes at 0, so that sum is taken out of the penalty,
    whose diagonal the caller adds. The whole matrix then ignores a common shift, as the loss does.
    """
    xp, present = namespace(blocks), problem.present
    first, second = np.triu_indices(len(present))  # JAX would remember a cached array's type.
    share = (present[first] & present[second]) / present.sum(dtype=blocks.dtype)
    blocks = blocks - share[:, None, None] * xp.diag(problem.ridge * problem.is_smooth)[None]
    return join_pairs(blocks, len(present))


def hessian_blocks(problem: Problem, theta: Array) -> Array:
    """Make one pass for the loss's Hessian: a block for each pair of logits."""
    n_logits, width = theta[..., 0].size, theta.shape[-1]
    n_pairs = n_logits * (n_logits + 1) // 2
    return sum_hessians(kernels.hessian_blocks, problem, theta, n_pairs * width, pairs=True)


def assemble_hessian(problem: Problem, blocks: Array) -> tuple[Array, Array, Array]:
    """Return the objective's Hessian off its diagonal, that diagonal, and the movable entries."""
    xp, n_logits = namespace(blocks), problem.present.size
    hessian = blocks[0] if n_logits == 1 else _join_classes(blocks, problem)
    diagonal = positive(hessian.diagonal().reshape(n_logits, -1) + problem.ridge[None], problem)
    diagonal = diagonal.reshape(-1)
    if n_logits == 1:
        return hessian, diagonal, diagonal > 0
    # Remove the shift that a softmax ignores: hold each smooth column's stiffest class still.
    stiffest = xp.argmax(diagonal.reshape(n_logits, -1), axis=0)
    held = (np.arange(n_logits)[:, None] == stiffest[None]) & problem.is_smooth[None]
    return hessian, diagonal, ~held.reshape(-1)


class Dense(NamedTuple):
    """The whole Hessian, as the Cholesky factor of its unit-diagonal form.

    The host keeps the loss's ``blocks`` too, for the next penalty of a path.
    """

    factor: Array
    unit: Array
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
        hessian, diagonal, movable = assemble_hessian(problem, blocks)
        unit = movable / xp.sqrt(diagonal)
        factor, damping = damped_cholesky(hessian, unit)
        damping = (damping * diagonal).reshape(*problem.present.shape, -1)
        return cls(factor, unit, damping, blocks if xp is np else None)

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""
        half = solve_lower(self.factor, self.unit * vector.reshape(-1))
        return (self.unit * solve_lower(self.factor, half, transposed=True)).reshape(vector.shape)
