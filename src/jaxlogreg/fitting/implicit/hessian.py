"""Linear solves with the objective's Hessian, which may be singular.

Every solve iterates on exact Hessian-vector products. With few parameters, an eigendecomposition
makes that a matter of two or three iterations; with many, only the diagonal helps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import jax
import jax.numpy as jnp
from jax import lax

from jaxlogreg.fitting.implicit.krylov import conjugate_residuals
from jaxlogreg.fitting.implicit.problem import Problem, weighted_loss
from jaxlogreg.fitting.solver.linear_algebra import eigh
from jaxlogreg.model.arrays import Array, matmul
from jaxlogreg.model.data import Data
from jaxlogreg.model.penalty import Penalty
from jaxlogreg.model.sparse import is_sparse, with_values

Operator = Callable[[Array], Array]

# The most parameters to factorise. Each costs one product, and sparse ones gain nothing together.
_MOST_DENSE = 2048
_MOST_SPARSE = 256
_CELLS_TO_SPARE = 1 << 20


@dataclass(frozen=True)
class Basis:
    """Directions of ``theta`` in which the Hessian is close to the identity, or to 0.

    Attributes:
        unit: Shaped like ``theta``: the step of unit curvature, or 0 for a fixed parameter.
        means: Shape ``(logits, features)``: the columns' means, weighted by curvature.
        axes: Combinations of those steps, as columns; or None to take them as they are.
        weak: Whether each axis has too little curvature for the factorisation to measure.
    """

    unit: Array
    means: Array
    axes: Array = None
    weak: Array = None

    def expand(self, amounts: Array) -> Array:
        """Return the change of ``theta`` that these amounts of each direction make."""
        amounts = amounts if self.axes is None else matmul(self.axes, amounts)
        change = self.unit * amounts.reshape(self.unit.shape)
        return change.at[:, 0].add(-jnp.sum(self.means * change[:, 1:], axis=1))

    def slopes(self, gradient: Array) -> Array:
        """Return the slope of ``gradient`` along each direction: the transpose of `expand`."""
        slopes = (self.unit * gradient.at[:, 1:].add(-self.means * gradient[:, :1])).reshape(-1)
        return slopes if self.axes is None else matmul(slopes, self.axes)

    def express(self, hessian: Operator) -> Operator:
        """Return ``hessian`` in this basis."""
        return lambda amounts: self.slopes(hessian(self.expand(amounts)))

    def solve(self, hessian: Operator, right: Array) -> Array:
        """Apply a generalised inverse of ``hessian``."""
        return self.expand(conjugate_residuals(self.express(hessian), self.slopes(right))[0])

    def in_range(self, hessian: Operator, right: Array) -> Array:
        """Tell whether ``right`` has no slope along the directions that have no curvature."""
        _, share = conjugate_residuals(self.express(hessian), self.slopes(right))
        return share < 1e-3

    def factorised(self, hessian: Operator, batch_size: int) -> Self:
        """Turn to the eigenvectors of ``hessian``, which is formed in batches of products."""
        size, dtype = self.unit.size, self.unit.dtype
        n_batches = -(-size // batch_size)
        probes = jnp.eye(n_batches * -(-size // n_batches), size, dtype=dtype)
        matrix = lax.map(jax.vmap(self.express(hessian)), probes.reshape(n_batches, -1, size))
        values, vectors = eigh(matrix.reshape(-1, size)[:size])
        # A weak axis is not stretched: the iteration finds out whether it is really flat.
        weak = values <= 100 * jnp.finfo(dtype).eps * values[-1]
        return replace(self, axes=vectors * lax.rsqrt(jnp.where(weak, 1, values))[None], weak=weak)


def hessian_at(problem: Problem, theta: Array, rows: Data, penalty: Penalty) -> Operator:
    """Return the product with the Hessian of the free parameters."""
    _, product = jax.linearize(lambda point: problem.gradient(point, rows, penalty), theta)
    return lambda change: product(jnp.where(problem.free, change, 0))


def choose_basis(problem: Problem, theta: Array, rows: Data, penalty: Penalty) -> Basis:
    """Return the preconditioner for solves at ``theta``."""
    basis = _diagonal_basis(problem, theta, rows, penalty)
    if theta.size > (_MOST_SPARSE if is_sparse(rows.X) else _MOST_DENSE):
        return basis
    # A batch holds a few arrays of logits, which together should be no larger than X.
    cells = max(0 if is_sparse(rows.X) else rows.X.size // 2, _CELLS_TO_SPARE)
    cells_in_product = max(len(rows.y) * len(theta), rows.X.nse if is_sparse(rows.X) else 0)
    batch_size = max(cells // cells_in_product, 1)
    return basis.factorised(hessian_at(problem, theta, rows, penalty), batch_size)


def _diagonal_basis(problem: Problem, theta: Array, rows: Data, penalty: Penalty) -> Basis:
    X, scale = rows.X, problem.columns.scale
    curvature = _logit_curvatures(problem.scores(theta, rows), rows)
    total = curvature.sum(axis=1, keepdims=True)
    squares = matmul(curvature, with_values(X, X.data**2) if is_sparse(X) else X**2)
    means = jnp.where(problem.free[:, :1] & (total > 0), matmul(curvature, X) / total, 0)
    spread = jnp.maximum(squares - total * means**2, jnp.finfo(theta.dtype).eps ** 0.5 * squares)
    diagonal = jnp.column_stack([total, spread + (penalty.l2 * scale * scale)[None]])
    return Basis(jnp.where(problem.free & (diagonal > 0), lax.rsqrt(diagonal), 0), means)


def _logit_curvatures(scores: Array, rows: Data) -> Array:
    """Return the loss's second derivative in each logit, shape ``(logits, rows)``."""
    _, product = jax.linearize(lambda point: jax.grad(weighted_loss)(point, rows), scores)
    if scores.ndim == 1:
        return product(jnp.ones_like(scores))[None]

    def of_class(number: Array) -> Array:
        return product(jnp.zeros_like(scores).at[:, number].set(1))[:, number]

    return lax.map(of_class, jnp.arange(scores.shape[1]))


def redundant_changes(problem: Problem, basis: Basis, hessian: Operator) -> Array:
    """Return the flat directions of a factorised ``basis``, as `Problem.redundant` holds them."""
    eps = jnp.finfo(basis.unit.dtype).eps
    plain = replace(basis, axes=None)

    def change_along(axis: Array) -> Array:
        flat = jnp.sum(axis * plain.express(hessian)(axis)) <= eps**1.25
        # In the units of X, rounding in another column could outweigh the direction itself.
        change = problem.coef(plain.expand(jnp.where(flat & (axis**2 > eps), axis, 0))).reshape(-1)
        size = jnp.max(jnp.abs(change))
        return change / jnp.where(size > 0, size, 1)

    def record(number: Array, changes: Array) -> Array:
        return changes.at[number].set(change_along(basis.axes[:, number]))

    blank = jnp.zeros((basis.unit.size, basis.means.size), basis.unit.dtype)
    changes = lax.fori_loop(0, basis.weak.sum(), record, blank)  # The weak axes come first.
    values, vectors = eigh(matmul(changes.T, changes))
    return jnp.where(values[None] > 100 * eps * values[-1], vectors, 0)
