"""Logits, probabilities and predicted classes.

Each formula serves both libraries. Concrete NumPy and SciPy rows are computed by NumPy, so they
never wait for a compilation.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import jax
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import (
    Array,
    call_like,
    cast,
    constant,
    float_dtype,
    host_float_dtype,
    in_jax,
    is_traced,
    matmul,
    namespace,
)
from jaxlogreg.model.chunks import chunk_rows, map_chunks
from jaxlogreg.model.cross_entropy import rows_go_last
from jaxlogreg.model.data import as_array, check_number, check_offset, check_params, require_finite
from jaxlogreg.model.naive_bayes import NaiveBayes, check_naive_bayes, naive_bayes_scores
from jaxlogreg.model.naive_bayes_products import naive_bayes_scorer
from jaxlogreg.model.params import Params, class_shape
from jaxlogreg.model.sparse import is_sparse

Model: TypeAlias = Params | NaiveBayes


def linear_scores(params: Params, X: Array, offset: Array | None = None) -> Array:
    """Compute ``X @ coef.T + intercept + offset`` on arguments that are already checked."""
    coef, intercept = params
    if coef.ndim == 1 or X.ndim == 1:
        scores = matmul(X, coef.T) + intercept
    elif not is_sparse(X) and (isinstance(X, np.ndarray) or rows_go_last(len(X) * len(coef))):
        scores = (matmul(coef, X.T) + intercept[:, None]).T  # NumPy's softmax is faster so, too.
    else:
        scores = matmul(X, coef.T) + intercept[None]
    return scores if offset is None else scores + offset


def _identity(scores: Array, _binary: bool) -> Array:
    return scores


def _relative(scores: Array) -> Array:
    """Subtract each row's largest logit, so that no exponential overflows."""
    return scores - constant(scores.max(axis=-1, keepdims=True))


def _split(scores: Array) -> tuple[Array, Array]:
    """Return which logits favour class 1, and the odds of the less likely class."""
    xp, positive = namespace(scores), scores >= 0
    return positive, xp.exp(xp.where(positive, -scores, scores))  # `abs` has a kink at 0.


def _probabilities(scores: Array, binary: bool) -> Array:
    xp = namespace(scores)
    if binary and xp is np:  # With no derivative to keep finite, the odds may overflow.
        return 1 / (1 + np.exp(-scores))
    if binary:
        positive, odds = _split(scores)
        return xp.where(positive, 1, odds) / (1 + odds)
    shares = xp.exp(_relative(scores))
    return shares / shares.sum(axis=-1, keepdims=True)


def _log_probabilities(scores: Array, binary: bool) -> Array:
    xp = namespace(scores)
    if binary and xp is np:  # NumPy's `where` costs more than its logarithm.
        return np.minimum(scores, 0) - np.log1p(np.exp(-abs(scores)))
    if binary:
        positive, odds = _split(scores)
        return xp.where(positive, 0, scores) - xp.log1p(odds)
    scores = _relative(scores)
    return scores - xp.log(xp.exp(scores).sum(axis=-1, keepdims=True))


def _classes(scores: Array, binary: bool, threshold: Array) -> Array:
    xp = namespace(scores)
    if binary:
        # Compare logits: the sigmoid rounds a slightly negative score up to 0.5.
        chosen, unknown = scores >= xp.log(xp.divide(threshold, 1 - threshold)), xp.isnan(scores)
    else:
        chosen, unknown = scores.argmax(axis=-1), xp.isnan(scores).any(axis=-1)
    return xp.where(unknown, -1, chosen.astype(int))


def _class_shape(params: Model) -> tuple[int, ...]:
    """Return the shape of one row's logits."""
    if isinstance(params, NaiveBayes):
        return class_shape(len(params.prior))
    return params.intercept.shape


@partial(jax.jit, static_argnums=0)
def _compiled(
    finish: Callable[..., Array], params: Model, X: Array, offset: Array, *settings: Array
) -> Array:
    params, X, offset = cast((params, X, offset), float_dtype(params, X, offset))
    if isinstance(params, NaiveBayes):
        scores = naive_bayes_scores(params, X) + (0 if offset is None else offset)
    else:
        scores = linear_scores(params, X, offset)
    return finish(scores, not _class_shape(params), *settings)


def _linear_scorer(params: Params, X: Array, offset: Array) -> Callable[[Array], Array]:
    """Return `linear_scores` as a function of NumPy or SciPy rows."""
    dtype = host_float_dtype(X, *params, offset)
    params = Params(np.asarray(params.coef, dtype), np.asarray(params.intercept, dtype))
    return lambda rows: linear_scores(params, rows.astype(dtype, copy=False))


@np.errstate(all="ignore")  # Overflow far from the data is allowed for, and NaN passes through.
def _in_numpy(
    finish: Callable[..., Array], params: Model, X: Array, offset: Array, *settings: Array
) -> Array:
    if isinstance(params, NaiveBayes):
        scores_of = naive_bayes_scorer(NaiveBayes(*(np.asarray(each, float) for each in params)))
    else:
        scores_of = _linear_scorer(params, X, offset)
    classes = _class_shape(params)

    def compute(rows: Array, shift: Array) -> Array:
        scores = scores_of(rows) if shift is None else scores_of(rows) + shift
        return finish(scores, not classes, *settings)

    offset = None if offset is None else np.asarray(offset)
    size = chunk_rows(X.shape[-1] + math.prod(classes))
    if X.ndim == 2 and X.shape[0] > 2 * size and not is_sparse(X):
        return map_chunks(compute, size, X, offset)
    return np.asarray(compute(X, offset), order="C")[()]


def _check(params: Model, X: ArrayLike) -> tuple[Model, Array]:
    if not isinstance(params, NaiveBayes):
        return check_params(params, X, sparse=True)
    model, rows = check_naive_bayes(params), as_array("X", X)
    if rows.ndim not in (1, 2) or rows.shape[-1] != model.mean.shape[1]:
        raise ValueError(
            f"X has shape {rows.shape}, but mean of shape {model.mean.shape} needs "
            f"shape (rows, {model.mean.shape[1]})"
        )
    return model, rows


def _apply(
    finish: Callable[..., Array], params: Model, X: Array, offset: Array, *settings: Array
) -> Array:
    """Compute the logits of a model and rows that are already checked, and ``finish`` them."""
    offset = check_offset(offset, X, _class_shape(params))
    if in_jax(X) or is_traced(params, offset, settings):
        return call_like(X, _compiled, finish, params, X, offset, *settings)
    return _in_numpy(finish, params, X, offset, *settings)


def logits(params: Model, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
    """Return ``X @ coef.T + intercept + offset``: shape ``(rows,)`` or ``(rows, classes)``.

    For a `NaiveBayes` they are the posterior log-odds or, with more than two classes, the log joint
    probabilities less a constant for each row. Every prediction takes either kind of model.
    For a logistic model, ``X`` may be any SciPy sparse matrix, or a ``BCOO`` or ``BCSR``.
    """
    return _apply(_identity, *_check(params, X), offset)


def predict_proba(params: Model, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
    """Return P(y = 1), shape ``(rows,)``, or every class's probability, ``(rows, classes)``."""
    return _apply(_probabilities, *_check(params, X), offset)


def predict_log_proba(params: Model, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
    """Return the logarithm of `predict_proba`, which stays finite far from the data."""
    return _apply(_log_probabilities, *_check(params, X), offset)


def predict(
    params: Model, X: ArrayLike, threshold: ArrayLike = 0.5, offset: ArrayLike | None = None
) -> Array:
    """Return each row's class number, shape ``(rows,)``.

    With two classes a row is class 1 when its probability is at least ``threshold``, so by default
    a logit of exactly 0 is class 1. With more, it is the first of its most likely classes.
    A NaN logit raises ``ValueError``; in traced code it gives -1.

    >>> predict(Params(np.array([1.0]), np.array(0.0)), np.array([[-1.0], [0.0], [1.0]]))
    array([0, 1, 1])
    """
    threshold = check_number("threshold", threshold, upper=1)
    params, X = _check(params, X)
    if _class_shape(params) and not is_traced(threshold) and threshold != 0.5:
        raise ValueError("threshold applies to two classes only")
    classes = _apply(_classes, params, X, offset, threshold)
    if not is_traced(classes) and np.asarray(classes).min(initial=0) < 0:
        require_finite(X)
        raise ValueError("some logits are NaN, because params are not finite")
    return classes
