"""Logits, probabilities and predicted classes."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from jaxlogreg.model.arrays import Array, call_like, float64_scope, float_dtype, is_traced, matmul
from jaxlogreg.model.chunks import chunk_rows, map_chunks
from jaxlogreg.model.cross_entropy import rows_go_last
from jaxlogreg.model.data import as_array, check_number, check_offset, check_params, require_finite
from jaxlogreg.model.naive_bayes import NaiveBayes, check_naive_bayes, naive_bayes_scores
from jaxlogreg.model.params import Params, class_shape

Model: TypeAlias = Params | NaiveBayes


def linear_scores(params: Params, X: Array, offset: Array | None = None) -> Array:
    """Compute ``X @ coef.T + intercept + offset`` on arguments that are already checked."""
    if params.coef.ndim == X.ndim == 2 and rows_go_last(len(X) * len(params.coef)):
        scores = (matmul(params.coef, X.T) + params.intercept[:, None]).T
    else:
        scores = matmul(X, params.coef.T)
        scores += jnp.broadcast_to(params.intercept, scores.shape)
    return scores if offset is None else scores + offset


def _identity(scores: Array, _binary: bool) -> Array:
    return scores


def _probabilities(scores: Array, binary: bool) -> Array:
    return jax.nn.sigmoid(scores) if binary else jax.nn.softmax(scores)


def _log_probabilities(scores: Array, binary: bool) -> Array:
    return jax.nn.log_sigmoid(scores) if binary else jax.nn.log_softmax(scores)


def _classes(scores: Array, binary: bool, threshold: Array) -> Array:
    if binary:
        # Compare logits: the sigmoid rounds a slightly negative score up to 0.5.
        chosen, unknown = scores >= jnp.log(threshold / (1 - threshold)), jnp.isnan(scores)
    else:
        chosen, unknown = jnp.argmax(scores, axis=-1), jnp.isnan(scores).any(axis=-1)
    return jnp.where(unknown, -1, chosen.astype(int))


def _class_shape(params: Model) -> tuple[int, ...]:
    """Return the shape of one row's logits."""
    if isinstance(params, NaiveBayes):
        return class_shape(len(params.prior))
    return params.intercept.shape


@partial(jax.jit, static_argnums=0)
def _compiled(
    finish: Callable[..., Array], params: Model, X: Array, offset: Array, *settings: Array
) -> Array:
    dtype = float_dtype(params, X, offset)
    params, X, offset = jax.tree.map(lambda leaf: leaf.astype(dtype), (params, X, offset))
    if isinstance(params, NaiveBayes):
        scores = naive_bayes_scores(params, X) + (0 if offset is None else offset)
    else:
        scores = linear_scores(params, X, offset)
    return finish(scores, not _class_shape(params), *settings)


def _check(params: Model, X: ArrayLike) -> tuple[Model, Array]:
    if not isinstance(params, NaiveBayes):
        return check_params(params, X)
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
    params, X = _check(params, X)
    offset = check_offset(offset, X, _class_shape(params))
    size = chunk_rows(X.shape[-1] + math.prod(_class_shape(params)))
    large = isinstance(X, np.ndarray) and X.ndim == 2 and len(X) > size
    if not large or is_traced(params, offset, settings) or jax.default_backend() != "cpu":
        return call_like(X, _compiled, finish, params, X, offset, *settings)
    with float64_scope():
        params, settings = jax.device_put((params, settings))
    offset = None if offset is None else np.asarray(offset)
    return map_chunks(lambda *chunk: _compiled(finish, params, *chunk, *settings), size, X, offset)


def logits(params: Model, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
    """Return ``X @ coef.T + intercept + offset``: shape ``(rows,)`` or ``(rows, classes)``.

    For a `NaiveBayes` they are the posterior log-odds or, with more than two classes, the log joint
    probabilities less a constant for each row. Every prediction takes either kind of model.
    """
    return _apply(_identity, params, X, offset)


def predict_proba(params: Model, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
    """Return P(y = 1), shape ``(rows,)``, or every class's probability, ``(rows, classes)``."""
    return _apply(_probabilities, params, X, offset)


def predict_log_proba(params: Model, X: ArrayLike, offset: ArrayLike | None = None) -> Array:
    """Return the logarithm of `predict_proba`, which stays finite far from the data."""
    return _apply(_log_probabilities, params, X, offset)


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
    if not is_traced(classes) and np.any(np.asarray(classes) < 0):
        require_finite(X)
        raise ValueError("some logits are NaN, because params are not finite")
    return classes
