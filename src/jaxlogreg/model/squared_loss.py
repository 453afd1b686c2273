"""The squared error of the predicted probabilities: a baseline for the log loss."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.objective import call_with_loss_arguments, sum_over_rows
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty


def _squared_errors(scores: Array, y: Array) -> tuple[Array]:
    """Return each row's squared error. It never forms ``1 - p``, which rounds to 0 in the tails."""
    if scores.ndim == y.ndim:
        positive, negative = (jnp.exp(jax.nn.log_sigmoid(each)) for each in (scores, -scores))
        return (((1 - y) * positive - y * negative) ** 2,)
    is_own = jax.nn.one_hot(y.astype(jnp.int32), scores.shape[-1], dtype=bool)
    others = jnp.where(is_own, 0, jax.nn.softmax(scores))
    return (jnp.sum(others**2, axis=-1) + jnp.sum(others, axis=-1) ** 2,)


def _objective(params: Params, data: Data, penalty: Penalty) -> Array:
    return sum_over_rows(_squared_errors, params, data) / 2 + penalty(params.coef)


def squared_loss(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    alpha: ArrayLike = 0.0,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> Array:
    """Return ``sum_i weight_i * (p_i - y_i)^2 / 2`` plus the penalty, where p is `predict_proba`.

    Like `loss`, whose arguments it takes, it is a sum: divide by the number of rows n for the
    textbook's form with ``1 / (2 n)``. With more than two classes, a row's error is summed over
    the classes, against 1 for its own and 0 for the others. It is not convex in ``params``.

    >>> import numpy as np
    >>> round(float(squared_loss(Params(np.zeros(1), np.zeros(())), [[3.0], [5.0]], [0, 1])), 6)
    0.25
    """
    return call_with_loss_arguments(
        _objective, params, X, y, alpha, l1_ratio, sample_weight, offset
    )
