"""The loss of one row. Every derivative that a fit uses comes from here, by autodiff.

For a row that is predicted well, both forms are ``log1p`` of the odds against its label. The loss
and its derivatives are then sums of small terms, never differences of large ones, and keep their
relative accuracy at any logit.
"""

import jax.numpy as jnp
from jax import lax

from jaxlogreg.model.arrays import Array


def rows_go_last(n_logits: int) -> bool:
    """Tell whether XLA's CPU code is faster on classes x rows, as it is while they are in cache."""
    return n_logits <= 32_768


def cross_entropy(scores: Array, y: Array) -> Array:
    """Return the log loss of each row, shaped like ``y``.

    Args:
        scores: Logits, shaped like ``y`` for two classes and with a last axis of classes for more.
        y: Class numbers or, for two classes, proportions.
    """
    if scores.ndim == y.ndim:
        return _sigmoid_loss(scores, y)
    if rows_go_last(scores.size):
        return _softmax_loss(scores.T, y, axis=0)
    return _softmax_loss(scores, y, axis=y.ndim)


def _sigmoid_loss(scores: Array, y: Array) -> Array:
    # One branch covers 0, where `abs` and `maximum` would give wrong derivatives.
    positive = scores >= 0
    margin = jnp.where(positive, scores, -scores)
    return jnp.log1p(jnp.exp(-margin)) + jnp.where(positive, 1 - y, y) * margin


def _softmax_loss(scores: Array, y: Array, axis: int) -> Array:
    """Return ``log(1 + sum of exp(other - own))``, rescaled by constants so as not to overflow."""
    label = jnp.expand_dims(y.astype(jnp.int32), axis)
    is_own = lax.broadcasted_iota(jnp.int32, scores.shape, axis) == label
    own = jnp.take_along_axis(scores, label, axis, mode="clip").squeeze(axis)
    top = lax.stop_gradient(jnp.max(scores, axis))
    others = jnp.sum(jnp.where(is_own, 0, jnp.exp(scores - jnp.expand_dims(top, axis))), axis)
    own_here = lax.stop_gradient(own)
    shortfall = top - own_here
    return shortfall + jnp.log1p(jnp.exp(-shortfall) - 1 + others * jnp.exp(own_here - own))


def curvature_bound(classes: tuple[int, ...]) -> float:
    """Return the largest curvature that one row's loss can have in its logits."""
    return 0.5 if classes else 0.25
