"""The least-squares classifier: linear regression on the labels, as a baseline."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.solver.linear_algebra import svd
from jaxlogreg.model.arrays import Array, call_like, float_dtype, is_traced, matmul
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_data,
    check_matrix,
    require_finite,
)
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty, check_penalty


def least_squares(
    X: ArrayLike,
    y: ArrayLike,
    n_classes: int = 2,
    alpha: ArrayLike = 0.0,
    *,
    sample_weight: ArrayLike | None = None,
    fit_intercept: bool = True,
) -> Params:
    """Regress the labels, coded as -1 and +1, on the columns. Works under ``jit`` and ``vmap``.

    It minimises ``sum_i weight_i * (score_i - sign_i)^2 / 2 + alpha / 2 * |coef|_2^2``; more than
    two classes get one regression each, against the rest. `predict` gives its decisions and
    `logits` its scores, and ``(score + 1) / 2`` is the regression on labels of 0 and 1. The scores
    are not log-odds, so `predict_proba` and a threshold other than 0.5 mean nothing here.

    Columns need no scaling, and may be constant or dependent. NumPy input is fitted in float64.

    Args:
        X: Shape ``(rows, features)``.
        y: Shape ``(rows,)``: class numbers from 0 or, for two classes, proportions.
        n_classes: The number of classes.
        alpha: Strength of the L2 penalty.
        sample_weight: Shape ``(rows,)``: how many copies of each row there are.
        fit_intercept: If false, the intercept is 0.

    Raises:
        ValueError: Shapes disagree, or a concrete value is out of range or not finite. In traced
            code such a value gives NaN.

    >>> params = least_squares([[1.0], [2.0], [3.0], [4.0]], [0, 0, 1, 1])
    >>> print(params.coef.round(6), params.intercept.round(6))
    [0.8] -2.0
    """
    classes = class_shape(check_count("n_classes", n_classes, least=2))
    data = check_data(check_matrix(X), y, sample_weight, None, classes)
    if isinstance(data.X, np.ndarray):
        data = data._replace(X=data.X.astype(np.float64, copy=False))
    params = call_like(data.X, _fit, data, check_penalty(alpha, 0.0), classes, bool(fit_intercept))
    if not is_traced(params) and not np.isfinite(np.asarray(params.coef)).all():
        require_finite(data.X)
    return params


@partial(jax.jit, static_argnums=(2, 3))
def _fit(data: Data, penalty: Penalty, classes: tuple[int, ...], fit_intercept: bool) -> Params:
    dtype = float_dtype(data.X)
    X, y, weight, _ = data.cast(dtype, classes)
    labels = jax.nn.one_hot(y.astype(jnp.int32), classes[0], dtype=dtype) if classes else y[:, None]
    n_features, table = X.shape[1], jnp.hstack([X, 2 * labels - 1])
    mean, centred = jnp.zeros(table.shape[1], dtype), table
    if fit_intercept:
        # Subtracting one of the rows first makes a constant column exactly 0.
        anchor = table[jnp.argmax(weight)]
        shift = matmul(weight / weight.sum(), table - anchor[None])
        mean, centred = anchor + shift, table - anchor[None] - shift[None]
    root = jnp.sqrt(weight)[:, None]
    columns, targets = jnp.split(root * centred, [n_features], axis=1)
    coef = _ridge(columns, targets, penalty.cast(dtype).l2, _lengths(root * X)).T
    intercept = mean[n_features:] - matmul(coef, mean[:n_features])
    return Params(coef.reshape(*classes, n_features), intercept.reshape(classes))


def _lengths(matrix: Array) -> Array:
    """Return the columns' Euclidean lengths, without overflow in the squares."""
    largest = jnp.abs(matrix).max(axis=0)
    return largest * jnp.linalg.norm(matrix / jnp.where(largest > 0, largest, 1)[None], axis=0)


def _ridge(columns: Array, targets: Array, alpha: Array, raw_lengths: Array) -> Array:
    """Solve by singular values, leaving out directions in which the columns hold only rounding."""
    n_rows, n_features = columns.shape
    valid = jnp.isfinite(columns).all() & jnp.isfinite(targets).all() & jnp.isfinite(alpha)
    lengths = _lengths(columns)
    if n_rows >= n_features:
        # The penalty becomes more rows, so every column can have length 1.
        scale = jnp.hypot(jnp.where(lengths > 0, lengths, 1), jnp.sqrt(alpha))
        columns = jnp.vstack([columns, jnp.sqrt(alpha) * jnp.eye(n_features, dtype=columns.dtype)])
        targets, alpha = jnp.pad(targets, [(0, n_features), (0, 0)]), jnp.zeros_like(alpha)
    else:
        # Those rows would outnumber the data, so a penalised fit stays in the columns' own units.
        scale = jnp.where((alpha > 0) | (lengths == 0), 1, lengths)
    left, values, right = svd(jnp.where(valid, columns / scale[None], 0))
    cell_rounding = matmul(jnp.abs(right), jnp.where(lengths > 0, raw_lengths, 0) / scale)
    own_rounding = (8 + (n_rows + n_features) ** 0.5) * values.max(initial=0)
    real = values > jnp.finfo(values.dtype).eps * (cell_rounding + own_rounding)
    gains = jnp.where(real, 1 / (values + alpha / values), 0)
    coef = matmul(right.T, gains[:, None] * matmul(left.T, targets)) / scale[:, None]
    return jnp.where(valid, jnp.where(lengths[:, None] > 0, coef, 0), jnp.nan)
