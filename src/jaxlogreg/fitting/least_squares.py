"""The least-squares classifier: linear regression on the labels, as a baseline."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.fitting.solver.frame import choose_frame, to_params
from jaxlogreg.fitting.solver.linear_algebra import eigh, svd
from jaxlogreg.model.arrays import Array, call_like, float_dtype, host_scope, is_traced, matmul
from jaxlogreg.model.data import (
    Data,
    check_count,
    check_data,
    check_matrix,
    on_host,
    require_finite,
)
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.penalty import Penalty, check_penalty
from jaxlogreg.passes.rows import BlockSize, Tally
from jaxlogreg.passes.sources import HostSource

_LEAST_EIGENVALUE = 1e-5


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
    penalty, fit_intercept = check_penalty(alpha, 0.0), bool(fit_intercept)
    if isinstance(data.X, np.ndarray):
        if len(data.X) > data.X.shape[1] and not is_traced(data, penalty):
            with host_scope():
                quick = _by_normal_equations(on_host(data), penalty.l2, classes, fit_intercept)
            if quick is not None:
                return quick
        data = data._replace(X=data.X.astype(np.float64, copy=False))
    params = call_like(data.X, _fit, data, penalty, classes, fit_intercept)
    if not is_traced(params) and not np.isfinite(np.asarray(params.coef)).all():
        require_finite(data.X)
    return params


def _signs(y: Array, class_numbers: Array) -> Array:
    """Return a column of targets for each class; or one column, if there are no class numbers."""
    return 2 * (y[:, None] == class_numbers[None] if len(class_numbers) else y[:, None]) - 1


def _normal_sums(block: Data, class_numbers: Array) -> Tally:
    weight = block.weight[:, None]
    return Tally((block.X.grams(weight)[0], block.X.sums(weight * _signs(block.y, class_numbers))))


def _by_normal_equations(
    data: Data, alpha: float, classes: tuple[int, ...], fit_intercept: bool
) -> Params | None:
    """Solve from one pass, or return None if squaring these columns would lose too many digits."""
    source, width, class_numbers = HostSource(data), 1 + data.X.shape[1], np.arange(sum(classes))
    frame = choose_frame(source.typical_rows(), np.float64(0), fit_intercept, True)
    block = BlockSize(256, 2 * width + len(class_numbers), 1 + len(class_numbers))
    gram, sums = source.in_frame(frame).tally(_normal_sums, class_numbers, block).sums
    gram = gram + np.diag(np.r_[not fit_intercept, alpha * frame.scale**2])
    unit = gram.diagonal() ** -0.5
    values, vectors = eigh(gram * np.outer(unit, unit))
    if not (values[0] > _LEAST_EIGENVALUE * values[-1] and np.isfinite(gram).all()):
        return None
    theta = (sums * unit) @ vectors / values @ vectors.T * unit
    return to_params(frame, theta.reshape(*classes, width))


@partial(jax.jit, static_argnums=(2, 3))
def _fit(data: Data, penalty: Penalty, classes: tuple[int, ...], fit_intercept: bool) -> Params:
    dtype = float_dtype(data.X)
    X, y, weight, _ = data.cast(dtype, classes)
    n_features, table = (
        X.shape[1],
        jnp.hstack([X, _signs(y, np.arange(sum(classes))).astype(dtype)]),
    )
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
