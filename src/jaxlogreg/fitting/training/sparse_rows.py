"""Rows of a sparse matrix, picked inside a compiled loop, where every size must be fixed."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from jaxlogreg.model.arrays import Array, is_traced
from jaxlogreg.model.sparse import Sparse, entries, is_jax_sparse, new_bcoo


def most_entries(X: Sparse, n_rows: int) -> int:
    """Bound the entries in ``n_rows`` different rows and one repeat.

    Traced indices could put every entry in one batch, which then costs as much as all rows.
    """
    if not is_jax_sparse(X):
        lengths = np.diff(X.indptr)
    elif is_traced(X.indices):
        return X.nse + min(X.nse, X.shape[1])
    else:
        rows = np.asarray(X.indices)[:, 0].astype(np.int64)
        lengths = np.bincount(rows[rows < X.shape[0]] % X.shape[0], minlength=1)
    longest = np.sort(lengths)[-n_rows:] + 1  # `_tidy` may add a zero to a row.
    return int(longest.sum() + longest[-1])


def _tidy(X: Sparse) -> Sparse:
    """Return a BCOO whose cells are in order and appear once, with any padding at the end."""
    if X.nse == 0 or (X.indices_sorted and X.unique_indices):
        return X
    return new_bcoo(*entries(X), X.shape).sum_duplicates(X.nse, remove_zeros=False)


class SparseRows(NamedTuple):
    """A BCOO in compressed rows. Its last entry is padding."""

    starts: Array
    columns: Array
    values: Array
    n_features: int

    @classmethod
    def of(cls, X: Sparse) -> "SparseRows":
        """Compress a BCOO."""
        X = _tidy(X)
        rows, columns = X.indices.astype(jnp.int32).T
        starts = jnp.searchsorted(rows, jnp.arange(X.shape[0] + 1))
        return cls(starts, jnp.append(columns, X.shape[1]), jnp.pad(X.data, (0, 1)), X.shape[1])

    def take(self, index: Array, capacity: int) -> Sparse:
        """Return the rows ``index`` as a BCOO, padded to ``capacity`` entries."""
        lengths = self.starts[index + 1] - self.starts[index]
        ends, slots = jnp.cumsum(lengths), jnp.arange(capacity)
        rows = jnp.searchsorted(ends, slots, side="right")
        shifts = self.starts[index + 1] - ends
        places = jnp.where(rows < len(index), slots + shifts.at[rows].get(mode="clip"), -1)
        shape = (len(index), self.n_features)
        return new_bcoo(rows, self.columns[places], self.values[places], shape)


def squared_lengths(X: Array) -> Array:
    """Return the sum of squares of each row, dense or sparse."""
    if not is_jax_sparse(X):
        return jnp.sum(X * X, axis=1)
    rows, _, values = entries(_tidy(X))
    return jnp.zeros(X.shape[0], X.dtype).at[rows].add(values**2)
