"""Curvature for many classes."""

from typing import NamedTuple, Self

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.control import namespace, solve_lower
from jaxlogreg.fitting.solver.curvature.base import (
    damped_cholesky,
    patch_for,
    positive,
    rounding,
    sum_hessians,
)
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.model.arrays import Array


class Kronecker(NamedTuple):
    """Class covariance times feature covariance, plus the penalty.

    In the two bases that it stores, that matrix is diagonal.
    """

    class_basis: Array
    feature_basis: Array
    eigenvalues: Array
    patch: Array
    damping: Array

    @classmethod
    def measure(cls, problem: Problem, theta: Array) -> Self:
        """Build the matrix at ``theta``, in one pass."""
        xp = namespace(theta)
        classes, features, diagonal = sum_hessians(
            kernels.hessian_factors, problem, theta, theta.shape[-1]
        )
        # Give some curvature to absent classes, and to the shift that a softmax ignores.
        classes = classes / positive(xp.trace(classes), problem)
        shares = xp.diagonal(classes)
        classes = classes + xp.outer(shares, shares) + xp.diag(xp.where(shares > 0, 0 * shares, 1))
        class_values, class_basis = xp.linalg.eigh(xp.nan_to_num(classes))
        class_values = xp.maximum(class_values, rounding(classes))

        # Whiten features + penalty; the penalty's share of each direction is then an eigenvalue.
        ridge = problem.ridge * len(classes)
        total = positive(xp.diagonal(features) + ridge, problem)
        unit = 1 / xp.sqrt(total)
        factor, damping = damped_cholesky(features, unit)
        whiten = solve_lower(factor, xp.diag(unit))
        share, rotation = xp.linalg.eigh(xp.nan_to_num((whiten * ridge[None]) @ whiten.T))
        share = xp.clip(share, 0, 1)[None]
        eigenvalues = class_values[:, None] * (1 - share) + share / len(classes)

        modelled = xp.outer(xp.diagonal(classes), total - ridge) + problem.ridge[None]
        diagonal = positive(diagonal + problem.ridge[None], problem)
        patch = patch_for(diagonal, modelled)
        return cls(class_basis, whiten.T @ rotation, eigenvalues, patch, damping * diagonal)

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""
        rotated = self.class_basis.T @ vector @ self.feature_basis / self.eigenvalues
        return self.class_basis @ rotated @ self.feature_basis.T + self.patch * vector
