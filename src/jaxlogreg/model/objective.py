"""The one objective: the weighted sum of log losses, plus the penalty."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import (
    Array,
    PyTree,
    call_like,
    cast,
    float64_scope,
    float_dtype,
    host_float_dtype,
    in_jax,
    is_traced,
)
from jaxlogreg.model.chunks import chunk_rows, sum_chunks
from jaxlogreg.model.cross_entropy import cross_entropy
from jaxlogreg.model.data import Data, check_data, check_params, on_host
from jaxlogreg.model.params import Params
from jaxlogreg.model.penalty import Penalty, check_penalty
from jaxlogreg.model.prediction import linear_scores, logits
from jaxlogreg.model.row_calls import RowFunction, map_rows
from jaxlogreg.model.sparse import is_sparse


def _log_losses(scores: Array, y: Array) -> tuple[Array]:
    return (cross_entropy(scores, y),)


def sum_over_rows(row_losses: RowFunction, params: Params, data: Data) -> Array:
    """Return the weighted sum of a function of logits and labels, over rows that have been cast."""
    if in_jax(data.y):
        (losses,) = row_losses(linear_scores(params, data.X, data.offset), data.y)
    else:
        (losses,) = map_rows(row_losses, logits(params, data.X, data.offset), data.y)
    return (data.weight * losses).sum()


def data_loss(params: Params, data: Data) -> Array:
    """Return the weighted sum of log losses over rows that have been cast."""
    return sum_over_rows(_log_losses, params, data)


def objective(params: Params, data: Data, penalty: Penalty) -> Array:
    """Return `loss`, on arguments that have been checked and cast."""
    return data_loss(params, data) + penalty(params.coef)


def cast_arguments(params: Params, data: Data, penalty: Penalty) -> tuple[Params, Data, Penalty]:
    """Convert the objective's arguments to their common float type."""
    dtype = float_dtype(params, data.X, data.offset)
    return (
        cast(params, dtype),
        data.cast(dtype, params.intercept.shape),
        penalty.cast(dtype),
    )


@partial(jax.jit, static_argnums=0)
def _compiled(function: Callable[..., PyTree], *arguments: Any) -> PyTree:
    return function(*cast_arguments(*arguments))


def call_with_loss_arguments(
    function: Callable[[Params, Data, Penalty], PyTree],
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    alpha: ArrayLike,
    l1_ratio: ArrayLike,
    sample_weight: ArrayLike | None,
    offset: ArrayLike | None,
    sparse: bool = True,
) -> PyTree:
    """Check and cast the arguments of `loss`, and pass them to ``function``.

    It must be a sum over rows, plus a term that is linear in ``alpha``. It gets NumPy's or SciPy's
    rows as they are, so that a new shape waits for no compilation.
    """
    params, X = check_params(params, X, sparse=sparse)
    data = check_data(X, y, sample_weight, offset, params.intercept.shape)
    penalty = check_penalty(alpha, l1_ratio)
    if in_jax(X) or X.ndim != 2 or not X.shape[0] or is_traced(params, data, penalty):
        return call_like(X, _compiled, function, params, data, penalty)
    dtype = host_float_dtype(*params, X, data.offset)
    params, data = Params(*(np.asarray(each, dtype) for each in params)), on_host(data)

    def on_rows(rows: slice) -> PyTree:
        with float64_scope(), np.errstate(all="ignore"):
            return function(
                params,
                data.take(rows) if size < len(data.y) else data,
                Penalty(0, 0) if rows.start else penalty,
            )

    # A chunk's result may be a Hessian, which must be cheap beside the chunk.
    size = X.shape[0] if is_sparse(X) else max(chunk_rows(1 + X.shape[1]), 4 * params.coef.size)
    total = sum_chunks(on_rows, size, X.shape[0])
    return jax.tree.map(lambda leaf: np.asarray(leaf, dtype)[()], total)


def loss(
    params: Params,
    X: ArrayLike,
    y: ArrayLike,
    alpha: ArrayLike = 0.0,
    l1_ratio: ArrayLike = 0.0,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> Array:
    """Return the objective, a sum over rows and not a mean.

    ``sum_i weight_i * logloss_i + alpha * (l1_ratio * |coef|_1 + (1 - l1_ratio) / 2 * |coef|_2^2)``

    Args:
        params: The model.
        X: Shape ``(rows, features)``, or one row. It may be sparse: SciPy's, BCOO or BCSR.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        alpha: Strength of the penalty.
        l1_ratio: 0 for ridge, 1 for lasso.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        offset: Added to the logits, and shaped like them.

    Raises:
        ValueError: Shapes disagree, or a concrete value is out of range. A traced value that is
            out of range gives NaN.

    >>> import numpy as np
    >>> round(float(loss(Params(np.zeros(1), np.zeros(())), [[3.0], [5.0]], [0, 1])), 6)
    1.386294
    """
    return call_with_loss_arguments(objective, params, X, y, alpha, l1_ratio, sample_weight, offset)
