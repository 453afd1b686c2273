"""Shuffled minibatches that use every row once an epoch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxlogreg.fitting.training.sparse_rows import SparseRows, most_entries
from jaxlogreg.model.arrays import Array
from jaxlogreg.model.data import Data
from jaxlogreg.model.sparse import is_sparse


class Batches(NamedTuple):
    """The division of ``n_rows`` rows into ``per_epoch`` batches whose sizes differ by at most 1.

    Equal sizes spare the run a last batch of a few rows, whose gradient would be mostly noise.
    A batch of sparse rows has room for ``capacity`` entries, and takes them from ``sparse_rows``.
    """

    n_rows: int
    per_epoch: int
    capacity: int | None = None
    sparse_rows: SparseRows | None = None

    @classmethod
    def of_at_most(cls, batch_size: int | None, X: Array) -> "Batches":
        """Divide the rows of ``X`` into the fewest batches of at most ``batch_size``."""
        n_rows = X.shape[0]
        per_epoch = -(-n_rows // (batch_size or n_rows))
        if per_epoch == 1 or not is_sparse(X):
            return cls(n_rows, per_epoch)
        return cls(n_rows, per_epoch, most_entries(X, -(-n_rows // per_epoch)))

    def ready_for(self, X: Array) -> "Batches":
        """Index the rows of a sparse ``X`` that has been cast: once, before the loop."""
        return self if self.capacity is None else self._replace(sparse_rows=SparseRows.of(X))

    def starts_epoch(self, step: Array) -> Array:
        """Tell whether ``step`` takes the first batch of an epoch."""
        return step % self.per_epoch == 0

    def reshuffle(self, order: Array, key: Array, step: Array) -> Array:
        """Return the order of the rows, which is drawn anew when ``step`` starts an epoch."""
        return lax.cond(
            self.starts_epoch(step),
            lambda: jax.random.permutation(jax.random.fold_in(key, step), order),
            lambda: order,
        )

    def rows(self, order: Array, step: Array) -> tuple[Array, Array]:
        """Return the rows of ``step`` and their number. A smaller batch repeats its last row."""
        least, n_larger = divmod(self.n_rows, self.per_epoch)
        number = step % self.per_epoch
        size = least + (number < n_larger)
        slots = jnp.arange(least + (n_larger > 0))
        index = order[number * least + jnp.minimum(number, n_larger) + jnp.minimum(slots, size - 1)]
        return index, size

    def take(self, data: Data, index: Array, copies: int = 1) -> Data:
        """Return the rows ``index``, which are at most a batch, ``copies`` times over."""
        index = jnp.tile(index, copies)
        batch: Data = jax.tree.map(lambda column: column[index], data._replace(X=None))
        if self.sparse_rows is None or self.capacity is None:
            return batch._replace(X=data.X[index])
        return batch._replace(X=self.sparse_rows.take(index, copies * self.capacity))

    def select(self, data: Data, order: Array, step: Array) -> Data:
        """Return the batch of ``step``, weighted so that its loss estimates that of all rows."""
        index, size = self.rows(order, step)
        slots = jnp.arange(len(index))
        batch = self.take(data, index)
        scale = (slots < size).astype(data.y.dtype) * self.n_rows / size.astype(data.y.dtype)
        return batch._replace(weight=batch.weight * scale)
