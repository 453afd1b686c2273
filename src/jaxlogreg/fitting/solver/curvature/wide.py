"""Curvature for more columns than a square matrix has room for."""

from typing import NamedTuple, Self

import numpy as np

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.curvature.base import (
    centred_squares,
    column_means,
    least_damping,
    patch_for,
    positive,
    rounding,
    solve_centred,
    sum_hessians,
)
from jaxlogreg.fitting.solver.linear_algebra import eigh
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.model.arrays import Array, namespace


def sketch_rank(width: int) -> int:
    """Return how many directions `LowRank` keeps: as many as fit in 32 MB, up to 256."""
    return max(1, min(256, width // 2, (1 << 22) // width))


def _centre(sums: Array, squares: Array) -> tuple[Array, Array]:
    """Return each column's mean, with 0 for the intercept, and its sum of squares about that."""
    means = column_means(sums, squares[:, :1])
    return means, centred_squares(squares, means * sums)


class Diagonal(NamedTuple):
    """The diagonal of the Hessian after centring each column, with the curvatures as weights."""

    means: Array
    variances: Array
    damping: Array

    @classmethod
    def measure(cls, problem: Problem, theta: Array) -> Self:
        """Build the matrix at ``theta``, in one pass."""
        sums, squares = sum_hessians(kernels.hessian_moments, problem, theta, 32 * theta.shape[-1])
        diagonal = positive(squares + problem.ridge[None], problem)
        parts = (*_centre(sums, diagonal), least_damping(diagonal))
        return cls(*(part.reshape(theta.shape) for part in parts))

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""
        return solve_centred(vector, self.means, lambda centred: centred / self.variances)

    def times(self, vector: Array) -> Array:
        """Apply the matrix itself."""
        shift = (self.means * vector).sum(axis=-1, keepdims=True)
        first = self.variances[..., :1] * (vector[..., :1] + shift)
        rest = self.variances[..., 1:] * vector[..., 1:] + self.means[..., 1:] * first
        return namespace(vector).concatenate([first, rest], axis=-1)


class LowRank(NamedTuple):
    """The strongest directions of the centred Hessian, plus the diagonal of what they leave.

    The directions are a Nystrom approximation, which is exact when there are fewer rows than
    directions. The classes share them, each in proportion to its curvature.
    """

    means: Array
    unit: Array
    basis: Array
    shrinkage: Array
    patch: Array
    damping: Array

    @classmethod
    def measure(cls, problem: Problem, theta: Array) -> Self:
        """Build the matrix at ``theta``, in two passes."""
        xp, width, ridge = namespace(theta), theta.shape[-1], problem.ridge[None]
        sums, squares = sum_hessians(kernels.hessian_moments, problem, theta, 32 * width)
        pooled = positive(squares.mean(axis=0, keepdims=True), problem)
        means, variances = _centre(sums.mean(axis=0, keepdims=True), pooled)

        # Each column of the probe adds up some features, standardised and with random signs.
        rng, rank = np.random.default_rng(0), sketch_rank(width)
        signs = xp.asarray(rng.choice([-1, 1], width) * (np.arange(width) > 0), theta.dtype)
        member = xp.asarray(rng.permutation(width) % rank)[:, None] == np.arange(rank)[None]
        probe = member * (signs / xp.sqrt(variances[0] + ridge[0]))[:, None]
        image = sum_hessians(kernels.hessian_sketch, problem, theta, width // 2, means, probe)
        values, vectors = eigh(probe.T @ image)
        del probe
        felt = values > 100 * rounding(values) * values[-1]
        factor = image @ (vectors * (felt / xp.sqrt(xp.where(felt, values, 1)))[None])
        del image

        # The floor keeps the subtraction in `solve` from cancelling to nothing.
        floor = min(1, 100 * width * float(np.finfo(theta.dtype).eps))
        left = xp.maximum(
            variances - xp.einsum("jr,jr->j", factor, factor)[None], floor * variances
        )
        unit = 1 / xp.sqrt(left + ridge)
        factor *= unit.T
        strengths, rotation = eigh(factor.T @ factor)
        shares = squares.sum(axis=1, keepdims=True) / pooled.sum()
        shrinkage = shares / (1 + shares * xp.maximum(strengths, 0)[None])
        diagonal = positive(squares + ridge, problem)
        patch, damping = patch_for(diagonal, pooled + ridge), least_damping(diagonal)
        return cls(means, unit, factor @ rotation, shrinkage, patch, damping.reshape(theta.shape))

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``, by Woodbury's identity."""

        def solve(centred: Array) -> Array:
            scaled = self.unit * centred
            return self.unit * (scaled - (scaled @ self.basis * self.shrinkage) @ self.basis.T)

        rows = vector.reshape(self.patch.shape)
        return (solve_centred(rows, self.means, solve) + self.patch * rows).reshape(vector.shape)
