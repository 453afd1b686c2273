"""The quick and the careful fit of `wald_test`, on a design whose last axis is the rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.fitting.baseline import against_first, baseline_loss
from jaxlogreg.fitting.solve import solve
from jaxlogreg.fitting.solver.frame import pack
from jaxlogreg.fitting.solver.linear_algebra import cholesky, solve_lower, svd
from jaxlogreg.fitting.status import Status
from jaxlogreg.model.arrays import Array, default_platform, matmul
from jaxlogreg.model.data import Data

_MOST_STEPS = 12
_CELLS_IN_CACHE = 1 << 16


class Optimum(NamedTuple):
    """Parameters for each later class, a root of their covariance, the loss and the status."""

    theta: Array
    root: Array
    loss: Array
    status: Array


def _total_loss(labels: Data, scores: Array) -> Array:
    return (labels.weight * baseline_loss(scores.T, labels.y)).sum()


def _scores(design: Array, labels: Data, theta: Array) -> Array:
    scores = matmul(theta, design)
    if labels.offset is None:
        return scores
    return scores + against_first(labels.offset, len(theta) + 1).T


def _derivatives(labels: Data, scores: Array) -> tuple[Array, Array]:
    """Return the slopes, ``(logits, rows)``, and the curvatures, ``(logits, logits, rows)``."""
    slopes, along = jax.linearize(jax.grad(partial(_total_loss, labels)), scores)
    units = jnp.eye(len(scores), dtype=scores.dtype)[:, :, None]
    return slopes, jax.vmap(along)(jnp.broadcast_to(units, (len(scores), *scores.shape)))


def _summing(design: Array, n_logits: int) -> Callable[[Array, Array], tuple[Array, Array]]:
    """Return the function from the rows' `_derivatives` to the gradient and the Hessian."""
    width, n_rows = design.shape

    def by_matrices(slopes: Array, curvatures: Array) -> tuple[Array, Array]:
        weighted = (curvatures[:, :, None] * design[None, None]).reshape(-1, n_rows)
        sums = matmul(jnp.concatenate([slopes, weighted]), design.T)
        blocks = sums[n_logits:].reshape(n_logits, n_logits, width, width)
        return sums[:n_logits].ravel(), blocks.swapaxes(1, 2).reshape(n_logits * width, -1)

    first, second = np.triu_indices(width)
    if n_logits > 1 or len(first) * n_rows > _CELLS_IN_CACHE or default_platform() != "cpu":
        return by_matrices
    # With few columns, it is quicker to multiply each pair once, before the steps.
    products = jnp.concatenate([design[row, None] * design[row:] for row in range(width)])
    pair = np.zeros((width, width), int)
    pair[first, second] = pair[second, first] = np.arange(len(first))

    def by_vectors(slopes: Array, curvatures: Array) -> tuple[Array, Array]:
        # Without the barrier XLA finds the derivatives again for every column.
        slopes, curvatures = lax.optimization_barrier((slopes.ravel(), curvatures.ravel()))
        return matmul(design, slopes), matmul(products, curvatures)[pair]

    return by_vectors


def fit_quickly(design: Array, labels: Data, start: Array) -> Optimum:
    """Take full steps until no logit moves, which on separated rows never happens."""
    dtype, (n_logits, width), size = design.dtype, start.shape, start.size
    calm_move, least_pivot = (1e-6, 1e-3) if dtype == jnp.float64 else (2e-4, 0.1)
    sums = _summing(design, n_logits)

    def step(state: tuple[Array, ...]) -> tuple[Array, ...]:
        count, theta, scores, *_ = state
        gradient, hessian = sums(*_derivatives(labels, scores))
        factor = cholesky(hessian)
        half = solve_lower(factor, gradient)
        change = solve_lower(factor, half, transposed=True).reshape(theta.shape)
        moves = matmul(change, design)
        return count + 1, theta - change, scores - moves, factor, abs(moves).max()

    identity = jnp.eye(size, dtype=dtype)
    _, theta, scores, factor, move = lax.while_loop(
        lambda state: (state[0] < _MOST_STEPS) & (state[-1] > calm_move),
        step,
        (0, start, _scores(design, labels, start), identity, jnp.asarray(np.inf, dtype)),
    )
    root, loss = solve_lower(factor, identity, transposed=True), _total_loss(labels, scores)
    inflation = (root**2).sum(axis=1) * (factor**2).sum(axis=1)
    settled = (move <= calm_move) & jnp.all(inflation < least_pivot**-2) & jnp.isfinite(loss)
    status = jnp.where(settled, Status.CONVERGED, Status.STALLED).astype(jnp.int32)
    return Optimum(theta, root.reshape(n_logits, width, size), loss, status)


def fit_with_care(
    design: Array, labels: Data, n_classes: int, fit_intercept: bool, sizes: Array
) -> Optimum:
    """Fit with `solve`, then measure on orthogonal columns. ``sizes`` scale their rounding."""
    _, y, weight, offset = labels
    has_intercept = fit_intercept and len(design) > 1
    X = design[int(has_intercept) :].T
    fit = solve(X, y, n_classes, sample_weight=weight, offset=offset, fit_intercept=has_intercept)
    theta = against_first(pack(fit.params).T, n_classes).T[:, int(not has_intercept) :]

    row_weights = jnp.trace(_derivatives(labels, _scores(design, labels, theta))[1])
    weighted = design * jnp.sqrt(abs(row_weights))[None]
    norms = jnp.linalg.norm(weighted, axis=1)
    norms = jnp.where(norms > 0, norms, 1)
    _, values, axes = svd(jnp.nan_to_num(weighted / norms[:, None]).T)
    eps = jnp.finfo(design.dtype).eps
    noise = 4 * eps * abs(axes) @ (sizes * jnp.sqrt(row_weights.sum()) / norms)
    dependent = jnp.any(values <= noise + eps**0.6)

    rotation = axes / values[:, None] / norms[None]
    start = (theta * norms[None]) @ axes.T * values[None]
    theta, root, loss, status = fit_quickly(matmul(rotation, design), labels, start)
    status = jnp.where(dependent, Status.DEPENDENT, status)
    lacks_class = jnp.any(fit.params.intercept < -1e29) & (n_classes > 2)
    status = jnp.where(lacks_class, Status.SEPARATED, status)
    for failure in (Status.SEPARATED, Status.ONE_CLASS, Status.INVALID_INPUT):
        status = jnp.where(fit.status == failure, failure, status)
    root = jnp.einsum("pt,lpq->ltq", rotation, root)
    return Optimum(theta @ rotation, root, loss, status.astype(jnp.int32))
