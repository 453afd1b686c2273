"""The normal approximation: standard errors, p-values and quantiles."""

import numpy as np
from scipy.special import ndtr, ndtri

from jaxlogreg.model.arrays import Array


def length(vectors: Array) -> Array:
    """Return the norm over the last axis, even where the squares are out of range."""
    return np.hypot.reduce(vectors, axis=-1, initial=0.0)


def two_sided_p(z: Array) -> Array:
    """Return the chance of a standard normal value further from 0."""
    return 2 * ndtr(-abs(z))


def critical_value(level: float) -> float:
    """Return the standard errors on each side of an interval with this coverage."""
    if not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}")
    return -float(ndtri((1 - level) / 2))
