"""The loss in the log-odds against the first class, which unlike a softmax's logits are unique.

``scores`` has a last axis for every class but the first, even with two classes.
"""

import jax.numpy as jnp

from jaxlogreg.model.arrays import Array, namespace
from jaxlogreg.model.cross_entropy import cross_entropy


def with_baseline(scores: Array) -> Array:
    """Put the first class's score of 0 before the others."""
    xp = namespace(scores)
    return xp.concatenate([xp.zeros_like(scores[..., :1]), scores], axis=-1)


def baseline_loss(scores: Array, y: Array) -> Array:
    """Return the log loss of each row."""
    logits = scores[..., 0] if scores.shape[-1] == 1 else with_baseline(scores)
    return cross_entropy(logits, jnp.asarray(y))


def against_first(per_class: Array, n_classes: int) -> Array:
    """Turn what is shaped like logits, such as an offset, into scores."""
    return per_class[..., None] if n_classes == 2 else per_class[..., 1:] - per_class[..., :1]
