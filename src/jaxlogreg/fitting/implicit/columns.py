"""Centre and scale the columns, so that their units and offsets cost a linear solve no digits."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxlogreg.model.arrays import Array
from jaxlogreg.model.sparse import entries, is_sparse

_N_TYPICAL_ROWS = 9


class Columns(NamedTuple):
    """The map from a row x to ``(x - centre) * scale``.

    Attributes:
        centre: A typical value of each column, so that a constant one becomes exactly 0.
            It is 0 without an intercept, and for a sparse column that has a gap.
        scale: Brings the rows that have weight within [-1, 1].
        centred: For sparse X, whether each stored value is the one that gives up the centre.
    """

    centre: Array
    scale: Array
    centred: Array = None

    def convert(self, X: Array) -> tuple[Array, Array]:
        """Return X in these coordinates, and which rows are finite. Other cells become 0."""
        if not is_sparse(X):
            values = (X - self.centre[None]) * self.scale[None]
            finite = jnp.isfinite(values * values)
            return jnp.where(finite, values, 0), finite.all(axis=1)
        rows, columns, values = entries(X)
        values = (values - jnp.where(self.centred, self.centre[columns], 0)) * self.scale[columns]
        finite = jnp.isfinite(values * values)
        finite_rows = jnp.ones(X.shape[0], bool).at[rows].min(finite)
        # Padding may be what gives up the centre, so it moves to the cell that `entries` names.
        cells = [jnp.where(finite, values, 0), jnp.column_stack([rows, columns])]
        return jax.tree.unflatten(jax.tree.structure(X), cells), finite_rows


def choose_columns(X: Array, weighted: Array, fit_intercept: bool) -> Columns:
    """Choose coordinates from the rows that are ``weighted``."""
    centre, centred = _typical_values(X, weighted) * fit_intercept, None
    if is_sparse(X):
        rows, columns, values = entries(X)
        full, centred = _full_columns(X)
        centre = jnp.where(full, centre, 0)
        distance = jnp.abs(values - jnp.where(centred, centre[columns], 0))
        spread = jax.ops.segment_max(jnp.where(weighted[rows], distance, 0), columns, X.shape[1])
    else:
        spread = jnp.max(jnp.where(weighted[:, None], jnp.abs(X - centre[None]), 0), axis=0)
    return Columns(centre, jnp.where((spread > 0) & jnp.isfinite(spread), 1 / spread, 1), centred)


def _typical_values(X: Array, weighted: Array) -> Array:
    """Return the median of a few evenly spaced rows, which no outlier can drag."""
    count = jnp.cumsum(weighted)
    places = (jnp.arange(_N_TYPICAL_ROWS, dtype=X.dtype) + 0.5) / _N_TYPICAL_ROWS * count[-1]
    chosen = jnp.searchsorted(count, places.astype(count.dtype), "right", method="compare_all")
    if is_sparse(X):
        rows, columns, values = entries(X)
        typical = jax.lax.map(
            lambda row: jax.ops.segment_sum(jnp.where(rows == row, values, 0), columns, X.shape[1]),
            chosen,
        )
    else:
        typical = X[chosen]
    median = jnp.sort(typical, axis=0)[_N_TYPICAL_ROWS // 2]
    return jnp.where(jnp.isfinite(median), median, 0)


def _full_columns(X: Array) -> tuple[Array, Array]:
    """Return which columns store every cell, and which stored values are the first of such a cell.

    Only those columns can be centred without filling X in, and only they can need it.
    """
    (n_rows, n_columns), (rows, columns, _) = X.shape, entries(X)
    n_stored, most = len(rows), len(rows) // n_rows
    long_enough = jnp.bincount(columns, length=n_columns) >= n_rows
    slot = jnp.where(long_enough, jnp.cumsum(long_enough) - 1, most)
    number = jnp.arange(n_stored)
    first = jnp.full((most + 1, n_rows), n_stored).at[slot[columns], rows].min(number)
    full = long_enough & jnp.all(first < n_stored, axis=1)[slot]
    return full, full[columns] & (first[slot[columns], rows] == number)
