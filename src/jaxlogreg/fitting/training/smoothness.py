"""The objective's smoothness constant L. Gradient descent descends at any step below 2 / L."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxlogreg.fitting.training.batches import Batches
from jaxlogreg.fitting.training.sparse_rows import squared_lengths
from jaxlogreg.model.arrays import Array, matmul
from jaxlogreg.model.cross_entropy import curvature_bound
from jaxlogreg.model.data import Data
from jaxlogreg.model.penalty import Penalty

# The step 1 / L is safe while the estimate exceeds half the truth. That takes a start whose share
# of the leading eigenvector is above 2 ** -(2 * rounds): 1e-12, against a typical 1 / features.
_POWER_ROUNDS = 20


def smoothness(
    data: Data, penalty: Penalty, classes: tuple[int, ...], batches: Batches, fit_intercept: bool
) -> Array:
    """Return the largest curvature that the smooth part of the objective can have.

    For minibatches it is the expected smoothness of a batch, which lies between that of all rows
    and that of the worst single row (Gower and others, 2019).
    """
    X, weight, constant = data.X, data.weight, float(fit_intercept)

    def power_round(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        vector = carry[0]
        scores = weight * (matmul(X, vector[1:]) + constant * vector[0])
        image = jnp.concatenate([constant * scores.sum(keepdims=True), matmul(scores, X)])
        largest = lax.stop_gradient(jnp.maximum(jnp.abs(image).max(), jnp.finfo(X.dtype).tiny))
        length = jnp.linalg.norm(image / largest)  # Dividing first keeps the squares in range.
        return image / largest / jnp.maximum(length, 0.5), largest * length

    start = jnp.asarray(np.random.default_rng(0).standard_normal(X.shape[1] + 1), X.dtype)
    _, eigenvalue = lax.fori_loop(
        0, _POWER_ROUNDS, jax.checkpoint(power_round), (start, jnp.zeros((), X.dtype))
    )
    if batches.per_epoch > 1:
        n_rows, size = batches.n_rows, batches.n_rows // batches.per_epoch
        worst_row = n_rows * jnp.max(weight * (squared_lengths(X) + constant))
        share = (n_rows - size) / (size * (n_rows - 1))
        eigenvalue = (1 - share) * eigenvalue + share * worst_row
    return jnp.maximum(curvature_bound(classes) * eigenvalue + penalty.l2, jnp.finfo(X.dtype).tiny)
