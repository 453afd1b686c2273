"""Curvature for many classes."""

from typing import NamedTuple, Self

import numpy as np

from jaxlogreg.fitting.solver import kernels
from jaxlogreg.fitting.solver.curvature.base import (
    centred_squares,
    column_means,
    damped_cholesky,
    patch_for,
    positive,
    rounding,
    solve_centred,
    sum_hessians,
)
from jaxlogreg.fitting.solver.linear_algebra import eigh, inverse, solve_lower, with_diagonal
from jaxlogreg.fitting.solver.problem import Problem
from jaxlogreg.model.arrays import Array, namespace

MOST_CLASSES_TO_REFINE = 12  # The exact part has classes ** 4 entries.


def _decision_axes(theta: Array) -> Array:
    """Return, as rows, the constant and each class's coefficients; or none, for many classes."""
    xp, is_constant = namespace(theta), np.arange(theta.shape[1])[None] == 0
    axes = xp.concatenate([xp.asarray(is_constant, theta.dtype), xp.where(is_constant, 0, theta)])
    return axes if len(theta) <= MOST_CLASSES_TO_REFINE else axes[:0]


def _refinement(
    axes: Array, exact: Array, classes: Array, fill: Array, features: Array, ridge: Array
) -> tuple[Array, Array]:
    """Return a basis of ``axes``, and the exact inverse less the modelled one on that basis."""
    xp, n_classes, n_axes = namespace(axes), len(classes), len(axes)
    if n_axes == 0:
        return axes, exact.reshape(0, 0)
    spread, penalty = axes @ features @ axes.T, (axes * ridge[None]) @ axes.T
    values, vectors = eigh(spread + penalty)
    margin = float(np.finfo(axes.dtype).eps) ** 0.5
    kept = values > margin * values[-1]  # The axes are dependent, and at the start they are 0.
    whiten = vectors * (kept / xp.sqrt(xp.where(kept, values, 1)))[None]
    spread, penalty = whiten.T @ spread @ whiten, whiten.T @ penalty @ whiten
    exact = whiten.T @ exact.reshape(n_classes, n_classes, n_axes, n_axes) @ whiten
    exact = exact.transpose(0, 2, 1, 3).reshape(n_classes * n_axes, -1)
    shared = xp.kron(fill, spread) + xp.kron(
        xp.eye(n_classes, dtype=axes.dtype), penalty + xp.diag(xp.maximum(~kept, margin))
    )
    modelled = xp.kron(classes, spread)
    return whiten.T @ axes, inverse(exact + shared) - inverse(modelled + shared)


class Kronecker(NamedTuple):
    """Class covariance times feature covariance, plus the penalty.

    In the two bases that it stores, that matrix is diagonal. The product assumes that a row's
    curvature does not depend on its features, which is most wrong along the directions that decide
    its class. There, on ``axes``, the exact Hessian replaces it. With too many classes for that,
    each class sees the columns less its own ``means``.
    """

    means: Array
    class_basis: Array
    feature_basis: Array
    eigenvalues: Array
    axes: Array
    refinement: Array
    patch: Array
    damping: Array

    @classmethod
    def measure(cls, problem: Problem, theta: Array) -> Self:
        """Build the matrix at ``theta``, in one pass."""
        xp = namespace(theta)
        axes = _decision_axes(theta)
        classes, features, sums, squares, exact = sum_hessians(
            kernels.hessian_factors, problem, theta, theta.shape[-1], axes, pairs=len(axes) > 0
        )
        means = column_means(sums, positive(squares[:, :1], problem))
        means *= not len(axes)
        diagonal, spread = (
            centred_squares(squares, means * sums),
            centred_squares(xp.diagonal(features), (means * sums).sum(axis=0)),
        )
        between = means.T @ (sums - means * sums[:, :1] / 2)
        features = with_diagonal(features - between - between.T, spread)

        # Give some curvature to absent classes, and to the shift that a softmax ignores.
        classes = classes / positive(xp.trace(classes), problem)
        shares = xp.diagonal(classes)
        fill = xp.outer(shares, shares) + xp.diag(xp.where(shares > 0, 0 * shares, 1))
        axes, refinement = _refinement(axes, exact, classes, fill, features, problem.ridge)
        class_values, class_basis = eigh(classes + fill)
        class_values = xp.maximum(class_values, rounding(classes))

        # Whiten features + penalty; the penalty's share of each direction is then an eigenvalue.
        ridge = problem.ridge * len(classes)
        total = positive(xp.diagonal(features) + ridge, problem)
        unit = 1 / xp.sqrt(total)
        factor, damping = damped_cholesky(features, unit)
        whiten = solve_lower(factor, xp.diag(unit))
        share, rotation = eigh((whiten * ridge[None]) @ whiten.T)
        share = xp.clip(share, 0, 1)[None]
        eigenvalues = class_values[:, None] * (1 - share) + share / len(classes)

        modelled = xp.outer(xp.diagonal(classes + fill), total - ridge) + problem.ridge[None]
        diagonal = positive(diagonal + problem.ridge[None], problem)
        # A column of zeros stays out of the rotation, whose rounding would give it coefficients.
        felt = xp.diagonal(features) > 0
        patch = xp.where(felt[None], patch_for(diagonal, modelled), 1 / diagonal)
        bases = (class_basis, felt[:, None] * (whiten.T @ rotation))
        return cls(means, *bases, eigenvalues, axes, refinement, patch, damping * diagonal)

    def solve(self, vector: Array) -> Array:
        """Apply the inverse to an array shaped like ``theta``."""
        return solve_centred(vector, self.means, self._solve_centred)

    def _solve_centred(self, vector: Array) -> Array:
        rotated = self.class_basis.T @ vector @ self.feature_basis / self.eigenvalues
        along = vector @ self.axes.T
        refined = (self.refinement @ along.reshape(-1)).reshape(along.shape) @ self.axes
        return self.class_basis @ rotated @ self.feature_basis.T + refined + self.patch * vector
