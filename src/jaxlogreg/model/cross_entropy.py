"""The loss of one row. Every derivative that a fit uses comes from here, by autodiff.

Both forms measure logits from the most likely class. The loss and its derivatives are then sums
of small terms, never differences of large ones, and keep their relative accuracy at any logit.
"""

import jax
import jax.numpy as jnp

from jaxlogreg.model.arrays import Array


def cross_entropy(scores: Array, y: Array) -> Array:
    """Return the log loss of each row, shaped like ``y``.

    Args:
        scores: Logits, shaped like ``y`` for two classes and with a last axis of classes for more.
        y: Class numbers or, for two classes, proportions.
    """
    if scores.ndim == y.ndim:
        # One branch covers 0, where `abs` and `maximum` would give wrong derivatives.
        positive = scores >= 0
        margin = jnp.where(positive, scores, -scores)
        return jnp.log1p(jnp.exp(-margin)) + jnp.where(positive, 1 - y, y) * margin
    n_classes = scores.shape[-1]
    is_top = jax.nn.one_hot(jnp.argmax(scores, axis=-1), n_classes, dtype=bool)
    is_label = jax.nn.one_hot(y.astype(jnp.int32), n_classes, dtype=bool)
    top = jnp.sum(jnp.where(is_top, scores, 0), axis=-1, keepdims=True)
    shortfall = jnp.where(is_top, 0, scores - top)
    others = jnp.sum(jnp.where(is_top, 0, jnp.exp(shortfall)), axis=-1)
    return jnp.log1p(others) - jnp.sum(jnp.where(is_label, shortfall, 0), axis=-1)


def curvature_bound(classes: tuple[int, ...]) -> float:
    """Return the largest curvature that one row's loss can have in its logits."""
    return 0.5 if classes else 0.25
