"""The parameters of a logistic model."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import DTypeLike

from jaxlogreg.model.arrays import Array


class Params(NamedTuple):
    """Coefficients and intercept, as a pytree.

    Attributes:
        coef: Shape ``(features,)`` for two classes, else ``(classes, features)``.
        intercept: Shape ``()`` for two classes, else ``(classes,)``. It is never penalised.
    """

    coef: Array
    intercept: Array


def class_shape(n_classes: int) -> tuple[int, ...]:
    """Return the shape of one row's logits: one sigmoid serves two classes."""
    if n_classes < 2:
        raise ValueError(f"n_classes must be at least 2, not {n_classes}")
    return () if n_classes == 2 else (int(n_classes),)


def init_params(n_features: int, n_classes: int = 2, dtype: DTypeLike = float) -> Params:
    """Return all-zero parameters, under which every class is equally likely.

    >>> init_params(4, n_classes=3).coef.shape
    (3, 4)
    """
    shape = class_shape(n_classes)
    return Params(jnp.zeros((*shape, n_features), dtype), jnp.zeros(shape, dtype))
