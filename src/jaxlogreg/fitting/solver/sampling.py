"""Choose rows to stand for all of them. A poor sample costs passes, never accuracy."""

from functools import lru_cache

import numpy as np

from jaxlogreg.model.arrays import Array, namespace


@lru_cache(maxsize=16)
def _quantiles(n_draws: int) -> Array:
    """Return one fixed random point from each of ``n_draws`` equal parts of (0, 1)."""
    return (np.arange(n_draws) + np.random.default_rng(0).uniform(size=n_draws)) / n_draws


def draw_rows(importance: Array, n_draws: int) -> Array:
    """Return sorted row numbers, spread over all rows, with chances in proportion to importance."""
    xp = namespace(importance)
    cumulative = xp.cumsum(importance)
    levels = xp.asarray(_quantiles(n_draws), importance.dtype) * cumulative[-1]
    return xp.minimum(xp.searchsorted(cumulative, levels), len(importance) - 1)


def balanced_sample(y: Array, weight: Array, class_totals: Array, size: int) -> tuple[Array, Array]:
    """Return row numbers, and weights under which their sums estimate those of all rows.

    Half of the draws follow the weights and half are shared equally by the classes, because the
    rows of a rare class carry most of the curvature.
    """
    xp = namespace(weight)
    total = class_totals.sum()
    boost = 1 + total / len(class_totals) / xp.where(class_totals > 0, class_totals, total)
    label = y if y.dtype.kind == "i" else xp.round(y).astype(int)  # A proportion's nearer class.
    importance = weight * boost[label]
    index = draw_rows(importance, size)
    return index, importance.sum() / size / boost[label[index]]
