"""The whole Hessian."""

from typing import NamedTuple, Self

import numpy as np

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.control import namespace
from jaxlogreg.fitting.solver.curvature.base import (
    damped_cholesky,
    positive,
    sum_hessians,
)
from jaxlogreg.fitting.solver.linear_algebra import solve_lower
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.model.arrays import Array


def _join_classes(blocks: Array, problem: Problem) -> Array:
    """Assemble the blocks of each pair of classes into one matrix.

    Steps keep each column's sum over the classes at 0, so that sum is taken out of the penalty,
    whose diagonal the caller adds. The whole matrix then ignores a common shift, as the loss does.
    """
    xp, present, width = namespace(blocks), problem.present, len(problem.ridge)
    first, second = np.triu_indices(len(present))
    share = (present[first] & present[second]) / present.sum(dtype=blocks.dtype)
    blocks = blocks - share[:, None, None] * xp.diag(problem.ridge)[None]
    pair = np.zeros((len(present),) * 2, int)
    pair[first, second] = pair[second, first] = np.arange(len(first))
    return blocks[pair[:, None, :], np.arange(width)[None, :, None]].reshape(len(pair) * width, -1)


class Dense(NamedTuple):
    """The whole Hessian, as the Cholesky factor of its unit-diagonal form."""

    factor: Array
    unit: Array
    damping: Array

    @classmethod
    def measure(cls, problem: Problem, theta: Array) -> Self:
        """Build the matrix at ``theta``, in one pass."""
        xp = namespace(theta)
        n_logits, width = theta[..., 0].size, theta.shape[-1]
        n_pairs = n_logits * (n_logits + 1) // 2
        blocks = sum_hessians(kernels.hessian_blocks, problem, theta, n_pairs * width)
        hessian = blocks[0] if n_logits == 1 else _join_classes(blocks, problem)
        diagonal = positive(xp.diagonal(hessian) + xp.tile(problem.ridge, n_logits), problem)
        unit = 1 / xp.sqrt(diagonal)
        if n_logits > 1:
            # Remove the shift that a softmax ignores: hold each column's stiffest class still.
            stiffest = xp.argmax(diagonal.reshape(theta.shape), axis=0)
            unit *= (np.arange(n_logits)[:, None] != stiffest[None]).reshape(-1)
        factor, damping = damped_cholesky(hessian, unit)
        return cls(factor, unit, (damping * diagonal).reshape(theta.shape))

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""
        half = solve_lower(self.factor, self.unit * vector.reshape(-1))
        return (self.unit * solve_lower(self.factor, half, transposed=True)).reshape(vector.shape)
