"""Choose rows to stand for all of them. A poor sample costs passes, never accuracy."""

from functools import lru_cache

import numpy as np

from jaxlogreg.model.arrays import Array, namespace

N_TYPICAL_ROWS = 27
"""How many rows choose the solver's coordinates."""


@lru_cache(maxsize=16)
def _quantiles(n_draws: int) -> Array:
    """Return one fixed random point from each of ``n_draws`` equal parts of (0, 1)."""
    return (np.arange(n_draws) + np.random.default_rng(0).uniform(size=n_draws)) / n_draws


def draw_rows(importance: Array, n_draws: int) -> Array:
    """Return sorted row numbers, spread over all rows, with chances in proportion to importance."""
    xp = namespace(importance)
    cumulative = importance.cumsum()
    levels = xp.asarray(_quantiles(n_draws), importance.dtype) * cumulative[-1]
    return xp.minimum(cumulative.searchsorted(levels), len(importance) - 1)


def class_boosts(class_totals: Array) -> Array:
    """Return how much more often than its weight says a row of each class should be drawn.

    Half of the draws follow the weights and half are shared equally by the classes, because the
    rows of a rare class carry most of the curvature.
    """
    total, where = class_totals.sum(), namespace(class_totals).where
    return 1 + total / len(class_totals) / where(class_totals > 0, class_totals, total)


def nearest_class(y: Array) -> Array:
    """Return class numbers as they are, and a proportion's nearer class."""
    return y if y.dtype.kind == "i" else namespace(y).round(y).astype(int)


def balanced_sample(y: Array, weight: Array, class_totals: Array, size: int) -> tuple[Array, Array]:
    """Return row numbers, and weights under which their sums estimate those of all rows."""
    boost, label = class_boosts(class_totals), nearest_class(y)
    importance = weight * boost[label]
    index = draw_rows(importance, size)
    return index, importance.sum() / size / boost[label[index]]
